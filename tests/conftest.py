import corrindex_rs as ci
import pytest
from hypothesis import settings

settings.register_profile("seeded", derandomize=True, deadline=None, database=None, max_examples=60)
settings.load_profile("seeded")


@pytest.fixture
def set_threads():
    before = ci.get_num_threads()
    yield ci.set_num_threads
    ci.set_num_threads(before)

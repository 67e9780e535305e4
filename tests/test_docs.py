"""Every example in the docstrings and the manual runs, and prints what it says."""

import doctest
import importlib
import pkgutil
import re
from pathlib import Path

import corrindex_rs as ci
import pytest

ROOT = Path(__file__).parent.parent
FLAGS = doctest.ELLIPSIS | doctest.NORMALIZE_WHITESPACE
PAGES = [
    page
    for page in [ROOT / "README.md", *sorted(ROOT.glob("docs/*.md"))]
    if ">>>" in page.read_text("utf-8")
]


def test_docstrings():
    names = [
        "corrindex_rs",
        *(f"corrindex_rs.{module.name}" for module in pkgutil.iter_modules(ci.__path__)),
    ]
    results = [doctest.testmod(importlib.import_module(name), optionflags=FLAGS) for name in names]
    assert sum(result.failed for result in results) == 0
    assert sum(result.attempted for result in results) > len(ci.__all__)


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_manual(page):
    blocks = "\n".join(re.findall(r"```pycon\n(.*?)```", page.read_text("utf-8"), re.DOTALL))
    test = doctest.DocTestParser().get_doctest(blocks, {}, page.name, str(page), 0)
    failed, attempted = doctest.DocTestRunner(optionflags=FLAGS).run(test)
    assert failed == 0 < attempted

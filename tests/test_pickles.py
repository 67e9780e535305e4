"""Results are pickled and copied whole, and those that an earlier release pickled still load."""

import copy
import pickle
import subprocess
import sys
from pathlib import Path

import corrindex_rs as ci
import numpy as np
import pytest
from support import fields_of

# The results of CALLS, from a release whose classes lived in `corrindex_rs._match` and its kin.
STORED = Path(__file__).parent / "stored" / "results_of_the_last_release.pickle"

A = np.array([[1.0, 0, 2, 0], [0, 3, 1, 0], [2, 1, 0, 0], [5, -1, 1, 0], [0, 1, 4, 0]])
B = np.array([[7.0, 0.5, -1], [7, -3, 0], [7, -1, -2], [7, 1, -4], [7, -1, 0.5]])
CALLS = {
    "match": lambda: ci.match(A, B),
    "constant": lambda: ci.match(A, B, metric="pearson", threshold=0.5),
    "complex": lambda: ci.match(A, 1j * B, method="greedy"),
    "distance": lambda: ci.match(A, B, metric="sqeuclidean"),
    "model": lambda: ci.match([A, A], [B, B], skip_mode=1, signed=True, weight_penalty=True),
    "repeats": lambda: ci.match(A[:, :1], B, method="column_max"),
    "nearest": lambda: ci.nearest(A, B),
    "neighbors": lambda: ci.neighbors(A, B, k=2),
    "chance": lambda: ci.chance(A, B),
    "consensus": lambda: ci.consensus([A[:, :3], -A[:, 2::-1]]),
    "errors": lambda: ci.factorization_errors(A @ A.T, A[:, :3], A.T[:3], B, B.T),
}


def sums_of_duals(match):
    """Many duals prove one optimum, but they all have the same sum on each matched pair."""
    if match.duals is None:
        return None
    u, v = match.duals
    return [len(u), len(v), u[match.a] + v[match.b], u.sum() + v.sum()]


def assert_alike(found, expected):
    if isinstance(expected, ci.Match):
        assert_alike(*({**fields_of(m), "duals": sums_of_duals(m)} for m in (found, expected)))
        if expected.method != "column_max":
            assert_alike(found.apply(B), expected.apply(B))
    elif isinstance(expected, ci.Pairs):
        assert_alike(vars(found), vars(expected))
    elif isinstance(expected, dict):
        assert list(found) == list(expected)
        assert_alike(list(found.values()), list(expected.values()))
    elif isinstance(expected, tuple | list):
        for one, other in zip(found, expected, strict=True):
            assert_alike(one, other)
    elif isinstance(expected, float | np.ndarray):
        np.testing.assert_allclose(found, expected, rtol=0, atol=1e-12)
    else:
        assert found == expected


@pytest.mark.parametrize("name", CALLS)
def test_a_result_of_the_last_release_loads_whole(name):
    loaded, fresh = pickle.loads(STORED.read_bytes())[name], CALLS[name]()
    assert type(loaded) is type(fresh)
    assert repr(loaded)
    if name == "chance":
        # That release drew other shuffles.
        assert 0 < loaded.p_value <= 1
        loaded, fresh = loaded.match, fresh.match
    if name == "consensus":
        # An attribute that the release lacked must come from the class.
        stored = {field: getattr(loaded, field) for field in vars(fresh)}
        for field in ["similarities", "partners", "groups", "support", "silhouette"]:
            assert_alike(stored[field], getattr(fresh, field))
        assert_alike(loaded.interval(), fresh.interval())
        assert_alike(
            loaded.apply([A[:, :3]] * 2, flip=False), fresh.apply([A[:, :3]] * 2, flip=False)
        )
        with pytest.raises(ValueError, match="did not record the signs"):
            loaded.apply([A[:, :3]] * 2)
    assert_alike(loaded, fresh)


def test_it_loads_before_the_package_is_imported():
    program = f"import pickle; print(pickle.load(open({str(STORED)!r}, 'rb'))['match'].b)"
    done = subprocess.run([sys.executable, "-c", program], capture_output=True, text=True)
    assert done.stdout.strip() == str(ci.match(A, B).b), done.stderr


@pytest.mark.parametrize("name", CALLS)
def test_a_pickle_names_no_private_module(name):
    found = CALLS[name]()
    stored = pickle.dumps(found)
    assert b"corrindex_rs." not in stored
    assert_alike(pickle.loads(stored), found)


@pytest.mark.parametrize("duplicate", [copy.copy, copy.deepcopy])
@pytest.mark.parametrize("method", ["optimal", "linprog"])
def test_a_copy_has_the_same_bits(duplicate, method):
    a, b = np.random.default_rng(0).standard_normal((2, 6, 30))
    found = ci.match(a, b + 3 * a, method=method)
    np.testing.assert_equal(fields_of(duplicate(found)), fields_of(found))
    assert duplicate(found).method == method


def test_a_match_is_read_only_and_keeps_its_arrays():
    found = ci.match(A, B)
    assert found.b is found.b
    for name in fields_of(found):
        with pytest.raises(AttributeError):
            setattr(found, name, None)


@pytest.mark.parametrize("damage", [{"a": [0, 1, 99]}, {"b": [0]}])
def test_a_damaged_pickle_is_refused(damage):
    found = ci.match(A, B)
    with pytest.raises(ValueError, match="do not agree"):
        found.__setstate__(found.__getstate__() | damage)

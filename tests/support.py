"""The definitions in NumPy, and what else the tests share."""

import os
import subprocess
import sys
import textwrap

import numpy as np
import pytest
from hypothesis import strategies as st
from numpy.testing import assert_allclose

I2, I3 = np.eye(2), np.eye(3)
C0 = np.array([[0.8, 0.3, 0.1], [0.85, 0.9, 0.5], [0.5, 0.2, 0.7]])

rngs = st.integers(0, 2**32).map(np.random.default_rng)
# For a test that means its many short columns, which the library would take for transposed input.
short_columns = pytest.mark.filterwarnings("ignore:components are columns")


def polars():
    """Import polars, or skip the test: polars has no wheel for free-threaded Python."""
    return pytest.importorskip("polars")


def gaussian(rng, shape, is_complex=False):
    values = rng.standard_normal(shape)
    return values + 1j * rng.standard_normal(shape) if is_complex else values


def cosines(a, b):
    a, b = (np.asarray(x, np.result_type(np.float64, x)) for x in (a, b))
    a, b = (x / np.linalg.norm(x, axis=-2, keepdims=True) for x in (a, b))
    return a.conj().swapaxes(-1, -2) @ b


def index_of(c):
    c = np.abs(c)
    return ((1 - c.max(-1)).sum(-1) + (1 - c.max(-2)).sum(-1)) / sum(c.shape[-2:])


def assert_certified(found, s):
    """Check by its duals that a match has the largest total of the similarities `s`."""
    u, v = found.duals
    assert_allclose(found.similarity, s[found.a, found.b], rtol=0, atol=1e-12)
    assert len(set(found.a)) == len(set(found.b)) == min(s.shape)
    assert (u[:, None] + v >= s - 1e-12).all()
    assert u.sum() + v.sum() == pytest.approx(found.similarity.sum(), abs=1e-9)
    assert (u if len(u) > len(v) else v).min() >= 0


def tensor(factors, weights=None):
    terms = np.ones(factors[0].shape[1]) if weights is None else weights
    for factor in factors:
        terms = terms[..., None, :] * factor
    return terms.sum(-1)


def run_python(code, **variables):
    """Run `code` in a new interpreter, and return what it prints. A hang fails the test."""
    environment = {
        k: v
        for k, v in os.environ.items()
        if k != "OMP_NUM_THREADS" and not k.startswith("CORRINDEX")
    }
    prelude = "import numpy as np, corrindex_rs as ci\nrng = np.random.default_rng(0)\n"
    done = subprocess.run(
        [sys.executable, "-c", prelude + textwrap.dedent(code)],
        env=environment | variables,
        capture_output=True,
        text=True,
        timeout=300,
    )
    assert done.returncode == 0, done.stderr
    return done.stdout.strip()


def fields_of(found):
    """Every documented field of a `Match`."""
    names = (
        "a b similarity correlation distance score error precision recall unmatched_a unmatched_b "
        "dead_a dead_b duals names_a names_b method metric signed threshold skip_mode "
        "weight_penalty join"
    )
    return {name: getattr(found, name) for name in names.split()}

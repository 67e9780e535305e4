"""`linear_sum_assignment_batch`."""

import corrindex_rs as ci
import numpy as np
import pandas as pd
import pytest
import scipy.optimize
import scipy.sparse
from numpy.testing import assert_equal
from support import run_python


def loop(matrices, *arguments, **options):
    return [ci.linear_sum_assignment(cost, *arguments, **options) for cost in matrices]


def ragged(rng, count):
    """Matrices of every type and layout, some of them empty. Whole numbers make many ties."""
    dtypes = ["f4", "f8", "i8", "u8"]
    shapes = rng.choice([0, 1, 5, 8, 20, 70, 150], (count, 2))
    return [
        rng.integers(0, 30, shape).astype(rng.choice(dtypes), rng.choice(["C", "F"]))
        for shape in shapes
    ]


@pytest.mark.parametrize("threads", [1, 2, 5])
@pytest.mark.parametrize("limit", [None, 4.0, 4])
@pytest.mark.parametrize("maximize", [False, True])
def test_a_batch_equals_the_loop_on_any_threads(threads, limit, maximize, set_threads):
    rng = np.random.default_rng(0)
    # About half of these have several optima.
    stack = rng.integers(0, 14, (1100, 8, 9)).astype("f4")
    stacks = [stack, stack.transpose(0, 2, 1)[::-2], stack.astype("i8"), stack.reshape(-1, 24, 33)]
    for matrices in (ragged(rng, 300), list(stack), *stacks):
        set_threads(1)
        expected = loop(matrices, maximize, cost_limit=limit)
        set_threads(threads)
        found = ci.linear_sum_assignment_batch(matrices, maximize, cost_limit=limit)
        assert type(found) is list
        assert all(
            np.array_equal(ours, theirs) for ours, theirs in zip(found, expected, strict=True)
        )


def test_each_item_has_scipys_pairs_in_arrays_that_behave_as_scipys():
    stack = np.random.default_rng(0).random((50, 40, 12), np.float32)
    found = ci.linear_sum_assignment_batch(stack)
    assert_equal(found, [scipy.optimize.linear_sum_assignment(cost) for cost in stack])
    assert all(side.dtype == np.int64 and side.flags.writeable for pairs in found for side in pairs)
    assert_equal(scipy.sparse.csr_array(stack[3])[found[3]], stack[3][found[3]])
    found[0][0][:] = found[0][1][:] = -1
    assert_equal(found[1:], loop(stack[1:]))


@pytest.mark.parametrize("limit", [None, 2.5, 2**60 + 1])
def test_items_are_read_as_single_calls_read_them(limit):
    square = np.array([[4, 1, 3], [2, 0, 5], [3, 2, 2]])
    items = [
        square.astype("f8"),
        square.tolist(),
        square.astype("f2"),
        square.astype(">f4"),
        square > 2,
        square + 2**60,
        pd.DataFrame(square),
        [[2**63 + 1, -1], [2**63, -1]],
    ]
    expected = loop(items, cost_limit=limit)
    for matrices in (items, tuple(items), iter(items)):
        assert_equal(ci.linear_sum_assignment_batch(matrices, cost_limit=limit), expected)
    assert_equal(ci.linear_sum_assignment_batch(square.astype("i2")[None]), loop([square]))


def test_empty_batches_and_items():
    assert ci.linear_sum_assignment_batch([]) == []
    assert ci.linear_sum_assignment_batch(np.empty((0, 3, 3))) == []
    assert_equal(ci.linear_sum_assignment_batch(np.empty((2, 0, 3))), [([], [])] * 2)


@pytest.mark.parametrize("threads", [1, 3])
@pytest.mark.parametrize("form", [np.asarray, list, tuple])
@pytest.mark.parametrize(("value", "phrase"), [(np.nan, "invalid numeric"), (np.inf, "infeasible")])
def test_an_error_names_the_first_bad_item(threads, form, value, phrase, set_threads):
    set_threads(threads)
    stack = np.random.default_rng(0).random((18_000, 4, 4))
    stack[[17_000, 17_001, 17_900], 2] = value
    with pytest.raises(ValueError, match=rf"in batch item \[17000\]: .*{phrase}"):
        ci.linear_sum_assignment_batch(form(stack))


@pytest.mark.parametrize(
    ("matrices", "limit", "error", "phrase"),
    [
        (np.eye(3), None, ValueError, "for one matrix, call linear_sum_assignment"),
        (np.ones((2, 2, 2, 2)), None, ValueError, "got a 4-D array"),
        ([np.eye(2), [1, 2]], None, ValueError, r"item \[1\]: expected a matrix"),
        ([np.eye(2), 1j * np.eye(2)], None, TypeError, r"item \[1\]: Cannot cast"),
        ([np.eye(2), np.ma.masked_equal(np.eye(2), 0)], None, ValueError, r"item \[1\]: .*mask"),
        ([np.eye(2)], np.nan, ValueError, "^the cost limit must not be NaN"),
        ([np.eye(2)], "1", TypeError, "cost_limit must be a real number"),
        (3, None, TypeError, "not iterable"),
    ],
)
def test_bad_batches(matrices, limit, error, phrase):
    with pytest.raises(error, match=phrase):
        ci.linear_sum_assignment_batch(matrices, cost_limit=limit)


def test_a_batch_too_large_for_memory_is_refused_at_once():
    code = """
    try:
        ci.linear_sum_assignment_batch(np.broadcast_to(1.0, (10**14, 2, 2)))
    except MemoryError:
        print("refused")
    """
    assert run_python(code) == "refused"

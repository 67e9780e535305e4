import tracemalloc

import corrindex_rs as ci
import ml_dtypes
import numpy as np
import pytest
from support import I2, cosines, gaussian, index_of

A, B = np.random.default_rng(0).integers(0, 100, (2, 11, 5))
EVERY_FUNCTION = [ci.corr_index, ci.correlation, ci.nearest, ci.match, ci.align, ci.amari_index]
EVERY_FUNCTION += [ci.neighbors]


def record_field(x):
    field = np.zeros(x.shape, [("x", x.dtype), ("flag", "u1" if x.dtype.kind == "f" else "f8")])[
        "x"
    ]
    field[:] = x
    return field


def unaligned(x):
    return np.frombuffer(b"\0" + x.tobytes(), x.dtype, offset=1).reshape(x.shape)


LAYOUTS = {
    "fortran": np.asfortranarray,
    "strided": lambda x: np.repeat(np.repeat(x, 2, 0), 3, 1)[::2, ::3],
    "reversed": lambda x: x[::-1, ::-1].copy()[::-1, ::-1],
    "byte_swapped": lambda x: x.astype(x.dtype.newbyteorder()),
    "record_field": record_field,
    "unaligned_read_only": unaligned,
    "unmasked": np.ma.array,
    "objects": lambda x: x.astype(object),
    "lists": np.ndarray.tolist,
}


@pytest.mark.parametrize("dtype", ["f4", "f8", "c8", "c16"])
@pytest.mark.parametrize("layout", LAYOUTS)
def test_every_layout(layout, dtype):
    a = (A + 1j * B if dtype[0] == "c" else A).astype(dtype)
    assert ci.corr_index(LAYOUTS[layout](a), B) == pytest.approx(index_of(cosines(a, B)), abs=1e-14)
    assert np.allclose(ci.align(B, LAYOUTS[layout](a)), ci.align(B, a))


@pytest.mark.parametrize("dtype", [*"?bBhHiIlLefdgFDG", ml_dtypes.bfloat16])
def test_every_dtype(dtype):
    a = A.astype(dtype)
    expected = index_of(cosines(a.astype(np.complex128), B))
    assert ci.corr_index(a, B) == pytest.approx(expected, abs=1e-14)


def test_broadcast_and_memory_mapped(tmp_path):
    np.save(tmp_path / "a.npy", A.astype(float))
    mapped = np.load(tmp_path / "a.npy", mmap_mode="r")
    spread = np.broadcast_to(B[:, :1], (11, 4))
    assert ci.corr_index(mapped, spread) == pytest.approx(index_of(cosines(A, spread)), abs=1e-14)


def test_a_transpose_is_not_copied_in_python():
    rows = gaussian(np.random.default_rng(0), (500, 400))
    tracemalloc.start()
    ci.corr_index(rows.T, rows.T)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < rows.nbytes / 100


@pytest.mark.parametrize("function", EVERY_FUNCTION)
def test_inputs_are_never_changed(function):
    a, b = np.asfortranarray(A * 1e300), B * 1e-300
    function(a, b)
    assert np.array_equal(a, A * 1e300)
    assert np.array_equal(b, B * 1e-300)


def with_cell(x, cell, value):
    x = np.array(x, dtype=np.result_type(float, value))
    x[cell] = value
    return x


@pytest.mark.parametrize("function", EVERY_FUNCTION)
@pytest.mark.parametrize(
    ("a", "b", "error", "message"),
    [
        (with_cell(A, (3, 1), np.nan), B, ValueError, "A has a NaN .* row 3, column 1"),
        (A, with_cell(B, (10, 4), -np.inf), ValueError, "B has a NaN .* row 10, column 4"),
        (A, with_cell(B, (7, 0), complex(0, np.inf)), ValueError, "B has .* row 7, column 0"),
        (A, np.ma.masked_invalid(with_cell(B, (2, 3), np.nan)), ValueError, "B .* row 2, column 3"),
        (A, list(np.ma.masked_equal(with_cell(B, (2, 3), -1), -1)), ValueError, "B has a masked"),
        (A, B.T, ValueError, r"\(11, 5\).*\(5, 11\).*B\.T"),
        (A[:0], B[:0], ValueError, r"A .*\(0, 5\)"),
        (A, B[:, :0], ValueError, r"B .*\(11, 0\)"),
        (A, 3.0, ValueError, "B must be a matrix"),
        (A, [[1, 2], [3]], ValueError, "B is not a rectangular array"),
        (A, B.astype(str), TypeError, "B must hold numbers, but it holds text"),
        (A, B.astype(str).astype(object), TypeError, "B must hold numbers"),
        (A, B.astype("M8[s]"), TypeError, "B must hold numbers"),
        (None, B, TypeError, "A must hold numbers"),
        ([A, A], [B, B, B], ValueError, "2 modes and B has 3"),
        ([A, A[:, :2]], [B, B], ValueError, "mode 1 of A has 2 components"),
        (([1, 2], [A, A]), [B, B], ValueError, "weight vector of A has 2 components"),
        ([A, A], [B, with_cell(B, (0, 2), np.nan)], ValueError, "mode 1 of B .* row 0, column 2"),
        ([A, A], [B, B[1:]], ValueError, r"mode 1 of A has shape \(11, 5\)"),
        (0 * A, 0 * B, ValueError, "every component|rank 0"),
    ],
)
def test_bad_input_names_its_cause(function, a, b, error, message):
    with pytest.raises(error, match=message):
        function(a, b)


def test_the_first_bad_cell_of_a_large_matrix_or_batch_is_named():
    a = np.ones((300, 3000))
    a[7, 1500] = a[2, 2900] = np.nan
    with pytest.raises(ValueError, match="row 7, column 1500"):
        ci.corr_index(a, a)
    with pytest.raises(ValueError, match=r"item \[1, 2\]: B has .* row 3, column 0"):
        ci.corr_index(np.ones((4, 2)), with_cell(np.ones((2, 3, 4, 2)), (1, 2, 3, 0), np.inf))


@pytest.mark.parametrize("function", [ci.nearest, ci.neighbors])
def test_a_refused_batch_says_what_to_call(function):
    with pytest.raises(ValueError, match=r"takes no batch.*use"):
        function(np.ones((3, 2, 2)), I2)


@pytest.mark.parametrize(
    ("a", "b", "skip_mode", "message"),
    [
        (I2, I2, 0, "skip_mode is for CP models"),
        ([I2, I2], [I2, I2], -3, "out of range"),
        ([I2, I2], [I2, I2], [0, 1], "no mode is left"),
        (np.ones((3, 2, 2)), np.ones((4, 2, 2)), None, "cannot be broadcast"),
        (np.ones((3, 2, 2)), [I2], None, "cannot be compared with a batch"),
    ],
)
def test_bad_modes_and_batches(a, b, skip_mode, message):
    with pytest.raises(ValueError, match=message):
        ci.corr_index(a, b, skip_mode=skip_mode)

"""A masked cell never counts as data, whatever holds it."""

import corrindex_rs as ci
import dask.array as da
import netCDF4
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from support import gaussian

A = gaussian(np.random.default_rng(0), (6, 3))
FOUND = ci.match(A, A)

CALLS = {
    "corr_index": lambda x: ci.corr_index(A, x),
    "match": lambda x: ci.match(A, x),
    "align": lambda x: ci.align(A, x),
    "CP model": lambda x: ci.match([A, A], [A, x]),
    "runs": lambda x: ci.consensus([A, x]),
    "chunks": lambda x: ci.correlation_from_chunks([(A, x)]),
    "amari": lambda x: ci.amari_index(A, x),
    "residual": lambda x: ci.residual_error(x, A, np.eye(3)),
    "assign": ci.assign,
    "linear_sum_assignment": ci.linear_sum_assignment,
    "apply": FOUND.apply,
    "Dask": lambda x: ci.corr_index(A, da.from_array(x, (6, 2), name=False, lock=True)),
}


@pytest.fixture
def variable(tmp_path):
    with netCDF4.Dataset(tmp_path / "modes.nc", "w") as file:
        file.createDimension("station", 6)
        file.createDimension("mode", 3)
        modes = file.createVariable("modes", "f8", ("station", "mode"), fill_value=-999.0)
        modes[:] = A
        yield modes


@pytest.mark.parametrize("name", CALLS)
def test_a_netcdf_variable_keeps_its_mask(name, variable):
    assert ci.corr_index(A, variable) == 0
    variable[4, 1] = np.ma.masked
    with pytest.raises(ValueError, match="masked value at row 4, column 1"):
        CALLS[name](variable)


class Deferred:
    """An array-like that only gives its masked array when NumPy asks."""

    def __init__(self, values):
        self.values = values

    def __array__(self, dtype=None, copy=None):
        return self.values


@given(
    st.integers(0, 5),
    st.integers(0, 2),
    st.sampled_from(
        [
            Deferred,
            lambda masked: [Deferred(row) for row in masked],
            lambda masked: [list(row) for row in masked],
            lambda masked: [row if row.mask.any() else row.tolist() for row in masked],
        ]
    ),
)
def test_a_mask_is_found_at_any_depth(row, column, wrap):
    masked = np.ma.array(A, mask=False)
    assert ci.corr_index(A, wrap(masked)) == 0
    masked[row, column] = np.ma.masked
    with pytest.raises(ValueError, match=f"B has a masked value at row {row}, column {column}"):
        ci.corr_index(A, wrap(masked))

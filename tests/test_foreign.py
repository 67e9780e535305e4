"""Other libraries' objects as input."""

import corrindex_rs as ci
import numpy as np
import pandas as pd
import pytest
import pyttb
import scipy.sparse
import tensorly as tl
import xarray as xr
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.datasets import load_wine
from support import gaussian, polars, run_python, tensor

# Real, labelled data: each column is one wine's measurements.
WINES = load_wine(as_frame=True).data.iloc[::30].T.rename(columns="wine {}".format)
SHUFFLED = WINES.sample(frac=1, random_state=0).iloc[:, ::-1]
A, B = gaussian(np.random.default_rng(0), (2, 7, 3))

CONTAINERS = {
    "pandas": pd.DataFrame,
    "nullable": lambda x: pd.DataFrame(x).astype("Float64"),
    "polars": lambda x: polars().DataFrame(x),
    "xarray": xr.DataArray,
    "csr": scipy.sparse.csr_array,
    "coo_matrix": scipy.sparse.coo_matrix,
}


@pytest.mark.parametrize("name", CONTAINERS)
def test_containers_give_the_arrays_results(name):
    a, b = CONTAINERS[name](A), CONTAINERS[name](B)
    for function in (ci.corr_index, ci.correlation, ci.align, ci.amari_index):
        found = function(a, b)
        found = found.toarray() if hasattr(found, "toarray") else found
        assert_allclose(found, function(A, B), rtol=1e-12)
    assert ci.match([a, A], [b, b]).score == pytest.approx(ci.match([A, A], [B, B]).score)


def test_torch_tensors():
    torch = pytest.importorskip("torch")
    a = torch.tensor(A, requires_grad=True)
    for dtype in (torch.float64, torch.float16, torch.bfloat16):
        rounded = a.to(dtype)
        assert ci.corr_index(rounded, B) == pytest.approx(
            ci.corr_index(rounded.double().detach().numpy(), B), abs=1e-15
        )
    assert ci.corr_index(torch.tensor(A + 1j * B).conj(), A - 1j * B) < 1e-28
    assert ci.corr_index(a.detach().to_sparse(), A) == 0
    with tl.backend_context("pytorch"):
        model = tl.cp_tensor.CPTensor((torch.ones(3), [a, 2 * a]))
        assert_allclose(ci.align([B, B], model).to_tensor(), 2 * A @ A.T)


def test_importing_loads_none_of_them():
    names = {
        "pandas",
        "polars",
        "pyttb",
        "scipy",
        "tensorly",
        "torch",
        "tqdm",
        "xarray",
        "ml_dtypes",
    }
    assert (
        run_python(f"import sys; ci.match([[1]], [[2]]); print({names} & set(sys.modules))")
        == "set()"
    )


@pytest.mark.parametrize("convert", [lambda x: x, xr.DataArray])
def test_rows_are_joined_by_label(convert):
    a, b = convert(WINES), convert(SHUFFLED)
    assert ci.corr_index(a, b) == 0
    assert ci.corr_index([a, a], [b, b]) == 0
    assert ci.amari_index(a, b) < 1e-9
    assert ci.pairwise([a, b, a]).max() == ci.pairwise([WINES.to_numpy(), a]).max() == 0
    with pytest.raises(ValueError, match="run 0 has no row labels"):
        ci.pairwise([WINES.to_numpy(), b, a])
    aligned = ci.align(a, b)
    assert type(aligned) is type(b)
    pd.testing.assert_frame_equal(
        aligned if convert is not xr.DataArray else aligned.to_pandas(), WINES, check_names=False
    )


def test_labels_count_in_batches_levels_and_unmixing():
    batch = xr.concat([xr.DataArray(SHUFFLED)] * 2, "run")
    assert_array_equal(ci.corr_index(WINES, batch), [0, 0])
    unmixing = pd.DataFrame(np.linalg.pinv(WINES), columns=WINES.index).iloc[:, ::-1]
    assert ci.amari_index(WINES, unmixing=unmixing) < 1e-9
    assert ci.compat.amari_distance(unmixing, WINES) < 1e-9
    levels = pd.DataFrame(A[:4], pd.MultiIndex.from_product([[0, 1], [0, 1]], names=["s", "t"]))
    assert ci.corr_index(levels, levels.swaplevel().sort_index()) == 0
    assert_allclose(ci.align(levels, xr.DataArray(levels.iloc[::-1])), levels)
    with pytest.raises(ValueError, match="labels differ"):
        ci.corr_index(WINES, levels)


def test_default_row_numbers_are_positions():
    assert ci.corr_index(WINES, SHUFFLED.reset_index(drop=True)) == ci.corr_index(
        WINES.to_numpy(), SHUFFLED.to_numpy()
    )
    assert ci.corr_index(WINES.iloc[:, 0], SHUFFLED.iloc[:, -1]) == 0


def test_a_skipped_mode_may_have_other_labels():
    other = WINES.rename(index=str.upper)
    aligned = ci.align([WINES, WINES], [other.iloc[:5, ::-1], SHUFFLED], skip_mode=0)
    pd.testing.assert_frame_equal(aligned[0], other.iloc[:5])
    assert aligned[1].index.equals(WINES.index)


def with_missing(frame):
    frame = frame.astype("Float64")
    frame.iloc[2, 1] = pd.NA
    return frame


@pytest.mark.parametrize(
    ("b", "error", "message"),
    [
        (
            SHUFFLED.rename(index={"hue": "colour"}),
            ValueError,
            "only A has 'hue'; only B has 'colour'",
        ),
        (WINES.iloc[:2], ValueError, "only A has 'ash', .* and 8 more"),
        (pd.concat([SHUFFLED, WINES.loc[["hue"]]]), ValueError, "B repeats 'hue'"),
        (with_missing(SHUFFLED), ValueError, "B has a NaN .* row 2, column 1"),
        (WINES.reset_index(), TypeError, "must hold numbers"),
    ],
)
def test_tables_that_do_not_fit(b, error, message):
    with pytest.raises(error, match=message):
        ci.corr_index(WINES, b)


def test_a_polars_column_of_text_is_named():
    pl = polars()
    with pytest.raises(TypeError, match="column 'kind'"):
        ci.corr_index(WINES, pl.from_numpy(WINES.to_numpy()).with_columns(kind=pl.lit("red")))


def test_polars_names_carry_into_results():
    found = ci.match(polars().DataFrame(A, list("xyz")), A[:, ::-1])
    assert list(found.to_frame().a) == list("xyz")


def test_names_carry_into_results():
    estimate = SHUFFLED.iloc[:, 1:].add_prefix("my ")
    frame = ci.match(WINES, estimate).to_frame()
    assert (
        list(frame.b)
        == [f"my {name}" for name in frame.a]
        == [f"my {name}" for name in WINES.columns[:-1]]
    )
    assert list(ci.align(WINES, estimate).columns) == [*frame.b, WINES.columns[-1]]
    assert ci.match(WINES, SHUFFLED["wine 30"]).to_frame().b[0] == "wine 30"
    assert list(ci.consensus([WINES.iloc[:, :5]] * 2 + [WINES]).mean) == list(WINES)
    found = ci.consensus([WINES, SHUFFLED, estimate])
    pd.testing.assert_frame_equal(found.mean, WINES)
    pd.testing.assert_frame_equal(found.aligned[1], WINES)


def test_residuals_join_rows_and_columns():
    w, h = (
        WINES,
        pd.DataFrame(gaussian(np.random.default_rng(0), (6, 4)), WINES.columns, list("abcd")),
    )
    x, other_w, other_h = w @ h, w.loc[SHUFFLED.index], h.iloc[:, ::-1]
    assert ci.residual_error(x, other_w, other_h) < 1e-10
    hidden = x.copy()
    hidden.loc["hue", "a"] = np.nan
    assert ci.residual_error(hidden, w, h, weights=hidden.notna().iloc[::-1, ::-1]) < 1e-10
    for data in (x, x.to_numpy()):
        assert max(ci.factorization_errors(data, w, h, other_w, other_h)[:4]) < 1e-10


@pytest.mark.parametrize(
    ("make", "parts"),
    [
        (lambda w, f: tl.cp_tensor.CPTensor((w, f)), tuple),
        (lambda w, f: pyttb.ktensor(f, w), lambda k: (k.weights, k.factor_matrices)),
    ],
)
def test_cp_objects_come_back_as_they_were_given(make, parts):
    weights, factors = np.array([1.0, -2, 3]), [A, B, A + B]
    reference = make(weights, factors)
    estimate = make(
        weights[::-1].copy(), [s * x[:, ::-1] for s, x in zip((-2, -1, 0.5), factors, strict=True)]
    )
    assert ci.corr_index(reference, estimate) < 1e-28
    assert_array_equal(ci.match(reference, estimate, weight_penalty=True).b, [2, 1, 0])
    for result in (ci.align(reference, estimate), ci.consensus([reference, estimate]).mean):
        assert type(result) is type(estimate)
        new_weights, new_factors = parts(result)
        assert_allclose(new_factors[0], A)
        assert_allclose(tensor(new_factors, new_weights), tensor(factors, weights), atol=1e-12)


def test_pyttbs_score_is_the_global_greedy_one():
    rng = np.random.default_rng(1)
    a, b = (pyttb.ktensor(list(gaussian(rng, (3, 5, 6))), rng.random(6)) for _ in "ab")
    assert ci.match(a, b, method="greedy_global", weight_penalty=True).score == pytest.approx(
        a.score(b)[0]
    )

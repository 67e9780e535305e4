"""`track` against its definition in NumPy and SciPy, on every kind of input."""

import copy
import itertools
import pickle
import tracemalloc

import corrindex_rs as ci
import dask.array as da
import numpy as np
import pandas as pd
import pytest
import xarray as xr
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose, assert_array_equal
from scipy import sparse
from scipy.optimize import linear_sum_assignment
from scipy.spatial.distance import cdist
from scipy.stats import rankdata
from sklearn.decomposition import PCA
from support import I2, I3, cosines, gaussian, polars, rngs, run_python, tensor
from tensorly.cp_tensor import CPTensor


def drifting(rng, ranks, rows=30, is_complex=False, turnover=0.25):
    """Steps whose components drift, change order, sign and scale, and are sometimes replaced."""
    shape = rows, max(ranks)
    state, steps = gaussian(rng, shape, is_complex), []
    for rank in ranks:
        kept = np.where(rng.random(shape[1]) < turnover, 0, 0.95)
        state = kept * state + np.sqrt(1 - kept**2) * gaussian(rng, shape, is_complex)
        steps.append(state[:, rng.permutation(shape[1])[:rank]] * gaussian(rng, rank, is_complex))
    return steps


def naive(steps, threshold=None, metric="cosine", signed=False):
    """Return the partners, similarities and parents. A step is a list of modes, with none dead."""

    def compared(mode):
        mode = rankdata(mode, axis=0) if metric == "spearman" else mode
        return mode - mode.mean(0) if metric in ("pearson", "spearman") else mode

    parents = [-1] * steps[0][0].shape[1]
    rows_of = [{track: (track, 0) for track in range(len(parents))}]
    for before, step in itertools.pairwise(steps):
        modes = zip(map(compared, before), map(compared, step), strict=True)
        correlations = np.prod([cosines(a, b) for a, b in modes], 0)
        similar = correlations.real if signed else abs(correlations)
        liked = -cdist(before[0].T, step[0].T, metric) if "euclidean" in metric else similar
        allowed = liked if threshold is None else np.where(similar >= threshold, similar, 0)
        pairs = zip(*linear_sum_assignment(allowed, maximize=True), strict=True)
        partner_of = {b: a for a, b in pairs if threshold is None or similar[a, b] >= threshold}
        track_of = {component: track for track, (component, _) in rows_of[-1].items()}
        rows_of.append({})
        for b in range(similar.shape[1]):
            if b in partner_of:
                rows_of[-1][track_of[partner_of[b]]] = b, similar[partner_of[b], b]
            else:
                rows_of[-1][len(parents)] = b, 0
                parents.append(track_of[liked[:, b].argmax()])
    table = np.array([[row.get(at, (-1, 0)) for at in range(len(parents))] for row in rows_of])
    return table[..., 0].astype(int), table[..., 1], np.array(parents)


def assert_follows(found, expected):
    partners, similarities, parents = expected
    assert_array_equal(found.partners, partners)
    assert_allclose(found.similarities, similarities, rtol=0, atol=1e-12)
    assert_array_equal(found.parents, parents)


def assert_same(found, other):
    assert_follows(found, (other.partners, other.similarities, other.parents))


def naive_aligned(steps, partners, flips=True, centres=False):
    aligned = []
    for at, step in enumerate(steps):
        columns = np.where(partners[at] >= 0, step[:, partners[at]], 0)
        if at and flips:
            turned = columns - columns.mean(0) if centres else columns
            products = (aligned[-1].conj() * turned).sum(0)
            columns = columns * np.where(products == 0, 1, np.exp(-1j * np.angle(products)))
        aligned.append(columns)
    return aligned


ranks = st.lists(st.integers(1, 9), min_size=1, max_size=8)
thresholds = st.sampled_from([None, 0.3, 0.8])


@given(rngs, ranks, thresholds, st.booleans(), st.booleans(), st.booleans())
def test_matrices_follow_the_definition(rng, ranks, threshold, is_complex, signed, centres):
    steps = drifting(rng, ranks, is_complex=is_complex)
    originals = copy.deepcopy(steps)
    options = {
        "threshold": threshold,
        "signed": signed,
        "metric": "pearson" if centres else "cosine",
    }
    found = ci.track(steps, **options)
    assert_follows(found, naive([[step] for step in steps], **options))
    expected = naive_aligned(steps, found.partners, not signed, centres)
    assert_allclose(found.aligned, expected, rtol=0, atol=1e-12)
    assert all(map(np.array_equal, steps, originals))


@given(rngs, ranks)
def test_spearman_follows_the_definition(rng, ranks):
    # With this many rows, no two pairs have the same ranks' correlation.
    steps = [np.exp(step) for step in drifting(rng, ranks, rows=400)]
    expected = naive([[step] for step in steps], metric="spearman")
    assert_follows(ci.track(steps, metric="spearman"), expected)


@given(rngs, ranks, st.sampled_from(["euclidean", "sqeuclidean"]))
def test_points_are_followed_by_distance_and_never_flipped(rng, ranks, metric):
    steps = drifting(rng, ranks, rows=3)
    found = ci.track(steps, metric=metric)
    assert_follows(found, naive([[step] for step in steps], metric=metric))
    assert_array_equal(found.aligned, naive_aligned(steps, found.partners, flips=False))


@pytest.mark.parametrize(("rows", "ranks"), [(20_000, [5, 7, 6]), (64, [1500, 1600, 1550])])
def test_long_and_many_columns_follow_the_definition(rows, ranks):
    steps = drifting(np.random.default_rng(0), ranks, rows, turnover=0.02)
    found = ci.track(steps, threshold=0.7)
    assert_follows(found, naive([[step] for step in steps], 0.7))
    assert_allclose(found.aligned, naive_aligned(steps, found.partners), rtol=0, atol=1e-12)


@given(rngs, ranks, thresholds, st.booleans(), st.sampled_from([None, 0, 2]))
def test_cp_models_keep_their_tensors_and_get_continuous_modes(
    rng, ranks, threshold, is_complex, skip_mode
):
    stacked = drifting(rng, ranks, 24, is_complex)
    factors = [
        [mode * gaussian(rng, mode.shape[1], is_complex) for mode in np.split(step, 3)]
        for step in stacked
    ]
    # Only some steps have weights, so the part that makes up for the others' signs changes.
    weights = [rng.random(rank) + 0.5 if rng.random() < 0.5 else None for rank in ranks]
    steps = [f if w is None else (w, f) for w, f in zip(weights, factors, strict=True)]
    found = ci.track(steps, threshold=threshold, skip_mode=skip_mode)
    compared = [mode for mode in range(3) if mode != skip_mode]
    assert_follows(found, naive([[f[mode] for mode in compared] for f in factors], threshold))

    aligned = [(None, step) if isinstance(step, list) else step for step in found.aligned]
    for at, (new_weights, modes) in enumerate(aligned):
        assert_allclose(tensor(modes, new_weights), tensor(factors[at], weights[at]), atol=1e-9)
        is_continued = found.similarities[at] > 0
        makes_up = 2 if new_weights is None and skip_mode is None else None
        for mode in set(compared) - {makes_up}:
            products = (aligned[at - 1][1][mode].conj() * modes[mode]).sum(0)[is_continued]
            assert_allclose(products, abs(products), atol=1e-9)


def test_the_example_of_a_split():
    found = ci.track([[[1], [1]], [[0, 2], [1, 1]]])
    assert_array_equal(found.partners, [[0, -1], [1, 0]])
    assert_array_equal(found.parents, [-1, 0])
    assert_allclose(found.similarities, [[0, 0], [3 / 10**0.5, 0]])


def test_a_sign_follows_a_component_through_a_half_turn():
    angles = np.linspace(0, np.pi, 20)
    turning = np.stack([np.cos(angles), np.sin(angles)], 1)[..., None]
    flipped = turning * np.where(np.arange(20) % 3 == 1, -1, 1)[:, None, None]
    assert_array_equal(ci.track(flipped).aligned, turning)


def test_a_phase_keeps_its_size_along_a_long_sequence():
    steps = np.exp(1j * np.random.default_rng(0).random((20_000, 1, 1))) * np.ones((2, 1))
    assert_allclose(abs(np.array(ci.track(steps).aligned)), 1, rtol=0, atol=1e-15)


def test_a_track_that_has_ended_is_not_resumed():
    assert_array_equal(
        ci.track([I2, I2[:, :1], I2]).partners, [[0, 1, -1], [0, -1, -1], [0, -1, 1]]
    )


def test_of_tied_parents_the_first_component_counts():
    assert ci.track([I2, [[1, 0, 1], [0, 1, 1]]]).parents[2] == 0


def test_dead_components_are_in_no_track():
    zeros, partly = np.zeros((3, 2)), I3 * [0, 1, 1]
    found = ci.track([zeros, partly, zeros, zeros, partly, I3])
    assert_array_equal(
        found.partners[[1, 4, 5]], [[1, 2, -1, -1, -1], [-1, -1, 1, 2, -1], [-1, -1, 1, 2, 0]]
    )
    assert_array_equal(found.parents[:4], -1)
    assert [step.shape for step in found.aligned] == [(3, 5)] * 6
    assert not found.aligned[2].any()
    assert not ci.track([sparse.csc_array(zeros)] * 9 + [I3]).aligned[0].toarray().any()

    constant = np.array([[5.0, 1], [5, 2], [5, 4]])
    assert_array_equal(ci.track([constant] * 2, metric="pearson").partners, [[1], [1]])
    assert_array_equal(ci.track([([0, 1], [I2, I2])] * 2).partners, [[1], [1]])
    assert_array_equal(ci.track([zeros, zeros], metric="euclidean").partners >= 0, True)


@pytest.mark.parametrize("threshold", [None, 0.99], ids=["few tracks", "many tracks"])
@pytest.mark.parametrize("kind", [sparse.csr_array, sparse.csc_matrix, sparse.coo_array])
def test_sparse_steps_stay_sparse(kind, threshold):
    rng = np.random.default_rng(0)
    steps = [step * (abs(step) > 0.3 * abs(step).max(0)) for step in drifting(rng, [4, 5] * 4)]
    expected = ci.track(steps, threshold=threshold)
    mixed = [steps[0], *map(kind, steps[1:])]
    found = ci.track(mixed, threshold=threshold)
    assert_follows(found, naive([[step] for step in steps], threshold))
    assert [type(step) for step in found.aligned] == [type(step) for step in mixed]
    assert_array_equal([step.toarray() for step in found.aligned[1:]], expected.aligned[1:])


def test_huge_sparse_steps_are_never_made_dense():
    rows = 10**9
    steps = [
        sparse.csc_array(([1.0, -2.0], places, [0, 1, 2]), (rows, 2))
        for places in ([7, rows - 1], [rows - 1, 7])
    ]
    found = ci.track(steps)
    assert_array_equal(found.partners, [[0, 1], [1, 0]])
    assert_array_equal(found.aligned[1].data, [2, -1])


def test_models_come_back_in_their_own_forms():
    steps = [CPTensor((np.ones(2), [I2, I2])), [I2[::-1], sparse.csr_array(-I2[::-1])]]
    for given_steps in (steps, steps[:1]):
        assert isinstance(ci.track(given_steps).aligned[0], CPTensor)
    assert sparse.issparse(ci.track(steps).aligned[1][1])


def test_tables_are_joined_by_label_and_name_their_components():
    rng = np.random.default_rng(0)
    steps = drifting(rng, [2, 3, 2], rows=6)
    genes = pd.Index(list("abcdef"), name="gene")
    tables = {
        year: pd.DataFrame(step, genes).add_prefix(f"{year}-").iloc[np.roll(range(6), year - 2020)]
        for year, step in enumerate(steps, 2020)
    }
    found, expected = ci.track(tables), ci.track(steps)
    assert_same(found, expected)
    for table, values in zip(found.aligned.values(), expected.aligned, strict=True):
        pd.testing.assert_frame_equal(table, pd.DataFrame(values, genes))

    frame, (step, track) = found.to_frame(), np.nonzero(expected.partners >= 0)
    assert list(frame) == ["step", "track", "component", "similarity"]
    assert_array_equal(frame[["step", "track"]].T, [step + 2020, track])
    names = zip(step + 2020, expected.partners[step, track], strict=True)
    assert list(frame.component) == [f"{year}-{at}" for year, at in names]
    assert_array_equal(frame.similarity, found.similarities[step, track])


def test_labels_that_differ_need_a_join():
    steps = drifting(np.random.default_rng(0), [3, 3, 3], rows=8)
    tables = [pd.DataFrame(steps[at], list("abcdefgh")).drop("abc"[at]) for at in range(3)]
    with pytest.raises(ValueError, match=r"only step 0 has 'b'.*join="):
        ci.track(tables)
    inner = ci.track(tables, join="inner")
    assert_same(inner, ci.track([step[3:] for step in steps]))
    assert list(inner.aligned[2].index) == list("defgh")
    filled = [table.reindex(list("abcdefgh"), fill_value=0) for table in tables]
    assert_same(ci.track(tables, join="outer"), ci.track(filled))


def test_rows_maps_and_a_stacked_data_array():
    steps = drifting(np.random.default_rng(0), [3, 3, 3], rows=20)
    expected = ci.track(steps)
    maps = [step.T.reshape(3, 4, 5) for step in steps]
    for shaped in ([step.T for step in steps], maps):
        found = ci.track(shaped, axis=0)
        assert_same(found, expected)
        assert found.aligned[1].shape == shaped[1].shape
        assert_array_equal(found.aligned[1].reshape(3, 20), expected.aligned[1].T)

    coordinates = {"year": [1990, 2000, 2010], "lat": [0, 10, 20, 30], "mode": list("xyz")}
    stack = xr.DataArray(np.stack(maps), coordinates, ("year", "mode", "lat", "lon"))
    found = ci.track(stack, axis="mode")
    assert_same(found, expected)
    assert found.aligned[2].dims == ("mode", "lat", "lon")
    assert "mode" not in found.aligned[2].coords
    assert list(found.to_frame().step.unique()) == [1990, 2000, 2010]


def test_a_consensus_stands_for_its_mean_along_its_own_axis():
    steps = drifting(np.random.default_rng(0), [2, 3, 4], rows=20)
    agreed = [
        ci.consensus([steps[0]] * 2),
        ci.consensus([steps[1].T] * 2, axis=0),
        ci.consensus([steps[2].T.reshape(4, 4, 5)] * 2, axis=0),
    ]
    found = ci.track(agreed)
    assert_same(found, ci.track(steps))
    assert [step.shape for step in found.aligned] == [(20, 4), (4, 20), (4, 4, 5)]


@pytest.mark.parametrize("kind", ["estimators", "dask", "polars", "generator"])
def test_other_libraries_and_generators(kind):
    rng = np.random.default_rng(0)
    fits = [PCA(3).fit(rng.standard_normal((50, 6)) * np.arange(6)) for _ in range(3)]
    steps = [fit.components_.T for fit in fits]
    expected = ci.track(steps)
    others = {
        "estimators": lambda: fits,
        "dask": lambda: [da.from_array(step, chunks=2) for step in steps],
        "polars": lambda: list(map(polars().DataFrame, steps)),
        "generator": lambda: iter(steps),
    }
    found = ci.track(others[kind]())
    assert_same(found, expected)
    assert_array_equal(np.asarray(found.aligned[2]), expected.aligned[2])


@pytest.mark.parametrize(
    ("first", "second", "result"),
    [
        ("f4", "f4", "f4"),
        ("f4", "f8", "f8"),
        ("i1", "c8", "c8"),
        ("i8", "?", "f8"),
        (">f8", "c8", "c16"),
    ],
)
def test_aligned_steps_have_the_least_type_that_holds_all(first, second, result):
    found = ci.track([I2.astype(first), np.asfortranarray(I2[::-1], second)])
    assert [step.dtype for step in found.aligned] == [result] * 2
    assert_array_equal(found.aligned, [I2, I2])


def test_extreme_scales_are_kept():
    steps = [I2 * 1e-310, I2[::-1] * -1e308]
    assert_array_equal(ci.track(steps).aligned, [I2 * 1e-310, I2 * 1e308])


def test_many_short_tracks_take_memory_only_when_their_tables_are_read():
    steps = np.random.default_rng(0).standard_normal((2000, 30, 3))
    tracemalloc.start()
    found = ci.track(steps, threshold=0.99)
    frame, _, _ = found.to_frame(), repr(found), found._repr_html_()
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert len(frame) == len(found.parents) == 6000
    assert peak < 10e6
    assert found._parts.shape == steps.shape


@pytest.mark.parametrize("threshold", [None, 0.999])
def test_the_result_outlives_its_input_and_a_pickle(threshold):
    steps = drifting(np.random.default_rng(0), [3] * 8)
    expected = naive_aligned(steps, naive([[step] for step in steps], threshold)[0])
    tables = {f"day {at}": pd.DataFrame(step, copy=False) for at, step in enumerate(steps)}
    found = ci.track(tables, threshold=threshold)
    for step in steps:
        step[:] = np.nan
    assert b"_api" not in pickle.dumps(found)
    for again in (pickle.loads(pickle.dumps(found)), copy.deepcopy(found), copy.copy(found)):
        assert_same(again, found)
        assert_allclose(list(again.aligned.values()), expected, rtol=0, atol=1e-12)
        assert again.to_frame().equals(found.to_frame())


def test_no_bit_depends_on_the_threads():
    code = """
        import hashlib
        digest = hashlib.sha256()
        for shape in (300, 40, 6), (3, 30_000, 12):
            found = ci.track(rng.standard_normal(shape) + 1j * rng.random(shape), threshold=0.2)
            for array in found.partners, found.similarities, found.parents, *found.aligned[:9]:
                digest.update(array.tobytes())
        print(digest.hexdigest())
    """
    assert len({run_python(code, CORRINDEX_NUM_THREADS=count) for count in "13"}) == 1


def test_progress_is_reported():
    steps, seen = np.random.default_rng(0).random((50, 100, 5)), []
    ci.track(steps, progress=lambda done, total: seen.append(done / total))
    assert seen == sorted(seen)
    assert (seen[0], seen[-1]) == (0, 1)


@pytest.mark.parametrize(
    ("steps", "options", "error", "message"),
    [
        ([], {}, ValueError, "there are no steps"),
        (3, {}, TypeError, "a sequence or a mapping of sets, not one int"),
        (ci.consensus([I2, I2]), {}, TypeError, "not one Consensus"),
        ([I2 * 0, I2 * 0], {}, ValueError, "every component given is zero"),
        ([I2 * np.nan], {}, ValueError, "position 0 as B: B has a NaN"),
        ([I2, I2, I2 * np.nan, I2], {}, ValueError, "position 2 as B: B has a NaN"),
        (
            [I2, I2, I3],
            {},
            ValueError,
            "position 1 as A and the step at position 2 as B.*row counts",
        ),
        ([I2, I2[:, :0]], {}, ValueError, "at least one row and one column"),
        ([[I2, I2], [I2] * 3], {}, ValueError, "A has 2 modes and B has 3"),
        ({"a": I2, "b": [["x"]]}, {}, TypeError, r"step b \(at position 1\) must hold numbers"),
        ([np.ones((2, 2, 2))], {}, ValueError, "track takes no batch"),
        ([I2], {"threshold": 2}, ValueError, "threshold is a similarity"),
        ([I2], {"metric": "taxicab"}, ValueError, "metric must be one of"),
        ([I2], {"join": "left"}, ValueError, "join must be one of"),
        ([I2], {"skip_mode": 0}, ValueError, "skip_mode is for CP models"),
    ],
)
def test_bad_input_is_named(steps, options, error, message):
    with pytest.raises(error, match=message):
        ci.track(steps, **options)


def test_components_in_rows_draw_the_warning():
    with pytest.warns(UserWarning, match="components are columns"):
        ci.track(np.random.default_rng(0).random((3, 4, 500)))


def test_the_steps_of_a_mapping_keep_their_keys():
    found = ci.track({rank: np.eye(5)[:, :rank] for rank in (2, 3, 4)})
    assert {rank: step.sum() for rank, step in found.aligned.items()} == {2: 2, 3: 3, 4: 4}

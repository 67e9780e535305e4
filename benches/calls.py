"""Every call and option that no other table has, on a small and a large input, beside its peer.

The peer is the few lines of NumPy and SciPy in `by_hand`, or the function that `compat` replaces.
"""

from collections.abc import Callable, Iterator
from functools import partial
from statistics import geometric_mean
from typing import Any, NamedTuple

import by_hand
import corrindex_rs as ci
import numpy as np
import pandas as pd
import polars as pl
import tlviz
import xarray as xr
from by_hand import congruences, cosines, index, partners, pearson, spearman
from scipy import sparse
from scipy.spatial.distance import cdist
from sklearn.decomposition import PCA
from tensorly import metrics
from timing import duration, print_table, ratio, require, sprint
from workloads import Matrix, Pair


class Size(NamedTuple):
    """The shapes of one column of the table."""

    matrix: tuple[int, int]
    # The lengths of a CP model's modes, and its rank.
    modes: tuple[int, ...]
    rank: int
    sparse_matrix: tuple[int, int]
    batch: tuple[int, int, int]
    # The side of a square mixing matrix.
    sources: int
    # The rows of W, the rank, and the columns of H.
    fit: tuple[int, int, int]


SMALL = Size((96, 10), (30, 40, 50), 3, (2000, 10), (32, 64, 3), 8, (50, 4, 40))
LARGE = Size((4000, 200), (500, 400, 300), 200, (100_000, 500), (2000, 64, 5), 300, (600, 20, 900))


def are_close(ours: Any, theirs: Any) -> bool:
    """The peer's answer may be in single precision, and then counts as such."""
    if sparse.issparse(ours):
        return abs(ours - theirs).max() < 1e-12
    tolerance = 1e-4 if getattr(theirs, "dtype", None) == np.float32 else 1e-9
    is_alike = np.shape(ours) == np.shape(theirs)
    return is_alike and np.allclose(ours, theirs, rtol=tolerance, atol=tolerance / 100)


def same_pairs(ours: ci.Pairs, theirs: Pair) -> bool:
    return set(zip(ours.a, ours.b, strict=True)) == set(zip(*theirs, strict=True))


def same_table(ours: pd.DataFrame, theirs: pd.DataFrame) -> bool:
    has_same_labels = ours.index.equals(theirs.index) and ours.columns.equals(theirs.columns)
    return has_same_labels and are_close(ours, theirs)


class Case(NamedTuple):
    """One of our calls and its peer, which take the same arguments."""

    name: str
    ours: Callable[..., Any]
    peer: Callable[..., Any]
    arguments: tuple[Any, ...]
    agree: Callable[[Any, Any], bool] = are_close


def noisy_pair(*shape: int, is_complex: bool = False) -> Pair:
    """Matrices or batches, of which the second has the first's columns shuffled and with noise."""
    rng = np.random.default_rng(0)
    a, noise = rng.standard_normal((2, *shape))
    if is_complex:
        a = a + 1j * rng.standard_normal(shape)
    return a, a.take(rng.permutation(shape[-1]), -1) + 0.5 * noise


def matched(**options: Any) -> Callable[..., Matrix]:
    return lambda a, b: ci.match(a, b, **options).b


def then(last: Callable[..., Any], first: Callable[..., Any]) -> Callable[..., Any]:
    """The peer that applies `last` to what `first` returns."""
    return lambda *arguments: last(first(*arguments))


def comparing(size: Size) -> Iterator[Case]:
    def nearest(a: Matrix, b: Matrix) -> Pair:
        found = ci.nearest(a, b)
        return found.a_to_b, found.b_to_a

    def neighbors_within(a: Matrix) -> Matrix:
        a = by_hand.unit(a)
        sizes = np.abs(a.T @ a)
        np.fill_diagonal(sizes, -1)
        return by_hand.best_few(sizes, 3).ravel()

    a, b = pair = noisy_pair(*size.matrix)
    for metric, peer in [("pearson", pearson), ("spearman", spearman)]:
        ours = partial(ci.corr_index, metric=metric)
        yield Case(f"`corr_index`, {metric}", ours, then(index, peer), pair)
    yield Case("`correlation`, pearson", partial(ci.correlation, metric="pearson"), pearson, pair)
    yield Case("`correlation`, float32", ci.correlation, cosines, (a.astype("f4"), b.astype("f4")))
    complex_pair = noisy_pair(*size.matrix, is_complex=True)
    yield Case("`correlation`, complex", ci.correlation, cosines, complex_pair)
    chunks = list(zip(np.split(a, 4), np.split(b, 4), strict=True))
    name = "`correlation_from_chunks`, four chunks"
    yield Case(name, ci.correlation_from_chunks, by_hand.cosines_of_chunks, (chunks,))
    name = "`corr_index_from_correlation`"
    yield Case(name, ci.corr_index_from_correlation, index, (cosines(a, b),))
    yield Case("`nearest`", nearest, then(by_hand.nearest, cosines), pair)
    yield Case("`neighbors`, one set", lambda a: ci.neighbors(a, k=3).b, neighbors_within, (a,))
    yield Case(
        "`neighbors`, threshold",
        partial(ci.neighbors, threshold=0.5),
        lambda a, b: np.nonzero(np.abs(cosines(a, b)) >= 0.5),
        pair,
        same_pairs,
    )
    yield Case(
        "`neighbors`, mutual",
        partial(ci.neighbors, k=3, mutual=True),
        lambda a, b: by_hand.mutual_pairs(np.abs(cosines(a, b)), 3),
        pair,
        same_pairs,
    )


def matching(size: Size) -> Iterator[Case]:
    pair, columns = noisy_pair(*size.matrix), range(size.matrix[1])
    for metric, peer in [
        ("spearman", then(partners, spearman)),
        ("euclidean", lambda a, b: by_hand.best_total(-cdist(a.T, b.T))),
        ("sqeuclidean", lambda a, b: by_hand.best_total(a.T @ b)),
    ]:
        yield Case(f"`match`, {metric}", matched(metric=metric), peer, pair)
    for method, choose in [
        ("greedy", partial(by_hand.greedy_partners, columns=columns)),
        ("greedy_reverse", partial(by_hand.greedy_partners, columns=columns[::-1])),
        ("greedy_global", by_hand.largest_first),
        ("column_max", lambda correlations: np.abs(correlations).argmax(0).argsort()),
        ("auction", partners),
    ]:
        yield Case(f"`match`, {method}", matched(method=method), then(choose, cosines), pair)
    # A linear program in all the pairs of the large input would take most of the table's time.
    fewer = noisy_pair(size.matrix[0], min(size.matrix[1], 50))
    peer = then(by_hand.linear_program, cosines)
    yield Case("`match`, linprog, at most 50 columns", matched(method="linprog"), peer, fewer)
    yield Case("`match`, signed", matched(signed=True), then(by_hand.best_total, cosines), pair)
    peer = then(partial(by_hand.partners_above, threshold=0.5), cosines)
    yield Case("`match`, threshold", matched(threshold=0.5), peer, pair)
    ours = matched(weight_penalty=True)
    yield Case("`match`, weight_penalty", ours, by_hand.partners_with_penalty, pair)
    complex_pair = noisy_pair(*size.matrix, is_complex=True)
    yield Case("`match`, complex", matched(), then(partners, cosines), complex_pair)
    yield Case("`align`, complex", ci.align, by_hand.aligned, complex_pair)


def inputs(size: Size) -> Iterator[Case]:
    def case(name: str, sides: Any, as_matrix: Callable[[Any], Matrix], **options: Any) -> Case:
        def peer(a: Any, b: Any) -> Matrix:
            return partners(cosines(as_matrix(a), as_matrix(b)))

        return Case(f"`match`, {name}", matched(**options), peer, tuple(sides))

    def fitted(matrix: Matrix) -> PCA:
        estimator = PCA(2).fit(np.eye(3, len(matrix)))
        estimator.components_ = matrix.T.copy()
        return estimator

    pair, count = noisy_pair(*size.matrix), size.matrix[1]
    yield case("nested lists", (side.tolist() for side in pair), np.array)
    yield case("integers", ((100 * side).astype(int) for side in pair), np.asarray)
    yield case("float16", (side.astype("f2") for side in pair), lambda side: side.astype("f4"))
    yield case("axis=0", (side.T.copy() for side in pair), np.transpose, axis=0)
    maps = (side.T.reshape(count, 8, -1).copy() for side in pair)
    yield case("maps", maps, lambda side: side.reshape(count, -1).T, axis=0)
    yield case("estimators", map(fitted, pair), lambda estimator: estimator.components_.T)
    yield case("polars", map(pl.DataFrame, pair), pl.DataFrame.to_numpy)


def tables(size: Size) -> Iterator[Case]:
    def joined(how: str) -> Callable[[pd.DataFrame, pd.DataFrame], Matrix]:
        def peer(a: pd.DataFrame, b: pd.DataFrame) -> Matrix:
            a, b = a.align(b, how, axis=0, fill_value=0)
            return partners(cosines(a.to_numpy(), b.to_numpy()))

        return peer

    def aligned(a: pd.DataFrame, b: pd.DataFrame) -> pd.DataFrame:
        return pd.DataFrame(by_hand.aligned(a.to_numpy(), b.loc[a.index].to_numpy()), a.index)

    def of_data_arrays(a: xr.DataArray, b: xr.DataArray) -> Matrix:
        return partners(cosines(a.to_numpy(), b.sel(gene=a.gene).to_numpy()))

    genes = [f"gene{at}" for at in range(size.matrix[0])]
    a, b = (pd.DataFrame(side, genes) for side in noisy_pair(*size.matrix))
    shuffled = b.sample(frac=1, random_state=0)
    yield Case("`match`, equal labels", matched(), joined("inner"), (a, b))
    for how in ("inner", "outer"):
        yield Case(f"`match`, {how} join", matched(join=how), joined(how), (a[5:], shuffled[5:]))
    yield Case("`align`, shuffled labels", ci.align, aligned, (a, shuffled))
    arrays = tuple(xr.DataArray(side, dims=("gene", "part")) for side in (a, shuffled))
    yield Case("`match`, xarray", matched(), of_data_arrays, arrays)


def cp_models(size: Size) -> Iterator[Case]:
    def degeneracy(modes: list[Matrix]) -> float:
        return congruences(modes, modes).min()

    def amari(a: list[Matrix], b: list[Matrix]) -> float:
        return by_hand.amari(np.linalg.solve(congruences(a, a), congruences(a, b)))

    def in_first_modes(a: list[Matrix], b: list[Matrix]) -> Matrix:
        return partners(congruences(a[:2], b[:2]))

    def scores(runs: list[list[Matrix]]) -> Matrix:
        table = np.eye(len(runs))
        for first, second in zip(*np.triu_indices(len(runs), 1), strict=True):
            # tensorly multiplies all the norms to look for a zero.
            with np.errstate(over="ignore"):
                score, _ = metrics.congruence_coefficient(runs[first], runs[second])
            table[first, second] = table[second, first] = score
        return table

    stacked = noisy_pair(sum(size.modes), size.rank)
    a, b = pair = tuple(np.split(side, np.cumsum(size.modes[:-1])) for side in stacked)
    yield Case("`corr_index`, CP", ci.corr_index, then(index, congruences), pair)
    yield Case("`correlation`, CP", ci.correlation, congruences, pair)
    yield Case("`match`, CP, skip_mode", matched(skip_mode=2), in_first_modes, pair)
    yield Case("`degeneracy`", ci.degeneracy, degeneracy, (a,))
    yield Case("`amari_index`, CP", ci.amari_index, amari, pair)
    runs = [[mode + share * other for mode, other in zip(a, b, strict=True)] for share in range(4)]
    yield Case("`pairwise`, four CP models", partial(ci.pairwise, measure="score"), scores, (runs,))
    ours, peer = ci.compat.correlation_index, metrics.correlation_index
    yield Case("`correlation_index`, by mode", ours, peer, (a, b, 5e-16, "avg_score"))
    ours, peer = ci.compat.factor_match_score, tlviz.factor_tools.factor_match_score
    yield Case("`factor_match_score`, skip_mode", ours, peer, ((None, a), (None, b), False, 2))


def sparse_pair(size: Size) -> tuple[sparse.csc_array, sparse.csc_array]:
    rng = np.random.default_rng(0)
    a, noise = (
        sparse.random_array(size.sparse_matrix, density=0.005, rng=rng, format="csc") for _ in "ab"
    )
    return a, a[:, rng.permutation(a.shape[1])] + 0.5 * noise


def sparse_matrices(size: Size) -> Iterator[Case]:
    pair, peer = sparse_pair(size), by_hand.sparse_cosines
    yield Case("`correlation`, sparse", ci.correlation, peer, pair)
    yield Case("`corr_index`, sparse", ci.corr_index, then(index, peer), pair)
    yield Case("`match`, sparse", matched(), then(partners, peer), pair)
    yield Case("`align`, sparse", ci.align, by_hand.sparse_aligned, pair)


def batches(size: Size) -> Iterator[Case]:
    def found(**options: Any) -> Callable[[Matrix, Matrix], Matrix]:
        return lambda a, b: ci.match(a, b, **options).partners

    def closest(a: Matrix, b: Matrix) -> Matrix:
        return by_hand.best_total(a.swapaxes(1, 2) @ b)

    pair, complex_pair = noisy_pair(*size.batch), noisy_pair(*size.batch, is_complex=True)
    yield Case("`correlation`, batch", ci.correlation, cosines, pair)
    ours = partial(ci.corr_index, metric="pearson")
    yield Case("`corr_index`, batch, pearson", ours, then(index, pearson), pair)
    yield Case("`corr_index`, batch, complex", ci.corr_index, then(index, cosines), complex_pair)
    yield Case("`match`, batch, pearson", found(metric="pearson"), then(partners, pearson), pair)
    yield Case("`match`, batch, sqeuclidean", found(metric="sqeuclidean"), closest, pair)
    yield Case("`match`, batch, complex", found(), then(partners, cosines), complex_pair)
    yield Case("`align`, batch", ci.align, by_hand.aligned, pair)


def results(size: Size) -> Iterator[Case]:
    def flipped(x: Any) -> Any:
        return x[:, found.b] * np.sign(found.correlation)

    def flipped_table(x: pd.DataFrame) -> pd.DataFrame:
        return x.iloc[:, found.b] * np.sign(found.correlation)

    def flipped_sparse(x: sparse.csc_array) -> sparse.csc_array:
        return x[:, of_sparse.b] @ sparse.diags_array(np.sign(of_sparse.correlation))

    def flipped_batch(x: Matrix) -> Matrix:
        moved = np.take_along_axis(x, of_batch.partners[:, None], -1)
        return moved * np.sign(of_batch.correlation)[:, None]

    def frame() -> pd.DataFrame:
        return pd.DataFrame({"a": found.a, "b": found.b, "similarity": found.similarity})

    def as_sparse() -> sparse.csr_array:
        return sparse.csr_array((pairs.similarity, (pairs.a, pairs.b)), shape=pairs.shape)

    a, b = noisy_pair(*size.matrix)
    found, pairs = ci.match(a, -b), ci.neighbors(a, b)
    yield Case("`Match.apply`", found.apply, flipped, (b,))
    ours = partial(found.apply, axis=0, flip=False)
    yield Case("`Match.apply`, rows, no flips", ours, lambda x: x[found.b], (b.T.copy(),))
    yield Case("`Match.apply`, table", found.apply, flipped_table, (pd.DataFrame(b),), same_table)
    a, b = sparse_pair(size)
    of_sparse = ci.match(a, -b)
    yield Case("`Match.apply`, sparse", of_sparse.apply, flipped_sparse, (b,))
    a, b = noisy_pair(*size.batch)
    of_batch = ci.match(a, -b)
    yield Case("`Matches.apply`", of_batch.apply, flipped_batch, (b,))
    yield Case("`Match.to_frame`", found.to_frame, frame, (), same_table)
    yield Case("`Pairs.to_sparse`", pairs.to_sparse, as_sparse, ())


def ica_indices(size: Size) -> Iterator[Case]:
    def with_unmixing(index: Callable[..., Any]) -> Callable[[Matrix, Matrix], Any]:
        return lambda w, a: index(a, unmixing=w)

    amari, distance = by_hand.amari, by_hand.minimum_distance
    a, b = pair = noisy_pair(size.sources, size.sources)
    peer = then(partial(amari, power=2), by_hand.gains)
    yield Case("`moreau_macchi_index`", ci.moreau_macchi_index, peer, pair)
    yield Case("`comon_index`", ci.comon_index, then(by_hand.comon, by_hand.gains), pair)
    ours = ci.minimum_distance_index
    yield Case("`minimum_distance_index`", ours, lambda a, b: distance(np.linalg.solve(b, a)), pair)
    for kind, sides in [
        ("tall", noisy_pair(*size.matrix)),
        ("complex", noisy_pair(size.sources, size.sources, is_complex=True)),
    ]:
        yield Case(f"`amari_index`, {kind}", ci.amari_index, then(amari, by_hand.gains), sides)
    items, _, count = size.batch
    stack, estimates = noisy_pair(items, count, count)
    for kind, sides in [
        ("unmixing", (np.linalg.inv(b), a)),
        ("unmixing, batch", (np.linalg.inv(estimates), stack)),
    ]:
        for ours, peer in [(ci.amari_index, amari), (ci.minimum_distance_index, distance)]:
            name = f"`{ours.__name__}`, {kind}"
            yield Case(name, with_unmixing(ours), then(peer, np.matmul), sides)


def residuals(size: Size) -> Iterator[Case]:
    def case(name: str, peer: Callable[..., Any], fit: tuple[Any, ...], **options: Any) -> Case:
        return Case(f"`residual_error`, {name}", partial(ci.residual_error, **options), peer, fit)

    def norm(x: Matrix, w: Matrix, h: Matrix, order: Any = None) -> float:
        return np.linalg.norm(x - w @ h, order)

    def divergence(beta: float) -> Callable[[Matrix, Matrix, Matrix], float]:
        return lambda x, w, h: by_hand.divergence(x, w @ h, beta)

    rng, (rows, rank, columns) = np.random.default_rng(0), size.fit
    w, h, weights = map(rng.random, [(rows, rank), (rank, columns), (rows, columns)])
    x = w @ h + rng.random((rows, columns))
    fit = x, w, h
    yield case("fro", norm, fit)
    yield case("float32", norm, tuple(part.astype("f4") for part in fit))
    yield case("complex", norm, tuple(part * (1 + 2j) for part in fit))
    yield case(
        "weights", lambda x, w, h: np.linalg.norm(weights * (x - w @ h)), fit, weights=weights
    )
    yield case("l1", lambda x, w, h: np.abs(x - w @ h).sum(), fit, measure="l1")
    yield case("spectral", partial(norm, order=2), fit, measure="spectral")
    yield case("nuclear", partial(norm, order="nuc"), fit, measure="nuclear")
    yield case("kl", divergence(1), fit, measure="kl")
    yield case("itakura_saito", divergence(0), fit, measure="itakura_saito")
    for beta in (0.5, 1.3):
        yield case(f"beta {beta}", divergence(beta), fit, measure=beta)
    few = sparse.random_array(x.shape, density=0.02, rng=rng, format="csr")
    yield case("sparse, l1", by_hand.sparse_l1, (few, w, h), measure="l1")
    peer = partial(by_hand.norm_under_sparse_weights, weights=few)
    yield case("sparse weights", peer, fit, weights=few)
    truth = w[:, ::-1] + 0.1 * rng.random(w.shape), h[::-1] + 0.1 * rng.random(h.shape)
    ours = then(lambda errors: errors[:4], ci.factorization_errors)
    yield Case("`factorization_errors`", ours, by_hand.factorization_errors, (*fit, *truth))


GROUPS = {
    group.__name__: group
    for group in (
        comparing,
        matching,
        inputs,
        tables,
        cp_models,
        sparse_matrices,
        batches,
        results,
        ica_indices,
        residuals,
    )
}
NAMES = list(GROUPS)


def report(names: list[str], rounds: int) -> None:
    speed_ups = []

    def cells(case: Case) -> list[str]:
        calls = [partial(call, *case.arguments) for call in (case.ours, case.peer)]
        ours, peer = sprint(calls, rounds)
        require(case.agree(ours.answer, peer.answer), case.name, ours.answer, peer.answer)
        speed_ups.append(peer.seconds / ours.seconds)
        return [duration(ours.seconds), ratio(peer, ours)]

    # Once a large block has been freed, glibc reuses memory, as it does in a long-lived process.
    np.ones(30 * 2**20, np.uint8)
    rows = (
        [small.name, *cells(small), *cells(large)]
        for name in names
        for small, large in zip(GROUPS[name](SMALL), GROUPS[name](LARGE), strict=True)
    )
    print_table(["call", "small", "speed-up", "large", "speed-up"], rows)
    print(f"\nThe geometric mean is {geometric_mean(speed_ups):.1f}x.")

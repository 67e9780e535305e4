"""Small calls, drop-ins, tables, batches, the ICA indices and residuals, each beside its peer."""

from collections.abc import Callable, Iterator
from statistics import geometric_mean
from typing import Any, NamedTuple

import corrindex_rs as ci
import numpy as np
import pandas as pd
import picard
import tlviz
from everyday import noisy_pair, numpy_align, numpy_correlation, numpy_match
from scipy import sparse
from sklearn.decomposition._nmf import _beta_divergence
from tensorly import metrics
from tensorly.cp_tensor import CPTensor, cp_permute_factors
from timing import duration, print_table, race, ratio, require
from workloads import Matrix


def are_close(ours: Any, theirs: Any) -> bool:
    return np.allclose(ours, theirs, rtol=1e-9, atol=1e-12)


class Case(NamedTuple):
    """One of our calls and its peer, which take the same arguments."""

    name: str
    ours: Callable[..., Any]
    peer_name: str
    peer: Callable[..., Any]
    arguments: tuple[Any, ...]
    agree: Callable[[Any, Any], bool] = are_close


def same_partners(ours: ci.Match, theirs: tuple[Matrix, Matrix]) -> bool:
    return np.array_equal(ours.b, theirs[1])


def small_calls() -> Iterator[Case]:
    for shape in [(20, 3), (96, 10)]:
        pair, size = noisy_pair(*shape), f"{shape[0]} x {shape[1]}"
        yield Case(f"`match`, {size}", ci.match, "SciPy", numpy_match, pair, same_partners)
        yield Case(f"`align`, {size}", ci.align, "SciPy", numpy_align, pair)
        yield Case(f"`correlation`, {size}", ci.correlation, "NumPy", numpy_correlation, pair)


def same_score_and_order(ours: tuple[float, list[int]], theirs: tuple[float, list[int]]) -> bool:
    return are_close(ours[0], theirs[0]) and list(ours[1]) == list(theirs[1])


def same_directions(ours: CPTensor, theirs: tuple[CPTensor, Any]) -> bool:
    """The peer only reorders, so the modes are compared up to their scales and signs."""
    modes = zip(ours[1], theirs[0].factors, strict=True)
    return all(are_close(np.abs(np.diag(numpy_correlation(*pair))), 1) for pair in modes)


def cp_models() -> Iterator[Case]:
    rng, compat = np.random.default_rng(0), ci.compat
    sizes = [((30, 40, 50), 3), ((200, 100, 60), 10), ((500, 400, 300), 100), ((128,) * 3, 3000)]
    for lengths, rank in sizes:
        left, order = [rng.standard_normal((m, rank)) for m in lengths], rng.permutation(rank)
        right = [mode[:, order] + 0.5 * rng.standard_normal(mode.shape) for mode in left]
        models = tuple(CPTensor((np.ones(rank), modes)) for modes in (left, right))
        yield Case(
            f"`correlation_index`, rank {rank}",
            compat.correlation_index,
            "tensorly",
            metrics.correlation_index,
            (left, right),
        )
        yield Case(
            f"`congruence_coefficient`, rank {rank}",
            compat.congruence_coefficient,
            "tensorly",
            metrics.congruence_coefficient,
            (left, right),
            same_score_and_order,
        )
        yield Case(
            f"`factor_match_score`, rank {rank}",
            compat.factor_match_score,
            "TLViz",
            tlviz.factor_tools.factor_match_score,
            models,
        )
        name = f"`align`, CP of rank {rank}"
        yield Case(name, ci.align, "tensorly", cp_permute_factors, models, same_directions)


def pandas_reorder(first: pd.DataFrame, second: pd.DataFrame) -> tuple[Matrix, Matrix]:
    return numpy_match(first.to_numpy(), second.loc[first.index].to_numpy())


def pandas_join(first: pd.DataFrame, second: pd.DataFrame) -> tuple[Matrix, Matrix]:
    return numpy_match(*(table.to_numpy() for table in first.align(second, "inner", axis=0)))


def tables() -> Iterator[Case]:
    for rows, count in [(96, 10), (2000, 20), (250_000, 32)]:
        genes = [f"gene{at}" for at in range(rows)]
        first, second = (pd.DataFrame(side, genes) for side in noisy_pair(rows, count))
        pair = first, second.sample(frac=1, random_state=0)
        name = f"`match`, shuffled labels, {rows} x {count}"
        yield Case(name, ci.match, "pandas", pandas_reorder, pair, same_partners)

    def inner_join(first: pd.DataFrame, second: pd.DataFrame) -> ci.Match:
        return ci.match(first, second, join="inner")

    rng, dates = np.random.default_rng(0), pd.date_range("2020", periods=500_000, freq="s")
    first = pd.DataFrame(rng.random((len(dates), 3)), dates)
    pair = first, first.iloc[1000:] + 0.1 * rng.random((len(dates) - 1000, 3))
    name = "`match`, inner join of 500,000 dates"
    yield Case(name, inner_join, "pandas", pandas_join, pair, same_partners)


def numpy_amari(a: Matrix, b: Matrix) -> Matrix:
    a, b = (side / np.linalg.norm(side, axis=-2, keepdims=True) for side in (a, b))
    sizes = np.abs(np.linalg.solve(a, b))
    return sum((sizes.sum(axis) / sizes.max(axis) - 1).sum(-1) for axis in (-1, -2))


def ica_indices() -> Iterator[Case]:
    rng = np.random.default_rng(0)
    for count in [4, 32, 500]:
        a = rng.standard_normal((count, count))
        b = a[:, rng.permutation(count)] + 0.01 * rng.standard_normal(a.shape)
        name = f"`amari_index`, {count} x {count}"
        yield Case(name, ci.amari_index, "NumPy", numpy_amari, (a, b))
        name, pair = f"`amari_distance`, {count} x {count}", (np.linalg.inv(b), a)
        yield Case(name, ci.compat.amari_distance, "picard", picard.amari_distance, pair)


def batches() -> Iterator[Case]:
    def loop(a: Matrix, b: Matrix) -> list[Matrix]:
        return [numpy_match(*item)[1] for item in zip(a, b, strict=True)]

    def agree(ours: "ci.Matches", theirs: list[Matrix]) -> bool:
        return np.array_equal(ours.partners, theirs)

    pair = tuple(np.random.default_rng(0).standard_normal((2, 5000, 4, 4)))
    yield Case("`amari_index`, 5000 x 4 x 4", ci.amari_index, "NumPy", numpy_amari, pair)
    yield Case("`match`, 5000 x 4 x 4", ci.match, "SciPy", loop, pair, agree)


def residuals() -> Iterator[Case]:
    def divergence(x: Matrix, w: Matrix, h: Matrix) -> float:
        return ci.residual_error(x, w, h, measure="kl")

    def sklearn_divergence(x: Matrix, w: Matrix, h: Matrix) -> float:
        return _beta_divergence(x, w, h, 1)

    def sklearn_norm(x: Matrix, w: Matrix, h: Matrix) -> float:
        return _beta_divergence(x, w, h, 2, square_root=True)

    def numpy_norm(x: Matrix, w: Matrix, h: Matrix) -> float:
        return np.linalg.norm(x - w @ h)

    rng = np.random.default_rng(0)
    w, h = rng.random((2000, 20)), rng.random((20, 3000))
    dense = w @ h + rng.random((2000, 3000)), w, h
    w, h = rng.random((10_000, 20)), rng.random((20, 5000))
    counts = sparse.random_array((10_000, 5000), density=0.01, rng=rng, format="csr"), w, h
    name = "`residual_error`"
    yield Case(f"{name}, 2000 x 3000", ci.residual_error, "NumPy", numpy_norm, dense)
    yield Case(f"{name}, the same, kl", divergence, "scikit-learn", sklearn_divergence, dense)
    yield Case(
        f"{name}, sparse 10000 x 5000", ci.residual_error, "scikit-learn", sklearn_norm, counts
    )
    yield Case(f"{name}, the same, kl", divergence, "scikit-learn", sklearn_divergence, counts)


GROUPS = {
    group.__name__: group
    for group in (small_calls, cp_models, tables, ica_indices, batches, residuals)
}
NAMES = list(GROUPS)


def report(names: list[str], rounds: int) -> None:
    speed_ups = []

    def row(case: Case) -> list[str]:
        calls = {
            "ours": lambda: case.ours(*case.arguments),
            "peer": lambda: case.peer(*case.arguments),
        }
        # tensorly multiplies all the norms to look for a zero.
        with np.errstate(over="ignore"):
            ours, peer = race(calls, rounds).values()
        require(case.agree(ours.answer, peer.answer), case.name, ours.answer, peer.answer)
        speed_ups.append(peer.seconds / ours.seconds)
        times = [duration(ours.seconds), case.peer_name, duration(peer.seconds)]
        return [case.name, *times, ratio(peer, ours)]

    rows = (row(case) for name in names for case in GROUPS[name]())
    print_table(["call", "ours", "peer", "its time", "speed-up"], rows)
    print(f"\nThe geometric mean is {geometric_mean(speed_ups):.1f}x.")

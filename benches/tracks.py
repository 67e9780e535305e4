"""`track` beside a loop in NumPy and SciPy that gives the same four results."""

from collections.abc import Callable
from typing import NamedTuple

import corrindex_rs as ci
import numpy as np
from scipy.optimize import linear_sum_assignment
from timing import duration, print_table, race, ratio, require


class Workload(NamedTuple):
    """A sequence in which every component drifts, and some are replaced."""

    title: str
    rows: int
    ranks: list[int]
    # The chance that a step replaces a component. Only a threshold then tells them apart.
    turnover: float = 0
    dtype: type = np.float64

    def steps(self) -> list[np.ndarray]:
        """Return the steps, each in an order and with signs of its own."""
        rng = np.random.default_rng(0)
        shape = self.rows, max(self.ranks)
        state, steps = rng.standard_normal(shape), []
        for rank in self.ranks:
            kept = np.where(rng.random(shape[1]) < self.turnover, 0, 0.95)
            state = kept * state + np.sqrt(1 - kept**2) * rng.standard_normal(shape)
            shuffled = state[:, rng.permutation(rank)] * rng.choice([-1, 1], rank)
            steps.append(np.ascontiguousarray(shuffled, self.dtype))
        return steps


WORKLOADS = {
    "tiny": Workload("5 steps of 20 x 3", 20, [3] * 5),
    "windows": Workload("1,000 steps of 64 x 8", 64, [8] * 1000),
    "turnover": Workload("200 steps of 64 x 8, 5% replaced in each", 64, [8] * 200, 0.05),
    "ranks": Workload("ranks 2 to 30, of 2,000 rows", 2000, list(range(2, 31))),
    "sessions": Workload("20 steps of 1,000 x 200, 5% replaced in each", 1000, [200] * 20, 0.05),
    "maps": Workload("20 steps of 100,000 x 20", 100_000, [20] * 20),
    "layers": Workload("6 steps of 768 x 3,072, float32", 768, [3072] * 6, 0, np.float32),
}
NAMES = list(WORKLOADS)
THRESHOLD = 0.7


class Answer(NamedTuple):
    """The attributes of `Tracks`."""

    partners: np.ndarray
    similarities: np.ndarray
    parents: np.ndarray
    aligned: list[np.ndarray]


def ours(steps: list[np.ndarray], threshold: float | None) -> Answer:
    found = ci.track(steps, threshold=threshold)
    return Answer(found.partners, found.similarities, found.parents, found.aligned)


def loop(steps: list[np.ndarray], threshold: float | None) -> Answer:
    """Work in the steps' own precision, and scale the product rather than copy any step."""
    norms = [np.sqrt(np.einsum("ij,ij->j", step, step)) for step in steps]
    count = steps[0].shape[1]
    tracks, signs = [np.arange(count)], [np.ones(count, steps[0].dtype)]
    links, parents = [np.zeros(count)], [-1] * count
    for at in range(1, len(steps)):
        cosines = steps[at - 1].T @ steps[at]
        cosines /= norms[at - 1][:, None]
        cosines /= norms[at]
        similar = abs(cosines)
        allowed = similar if threshold is None else similar * (similar >= threshold)
        rows, columns = linear_sum_assignment(allowed, maximize=True)
        if threshold is not None:
            is_allowed = similar[rows, columns] >= threshold
            rows, columns = rows[is_allowed], columns[is_allowed]
        count = steps[at].shape[1]
        track, sign, link = np.full(count, -1), np.ones(count, steps[at].dtype), np.zeros(count)
        track[columns], link[columns] = tracks[-1][rows], similar[rows, columns]
        sign[columns] = signs[-1][rows] * np.sign(cosines[rows, columns])
        if len(columns) < count:
            new = np.flatnonzero(track < 0)
            track[new] = len(parents) + np.arange(len(new))
            parents.extend(tracks[-1][similar[:, new].argmax(0)])
        tracks.append(track)
        signs.append(sign)
        links.append(link)

    shape = len(steps), len(parents)
    answer = Answer(np.full(shape, -1), np.zeros(shape), np.array(parents), [])
    for at, (step, track, sign) in enumerate(zip(steps, tracks, signs, strict=True)):
        answer.partners[at, track] = np.arange(len(track))
        answer.similarities[at, track] = links[at]
        if len(track) == len(parents):
            aligned = step.take(answer.partners[at], axis=1)
            aligned *= sign[answer.partners[at]]
        else:
            aligned = np.zeros((len(step), len(parents)), step.dtype, order="F")
            aligned[:, track] = step * sign
        answer.aligned.append(aligned)
    return answer


def row(name: str, rounds: int) -> list[str]:
    workload = WORKLOADS[name]
    steps, threshold = workload.steps(), THRESHOLD if workload.turnover else None
    calls: dict[str, Callable[[], Answer]] = {
        "ours": lambda: ours(steps, threshold),
        "loop": lambda: loop(steps, threshold),
    }
    timed, peer = race(calls, rounds).values()
    found, expected = timed.answer, peer.answer
    tolerance = 1e-12 if workload.dtype is np.float64 else 1e-5
    agrees = (
        np.array_equal(found.partners, expected.partners)
        and np.array_equal(found.parents, expected.parents)
        and np.allclose(found.similarities, expected.similarities, rtol=0, atol=tolerance)
        and all(map(np.array_equal, found.aligned, expected.aligned))
    )
    require(agrees, name, found.partners, expected.partners)
    times = [duration(timed.seconds), duration(peer.seconds), ratio(peer, timed)]
    return [workload.title, f"{len(found.parents):,}", *times]


def report(names: list[str], rounds: int) -> None:
    header = ["workload", "tracks", "`track`", "NumPy and SciPy", "speed-up"]
    print_table(header, (row(name, rounds) for name in names))

"""The calls into the library, and the four kinds of result."""

import itertools
import math
from collections.abc import Sequence
from typing import Any, NamedTuple, TypeAlias

import numpy as np

from .._api.chance import Chance, chance
from .._api.consensus import Consensus, consensus
from .._api.index import corr_index
from .._api.match import Match, match
from .._api.neighbors import Pairs, neighbors
from .._api.options import DISTANCES
from .._api.runs import pairwise
from .._input.arrays import Floats
from .._wording import listed
from .arguments import Request
from .errors import CommandError, about
from .factors import Factors
from .terminal import progress_bar

Identifier: TypeAlias = str | int

# Each two runs take a call of their own, which for thousands of posterior draws would be millions.
_MOST_RUNS_FOR_DISTANCES = 100


class Pair(NamedTuple):
    """Two components, their similarity, and their signed or complex correlation."""

    a: Identifier
    b: Identifier
    similarity: float
    correlation: complex


class Index(NamedTuple):
    """Only the index: a number for two files, and a table for more."""

    inputs: Sequence[Factors]
    corr_index: float | Floats


class Pairing(NamedTuple):
    """Two files, compared."""

    inputs: Sequence[Factors]
    request: Request
    corr_index: float
    match: Match
    chance: Chance | None

    @property
    def mean_distance(self) -> float | None:
        """The pairs' mean distance, if the metric is a distance."""
        return None if self.match.distance is None else _mean_distance(self.match)

    def pairs(self) -> list[Pair]:
        """Return every pair, by name."""
        return _by_name(self.inputs, self.match)

    def more_columns(self) -> dict[str, list[float]]:
        """Return what the options have added for each pair."""
        columns = {
            "distance": self.match.distance,
            "p_value": self.chance and self.chance.pair_p_values,
        }
        return {name: values.tolist() for name, values in columns.items() if values is not None}

    def left_out(self) -> dict[str, list[Identifier]]:
        """Return the components that are in no pair, under the names of the fields of `Match`."""
        sides = dict(zip("ab", (one.identifiers() for one in self.inputs), strict=True))
        return {
            f"{why}_{side}": [names[at] for at in getattr(self.match, f"{why}_{side}")]
            for why in ("unmatched", "dead")
            for side, names in sides.items()
        }


class Lookup(NamedTuple):
    """The neighbors of the first file's components in the last file."""

    inputs: Sequence[Factors]
    request: Request
    found: Pairs

    def pairs(self) -> list[Pair]:
        """Return every pair, by name."""
        return _by_name(self.inputs, self.found)

    def without_neighbors(self) -> list[Identifier]:
        """Return the components that are dead, or have no partner above the threshold."""
        paired, names = set(self.found.a.tolist()), self.inputs[0].identifiers()
        return [names[at] for at in range(len(names)) if at not in paired]


def _by_name(inputs: Sequence[Factors], found: Match | Pairs) -> list[Pair]:
    of_a, of_b = inputs[0].identifiers(), inputs[-1].identifiers()
    columns = found.a, found.b, found.similarity, found.correlation
    rows = zip(*(column.tolist() for column in columns), strict=True)
    return [Pair(of_a[a], of_b[b], similarity, signed) for a, b, similarity, signed in rows]


def _mean_distance(found: Match) -> float:
    """Return the mean over the pairs, or NaN if a threshold has left none."""
    if found.distance is None or not len(found.distance):
        return math.nan
    # Dividing first keeps the sum of huge distances finite.
    return float((found.distance / len(found.distance)).sum())


class Component(NamedTuple):
    """A component of the consensus, and its partner in each file, or None where one lacks it."""

    name: Identifier
    stability: float
    silhouette: float
    partners: list[Identifier | None]


class Agreement(NamedTuple):
    """Three or more files, or the runs in one, compared."""

    inputs: Sequence[Factors]
    request: Request
    corr_index: Floats
    score: Floats
    consensus: Consensus
    components: list[Component]
    # For each two files, the mean distance of their pairs, if the metric is a distance.
    mean_distance: Floats | None
    # The same between each run and the most central one, where runs are too many for that table.
    distance_to_medoid: Floats | None


Result: TypeAlias = Index | Pairing | Lookup | Agreement


def compare(inputs: Sequence[Factors], request: Request) -> Result:
    """Compute what `request` asks for."""
    with about(listed([one.source for one in inputs], 3)):
        try:
            if request.top:
                return _look_up(inputs, request)
            return _two(inputs, request) if len(request.sources) == 2 else _many(inputs, request)
        except (ValueError, ImportError, RuntimeError) as error:
            raise CommandError(str(error)) from error


def _index_options(request: Request) -> dict[str, Any]:
    # As in `match`, a distance only chooses the pairs.
    metric = "cosine" if request.metric in DISTANCES else request.metric
    return {"metric": metric, "skip_mode": request.skip_mode or None}


def _score_options(request: Request) -> dict[str, Any]:
    return _index_options(request) | {"metric": request.metric, "signed": request.signed}


def matching_options(request: Request) -> dict[str, Any]:
    """Return the options that `match`, `align` and `consensus` share."""
    return _score_options(request) | {"threshold": request.threshold}


def _two(inputs: Sequence[Factors], request: Request) -> Index | Pairing:
    a, b = (one.components for one in inputs)
    with progress_bar("index") as progress:
        index = corr_index(a, b, progress=progress, **_index_options(request))
    if request.index_only:
        return Index(inputs, index)
    options = matching_options(request)
    options["method"] = request.method
    with progress_bar("pairs") as progress:
        tested = None
        if request.chance:
            tested = chance(a, b, null=request.null, progress=progress, **options)
        found = tested.match if tested else match(a, b, progress=progress, **options)
    return Pairing(inputs, request, index, found, tested)


def _look_up(inputs: Sequence[Factors], request: Request) -> Lookup:
    with progress_bar("neighbors") as progress:
        found = neighbors(
            *(one.components for one in inputs),
            k=request.top,
            progress=progress,
            **matching_options(request),
        )
    return Lookup(inputs, request, found)


def _many(inputs: Sequence[Factors], request: Request) -> Index | Agreement:
    runs = [one.components for one in inputs]
    with progress_bar("index") as progress:
        indices = pairwise(runs, progress=progress, **_index_options(request))
    if request.index_only:
        return Index(inputs, indices)
    with progress_bar("score") as progress:
        scores = pairwise(runs, measure="score", progress=progress, **_score_options(request))
    is_by_distance = request.metric in DISTANCES
    # The runs' magnitudes are what a distance matches, and what --aligned averages.
    scale = not is_by_distance and request.aligned is None
    with progress_bar("stability") as progress:
        found = consensus(runs, scale=scale, progress=progress, **matching_options(request))
    table = to_medoid = None
    if is_by_distance and len(runs) <= _MOST_RUNS_FOR_DISTANCES:
        table = _pairwise_distances(runs, request)
    elif is_by_distance:
        matches = (match(runs[found.medoid], run, **_score_options(request)) for run in runs)
        to_medoid = np.array(list(map(_mean_distance, matches)))
    return Agreement(
        inputs,
        request,
        corr_index=indices,
        score=scores,
        consensus=found,
        components=_components(inputs, found),
        mean_distance=table,
        distance_to_medoid=to_medoid,
    )


def _pairwise_distances(runs: list[Any], request: Request) -> Floats:
    table, options = np.zeros((len(runs), len(runs))), _score_options(request)
    pairs = itertools.combinations(range(len(runs)), 2)
    with progress_bar("distances") as progress:
        for done, (i, j) in enumerate(pairs):
            progress(done, math.comb(len(runs), 2))
            table[i, j] = table[j, i] = _mean_distance(match(runs[i], runs[j], **options))
    return table


def _components(inputs: Sequence[Factors], found: Consensus) -> list[Component]:
    # A partner of -1 picks the None at the end.
    names = [[*one.identifiers(), None] for one in inputs]
    components = []
    figures = found.stability.tolist(), found.silhouette.tolist()
    for stability, silhouette, places in zip(*figures, found.partners.T, strict=True):
        partners = [of_file[at] for of_file, at in zip(names, places, strict=True)]
        components.append(Component(_name(partners, found.medoid), stability, silhouette, partners))
    return components


def _name(partners: list[Any], medoid: int) -> Identifier:
    """Name a component as the most central file does, or else as the first that has it."""
    if partners[medoid] is not None:
        central: Identifier = partners[medoid]
        return central
    elsewhere = (f"{name} of file {at}" for at, name in enumerate(partners, 1) if name is not None)
    return next(elsewhere, "")

"""The calls into the library, and the four kinds of result."""

from collections.abc import Sequence
from typing import Any, NamedTuple, TypeAlias, cast

from .._arrays import Floats
from .._chance import Chance, chance
from .._consensus import Consensus, consensus
from .._index import Metric, corr_index
from .._match import DISTANCES, Match, match
from .._neighbors import Pairs, neighbors
from .._runs import pairwise
from .._wording import listed
from .arguments import Request
from .errors import CommandError, about
from .factors import Factors
from .terminal import progress_bar

Identifier: TypeAlias = str | int
# Two components, their similarity, and their signed or complex correlation.
Pair: TypeAlias = tuple[Identifier, Identifier, float, complex]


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

    def pairs(self) -> list[Pair]:
        """Return every pair, by name."""
        return _by_name(self.inputs, self.match)

    def more_columns(self) -> dict[str, list[float]]:
        """Return what the options have added for each pair."""
        columns = {
            "distance": self.match.distance,
            "p_value": self.chance and self.chance.pair_p_values,
        }
        return {name: own.tolist() for name, own in columns.items() if own is not None}

    def left_out(self) -> dict[str, list[Identifier]]:
        """Return the components that are in no pair, under the names of the fields of `Match`."""
        sides = dict(zip("ab", (one.identifiers() for one in self.inputs), strict=True))
        return {
            f"{why}_{side}": [own[at] for at in getattr(self.match, f"{why}_{side}")]
            for why in ("unmatched", "dead")
            for side, own in sides.items()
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
    columns = (own.tolist() for own in (found.a, found.b, found.similarity, found.correlation))
    return [(of_a[a], of_b[b], own, signed) for a, b, own, signed in zip(*columns, strict=True)]


class Component(NamedTuple):
    """A component of the consensus, and its partner in each file, or None where one lacks it."""

    name: Identifier
    stability: float
    partners: list[Identifier | None]


class Agreement(NamedTuple):
    """Three or more files, compared."""

    inputs: Sequence[Factors]
    request: Request
    corr_index: Floats
    score: Floats
    consensus: Consensus
    components: list[Component]


Result: TypeAlias = Index | Pairing | Lookup | Agreement


def compare(inputs: Sequence[Factors], request: Request) -> Result:
    """Compute what `request` asks for."""
    with about(listed([one.source for one in inputs], 3)):
        try:
            if request.top:
                return _look_up(inputs, request)
            return _two(inputs, request) if len(inputs) == 2 else _many(inputs, request)
        except (ValueError, ImportError, RuntimeError) as error:
            raise CommandError(str(error)) from error


def _index_metric(request: Request) -> Metric:
    # As in `match`, distance only chooses the pairs.
    return cast(Metric, "cosine" if request.metric in DISTANCES else request.metric)


def _two(inputs: Sequence[Factors], request: Request) -> Index | Pairing:
    a, b = (one.components for one in inputs)
    with progress_bar("index") as progress:
        index = corr_index(a, b, metric=_index_metric(request), progress=progress)
    if request.index_only:
        return Index(inputs, index)
    names = "method", "metric", "signed", "threshold"
    options = {name: getattr(request, name) for name in names}
    with progress_bar("pairs") as progress:
        tested = chance(a, b, progress=progress, **options) if request.chance else None
        found = tested.match if tested else match(a, b, progress=progress, **options)
    return Pairing(inputs, request, index, found, tested)


def _look_up(inputs: Sequence[Factors], request: Request) -> Lookup:
    with progress_bar("neighbors") as progress:
        found = neighbors(
            *(one.components for one in inputs),
            k=request.top,
            threshold=request.threshold,
            metric=_index_metric(request),
            signed=request.signed,
            progress=progress,
        )
    return Lookup(inputs, request, found)


def _many(inputs: Sequence[Factors], request: Request) -> Index | Agreement:
    runs = [one.components for one in inputs]
    with progress_bar("index") as progress:
        indices = pairwise(runs, metric=_index_metric(request), progress=progress)
    if request.index_only:
        return Index(inputs, indices)
    options: dict[str, Any] = {"metric": request.metric, "signed": request.signed}
    with progress_bar("score") as progress:
        scores = pairwise(runs, measure="score", progress=progress, **options)
    with progress_bar("stability") as progress:
        # Under a distance the runs' own magnitudes are what is matched.
        scale = request.metric not in DISTANCES
        found = consensus(
            runs, threshold=request.threshold, scale=scale, progress=progress, **options
        )
    return Agreement(inputs, request, indices, scores, found, _components(inputs, found))


def _components(inputs: Sequence[Factors], found: Consensus) -> list[Component]:
    names = [[*one.identifiers(), None] for one in inputs]
    partners = [[own[at] for own, at in zip(names, row, strict=True)] for row in found.partners.T]
    return [
        Component(_name(own, found.medoid), stability, own)
        for stability, own in zip(found.stability.tolist(), partners, strict=True)
    ]


def _name(partners: list[Any], medoid: int) -> Identifier:
    """Name a component as the most central file does, or else as the first that has it."""
    if partners[medoid] is not None:
        name: Identifier = partners[medoid]
        return name
    elsewhere = (f"{own} of file {at}" for at, own in enumerate(partners, 1) if own is not None)
    return next(elsewhere, "")

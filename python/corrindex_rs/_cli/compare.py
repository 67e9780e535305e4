"""The calls into the library, and the four kinds of result."""

from collections.abc import Sequence
from typing import Any, NamedTuple, TypeAlias

from .._arrays import Floats
from .._consensus import Consensus, consensus
from .._index import Metric, corr_index
from .._match import Match, match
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

    def pairs(self) -> list[Pair]:
        """Return every pair, by name."""
        return _by_name(self.inputs, self.match)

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
    return "cosine" if request.metric == "euclidean" else request.metric


def _two(inputs: Sequence[Factors], request: Request) -> Index | Pairing:
    a, b = (one.components for one in inputs)
    with progress_bar("index") as progress:
        index = corr_index(a, b, metric=_index_metric(request), progress=progress)
    if request.index_only:
        return Index(inputs, index)
    with progress_bar("pairs") as progress:
        found = match(
            a,
            b,
            method=request.method,
            metric=request.metric,
            signed=request.signed,
            threshold=request.threshold,
            progress=progress,
        )
    return Pairing(inputs, request, index, found)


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
    with progress_bar("score") as progress:
        scores = pairwise(runs, measure="score", progress=progress)
    with progress_bar("stability") as progress:
        found = consensus(runs, progress=progress)
    return Agreement(inputs, indices, scores, found, _components(inputs, found))


def _components(inputs: Sequence[Factors], found: Consensus) -> list[Component]:
    partners: list[list[Any]] = [[None] * len(inputs) for _ in found.stability]
    with progress_bar("partners") as progress:
        for file, one in enumerate(inputs):
            progress(file, len(inputs))
            pairs, identifiers = match(found.mean, one.components), one.identifiers()
            for common, own in zip(pairs.a, pairs.b, strict=True):
                partners[common][file] = identifiers[own]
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

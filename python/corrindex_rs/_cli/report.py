"""A result, as lines for a person to read."""

from collections.abc import Callable, Iterator, Sequence
from typing import TypeVar

import numpy as np

from .._arrays import Floats
from .._match import DISTANCES
from .._wording import counted, listed
from .arguments import Request
from .compare import Agreement, Identifier, Index, Lookup, Pair, Pairing, Result
from .factors import Factors
from .terminal import displayable, width_of
from .wording import shortened

_Item = TypeVar("_Item")

_MOST_ROWS, _ROWS_AT_EACH_END = 25, 10
_MOST_NEIGHBORS = 200
# A file with this many times the other's components is taken for a catalogue.
_CATALOGUE_RATIO = 3
_INDEX_SCALE, _SCORE_SCALE = "0 for the same, 1 for orthogonal", "1 for the same"
_LEFT_OUT = {
    "unmatched_a": "Unmatched in A",
    "unmatched_b": "Unmatched in B",
    "dead_a": "Dead in A, so left out",
    "dead_b": "Dead in B, so left out",
}


def as_lines(result: Result) -> list[str]:
    """Return the report."""
    if isinstance(result, Index):
        # Bare and exact, for a script to read.
        return [" ".join(map(repr, row)) for row in np.atleast_2d(result.corr_index).tolist()]
    if isinstance(result, Lookup):
        return list(_lookup(result))
    return list(_pairing(result) if isinstance(result, Pairing) else _agreement(result))


def _pairing(result: Pairing) -> Iterator[str]:
    yield from _legend("AB", result.inputs)
    table = ["No pairs."]
    if pairs := result.pairs():
        header, cells = _pair_columns(pairs, "B")
        more = result.more_columns()
        table = list(
            _shortened_table(
                [*header, *(name.replace("_", "-") for name in more)],
                list(range(len(pairs))),
                rank=lambda at: pairs[at][2],
                cells=lambda at: [*cells(pairs[at]), *(f"{own[at]:.4g}" for own in more.values())],
            )
        )
    few, many = sorted(one.count for one in result.inputs)
    if pairs and many >= _CATALOGUE_RATIO * few:
        yield from ("", *table, "")
        yield f"Mean similarity  {result.match.similarity.mean():.4f}  (--top K lists neighbors)"
        yield from (
            "",
            "The index and the score also count every unmatched component:",
            *_figures(result),
        )
    else:
        yield from ("", *_figures(result), "", *table)
    left_out = {why: own for why, own in result.left_out().items() if own}
    if left_out:
        yield ""
    for why, own in left_out.items():
        yield f"{_LEFT_OUT[why]}: {listed(list(map(_name, own)))}"


def _figures(result: Pairing) -> Iterator[str]:
    yield f"CorrIndex  {_figure(result.corr_index)}  ({_INDEX_SCALE})"
    yield f"Score      {_figure(result.match.score)}  ({_SCORE_SCALE})"
    if tested := result.chance:
        yield f"By chance  {tested.expected:.6f}  (the mean score with B's entries shuffled)"
        yield f"Adjusted   {tested.adjusted:.6f}  (0 by chance, 1 for the same)"
        yield f"p-value    {tested.p_value:<8.2f}  (of 99 shuffles; too low for smooth curves)"
    yield from _notes(result.request)


def _notes(request: Request) -> Iterator[str]:
    if request.metric in DISTANCES:
        yield "Pairs are chosen by distance. The index, score and similarities are by cosine."
    if request.signed:
        yield "Signs count for the score and the pairs. The index ignores them."


def _lookup(result: Lookup) -> Iterator[str]:
    keys, pairs = "AB"[: len(result.inputs)], result.pairs()
    yield from (*_legend(keys, result.inputs), "")
    shown = pairs
    if len(pairs) > _MOST_NEIGHBORS:
        found = result.found
        closest: dict[object, Pair] = {}
        for at in np.argsort(-found.similarity, kind="stable")[: 2 * _MOST_ROWS]:
            # Within one file a pair may be listed from both its ends.
            ends = found.a[at], found.b[at]
            closest.setdefault(frozenset(ends) if keys == "A" else ends, pairs[at])
        shown = list(closest.values())[:_MOST_ROWS]
    header, cells = _pair_columns(shown, "neighbor" if keys == "A" else "B")
    yield from _table([header, *map(cells, shown)]) if pairs else ["No pairs."]
    if shown is not pairs:
        yield f"... these are the closest of {len(pairs)} pairs; --output writes all"
    if pairs and (alone := result.without_neighbors()):
        yield from ("", f"Without neighbors: {listed(list(map(_name, alone)))}")


def _pair_columns(pairs: list[Pair], partner: str) -> tuple[list[str], Callable[[Pair], list[str]]]:
    """Return a header, and what makes a pair's cells."""
    # The correlations get a column only where a sign or a phase sets one apart.
    shown = 4 if any(f"{own:.4f}" != f"{signed:.4f}" for *_, own, signed in pairs) else 3

    def cells(pair: Pair) -> list[str]:
        return [_name(pair[0]), _name(pair[1]), f"{pair[2]:.4f}", f"{pair[3]: .4f}"][:shown]

    return ["A", partner, "similarity", "correlation"][:shown], cells


def _agreement(result: Agreement) -> Iterator[str]:
    numbers = [str(number) for number in range(1, len(result.inputs) + 1)]
    yield from _legend(numbers, result.inputs)
    yield from ("", f"Pairwise CorrIndex ({_INDEX_SCALE})")
    yield from _square(numbers, result.corr_index)
    yield from ("", f"Pairwise score ({_SCORE_SCALE})")
    yield from _square(numbers, result.score)
    yield from _notes(result.request)
    yield from ("", f"The most central is {result.inputs[result.consensus.medoid].source}.")
    yield from ("", "Each component's stability (1 if all files agree), and which it is in each")
    yield from _shortened_table(
        ["stability", *(f"in {number}" for number in numbers)],
        result.components,
        rank=lambda component: component.stability,
        cells=lambda component: [f"{component.stability:.4f}", *map(_name, component.partners)],
    )


def _legend(keys: Sequence[str], inputs: Sequence[Factors]) -> Iterator[str]:
    yield from _table(
        [[key, one.source, one.describe()] for key, one in zip(keys, inputs, strict=True)]
    )
    if lengths := [one.own_length for one in inputs if one.own_length is not None]:
        kept = inputs[0].lengths[0]
        zeros = ", with zeros where a file lacks one" * (kept > min(lengths))
        yield f"Joined by label: {counted(kept, 'row')} kept{zeros}."


def _square(numbers: list[str], values: Floats) -> Iterator[str]:
    rows = ([own, *(f"{v:.4f}" for v in row)] for own, row in zip(numbers, values, strict=True))
    return _table([["", *numbers], *rows])


def _figure(value: float) -> str:
    """Return six decimals, unless that would hide a tiny index."""
    return f"{value:.2e}" if 0 < value < 1e-4 else f"{value:.6f}"


def _name(identifier: Identifier | None) -> str:
    return "-" if identifier is None else shortened(str(identifier))


def _shortened_table(
    header: list[str],
    items: list[_Item],
    *,
    rank: Callable[[_Item], float],
    cells: Callable[[_Item], list[str]],
) -> Iterator[str]:
    """Yield all the items in their own order, or if they are many, the best and the worst."""
    if len(items) <= _MOST_ROWS:
        yield from _table([header, *map(cells, items)])
        return
    ranked, end = sorted(items, key=rank, reverse=True), _ROWS_AT_EACH_END
    lines = list(_table([header, *map(cells, ranked[:end] + ranked[-end:])]))
    yield from lines[:-end]
    yield f"... {len(items) - 2 * end} more between the best and the worst; --output writes all"
    yield from lines[-end:]


def _table(rows: list[list[str]]) -> Iterator[str]:
    rows = [list(map(displayable, row)) for row in rows]
    widths = [max(map(width_of, column)) for column in zip(*rows, strict=True)]
    for row in rows:
        padded = (c + " " * (width - width_of(c)) for c, width in zip(row, widths, strict=True))
        yield "  ".join(padded).rstrip()

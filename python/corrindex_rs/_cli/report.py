"""A result, as lines for a person to read."""

from collections.abc import Callable, Iterator, Sequence
from pathlib import Path
from typing import TypeVar

import numpy as np

from .._api.chance import Chance, Null, notes_on_size
from .._api.options import DISTANCES
from .._input.arrays import Floats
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
_DISTANCE_SCALE = "Euclidean, over the pairs; 0 for the same"
_SHUFFLED: dict[Null, str] = {
    "rows": "B's rows shuffled",
    "similarities": "the similarities shuffled",
    "both": "B's rows or the similarities shuffled, whichever is higher",
}
_P_VALUE_SCALE: dict[Null, str] = {
    "rows": "of 99 shuffles; too low unless the rows are exchangeable",
    "similarities": "of 99 shuffles",
    "both": "the larger of the two, from 99 shuffles of each kind",
}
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


def written_files(paths: Sequence[Path]) -> list[str]:
    """Return the lines that say what ``--aligned`` has written."""
    if not paths:
        return []
    return ["", f"Aligned in {paths[0].parent}: {listed([path.name for path in paths])}"]


def _pairing(result: Pairing) -> Iterator[str]:
    yield from _legend("AB", result.inputs)
    table = _pair_table(result)
    few, many = sorted(one.count for one in result.inputs)
    if result.mean_distance is not None:
        if len(result.match.a):
            yield from ("", f"Mean distance  {result.mean_distance:.6g}  ({_DISTANCE_SCALE})")
        yield from ("", *table, "", *_figures(result))
    elif len(result.match.a) and many >= _CATALOGUE_RATIO * few:
        yield from ("", *table, "")
        yield f"Mean similarity  {result.match.similarity.mean():.4f}  (--top K lists neighbors)"
        yield from (
            "",
            "The index and the score also count every unmatched component:",
            *_figures(result),
        )
    else:
        yield from ("", *_figures(result), "", *table)
    left_out = {why: names for why, names in result.left_out().items() if names}
    if left_out:
        yield ""
    for why, names in left_out.items():
        yield f"{_LEFT_OUT[why]}: {listed(list(map(_name, names)))}"


def _pair_table(result: Pairing) -> list[str]:
    if not (pairs := result.pairs()):
        return ["No pairs."]
    header, cells_of = _pair_columns(pairs, "B")
    more = result.more_columns()
    distances = more.pop("distance", None)
    header += [name.replace("_", "-") for name in more]
    # A distance is what chose the pair, so it comes right after the two names.
    if distances:
        header.insert(2, "distance")

    def cells(at: int) -> list[str]:
        row = [*cells_of(pairs[at]), *(f"{column[at]:.4g}" for column in more.values())]
        if distances:
            row.insert(2, f"{distances[at]:.4g}")
        return row

    def closeness(at: int) -> float:
        return -distances[at] if distances else pairs[at].similarity

    return list(_shortened_table(header, list(range(len(pairs))), rank=closeness, cells=cells))


def _figures(result: Pairing) -> Iterator[str]:
    yield f"CorrIndex  {_figure(result.corr_index)}  ({_INDEX_SCALE})"
    yield f"Score      {_figure(result.match.score)}  ({_SCORE_SCALE})"
    if result.chance:
        yield from _chance(result.chance, result.request.null)
    yield from _notes(result.request)


def _chance(tested: Chance, null: Null) -> Iterator[str]:
    yield f"By chance  {tested.expected:.6f}  (the mean score with {_SHUFFLED[null]})"
    yield f"Adjusted   {tested.adjusted:.6f}  (0 by chance, 1 for the same)"
    yield f"p-value    {tested.p_value:<8.2f}  ({_P_VALUE_SCALE[null]})"
    yield from notes_on_size(tested, "--null {}")


def _notes(request: Request) -> Iterator[str]:
    if request.metric in DISTANCES:
        yield "Pairs are chosen by distance. The other figures are by cosine, and ignore scale."
    if modes := [mode + 1 for mode in request.skip_mode]:
        yield f"Left out: mode{'s' * (len(modes) > 1)} {listed(modes)}."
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
    has_signs = any(f"{pair.similarity:.4f}" != f"{pair.correlation:.4f}" for pair in pairs)
    shown = 4 if has_signs else 3

    def cells(pair: Pair) -> list[str]:
        figures = f"{pair.similarity:.4f}", f"{pair.correlation: .4f}"
        return [_name(pair.a), _name(pair.b), *figures][:shown]

    return ["A", partner, "similarity", "correlation"][:shown], cells


def _agreement(result: Agreement) -> Iterator[str]:
    inputs, request = result.inputs, result.request
    # Files count from 1, as in the options. The runs of an array count as its axis does.
    start = 0 if request.is_stack else 1
    numbers = [str(number) for number, _ in enumerate(inputs, start)]
    if request.is_stack:
        yield f"{request.sources[0].argument}  {len(inputs):,} runs, each of {inputs[0].describe()}"
    else:
        yield from _legend(numbers, inputs)
    # A table of hundreds of draws could not be read.
    is_summed_up = request.is_stack and len(inputs) > _MOST_ROWS
    square = _summary if is_summed_up else _square
    if result.mean_distance is not None:
        yield from ("", f"Pairwise mean distance ({_DISTANCE_SCALE})")
        yield from square(numbers, result.mean_distance, ".4g")
    if result.distance_to_medoid is not None:
        yield from ("", f"Mean distance to the most central ({_DISTANCE_SCALE})")
        yield _spread(np.delete(result.distance_to_medoid, result.consensus.medoid), ".4g")
    yield from ("", f"Pairwise CorrIndex ({_INDEX_SCALE})")
    yield from square(numbers, result.corr_index, ".4f")
    yield from ("", f"Pairwise score ({_SCORE_SCALE})")
    yield from square(numbers, result.score, ".4f")
    yield from _notes(request)
    yield from ("", *_groups(result, numbers))
    yield from (
        "",
        *_component_table(result, numbers[:_ROWS_AT_EACH_END] if is_summed_up else numbers),
    )


def _groups(result: Agreement, numbers: list[str]) -> Iterator[str]:
    """Say which of the files, which have these `numbers`, have found the same solution."""
    groups, noun = result.consensus.groups, _noun(result)
    central = result.inputs[result.consensus.medoid].source
    sizes = np.bincount(groups).tolist()
    if len(sizes) == 1:
        yield f"The {noun} form one group. The most central is {central}."
        return
    yield f"The {noun} form {len(sizes):,} groups, each with a solution of its own"
    rows = [["group", "size", noun]]
    for group, size in enumerate(sizes[:_MOST_ROWS]):
        members = [numbers[at] for at in np.flatnonzero(groups == group)]
        rows.append([str(group), f"{size:,}", listed(members)])
    yield from _table(rows)
    if len(sizes) > _MOST_ROWS:
        yield f"... {len(sizes) - _MOST_ROWS:,} more; --json has all"
    yield f"The most central of group 0 is {central}."
    if result.request.aligned is not None:
        yield "The mean that is written is that of group 0."


def _component_table(result: Agreement, shown: list[str]) -> Iterator[str]:
    """List the components, with their partners in the first files, whose numbers are `shown`."""
    where = "each" if len(shown) == len(result.inputs) else f"the first {len(shown)}"
    noun = _noun(result)
    yield f"Each component's stability (1 if all {noun} agree), its silhouette (1 if it is"
    yield f"distinct, 0 if it blends with the others), and which it is in {where}"
    yield from _shortened_table(
        ["stability", "silhouette", *(f"in {number}" for number in shown)],
        result.components,
        rank=lambda component: component.stability,
        cells=lambda component: [
            f"{component.stability:.4f}",
            f"{component.silhouette:.4f}",
            *map(_name, component.partners[: len(shown)]),
        ],
    )


def _noun(result: Agreement) -> str:
    return "runs" if result.request.is_stack else "files"


def _legend(keys: Sequence[str], inputs: Sequence[Factors]) -> Iterator[str]:
    yield from _table(
        [[key, one.source, one.describe()] for key, one in zip(keys, inputs, strict=True)]
    )
    if lengths := [one.length_in_file for one in inputs if one.length_in_file is not None]:
        kept = inputs[0].lengths[0]
        zeros = ", with zeros where a file lacks one" * (kept > min(lengths))
        yield f"Joined by label: {counted(kept, 'row')} kept{zeros}."


def _square(numbers: list[str], values: Floats, style: str) -> Iterator[str]:
    rows = [
        [number, *(format(value, style) for value in row)]
        for number, row in zip(numbers, values, strict=True)
    ]
    return _table([["", *numbers], *rows])


def _summary(numbers: list[str], values: Floats, style: str) -> Iterator[str]:
    yield _spread(values[np.triu_indices(len(numbers), 1)], style)


def _spread(values: Floats, style: str) -> str:
    least, median, most = np.percentile(values, [0, 50, 100])
    return f"from {least:{style}} to {most:{style}}, median {median:{style}}; --json has all"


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
    """Yield all the items in the order given, or if they are many, the best and the worst."""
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

"""Choosing among the readings of the files, or else asking once."""

import itertools
from collections.abc import Callable, Sequence
from typing import NamedTuple

from .._api.options import DISTANCES
from .._input.orientation import COLUMNS_PER_ROW, may_warn
from .._wording import counted
from .arguments import TABLE_OPTIONS, Request
from .errors import CommandError, UsageError
from .factors import Factors
from .shell import as_typed
from .sources import File, Reading, Source, load_all, read_all
from .stacks import read_runs
from .wording import quoted

_MOST_OFFERS = 8
# Topic models and gene programs are saved as up to this many rows of a table.
_MOST_COMPONENTS_IN_ROWS = 100


class _Offer(NamedTuple):
    """Options that settle every doubt, and what they say of the files."""

    options: list[str]
    meanings: list[str]


class _Question(NamedTuple):
    """The doubts about the files, and the ways to settle them."""

    doubts: list[str]
    offers: list[_Offer]

    def __str__(self) -> str:
        offers = (
            f"{as_typed(one.options)} for {' and '.join(one.meanings)}" for one in self.offers
        )
        return f"{'; '.join(self.doubts)}; pass {', or '.join(offers)}"


def read_inputs(request: Request, progress: Callable[[int, int], object]) -> list[Factors]:
    """Return the components of every source, or of every run in a stacked array."""
    files = load_all(request.sources, progress)
    _refuse_idle_options(files)
    if request.is_stack:
        inputs = read_runs(files[0])
        readings = [[Reading((), inputs[0])]]
    else:
        readings = read_all(files)
    if _may_be_in_rows(readings, request):
        raise CommandError(str(_question_of_orientation(files, readings, request)))
    if not request.is_stack:
        fitting = _fitting(readings, request)
        if doubtful := _doubtful(readings, fitting):
            raise CommandError(str(_question(doubtful, request.sources)))
        inputs = [of_file[0].factors for of_file in fitting]
    found = {"none", *(name for one in inputs for name in one.dropped)}
    for source in request.sources:
        for name in source.answers.drop:
            if name not in found:
                raise CommandError(f"--drop: no file has a column {quoted(name)}")
    return inputs


def _refuse_idle_options(files: Sequence[File]) -> None:
    for option in TABLE_OPTIONS:
        is_given = any(getattr(file.source.answers, option) != "auto" for file in files)
        if is_given and not any(file.takes(option) for file in files):
            raise UsageError(f"--{option} is for text tables, and none of the files is one")
    by_option = [file for file in files if file.source.choice is None and file.loaded.is_named]
    if files[0].source.array is not None and not by_option:
        raise UsageError(
            "--array is for files with named arrays or sheets, and no :name of their own"
        )


def _fitting(readings: list[list[Reading]], request: Request) -> list[list[Reading]]:
    """Keep the readings whose length suits the other files, if any do."""
    if request.join in ("inner", "outer"):
        return readings
    common = set.intersection(*(set(map(_lengths, of_file)) for of_file in readings))
    if not common:
        return readings
    return [[one for one in of_file if _lengths(one) in common] for of_file in readings]


def _lengths(reading: Reading) -> tuple[int, ...]:
    return tuple(reading.factors.lengths)


def _doubtful(
    readings: list[list[Reading]], fitting: list[list[Reading]]
) -> dict[int, list[Reading]]:
    """Return the readings of each file that the other files' length has not settled."""
    # Two files that each lack a row somewhere agree in length, so neither vouches for the other.
    is_length_known = any(not _chooses_lines(of_file[0]) for of_file in readings)
    doubtful = {}
    for at, (every, (first, *others)) in enumerate(zip(readings, fitting, strict=True)):
        # An answer that is left only because the others are faulty must still come from the user.
        is_by_length = len(set(map(_lengths, every))) > 1
        is_inferred = is_by_length and all(choice.may_be_inferred for choice in first.choices)
        if _chooses_lines(first) and not is_length_known:
            doubtful[at] = every if len(fitting[at]) == 1 else fitting[at]
        elif others or (first.choices and not is_inferred):
            doubtful[at] = fitting[at]
    return doubtful


def _chooses_lines(reading: Reading) -> bool:
    return any(choice.option == "lines" for choice in reading.choices)


def _may_be_in_rows(readings: list[list[Reading]], request: Request) -> bool:
    """Return whether every file is so wide that its components are more likely its rows."""
    if request.is_orientation_given or request.metric in DISTANCES:
        return False
    return all(_is_wide(of_file[0].factors) for of_file in readings)


def _is_wide(one: Factors) -> bool:
    length = one.lengths[0]
    # A single row gets its own message, as any two components of length 1 are alike.
    if len(one.modes) > 1 or length < 2:
        return False
    if one.layout.is_table:
        return length <= _MOST_COMPONENTS_IN_ROWS and one.count >= COLUMNS_PER_ROW * length
    # Arrays are often wide on purpose, as dictionaries are, so the library's narrower rule holds.
    return may_warn(length, one.count)


def _question_of_orientation(
    files: Sequence[File], as_columns: list[list[Reading]], request: Request
) -> _Question:
    first = as_columns[0][0].factors
    rows, columns = first.lengths[0], first.count
    doubts = [
        f"{request.sources[0].path}: has {counted(rows, 'row')} and {counted(columns, 'column')}, "
        "so its components may be the rows"
    ]
    as_rows = as_columns if request.is_stack else read_all(files, in_rows=True)
    ways = [
        (as_rows, _Offer(["--rows"], [f"{counted(rows, 'component')} of length {columns:,}"])),
        (as_columns, _Offer(["--columns"], [f"{columns:,} components of length {rows}"])),
    ]
    offers = []
    for readings, way in ways:
        rest = _question(_doubtful(readings, _fitting(readings, request)), request.sources)
        doubts += [doubt for doubt in rest.doubts if doubt not in doubts]
        for offer in rest.offers[: _MOST_OFFERS // 2]:
            offers.append(_Offer(way.options + offer.options, way.meanings + offer.meanings))
    return _Question(doubts, offers)


def _question(doubtful: dict[int, list[Reading]], sources: Sequence[Source]) -> _Question:
    """Word the doubts, and for each way of reading the files give all the options that it needs."""
    # Files with the same doubts get the same answers.
    by_meanings: dict[tuple[str, ...], list[int]] = {}
    for at, readings in doubtful.items():
        by_meanings.setdefault(tuple(map(_meaning, readings)), []).append(at)
    groups = list(by_meanings.values())
    doubts = []
    for first, *_ in groups:
        texts = dict.fromkeys(c.doubt for reading in doubtful[first] for c in reading.choices)
        fault = "".join(f" ({fault})" for fault in doubtful[first][0].faults[-1:])
        doubts.append(f"{sources[first].path}: {', and '.join(list(texts)[:3])}{fault}")
    offers: list[_Offer] = []
    for picks in _likeliest_picks([doubtful[group[0]] for group in groups]):
        chosen: dict[int, Reading] = {}
        meanings = []
        for pick, group in zip(picks, groups, strict=True):
            chosen |= {at: doubtful[at][pick] for at in group}
            place = f" in {sources[group[0]].path}" if len(groups) > 1 else ""
            meanings.append(_meaning(chosen[group[0]]) + place)
        options = _options(chosen, sources)
        if all(offer.options != options for offer in offers):
            offers.append(_Offer(options, meanings))
    return _Question(doubts, offers)


def _likeliest_picks(readings: list[list[Reading]]) -> list[tuple[int, ...]]:
    """Pick one reading of each file in a few ways, keeping to equal lengths where that can be."""
    every = itertools.product(*(range(len(of_file)) for of_file in readings))
    picks = list(itertools.islice(every, _MOST_OFFERS**3))

    def has_one_length(pick: tuple[int, ...]) -> bool:
        return len({_lengths(of_file[at]) for of_file, at in zip(readings, pick, strict=True)}) < 2

    if any(_chooses_lines(of_file[0]) for of_file in readings):
        picks = list(filter(has_one_length, picks)) or picks
    return picks[:_MOST_OFFERS]


def _meaning(reading: Reading) -> str:
    return " and ".join(choice.meaning for choice in reading.choices)


def _options(chosen: dict[int, Reading], sources: Sequence[Source]) -> list[str]:
    """Return options that give the `chosen` readings, and leave the other files as they are."""
    answers: dict[str, dict[int, str]] = {}
    for at, reading in chosen.items():
        for choice in reading.choices:
            by_file = answers.setdefault(choice.option, {})
            adds_a_name = choice.option == "drop" and at in by_file
            by_file[at] = f"{by_file[at]},{choice.value}" if adds_a_name else choice.value
    words = []
    for option, by_file in answers.items():
        if len(by_file) == len(sources) and len(set(by_file.values())) == 1:
            values = [by_file[0]]
        elif option == "drop":
            values = [
                f"{at + 1}:{name}" for at, names in by_file.items() for name in names.split(",")
            ]
        else:
            values = [
                by_file.get(at) or getattr(source.answers, option)
                for at, source in enumerate(sources)
            ]
        words += [f"--{option}", ",".join(values)]
    return words

"""Choosing among the readings of the files, or else asking once."""

import itertools
import shlex
from collections.abc import Callable, Sequence

from .errors import CommandError, UsageError
from .factors import Factors
from .sources import File, Reading, Source, read_all
from .wording import quoted

_MOST_OFFERS = 8


def read_inputs(
    sources: Sequence[Source], have_one_length: bool, progress: Callable[[int, int], object]
) -> list[Factors]:
    """Return the components of every source."""
    files, readings = read_all(sources, progress)
    _refuse_idle_options(files)
    inputs = _settled(readings, sources, have_one_length)
    found = {"none", *(name for one in inputs for name in one.dropped)}
    for name in (name for source in sources for name in source.answers.drop if name not in found):
        raise CommandError(f"--drop: no file has a column {quoted(name)}")
    return inputs


def _refuse_idle_options(files: Sequence[File]) -> None:
    for option in ("header", "labels", "decimal", "pivot"):
        is_given = any(getattr(file.source.answers, option) != "auto" for file in files)
        if is_given and not any(file.takes(option) for file in files):
            raise UsageError(f"--{option} is for text tables, and none of the files is one")


def _settled(
    readings: list[list[Reading]], sources: Sequence[Source], have_one_length: bool
) -> list[Factors]:
    """Return each file's only reading, or the only one whose length suits the other files."""
    lengths = [{tuple(reading.factors.lengths) for reading in own} for own in readings]
    common = set.intersection(*lengths) if have_one_length else set()
    fitting = [
        [r for r in own if not common or tuple(r.factors.lengths) in common] for own in readings
    ]
    # An answer that is left only because the others are faulty must still come from the user.
    doubtful = {
        at: own
        for at, own in enumerate(fitting)
        if len(own) > 1 or (own[0].choices and len(lengths[at]) == 1)
    }
    if doubtful:
        raise CommandError(_question(doubtful, sources))
    return [own[0].factors for own in fitting]


def _question(doubtful: dict[int, list[Reading]], sources: Sequence[Source]) -> str:
    """Word the doubts, and for each way of reading the files give all the options that it needs."""
    # Files with the same doubts get the same answers.
    groups: dict[tuple[str, ...], list[int]] = {}
    for at, own in doubtful.items():
        groups.setdefault(tuple(map(_meaning, own)), []).append(at)
    doubts, offers = [], []
    for first, *_ in groups.values():
        texts = dict.fromkeys(c.doubt for reading in doubtful[first] for c in reading.choices)
        fault = "".join(f" ({own})" for own in doubtful[first][0].faults[-1:])
        doubts.append(f"{sources[first].path}: {', and '.join(list(texts)[:3])}{fault}")
    for picks in itertools.islice(
        itertools.product(*(range(len(m)) for m in groups)), _MOST_OFFERS
    ):
        chosen = {
            at: doubtful[at][pick]
            for pick, own in zip(picks, groups.values(), strict=True)
            for at in own
        }
        meanings = (
            _meaning(chosen[own[0]]) + f" in {sources[own[0]].path}" * (len(groups) > 1)
            for own in groups.values()
        )
        offers.append(f"{_options(chosen, sources)} for {' and '.join(meanings)}")
    return f"{'; '.join(doubts)}; pass {', or '.join(offers)}"


def _meaning(reading: Reading) -> str:
    return " and ".join(choice.meaning for choice in reading.choices)


def _options(chosen: dict[int, Reading], sources: Sequence[Source]) -> str:
    """Return options that give the `chosen` readings, and leave the other files as they are."""
    answers: dict[str, dict[int, str]] = {}
    for at, reading in chosen.items():
        for _, option, value, _ in reading.choices:
            own = answers.setdefault(option, {})
            own[at] = f"{own[at]},{value}" if option == "drop" and at in own else value
    words = []
    for option, own in answers.items():
        if len(own) == len(sources) and len(set(own.values())) == 1:
            values = [own[0]]
        elif option == "drop":
            values = [f"{at + 1}:{name}" for at, names in own.items() for name in names.split(",")]
        else:
            values = [own.get(at) or getattr(s.answers, option) for at, s in enumerate(sources)]
        words += [f"--{option}", ",".join(values)]
    return shlex.join(words)

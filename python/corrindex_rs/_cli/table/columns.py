"""Which columns of a table are labels, and which are components.

Words are labels. Numbers are labels only on strong evidence, and data only when nothing sets them
apart. In between, the user is asked.
"""

import re
from itertools import filterfalse, islice

import numpy as np

from ..._arrays import Array
from ..errors import AmbiguityError, CommandError
from . import clues
from .cells import is_missing, is_word
from .grid import SAMPLE_COLUMNS, SAMPLE_ROWS
from .sheet import Answers, Sheet

# With whose it is before it, or a unit after it, as in "SampleID" and "Wavelength (nm)".
_AXES = "id|index|year|time|wavelength|wavenumber|freq|frequency|nm|ppm"
_AXIS_NAME = re.compile(rf"(.*[ _]|.*(?=[A-Z]))?(?i:{_AXES})( ?[(\[].*)?")


class Columns:
    """The columns of a sheet, with their `values`, in which a word is NaN."""

    def __init__(self, sheet: Sheet, values: Array, answers: Answers) -> None:
        self.sheet, self.values, self.answers = sheet, values, answers
        self.names = [column.name for column in sheet.columns]
        worded = set(filter(self._is_worded, np.flatnonzero(np.isnan(values).any(0)).tolist()))
        self.numeric = [at for at in range(len(self.names)) if at not in worded]
        self.has_fractions = any(clues.is_fractional(values[:, at]) for at in self.numeric)

    def _is_worded(self, at: int) -> bool:
        """Tell a column of labels from one of numbers with a few typos."""
        cells = list(islice(filterfalse(is_missing, self.sheet.column(at)), SAMPLE_ROWS))
        is_index = self.sheet.columns[at].position < self.sheet.index_columns
        return is_index or 2 * sum(map(is_word, cells)) > len(cells)

    def data(self) -> list[int]:
        """Return the columns that are components, or raise if that is in doubt."""
        answer = self.answers.labels
        count = int(answer) if answer.isdigit() else self._count_labels(int(answer == "yes"))
        if not (data := [at for at in self.numeric if at >= count]):
            raise CommandError("has no column of numbers beside its labels")
        if "none" not in self.answers.drop:
            self._doubt_later_ones(data)
        return data

    def _count_labels(self, sure: int) -> int:
        most, last = sure, max(self.numeric, default=0)
        while most < last and (verdict := self._is_label(most, most == sure)) is not False:
            sure, most = sure + (bool(verdict) and most == sure), most + 1
        if most == sure:
            return sure
        fewer = {f"{n}": f"labels up to column {n}" for n in range(most - 1, sure, -1)[:2]}
        doubt = f"{self.sheet.describe(sure)} may be labels or data"
        raise AmbiguityError(doubt, "labels", {f"{most}": "labels", **fewer, f"{sure}": "data"})

    def _is_label(self, at: int, follows_labels: bool) -> bool | None:
        """Judge a leading column. None means that it could be either."""
        values, name = self.values[:, at], self.names[at]
        later = [other for other in self.numeric if other > at][:SAMPLE_COLUMNS]
        # Whole numbers just before a column of words are labels as well.
        if at not in self.numeric or (later[0] > at + 1 and clues.is_whole(values)):
            return True
        others, later_names = self.values[:, later].T, [self.names[other] for other in later]
        are_ids, is_axis = clues.are_identifiers(values), clues.may_be_axis(values, others)
        stands_out = are_ids and len(values) > 2 and clues.is_fractional(others[:, :SAMPLE_ROWS])
        is_in_series = clues.is_series([name, later_names[0]])
        is_odd_name = bool(name) and not is_in_series and clues.is_series(later_names)
        is_unnamed = any(self.names) and not any(self.names[: at + 1])
        if is_unnamed and self.sheet.is_header_short:
            # One cell above two columns of data is a title.
            if stands_out or is_axis or (are_ids and values.max() <= len(values)):
                return True
            return None if len(later) > 1 or are_ids else False
        # A name that the neighbour shares, as in "price index" and "wage index", names no axis.
        if is_unnamed or (_AXIS_NAME.fullmatch(name) and not _AXIS_NAME.fullmatch(later_names[0])):
            is_index = is_unnamed and clues.is_whole(values)
            return is_index or are_ids or is_axis or clues.is_ordered(values) or None
        has_word = are_ids and any(map(is_word, self.sheet.column(at)))
        if stands_out and (is_odd_name or has_word):
            return True
        # Up to three names without a number may come before C1, C2 and so on.
        precedes_series = any(clues.is_series(later_names[skipped:]) for skipped in range(3))
        is_extra = name and clues.stem(name) is None and precedes_series
        if self._is_odd(at) or has_word or self._is_long(at) or is_extra:
            return None
        if is_in_series or not follows_labels:
            return False
        is_unlike = is_axis or (are_ids and is_odd_name)
        if not at:
            is_unlike |= are_ids and clues.are_unlike_counts(values, others)
            return None if is_unlike or "labels" in self.answers.shared else False
        # Labels that repeat may need this column to tell the rows apart.
        do_repeat = len(set(zip(*map(self.sheet.column, range(at)), strict=True))) < len(values)
        is_telling = self.numeric[0] == 0 or len(values) >= clues.FEWEST_ORDERED
        return None if do_repeat or (is_unlike and is_telling) else False

    def _is_odd(self, at: int) -> bool:
        """Return whether a column is constant, or whole beside fractions. Zeros are just dead."""
        values = self.values[:, at]
        if len(values) < 3 or (values[0] != values[1] and values[0] % 1) or not values.any():
            return False
        if (values == values[0]).all():
            return any(np.ptp(self.values[:, other]) != 0 for other in self.numeric)
        # A few zeros and ones are an ordinary component of a small example.
        is_telling = len(values) >= clues.FEWEST_ORDERED or (abs(values) > 1).any()
        return bool(self.has_fractions and is_telling and clues.is_whole(values))

    def _is_long(self, at: int) -> bool:
        """Return whether the two columns before the last hold every pair of their values once."""
        if not 3 <= len(self.names) <= min(4, at + 3):
            return False
        first, second = self.sheet.column(-3), self.sheet.column(-2)
        sizes, pairs = (len(set(first)), len(set(second))), set(zip(first, second, strict=True))
        return min(sizes) > 1 and sizes[0] * sizes[1] == len(pairs) == len(first) > 4

    def _repeats_series(self, at: int) -> bool:
        kinds = set(self.sheet.column(at))
        return 2 * len(kinds) <= len(self.values) and clues.is_series([*kinds])

    def _doubt_later_ones(self, data: list[int]) -> None:
        """Raise if a column is unlike the components before it."""
        odd = list(filter(self._is_odd, data[-1:] if self.answers.in_rows else data))
        # The leading ones have been settled as labels or data already.
        odd = [at for place, at in enumerate(odd) if at != data[place]]
        names = [self.names[at] for at in data]
        stems = list(map(clues.stem, names))
        rest = stems[stems.count(stems[0]) :]
        # After F1, F2 and so on may come a few statistics of each row, as in R's psych.
        is_lone_first = re.fullmatch(r"\D*1", names[0]) and not names[1 % len(names)].endswith("1")
        is_series = (clues.is_series(names[:2]) or is_lone_first) and not self.answers.in_rows
        if is_series and len(rest) <= 3 and all(stems.count(own) == 1 for own in rest if own):
            odd = sorted({*odd, *data[len(data) - len(rest) :]})
        # So may they after the values of a long table, whose labels name the series.
        elif not is_series and len(data) < 5 and any(map(self._repeats_series, range(data[0]))):
            odd = data[1:]
        if odd:
            dropped = ",".join(self.sheet.columns[at].argument(self.names) for at in odd)
            leaving = f"leaving {'it' if len(odd) == 1 else 'those'} out"
            doubt = f"{self.sheet.describe(odd[0])} may be no component"
            raise AmbiguityError(doubt, "drop", {dropped: leaving, "none": "data"})

"""Which columns of a table are labels, and which are components.

Words are labels. Numbers are labels only on strong evidence, and data only when nothing sets them
apart. In between, the user is asked.
"""

import re
from itertools import filterfalse, islice

import numpy as np

from ..._input.arrays import Array
from ..errors import AmbiguityError, CommandError
from ..factors import is_counting
from . import clues
from .cells import fractions_in, has_error_bar, is_falling_range, is_missing, is_number, is_word
from .grid import SAMPLE_COLUMNS, SAMPLE_ROWS
from .sheet import Answers, Sheet

# With whose it is before it, or a unit after it, as in "SampleID" and "Wavelength (nm)".
_AXES = "id|index|year|time|wavelength|wavenumber|freq|frequency|nm|ppm"
_AXIS_NAME = re.compile(rf"(.*[ _]|.*(?=[A-Z]))?(?i:{_AXES})( ?[(\[].*)?")
# What a long table has beside each estimate.
_UNCERTAINTY = re.compile(
    r"s\.?[ed]\.?|std.*|err.*|[ptz]([-_. ]?val(ue)?)?|stat.*|ci.*|conf.*|low.*|upp.*|high.*", re.I
)


class Columns:
    """The columns of a sheet, with their `values`, in which a word is NaN."""

    def __init__(self, sheet: Sheet, values: Array, answers: Answers) -> None:
        self.sheet, self.values, self.answers = sheet, values, answers
        self.names = [column.name for column in sheet.columns]
        self.worded = list(
            filter(self._is_worded, np.flatnonzero(np.isnan(values).any(0)).tolist())
        )
        self.numeric = sorted(set(range(len(self.names))) - set(self.worded))
        self.has_fractions = any(clues.is_fractional(values[:, at]) for at in self.numeric)

    def _is_worded(self, at: int) -> bool:
        """Tell a column of labels from one of numbers with a few typos."""
        cells = list(islice(filterfalse(is_missing, self.sheet.column(at)), SAMPLE_ROWS))
        has_words = 2 * sum(map(is_word, cells)) > len(cells)
        return self._is_marked(at) or has_words or self._joins_ranges(at)

    def _joins_ranges(self, at: int) -> bool:
        """Return whether a column is the middle of labels such as ``0.5 - 1.5``."""
        if not (self._may_have_cut_labels() and 0 < at < len(self.names) - 1):
            return False
        do_rise = (self.values[:, at - 1] < self.values[:, at + 1]).all()
        return bool(do_rise) and set(self.sheet.column(at)) <= {"to", "-", "\N{EN DASH}"}

    def _may_have_cut_labels(self) -> bool:
        """Return whether spaces part the cells, and no header vouches for every column."""
        return self.sheet.separator == " " and not all(self.names)

    def _is_marked(self, at: int) -> bool:
        return self.sheet.columns[at].position in self.sheet.marked_labels

    def _doubt_words_around_numbers(self, stated: int) -> None:
        """Raise if a column after the `stated` labels has values with text, as in ``0.25 ± 0.1``.

        As labels, such a component would be lost without a word. Leading columns are given more
        room, as labels such as ``0.25-0.50`` and ``(0.25, 0.50]`` are usual there.
        """
        for at in self.worded:
            if at < stated or self._is_marked(at):
                continue
            cells = self.sheet.texts(self.sheet.columns[at].position, slice(SAMPLE_ROWS))
            is_leading = at < self.numeric[0]
            # Among fractions with a mark of significance, some have none.
            has_bare = any(is_number(cell) and fractions_in(cell) for cell in cells)
            are_values = has_bare or any(map(is_falling_range, cells))
            fewest = 3 if is_leading and not are_values else 1
            like_values = sum(fractions_in(cell) >= fewest or has_error_bar(cell) for cell in cells)
            if 2 * like_values <= len(cells):
                continue
            doubt = (
                f"{self.sheet.describe(at)} has text around its numbers: if it holds components, "
                "save the bare numbers, one in each cell"
            )
            if is_leading:
                count = f"{self.numeric[0]}"
                raise AmbiguityError(doubt, "labels", {count: "labels"}, never_inferred=(count,))
            name = self.sheet.columns[at].argument(self.names)
            raise AmbiguityError(doubt, "drop", {name: "leaving it out"}, never_inferred=(name,))

    def data(self) -> list[int]:
        """Return the columns that are components, or raise if that is in doubt."""
        answer = self.answers.labels
        count = int(answer) if answer.isdigit() else self._count_labels(int(answer == "yes"))
        if not (data := [at for at in self.numeric if at >= count]):
            raise CommandError("has no column of numbers beside its labels")
        self._doubt_words_around_numbers(int(answer) if answer.isdigit() else int(answer == "yes"))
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
        answers = {f"{most}": "labels", **fewer, f"{sure}": "data"}
        is_fractional = clues.is_fractional(self.values[:, sure])
        if self.sheet.is_header_short and is_fractional and not self._may_be_within_label(sure):
            # The line above is more likely a title than R's header over labels that are fractions.
            answers = dict(reversed(answers.items()))
        raise AmbiguityError(doubt, "labels", answers)

    def _is_label(self, at: int, follows_labels: bool) -> bool | None:
        """Judge a leading column. None means that it could be either."""
        values, name = self.values[:, at], self.names[at]
        later = [other for other in self.numeric if other > at][:SAMPLE_COLUMNS]
        if at not in self.numeric or self._precedes_words(at):
            return True
        if self._may_be_within_label(at):
            return None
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

    def _precedes_words(self, at: int) -> bool:
        """Return whether a column is among codes such as ``7 (0) 2``, before one of words."""
        worded = next((other for other in self.worded if other > at), None)
        if worded is None or worded > self.numeric[-1]:
            return False
        codes = self.values[:, at:worded].T
        if not all(clues.is_whole(column) or np.isnan(column).all() for column in codes):
            return False
        after = next(other for other in self.numeric if other > worded)
        if clues.is_series([self.names[at], self.names[after]]):
            return False
        return worded == at + 1 or self.has_fractions

    def _may_be_within_label(self, at: int) -> bool:
        """Return whether spaces may have cut a column out of ``7.50 mM`` or ``0.5 to 1.5``."""
        precedes_words = any(at < other < self.numeric[-1] for other in self.worded)
        return (precedes_words and self._may_have_cut_labels()) or self._joins_ranges(at - 1)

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

    def _may_be_long(self, label_columns: int) -> bool:
        """Return whether a column repeats names such as F1, F2, and none tells the rows apart."""
        kinds = [set(self.sheet.column(at)) for at in range(label_columns)]
        rows = len(self.values)
        if any(len(kinds[at]) == rows for at in self.worded if at < label_columns):
            return False
        repeating = (sorted(names) for names in kinds if 2 * len(names) <= rows)
        # Bare numbers name components only if they count them, which years and doses do not.
        return any(
            is_counting(names, in_order=False) if names[0].isdecimal() else clues.is_series(names)
            for names in repeating
            if len(names) > 1
        )

    def _doubt_later_ones(self, data: list[int]) -> None:
        """Raise if a column is unlike the components before it."""
        odd = list(filter(self._is_odd, data[-1:] if self.answers.in_rows else data))
        # The leading ones have been settled as labels or data already.
        odd = [at for place, at in enumerate(odd) if at != data[place]]
        names = [self.names[at] for at in data]
        stems = list(map(clues.stem, names))
        rest = stems[stems.count(stems[0]) :]
        is_data_likelier = False
        # After F1, F2 and so on may come a few statistics of each row, as in R's psych.
        is_lone_first = re.fullmatch(r"\D*1", names[0]) and not names[1 % len(names)].endswith("1")
        is_series = (clues.is_series(names[:2]) or is_lone_first) and not self.answers.in_rows
        if is_series and len(rest) <= 3 and all(stems.count(stem) == 1 for stem in rest if stem):
            odd = sorted({*odd, *data[len(data) - len(rest) :]})
        # So may they after the values of a long table, whose labels name the series.
        elif not is_series and len(data) < 5 and any(names) and self._may_be_long(data[0]):
            odd = data[1:]
            is_data_likelier = not all(map(_UNCERTAINTY.fullmatch, names[1:]))
        if odd:
            dropped = ",".join(self.sheet.columns[at].argument(self.names) for at in odd)
            leaving = f"leaving {'it' if len(odd) == 1 else 'those'} out"
            doubt = f"{self.sheet.describe(odd[0])} may be no component"
            answers = {dropped: leaving, "none": "data"}
            if is_data_likelier:
                answers = dict(reversed(answers.items()))
            raise AmbiguityError(doubt, "drop", answers)

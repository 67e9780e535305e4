"""Tables as people and programs save them: text, worksheets and data frames.

`grid` splits text into cells, `margins` finds the table, `one_block` checks that it is the only
one, `header` finds its names and `columns` its labels. Any of them raises `AmbiguityError` where a
table reads in two ways.
"""

from ..._wording import listed
from ..errors import CommandError
from ..factors import Factors, LabelColumn, Layout, is_counting, labelled
from .beside import refuse_tables_side_by_side
from .cells import is_integer
from .columns import Columns
from .numerals import checked, read_numbers
from .pivot import component_column, pivoted
from .sheet import Answers, Column, Sheet, find_columns
from .summaries import refuse_summary_rows, refuse_total_column


def read_sheet(source: str, sheet: Sheet, answers: Answers) -> Factors:
    """Return the components in a sheet."""
    dropped = find_columns(sheet.columns, answers.drop)
    # A column with no name and no cell is a margin.
    empty = [column for column in sheet.columns if not (column.name or sheet.is_filled(column))]
    left_out = {*empty, *dropped.values()}
    kept = [column for column in sheet.columns if column not in left_out]
    if not kept:
        raise CommandError("--drop leaves no column")
    for column in kept:
        if column.position in sheet.unreadable:
            raise CommandError(sheet.unreadable[column.position])
    sheet = sheet._replace(columns=kept)
    values, decimal_comma = read_numbers(sheet, answers.decimal)
    columns = Columns(sheet, values, answers)
    if "none" not in answers.drop:
        refuse_tables_side_by_side(columns, empty)
    data = columns.data()
    # A slice spares a copy of the whole table.
    are_adjacent = data[-1] - data[0] < len(data)
    values = values[:, data[0] : data[-1] + 1] if are_adjacent else values.take(data, 1)
    matrix = checked(sheet, [kept[at] for at in data], values, decimal_comma)
    every_label = {kept[at]: sheet.column(at) for at in sorted({*range(len(kept))} - {*data})}

    # With no labels for it to leave out, a short header was a title.
    has_header = sheet.header != [] and not (sheet.is_header_short and data[0] == 0)
    places = {
        "header on line": has_header and sheet.header,
        "labels in column": [column.position + 1 for column in every_label],
    }
    notes = [f"{what}{'s' * (len(at) > 1)} {listed(at, 4)}" for what, at in places.items() if at]
    labels = _without_row_numbers(every_label)
    if pivot := component_column(labels, len(data), answers.pivot):
        notes.append(f"components named by column {pivot.position + 1}")
        matrix, labels_down, across = pivoted(matrix[:, 0], labels, pivot)
        return labelled(source, matrix, labels_down, across, notes, dropped, Layout(is_table=True))
    rows = _joined(list(labels.values()))
    names = [kept[at].name for at in data] if has_header else None
    if rows:
        refuse_summary_rows(matrix, rows, sheet, answers.lines)
    if names:
        refuse_total_column(matrix, kept[data[-1]], sheet)
    label_columns = [LabelColumn(column.name, cells) for column, cells in every_label.items()]
    layout = Layout(is_table=True, in_rows=answers.in_rows, label_columns=label_columns)
    return labelled(source, matrix, rows, names, notes, dropped, layout)


def _without_row_numbers(labels: dict[Column, list[str]]) -> dict[Column, list[str]]:
    """Leave out the row numbers that pandas and R put even before a table's own labels."""
    while len(labels) > 1:
        (first, cells), *others = labels.items()
        are_numbers = is_counting(cells) or (not first.name and all(map(is_integer, cells)))
        distinct = set(zip(*(column for _, column in others), strict=True))
        if not are_numbers or len(distinct) < len(cells):
            break
        labels = dict(others)
    return labels


def _joined(columns: list[list[str]]) -> list[str] | None:
    """Label each row by as many columns as it takes to tell the rows apart."""
    labels = None
    for count in range(1, len(columns) + 1):
        labels = list(map(" ".join, zip(*columns[:count], strict=True)))
        if len(set(labels)) == len(labels):
            break
    return labels

"""Text is split as Python's csv module splits it, and its numbers are rounded as by `float`."""

import csv
import io
import math
from decimal import Decimal, localcontext

import corrindex_rs as ci
import numpy as np
import pytest
from corrindex_rs._corrindex_rs import Cells, parse_number
from hypothesis import given
from hypothesis import strategies as st

# A thread takes this much text at a time.
PIECE = 2 << 20


def naive_rows(text, separator):
    """Return each row that holds anything, under the line on which it starts."""
    reader, rows, line = csv.reader(io.StringIO(text), delimiter=separator), {}, 1
    for record in reader:
        cells = [cell.strip() for cell in record if cell.strip() or separator != " "]
        while cells and not cells[-1]:
            cells.pop()
        if cells:
            rows[line] = cells
        line = reader.line_num + 1
    return rows


def rows_of(cells):
    places = enumerate(zip(cells.lines, cells.widths, strict=True))
    return {line: cells.texts([at], range(width)) for at, (line, width) in places}


@given(st.text('ab,,  ""\n\né\N{NO-BREAK SPACE}', max_size=40), st.sampled_from(", "))
def test_any_text_is_split_as_by_the_csv_module(text, separator):
    assert rows_of(Cells(text, ord(separator))) == naive_rows(text, separator)


@pytest.mark.parametrize(
    "at_the_cut",
    ["a,1\nb,2\n", "a,1\n\n\n,,\nb,2\n", '"a\nb\nc",2\n', "a,1\n\ufeffb,2\n", 'a,1\n"b,c",2\n'],
    ids=["plain", "empty lines", "a cell of three lines", "a byte-order mark", "quotes"],
)
@pytest.mark.parametrize("separator", ", ")
def test_the_cuts_between_pieces_change_nothing(at_the_cut, separator):
    filler = ("x" * 1021 + ",5\n") * (PIECE // 1024)
    text = (filler + at_the_cut + filler + "last,7").replace(",", separator)
    assert rows_of(Cells(text, ord(separator))) == naive_rows(text, separator)


@pytest.mark.parametrize("rows_before", [3, PIECE // 1024 - 2, PIECE // 1024 + 9])
def test_a_stray_quote_is_found_in_any_piece(rows_before):
    row = "x" * 1021 + ",5\n"
    text = row * rows_before + '"' + row * 5 + '"' + row * (PIECE // 1024)
    with pytest.raises(ValueError, match=f"line {rows_before + 1} has a stray quote"):
        Cells(text, ord(","))


@pytest.mark.parametrize("threads", [1, 3])
@pytest.mark.parametrize("mark", ".,")
def test_a_table_of_several_pieces_is_read_exactly(threads, mark):
    matrix = np.random.default_rng(0).standard_normal((101, 300))
    text = "".join(";".join(map(repr, row)) + "\n" for row in matrix.tolist()) * 10
    assert min(len(text), 10 * matrix.nbytes) > PIECE
    before = ci.get_num_threads()
    ci.set_num_threads(threads)
    try:
        cells = Cells(text.replace(".", mark), ord(";"))
        values = cells.numbers(range(1010), range(300), mark == ",")
    finally:
        ci.set_num_threads(before)
    assert np.array_equal(values, np.tile(matrix, (10, 1)))


@given(st.floats(-1e308, 1e308), st.sampled_from([-1, 0, 1]), st.sampled_from(".,"))
def test_a_number_halfway_between_two_floats_is_rounded_correctly(lower, nudge, mark):
    with localcontext() as context:
        context.prec = 1200
        gap = Decimal(math.nextafter(lower, math.inf)) - Decimal(lower)
        text = str(Decimal(lower) + gap / 2 + nudge * gap / 10**30)
    assert parse_number(text.replace(".", mark), mark == ",").hex() == float(text).hex()


@given(st.text("0019..+-eE", max_size=7))
def test_a_number_is_what_python_takes_for_one(text):
    try:
        expected = float(text)
    except ValueError:
        expected = math.nan
    expected = expected if math.isfinite(expected) else math.nan
    assert parse_number(text, False).hex() == expected.hex()


def test_fortrans_exponents_are_told_from_names():
    assert parse_number("-1.5D-03", False) == parse_number("-1,5D-003", True) == -1.5e-3
    assert all(math.isnan(parse_number(name, False)) for name in ("3D7", "CD4D-12", "D-12"))

"""Between spaces, no part of a label is read as data, and no row as a header or a title."""

import itertools
from pathlib import Path

import numpy as np
import pytest
from cli_support import A, lines, offers, read
from corrindex_rs._cli.errors import CommandError

LABELS = [
    ["7.50 mM", "2.25 mM", "10.00 mM", "0.10 mM"],
    ["7.5 mM", "2.25 uM", "10 nM", "0.1 M"],
    ["7.5 %", "2.25 %", "10.5 %", "0.1 %"],
    ["NaCl 7.5 mM", "KCl 2.25 mM", "Mg 0.5 mM", "Ca 1.5 mM"],
    ["1.5 h 2.5 mM", "0.5 h 7.5 mM", "2.5 h 0.1 mM", "0.2 h 3.5 mM"],
    ["0.5 to 1.5", "1.5 to 2.25", "2.25 to 3.1", "3.1 to 7.7"],
    ["0.5 - 1.5", "1.5 - 2.25", "2.25 - 3.1", "3.1 - 7.7"],
    ["control", "7.50 mM", "2.25 mM", "0.10 mM"],
    ["7.50 mM", "control", "2.25 mM", "0.10 mM"],
    ["day 1", "day 7", "baseline", "day 9"],
    ["sad", "very calm", "quite tense", "not at all"],
    ["sad", "not at all", "tense", "very calm"],
    ["very sad", "not at all", "tense", "very calm"],
    ["not at all", "sad", "tense", "very calm"],
]


def single_spaces(rows):
    return lines(filter(None, map(str, row)) for row in rows)


def fixed_widths(rows):
    return "".join(f"{label:<14}{''.join(f'{x:>9}' for x in row)}\n" for label, *row in rows)


@pytest.mark.parametrize("labels", LABELS, ids=lambda labels: ", ".join(labels[:2]))
@pytest.mark.parametrize("layout", [single_spaces, fixed_widths])
def test_the_table_is_read_or_the_first_offer_reads_it(labels, layout):
    for height, width, corner in itertools.product((2, 4), (1, 3), (None, "", "name")):
        matrix = A[:height, :width].round(4).tolist()
        header = [] if corner is None else [[corner, *(f"F{at + 1}" for at in range(width))]]
        body = [[label, *row] for label, row in zip(labels, matrix, strict=False)]
        Path("a.txt").write_text(text := layout(header + body))
        try:
            table = read("a.txt a.txt")
        except CommandError as error:
            table = read(f"a.txt a.txt {offers(str(error))[0]}")
        assert table.components.tolist() == matrix, text


def test_whole_labels_join_those_of_a_clean_file(run):
    Path("a.txt").write_text("Results\nsad 3 4\nnot at all 7 3\n")
    Path("b.csv").write_text("not at all,7,3\nsad,3,4\n")
    assert "'sad' on line 2 and 'not at all' on line 3" in run.refusal("a.txt b.csv")
    assert run.index("a.txt b.csv --labels 1") < 1e-28


def test_a_header_of_fewer_names_shows_where_the_labels_end(run):
    Path("a.txt").write_text("F1 F2\nNaCl 7.5 0.1 0.8\nKCl 2.5 0.9 0.3\nMg 9.5 0.4 0.6\n")
    table = read(f"a.txt a.txt {offers(run.refusal('a.txt a.txt'))[0]}")
    assert table.components.tolist() == [[0.1, 0.8], [0.9, 0.3], [0.4, 0.6]]
    assert table.names == ["F1", "F2"]


def test_a_full_header_shows_that_words_are_a_column_of_their_own():
    Path("a.txt").write_text("u kind v\n0.5 x 0.1\n0.2 y 0.7\n")
    assert np.array_equal(read("a.txt a.txt").components, [[0.5, 0.1], [0.2, 0.7]])


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("control 0.5 0.1\npH 7.4 0.2 0.7\n", "needs quotes"),
        ("very calm  .812\nsad              .803\nnot so     .351\n", "blanks"),
    ],
)
def test_where_no_option_would_read_it_none_is_offered(run, text, message):
    Path("a.txt").write_text(text)
    refusal = run.refusal("a.txt a.txt")
    assert message in refusal
    assert not offers(refusal)

"""No line with a number is dropped from a table, and separate blocks are never stacked."""

from pathlib import Path

import numpy as np
import openpyxl
import pytest
from cli_support import GENES, INDEX, WORDS, A, B, C, lines, offers, read


def labelled(matrix, labels=WORDS):
    return [[label, *row] for label, row in zip(labels, matrix, strict=False)]


def write_both(layout):
    # Written as text, these would get another encoding and other line ends on Windows.
    Path("a.txt").write_bytes(layout(A).encode())
    Path("b.txt").write_bytes(layout(B).encode())


def ancestry(matrix):
    return lines([n + 1, f"id{n}", "(0)", n // 3 + 1, ":", *row] for n, row in enumerate(matrix))


def with_bars(matrix):
    rows = "".join(f"{word:>9} | {x}  {y}  {z} | {x * x}\n" for word, x, y, z in labelled(matrix))
    rule = "-" * 10
    return f"Loadings\n\n{rule}\n Variable | F1  F2  F3 | Uniqueness\n{rule}+{rule}\n{rows}{rule}\n"


PLAIN = {
    "codes and a colon before the values": ancestry,
    "only numbers before the colon": lambda m: ancestry(m).replace("id", ""),
    "a first line of two counts": lambda m: "8 3\n" + lines(labelled(m)),
    "a name and a size": lambda m: "W\t8\t3\n" + lines(labelled(m), "\t"),
    "counts above bare numbers": lambda m: "8 3\n" + lines(m),
    "words that start or end with a quote": lambda m: lines(
        labelled(m, ["a", '"Wind', '"', "d", 'e"', "f", "g", '"last'])
    ).strip(),
    "such words between tabs": lambda m: lines(labelled(m, ['"', *WORDS[1:7], '"x']), "\t"),
    "Markdown": lambda m: (
        "| w | x | y | z |\n|---|--:|--:|--:|\n"
        + lines((["", *row, ""] for row in labelled(m)), " | ")
    ),
    "a fence": lambda m: "```csv\nw,x,y,z\n" + lines(labelled(m), ",") + "```\n",
    "double spacing": lambda m: ("w,x,y,z\n" + lines(labelled(m), ",")).replace("\n", "\r\r\n"),
    "a label of two lines": lambda m: lines(labelled(m, ['"a\nb"', *WORDS[1:]]), ","),
    "a gap in numbered labels": lambda m: lines(labelled(m, GENES)).replace("\ng5", "\n\n# ok\ng5"),
    "a gap below a header of years": lambda m: "w,2019,2020,2021\n\n" + lines(labelled(m), ","),
    "settings above": lambda m: "seed 42\nrank 3\nrange 0 9\n\n" + lines(labelled(m)),
    "notes that end in a number": lambda m: (
        lines(labelled(m)) + "* p < .05\nN = 300\nSource: census of 2019\n"
    ),
    "such notes between commas": lambda m: lines(labelled(m), ",") + "N = 300\na. Rotated\n",
    "numbers for names, off their columns": lambda m: (
        "     1                       2                       3\n     ________\n"
        + "".join(f"{word:<8}{x:24}{y:24}{z:24}\n" for word, x, y, z in labelled(m))
    ),
    "a drawn box": lambda m: (
        "┌──┬──┐\n" + lines(["│", *row, "│"] for row in labelled(m)) + "└──┴──┘\n"
    ),
    "Fortran's exponents": lambda m: lines([f"{x:.17E}".replace("E", "D") for x in r] for r in m),
    "ranges as labels": lambda m: lines(
        labelled(m, [f"{n / 8:.3f}-{n / 8 + 0.125:.3f}" for n in range(8)]), ","
    ),
    "signs as words": lambda m: lines(labelled(m, ["the", ",", "#", "...", *WORDS[4:]])),
    "one matrix from Octave": lambda m: (
        "# name: W\n# type: matrix\n# rows: 8\n# columns: 3\n" + lines(m)
    ),
}


@pytest.mark.parametrize("name", PLAIN)
def test_these_layouts_need_no_question(run, name):
    write_both(PLAIN[name])
    assert run.index("a.txt b.txt") == INDEX


ASKED = {
    "an empty line": lambda m: lines(m) + "\n" + lines(m[:5]),
    "a comment": lambda m: "# first\n" + lines(m) + "# second\n" + lines(m[:5]),
    "a title": lambda m: "Mode A\n" + lines(m[:4]) + "Mode B\n" + lines(m),
    "a second header": lambda m: "w,x,y,z\n".join(
        ["", lines(labelled(m), ","), lines(labelled(m[:4], GENES), ",")]
    ),
    "other labels": lambda m: (
        lines(labelled(m, GENES)) + "\n" + lines(labelled(m[:3], ["s1", "s2", "s3"]))
    ),
    "another width": lambda m: lines(m) + lines(m[:4, :2]),
    "a narrower table above": lambda m: lines(m[:4, :2], ",") + "\nx,y,z\n" + lines(m, ","),
    "small statistics below a gap": lambda m: lines(labelled(m)) + "\nShare 0.01 0.02 0.03\n",
    "statistics with no gap": lambda m: lines(labelled(m), ",") + "Eigenvalue,0.3,0.2,0.1\n",
    "a total": lambda m: lines(labelled(np.r_[m, [m.sum(0)]], [*WORDS, "Total"])),
    "a stray empty row": lambda m: lines(labelled(m), ",").replace("\nsad", "\n,,,\nsad"),
    "a row that is commented out": lambda m: lines(labelled(m, GENES)).replace(
        "\ng5", "\n# was 1 2 3 4\ng5"
    ),
    "sections that state their size": lambda m: (
        "Eigvals\t3\n.5\t.3\t.2\n\nSpecies\t0\t0\n\n"
        + "Site\t8\t3\n"
        + lines(labelled(m), "\t")
        + "\nBiplot\t0\t0\n"
    ),
    "a report": lambda m: (
        "Run:\n 8 individuals\n\n Label (%Miss) Pop: Clusters\n"
        + ancestry(m)
        + "\nLocus 1 :\n2 alleles\n 1 (0.4) 0.3 0.5 0.1\n 2 (0.6) 0.7 0.5 0.9\n"
    ),
    "an exported ktensor": lambda m: (
        "ktensor\n2\n8 4\n3\n1.5 0.5 2.5\nmatrix\n2\n8 3\n"
        + lines(m)
        + "matrix\n2\n4 3\n"
        + lines(m[:4])
    ),
    "labels with spaces": lambda m: (
        "w x y z\n" + lines(labelled(m, ["not at all calm", *WORDS[1:5], "very proud", *WORDS[6:]]))
    ),
    "rules and bars": with_bars,
    "appended under a header of numbers": lambda m: "0,1,2\n".join(
        ["", lines(m, ","), lines(m[:5], ",")]
    ),
    "statistics first": lambda m: "w,x,y,z\nEigenvalue,3,2,1\n" + lines(labelled(m), ","),
    "a mean and a spread": lambda m: lines(
        labelled(np.r_[m, [m.mean(0), m.std(0)]], [*WORDS, "Mean", "SD"]), ","
    ),
    "side by side": lambda m: lines(([*row, "", *row[::-1] ** 2] for row in m), ","),
    "side by side, with labels": lambda m: (
        "w,x,y,z,,v,a,b,c\n"
        + lines(([*r, "", *s] for r, s in zip(labelled(m), labelled(C, GENES), strict=True)), ",")
    ).replace(",c\n", ",c,d\n"),
    "settings with no gap": lambda m: "ncols 3\nnrows 8\ncellsize 50.5\n" + lines(m),
    "sizes with no gap": lambda m: "matrix\n2\n8 3\n" + lines(m),
    "a vector above": lambda m: (
        "Deviations:\n[1] 1.5 0.9 0.5\n\nRotation (n x k):\nPC1 PC2 PC3\n" + lines(labelled(m))
    ),
    "a subheading": lambda m: lines(labelled(m, GENES)).replace("\ng5", "\nSecond part\ng5"),
    "a comment that is shaped like a row": lambda m: lines(labelled(m)).replace(
        "\nsad", "\n# 0.5 0.2 0.1\nsad"
    ),
    "intervals after the values": lambda m: lines(
        [*row, f"{row[1]:.3f}±0.1"] for row in labelled(m)
    ),
    "a line for each column": lambda m: (
        "Column 1: Wavelength\nThe column 4: grass\n" + lines(np.c_[np.geomspace(400, 900, 8), m])
    ),
}


@pytest.mark.parametrize("name", ASKED)
def test_one_question_whose_first_offer_is_right(run, name):
    write_both(ASKED[name])
    first, *others = offers(run.refusal("a.txt b.txt"))
    assert run.index(f"a.txt b.txt {first}") == INDEX
    for other in others:
        assert read(f"a.txt a.txt {other}").count > 0


def test_the_blocks_are_listed_and_can_be_described_by_hand(run):
    write_both(ASKED["a report"])
    assert "has 2 blocks of numbers, on lines 5-12, " in run.refusal("a.txt b.txt")
    assert run.index("a.txt b.txt --lines 5-12 --labels 5") == INDEX
    assert run.index("a.npy b.txt --lines auto,5-12") == INDEX


def test_a_line_of_settings_names_no_components(run):
    write_both(ASKED["a line for each column"])
    assert [pair["a"] for pair in run.json("a.txt b.txt --labels 1")["pairs"]] == [0, 1, 2]


def test_lines_can_join_a_header_to_a_later_block(run):
    Path("b.txt").write_text("u,v,w\n" + lines(A, ",") + "Second run\n" + lines(B, ","))
    found = run.json("a.npy b.txt --lines 1+11-")
    assert (found["corr_index"], [pair["b"] for pair in found["pairs"]]) == (INDEX, list("vwu"))


def test_lines_are_the_rows_of_a_sheet(run):
    book = openpyxl.Workbook()
    for row in [[], ["Run 1"], *A.tolist(), [], ["Run 2"], *B.tolist()]:
        book.active.append(row)
    book.save("x.xlsx")
    assert "on lines 3-10, 13-20" in run.refusal("x.xlsx x.xlsx")
    assert run.index("x.xlsx x.xlsx --lines 3-10,13-20") == INDEX


@pytest.mark.parametrize(
    ("options", "status", "message"),
    [
        ("--lines 0-3", 2, "not a range of lines"),
        ("--lines 5-3", 2, "ends before it starts"),
        ("--lines 1,2,3", 2, "+ joins the ranges"),
        ("--lines 40-", 1, "ends at line 8, but --lines names line 40"),
    ],
)
def test_lines_that_cannot_be(run, options, status, message):
    write_both(lines)
    assert message in run.refusal(f"a.txt b.txt {options}", status)


def test_only_a_file_with_no_gap_shows_that_anothers_means_nothing(run):
    Path("b.txt").write_text(lines(B[:3], ",") + ",,\n" + lines(B[3:], ","))
    assert run.index("a.npy b.txt") == INDEX
    # pandas writes a row of NaN as bare separators, so these files may each lack another row.
    Path("a.txt").write_text(lines(A[:6], ",") + ",,\n" + lines(A[6:], ","))
    assert "a.txt: has 2 blocks" in run.refusal("a.txt b.txt")


def test_another_files_length_never_chooses_a_block(run):
    write_both(ASKED["an empty line"])
    assert offers(run.refusal("a.npy b.txt")) == ["--lines auto,1-8"]


@pytest.mark.parametrize(
    "cell", ["#N/A", "#DIV/0!", "#WERT!", "#NV", "#GETTING_DATA", "Err:502", "n.d.", "nan"]
)
@pytest.mark.parametrize("row", [0, 1, 7])
@pytest.mark.parametrize("separator", ",\t ")
def test_a_row_of_errors_is_named(run, cell, row, separator):
    rows = A.tolist()
    rows[row] = [cell] * 3
    Path("a.txt").write_text(lines([list("xyz"), *rows], separator))
    message = run.refusal("a.txt a.txt")
    assert f"line {row + 2}, column 1, 'x': the value is missing ('{cell}')" in message


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (
            "Rotated Matrix\n\n       1     2\n calm  .812\n sad         .803\nMethod: PCA.\n",
            "blanks",
        ),
        ("     F1   F2\na  0.81 0.12\nb  0.20\nc  0.35 0.71\n", "blanks, on line 3"),
        ("  F1  F2\na 0.8    \nb        \nc     0.9\n\n   F1  F2\nSS 1.2 0.9\n", "blanks"),
        ("a,0.5,0.1\nb,0.2,0.7\n#c,0.3,NA\n", "line 3, column 3: the value is missing"),
        ("a,0.5,0.1\nb,0.2,0.7\nc,failed,failed\n", "line 3, column 2: 'failed'"),
        ("[[0.5, 0.1, 0.3],\n [0.2, 0.7, 0.4],\n [0.6, 0.9, 0.8]]\n", "is not a finite number"),
        ("a,0.5,0.1\nb,0.2-,0.7-\nc,0.3,0.4\n", "line 2, column 2: '0.2-' is not a finite"),
        ("0.5 0.1\n0.2 0.7\n0.3 0.4 # odd one\n", "line 3, which ends in 'one', has 5 cells"),
        ("-0.5-0.1-0.3\n 0.2 0.7 0.4\n 0.6 0.9 0.8\n", "line 1, which ends in '-0.5-0.1-0.3'"),
        ("a,0.5,0.1\nb,0.2,0.7\nNew York,,\n", "line 3, column 2: the value is missing"),
        ("a 0.5 0.1\nb --- ---\nc 0.3 0.4\n", "line 2, column 2: the value is missing"),
        ("a 0.5 0.1\n... ... ...\nc 0.3 0.4\n", "values that were not printed"),
        ("   x   y\na 0.5 0.1\nb 0.2 0.7\n    z\na 0.3\nb 0.4\n", "save it unwrapped"),
        ('e,n\n"[0.51, 0.12, 0.33]",0.2\n"[0.24, 0.75, 0.46]",0.9\n', "text around its numbers"),
        ("x,y\n0.51a,0.2\n0.24a,0.9\n0.33,0.4\n", "text around its numbers"),
        ('x\n0.5\n""\n0.2\n0.7\n', "line 3 is empty, or its values are missing"),
        ("a 0.5\nb 0.2\nc < 0.05\n", "line 3, which ends in '0.05', has 3 cells"),
        ("0.63-0.27 0.05\n0.02-0.80 0.90\n0.60-0.72 0.54\n", "text around its numbers"),
        ("# name: U\n# type: cell\n# rows: 1\n# columns: 2\n1 2\n", "save -v7"),
        ("# name: S\n# type: sparse matrix\n# nnz: 2\n1 1 0.5\n2 2 0.25\n", "save -v7"),
    ],
)
def test_these_are_refused(run, text, message):
    Path("a.mat").write_text(text)
    assert message in run.refusal("a.mat a.mat")


def test_a_short_row_is_not_blamed_on_blanks_that_are_not_there(run):
    Path("a.txt").write_text("0.5 0.1 0.3\n0.2 0.7\n0.6 0.9 0.8\n")
    message = run.refusal("a.txt a.txt")
    assert "line 2, which ends in '0.7', has 2 cells" in message
    assert "blank" not in message


def test_a_faulty_block_does_not_hide_the_others(run):
    write_both(lambda m: ancestry(m) + "\nLocus 1 :\n" + " 100 (0.4) 0.3 0.5 0.1\n" * 20)
    message = run.refusal("a.txt b.txt")
    assert "on lines 1-8, 11-30" in message
    assert "if the table is on other lines, name those" in message
    assert run.index("a.txt b.txt --lines 1-8") == INDEX


def test_an_unnamed_last_column_does_not_move_the_names(run):
    Path("a.txt").write_text(",x,y\n" + lines(labelled(A), ","))
    assert read("a.txt a.txt").names == ["x", "y", ""]


def test_numbered_replicates_do_not_make_components_statistics(run):
    keys = [f"{'pq'[at // 4]},{'ab'[at // 2 % 2]},{at % 2 + 1}" for at in range(8)]
    write_both(lambda m: ",,,x,y,z\n" + lines(labelled(m, keys), ","))
    assert run.index(f"a.txt b.txt {offers(run.refusal('a.txt b.txt'))[0]}") == INDEX


def test_a_column_of_populations_does_not_make_clusters_statistics(run):
    rows = ([word, f"pop{at // 4}", *row] for at, (word, *row) in enumerate(labelled(B)))
    Path("b.txt").write_text("sample group AFR EUR EAS\n" + lines(rows))
    assert run.index("a.npy b.txt") == INDEX


@pytest.mark.parametrize(
    ("form", "place"),
    [
        ("0.{} ± 0.1", 0),
        ("0.{} ± 0.1", 3),
        ("1{} +/- 3", 1),
        ("0.{} (0.1)", 3),
        ("[0.{}; 0.7]", 2),
    ],
)
def test_values_with_text_around_them_are_never_taken_for_labels_unasked(run, form, place):
    rows = [[f"{value:.4f}" for value in row] for row in A]
    for at, row in enumerate(rows):
        row.insert(place, form.format(at))
    Path("b.csv").write_text("".join(",".join(row) + "\n" for row in rows), encoding="utf-8")
    assert "has text around its numbers" in run.refusal("a.npy b.csv")

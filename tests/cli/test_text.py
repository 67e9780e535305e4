"""A text table gives the numbers that were saved, or a message that names the cause."""

import csv
import io
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from corrindex_rs._cli.errors import AmbiguityError, CommandError
from corrindex_rs._cli.sources import File, Source
from corrindex_rs._cli.table.sheet import Answers
from hypothesis import given
from hypothesis import strategies as st
from hypothesis.extra.numpy import arrays

MATRIX = [[0.5, -1.25], [2.75, 0.125], [-0.375, 1234.5], [1.5, 0.25]]
CLEAN = "gene,é,b\nw,0.5,-1.25\nx,2.75,0.125\ny,-0.375,1234.5\nz,1.5,0.25\n"
BARE = "0.5,-1.25\n2.75,0.125\n-0.375,1234.5\n1.5,0.25\n"
GERMAN = CLEAN.replace(",", ";").replace(".", ",")
RANDOM = np.random.default_rng(0).standard_normal((9, 3))
DECAYS = np.exp(-np.outer(np.arange(20), [0.1, 0.4]))
NOISE = np.random.default_rng(0).random((20, 3))


def read(text, encoding="utf-8", **answers):
    Path("table").write_bytes(text.encode(encoding))
    return File(Source("table", Path("table"), None, Answers())).read(Answers(**answers))


def numbers(text, **options):
    return read(text, **options).components.tolist()


def saved(matrix, style="%.17g"):
    np.savetxt(text := io.StringIO(), matrix, style, ",")
    return text.getvalue()


def each_line(text, change):
    return "".join(change(line) + "\n" for line in text.splitlines())


LABELLED = {
    "clean": CLEAN,
    "semicolons": CLEAN.replace(",", ";"),
    "tabs": CLEAN.replace(",", "\t"),
    "bars": CLEAN.replace(",", "|"),
    "spaces": CLEAN.replace(",", "   "),
    "spaces after commas": CLEAN.replace(",", ", "),
    "decimal commas": GERMAN,
    "decimal commas and tabs": GERMAN.replace(";", "\t"),
    "decimal commas and spaces": GERMAN.replace(";", " "),
    "quoted decimal commas": each_line(GERMAN, lambda line: f'"{line}"'.replace(";", '","')),
    "thousands commas": CLEAN.replace("1234.5", '"1,234.5"'),
    "thousands points": GERMAN.replace("1234", "1.234"),
    "thousands spaces": GERMAN.replace("1234", "1\N{NARROW NO-BREAK SPACE}234"),
    "thousands apostrophes": CLEAN.replace("1234", "1'234"),
    "minus signs": CLEAN.replace("-", "\N{MINUS SIGN}"),
    "byte-order mark": "\ufeff" + CLEAN,
    "CRLF": CLEAN.replace("\n", "\r\n"),
    "CR": CLEAN.replace("\n", "\r"),
    "no last newline": CLEAN.strip(),
    "decomposed accent": CLEAN.replace("é", "e\N{COMBINING ACUTE ACCENT}"),
    "empty rows": "\n" + CLEAN.replace("\nx", "\n\n,,\n  \nx") + ",,\n",
    "trailing separators": each_line(CLEAN, lambda line: line + ",,"),
    "empty first column": each_line(CLEAN, lambda line: "," + line),
    "Excel's hint": "sep=;\n" + GERMAN,
    "title": "Results\n" + CLEAN,
    "padded title": "Results;;\n;;\n" + GERMAN,
    "title with commas": "Loadings, run 3, final, checked\n" + CLEAN,
    "title between spaces": "My final results\n" + CLEAN.replace(",", " "),
    "metadata": "Results\nseed,42\n2024\n\n" + CLEAN,
    "comments": "# by A, B; and C\n" + CLEAN.replace("\ny", "\n# checked\ny") + "# end\n",
    "empty corner": CLEAN.replace("gene", ""),
    "R's write.table": '"é" "b"\n' + CLEAN.replace(",", " ").partition("\n")[2],
    "footnote": CLEAN + "Extraction method: PCA.,,\n",
    "footnotes between spaces": CLEAN.replace(",", " ") + "Converged in 3 rounds.\n\nEnd\n",
    "units": CLEAN.replace("\nw", "\n,a.u.,a.u.\nw"),
    "units as dashes": CLEAN.replace("\nw", "\n,-,-\nw"),
    "labels last": each_line(CLEAN, lambda line: ",".join(np.roll(line.split(","), -1))),
    "a column of notes": CLEAN.replace(",b", ",b,note").replace("0.125", "0.125,checked twice"),
    "a spacer column": each_line(CLEAN, lambda line: line.replace(",", ",,")),
    "two levels of names": ","
    + "run," * 2
    + "\n"
    + CLEAN.replace("gene", "").replace("\nw", "\ngene,,\nw"),
    "row numbers too": pd.read_csv(io.StringIO(CLEAN)).to_csv(),
}


@pytest.mark.parametrize("text", LABELLED.values(), ids=LABELLED)
def test_every_way_to_save_a_table_reads_the_same(text):
    table = read(text)
    assert table.components.tolist() == MATRIX
    assert (table.names, table.labels) == (["é", "b"], list("wxyz"))


@pytest.mark.parametrize("title", ["", "Results\n", "Results,\n", "# 0.5,0.5\n# a note\n"])
def test_a_table_without_names(title):
    table = read(title + BARE)
    assert (table.components.tolist(), table.names, table.labels) == (MATRIX, None, None)


@pytest.mark.parametrize(
    "matrix",
    [
        np.eye(2),
        np.eye(3)[::-1],
        np.arange(12).reshape(4, 3) + 5,
        [[7, 2], [3, 0], [8, 8]],
        [[1], [2], [3]],
        [[3, 1, 2]],
        [[0, 1], [1, 0]],
        [[1, 2], [3, 4]],
        [[1, 2, 3], [4, 5, 6], [7, 8, 10]],
        (1 / (1 + np.add.outer(range(9), range(9)))).round(4),
        np.arange(20).reshape(5, 4),
        np.exp(-np.outer(np.arange(20), [0.1, 0.2, 0.4]) - 0.1).round(4),
    ],
)
@pytest.mark.parametrize("separator", ",\t ")
def test_ordinary_numbers_are_all_data(matrix, separator):
    np.savetxt(text := io.StringIO(), matrix, "%g", separator)
    assert numbers(text.getvalue()) == np.asarray(matrix).tolist()


@pytest.mark.parametrize("columns", [range(3), [2, 0, 1], [2019, 2020, 2021], ["NA", "b c", "=1"]])
@pytest.mark.parametrize(
    "index",
    [
        None,
        pd.RangeIndex(9),
        pd.Index([4, 8, 1, 0, 7, 3, 2, 6, 5]),
        pd.Index(range(2000, 2009), name="year"),
        pd.Index([731, 12, 90, 4, 55, 1001, 8, 63, 27], name="SampleID"),
        pd.Index(400.5 + np.arange(9) ** 1.5, name="Wavelength (nm)"),
        pd.Index(["NA", "nan", "#1", "a,b", 'a "b"', "1_0", "C>T", "x y", "12"], name="what"),
        pd.Index([*"12345678", "X"], name="chrom"),
        pd.date_range("2020", periods=9),
    ],
    ids=lambda index: str(index if index is None else index[0]),
)
def test_what_pandas_writes(columns, index):
    table = read(pd.DataFrame(RANDOM, index, columns).to_csv(index=index is not None))
    assert np.array_equal(table.components, RANDOM)
    assert table.names == list(map(str, columns))
    assert table.labels == (None if index is None else index.astype(str).tolist())


@pytest.mark.parametrize(
    "header",
    ["Factor A,Factor B", "smoking signature,UV", "day shift,night", "price index,wage index"],
)
def test_a_component_may_be_named_somewhat_like_an_axis(header):
    assert numbers(f"{header}\n1,7\n5,2\n8,4\n") == [[1, 7], [5, 2], [8, 4]]


@pytest.mark.parametrize("comment", ["counts", "gene counts", "my own final counts"])
def test_a_comment_of_any_length_leaves_the_numbers_alone(comment):
    assert numbers(f"# {comment}\n1 7 3\n5 2 2\n8 4 0\n") == [[1, 7, 3], [5, 2, 2], [8, 4, 0]]


@pytest.mark.parametrize("separator", [",", ", ", ";", "\t", " | "])
@pytest.mark.parametrize("step", [1, -1])
@pytest.mark.parametrize("label", ["Item {}", "Run {} of 9", "2020-01-0{} 12:00"])
def test_numbers_within_labels_do_not_choose_the_separator(separator, step, label):
    rows = [[label.format(at), *map(str, row)][::step] for at, row in enumerate(MATRIX, 1)]
    table = read("".join(separator.join(row) + "\n" for row in rows))
    assert table.components[:, ::step].tolist() == MATRIX
    assert table.labels[0] == label.format(1)


def test_a_no_break_space_in_a_label_is_a_space():
    assert read(CLEAN.replace("w", "7\N{NO-BREAK SPACE}mM")).labels[0] == "7 mM"


def test_several_columns_of_labels_are_one_label():
    table = read("type,context,a,b\nC>A,ACA,0.5,1.5\nC>A,ACC,2.5,0.5\n")
    assert table.labels == ["C>A ACA", "C>A ACC"]


@pytest.mark.parametrize("corner", ['"",', ""])
def test_what_r_writes(corner):
    table = read(corner + '"V1","V2"\n"1",7,2\n"2",3,9\n"3",8,8\n')
    assert table.components.tolist() == [[7, 2], [3, 9], [8, 8]]
    assert table.is_numbered


@pytest.mark.parametrize("separator", ",\t ")
@pytest.mark.parametrize("names", [["a", "b", "c"], ["0", "1", "2"]])
@pytest.mark.parametrize("matrix", [RANDOM, RANDOM + 1j * RANDOM[::-1]], ids=["real", "complex"])
def test_what_numpy_writes(matrix, names, separator):
    header = "a note\n" + separator.join(names)
    np.savetxt(text := io.StringIO(), matrix, delimiter=separator, header=header, footer="end")
    table = read(text.getvalue())
    assert np.array_equal(table.components, matrix)
    assert table.names == names


def test_complex_numbers_as_r_and_matlab_write_them():
    assert numbers("1+2i,-0.5i\n3,4e-1-1i\n") == [[1 + 2j, -0.5j], [3, 0.4 - 1j]]


def test_one_column_with_decimal_commas():
    assert numbers("weight\n0,05\n-1,5\n3\n") == [[0.05], [-1.5], [3]]


def test_a_fixed_three_decimals_are_not_thousands():
    for text in "1.250;2.500\n7.125;3.000\n", "1,250;2,500\n7,125;3,000\n":
        assert numbers(text) == [[1.25, 2.5], [7.125, 3]]


def test_components_in_rows_swap_names_and_labels():
    table = read(CLEAN, in_rows=True)
    assert table.components.T.tolist() == MATRIX
    assert (table.names, table.labels) == (list("wxyz"), ["é", "b"])


AMBIGUOUS = [
    ("-5,16\n4,125\n", "'-5,16'", "decimal", "comma", [[-5.16], [4.125]]),
    ("1,0\n0,.5\n.2,0\n", "line 1", "header", "1", [[0, 0.5], [0.2, 0]]),
    ("2068;7\n964;2\n1439;8\n", "'2068'", "labels", "1", [[7], [2], [8]]),
    (
        "# a b\n0 1\n.5 .5\n.2 .8\n.9 .1\n",
        "line 2",
        "header",
        "0",
        [[0, 1], [0.5, 0.5], [0.2, 0.8], [0.9, 0.1]],
    ),
    ("0,1,2\n5,3,9\n4,8,1\n", "line 1 ('0', '1', '2')", "header", "1", [[5, 3, 9], [4, 8, 1]]),
    ("0,1,2\n5,3,9\n", "line 1", "header", "0", [[0, 1, 2], [5, 3, 9]]),
    ("400,410,420\n.5,.3,.9\n", "'400'", "header", "1", [[0.5, 0.3, 0.9]]),
    ("1,.5\n2,.1\n3,.9\n4,.2\n", "column 1", "labels", "1", [[0.5], [0.1], [0.9], [0.2]]),
    ("ramp,s\n1,.5\n2,.1\n3,.9\n", "'ramp'", "labels", "0", [[1, 0.5], [2, 0.1], [3, 0.9]]),
    ("entrez,c1,c2\n71,1,2\n13,5,5\n", "'entrez'", "labels", "1", [[1, 2], [5, 5]]),
    ("a,b\n.5,1,2\n.9,3,4\n", "'.5'", "labels", "1", [[1, 2], [3, 4]]),
    ("1,4\n2,0\n3,6\n", "column 1", "labels", "1", [[4], [0], [6]]),
    ("1,2,3\n7,0,4\n5,5,1\n", "line 1", "header", "1", [[7, 0, 4], [5, 5, 1]]),
    ("0\n7\n5\n", "line 1", "header", "1", [[7], [5]]),
    ("0,1\n.5,.5\n.2,.8\n.9,.1\n", "line 1", "header", "1", [[0.5, 0.5], [0.2, 0.8], [0.9, 0.1]]),
    ("1,5\n2,5\n", "'1,5'", "decimal", "comma", [[1.5], [2.5]]),
    ("x 2.5 .1\nx 3.5 .2\ny 4.5 .7\n", "column 2", "labels", "2", [[0.1], [0.2], [0.7]]),
    (
        "2 .1 .3\n2 .2 .8\n2 .7 .5\n",
        "column 1",
        "labels",
        "1",
        [[0.1, 0.3], [0.2, 0.8], [0.7, 0.5]],
    ),
    ("1,234;7\n9;2\n", "line 1: '1,234'", "decimal", "point", [[1234, 7], [9, 2]]),
    ("1,234;7\n9;2\n", "line 1: '1,234'", "decimal", "comma", [[1.234, 7], [9, 2]]),
    ("9;2\n1.234;7\n", "line 2: '1.234'", "decimal", "comma", [[9, 2], [1234, 7]]),
    ("0,5;2\n1.234;7\n", "line 2: '1.234'", "decimal", "comma", [[0.5, 2], [1234, 7]]),
    ("0,5\n0,25\n", "line 1, '0,5'", "decimal", "comma", [[0.5], [0.25]]),
    ("0,5\n0,25\n", "line 1, '0,5'", "decimal", "point", [[0, 5], [0, 25]]),
]


@pytest.mark.parametrize(("text", "place", "option", "answer", "expected"), AMBIGUOUS)
def test_a_doubt_names_the_option_that_settles_it(text, place, option, answer, expected):
    with pytest.raises(AmbiguityError) as caught:
        read(text)
    assert place in str(caught.value)
    assert caught.value.option == option
    assert answer in caught.value.answers
    assert numbers(text, **{option: answer}) == expected


@pytest.mark.parametrize(
    "axis", [np.linspace(0, 1, 20), np.geomspace(0.1, 900, 20), np.sort(NOISE[:, 1])]
)
@pytest.mark.parametrize("data", [DECAYS, NOISE], ids=["decays", "noise"])
@pytest.mark.parametrize("turn", [np.asarray, np.transpose])
def test_an_unnamed_axis_is_never_taken_for_data(axis, data, turn):
    with pytest.raises(AmbiguityError):
        read(saved(turn(np.c_[axis, data])))


@pytest.mark.parametrize("first", [DECAYS[:, 0], -np.sort(-NOISE[:, 0])], ids=["decay", "sorted"])
@pytest.mark.parametrize("decimals", [3, 16])
@pytest.mark.parametrize("turn", [np.asarray, np.transpose])
def test_a_first_component_may_fall(first, decimals, turn):
    matrix = turn(np.c_[first, NOISE].round(decimals))
    assert numbers(saved(matrix)) == matrix.tolist()


def test_a_first_row_of_0_and_1_is_not_dropped_where_others_are_like_it():
    shares = np.r_[0, NOISE[:, 0], 1]
    with pytest.raises(AmbiguityError, match="line 1"):
        read(saved(np.c_[shares, 1 - shares]))


@pytest.mark.parametrize("header", ["", "plot,oak,ash\n"])
def test_unordered_identifiers_beside_counts_are_not_taken_for_data(header):
    rng = np.random.default_rng(0)
    counts = rng.poisson(20, (30, 2))
    with pytest.raises(AmbiguityError, match="column 1"):
        read(header + saved(np.c_[rng.permutation(60)[:30], counts]))
    assert numbers(saved(counts)) == counts.tolist()


@pytest.mark.parametrize("last", [(7, 3, 5), (1, 4, 9)])
def test_row_numbers_are_doubted_whatever_order_a_short_column_is_in(last):
    with pytest.raises(AmbiguityError, match="column 1"):
        read(saved(np.c_[range(3), [5, 0, 8], last]))


def test_a_second_header_of_numbers_is_not_taken_for_data():
    text = pd.DataFrame(RANDOM, columns=[["W"] * 3, [0, 1, 2]]).to_csv(index=False)
    with pytest.raises(AmbiguityError, match=r"line 2 .* may be a header or data"):
        read(text)
    assert numbers(text, header="1") == [[0, 1, 2], *RANDOM.tolist()]
    assert numbers(text, header="2") == RANDOM.tolist()


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("", "is empty"),
        (",,\n\n", "is empty"),
        ("gene,a,b\n", "holds no numbers"),
        ("# 1 2\n", "holds only comments"),
        (CLEAN.replace("2.75", ""), "line 3, column 2, 'é': the value is missing"),
        (CLEAN.replace("2.75", "NA"), "the value is missing ('NA')"),
        (BARE.replace("0.5,", "nan,"), "line 1"),
        (CLEAN.replace("2.75", "-inf"), "'-inf' is not a finite number"),
        (CLEAN.replace("2.75", "1e999"), "'1e999' is not a finite number"),
        (CLEAN.replace("2.75", "(2.75)"), "'(2.75)' is not a finite number"),
        (CLEAN.replace("2.75", "2_75"), "'2_75' is not a finite number"),
        (CLEAN.replace("2.75", "2|75"), "'2|75' is not a finite number"),
        (CLEAN.replace("2.75", '"2\n75"'), "line 3, column 2"),
        (BARE.replace("2.75", "2.7S"), "line 2, column 1: '2.7S' is not a finite number"),
        (BARE.replace("0.5,", "O.5,"), "line 1 ('O.5', '-1.25') may be a header or data"),
        ("5%,1.5\n7%,2.5\n", "line 1"),
        ("a,b\nTrue,1.5\nFalse,2.5\n", "line 2, column 1, 'a': 'True'"),
        (GERMAN.replace("1,5", "1.5"), "'1.5' is not a number in a table whose decimal mark is a"),
        (CLEAN.replace(",0.125", ","), "line 3, column 3, 'b': the value is missing"),
        (CLEAN.replace("0.125", "0,125"), "line 3, which ends in '125', has 4 cells where"),
        ("a,b\n,0.5\n0.1,0.2\n0.3,0.4\n", "line 2, column 1, 'a': the value is missing"),
        (CLEAN + "v,,\n", "line 6, column 2"),
        (CLEAN + "v,NA,NA\n", "line 6, column 2"),
        (CLEAN.replace("0.5,-1.25", ","), "line 2, column 2"),
        ("   RC2   RC1\na        0.8\nb  0.9      \n", "some values are blanks"),
        ("  x   y   z\na 0.1 0.2\nb         0.3\nc 0.4 0.5\n", "values are blanks"),
        ("w,1.5,,\nx,2.5,1.5,3.5\ny,0.5,1.5,2.5\n", "line 1, column 3: the value is missing"),
        ("a,b,c\n1.5,2.5,\n3.5,0.5,\n", "column 3, 'c', is empty; --drop c"),
        (CLEAN.replace("x", '"x'), "line 3 has a stray quote"),
        (CLEAN + "Total,4.375,1233.625\n", "line 6, 'Total', adds up the others"),
        ("a,b,sum\n7,2,9\n3,9,12\n", "the last column, 'sum', adds up the others"),
    ],
)
def test_a_faulty_table_is_refused(text, message):
    with pytest.raises(CommandError) as caught:
        read(text)
    assert message in str(caught.value)


@pytest.mark.parametrize("encoding", ["utf-8-sig", "cp1252", "utf-16"])
@pytest.mark.parametrize("name", ["é", "Größe", "µm €"])
def test_every_encoding_reads_the_same(encoding, name):
    table = read(CLEAN.replace("é", name), encoding)
    assert (table.components.tolist(), table.names) == (MATRIX, [name, "b"])


DIALECTS = st.sampled_from([(s, d) for s in ",;\t |" for d in ".,"])
WORDS = st.text("abéß語 ,;\"'=$>", max_size=5).map(lambda rest: f"k{rest}q")
SHAPES = st.tuples(st.integers(2, 6), st.integers(2, 4))


def written(rows, dialect, **style):
    separator, decimal = dialect
    cells = [[c if isinstance(c, str) else repr(c).replace(".", decimal) for c in r] for r in rows]
    csv.writer(text := io.StringIO(), delimiter=separator, lineterminator="\n", **style).writerows(
        cells
    )
    return text.getvalue()


@given(
    st.data(),
    arrays(float, SHAPES, elements=st.floats(allow_nan=False, allow_infinity=False)),
    DIALECTS,
    st.sampled_from([csv.QUOTE_MINIMAL, csv.QUOTE_ALL]),
    st.sampled_from(["", "Results\n", "\nThe results of the third run\n\n"]),
)
def test_any_labelled_table_reads_back_exactly(data, matrix, dialect, quoting, title):
    labels, names = (data.draw(st.lists(WORDS, min_size=n, max_size=n)) for n in matrix.shape)
    body = [[label, *row] for label, row in zip(labels, matrix.tolist(), strict=True)]
    text = title + written([["id", *names], *body], dialect, quoting=quoting)
    table = read(
        text,
        labels="1",
        header="1",
        drop=("none",),
        decimal={".": "point", ",": "comma"}[dialect[1]],
    )
    assert table.components.tobytes() == matrix.tobytes()
    assert (table.names, table.labels) == (names, labels)


@given(st.integers(0, 2**32), SHAPES, DIALECTS, st.booleans(), st.booleans())
def test_measured_numbers_need_no_option(seed, shape, dialect, has_header, has_labels):
    matrix = np.random.default_rng(seed).standard_normal(shape)
    rows = [[f"row {at}"] * has_labels + row for at, row in enumerate(matrix.tolist())]
    header = ["name"] * has_labels + [f"c{at}" for at in range(shape[1])]
    assert numbers(written([header] * has_header + rows, dialect)) == matrix.tolist()


@given(
    st.lists(
        st.sampled_from([*'0125,,;;.\t\n\n\n "#-ej', "NA", "id", "1,000", "1e308"]), max_size=30
    ),
    st.sampled_from(["auto", "yes", "0", "2"]),
    st.sampled_from(["auto", "yes", "0", "2"]),
)
def test_any_text_gives_finite_numbers_or_a_message(pieces, header, labels):
    try:
        matrix = read("".join(pieces), header=header, labels=labels).components
    except CommandError:
        return
    assert matrix.size
    assert np.isfinite(matrix).all()

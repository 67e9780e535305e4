"""A table that reads in two ways gets one question, and every answer to that is complete."""

from pathlib import Path

import corrindex_rs as ci
import numpy as np
import pandas as pd
import pytest
from cli_support import GENES, INDEX, A, B, lines, offers

IDS = [24502, 91506, 2388, 7157, 672, 1956, 3845, 5290]
BANDS = list(zip("XXXXMMMM", 250.5 + 7 * np.arange(8) % 20, strict=True))


def beside(left, matrix, right=()):
    return [[*np.ravel(cells), *row, *right] for cells, row in zip(left, matrix, strict=True)]


DOUBTFUL = {
    "labels that repeat": lambda m: (
        "#\nname\ttoy\nnSample\t20\n#\n" + lines(beside(BANDS, m), "\t")
    ),
    "a constant column": lambda m: lines(beside([f"{n}:" for n in range(8)], m, [1])),
    "identifiers as floats": lambda m: lines(beside([f"{n:.18e}" for n in IDS], m)),
    "family and number": lambda m: lines(beside([("POP", n) for n in range(1, 9)], m)),
    "an uneven axis": lambda m: lines(beside(np.sort(A[:, 0])[::-1], m)),
    "statistics": lambda m: (
        pd.DataFrame(m, GENES).add_prefix("F").assign(h2=m[:, 0] ** 2, u2=m[:, 1] ** 2).to_csv()
    ),
    "both edges": lambda m: lines([[0, 400, 410, 425], *beside(IDS, m)]),
    "three doubts": lambda m: lines([[0, 400, 410, 425, 7], *beside(IDS, m, [1])]),
}


@pytest.mark.parametrize("name", DOUBTFUL)
def test_the_first_offer_is_right_and_none_asks_again(run, name):
    Path("a.txt").write_text(DOUBTFUL[name](A))
    Path("b.txt").write_text(DOUBTFUL[name](B))
    first, *others = offers(run.refusal("a.txt b.txt"))
    assert run.index(f"a.txt b.txt {first}") == INDEX
    assert INDEX not in [run.index(f"a.txt b.txt {other}") for other in others] != []
    if name != "an uneven axis":
        assert run.index(f"a.npy b.txt {offers(run.refusal('a.npy b.txt'))[0]}") == INDEX


def test_different_doubts_in_two_files_are_one_question(run):
    Path("a.txt").write_text(lines(beside(IDS, A)))
    Path("b.txt").write_text(lines(beside([()] * 8, B, [1])))
    found = offers(run.refusal("a.txt b.txt"))
    assert (len(found), found[0]) == (4, "--labels 1,auto --drop 2:4")
    assert run.index(f"a.txt b.txt {found[0]}") == INDEX


def test_identifiers_like_the_counts_show_by_being_in_both_files(run):
    ids, a, b = np.split(np.random.default_rng(0).permutation(9000)[:210].reshape(30, 7), [1, 4], 1)
    for name, matrix in {"a": np.c_[ids, a], "b": np.c_[ids, b][::-1], "c": a, "d": b}.items():
        np.savetxt(f"{name}.txt", matrix, "%d")
    assert offers(run.refusal("a.txt b.txt"))[0] == "--labels 1"
    assert run.index("a.txt b.txt --labels 1") == run.index("c.txt d.txt") == ci.corr_index(a, b)


def test_yes_means_at_least_one(run):
    Path("b.txt").write_text(DOUBTFUL["family and number"](B))
    assert "column 2" in run.refusal("a.npy b.txt --labels yes")


def test_columns_are_dropped_by_name_or_position(run):
    table = pd.DataFrame(B, GENES, list("uvw"))
    table.assign(extra=A[:, 0], empty=None).to_csv("b.csv")
    np.save("wide", np.c_[B[:, 0], A])
    assert (
        run.index("a.npy b.csv --drop extra,empty")
        == run.index("a.npy b.csv --drop 5 --drop 6")
        == INDEX
    )
    assert run.index("wide.npy b.csv --drop 1:1,2:5,empty") == INDEX
    assert "no file has a column 'h2'" in run.refusal("a.npy b.csv --drop extra,empty,h2")


def test_a_header_that_holds_the_others_labels_is_named(run):
    pd.DataFrame(A, GENES).to_csv("a.csv")
    pd.DataFrame(B, GENES).T.iloc[:, ::-1].to_csv("b.csv")
    message = run.refusal("a.csv b.csv")
    assert "the components of b.csv are named as the entries of a.csv" in message
    assert run.index(f"a.csv b.csv {offers(message)[0]}") == INDEX
    pd.DataFrame(B[:3], GENES[:3]).T.to_csv("b.csv", index=False)
    pd.DataFrame(A[:3], GENES[:3]).to_csv("a.csv")
    assert "--rows-in 2" in run.refusal("a.csv b.csv")


class TestLongTables:
    @staticmethod
    def long(matrix, names=("F1", "F2", "F3"), labels=GENES):
        wide = pd.DataFrame(matrix, pd.Index(labels, name="item"), pd.Index(names, name="factor"))
        return wide.stack().rename("value").reset_index().sample(frac=1, random_state=0)

    @pytest.mark.parametrize("order", [[0, 1, 2], [1, 0, 2], [2, 0, 1]])
    @pytest.mark.parametrize("index", [False, True])
    def test_they_are_pivoted(self, run, order, index):
        pd.DataFrame(A, GENES).to_csv("a.csv")
        self.long(B).iloc[:, order].to_csv("b.csv", index=index)
        assert run.index("a.csv b.csv") == INDEX

    @pytest.mark.parametrize(
        "options",
        [{"names": list("uvw")}, {"names": [1, 2, 3]}, {"names": [1, 2, 3], "labels": IDS}],
    )
    def test_an_unclear_one_is_asked_about(self, run, options):
        self.long(A, **options).to_csv("a.csv", index=False)
        self.long(B, **options)[::-1].to_csv("b.csv", index=False)
        assert run.index(f"a.csv b.csv {offers(run.refusal('a.csv b.csv'))[0]}") == INDEX

    def test_absent_rows_are_zeros_only_when_asked(self, run):
        pd.DataFrame(A, GENES).to_csv("a.csv")
        self.long(B).query("value > -1").to_csv("b.csv", index=False)
        expected = ci.corr_index(A, B * (B > -1))
        assert "--labels" not in run.refusal("b.csv b.csv")
        assert run.index("a.csv b.csv --pivot auto,factor") == pytest.approx(expected)


def table(header, left, matrix):
    return f"{header}\n" + lines(beside(left, matrix), ",")


def melted(matrix, row):
    return "".join(row(i, j, value) + "\n" for (j, i), value in np.ndenumerate(matrix.T))


NUMBERED = [(at, 0.5 + at) for at in range(8)]
TOKENS = ["", "#", "the", "a", "cat", "dog", "of", "in"]
COUNTS = {id(A): np.rint(40 * abs(A)).astype(int), id(B): np.rint(40 * abs(B)).astype(int)}
MISTAKABLE = {
    "an axis after row numbers": lambda m: (m, table(",ppm,F1,F2,F3", NUMBERED, m)),
    "an unknown axis after them": lambda m: (m, table(",shift,F1,F2,F3", NUMBERED, m)),
    "measurements before a series": lambda m: (
        m,
        table("name,mz,rt,C1,C2,C3", zip(GENES, A[:, 0] + 9, B[:, 1] + 3, strict=True), m),
    ),
    "1,2 above counts": lambda m: (c := COUNTS[id(m)][:, :2], table("gene,1,2", GENES, c)),
    "# as a label": lambda m: (m, table(",F1,F2,F3", [*TOKENS[1:], "it"], m)),
    "two named levels": lambda m: (
        c := np.c_[m, m[:, 0] ** 2],
        table("run,a,a,b,b\nk,1,2,1,2", GENES, c),
    ),
    "melted without labels": lambda m: (
        m,
        "variable,value\n" + melted(m, lambda i, j, v: f"F{j},{v}"),
    ),
    "melted with errors": lambda m: (
        m,
        "item,factor,est,se\n" + melted(m, lambda i, j, v: f"{TOKENS[i]}x,F{j},{v},{v * v}"),
    ),
    "melted in R": lambda m: (
        c := COUNTS[id(m)],
        '"",Var1,Var2,value\n' + melted(c, lambda i, j, v: f"{8 * j + i + 1},{i + 1},{j + 1},{v}"),
    ),
    "one factor and its statistics": lambda m: (m[:, :1], table(",PC1,h2,u2", GENES, m)),
}


@pytest.mark.parametrize("name", MISTAKABLE)
def test_a_table_is_read_rightly_or_the_first_offer_is_right(run, name):
    (a, first), (b, second) = MISTAKABLE[name](A), MISTAKABLE[name](B)
    Path("a.csv").write_text(first)
    Path("b.csv").write_text(second)
    is_clear = name in ("an axis after row numbers", "# as a label")
    options = "" if is_clear else offers(run.refusal("a.csv b.csv"))[0]
    assert run.index(f"a.csv b.csv {options}") == pytest.approx(ci.corr_index(a, b), abs=1e-14)


@pytest.mark.parametrize(
    ("text", "offer"),
    [
        (table(",F1,F2,F3", TOKENS, COUNTS[id(A)]), "--header 1"),
        (
            "type,context,SBS1\n" + melted(A, lambda i, j, v: f"C>{'AGT'[j]},{TOKENS[i]}x,{v}"),
            "--pivot no",
        ),
        ("channel,ic,value\n" + melted(A, lambda i, j, v: f"ch{j},IC{i},{v}"), "--pivot ic"),
    ],
)
def test_these_tables_get_a_question(run, text, offer):
    Path("a.csv").write_text(text)
    assert offer in offers(run.refusal("a.csv a.csv"))


@pytest.mark.parametrize(
    ("text", "options", "cause"),
    [
        ("item,F1,F2\nx,.81,.12\ny,.20,.75*\nz,.10,<.10\n", "", "'.75*' is not a finite number"),
        (table("item,F1,F2,F3", GENES, A) + "\nEigenvalue,9,8,7\n", "", "line 11 may be a summary"),
        (table("item,F1,F2,F3", GENES, A), "--drop 1,2,3,4", "leaves no column"),
    ],
)
def test_these_tables_are_refused(run, text, options, cause):
    Path("a.csv").write_text(text)
    assert cause in run.refusal(f"a.csv a.csv {options}")

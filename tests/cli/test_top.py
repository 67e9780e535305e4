"""``--top``, and the report on a few components against a catalogue."""

import corrindex_rs as ci
import numpy as np
import pandas as pd
import pytest
from cli_support import GENES, SHUFFLE, A, C, rows_of


@pytest.fixture
def named():
    a = pd.DataFrame(A, GENES, ["x", "y", "=z"])
    c = pd.DataFrame(-C, GENES).add_prefix("S").iloc[SHUFFLE]
    a.to_csv("few.csv")
    c.to_csv("many.csv")
    return a, c


@pytest.mark.parametrize(
    ("options", "keywords"),
    [
        ("--top 2", {"k": 2}),
        ("--top 99 --threshold 0.9", {"k": 99, "threshold": 0.9}),
        ("--top 1 --signed --metric pearson", {"k": 1, "signed": True, "metric": "pearson"}),
    ],
)
def test_json_lists_the_neighbors_by_name(run, named, options, keywords):
    for files, sides in (("few.csv many.csv", named), ("many.csv", named[1:])):
        found = pd.DataFrame(run.json(f"{files} {options}")["pairs"])
        expected = ci.neighbors(*sides, **keywords).to_frame()
        assert len(found) == len(expected)
        if len(found):
            pd.testing.assert_frame_equal(found, expected, atol=1e-14)


def test_the_report_and_the_table_hold_the_same_pairs(run, named):
    report = run("few.csv many.csv --top 1 --output top.csv").splitlines()
    assert report[3].split() == ["A", "B", "similarity", "correlation"]
    assert [line.split()[:2] for line in report[4:]] == [["x", "S0"], ["y", "S1"], ["=z", "S2"]]
    assert [row[:2] for row in rows_of("top.csv")[1:]] == [["x", "S0"], ["y", "S1"], ["'=z", "S2"]]


def test_one_large_file_shows_its_near_duplicates_first_and_once(run):
    many = np.random.default_rng(0).standard_normal((40, 300))
    many[:, 250], many[:, 9] = 2 * many[:, 7], 0
    np.save("many.npy", many)
    report = run("many.npy --top 2").splitlines()
    assert report[3].split()[:3] == ["7", "250", "1.0000"]
    assert float(report[4].split()[2]) < 0.9
    assert "closest of 598 pairs" in report[-3]
    assert report[-1] == "Without neighbors: 9"


def test_dropping_from_a_file_that_is_not_there_is_refused(run):
    assert "not there" in run.refusal("a.npy --top 1 --drop 2:1", status=2)


def test_against_a_catalogue_the_pairs_come_before_the_score(run):
    np.save("catalogue.npy", np.c_[np.random.default_rng(1).standard_normal((8, 30)), A])
    report = run("a.npy catalogue.npy")
    assert (
        report.index("30  1.0000") < report.index("Mean similarity  1.0000") < report.index("Score")
    )


@pytest.mark.parametrize(
    "options",
    [
        "--top 0",
        "--top 1 a.npy",
        "--top 1 --index-only",
        "--top 1 --plot p.png",
        "--top 1 --method greedy",
    ],
)
def test_what_cannot_go_with_top_is_refused(run, options):
    assert "--top" in run.refusal(f"a.npy b.npy {options}", status=2)

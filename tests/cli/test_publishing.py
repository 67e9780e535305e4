"""--chance, --join, and the options of a consensus."""

from pathlib import Path

import corrindex_rs as ci
import numpy as np
import pytest
from cli_support import A, B, C, rows_of


def test_chance(run):
    expected, found = ci.chance(A, B, signed=True), run.json("a.npy b.npy --chance --signed")
    assert list(found["chance"].values()) == list(expected[1:4])
    assert [pair["p_value"] for pair in found["pairs"]] == expected.pair_p_values.tolist()
    report = run("a.npy b.npy --chance --output pairs.csv")
    assert "p-value    0.01" in report
    assert rows_of("pairs.csv")[0][-2:] == ["correlation", "p_value"]
    for other in ("c.npy", "--top 1", "--index-only"):
        assert "--chance" in run.refusal(f"a.npy b.npy --chance {other}", 2)


def test_distances(run):
    pairs = run.json("a.npy b.npy --metric sqeuclidean")["pairs"]
    assert [p["distance"] for p in pairs] == ci.match(A, B, metric="sqeuclidean").distance.tolist()


@pytest.mark.parametrize(("how", "kept", "score"), [("inner", 2, 1), ("outer", 4, 25 / 29)])
def test_join(run, how, kept, score):
    Path("a.csv").write_text("gene,f\nw,2\nx,3\ny,4\n")
    Path("b.csv").write_text("gene,g\ny,4\nz,2\nx,3\n")
    assert "--join inner for the shared ones, or --join outer" in run.refusal("a.csv b.csv")
    found = run.json(f"a.csv b.csv --join {how}")
    assert (found["rows_kept"], found["score"]) == (kept, pytest.approx(score))
    for more in ("--plot p.png", "--top 1", "a.csv"):
        report = run(f"a.csv b.csv {more} --join {how}")
        assert f"{kept} rows kept" in report
        assert "of length 3" in report


def test_three_files_take_the_options_of_a_match(run):
    options = {"metric": "pearson", "signed": True}
    expected = ci.consensus([A, B, C], threshold=0.8, **options)
    found = run.json("a.npy b.npy c.npy --metric pearson --signed --threshold 0.8 --plot s.png")
    assert found["stability"] == expected.stability.tolist()
    assert len(found["stability"]) > 4
    assert found["score"] == ci.pairwise([A, B, C], measure="score", **options).tolist()
    assert found["partners"] == np.where(expected.partners < 0, None, expected.partners).T.tolist()
    assert "by distance" in run("a.npy b.npy c.npy --metric sqeuclidean")

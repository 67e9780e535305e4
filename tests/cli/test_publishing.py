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
    assert f"p-value    {ci.chance(A, B).p_value:.2f}" in report
    assert rows_of("pairs.csv")[0][-2:] == ["correlation", "p_value"]
    for other in ("c.npy", "--top 1", "--index-only"):
        assert "--chance" in run.refusal(f"a.npy b.npy --chance {other}", 2)


@pytest.mark.parametrize("null", ["both", "rows", "similarities"])
def test_chance_under_each_null(run, null):
    expected, found = ci.chance(A, B, null=null), run.json(f"a.npy b.npy --chance --null {null}")
    assert (found["null"], found["chance"]["p_value"]) == (null, expected.p_value)
    assert found["has_too_few_components"] == (null != "rows")
    assert "pass --chance too" in run.refusal(f"a.npy b.npy --null {null}", 2)


def test_chance_says_when_components_are_too_few_and_its_advice_works(run):
    report = run("a.npy b.npy --chance")
    assert "cannot give a p-value of 0.05" in report
    assert "pass --null rows" in report
    report = run("a.npy b.npy --chance --null rows")
    assert "p-value    0.01" in report
    assert "so few" not in report


def test_chance_says_when_rows_are_too_few_as_the_library_does(run):
    a, b = np.random.default_rng(0).standard_normal((2, 3, 6))
    np.savez("x", a=a, b=b)
    note = repr(ci.chance(a, b)).splitlines()[-1]
    assert note.startswith("With so few rows")
    advice = "--null similarities"
    assert note.replace('null="similarities"', advice) in run("x.npz:a x.npz:b --chance")
    assert "so few" not in run(f"x.npz:a x.npz:b --chance {advice}")


def test_chance_tells_a_copy_from_unrelated_smooth_curves(run):
    rng = np.random.default_rng(0)
    first, unrelated = rng.standard_normal((2, 200, 8)).cumsum(1)
    np.savez("x", first=first, unrelated=unrelated, copy=first + 0.1 * unrelated)
    assert run.json("x.npz:first x.npz:unrelated --chance")["chance"]["p_value"] > 0.05
    report = run("x.npz:first x.npz:copy --chance")
    assert "p-value    0.01" in report
    assert "so few" not in report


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

"""Every result prints briefly, and is a table in a notebook, in which names stay text."""

import inspect
import xml.etree.ElementTree as ElementTree

import corrindex_rs as ci
import numpy as np
import pandas as pd
import pytest
import xarray as xr
from support import I2, I3

NAMES = ["<script>alert(1)</script>", "$x^2$ & \"y\" 'z'", "a\x1b[31m\u202e\nb", "</td></table>"]
SHOWN = [*NAMES[:2], r"a\x1b[31m\u202e\nb", NAMES[3]]
TAGS = {"body", "div", "p", "strong", "table", "thead", "tbody", "tr", "th", "td"}


def parsed(result):
    return ElementTree.fromstring(f"<body>{result._repr_html_()}</body>")


def rows(result):
    return [[cell.text or "" for cell in row] for row in parsed(result).iter("tr")]


def paragraphs(result):
    return ["".join(paragraph.itertext()) for paragraph in parsed(result).iter("p")]


def every_result(count):
    rng = np.random.default_rng(0)
    A, B = rng.standard_normal((2, 60, count))
    many = rng.standard_normal((count, 20, 12))
    return [
        ci.match(A, B[:, :30]),
        ci.match(many, many[::-1]),
        ci.chance(A, B, draws=1),
        ci.nearest(A, B),
        ci.neighbors(A, B),
        ci.track(many, threshold=0.5),
        ci.consensus(many),
        ci.factorization_errors(A @ B.T, A, B.T, A, B.T),
    ]


def test_every_result_is_brief_however_large():
    results = every_result(300)
    classes = {value for value in vars(ci).values() if inspect.isclass(value)}
    assert set(map(type, results)) == classes
    for result in results:
        assert len(repr(result)) < 500, type(result)
        assert 2 < len(rows(result)) < 30, type(result)
        assert {element.tag for element in parsed(result).iter()} <= TAGS


def test_names_stay_text():
    table = pd.DataFrame(np.eye(4), columns=NAMES)
    batch = xr.DataArray([np.eye(4)] * 4, {"item": NAMES, "name": NAMES}, ("item", "row", "name"))
    results = [
        ci.match(table, table),
        ci.chance(table, table),
        ci.neighbors(table, table, k=1),
        ci.match(batch, batch),
        ci.track({name: np.eye(4)[at] for at, name in enumerate(NAMES)}, threshold=0.5),
        ci.consensus([table, table]),
    ]
    for result in results:
        assert set(SHOWN) <= {cell for row in rows(result) for cell in row}, type(result)
        assert {element.tag for element in parsed(result).iter()} <= TAGS
        assert {"tex2jax_ignore", "mathjax_ignore"} == set(parsed(result)[0].get("class").split())
    unmatched = paragraphs(ci.match(table, table.iloc[:, 3:]))[-1]
    assert unmatched == f"Unmatched in A: {', '.join(SHOWN[:3])}"
    assert len(rows(ci.match(pd.DataFrame({"x" * 10_000: [1]}), [1]))[1][0]) == 60


def test_a_match_shows_its_pairs_and_what_is_left_out():
    found = ci.match(I3 * [1, 1, 0], [[0], [4], [3]])
    assert rows(found) == [["A", "B", "similarity"], ["1", "0", "0.8000"]]
    assert paragraphs(found) == [
        "Match of 1 pair, score 0.4000",
        "Unmatched in A: 0",
        "Dead in A: 2",
    ]


def test_a_match_by_distance_shows_distances():
    found = ci.match([[1e-9]], [[3e-9]], metric="euclidean")
    assert rows(found)[1] == ["0", "0", "1.0000", "2e-09"]
    assert paragraphs(found) == ["Match of 1 pair, mean distance 2e-09"]
    none = ci.match(I2[:, :1], I2[:, 1:], metric="euclidean", threshold=0.5)
    assert paragraphs(none)[0] == "Match of 0 pairs"


def test_a_long_table_keeps_both_ends_and_says_how_long_it_is():
    found = ci.match(np.eye(40), np.eye(40))
    assert [row[0] for row in rows(found)[1:]] == [*"01234…", "35", "36", "37", "38", "39"]
    assert "40 rows" in paragraphs(found)


def test_a_batch_shows_each_item():
    found = ci.match(I2, np.array([[I2[::-1], I2 * [0, 1]]]))
    assert rows(found)[1:] == [["0, 0", "1.0000", "1, 0"], ["0, 1", "0.5000", "-, 1"]]
    assert len(rows(ci.match(I2, np.ones((0, 2, 2))))) == 1


def test_chance_shows_its_p_values_and_caveats():
    tested = ci.chance(I2, I2)
    assert rows(tested)[0][-1] == "p-value"
    assert float(rows(tested)[1][-1]) == pytest.approx(tested.pair_p_values[0], rel=1e-3)
    assert any('null="rows"' in paragraph for paragraph in paragraphs(tested))


def test_nearest_and_neighbors_show_partners():
    found = ci.nearest(I2 * [1, 0], [[3], [4]])
    assert repr(found) == "Nearest(a_to_b=[0-0: 0.6000, 1: none], b_to_a=[0-0: 0.6000])"
    assert rows(found)[1:3] == [["0", "0", "0.6000"], ["1", "", "0.0000"]]
    assert rows(ci.neighbors([1, 0], [3j, 4]))[1] == ["0", "0", "0.6000", "0.0000+0.6000j"]


def test_tracks_show_their_spans_and_parents():
    found = ci.track({2: [[3], [4]], 5: [[0, 1], [1, 0]]})
    assert repr(found) == "Tracks(2 steps, 2 tracks, 1 in every step, least similarity=0.8000)"
    assert rows(found)[1:] == [
        ["0", "2", "5", "", "", "0.8000"],
        ["1", "5", "5", "0", "0.6000", ""],
    ]
    assert repr(ci.track([I2])) == "Tracks(1 step, 2 tracks, 2 in every step)"

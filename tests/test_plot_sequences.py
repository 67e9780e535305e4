"""The plots of tracks and of ranks show the right numbers in the right places."""

import datetime
import itertools

import corrindex_rs as ci
import matplotlib as mpl
import numpy as np
import pytest
from corrindex_rs import plot
from corrindex_rs.plot._lanes import lanes_of
from hypothesis import given
from hypothesis import strategies as st
from matplotlib.backends.backend_agg import FigureCanvasAgg
from matplotlib.figure import Figure
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.decomposition import NMF
from support import I2, I3, rngs


def axes():
    return Figure(layout="constrained").add_subplot()


def texts(labels):
    return [label.get_text() for label in labels]


def test_links_have_their_similarities_and_branches_come_from_parents():
    rng = np.random.default_rng(0)
    found = ci.track({rank: rng.standard_normal((20, rank)) for rank in (2, 3, 5)})
    ax = plot.tracks(found, ax=axes())
    track_in_lane = np.array(texts(ax.get_yticklabels()), int)
    links, branches = (np.array(lines.get_segments(), int) for lines in ax.collections[:2])

    assert_array_equal(links[:, 1] - links[:, 0], [[1, 0]] * 5)
    steps, tracks = links[:, 1, 0], track_in_lane[links[:, 1, 1]]
    assert_array_equal(ax.collections[0].get_array(), found.similarities[steps, tracks])
    assert ax.collections[0].get_array().all()
    assert_array_equal(branches[..., 0], [[0, 1], [1, 2], [1, 2]])
    assert_array_equal(track_in_lane[branches[..., 1]].T, [found.parents[2:], [2, 3, 4]])
    assert_array_equal(ax.lines[0].get_xdata(), [0, 0, 1, 2, 2])
    assert texts(ax.get_xticklabels()) == ["2", "3", "5"]


def test_a_split_has_a_darker_branch_than_a_newcomer():
    ax = plot.tracks([I3[:, :1], [[1, 1, 0], [0, 0.2, 0], [0, 0, 1]]], ax=axes())
    split, newcomer = ax.collections[1].get_edgecolor()[:, 3]
    assert split > 0.9 > 0.2 > newcomer > 0


def test_every_track_is_numbered_or_none():
    sharing_a_lane = plot.tracks(I3, ax=axes(), threshold=0.5)
    assert [(text.get_text(), text.xy) for text in sharing_a_lane.texts] == [
        (str(at), (at, 0)) for at in range(3)
    ]
    crowded = plot.tracks([np.eye(50)] * 2, ax=axes())
    assert not crowded.texts
    assert not crowded.get_yticklabels()


@given(rngs, st.lists(st.integers(0, 8), min_size=1, max_size=12), st.sampled_from([None, 0.4]))
def test_lanes_are_as_few_as_can_be_and_hold_one_track_at_a_time(rng, ranks, threshold):
    steps = [rng.standard_normal((10, 8)) * (np.arange(8) < rank) for rank in [*ranks, 1]]
    found = ci.track(steps, threshold=threshold)
    lanes = lanes_of(*found._spans(), found.parents)
    assert set(lanes) == set(range(max(*ranks, 1)))
    for is_present in found.partners >= 0:
        assert len(set(lanes[is_present])) == is_present.sum()


@given(rngs)
def test_no_branch_of_a_tree_crosses_a_line(rng):
    found = ci.track([rng.standard_normal((10, rank)) for rank in (1, 2, 4, 5, 9)])
    first, last = found._spans()
    lanes = lanes_of(first, last, found.parents)
    for track, other in itertools.product(range(1, 9), range(9)):
        is_between = lanes[found.parents[track]] < lanes[other] < lanes[track]
        assert not (is_between and first[other] < first[track])


@pytest.mark.parametrize(
    ("labels", "written"),
    [
        (["$x$", r"$\nonsense{$", "a\nb"], ["$x$", r"$\nonsense{$", r"a\nb"]),
        ([0.1, 0.1 + 0.2], ["0.1", "0.3"]),
        (
            [datetime.datetime(2020, 1, 2), np.datetime64("2021-03-04", "ns")],
            ["2020-01-02", "2021-03-04"],
        ),
        (range(1000, 1101), ["1000", "1020", "1040", "1060", "1080", "1100"]),
    ],
)
def test_steps_are_named_briefly_and_as_text(labels, written):
    ax = plot.tracks(dict.fromkeys(labels, I2), ax=axes())
    FigureCanvasAgg(ax.figure).draw()
    assert texts(ax.get_xticklabels()) == written
    with mpl.rc_context({"text.usetex": True}):
        ax = plot.tracks(dict.fromkeys(labels, I2), ax=axes())
    assert not any(label.get_usetex() for label in ax.get_xticklabels())


def test_one_step_and_steps_with_nothing_in_common_can_be_drawn():
    for ax in plot.tracks([I3], ax=axes()), plot.tracks(I3, ax=axes(), threshold=0.5):
        FigureCanvasAgg(ax.figure).draw()
        assert ax.get_ylabel() == "3 tracks"


def test_options_beside_a_result_are_refused():
    with pytest.raises(TypeError, match="threshold= has no effect"):
        plot.tracks(ci.track([I2]), threshold=0.5)
    with pytest.raises(TypeError, match="signed= has no effect"):
        plot.ranks({2: ci.consensus([I2, I2])}, signed=True)


def test_ranks_show_every_silhouette_with_the_mean_and_the_least():
    rng = np.random.default_rng(0)
    runs = {rank: list(rng.standard_normal((4, 20, rank))) for rank in (8, 1, 2, 4)}
    found = {rank: ci.consensus(runs[rank], signed=True) for rank in (2, 4, 8)}
    for ax in plot.ranks(found, ax=axes()), plot.ranks(runs, ax=axes(), signed=True):
        (mean, least), (x, y) = ax.lines, ax.collections[0].get_offsets().T
        for at, (rank, agreed) in enumerate(found.items()):
            assert_allclose(np.sort(y[abs(x - rank) < 0.5]), np.sort(agreed.silhouette))
            assert_allclose(mean.get_xydata()[at], [rank, agreed.silhouette.mean()])
            assert_allclose(least.get_xydata()[at], [rank, agreed.silhouette.min()])


@pytest.mark.parametrize(
    ("by_rank", "error", "message"),
    [
        ([[I2, I2]], TypeError, "must map each rank"),
        ({}, ValueError, "there are no ranks"),
        ({"two": [I2, I2]}, TypeError, "a whole number, not 'two'"),
        ({1: [I2[:, :1]] * 2}, ValueError, "needs two components"),
        ({2: [I2]}, ValueError, "rank 2 has only one run"),
        ({2: [I2, I2], 3: [I3, I3 * np.nan]}, ValueError, "at rank 3: .*NaN"),
    ],
)
def test_bad_ranks_are_named(by_rank, error, message):
    with pytest.raises(error, match=message):
        plot.ranks(by_rank, ax=axes())


@pytest.mark.parametrize("planted", [3, 5])
def test_a_planted_rank_is_the_last_before_the_least_silhouette_falls(planted):
    rng = np.random.default_rng(planted)
    programs, usage = rng.gamma(0.4, size=(planted, 80)), rng.dirichlet([0.3] * planted, 120)
    counts = rng.poisson(10 * usage @ programs).astype(float)

    def fit(rank, seed):
        model = NMF(rank, init="random", random_state=seed, max_iter=1000, tol=1e-3)
        return model.fit(rng.choice(counts, len(counts)))

    by_rank = {rank: [fit(rank, seed) for seed in range(8)] for rank in range(2, 8)}
    ranks, least = plot.ranks(by_rank, ax=axes()).lines[1].get_data()
    assert ranks[least > 0.9].max() == planted
    assert least[ranks > planted].max() < 0.7

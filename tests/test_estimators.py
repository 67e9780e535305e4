"""scikit-learn's estimators, and the tensor models that are not CP."""

import corrindex_rs as ci
import numpy as np
import pandas as pd
import pytest
import pyttb
import tensorly as tl
from hypothesis import given
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.cluster import DBSCAN, KMeans, MeanShift
from sklearn.decomposition import NMF, PCA, FastICA, KernelPCA
from sklearn.discriminant_analysis import LinearDiscriminantAnalysis
from sklearn.kernel_approximation import Nystroem
from sklearn.mixture import BayesianGaussianMixture, GaussianMixture
from sklearn.model_selection import GridSearchCV
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.random_projection import SparseRandomProjection
from support import gaussian, rngs
from tensorly.random import random_parafac2, random_tucker


def test_an_estimator_stands_for_its_components():
    a, b = (PCA(5).fit(x) for x in gaussian(np.random.default_rng(0), (2, 40, 2000)))
    assert ci.match(a, b).score == ci.match(a.components_.T, b.components_.T).score < 0.1
    assert_array_equal(ci.align(a, b), ci.align(a.components_.T, b.components_.T), strict=True)
    assert ci.pairwise([a, b])[0, 1] == pytest.approx(ci.corr_index(a, b))
    sparse = SparseRandomProjection(3, random_state=0).fit(np.ones((1, 2000)))
    assert ci.corr_index(sparse, sparse.components_.T.toarray()) < 1e-30


def test_feature_names_are_row_labels():
    data = pd.DataFrame(gaussian(np.random.default_rng(0), (50, 4)), columns=list("abcd"))
    a, b = PCA(2).fit(data), PCA(2).fit(data[list("dbca")])
    assert ci.corr_index(a, b) < 1e-25
    assert_allclose(ci.align(a, b), a.components_.T)


def mixed_sources():
    rng = np.random.default_rng(0)
    mixing = pd.DataFrame(gaussian(rng, (4, 3)), list("abcd"))
    return mixing, pd.DataFrame(
        rng.laplace(size=(5000, 3)) @ mixing.T.to_numpy(), None, list("abcd")
    )


def test_an_ica_stands_for_its_mixing_matrix_or_as_unmixing_for_its_filters():
    mixing, data = mixed_sources()
    ica = FastICA(3, random_state=0).fit(data[list("dbca")])
    patterns = pd.DataFrame(ica.mixing_, list("dbca"))
    assert ci.corr_index(mixing, ica) == ci.corr_index(mixing, patterns) < 0.002
    assert ci.corr_index(mixing, pd.DataFrame(ica.components_.T, list("dbca"))) > 0.1
    filters = pd.DataFrame(ica.components_, columns=list("dbca"))
    for index in (ci.amari_index, ci.moreau_macchi_index, ci.minimum_distance_index):
        assert index(mixing, unmixing=ica) == index(mixing, unmixing=filters) < 0.3
    by_filters = ci.minimum_distance_index(mixing, unmixing=ica)
    assert ci.minimum_distance_index(mixing, ica) == pytest.approx(by_filters)


CENTRES = pd.DataFrame([[9.0, 0, 0], [0, 9, 0], [0, 0, 9], [5, 5, -5]], list("abcd"))
POINTS = pd.DataFrame(
    np.repeat(CENTRES.T.to_numpy(), 30, 0) + gaussian(np.random.default_rng(0), (90, 4)) / 10,
    columns=CENTRES.index,
)[list("dbca")]


@pytest.mark.parametrize(
    "estimator",
    [
        KMeans(3, n_init=3, random_state=0),
        MeanShift(bandwidth=2),
        GaussianMixture(3, random_state=0),
        BayesianGaussianMixture(n_components=3, random_state=0, mean_precision_prior=1e-6),
        make_pipeline(
            StandardScaler(with_mean=False, with_std=False), KMeans(3, n_init=3, random_state=0)
        ),
        make_pipeline(make_pipeline(KMeans(3, n_init=3, random_state=0)), "passthrough"),
        GridSearchCV(KMeans(n_init=3, random_state=0), {"n_clusters": [1, 3]}, cv=10),
    ],
    ids=lambda estimator: type(estimator).__name__,
)
def test_clusterings_stand_for_their_centres_with_their_features_names(estimator):
    found = ci.match(CENTRES, estimator.fit(POINTS), metric="euclidean")
    assert len(found.distance) == 3
    assert found.distance.max() < 0.1


def test_a_pipeline_stands_for_its_last_step():
    mixing, data = mixed_sources()
    centre = StandardScaler(with_std=False)
    pipeline = make_pipeline(centre, FastICA(3, random_state=0)).fit(data[list("dbca")])
    assert ci.corr_index(mixing, pipeline) < 0.002
    assert ci.minimum_distance_index(mixing, unmixing=pipeline) < 0.05


@pytest.mark.parametrize(
    ("estimator", "message"),
    [
        (FastICA(), "B is a FastICA with no components_: fit it first"),
        (make_pipeline(StandardScaler(), KMeans()), "KMeans .* fit it first"),
        (DBSCAN().fit(POINTS), "DBSCAN, whose components_ are samples"),
        (Nystroem(n_components=3).fit(POINTS), "Nystroem, whose components_ are samples"),
        (KernelPCA(2).fit(POINTS), "KernelPCA, which has no components or centres"),
        (LinearDiscriminantAnalysis().fit(POINTS, np.arange(90) // 30), "no components or centres"),
    ],
)
def test_an_estimator_without_components_is_refused_with_the_reason(estimator, message):
    with pytest.raises(TypeError, match=message):
        ci.match(CENTRES, estimator)


def test_only_an_ica_is_an_unmixing_matrix():
    nmf = NMF(1, init="random", random_state=0).fit(np.ones((3, 2)))
    with pytest.raises(TypeError, match=r"unmixing is a NMF, which is no ICA.* pass it as B"):
        ci.amari_index(np.eye(2), unmixing=nmf)


@given(rngs)
def test_the_signs_of_parafac2s_slices_do_not_count(rng):
    model = random_parafac2([(6, 5), (4, 5), (7, 5), (5, 5)], 3, random_state=0)
    first, last = gaussian(rng, (4, 3)), model.factors[2]
    first[1, 2] = 0
    # With a diagonal shared factor, each component's sign in each slice is open.
    shared, signs = np.diag([1.0, 2, 3]), rng.choice([-1.0, 1.0], (4, 3))
    flipped = [projection * row for projection, row in zip(model.projections, signs, strict=True)]
    a = type(model)((None, [first, shared, last], model.projections))
    b = type(model)((None, [first * signs, shared, last], flipped))
    assert_allclose(a.to_tensor(), b.to_tensor())
    assert ci.corr_index(a, b) < 1e-28
    assert_allclose(ci.align(a, b).to_tensor()[1, 6:10], b.to_tensor()[1, :4], atol=1e-12)


def test_parafac2_is_a_cp_model_with_its_evolving_mode_stacked():
    shapes = [(6, 5), (4, 5), (7, 5)]
    a, b = (random_parafac2(shapes, 3, random_state=seed) for seed in (0, 1))

    def stacked(model):
        weights, (first, slices, last) = tl.parafac2_tensor.apply_parafac2_projections(model)
        assert (first > 0).all()
        return weights, [first, np.vstack(slices), last]

    assert ci.match(a, b).score == ci.match(stacked(a), stacked(b)).score
    aligned = ci.align(a, b)
    assert isinstance(aligned, tl.cp_tensor.CPTensor)
    assert_allclose(aligned.to_tensor()[1, 6:10], tl.parafac2_tensor.parafac2_to_slice(b, 1))


def test_a_tucker_model_is_refused_with_the_reason():
    model = random_tucker((4, 5, 6), [2, 2, 2], random_state=0)
    other = pyttb.ttensor(pyttb.tensor(model.core), model.factors)
    for tucker in (model, tuple(model), other):
        with pytest.raises(TypeError, match=r"Tucker.*not unique up to order and scale"):
            ci.match(tucker, tucker)

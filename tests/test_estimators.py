"""scikit-learn's estimators, and the tensor models that are not CP."""

import corrindex_rs as ci
import numpy as np
import pandas as pd
import pytest
import pyttb
import tensorly as tl
from numpy.testing import assert_allclose
from sklearn.decomposition import PCA, FastICA
from sklearn.random_projection import SparseRandomProjection
from support import gaussian
from tensorly.random import random_parafac2, random_tucker


def test_an_estimator_stands_for_its_components():
    a, b = (PCA(5).fit(x) for x in gaussian(np.random.default_rng(0), (2, 40, 2000)))
    assert ci.match(a.components_, b.components_).score > 0.95
    assert ci.match(a, b).score == ci.match(a.components_.T, b.components_.T).score < 0.1
    assert_allclose(ci.align(a, b), ci.align(a.components_.T, b.components_.T), strict=True)
    assert ci.pairwise([a, b])[0, 1] == pytest.approx(ci.corr_index(a, b))
    sparse = SparseRandomProjection(3, random_state=0).fit(np.ones((1, 2000)))
    assert ci.corr_index(sparse, sparse.components_.T.toarray()) < 1e-30


def test_feature_names_are_row_labels():
    data = pd.DataFrame(gaussian(np.random.default_rng(0), (50, 4)), columns=list("abcd"))
    a, b = PCA(2).fit(data), PCA(2).fit(data[list("dbca")])
    assert ci.corr_index(a, b) < 1e-25
    assert_allclose(ci.align(a, b), a.components_.T)


def test_an_estimator_must_be_fitted_and_is_no_unmixing_matrix():
    with pytest.raises(TypeError, match="B is a FastICA with no components_: fit it first"):
        ci.match(np.eye(2), FastICA())
    with pytest.raises(TypeError, match="unmixing must hold numbers"):
        ci.amari_index(np.eye(2), unmixing=PCA().fit(np.eye(3, 2)))


def test_parafac2_is_a_cp_model_with_its_evolving_mode_stacked():
    shapes = [(6, 5), (4, 5), (7, 5)]
    a, b = (random_parafac2(shapes, 3, random_state=seed) for seed in (0, 1))

    def stacked(model):
        weights, (first, slices, last) = tl.parafac2_tensor.apply_parafac2_projections(model)
        return weights, [first, np.vstack(slices), last]

    assert ci.match(a, b).score == ci.match(stacked(a), stacked(b)).score
    aligned = ci.align(a, b)
    assert isinstance(aligned, tl.cp_tensor.CPTensor)
    assert_allclose(aligned.to_tensor()[1, 6:10], tl.parafac2_tensor.parafac2_to_slice(b, 1))


def test_a_tucker_model_is_refused_with_the_reason():
    model = random_tucker((4, 5, 6), [2, 2, 2], random_state=0)
    other = pyttb.ttensor(pyttb.tensor(model.core), model.factors)
    for given in (model, tuple(model), other):
        with pytest.raises(TypeError, match=r"Tucker.*not unique up to order and scale"):
            ci.match(given, given)

"""torch's layouts, types and containers. These run only where it is installed."""

import corrindex_rs as ci
import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

torch = pytest.importorskip("torch")
# torch warns of its own experimental types and layouts.
pytestmark = pytest.mark.filterwarnings(
    "ignore:ComplexHalf support", "ignore:Sparse .* tensor support", "ignore:.*quantiz"
)

# Every type below holds these small integers exactly. No two of the columns are orthogonal, as a
# correlation of zero has no relative accuracy.
A, B = np.random.default_rng(3).integers(-4, 5, (2, 6, 4)).astype(float)
A[2] = 0

FORMS = {
    "hybrid": lambda tensor: tensor.to_sparse(1),
    "hybrid with repeats": lambda tensor: (tensor / 2).to_sparse(1) + (tensor / 2).to_sparse(1),
    "sparse bfloat16": lambda tensor: tensor.bfloat16().to_sparse(),
    "csr": lambda tensor: tensor.to_sparse_csr(),
    "csc": lambda tensor: tensor.to_sparse_csc(),
    "blocks": lambda tensor: tensor.to_sparse_bsr((2, 2)),
    "quantized": lambda tensor: torch.quantize_per_tensor(tensor.float(), 0.5, 3, torch.qint8),
    "rows with gradients": lambda tensor: list(tensor.requires_grad_()),
    "rows of bfloat16": lambda tensor: list(tensor.bfloat16()),
    "lists of scalars": lambda tensor: [list(row) for row in tensor.requires_grad_()],
    "parameters as rows": lambda tensor: torch.nn.ParameterList(list(tensor)),
}


def dense(result):
    return result.to_dense() if torch.is_tensor(result) else result


@pytest.mark.parametrize("name", FORMS)
def test_every_form_gives_the_arrays_results(name):
    given = FORMS[name](torch.tensor(A))
    for function in (ci.corr_index, ci.correlation, ci.align, ci.amari_index):
        assert_allclose(dense(function(B, given)), function(B, A), rtol=1e-12, atol=1e-15)
    assert A[ci.assign(given)].sum() == A[ci.assign(A)].sum()
    assert_array_equal(dense(ci.match(B, A).apply(given)), ci.match(B, A).apply(A))


@pytest.mark.parametrize("name", ["hybrid", "sparse bfloat16", "csr", "csc", "blocks", "quantized"])
def test_components_in_rows(name):
    given = FORMS[name](torch.tensor(A.T).contiguous())
    for function in (ci.corr_index, ci.correlation, ci.amari_index):
        assert_allclose(function(B.T, given, axis=0), function(B, A), rtol=1e-12, atol=1e-15)
    aligned = ci.align(B.T, given, axis=0)
    assert_allclose(dense(aligned), ci.align(B, A).T, rtol=1e-12, atol=1e-15)
    assert name == "quantized" or aligned.layout == given.layout
    found = ci.match(B.T, given, axis=0)
    assert_array_equal(dense(found.apply(given, axis=0)), ci.match(B, A).apply(A).T)


@pytest.mark.parametrize("axis", [0, 1, -1])
@pytest.mark.parametrize(
    "form", [torch.Tensor.requires_grad_, torch.Tensor.bfloat16, torch.Tensor.to_sparse]
)
def test_maps(axis, form):
    def as_maps(matrix):
        return np.moveaxis(matrix.reshape(2, 3, 4), -1, axis)

    known, found = (form(torch.tensor(as_maps(matrix))) for matrix in (B, A))
    assert_array_equal(ci.match(known, found, axis=axis).b, ci.match(B, A).b)
    aligned = dense(ci.align(known, found, axis=axis))
    assert_allclose(aligned, as_maps(ci.align(B, A)), rtol=1e-6, atol=1e-12)


def test_complex32():
    given = torch.tensor(A + 1j * B).to(torch.complex32)
    assert ci.corr_index(given, A + 1j * B) < 1e-28
    assert ci.corr_index(given.conj(), A - 1j * B) < 1e-28


def test_an_embeddings_gradient_stays_sparse():
    rows = torch.tensor([[5, 3_000_000_000, 5]])
    shape = (4_000_000_000, 4)
    gradient = torch.sparse_coo_tensor(rows, torch.tensor(B[:3]), shape, check_invariants=True)
    used = np.stack([B[0] + B[2], B[1]])
    assert_allclose(ci.correlation(gradient, gradient), ci.correlation(used, used), atol=1e-15)


def test_a_parameter_list_of_matrices_is_a_cp_model():
    factors = torch.nn.ParameterList([torch.tensor(A), torch.tensor(B)])
    weights = torch.nn.Parameter(torch.tensor([1.0, 2, 3, 4]))
    assert ci.corr_index(factors, [A, B]) == 0
    assert ci.match((weights, factors), ([1, 2, 3, 4], [A, B]), weight_penalty=True).score == 1
    assert_allclose(ci.align([A[:, ::-1], B[:, ::-1]], factors), [A[:, ::-1], B[:, ::-1]])
    assert ci.pairwise([factors, factors]).max() == 0


@pytest.mark.parametrize("form", ["hybrid", "sparse bfloat16", "csr", "csc", "blocks"])
def test_sparse_tensors_give_sparse_results_in_their_layout(form):
    a, b = (FORMS[form](torch.tensor(values)) for values in (A, B))
    for call in (
        ci.align,
        lambda a, b: ci.align([A, a], [B, b])[1],
        lambda a, b: ci.match(a, b).apply(b),
        lambda a, b: ci.consensus([a, b]).mean,
        lambda a, b: ci.consensus([a, b]).aligned[1],
    ):
        found = call(a, b)
        assert found.layout == b.layout
        assert_allclose(found.to_dense(), call(A, B), rtol=1e-6, atol=1e-12)

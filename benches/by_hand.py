"""What a user would write in NumPy and SciPy, in place of the calls that `calls` times."""

from collections.abc import Iterable, Sequence
from functools import reduce

import numpy as np
from scipy import optimize, sparse, special
from scipy.optimize import linear_sum_assignment
from scipy.stats import rankdata
from workloads import Matrix, Pair


def unit(x: Matrix) -> Matrix:
    return x / np.linalg.norm(x, axis=-2, keepdims=True)


def cosines(a: Matrix, b: Matrix) -> Matrix:
    left = unit(a).swapaxes(-1, -2)
    return (left.conj() if left.dtype.kind == "c" else left) @ unit(b)


def pearson(a: Matrix, b: Matrix) -> Matrix:
    return cosines(a - a.mean(-2, keepdims=True), b - b.mean(-2, keepdims=True))


def spearman(a: Matrix, b: Matrix) -> Matrix:
    return pearson(rankdata(a, axis=-2), rankdata(b, axis=-2))


def congruences(a: Sequence[Matrix], b: Sequence[Matrix]) -> Matrix:
    return reduce(np.multiply, map(cosines, a, b))


def sparse_norms(x: sparse.csc_array) -> Matrix:
    return np.sqrt(x.multiply(x).sum(0))


def sparse_cosines(a: sparse.csc_array, b: sparse.csc_array) -> Matrix:
    return (a.T @ b).toarray() / sparse_norms(a)[:, None] / sparse_norms(b)


def cosines_of_chunks(chunks: Iterable[Pair]) -> Matrix:
    products = squares_a = squares_b = 0
    for a, b in chunks:
        products = products + a.T @ b
        squares_a = squares_a + np.einsum("ij,ij->j", a, a)
        squares_b = squares_b + np.einsum("ij,ij->j", b, b)
    return products / np.sqrt(np.outer(squares_a, squares_b))


def index(correlations: Matrix) -> Matrix:
    sizes = np.abs(correlations)
    return 1 - np.concatenate([sizes.max(-1), sizes.max(-2)], -1).mean(-1)


def nearest(correlations: Matrix) -> Pair:
    sizes = np.abs(correlations)
    return sizes.argmax(1), sizes.argmax(0)


def best_few(similarities: Matrix, count: int) -> Matrix:
    """Each row's best columns, the best first."""
    chosen = np.argpartition(-similarities, count, axis=1)[:, :count]
    order = np.argsort(-np.take_along_axis(similarities, chosen, 1), axis=1)
    return np.take_along_axis(chosen, order, 1)


def mutual_pairs(similarities: Matrix, count: int) -> Pair:
    is_chosen = np.zeros((2, *similarities.shape), bool)
    np.put_along_axis(is_chosen[0], best_few(similarities, count), True, 1)
    np.put_along_axis(is_chosen[1].T, best_few(similarities.T, count), True, 1)
    return np.nonzero(is_chosen[0] & is_chosen[1])


def best_total(similarities: Matrix) -> Matrix:
    """The partner of each row, in a matrix or in each item of a batch."""
    if similarities.ndim > 2:
        return np.array([linear_sum_assignment(item, True)[1] for item in similarities])
    return linear_sum_assignment(similarities, True)[1]


def partners(correlations: Matrix) -> Matrix:
    return best_total(np.abs(correlations))


def partners_above(correlations: Matrix, threshold: float) -> Matrix:
    sizes = np.abs(correlations)
    sizes[sizes < threshold] = 0
    rows, columns = linear_sum_assignment(sizes, True)
    return columns[sizes[rows, columns] > 0]


def partners_with_penalty(a: Matrix, b: Matrix) -> Matrix:
    of_a, of_b = np.linalg.norm(a, axis=0)[:, None], np.linalg.norm(b, axis=0)
    return partners(a.T @ b / np.maximum(of_a, of_b) ** 2)


def greedy_partners(correlations: Matrix, columns: Iterable[int]) -> Matrix:
    sizes, found = np.abs(correlations), np.empty(len(correlations), int)
    for column in columns:
        row = sizes[:, column].argmax()
        found[row], sizes[row] = column, -1
    return found


def largest_first(correlations: Matrix) -> Matrix:
    sizes, found = np.abs(correlations), np.empty(len(correlations), int)
    for _ in found:
        row, column = divmod(sizes.argmax(), len(found))
        found[row], sizes[row], sizes[:, column] = column, -1, -1
    return found


def linear_program(correlations: Matrix) -> Matrix:
    count = len(correlations)
    eye, ones = sparse.identity(count), np.ones((1, count))
    sums = sparse.vstack([sparse.kron(eye, ones), sparse.kron(ones, eye)])
    result = optimize.linprog(-np.abs(correlations).ravel(), A_eq=sums, b_eq=np.ones(2 * count))
    return result.x.reshape(count, count).argmax(1)


def aligned(a: Matrix, b: Matrix) -> Matrix:
    """`b` in the order, phases and norms of `a`, for two matrices or two batches."""
    norms, b = np.linalg.norm(a, axis=-2, keepdims=True), unit(b)
    correlations = (a / norms).conj().swapaxes(-1, -2) @ b
    order = partners(correlations)[..., None, :]
    chosen = np.take_along_axis(correlations.swapaxes(-1, -2), order, -2)
    return np.take_along_axis(b, order, -1) * (norms * np.abs(chosen) / chosen)


def sparse_aligned(a: sparse.csc_array, b: sparse.csc_array) -> sparse.csc_array:
    products, of_a, of_b = (a.T @ b).toarray(), sparse_norms(a), sparse_norms(b)
    order = partners(products / of_a[:, None] / of_b)
    signs = np.sign(products[np.arange(len(order)), order])
    return b[:, order] @ sparse.diags_array(signs * of_a / of_b[order])


def gains(a: Matrix, b: Matrix) -> Matrix:
    a, b = unit(a), unit(b)
    is_square = a.shape[-1] == a.shape[-2]
    return np.linalg.solve(a, b) if is_square else np.linalg.lstsq(a, b)[0]


def amari(s: Matrix, power: int = 1) -> Matrix:
    sizes = np.abs(s) ** power
    return sum((sizes.sum(axis) / sizes.max(axis) - 1).sum(-1) for axis in (-1, -2))


def comon(s: Matrix) -> Matrix:
    sizes = np.abs(s)
    squares = sizes**2
    terms = ((sizes.sum(axis) - 1) ** 2 + np.abs(squares.sum(axis) - 1) for axis in (-1, -2))
    return sum(term.sum(-1) for term in terms)


def minimum_distance(s: Matrix) -> Matrix:
    squares, count = np.abs(s) ** 2, s.shape[-1]
    shares = squares / squares.sum(-1, keepdims=True)
    total = np.take_along_axis(shares, best_total(shares)[..., None], -1).sum((-1, -2))
    return np.sqrt((count - total) / (count - 1))


def divergence(x: Matrix, model: Matrix, beta: float) -> float:
    if beta == 0:
        ratios = x / model
        return (ratios - np.log(ratios)).sum() - x.size
    if beta == 1:
        return special.kl_div(x, model).sum()
    powers = model ** (beta - 1)
    total = (x**beta).sum() + (beta - 1) * np.vdot(powers, model) - beta * np.vdot(powers, x)
    return total / (beta * (beta - 1))


def at_entries(pattern: sparse.coo_array, w: Matrix, h: Matrix) -> Matrix:
    return np.einsum("ij,ij->i", w[pattern.row], h.T[pattern.col])


def sparse_l1(x: sparse.csr_array, w: Matrix, h: Matrix) -> float:
    entries = x.tocoo()
    model = at_entries(entries, w, h)
    return (np.abs(entries.data - model) - model).sum() + w.sum(0) @ h.sum(1)


def norm_under_sparse_weights(x: Matrix, w: Matrix, h: Matrix, weights: sparse.csr_array) -> float:
    entries = weights.tocoo()
    return np.linalg.norm(entries.data * (x[entries.row, entries.col] - at_entries(entries, w, h)))


def factorization_errors(x: Matrix, w: Matrix, h: Matrix, w0: Matrix, h0: Matrix) -> list[float]:
    """For positive factors, whose signs need no aligning."""
    model, order = w @ h, partners(congruences([w0, h0.T], [w, h.T]))
    scales = np.linalg.norm(w0, axis=0) / np.linalg.norm(w, axis=0)[order]
    w, h = w[:, order] * scales, h[order] / scales[:, None]
    return [np.linalg.norm(error) for error in (x - model, w0 @ h0 - model, w0 - w, h0 - h)]

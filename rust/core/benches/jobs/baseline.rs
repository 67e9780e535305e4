//! The steps from which the baselines are made. They check nothing, and allow for no dead component.

use corrindex::ndarray::{Array1, Array2, ArrayRef1, ArrayRef2, Axis};
use pathfinding::kuhn_munkres::kuhn_munkres;
use pathfinding::matrix::Matrix;

pub const NDARRAY: &str = "ndarray";
pub const PATHFINDING: &str = "pathfinding";
pub const BOTH: &str = "ndarray, pathfinding";

/// `kuhn_munkres` takes only numbers with a total order, so gains become multiples of this.
const RESOLUTION: f64 = 1e-12;

pub fn norms(set: &ArrayRef2<f64>) -> Array1<f64> {
    (set * set).sum_axis(Axis(0)).sqrt()
}

pub fn frobenius_norm(matrix: &ArrayRef2<f64>) -> f64 {
    matrix.fold(0.0, |sum, x| sum + x * x).sqrt()
}

pub fn unit_columns(set: &ArrayRef2<f64>) -> Array2<f64> {
    set * &*norms(set).recip()
}

pub fn cosines(a: &ArrayRef2<f64>, b: &ArrayRef2<f64>) -> Array2<f64> {
    unit_columns(a).t().dot(&unit_columns(b))
}

/// The largest modulus in each row, and in each column.
pub fn peaks(matrix: &ArrayRef2<f64>) -> (Array1<f64>, Array1<f64>) {
    let raised = |peak: f64, value: &f64| peak.max(value.abs());
    let of_rows = matrix.map_axis(Axis(1), |row| row.fold(0.0, raised));
    (of_rows, matrix.fold_axis(Axis(0), 0.0, |&peak, value| raised(peak, value)))
}

pub fn index_of(cosines: &ArrayRef2<f64>) -> f64 {
    let (of_rows, of_columns) = peaks(cosines);
    1.0 - (of_rows.sum() + of_columns.sum()) / (of_rows.len() + of_columns.len()) as f64
}

pub fn amari_index(matrix: &ArrayRef2<f64>) -> f64 {
    let (moduli, (of_rows, of_columns)) = (matrix.abs(), peaks(matrix));
    (moduli.sum_axis(Axis(1)) / of_rows - 1.0).sum()
        + (moduli.sum_axis(Axis(0)) / of_columns - 1.0).sum()
}

/// The places of the `k` largest moduli, the largest first.
pub fn top(values: &ArrayRef1<f64>, k: usize) -> Vec<usize> {
    let mut places = Vec::from_iter(0..values.len());
    let descending = |&i: &usize, &j: &usize| values[j].abs().total_cmp(&values[i].abs());
    places.select_nth_unstable_by(k - 1, descending);
    places[..k].sort_unstable_by(descending);
    places[..k].to_vec()
}

/// The `gains` as `pathfinding` takes them.
pub fn integer_gains(gains: &ArrayRef2<f64>) -> Matrix<i64> {
    let integers = gains.iter().map(|gain| (gain / RESOLUTION) as i64).collect();
    Matrix::from_vec(gains.nrows(), gains.ncols(), integers).expect("the sizes agree")
}

/// Each row's partner in the matching with the largest total of the moduli of some `cosines`.
pub fn partners(cosines: &ArrayRef2<f64>) -> Vec<usize> {
    kuhn_munkres(&integer_gains(&cosines.abs())).1
}

/// The mean similarity of the pairs of that matching.
pub fn score(cosines: &ArrayRef2<f64>) -> f64 {
    let pairs = partners(cosines).into_iter().enumerate();
    pairs.map(|pair| cosines[pair].abs()).sum::<f64>() / cosines.nrows() as f64
}

/// The columns of `b` that these `partners` name, with the signs and norms of those of `a`.
pub fn rearranged(a: &ArrayRef2<f64>, b: &ArrayRef2<f64>, partners: &[usize]) -> Array2<f64> {
    let reordered = b.select(Axis(1), partners);
    let signs = (a * &*reordered).sum_axis(Axis(0)).signum();
    let factors = signs * norms(a) / norms(&reordered);
    reordered * factors
}

pub fn aligned(a: &ArrayRef2<f64>, b: &ArrayRef2<f64>) -> Array2<f64> {
    rearranged(a, b, &partners(&cosines(a, b)))
}

//! The orthogonal Procrustes problem: the rotation that brings one matrix nearest to another.

use nalgebra::DMatrix;
use ndarray::linalg::general_mat_mul;
use ndarray::{Array2, ArrayView2, ArrayViewMut2, Axis};

use crate::error::{Error, Result};
use crate::input::Number;
use crate::input::{Components, Matrix, Numbers, check_matrices, row_major, with_view};
use crate::product::comparison::Comparison;
use crate::product::set::{Set, Zeros};
use crate::product::similarity::Sign;
use crate::reduce::cost::rule::longest;
use crate::reduce::everything::write_correlations;
use crate::runtime::context::Context;
use crate::runtime::memory::{collect, filled_table, has_room_for};
use crate::tuning::ALIGNED_VALUES_PER_JOB;

/// The decomposition takes two or three steps for each singular value, so this many mean failure.
const MOST_STEPS_PER_SINGULAR_VALUE: usize = 300;
/// Up to this angle, two terms of the exponential series make a rotation that is exact to rounding.
const LARGEST_CORRECTION: f64 = 1e-5;
/// The decomposition holds no more than this many matrices at once.
const MATRICES_IN_A_DECOMPOSITION: usize = 10;

/// The one dense matrix of a `model` that is to be rotated.
pub(crate) fn dense_matrix<'a>(model: &Components<'a>) -> Result<Matrix<'a>> {
    let fault = match model.as_matrix() {
        Some(Numbers::Dense(matrix)) => return Ok(matrix),
        Some(_) => "a rotation fills a sparse matrix, so it needs dense ones",
        None => "a rotation is for matrices, as it would change the tensor of a CP model",
    };
    Err(Error::InvalidArgument(fault.into()))
}

/// Fails unless `matrix` can be rotated onto `target`.
pub(crate) fn check_rotatable(target: Matrix, matrix: Matrix) -> Result<()> {
    check_matrices(target.dim(), matrix.dim())?;
    let fault = if target.is_complex() || matrix.is_complex() {
        "a rotation is for real matrices, not complex ones".into()
    } else if target.dim() != matrix.dim() {
        let (a, b) = (target.dim().1, matrix.dim().1);
        format!("a rotation needs as many components in each set, but A has {a} and B has {b}")
    } else {
        return Ok(());
    };
    Err(Error::InvalidArgument(fault))
}

/// The orthogonal `Q` for which `matrix Q` is nearest to `target` (Schönemann, 1966). Both must be
/// [rotatable](check_rotatable).
pub(crate) fn procrustes(context: Context, target: Matrix, matrix: Matrix) -> Result<Array2<f64>> {
    let count = matrix.dim().1;
    let sets = [target, matrix].map(Components::from);
    let comparison = Comparison::new(context, &sets[0], &sets[1], Zeros::Dead)?;
    let product = comparison.product(Sign::Kept);
    let mut cosines = filled_table(0.0, count, count)?;
    write_correlations(context, product, &mut cosines, |cosine| cosine.re)?;
    // The decomposition's own allocations would abort the process if they failed.
    let bytes = MATRICES_IN_A_DECOMPOSITION * size_of_val(&cosines[..]);
    if count > 64 && !has_room_for(bytes) {
        return Err(Error::OutOfMemory { bytes: bytes as u128 });
    }

    let (target_norms, norms) = (relative_norms(product.rows)?, relative_norms(product.columns)?);
    let cross_product = DMatrix::from_fn(count, count, |column, of_target| {
        cosines[of_target * count + column] * norms[column] * target_norms[of_target]
    });
    let most_steps = MOST_STEPS_PER_SINGULAR_VALUE * count;
    let svd = cross_product.clone().try_svd_unordered(true, true, 5.0 * f64::EPSILON, most_steps);
    let Some((left, right)) = svd.and_then(|svd| svd.u.zip(svd.v_t)) else {
        let message = "the singular value decomposition of a rotation did not converge";
        return Err(Error::InvalidArgument(message.into()));
    };
    let nearly_diagonal = left.transpose() * cross_product * right.transpose();
    let rotation = left * correction(&nearly_diagonal) * right;
    Ok(Array2::from_shape_fn((count, count), |entry| rotation[entry]))
}

/// The small rotation that makes a `nearly_diagonal` matrix symmetric, by one step of Newton's method.
///
/// Where singular values are close together, as they are for orthonormal loadings, the decomposition
/// leaves errors of 1e-9 beside the diagonal. This takes their effect on the rotation away.
fn correction(nearly_diagonal: &DMatrix<f64>) -> DMatrix<f64> {
    let count = nearly_diagonal.nrows();
    let angles = DMatrix::from_fn(count, count, |i, j| {
        let asymmetry = nearly_diagonal[(i, j)] - nearly_diagonal[(j, i)];
        let angle = asymmetry / (nearly_diagonal[(i, i)] + nearly_diagonal[(j, j)]);
        // Between two singular values of zero, any rotation is as good as another.
        if angle.abs() < LARGEST_CORRECTION { angle } else { 0.0 }
    });
    DMatrix::identity(count, count) + &angles * &angles / 2.0 + angles
}

/// The norms as shares of the largest, whose products cannot overflow. No scale changes a rotation.
fn relative_norms(set: &Set) -> Result<Vec<f64>> {
    let norms = || (0..set.count()).map(|at| set.magnitude(at));
    let largest = longest(norms());
    collect(norms().map(|norm| norm.over(largest)))
}

/// The real `matrix` times a `rotation`.
pub(crate) fn rotated(
    context: Context,
    matrix: Matrix,
    rotation: ArrayView2<f64>,
) -> Result<Array2<f64>> {
    let (rows, count) = matrix.dim();
    let mut out = row_major(0.0, (rows, count))?;
    let height = ALIGNED_VALUES_PER_JOB.div_ceil(count).max(count);
    let context = context.for_work(out.len() as f64 * (1.0 + count as f64 / 20.0));
    let bands = out.axis_chunks_iter_mut(Axis(0), height).enumerate();
    context.for_each(bands, |(): &mut (), (at, mut out): (usize, ArrayViewMut2<f64>)| {
        let rows = ndarray::Slice::from(at * height..at * height + out.nrows());
        if let Matrix::F64(view) = matrix {
            general_mat_mul(1.0, &view.slice_axis(Axis(0), rows), &rotation, 0.0, &mut out);
        } else {
            let band = with_view!(matrix, |view| {
                view.slice_axis(Axis(0), rows).mapv(|value| value.widen().re)
            });
            general_mat_mul(1.0, &band, &rotation, 0.0, &mut out);
        }
        if out.fold(true, |are_finite, value| are_finite & value.is_finite()) {
            return Ok(());
        }
        Err(Error::InvalidArgument("a rotated component is too large for its number type".into()))
    })?;
    Ok(out)
}

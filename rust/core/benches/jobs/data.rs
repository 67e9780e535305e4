//! Seeded inputs.

use corrindex::ndarray::{Array2, Array3, Axis, stack};
use fastrand::Rng;

/// Values between -1 and 1.
pub fn noise(rng: &mut Rng, shape: (usize, usize)) -> Array2<f64> {
    Array2::from_shape_simple_fn(shape, || rng.f64() + rng.f64() - 1.0)
}

pub fn shuffled_order(rng: &mut Rng, count: usize) -> Vec<usize> {
    let mut order = Vec::from_iter(0..count);
    rng.shuffle(&mut order);
    order
}

/// The columns of `truth` in this `order`, each moved by half its length, and with any sign.
pub fn noisy_copy_in(rng: &mut Rng, truth: &Array2<f64>, order: &[usize]) -> Array2<f64> {
    let signs = noise(rng, (1, truth.ncols())).signum();
    (0.5 * noise(rng, truth.dim()) + truth.select(Axis(1), order)) * signs
}

/// Like [`noisy_copy_in`], in any order.
pub fn noisy_copy(rng: &mut Rng, truth: &Array2<f64>) -> Array2<f64> {
    let order = shuffled_order(rng, truth.ncols());
    noisy_copy_in(rng, truth, &order)
}

/// The `matrices`, along a new first axis.
pub fn stacked(matrices: &[Array2<f64>]) -> Array3<f64> {
    let views = Vec::from_iter(matrices.iter().map(|matrix| matrix.view()));
    stack(Axis(0), &views).expect("they have one shape")
}

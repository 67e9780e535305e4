//! Every way to a residual, against the product multiplied out entry by entry.

use ndarray::{Array1, Array2, ShapeBuilder};
use num_complex::Complex64;

use super::stretch::Stretch;
use super::{Entry, Position, Residual};
use crate::ResidualOptions;
use crate::input::{CscMatrix, DataMatrix, Factorization};
use crate::kernel::simd::Backend;
use crate::runtime::context::{Context, Stage};
use crate::testing::{Generator, Probe};

const MEASURES: [Residual; 8] = [
    Residual::Frobenius,
    Residual::L1,
    Residual::Beta(2.0),
    Residual::Beta(1.0),
    Residual::Beta(0.0),
    Residual::Beta(1.5),
    Residual::Beta(0.3),
    Residual::Beta(-1.2),
];

/// Positive values, of which about this `share` are kept and the others are zero.
fn random(rng: &mut fastrand::Rng, shape: (usize, usize), share: f64) -> Array2<f64> {
    Array2::from_shape_simple_fn(shape, || if rng.f64() < share { 0.01 + rng.f64() } else { 0.0 })
}

fn naive(
    x: &Array2<f64>,
    y: &Array2<f64>,
    weights: Option<&Array2<f64>>,
    measure: Residual,
) -> f64 {
    let term = |(at, &x): ((usize, usize), &f64)| {
        let (y, weight) = (y[at], weights.map_or(1.0, |weights| weights[at]));
        match measure {
            _ if weight == 0.0 || x == y => 0.0,
            Residual::Frobenius => (weight * (x - y)).powi(2),
            Residual::L1 => (weight * (x - y)).abs(),
            Residual::Beta(0.0) => weight * (x / y - (x / y).ln() - 1.0),
            Residual::Beta(1.0) if x == 0.0 => weight * y,
            Residual::Beta(1.0) => weight * (x * (x / y).ln() - x + y),
            Residual::Beta(beta) => {
                let sum =
                    x.powf(beta) + (beta - 1.0) * y.powf(beta) - beta * x * y.powf(beta - 1.0);
                weight * sum / (beta * (beta - 1.0))
            }
        }
    };
    let sum: f64 = x.indexed_iter().map(term).sum();
    if measure == Residual::Frobenius { sum.sqrt() } else { sum }
}

/// The non-zeros of a matrix, by columns.
struct Compressed {
    rows: usize,
    starts: Vec<usize>,
    indices: Vec<u32>,
    values: Array1<f64>,
}

impl Compressed {
    fn of(matrix: ndarray::ArrayView2<f64>) -> Self {
        let (mut starts, mut indices, mut values) = (vec![0], Vec::new(), Vec::new());
        for column in matrix.columns() {
            for (row, &value) in column.indexed_iter().filter(|(_, value)| **value != 0.0) {
                indices.push(row as u32);
                values.push(value);
            }
            starts.push(indices.len());
        }
        Self { rows: matrix.nrows(), starts, indices, values: values.into() }
    }

    fn view(&self) -> CscMatrix<'_> {
        CscMatrix::new(self.rows, &self.starts, &self.indices, &self.values).unwrap()
    }
}

/// One matrix in each of the ways to store it.
struct Storages {
    row_major: Array2<f64>,
    column_major: Array2<f64>,
    by_columns: Compressed,
    by_rows: Compressed,
}

impl Storages {
    fn of(matrix: &Array2<f64>) -> Self {
        Self {
            row_major: matrix.clone(),
            column_major: Array2::from_shape_fn(matrix.dim().f(), |at| matrix[at]),
            by_columns: Compressed::of(matrix.view()),
            by_rows: Compressed::of(matrix.t()),
        }
    }

    fn all(&self) -> [DataMatrix<'_>; 4] {
        let by_rows = DataMatrix::ByRows(self.by_rows.view());
        [
            (&self.row_major).into(),
            (&self.column_major).into(),
            self.by_columns.view().into(),
            by_rows,
        ]
    }
}

#[track_caller]
fn assert_close(found: f64, expected: f64, tolerance: f64) {
    assert!(found == expected || (found / expected - 1.0).abs() <= tolerance, "{found} {expected}");
}

#[test]
fn every_storage_and_measure_agrees_with_the_naive_sum() {
    let rng = &mut fastrand::Rng::with_seed(0);
    let probe = Probe::forcing(&[Stage::StoredEntries], &[]);
    for (rows, columns, rank) in [(1, 1, 1), (70, 3, 9), (35, 520, 3), (26, 33, 270), (1100, 9, 8)]
    {
        let (w, h) = (random(rng, (rows, rank), 1.0), random(rng, (rank, columns), 1.0));
        let (model, y) = (Factorization::new(&w, &h), w.dot(&h));
        let share = if rank % 2 == 0 { 1.0 } else { 0.3 };
        let (x, mask) = (random(rng, y.dim(), share) * rank as f64, random(rng, y.dim(), 0.5));
        let (data, weights) = (Storages::of(&x), Storages::of(&mask));
        for measure in MEASURES {
            let expected = [None, Some(&mask)].map(|weights| naive(&x, &y, weights, measure));
            for context in Backend::available().map(|backend| probe.context(backend)) {
                for data in data.all() {
                    let size = |weights| {
                        context.residual_error(data, model, &ResidualOptions { measure, weights })
                    };
                    assert_close(size(None).unwrap(), expected[0], 1e-12);
                    let weights = weights.all()[rng.usize(..4)];
                    assert_close(size(Some(weights)).unwrap(), expected[1], 1e-12);
                }
            }
        }
    }
    assert!(probe.ran(Stage::StoredEntries));
}

#[test]
fn complex_factors_are_not_conjugated() {
    let mut generator = Generator::new(1, true);
    let (x, w, h) = (generator.noise(37, 41), generator.noise(37, 5), generator.noise(5, 41));
    let real_w = w.mapv(|value| value.re);
    let models = [
        (Factorization::new(&w, &h), w.dot(&h)),
        (Factorization::new(&real_w, &h), real_w.mapv(Complex64::from).dot(&h)),
    ];
    for (model, y) in models {
        let expected = (&x - &y).iter().map(|value| value.norm_sqr()).sum::<f64>().sqrt();
        for backend in Backend::available() {
            let context = Context::new().unwrap().with_backend(backend);
            let found = context.residual_error(
                &x,
                model,
                &ResidualOptions { measure: Residual::Frobenius, weights: None },
            );
            assert_close(found.unwrap(), expected, 1e-13);
        }
    }
}

#[test]
fn a_divergence_in_vectors_equals_that_of_single_entries_at_any_scale() {
    let rng = &mut fastrand::Rng::with_seed(2);
    let one = Array2::<f64>::ones((1, 1));
    for case in 0..3000 {
        let x = 2f64.powf(2090.0 * rng.f64() - 1070.0);
        let y = if case % 3 == 0 {
            2f64.powf(2090.0 * rng.f64() - 1070.0)
        } else {
            x * (0.1 + 0.8 * rng.f64())
        };
        let (x, y) = if case % 2 == 0 { (x, y) } else { (y, x) };
        let position = Position { row: 0, column: 0 };
        let entry = Entry { data: x.into(), model: y.into(), weight: 1.0, position };
        let (data, h) = (&one * x, &one * y);
        for measure in [Residual::Beta(0.0), Residual::Beta(1.0)] {
            let expected = measure.size_of([entry].into_iter()).unwrap();
            for backend in Backend::available() {
                let context = Context::new().unwrap().with_backend(backend);
                let found = context.residual_error(
                    &data,
                    Factorization::new(&one, &h),
                    &ResidualOptions { measure, weights: None },
                );
                // The single entry's difference of two large logarithms is the less accurate.
                assert_close(found.unwrap(), expected, 1e-11);
            }
        }
    }
}

#[test]
fn any_beta_in_vectors_equals_that_of_single_entries() {
    let rng = &mut fastrand::Rng::with_seed(6);
    for case in 0..6000 {
        let beta = [-2.5, -1e-9, 0.2, 0.5, 1.0 - 1e-9, 1.3, 4.0][case % 7];
        let (measure, is_moderate) = (Residual::Beta(beta), case % 2 == 0);
        let doublings = if is_moderate { 60.0 } else { 1000.0 };
        let mut value = || 2f64.powf(doublings * (2.0 * rng.f64() - 1.0));
        let (far, y) = (value(), value());
        let x = [far, y * 1.1, y * 0.6, y, 0.0][case % 5];
        let position = Position { row: 0, column: 0 };
        let entry = Entry { data: x.into(), model: y.into(), weight: 1.0, position };
        let expected = measure.size_of([entry].into_iter()).unwrap();
        for backend in Backend::available() {
            let stretch = Stretch { data: &[x], model: &[y], weights: None };
            match stretch.ordinary_size(backend, measure) {
                Some(found) if expected < 1e-290 => assert!(found < 1e-289, "{beta} {x:e} {y:e}"),
                // Where a power overflows on the way, a single entry gives up.
                Some(found) if expected.is_infinite() => {
                    assert!(found > 1e280, "{beta} {x:e} {y:e}")
                }
                Some(found) => assert_close(found, expected, 1e-11),
                None => assert!(!is_moderate || expected.is_infinite(), "{beta} {x} {y}"),
            }
        }
    }
}

#[test]
fn complex_norms_hold_at_any_scale_and_under_weights() {
    let mut generator = Generator::new(7, true);
    let (x, w, h) = (generator.noise(37, 530), generator.noise(37, 5), generator.noise(5, 530));
    let weights = random(&mut fastrand::Rng::with_seed(7), x.dim(), 0.5);
    let distances = (&x - &w.dot(&h)).mapv(Complex64::norm) * &weights;
    let expected = [
        (Residual::L1, distances.sum()),
        (Residual::Frobenius, distances.mapv(|distance| distance * distance).sum().sqrt()),
    ];
    for scale in [1e-250, 1e-110, 1.0, 1e200] {
        let (x, w) = (x.mapv(|value| value * scale), w.mapv(|value| value * scale));
        let (model, weights) = (Factorization::new(&w, &h), Some((&weights).into()));
        for (measure, expected) in expected {
            let found = Context::new().unwrap().residual_error(
                &x,
                model,
                &ResidualOptions { measure, weights },
            );
            assert_close(found.unwrap() / scale, expected, 1e-13);
        }
    }
}

#[test]
fn a_close_sparse_fit_keeps_its_digits_at_any_scale() {
    let rng = &mut fastrand::Rng::with_seed(3);
    let (mut w, h) = (random(rng, (1100, 11), 0.05), random(rng, (11, 90), 0.05));
    let x = w.dot(&h);
    // An empty row of the data gains a faint component, which is then all of the residual.
    let empty = w.rows().into_iter().position(|row| row.sum() == 0.0).unwrap();
    w[[empty, 4]] = 1e-9;
    let faint = &h.row(4) * 1e-9;
    for backend in Backend::available() {
        for exponents in [[0, 0], [600, -600], [-500, 0], [100, 100], [480, 480]] {
            let probe = Probe::forcing(&[], &[]);
            let [w_scale, h_scale] = exponents.map(|exponent| 2f64.powi(exponent));
            let (w, h, x) = (&w * w_scale, &h * h_scale, &x * (w_scale * h_scale));
            let (model, sparse) = (Factorization::new(&w, &h), Compressed::of(x.view()));
            let size = |measure| {
                let context = probe.context(backend);
                context
                    .residual_error(
                        sparse.view(),
                        model,
                        &ResidualOptions { measure, weights: None },
                    )
                    .unwrap()
                    / (w_scale * h_scale)
            };
            assert_close(size(Residual::Frobenius), faint.dot(&faint).sqrt(), 1e-10);
            assert_close(size(Residual::Beta(1.0)), faint.sum(), 1e-13);
            assert_eq!(probe.ran(Stage::TwofoldSums), matches!(exponents, [0, 0] | [100, 100]));
        }
    }
}

#[test]
fn the_thread_count_changes_no_bit() {
    let rng = &mut fastrand::Rng::with_seed(4);
    let (w, h) = (random(rng, (1500, 12), 1.0), random(rng, (12, 600), 1.0));
    let data = Storages::of(&random(rng, (1500, 600), 0.1));
    for data in data.all() {
        for measure in [Residual::Frobenius, Residual::Beta(1.0)] {
            let [alone, together] = [1, 3].map(|threads| {
                let context = Context::new().unwrap().with_threads(threads);
                context.residual_error(
                    data,
                    Factorization::new(&w, &h),
                    &ResidualOptions { measure, weights: None },
                )
            });
            assert_eq!(alone.unwrap(), together.unwrap());
        }
    }
}

#[test]
fn an_error_names_the_entry_as_the_caller_counts() {
    let rng = &mut fastrand::Rng::with_seed(5);
    let (w, h) = (random(rng, (60, 2), 1.0), random(rng, (2, 600), 1.0));
    for (value, measure) in [(f64::NAN, Residual::Frobenius), (-1.0, Residual::Beta(1.0))] {
        let mut x = random(rng, (60, 600), 0.05);
        x[[41, 577]] = value;
        for data in Storages::of(&x).all() {
            let model = Factorization::new(&w, &h);
            let error = Context::new().unwrap().residual_error(
                data,
                model,
                &ResidualOptions { measure, weights: None },
            );
            assert!(error.unwrap_err().to_string().contains("row 41, column 577"));
        }
    }
}

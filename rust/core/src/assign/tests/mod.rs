//! Every path of the solver, on every back end, against brute force and its own certificate.
//! This file has the costs and the checks that the tests of the steps share.

mod changing;
mod dummies_and_plateaus;
mod every_path;
mod lanes;
mod limits;
mod methods;
mod reading;
mod refining;
mod searches;
mod sparse;
mod tiny;

use ndarray::{Array2, ArrayView2};
use proptest::prelude::*;

use super::costs::Row;
use super::*;
use crate::kernel::simd::Backend;
use crate::runtime::context::Stage::{self, *};
use crate::testing::{GREEDY_METHODS, Probe, greedy_pairs, least_total, seeded};
use crate::{Absent, AssignmentOptions, Error, Goal, Sparse};

const PATHS: [&[Stage]; 19] = [
    &[],
    &[Lists],
    &[Lists, ListsOfOne],
    &[Lists, Restart],
    &[Lists, ListsOfOne, Restart],
    &[Tiny],
    &[Plateau],
    &[Plateau, Lists, ListsOfOne],
    &[Tied, Lists, Restart],
    &[SampledPrices, Crowded],
    &[SampledPrices, Crowded, Lists, ListsOfOne],
    &[SampledPrices, Restart],
    &[SampledPrices, Restart, Lists],
    &[Dummies],
    &[Lists, ShortSearches],
    &[RowBids],
    &[RowBids, Plateau, Dummies],
    &[RowBids, SampledPrices, Restart],
    &[RowBids, SampledPrices, Stage::Capped],
];

fn probe(on: &[Stage]) -> Probe {
    Probe::forcing(
        on,
        &[
            Lists,
            ListsOfOne,
            Restart,
            Tiny,
            Plateau,
            Tied,
            SampledPrices,
            Crowded,
            Dummies,
            ShortSearches,
            RowBids,
            Stage::Capped,
        ],
    )
}

/// The portable back end, which comes last.
fn plainest_backend() -> Backend {
    Backend::available().last().unwrap()
}

/// Kinds of costs that make other solvers hang or go wrong. The last has forbidden pairs.
const KINDS: usize = 18;

fn costs(kind: usize, seed: u64, shape: (usize, usize)) -> Array2<f64> {
    let mut rng = fastrand::Rng::with_seed(seed);
    let points: Vec<[f64; 2]> = (0..shape.0 + shape.1).map(|_| [rng.f64(), rng.f64()]).collect();
    Array2::from_shape_fn(shape, |(i, j)| {
        let (p, q, x) = (points[i], points[shape.0 + j], rng.f64());
        match kind {
            0 => x,
            1 => (3.0 * x).floor(),
            2 => (i * j) as f64,
            3 => (p[0] - q[0]).hypot(p[1] - q[1]),
            4 => p[0] + q[0],
            5 => (3.0 * q[0]).floor() + 1e-12 * (4.0 * x).floor(),
            6 => 1e12 * (2.0 * q[0]).floor() + (5.0 * x).floor(),
            7 => points[(i % 3) * j % points.len()][0] + 1e-7 * x,
            8 => 2f64.powi(52) + (9.0 * x).floor(),
            9 => 10f64.powi(rng.i32(-20..20)),
            10 => {
                if rng.f64() < 0.7 {
                    1e9
                } else {
                    x
                }
            }
            11 => (2.0 * x - 1.0) * 1.7e308,
            12 => 1e-300 * x,
            13 => 2.5,
            14 => (p[0] - q[0]).hypot(p[1] - q[1]).min(0.2),
            // A plateau with costs on both sides of it.
            15 => {
                if (0.1..0.8).contains(&x) {
                    0.1
                } else {
                    x
                }
            }
            16 => (p[0] - q[0] + 1.0).powi(2) + (p[1] - q[1]).powi(2),
            _ => {
                if rng.f64() < 0.6 {
                    f64::INFINITY
                } else {
                    x - 0.5
                }
            }
        }
    })
}

/// Sums of these cannot overflow, and order as those of `costs` do.
fn shrunk(costs: &Array2<f64>) -> Array2<f64> {
    let is_huge = costs.iter().any(|cost| cost.is_finite() && cost.abs() > 1e295);
    costs * if is_huge { 2f64.powi(-44) } else { 1.0 }
}

/// The total of pairs that must be a complete matching, and the rounding it is allowed.
fn total(costs: ArrayView2<f64>, pairs: &[(usize, usize)]) -> (f64, f64) {
    assert_eq!(pairs.len(), costs.nrows().min(costs.ncols()));
    assert!(pairs.windows(2).all(|two| two[0].0 < two[1].0));
    let columns: std::collections::HashSet<_> = pairs.iter().map(|pair| pair.1).collect();
    assert_eq!(columns.len(), pairs.len());
    let size: f64 = pairs.iter().map(|&pair| costs[pair].abs()).sum();
    (pairs.iter().map(|&pair| costs[pair]).sum(), 4.0 * f64::EPSILON * size)
}

/// Solves, checks that the duals prove the answer, and returns its total and rounding.
fn certified(context: Context, costs: &Array2<f64>) -> (f64, f64) {
    let table = Table::new(context, costs.view(), 1.0, false).unwrap();
    let solution = solve(context, &table, Method::Optimal, f64::INFINITY).unwrap();
    let (pairs, costs) = (solution.pairs(false).unwrap(), shrunk(costs));
    let (Duals { rows, columns }, (total, rounding)) =
        (solution.duals.unwrap(), total(costs.view(), &pairs));
    for ((i, j), cost) in costs.indexed_iter() {
        let slack = cost - rows[i] - columns[j];
        let is_pair = solution.choices[i].column == j;
        assert!(
            slack >= -16.0 * rounding && (!is_pair || slack <= 16.0 * rounding),
            "{slack:e} at {i}, {j}"
        );
    }
    if !costs.is_square() {
        let is_free = |j: usize| pairs.iter().all(|pair| pair.1 != j);
        assert!(columns.iter().enumerate().all(|(j, &v)| v == 0.0 || v < 0.0 && !is_free(j)));
    }
    (total, rounding)
}

/// Small integers, in which some rows and columns, or some scattered cells, have one huge value.
/// Returns them, and the same costs with 10,000 for that value, which have the same optimum.
fn with_placeholders(seed: u64, shape: (usize, usize), huge: f64) -> [Array2<f64>; 2] {
    let mut rng = fastrand::Rng::with_seed(seed);
    let [of_rows, of_columns, of_cells] =
        [0.4, 0.4, 0.9].map(|most| most * f64::from(rng.u8(..3)) / 2.0);
    let rows: Vec<_> = (0..shape.0).map(|_| rng.f64() < of_rows).collect();
    let columns: Vec<_> = (0..shape.1).map(|_| rng.f64() < of_columns).collect();
    let values = [2, 100][rng.usize(..2)];
    let modest = Array2::from_shape_fn(shape, |(i, j)| {
        let is_huge = rows[i] || columns[j] || rng.f64() < of_cells;
        if is_huge { 1e4 * huge.signum() } else { f64::from(rng.i32(0..values) - values / 2) }
    });
    [modest.mapv(|cost| if cost.abs() == 1e4 { huge } else { cost }), modest]
}

/// The same costs by rows, by columns, and with gaps between them.
fn layouts<T: Clone>(costs: &Array2<T>) -> [Array2<T>; 3] {
    let by_columns = costs.t().as_standard_layout().into_owned().reversed_axes();
    let doubled = Array2::from_shape_fn((costs.nrows(), 2 * costs.ncols()), |(i, j)| {
        costs[[i, j / 2]].clone()
    });
    [costs.clone(), by_columns, doubled.slice_move(ndarray::s![.., ..;2])]
}

/// Each row has a clear partner on the diagonal, but every hundredth would rather have its neighbor's.
fn with_few_rivals(shape: (usize, usize)) -> Array2<f64> {
    let mut costs = costs(0, 1, shape) + 1.0;
    costs.diag_mut().fill(0.2);
    for row in (1..shape.0).step_by(100) {
        (costs[[row, row - 1]], costs[[row - 1, row]]) = (0.1, 0.9);
    }
    costs
}

/// Checks the pairs under a `limit` against the certified optimum of the capped `costs`, and returns
/// what ran.
fn solves_under_limit(costs: &Array2<f64>, limit: f64) -> Probe {
    let (least, rounding) = certified(Context::new().unwrap(), &costs.mapv(|cost| cost.min(limit)));
    let probe = Probe::default();
    let context = probe.context(Backend::selected().unwrap());
    let pairs = context
        .linear_sum_assignment(costs.view(), AssignmentOptions::default().with_limit(limit))
        .unwrap();
    assert!(pairs.iter().all(|&pair| costs[pair] < limit));
    let exits = (costs.nrows() - pairs.len()) as f64 * limit;
    let total = pairs.iter().map(|&pair| costs[pair]).sum::<f64>() + exits;
    assert!((total - least).abs() <= 16.0 * rounding, "{total} {least}");
    probe
}

//! Numbers by which runs are put in an order of their own, so that their given order has no effect.

use std::cmp::Reverse;
use std::ops::AddAssign;

use ndarray::Array2;
use num_complex::Complex64;

use super::run::Run;
use crate::error::Result;
use crate::input::row_major;
use crate::runtime::memory::collect;

/// Sums that differ by less than this may differ by rounding alone.
const TIED_SUMS: f64 = 1e-9;

/// The sizes of the products of a run's unit columns with two fixed vectors, the *probes*. It depends
/// on neither the order of the columns, nor their signs, phases or scales.
#[derive(Clone, Copy, Default)]
pub(super) struct Key {
    /// For a vector of ones, which gives the same for any order of the rows.
    pub sum: f64,
    /// For a vector that is unrelated to any data. It settles ties, as among centred columns.
    pub tie_break: f64,
}

impl Key {
    /// That of one column, from its `products` with the probes and its `norm`.
    pub fn of_column(products: [Complex64; 2], norm: f64) -> Self {
        let [sum, tie_break] = products.map(|product| product.norm_sqr().sqrt() / norm);
        Self { sum, tie_break }
    }
}

impl AddAssign for Key {
    fn add_assign(&mut self, other: Self) {
        self.sum += other.sum;
        self.tie_break += other.tie_break;
    }
}

/// The entries of the probes in one `row`.
pub(super) fn probes(row: usize) -> [f64; 2] {
    [1.0, fastrand::Rng::with_seed(row as u64).f64() - 0.5]
}

/// The probes, as columns of this many `rows`.
pub(super) fn probe_matrix(rows: usize) -> Result<Array2<f64>> {
    let mut matrix = row_major(0.0, (rows, 2))?;
    matrix.indexed_iter_mut().for_each(|((row, at), value)| *value = probes(row)[at]);
    Ok(matrix)
}

/// The `runs` in the order of their keys, after those that have more components.
pub(super) fn order_by_keys(runs: &[Run]) -> Result<Vec<usize>> {
    let mut keyed =
        collect(runs.iter().enumerate().map(|(at, run)| (run.live.len(), run.key, at)))?;
    // No key is negative, so their bits are in the order of their values.
    keyed.sort_unstable_by_key(|&(rank, key, at)| (Reverse(rank), key.sum.to_bits(), at));
    let are_tied = |(rank, key, _): &(usize, Key, usize),
                    (next_rank, next, _): &(usize, Key, usize)| {
        rank == next_rank && next.sum - key.sum < TIED_SUMS
    };
    for tied in keyed.chunk_by_mut(are_tied) {
        tied.sort_unstable_by_key(|&(_, key, at)| (key.tie_break.to_bits(), at));
    }
    collect(keyed.iter().map(|&(_, _, at)| at))
}

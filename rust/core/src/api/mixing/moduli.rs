//! The matrix `P = |S|`, and the sums over its rows and columns.
//!
//! Every pass goes along the rows, with a running total for each column. The order of the sums is
//! fixed, so every back end gives the same bits.

use super::stack::{check_now_and_then, copy_rows};
use crate::error::{Error, Place, Result};
use crate::input::{Element, Matrix, with_view};
use crate::kernel::simd::dispatch;
use crate::runtime::context::Context;
use crate::runtime::memory::reserve;

/// A row is reduced in this many interleaved parts, so that no step waits for the one before.
const LANES: usize = 8;

/// The moduli of one matrix. Its memory serves each item of a batch in turn.
#[derive(Default)]
pub(super) struct Moduli {
    /// Row after row.
    values: Vec<f64>,
    row_peaks: Vec<f64>,
    column_peaks: Vec<f64>,
    /// Room for two running totals for each column.
    totals: Vec<f64>,
}

impl Moduli {
    /// Takes the moduli of `s`, and finds the largest of each row and column.
    pub fn read(&mut self, context: Context, s: Matrix) -> Result<()> {
        dispatch!(context.backend, |_simd| self.read_rows(context, s))
    }

    #[inline(always)]
    fn read_rows(&mut self, context: Context, s: Matrix) -> Result<()> {
        let (place, (rows, columns)) = (Place::Argument("S"), s.dim());
        if rows == 0 || columns == 0 {
            return Err(Error::Empty { place, shape: (rows, columns) });
        }
        set_to_zeros(&mut self.values, rows * columns)?;
        set_to_zeros(&mut self.row_peaks, rows)?;
        set_to_zeros(&mut self.column_peaks, columns)?;
        with_view!(s, |view| copy_rows(view, &mut self.values, columns, modulus));
        for (row, values) in self.values.chunks_exact(columns).enumerate() {
            check_now_and_then(context, row)?;
            self.row_peaks[row] = raise_peaks(values, &mut self.column_peaks)
                .map_err(|column| Error::NotFinite { place, row, column })?;
        }
        Ok(())
    }

    pub fn shape(&self) -> (usize, usize) {
        (self.row_peaks.len(), self.column_peaks.len())
    }

    pub fn is_square(&self) -> bool {
        self.row_peaks.len() == self.column_peaks.len()
    }

    /// The largest entry of the weakest row or column.
    pub fn least_peak(&self) -> f64 {
        self.row_peaks.iter().chain(&self.column_peaks).copied().fold(f64::INFINITY, smaller)
    }

    /// Over all rows and columns, the sum of `power(x / peak)` for each entry but the peak itself.
    ///
    /// Adding the peak's 1 and taking it off again would lose the digits of a small index.
    pub fn beside_peaks(&mut self, context: Context, power: impl Fn(f64) -> f64) -> Result<f64> {
        dispatch!(context.backend, |_simd| self.add_beside_peaks(context, &power))
    }

    #[inline(always)]
    fn add_beside_peaks(&mut self, context: Context, power: impl Fn(f64) -> f64) -> Result<f64> {
        let columns = self.column_peaks.len();
        set_to_zeros(&mut self.totals, 2 * columns)?;
        let (largest_so_far, others) = self.totals.split_at_mut(columns);
        let mut of_rows = 0.0;
        for (row, values) in self.values.chunks_exact(columns).enumerate() {
            check_now_and_then(context, row)?;
            let peak = self.row_peaks[row];
            let ties = sum(values, |x| f64::from(x == peak)) - 1.0;
            of_rows += ties + sum(values, |x| power(if x < peak { x } else { 0.0 } / peak));

            let totals = largest_so_far.iter_mut().zip(others.iter_mut());
            for ((largest, others), (x, peak)) in totals.zip(values.iter().zip(&self.column_peaks))
            {
                let term = power(x / peak);
                *others += smaller(*largest, term);
                *largest = larger(*largest, term);
            }
        }
        Ok(of_rows + sum(others, |total| total))
    }

    /// Over all rows and columns, the sum of `(sum(P) - 1)² + |sum(P²) - 1|`.
    pub fn comon(&mut self, context: Context) -> Result<f64> {
        let term = |sum: f64, squares: f64| (sum - 1.0).powi(2) + (squares - 1.0).abs();
        let columns = self.column_peaks.len();
        set_to_zeros(&mut self.totals, 2 * columns)?;
        let (sums, squares) = self.totals.split_at_mut(columns);
        let mut of_rows = 0.0;
        for (row, values) in self.values.chunks_exact(columns).enumerate() {
            check_now_and_then(context, row)?;
            of_rows += term(sum(values, |x| x), sum(values, |x| x * x));
            for ((sum, squares), x) in sums.iter_mut().zip(squares.iter_mut()).zip(values) {
                *sum += x;
                *squares += x * x;
            }
        }
        let of_columns = sums.iter().zip(squares.iter()).map(|(&sum, &squares)| term(sum, squares));
        Ok(of_rows + of_columns.sum::<f64>())
    }

    /// Replaces each entry by its square's share of its row's squares, and returns them all.
    pub fn shares_of_squares(&mut self) -> &mut [f64] {
        let rows = self.values.chunks_exact_mut(self.column_peaks.len());
        for (values, peak) in rows.zip(&self.row_peaks) {
            // Dividing by the peak first keeps the squares in range.
            values.iter_mut().for_each(|x| *x = (*x / peak).powi(2));
            let total = sum(values, |square| square);
            values.iter_mut().for_each(|square| *square /= total);
        }
        &mut self.values
    }
}

fn set_to_zeros(values: &mut Vec<f64>, count: usize) -> Result<()> {
    values.clear();
    if values.capacity() < count {
        reserve(values, count)?;
    }
    values.resize(count, 0.0);
    Ok(())
}

/// The largest of one row's `moduli`, which also raise the `column_peaks`. The error is the place of
/// the first that is not finite.
#[inline(always)]
pub(in crate::api) fn raise_peaks(
    moduli: &[f64],
    column_peaks: &mut [f64],
) -> std::result::Result<f64, usize> {
    // Zero times a value is zero, unless that value is NaN or infinite.
    if sum(moduli, |x| 0.0 * x) != 0.0 {
        return Err(moduli.iter().take_while(|x| x.is_finite()).count());
    }
    for (peak, &x) in column_peaks.iter_mut().zip(moduli) {
        *peak = larger(*peak, x);
    }
    Ok(reduce(moduli, |x| x, larger))
}

pub(in crate::api) fn modulus<T: Element>(x: T) -> f64 {
    if T::PARTS == 1 { x.widen().re.abs() } else { x.widen().norm() }
}

/// Unlike `f64::max`, this makes no provision for NaN, and so is one instruction.
fn larger(x: f64, y: f64) -> f64 {
    if x > y { x } else { y }
}

fn smaller(x: f64, y: f64) -> f64 {
    if x < y { x } else { y }
}

/// The sum of each value's `term`.
#[inline(always)]
pub(super) fn sum(values: &[f64], term: impl Fn(f64) -> f64) -> f64 {
    reduce(values, term, |x, y| x + y)
}

/// Combines the values' terms, starting from zero.
#[inline(always)]
fn reduce(values: &[f64], term: impl Fn(f64) -> f64, combine: impl Fn(f64, f64) -> f64) -> f64 {
    let chunks = values.chunks_exact(LANES);
    let of_rest = chunks.remainder().iter().fold(0.0, |total, &x| combine(total, term(x)));
    if values.len() < LANES {
        return of_rest;
    }
    let mut lanes = [0.0; LANES];
    for chunk in chunks {
        for (lane, &x) in lanes.iter_mut().zip(chunk) {
            *lane = combine(*lane, term(x));
        }
    }
    lanes.into_iter().fold(of_rest, combine)
}

//! The greedy sweep over a matrix in memory: each column in turn takes its best free row.

use ndarray::{ArrayView2, Axis};

use super::row::Row;
use crate::error::{Error, Result};
use crate::kernel::simd::{DOUBLES, Simd, dispatch, prefetch};
use crate::runtime::context::{Context, spans};
use crate::runtime::memory::{Buffer, collect, filled, reserve};

/// The columns that are copied at once: four cache lines of each row.
const BAND: usize = 4 * DOUBLES;
/// How many rows ahead of the copy memory is asked for.
const LOOKAHEAD: usize = 2 * DOUBLES;

/// The pairs `(row, column)`, in ascending order, for finite `similarity`. The columns choose from
/// right to left if `reversed`.
///
/// A column is usually scattered in memory, so each band of columns is first copied, with only the
/// rows that are still free. On a square that reads half of the matrix.
pub(crate) fn sweep(
    context: Context,
    similarity: ArrayView2<f64>,
    reversed: bool,
) -> Result<Vec<(usize, usize)>> {
    let (rows, columns) = similarity.dim();
    let (count, mut pairs) = (rows.min(columns), Vec::new());
    reserve(&mut pairs, count)?;
    let (mut free, mut prices) = (collect(0..rows)?, filled(0.0, rows)?);
    let mut copy = Buffer::default();
    for turns in spans(count, BAND) {
        context.report(turns.start, count)?;
        let band = if reversed { columns - turns.end..columns - turns.start } else { turns };
        let stride = free.len().next_multiple_of(DOUBLES);
        let copy = copy.reuse(band.len() * stride)?;
        let view = similarity.slice_axis(Axis(1), band.clone().into());
        dispatch!(context.backend, |simd| gather(simd, view, &free, copy));
        for turn in 0..band.len() {
            let at = if reversed { band.len() - 1 - turn } else { turn };
            let column = Row { values: &copy[at * stride..][..free.len()], factor: -1.0 };
            let best = column.cheapest(context.backend, &prices);
            if !best.is_some() {
                return Err(Error::InputChanged);
            }
            pairs.push((free[best.column], band.start + at));
            prices[best.column] = f64::NEG_INFINITY;
        }
        let mut is_free = prices.iter().map(|&price| price == 0.0);
        free.retain(|_| is_free.next() == Some(true));
        prices.retain(|&price| price == 0.0);
    }
    pairs.sort_unstable();
    Ok(pairs)
}

/// Writes these `rows` of each column of `band` to `out`, one padded column after the other.
#[inline(always)]
fn gather<S: Simd>(simd: S, band: ArrayView2<f64>, rows: &[usize], out: &mut [f64]) {
    let stride = out.len() / band.ncols();
    if band.ncols() < BAND || band.stride_of(Axis(1)) != 1 {
        for (column, out) in band.columns().into_iter().zip(out.chunks_mut(stride)) {
            out.iter_mut().zip(rows).for_each(|(out, &row)| *out = column[row]);
        }
        return;
    }
    let vectors = |at: usize| {
        let row = band.index_axis_move(Axis(0), rows[at.min(rows.len() - 1)]);
        row.to_slice().expect("its stride is one").as_chunks::<DOUBLES>().0
    };
    for first in (0..rows.len()).step_by(DOUBLES) {
        let mut eight = [vectors(first); DOUBLES];
        for (at, row) in eight.iter_mut().enumerate() {
            *row = vectors(first + at);
            vectors(first + at + LOOKAHEAD)
                .as_flattened()
                .iter()
                .step_by(DOUBLES - 1)
                .for_each(prefetch);
        }
        for (part, out) in out.chunks_mut(DOUBLES * stride).enumerate() {
            let columns = simd.transpose(std::array::from_fn(|at| eight[at][part]));
            for (at, column) in columns.iter().enumerate() {
                out[at * stride + first..][..DOUBLES].copy_from_slice(column);
            }
        }
    }
}

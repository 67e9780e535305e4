//! The free rows of a caller's similarities, for a sweep in which the columns choose.
//!
//! A column is usually scattered in memory, so each band of columns is first copied, with only the
//! rows that are still free. On a square that reads half of the matrix.

use std::ops::Range;

use ndarray::{ArrayView2, Axis};

use super::FreeColumns;
use crate::assign::costs::{Edge, Row};
use crate::error::Result;
use crate::kernel::simd::{DOUBLES, Simd, dispatch, prefetch};
use crate::runtime::context::Context;
use crate::runtime::memory::{Buffer, collect, filled};

/// The columns that are copied at once: four cache lines of each row.
const BAND: usize = 4 * DOUBLES;
/// How many rows ahead of the copy memory is asked for.
const LOOKAHEAD: usize = 2 * DOUBLES;

/// The sweep sees the transpose: its rows are the columns of `similarity`.
pub(in crate::assign) struct Bands<'a> {
    similarity: ArrayView2<'a, f64>,
    /// The columns that are in the `copy`.
    band: Range<usize>,
    copy: Buffer<f64>,
    /// The rows that were free when it was made, ascending.
    rows: Vec<usize>,
    /// For each of those, zero, or minus infinity once it is taken.
    prices: Vec<f64>,
}

impl<'a> Bands<'a> {
    /// The `similarity` must be finite.
    pub fn new(similarity: ArrayView2<'a, f64>) -> Result<Self> {
        let (rows, prices) = (collect(0..similarity.nrows())?, filled(0.0, similarity.nrows())?);
        Ok(Self { similarity, band: 0..0, copy: Buffer::default(), rows, prices })
    }

    fn stride(&self) -> usize {
        self.rows.len().next_multiple_of(DOUBLES)
    }
}

impl FreeColumns for Bands<'_> {
    fn shape(&self) -> (usize, usize) {
        self.similarity.t().dim()
    }

    fn is_ready(&self, column: usize) -> bool {
        self.band.contains(&column)
    }

    fn batch_size(&mut self, _: usize) -> usize {
        BAND
    }

    /// A sweep asks for at most [`BAND`] adjacent columns, from the left or from the right.
    fn prepare(&mut self, context: Context, columns: &[usize]) -> Result<()> {
        let mut is_free = self.prices.iter().map(|&price| price == 0.0);
        self.rows.retain(|_| is_free.next() == Some(true));
        self.prices.retain(|&price| price == 0.0);

        let first = columns[0].min(columns[columns.len() - 1]);
        self.band = first..first + columns.len();
        let view = self.similarity.slice_axis(Axis(1), self.band.clone().into());
        let size = columns.len() * self.stride();
        let copy = self.copy.reuse(size)?;
        dispatch!(context.backend, |simd| gather(simd, view, &self.rows, copy));
        Ok(())
    }

    fn cheapest(&mut self, context: Context, column: usize) -> Result<Edge> {
        let values = &self.copy[(column - self.band.start) * self.stride()..][..self.rows.len()];
        let best = Row { values, factor: -1.0 }.cheapest(context.backend, &self.prices);
        Ok(if best.is_some() { Edge { column: self.rows[best.column], ..best } } else { best })
    }

    fn take(&mut self, row: usize) {
        let at = self.rows.binary_search(&row).expect("it was free");
        self.prices[at] = f64::NEG_INFINITY;
    }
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

//! Costs that are stored.

use ndarray::{ArrayView2, ArrayViewMut2, Axis, Slice};

use super::costs::{Costs, Edge, List, Minima, Request, Ties};
use super::row::Row;
use crate::error::{Error, Result};
use crate::kernel::simd::{DOUBLES, Floats, Simd, Vector, dispatch, largest, padded, smallest};
use crate::runtime::context::{Context, spans};
use crate::runtime::memory::{Buffer, filled, reserve};

/// Sums of costs up to this size cannot overflow; larger costs are scaled by [`SHRINK`].
pub(super) const LARGEST_COST: f64 = 1e295;
const SHRINK: f64 = 1.0 / (1u64 << 44) as f64;

pub(crate) struct Table<'a> {
    /// The costs, row by row, are these times `factor`.
    values: &'a [f64],
    /// Stands in for `values` if the caller's rows are not contiguous.
    copy: Buffer<f64>,
    factor: f64,
    shape: (usize, usize),
    minima: Minima,
    smallest: f64,
    unmatched_cost: f64,
}

impl<'a> Table<'a> {
    /// The costs `matrix` times `sign`, or their transpose.
    ///
    /// Fails on a NaN, and on a cost of minus infinity.
    pub fn new(
        context: Context,
        matrix: ArrayView2<'a, f64>,
        sign: f64,
        transposed: bool,
    ) -> Result<Self> {
        let view = if transposed { matrix.reversed_axes() } else { matrix };
        let context = context.without_progress().for_work(0.4 * view.len() as f64);
        let mut table = Self {
            values: view.to_slice().unwrap_or_default(),
            copy: if view.is_standard_layout() { Buffer::default() } else { copy(context, view)? },
            factor: sign,
            shape: view.dim(),
            minima: Minima { rows: Vec::new(), columns: Vec::new() },
            smallest: f64::INFINITY,
            unmatched_cost: f64::INFINITY,
        };
        if view.is_empty() {
            return Ok(table);
        }
        let size = table.survey(context)?;
        if size.is_nan() {
            let is_invalid =
                |&(_, &value): &(_, &f64)| value.is_nan() || value * sign == f64::NEG_INFINITY;
            let ((row, column), &value) =
                matrix.indexed_iter().find(is_invalid).expect("one was seen");
            return Err(Error::InvalidCost { value, row, column });
        }
        if size > LARGEST_COST {
            table.factor *= SHRINK;
            table.survey(context)?;
        }
        Ok(table)
    }

    /// Lets a row take no column, at this cost.
    pub fn with_unmatched_cost(self, unmatched_cost: f64) -> Self {
        Self { unmatched_cost, ..self }
    }

    /// The size of the smallest cost that is not zero.
    pub(super) fn smallest(&self) -> f64 {
        self.smallest
    }

    /// Whether every row has chosen a cheapest column, which no rounding can have spoilt.
    pub(super) fn are_row_minima(&self, choices: &[Edge]) -> bool {
        let cheapest = self.minima.rows.iter().map(|edge| edge.cost.min(self.unmatched_cost));
        cheapest.eq(choices.iter().map(|edge| edge.cost))
    }

    #[inline]
    pub(super) fn stored_row(&self, row: usize) -> Row<'_> {
        let values: &[f64] = if self.values.is_empty() { &self.copy } else { self.values };
        Row { values: &values[row * self.shape.1..][..self.shape.1], factor: self.factor }
    }

    /// Finds the minima. Returns the size of the largest finite cost, or NaN if a cost is invalid.
    fn survey(&mut self, context: Context) -> Result<f64> {
        let (rows, columns) = self.shape;
        let survey_rows = |(): &mut (), rows: std::ops::Range<usize>| {
            let mut minima = Minima {
                rows: filled(Edge::NONE, rows.len())?,
                columns: filled(f64::INFINITY, columns.next_multiple_of(DOUBLES))?,
            };
            let (size, smallest) = dispatch!(context.backend, |simd| {
                let mut survey = Survey::new(simd);
                for (row, cheapest) in rows.zip(&mut minima.rows) {
                    *cheapest = survey.add(simd, self.stored_row(row), &mut minima.columns);
                }
                (survey.size(), smallest(survey.smallest.lanes()))
            });
            minima.columns.truncate(columns);
            Ok((minima, size, smallest))
        };
        let height = ((1 << 19) / columns).max(8);
        let (mut minima, mut size, mut smallest) =
            survey_rows(&mut (), 0..if rows > height { 0 } else { rows })?;
        if rows > height {
            reserve(&mut minima.rows, rows)?;
            context.fold_in_order(
                spans(rows, height),
                survey_rows,
                |(part, part_size, least)| {
                    smallest = smallest.min(least);
                    minima.rows.extend(part.rows);
                    minima
                        .columns
                        .iter_mut()
                        .zip(part.columns)
                        .for_each(|(own, other)| *own = own.min(other));
                    size = if part_size > size || part_size.is_nan() { part_size } else { size };
                },
            )?;
        }
        (self.minima, self.smallest) = (minima, smallest);
        Ok(size)
    }
}

/// What a pass over the costs has seen.
struct Survey<S: Simd> {
    largest: S::F64,
    smallest: S::F64,
    /// One bit for each lane in which every cost was valid.
    valid: u32,
}

impl<S: Simd> Survey<S> {
    #[inline(always)]
    fn new(simd: S) -> Self {
        Self {
            largest: simd.double(0.0),
            smallest: simd.double(f64::INFINITY),
            valid: (1 << DOUBLES) - 1,
        }
    }

    /// Lowers the columns' minima by `row`, and returns its first cheapest column.
    #[inline(always)]
    fn add(&mut self, simd: S, row: Row, columns: &mut [f64]) -> Edge {
        let (infinity, zero) = (simd.double(f64::INFINITY), simd.double(0.0));
        let (mut least, mut places) = (infinity, zero);
        let mut here = simd.doubles(std::array::from_fn(|lane| lane as f64));
        let (whole, rest) = row.values.as_chunks();
        for (at, minima) in columns.as_chunks_mut::<DOUBLES>().0.iter_mut().enumerate() {
            let values =
                whole.get(at).copied().unwrap_or_else(|| padded(rest, f64::INFINITY * row.factor));
            let costs = simd.doubles(values) * simd.double(row.factor);
            self.valid &= costs.at_least(simd.double(f64::MIN));
            self.largest = self.largest.max(costs.if_less(infinity, costs.abs(), zero));
            self.smallest = self.smallest.min(zero.if_less(costs.abs(), costs.abs(), infinity));
            *minima = simd.doubles(*minima).min(costs).lanes();
            (places, least) = (costs.if_less(least, here, places), least.min(costs));
            here = here + simd.double(DOUBLES as f64);
        }
        let cost = smallest(least.lanes());
        let column = smallest(simd.double(cost).if_less(least, infinity, places).lanes()) as usize;
        if cost < f64::INFINITY { Edge { column, cost } } else { Edge::NONE }
    }

    #[inline(always)]
    fn size(&self) -> f64 {
        if self.valid == (1 << DOUBLES) - 1 { largest(self.largest.lanes()) } else { f64::NAN }
    }
}

fn copy(context: Context, view: ArrayView2<f64>) -> Result<Buffer<f64>> {
    // Small enough that both the rows read and the rows written stay in cache.
    const SIDE: usize = 32;
    let mut values = Buffer::new(view.nrows(), view.ncols())?;
    let mut out = ArrayViewMut2::from_shape(view.dim(), &mut values).expect("the sizes agree");
    let bands = out.axis_chunks_iter_mut(Axis(0), SIDE).zip(view.axis_chunks_iter(Axis(0), SIDE));
    context.for_each(bands, |(): &mut (), (mut out, band)| {
        for columns in spans(band.ncols(), SIDE).map(Slice::from) {
            out.slice_axis_mut(Axis(1), columns).assign(&band.slice_axis(Axis(1), columns));
        }
        Ok(())
    })?;
    Ok(values)
}

impl Costs for Table<'_> {
    const IS_STORED: bool = true;

    fn shape(&self) -> (usize, usize) {
        self.shape
    }

    fn unmatched_cost(&self) -> f64 {
        self.unmatched_cost
    }

    fn minima(&self, _: Context) -> Result<Option<&Minima>> {
        Ok(Some(&self.minima))
    }

    fn list(
        &self,
        context: Context,
        requests: &[Request],
        prices: &[f64],
        ties: Ties,
    ) -> Result<Vec<List>> {
        let list = |scratch: &mut _, &request: &Request| {
            self.stored_row(request.row).list(context.backend, request, (prices, ties), scratch)
        };
        context.map(requests, 1000.0 + 0.5 * self.shape.1 as f64, list)
    }

    #[inline]
    fn row<'r>(&'r self, _: Context, row: usize, _: &'r mut Vec<f64>) -> Result<Row<'r>> {
        Ok(self.stored_row(row))
    }
}

//! Costs that are stored.

use ndarray::{ArrayView2, ArrayViewMut2, Axis, Slice};

use super::costs::{Costs, List, ListRequest, Minima, Ties};
use super::plan::SolverRates;
use super::row::Row;
use super::state::power_of_two_under;
use super::survey::{CostSizes, survey};
use crate::error::{Error, Result};
use crate::kernel::simd::dispatch;
use crate::runtime::context::{Context, spans};
use crate::runtime::memory::{Buffer, collect};

/// Sums of costs up to this size cannot overflow.
pub(super) const LARGEST_COST: f64 = 1e295;

/// The power of two that brings costs of this `size` within [`LARGEST_COST`].
pub(super) fn shrinking(size: f64) -> f64 {
    if size > LARGEST_COST { 1.0 / (1u64 << 44) as f64 } else { 1.0 }
}

/// A cost that outweighs any change in the total of this many `rows`, whose other costs have at most
/// this `size`. Any higher one, even infinity, gives the same optimum.
pub(super) fn outweighing(rows: usize, size: f64) -> f64 {
    power_of_two_under(4.0 * (rows + 1) as f64 * size).max(f64::MIN_POSITIVE)
}

pub(crate) struct Table<'a> {
    /// The costs, row by row, are these times `factor`.
    values: &'a [f64],
    /// Stands in for `values` if the caller's rows are not contiguous.
    copy: Buffer<f64>,
    factor: f64,
    shape: (usize, usize),
    minima: Minima,
    sizes: CostSizes,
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
            sizes: CostSizes::NONE,
        };
        if view.is_empty() {
            return Ok(table);
        }
        table.survey(context)?;
        if !table.sizes.is_valid {
            let is_invalid =
                |&(_, &value): &(_, &f64)| value.is_nan() || value * sign == f64::NEG_INFINITY;
            let ((row, column), &value) =
                matrix.indexed_iter().find(is_invalid).ok_or(Error::InputChanged)?;
            return Err(Error::InvalidCost { value, row, column });
        }
        if table.sizes.largest > LARGEST_COST {
            table.factor *= shrinking(table.sizes.largest);
            table.survey(context)?;
        }
        if table.sizes.is_valid { Ok(table) } else { Err(Error::InputChanged) }
    }

    /// A table of `costs` that were copied from another, which has been checked.
    pub(super) fn of_copy(context: Context, costs: ArrayView2<'a, f64>) -> Result<Self> {
        Self::new(context, costs, 1.0, false).map_err(|error| match error {
            Error::InvalidCost { .. } => Error::InputChanged,
            other => other,
        })
    }

    /// The size of the smallest cost that is not zero.
    pub fn smallest(&self) -> f64 {
        self.sizes.smallest
    }

    /// The size of the largest finite cost.
    pub(super) fn largest(&self) -> f64 {
        self.sizes.largest
    }

    /// The size of the largest cost under `level`.
    pub(super) fn largest_under(&self, context: Context, level: f64) -> Result<f64> {
        let of_row = |(): &mut (), &row: &usize| {
            let Row { values, factor } = self.stored_row(row);
            // Bits order as sizes do, and unlike floats, the compiler can vectorise their maximum.
            let bits = |value: &f64| if value * factor < level { value.abs().to_bits() } else { 0 };
            Ok(dispatch!(context.backend, |_simd| values.iter().map(bits).max().unwrap_or(0)))
        };
        let sizes = context.map(&collect(0..self.shape.0)?, self.rates().scanning, of_row)?;
        Ok(f64::from_bits(sizes.into_iter().max().unwrap_or(0)) * self.factor.abs())
    }

    pub fn forbids_pairs(&self) -> bool {
        self.sizes.has_infinity
    }

    /// What a row pays to take no column, for any `limit` in the terms of the given matrix.
    pub fn exit(&self, limit: Option<f64>) -> Result<f64> {
        let Some(limit) = limit else { return Ok(f64::INFINITY) };
        if limit.is_nan() {
            return Err(Error::InvalidArgument("the cost limit must not be NaN".into()));
        }
        let most = outweighing(self.shape.0, self.sizes.largest);
        Ok((limit * self.factor).clamp(-most, most))
    }

    #[inline]
    fn stored_row(&self, row: usize) -> Row<'_> {
        let values: &[f64] = if self.values.is_empty() { &self.copy } else { self.values };
        Row { values: &values[row * self.shape.1..][..self.shape.1], factor: self.factor }
    }

    fn survey(&mut self, context: Context) -> Result<()> {
        (self.minima, self.sizes) = survey(context, self.shape, |row| self.stored_row(row))?;
        Ok(())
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
    fn shape(&self) -> (usize, usize) {
        self.shape
    }

    fn rates(&self) -> SolverRates {
        SolverRates::of_table(self.shape.1)
    }

    #[inline]
    fn entry(&self, _: Context, row: usize, column: usize) -> f64 {
        self.stored_row(row).edge(column).cost
    }

    fn minima(&self) -> &Minima {
        &self.minima
    }

    fn list(
        &self,
        context: Context,
        requests: &[ListRequest],
        prices: &[f64],
        ties: Ties,
    ) -> Result<Vec<List>> {
        let list = |scratch: &mut _, &request: &ListRequest| {
            self.stored_row(request.row).list(context.backend, request, (prices, ties), scratch)
        };
        context.map(requests, self.rates().listing, list)
    }

    #[inline]
    fn row<'r>(&'r self, _: Context, row: usize, _: &'r mut Vec<f64>) -> Result<Row<'r>> {
        Ok(self.stored_row(row))
    }
}

//! Costs that are stored.

use std::array::from_fn;
use std::sync::OnceLock;
use std::sync::atomic::{AtomicUsize, Ordering};

use ndarray::{ArrayView2, ArrayViewMut2, Axis, Slice};

use super::costs::{Costs, List, ListRequest, Minima, Ties};
use super::plan::{SolverRates, most_rows_gathered};
use super::row::Row;
use super::state::power_of_two_under;
use super::stored::{Order, Stored};
use super::survey::{CostSizes, survey};
use crate::error::{Error, Result};
use crate::input::Real;
use crate::kernel::simd::{DOUBLES, dispatch};
use crate::runtime::context::{Context, Stage, spans};
use crate::runtime::memory::{Buffer, collect, reserve};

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

/// A matrix in memory, which stays where it lies if it is contiguous.
///
/// If it lies by columns, a row is gathered each time that it is read. Most problems read only a
/// few. Once that has taken as long as a copy would, the copy is made.
pub(crate) struct Table<'a, T: Real = f64> {
    /// It has no values if the caller's matrix is not contiguous.
    given: Stored<'a, T>,
    /// The same values, row by row.
    copy: OnceLock<Buffer<T>>,
    gathered_rows: AtomicUsize,
    minima: Minima,
    sizes: CostSizes,
}

impl<'a, T: Real> Table<'a, T> {
    /// The costs `matrix` times `sign`, or their transpose.
    ///
    /// Fails on a NaN, and on a cost of minus infinity.
    pub fn new(
        context: Context,
        matrix: ArrayView2<'a, T>,
        sign: f64,
        transposed: bool,
    ) -> Result<Self> {
        let view = if transposed { matrix.reversed_axes() } else { matrix };
        let context = context.without_progress().for_work(0.4 * view.len() as f64);
        let (given, copy) = match Stored::of(view, sign) {
            Some(given) => (given, OnceLock::new()),
            None => {
                let ((rows, columns), order) = (view.dim(), Order::ByRows);
                let given = Stored { values: &[], factor: sign, rows, columns, order };
                (given, OnceLock::from(copy_scattered(context, view)?))
            }
        };
        let mut table = Self {
            given,
            copy,
            gathered_rows: AtomicUsize::new(0),
            minima: Minima { rows: Vec::new(), columns: Vec::new() },
            sizes: CostSizes::NONE,
        };
        if view.is_empty() {
            return Ok(table);
        }
        table.survey(context)?;
        if !table.sizes.is_valid {
            let is_invalid =
                |&(_, value): &(_, f64)| value.is_nan() || value * sign == f64::NEG_INFINITY;
            let mut entries = matrix.indexed_iter().map(|(place, &value)| (place, value.into()));
            let ((row, column), value) = entries.find(is_invalid).ok_or(Error::InputChanged)?;
            return Err(Error::InvalidCost { value, row, column });
        }
        if table.sizes.largest > LARGEST_COST {
            table.given.factor *= shrinking(table.sizes.largest);
            table.survey(context)?;
        }
        if table.sizes.is_valid { Ok(table) } else { Err(Error::InputChanged) }
    }

    /// A table of `costs` that were copied from another, which has been checked.
    pub(super) fn of_copy(context: Context, costs: ArrayView2<'a, T>) -> Result<Self> {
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
        let Stored { values, factor, .. } = self.stored();
        let of_part = |(): &mut (), part: &&[T]| {
            // Bits order as sizes do, and unlike floats, the compiler can vectorise their maximum.
            let bits = |&value: &T| {
                let cost = value.into() * factor;
                if cost < level { cost.abs().to_bits() } else { 0 }
            };
            Ok(dispatch!(context.backend, |_simd| part.iter().map(bits).max().unwrap_or(0)))
        };
        let sizes = context.map(&collect(values.chunks(4096))?, 1000.0, of_part)?;
        Ok(f64::from_bits(sizes.into_iter().max().unwrap_or(0)))
    }

    pub fn forbids_pairs(&self) -> bool {
        self.sizes.has_infinity
    }

    /// What a row pays to take no column, for any `limit` in the terms of the given matrix.
    pub fn exit(&self, limit: Option<f64>) -> f64 {
        let Some(limit) = limit else { return f64::INFINITY };
        let most = outweighing(self.given.rows, self.sizes.largest);
        (limit * self.given.factor).clamp(-most, most)
    }

    /// Counts rows that are about to be read, and makes the copy if they are too many to gather.
    pub(super) fn expect_reads(&self, context: Context, rows: usize) -> Result<()> {
        if self.stored().order == Order::ByRows {
            return Ok(());
        }
        let before = self.gathered_rows.fetch_add(rows, Ordering::Relaxed);
        // Only one thread takes the count past this. The others go on gathering meanwhile.
        if (before..before + rows).contains(&most_rows_gathered(self.given.rows)) {
            context.note(Stage::Copied);
            let copy = copy_by_rows(context.without_progress(), self.given)?;
            self.copy.get_or_init(|| copy);
        }
        Ok(())
    }

    #[inline]
    fn stored(&self) -> Stored<'_, T> {
        match self.copy.get() {
            Some(values) => Stored { values, order: Order::ByRows, ..self.given },
            None => self.given,
        }
    }

    #[inline]
    fn read_row<'r>(&'r self, row: usize, buffer: &'r mut Vec<T>) -> Result<Row<'r, T>> {
        let Stored { values, factor, rows, columns, order } = self.stored();
        if order == Order::ByRows {
            return Ok(Row { values: &values[row * columns..][..columns], factor });
        }
        buffer.clear();
        reserve(buffer, columns)?;
        buffer.extend(values.chunks_exact(rows).map(|column| column[row]));
        Ok(Row { values: buffer, factor })
    }

    fn survey(&mut self, context: Context) -> Result<()> {
        (self.minima, self.sizes) = survey(context, self.stored())?;
        Ok(())
    }
}

/// The values, row by row, of a matrix that lies by columns.
fn copy_by_rows<T: Real>(context: Context, matrix: Stored<T>) -> Result<Buffer<T>> {
    /// The rows that a thread takes at a time: a few cache lines of each column.
    const BAND: usize = 4 * DOUBLES;
    let Stored { rows, columns, .. } = matrix;
    let mut values = Buffer::new(rows, columns)?;
    let bands = values.chunks_mut(BAND * columns).zip(spans(rows, BAND));
    context.for_work(0.4 * matrix.values.len() as f64).for_each(
        bands,
        |(): &mut (), (out, band)| {
            dispatch!(context.backend, |simd| for column in (0..columns).step_by(DOUBLES) {
                for row in band.clone().step_by(DOUBLES) {
                    let square = matrix.square(simd, row, column);
                    for (at, eight) in (row..band.end).zip(square) {
                        let out = &mut out[(at - band.start) * columns..][column..columns];
                        let eight: [T; DOUBLES] = from_fn(|lane| T::narrow(eight[lane].into()));
                        match out.first_chunk_mut() {
                            Some(out) => *out = eight,
                            None => out.copy_from_slice(&eight[..out.len()]),
                        }
                    }
                }
            });
            Ok(())
        },
    )?;
    Ok(values)
}

/// The values, row by row, of a matrix with any strides.
fn copy_scattered<T: Real>(context: Context, view: ArrayView2<T>) -> Result<Buffer<T>> {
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

impl<T: Real> Costs for Table<'_, T> {
    type Value = T;

    fn shape(&self) -> (usize, usize) {
        (self.given.rows, self.given.columns)
    }

    fn rates(&self) -> SolverRates {
        SolverRates::of_table(self.given.columns)
    }

    #[inline]
    fn entry(&self, _: Context, row: usize, column: usize) -> f64 {
        self.stored().entry(row, column)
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
        self.expect_reads(context, requests.len())?;
        let list = |(scratch, buffer): &mut (_, _), &request: &ListRequest| {
            self.read_row(request.row, buffer)?.list(
                context.backend,
                request,
                (prices, ties),
                scratch,
            )
        };
        context.map(requests, self.rates().listing, list)
    }

    #[inline]
    fn row<'r>(
        &'r self,
        context: Context,
        row: usize,
        buffer: &'r mut Vec<T>,
    ) -> Result<Row<'r, T>> {
        // The caller may be one of several threads already.
        self.expect_reads(context.with_threads(1), 1)?;
        self.read_row(row, buffer)
    }
}

//! Costs that are stored.

use std::hint::black_box;
use std::ops::Range;
use std::sync::OnceLock;
use std::sync::atomic::{AtomicUsize, Ordering};

use ndarray::ArrayView2;

use super::copy::{copy_by_rows, copy_scattered};
use super::stored::{Order, Stored};
use super::survey::{CostSizes, survey};
use super::vectors::Vectors;
use super::{Costs, Minima, Row, SolverRates};
use crate::assign::floats::{HARMLESS_RATIO, LARGEST_COST, outweighing, shrinking};
use crate::error::{Error, Result};
use crate::input::Real;
use crate::kernel::simd::{DOUBLES, Floats, Simd, Vector, dispatch, largest};
use crate::runtime::context::{Context, Stage, spans};
use crate::runtime::memory::{Buffer, collect, reserve};
use crate::tuning::most_rows_gathered;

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

    /// A table of this many `rows`, whose `costs` were copied from another that has been checked.
    pub fn of_copy(context: Context, costs: &'a [T], rows: usize) -> Result<Self> {
        let costs =
            ArrayView2::from_shape((rows, costs.len() / rows), costs).expect("the sizes agree");
        Self::new(context, costs, 1.0, false).map_err(|error| match error {
            Error::InvalidCost { .. } => Error::InputChanged,
            other => other,
        })
    }

    /// The size of the smallest cost that is not zero.
    pub fn smallest(&self) -> f64 {
        self.sizes.smallest
    }

    /// The size of the largest cost under `level`.
    fn largest_under(&self, context: Context, level: f64) -> Result<f64> {
        /// The vectors that a thread takes at a time. Each takes about a nanosecond.
        const PART: usize = 1024;
        let stored = self.stored();
        let of_part = |(): &mut (), part: &Range<usize>| {
            Ok(dispatch!(context.backend, |simd| {
                let (vectors, level, zero) =
                    (Vectors::new(simd, stored), simd.double(level), simd.double(0.0));
                let mut sizes = zero;
                // The first line goes on into all the others.
                for at in part.clone() {
                    let costs = vectors.eight(0, at * DOUBLES);
                    sizes = sizes.max(costs.if_less(level, costs.abs(), zero));
                }
                largest(black_box(sizes).lanes())
            }))
        };
        let parts = collect(spans(stored.values.len().div_ceil(DOUBLES), PART))?;
        Ok(context.map(&parts, PART as f64, of_part)?.into_iter().fold(0.0, f64::max))
    }

    pub fn forbids_pairs(&self) -> bool {
        self.sizes.has_infinity
    }

    /// What a row pays to take no column, for any `limit` in the terms of the given matrix.
    pub fn exit(&self, limit: Option<f64>) -> f64 {
        let Some(limit) = limit else { return f64::INFINITY };
        let exit = limit * self.given.factor;
        if exit > self.sizes.largest && !self.forbids_pairs() {
            // Every pair is better than none, so every row takes a column.
            return f64::INFINITY;
        }
        let most = outweighing(self.given.rows, self.sizes.largest);
        exit.clamp(-most, most)
    }

    /// An exit with the same optimum as this one. It is lower only if the `exit` is so far above all
    /// cheaper costs that it would hide them in rounding.
    pub fn lowered_exit(&self, context: Context, exit: f64) -> Result<f64> {
        if exit == f64::INFINITY || exit <= HARMLESS_RATIO * self.sizes.smallest {
            return Ok(exit);
        }
        // The rows' minima mostly show that nothing can be gained, without a read of the matrix.
        let minima = self.minima.rows.iter().filter(|edge| edge.cost < exit);
        let largest_minimum = minima.fold(0.0, |largest, edge| edge.cost.abs().max(largest));
        if outweighing(self.given.rows, largest_minimum) >= exit {
            return Ok(exit);
        }
        Ok(outweighing(self.given.rows, self.largest_under(context, exit)?).min(exit))
    }

    #[inline]
    fn stored(&self) -> Stored<'_, T> {
        match self.copy.get() {
            Some(values) => Stored { values, order: Order::ByRows, ..self.given },
            None => self.given,
        }
    }

    #[cold]
    fn make_copy(&self, context: Context) -> Result<()> {
        context.note(Stage::Copied);
        let copy = copy_by_rows(context.without_progress(), self.given)?;
        self.copy.get_or_init(|| copy);
        Ok(())
    }

    fn survey(&mut self, context: Context) -> Result<()> {
        (self.minima, self.sizes) = survey(context, self.stored())?;
        Ok(())
    }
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

    #[inline]
    fn row<'r>(
        &'r self,
        context: Context,
        row: usize,
        buffer: &'r mut Vec<T>,
    ) -> Result<Row<'r, T>> {
        let Stored { values, factor, rows, columns, order } = self.stored();
        if order == Order::ByRows {
            return Ok(Row { values: &values[row * columns..][..columns], factor });
        }
        // Only one thread takes the count past this. Any others go on gathering meanwhile.
        if self.gathered_rows.fetch_add(1, Ordering::Relaxed) == most_rows_gathered(rows) {
            self.make_copy(context.with_threads(1))?;
        }
        buffer.clear();
        reserve(buffer, columns)?;
        buffer.extend(values.chunks_exact(rows).map(|column| column[row]));
        Ok(Row { values: buffer, factor })
    }

    /// Makes the copy now, on all threads, if these rows are too many to gather.
    fn expect_reads(&self, context: Context, rows: usize) -> Result<()> {
        let gathered = self.gathered_rows.load(Ordering::Relaxed) + rows;
        if self.stored().order == Order::ByColumns && gathered > most_rows_gathered(self.given.rows)
        {
            self.make_copy(context)?;
        }
        Ok(())
    }

    fn lowered(&self, context: Context, level: f64) -> Result<f64> {
        if level < self.sizes.largest { Ok(level) } else { self.lowered_exit(context, level) }
    }
}

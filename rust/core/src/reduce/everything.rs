//! The reductions that write out every correlation.

use std::marker::PhantomData;

use num_complex::Complex64;

use crate::error::Result;
use crate::input::Element;
use crate::kernel::simd::dispatch;
use crate::product::Product;
use crate::product::reduction::{Kept, PairBlock, Reduction, Sweep};
use crate::runtime::context::Context;
use crate::runtime::memory::collect;

/// Sets each entry of `out` to what `entry` makes of its correlation. `out` has a row for each of
/// the product's rows and a column for each of its columns, dead ones included.
pub(crate) fn write_correlations<T: Copy + Send>(
    context: Context,
    product: Product,
    out: &mut [T],
    entry: impl Fn(Complex64) -> T + Sync,
) -> Result<()> {
    let (rows, columns) = (product.rows.all()?, product.columns.all()?);
    let mut out_rows = collect(out.chunks_mut(columns.len()))?;
    let sweep = Sweep::new(&rows, &columns, Kept::for_rows(&mut out_rows));
    product.reduce(context, &Everything { update: Write(entry), row: PhantomData }, sweep)
}

/// Adds each correlation, times the factors of its row and of its column, to its entry of `out`,
/// which is as in [`write_correlations`].
pub(crate) fn add_correlations<T: Element>(
    context: Context,
    product: Product,
    [row_factors, column_factors]: [&[f64]; 2],
    out: &mut [T],
) -> Result<()> {
    let (rows, columns) = (product.rows.all()?, product.columns.all()?);
    let mut out_rows = collect(out.chunks_mut(columns.len()))?;
    let sweep = Sweep::new(&rows, &columns, Kept::for_rows(&mut out_rows));
    let update = Add { row_factors, column_factors };
    product.reduce_terms(context, &Everything { update, row: PhantomData }, sweep)
}

/// What becomes of the entries.
trait Update<T>: Sync {
    /// Updates the `entries` of one `row`, from column `first` on, by their `correlations`.
    fn apply(
        &self,
        row: usize,
        first: usize,
        correlations: impl Iterator<Item = Complex64>,
        entries: &mut [T],
    );
}

struct Write<Entry>(Entry);

impl<T, Entry: Fn(Complex64) -> T + Sync> Update<T> for Write<Entry> {
    #[inline(always)]
    fn apply(
        &self,
        _: usize,
        _: usize,
        correlations: impl Iterator<Item = Complex64>,
        entries: &mut [T],
    ) {
        for (entry, correlation) in entries.iter_mut().zip(correlations) {
            *entry = self.0(correlation);
        }
    }
}

struct Add<'a> {
    row_factors: &'a [f64],
    column_factors: &'a [f64],
}

impl<T: Element> Update<T> for Add<'_> {
    #[inline(always)]
    fn apply(
        &self,
        row: usize,
        first: usize,
        terms: impl Iterator<Item = Complex64>,
        entries: &mut [T],
    ) {
        let (of_row, of_columns) = (self.row_factors[row], &self.column_factors[first..]);
        for ((entry, term), of_column) in entries.iter_mut().zip(terms).zip(of_columns) {
            *entry = T::narrow(entry.widen() + term * (of_row * of_column));
        }
    }
}

struct Everything<'a, T, U> {
    update: U,
    row: PhantomData<fn() -> &'a mut [T]>,
}

impl<'a, T: Send, U: Update<T>> Reduction for Everything<'a, T, U> {
    type Kept = &'a mut [T];

    fn take(&self, context: Context, block: &PairBlock, kept: Kept<Self::Kept>) -> Result<()> {
        // All components take part, so a column's place in the sweep is its index in its set.
        let (first, count) = (block.at.first_column, block.at.columns.len());
        dispatch!(context.backend, |_simd| for (place, out) in kept.rows.iter_mut().enumerate() {
            let (row, out) = (block.at.rows[place], &mut out[first..][..count]);
            let real = block.real(place).as_flattened().iter();
            if block.complex {
                let parts = real.zip(block.imaginary(place).as_flattened());
                self.update.apply(row, first, parts.map(|(&re, &im)| Complex64::new(re, im)), out);
            } else {
                self.update.apply(row, first, real.map(|&re| re.into()), out);
            }
        });
        Ok(())
    }
}

//! The reduction that writes out every correlation.

use std::marker::PhantomData;

use num_complex::Complex64;

use crate::error::Result;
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
    let update = |_, _, correlation, _| entry(correlation);
    let sweep = Sweep::new(&rows, &columns, Kept::for_rows(&mut out_rows));
    product.reduce(context, &Everything { update, row: PhantomData }, sweep)
}

/// Has `add` add each correlation to its entry of `out`, which is as in [`write_correlations`]. It
/// gets the row, the column, a term of the correlation, and the entry so far.
pub(crate) fn add_correlations<T: Copy + Send>(
    context: Context,
    product: Product,
    out: &mut [T],
    add: impl Fn(usize, usize, Complex64, T) -> T + Sync,
) -> Result<()> {
    let (rows, columns) = (product.rows.all()?, product.columns.all()?);
    let mut out_rows = collect(out.chunks_mut(columns.len()))?;
    let sweep = Sweep::new(&rows, &columns, Kept::for_rows(&mut out_rows));
    product.reduce_terms(context, &Everything { update: add, row: PhantomData }, sweep)
}

struct Everything<'a, T, Update> {
    /// Takes a row, a column, their correlation and their old entry, and gives the new one.
    update: Update,
    row: PhantomData<fn() -> &'a mut [T]>,
}

impl<'a, T, Update> Reduction for Everything<'a, T, Update>
where
    T: Copy + Send,
    Update: Fn(usize, usize, Complex64, T) -> T + Sync,
{
    type Kept = &'a mut [T];

    fn take(&self, context: Context, block: &PairBlock, kept: Kept<Self::Kept>) -> Result<()> {
        // All components take part, so a column's place in the sweep is its index in its set.
        let (first, count) = (block.at.first_column, block.at.columns.len());
        dispatch!(context.backend, |_simd| for (place, out) in kept.rows.iter_mut().enumerate() {
            let (row, out) = (block.at.rows[place], &mut out[first..][..count]);
            let real = &block.real(place).as_flattened()[..count];
            if block.complex {
                let imaginary = &block.imaginary(place).as_flattened()[..count];
                for at in 0..count {
                    out[at] = (self.update)(
                        row,
                        first + at,
                        Complex64::new(real[at], imaginary[at]),
                        out[at],
                    );
                }
            } else {
                for at in 0..count {
                    out[at] = (self.update)(row, first + at, real[at].into(), out[at]);
                }
            }
        });
        Ok(())
    }
}

//! The correlation matrix itself, for callers who want it.

use ndarray::{ArrayViewMut2, Axis};
use num_complex::Complex64;

use super::pack::Layout;
use super::packed::{Packed, Strip, product_nanoseconds, strip_height};
use super::set::Set;
use crate::context::Context;
use crate::error::Result;
use crate::input::Element;
use crate::simd::{DOUBLES, dispatch};

/// Fills `out[[i, j]]` with `entry(i, j, c)`, where `c` is the correlation of the `i`th line of
/// `a` with the `j`th line of `b`.
pub(crate) fn store_correlation<T: Element>(
    context: Context,
    (a, rows): (&Set, &[usize]),
    (b, columns): (&Set, &[usize]),
    mut out: ArrayViewMut2<T>,
    entry: impl Fn(usize, usize, Complex64) -> T + Sync,
) -> Result<()> {
    let mut packed = Packed::default();
    packed.fill(context.aside(), b, columns, Layout::of_product(b.complex).1)?;
    let height = strip_height(a, rows.len());
    let work = product_nanoseconds(context.backend, a, rows.len(), columns.len());
    let work = work + out.len() as f64;
    let strips = rows.chunks(height).zip(out.axis_chunks_iter_mut(Axis(0), height)).enumerate();
    context.for_work(work).for_each(strips, |strip: &mut Strip, (at, (rows, mut out))| {
        strip.load(context, a, rows)?;
        for panels in packed.blocks() {
            let first = panels.start * DOUBLES;
            let block = strip.correlate(context, &packed, panels)?;
            dispatch!(context.backend, |_simd| for row in 0..rows.len() {
                let i = at * height + row;
                let out = out.row_mut(row).into_slice().expect("rows are contiguous");
                let groups = out[first..].chunks_mut(DOUBLES).zip(block.row(row, a.complex));
                for (group, (slots, values)) in groups.enumerate() {
                    for (lane, (slot, value)) in slots.iter_mut().zip(values).enumerate() {
                        *slot = entry(i, first + group * DOUBLES + lane, value);
                    }
                }
            });
        }
        Ok(())
    })
}

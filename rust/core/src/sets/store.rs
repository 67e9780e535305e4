//! The correlation matrix itself, or some of its rows.

use ndarray::{ArrayViewMut2, Axis};
use num_complex::Complex64;

use super::packed::{Packed, Strip, product_nanoseconds, strip_height};
use super::set::Set;
use crate::error::Result;
use crate::kernel::block::Block;
use crate::kernel::simd::{DOUBLES, dispatch};
use crate::runtime::context::Context;

/// Fills `out[[i, j]]` with `entry(i, j, c)`, where `c` is the correlation of the `i`th component
/// of `a` with the `j`th component of `b`. The rows of `out` must be contiguous.
pub(crate) fn store_correlation<T: Send>(
    context: Context,
    a: (&Set, &[usize]),
    b: (&Set, &[usize]),
    mut out: ArrayViewMut2<T>,
    entry: impl Fn(usize, usize, Complex64) -> T + Sync,
) -> Result<()> {
    let work = product_nanoseconds(context.backend, a.0, a.1.len(), b.1.len()) + out.len() as f64;
    let context = context.for_work(work);
    // Strips of one side sweep the other, which is packed whole and so should not be much larger.
    let is_flipped = 8 * a.1.len() < b.1.len();
    let ((swept, components), (whole, others)) = if is_flipped { (b, a) } else { (a, b) };
    let packed = Packed::columns(context, whole, others)?;

    let total = components.len() as f64;
    let height = strip_height(swept, components.len());
    let shares = out.axis_chunks_iter_mut(Axis(usize::from(is_flipped)), height);
    context.for_each(
        components.chunks(height).zip(shares).enumerate(),
        |strip: &mut Strip, (at, (components, mut out))| {
            strip.load(context, swept, components)?;
            for panels in packed.blocks() {
                let (first, offset) = (panels.start * DOUBLES, at * height);
                let block = strip.correlate(context, &packed, panels)?;
                dispatch!(context.backend, |_simd| if is_flipped {
                    write_flipped(block, whole.complex, first, &mut out, |i, j, c| {
                        entry(i, offset + j, c)
                    });
                } else {
                    write(block, whole.complex, first, &mut out, |i, j, c| entry(offset + i, j, c));
                });
            }
            context.advance(components.len() as f64 / total)
        },
    )
}

/// Writes a block into the columns of `out` from `first` on.
#[inline(always)]
fn write<T>(
    block: &Block,
    complex: bool,
    first: usize,
    out: &mut ArrayViewMut2<T>,
    entry: impl Fn(usize, usize, Complex64) -> T,
) {
    for row in 0..out.nrows() {
        let slots = &mut out.row_mut(row).into_slice().expect("rows are contiguous")[first..];
        for (at, (slots, panel)) in slots.chunks_mut(DOUBLES).zip(block.panels()).enumerate() {
            let column = first + at * DOUBLES;
            let value = |lane| entry(row, column + lane, Block::entry(panel, row, lane, complex));
            match slots.first_chunk_mut::<DOUBLES>() {
                Some(whole) => *whole = std::array::from_fn(value),
                None => slots.iter_mut().enumerate().for_each(|(lane, slot)| *slot = value(lane)),
            }
        }
    }
}

/// Writes a block's conjugate transpose into the rows of `out` from `first` on.
#[inline(always)]
fn write_flipped<T>(
    block: &Block,
    complex: bool,
    first: usize,
    out: &mut ArrayViewMut2<T>,
    entry: impl Fn(usize, usize, Complex64) -> T,
) {
    let lanes = block.panels().flat_map(|panel| (0..DOUBLES).map(move |lane| (panel, lane)));
    for (row, (panel, lane)) in (first..out.nrows()).zip(lanes) {
        let slots = out.row_mut(row).into_slice().expect("rows are contiguous");
        for (column, slot) in slots.iter_mut().enumerate() {
            *slot = entry(row, column, Block::entry(panel, column, lane, complex).conj());
        }
    }
}

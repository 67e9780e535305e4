//! The correlation matrix itself, or some of its rows.

use ndarray::{ArrayViewMut2, Axis};
use num_complex::Complex64;

use super::best::Sign;
use super::long::product::LongProduct;
use super::packed::{Packed, Strip, product_nanoseconds, strip_height};
use super::set::{Set, SetPair};
use super::sparse::product::{SparseProduct, Sums};
use crate::error::Result;
use crate::kernel::block::Block;
use crate::kernel::simd::{DOUBLES, dispatch};
use crate::runtime::context::Context;

/// Replaces `out[[i, j]]` by `entry(i, j, c, out[[i, j]])`, where `c` is the correlation of the
/// `i`th component of `a` with the `j`th component of `b`. Both lists must ascend, and the rows of
/// `out` must be contiguous.
pub(crate) fn store_correlation<T: Copy + Send>(
    context: Context,
    a: (&Set, &[usize]),
    b: (&Set, &[usize]),
    mut out: ArrayViewMut2<T>,
    entry: impl Fn(usize, usize, Complex64, T) -> T + Sync,
) -> Result<()> {
    if a.0.is_long() || a.0.is_sparse() {
        return store_by_rows(context, a, b, out, &entry);
    }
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
                    write_flipped(block, whole.complex, first, &mut out, |i, j, c, old| {
                        entry(i, offset + j, c, old)
                    });
                } else {
                    write(block, whole.complex, first, &mut out, |i, j, c, old| {
                        entry(offset + i, j, c, old)
                    });
                });
            }
            context.advance(components.len() as f64 / total)
        },
    )
}

fn store_by_rows<T: Copy + Send>(
    context: Context,
    (a, rows): (&Set, &[usize]),
    (b, columns): (&Set, &[usize]),
    mut out: ArrayViewMut2<T>,
    entry: &(impl Fn(usize, usize, Complex64, T) -> T + Sync),
) -> Result<()> {
    let sets = SetPair { rows: a, columns: b, sign: Sign::Ignored };
    let long = a.is_long().then(|| LongProduct::new(context, sets)).transpose()?;
    let sparse = a.is_sparse().then(|| SparseProduct::new(context, sets)).transpose()?;
    let each = sparse.as_ref().map_or(0.0, SparseProduct::nanoseconds) + 2.0 * columns.len() as f64;
    let context = context.for_work(each * rows.len() as f64);
    context.for_each(out.outer_iter_mut().enumerate(), |sums: &mut Sums, (i, out)| {
        let mut slots = out.into_iter().zip(columns).enumerate().peekable();
        if let Some(product) = &sparse {
            product.multiply(context, rows[i], sums)?;
            product.for_each(context.backend, sums, |column, c| {
                if let Some((j, (slot, _))) = slots.next_if(|(_, (_, own))| **own == column) {
                    *slot = entry(i, j, c, *slot);
                }
            });
        } else if let Some(product) = &long {
            slots.for_each(|(j, (slot, &own))| {
                *slot = entry(i, j, product.correlation(rows[i], own), *slot)
            });
        }
        context.advance(1.0 / rows.len() as f64)
    })
}

/// Writes a block into the columns of `out` from `first` on.
#[inline(always)]
fn write<T: Copy>(
    block: &Block,
    complex: bool,
    first: usize,
    out: &mut ArrayViewMut2<T>,
    entry: impl Fn(usize, usize, Complex64, T) -> T,
) {
    for row in 0..out.nrows() {
        let slots = &mut out.row_mut(row).into_slice().expect("rows are contiguous")[first..];
        for (at, (slots, panel)) in slots.chunks_mut(DOUBLES).zip(block.panels()).enumerate() {
            let column = first + at * DOUBLES;
            let value =
                |lane, old| entry(row, column + lane, Block::entry(panel, row, lane, complex), old);
            match slots.first_chunk_mut::<DOUBLES>() {
                Some(whole) => *whole = std::array::from_fn(|lane| value(lane, whole[lane])),
                None => {
                    slots.iter_mut().enumerate().for_each(|(lane, slot)| *slot = value(lane, *slot))
                }
            }
        }
    }
}

/// Writes a block's conjugate transpose into the rows of `out` from `first` on.
#[inline(always)]
fn write_flipped<T: Copy>(
    block: &Block,
    complex: bool,
    first: usize,
    out: &mut ArrayViewMut2<T>,
    entry: impl Fn(usize, usize, Complex64, T) -> T,
) {
    let lanes = block.panels().flat_map(|panel| (0..DOUBLES).map(move |lane| (panel, lane)));
    for (row, (panel, lane)) in (first..out.nrows()).zip(lanes) {
        let slots = out.row_mut(row).into_slice().expect("rows are contiguous");
        for (column, slot) in slots.iter_mut().enumerate() {
            *slot = entry(row, column, Block::entry(panel, column, lane, complex).conj(), *slot);
        }
    }
}

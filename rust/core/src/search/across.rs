//! The index of many tiny real pairs at once, one pair in each lane.

use std::array::from_fn;

use ndarray::Ix3;

use crate::error::Result;
use crate::input::View;
use crate::kernel::simd::{DOUBLES, Doubles, Floats, Simd, Vector, dispatch};
use crate::product::across::LaneProduct;
use crate::product::similarity::SMALL_GAP;
use crate::runtime::context::{Context, Stage};
use crate::runtime::memory::{Buffer, filled};

/// Writes each pair's index into `indices`, but leaves NaN where a pair needs more care: it is
/// complex, or has a dead column, a value out of range or a close partner.
pub(crate) fn indices_across<'a>(
    context: Context,
    (a, b): (View<'a, Ix3>, View<'a, Ix3>),
    scratch: &mut Buffer<Doubles>,
    indices: &mut [f64],
) -> Result<()> {
    let (n, k) = (a.shape()[2], b.shape()[2]);
    let Some(mut product) = LaneProduct::new((a, b), scratch)? else { return Ok(()) };
    context.note(Stage::Across);
    let mut maxima = filled([0.0; DOUBLES], n + k)?;
    dispatch!(context.backend, |simd| {
        for (first, out) in (0..).step_by(DOUBLES).zip(indices.chunks_mut(DOUBLES)) {
            maxima.fill([0.0; DOUBLES]);
            let is_in_range = product.correlate(simd, first, |i, j, correlation| {
                for component in [i, n + j] {
                    let largest = simd.doubles(maxima[component]).max(correlation.abs());
                    maxima[component] = largest.lanes();
                }
            });
            out.copy_from_slice(&index(simd, &maxima, is_in_range)[..out.len()]);
        }
    });
    Ok(())
}

/// The mean gap under these `maxima`, or NaN in a lane that has a close pair or is not in range.
#[inline(always)]
fn index<S: Simd>(simd: S, maxima: &[Doubles], is_in_range: u32) -> Doubles {
    let (mut total, mut is_ordinary) = (simd.double(0.0), is_in_range);
    for &largest in maxima {
        let gap = simd.double(1.0) - simd.doubles(largest);
        is_ordinary &= gap.at_least(simd.double(SMALL_GAP));
        total = total + gap;
    }
    let indices = (total / simd.double(maxima.len() as f64)).lanes();
    from_fn(|lane| if is_ordinary >> lane & 1 == 1 { indices[lane] } else { f64::NAN })
}

//! The index of many tiny real pairs at once, one pair in each lane.

use std::array::from_fn;

use ndarray::{ArrayView3, Ix3};

use crate::error::Result;
use crate::input::{Real, View};
use crate::kernel::pack::pack_columns;
use crate::kernel::simd::{DOUBLES, Doubles, Floats, Simd, Vector, dispatch};
use crate::product::measure::SAFE_SQUARES;
use crate::product::similarity::SMALL_GAP;
use crate::runtime::context::{Context, Stage};
use crate::runtime::memory::Buffer;

/// Writes each pair's index into `indices`, but leaves NaN where a pair needs more care: it is
/// complex, or has a dead column, a value out of range or a close partner.
pub(crate) fn indices_across(
    context: Context,
    (a, b): (View<Ix3>, View<Ix3>),
    scratch: &mut Buffer<Doubles>,
    indices: &mut [f64],
) -> Result<()> {
    if a.is_complex() || b.is_complex() {
        return Ok(());
    }
    context.note(Stage::Across);
    let (length, n, k) = (a.shape()[1], a.shape()[2], b.shape()[2]);
    let (values, per_column) =
        scratch.reuse((length + 2) * (n + k))?.split_at_mut(length * (n + k));
    let (left, right) = values.split_at_mut(length * n);
    dispatch!(
        context.backend,
        |simd| for (group, out) in indices.chunks_mut(DOUBLES).enumerate() {
            read_lanes(simd, a, group * DOUBLES, left);
            read_lanes(simd, b, group * DOUBLES, right);
            out.copy_from_slice(&index(simd, (left, n), (right, k), per_column)[..out.len()]);
        }
    );
    Ok(())
}

/// Puts the real items from `first` on in the lanes, row by row. Spare lanes repeat the last item.
#[inline(always)]
pub(crate) fn read_lanes<S: Simd>(simd: S, stack: View<Ix3>, first: usize, values: &mut [Doubles]) {
    match stack {
        View::F32(stack) => read(simd, stack, first, values),
        View::F64(stack) => read(simd, stack, first, values),
        View::C32(_) | View::C64(_) => unreachable!("complex stacks were turned away"),
    }
}

#[inline(always)]
fn read<S: Simd>(simd: S, stack: ArrayView3<impl Real>, first: usize, values: &mut [Doubles]) {
    let (count, _, width) = stack.dim();
    let items: [usize; DOUBLES] = from_fn(|lane| (first + lane).min(count - 1));
    if let Some(all) = stack.to_slice() {
        pack_columns(simd, items.map(|item| &all[item * values.len()..]), [1.0; DOUBLES], values);
    } else {
        for (row, values) in values.chunks_exact_mut(width).enumerate() {
            for (column, lanes) in values.iter_mut().enumerate() {
                *lanes = items.map(|item| stack[[item, row, column]].into());
            }
        }
    }
}

#[inline(always)]
fn index<S: Simd>(
    simd: S,
    a: (&[Doubles], usize),
    b: (&[Doubles], usize),
    per_column: &mut [Doubles],
) -> Doubles {
    let (n, k, one) = (a.1, b.1, simd.double(1.0));
    let (scales, maxima) = per_column.split_at_mut(n + k);
    let mut ordinary = u32::MAX;
    for (at, scale) in scales.iter_mut().enumerate() {
        let (side, column) = if at < n { (a, at) } else { (b, at - n) };
        let squares = dot(simd, (side, column), (side, column));
        ordinary &= squares.at_least(simd.double(SAFE_SQUARES.start));
        ordinary &= simd.double(SAFE_SQUARES.end).at_least(squares);
        *scale = (one / squares.sqrt()).lanes();
    }
    maxima.fill([0.0; DOUBLES]);
    for i in 0..n {
        for j in 0..k {
            let scale = simd.doubles(scales[i]) * simd.doubles(scales[n + j]);
            let similarity = dot(simd, (a, i), (b, j)).abs() * scale;
            for component in [i, n + j] {
                maxima[component] = simd.doubles(maxima[component]).max(similarity).lanes();
            }
        }
    }
    let mut total = simd.double(0.0);
    for &largest in &*maxima {
        let gap = one - simd.doubles(largest);
        ordinary &= gap.at_least(simd.double(SMALL_GAP));
        total = total + gap;
    }
    let indices = (total / simd.double((n + k) as f64)).lanes();
    from_fn(|lane| if ordinary >> lane & 1 == 1 { indices[lane] } else { f64::NAN })
}

/// One column, given as `((values, width), column)`, times another.
#[inline(always)]
pub(crate) fn dot<S: Simd>(
    simd: S,
    ((a, n), mut i): ((&[Doubles], usize), usize),
    ((b, k), mut j): ((&[Doubles], usize), usize),
) -> S::F64 {
    let mut sum = simd.double(0.0);
    while let (Some(&x), Some(&y)) = (a.get(i), b.get(j)) {
        (sum, i, j) = (simd.doubles(x).mul_add(simd.doubles(y), sum), i + n, j + k);
    }
    sum
}

//! Exact byte products on x86 CPUs without VNNI, summed in 16 bits.
//!
//! There, one instruction multiplies bytes and adds them in pairs, into the two 16-bit halves of a
//! lane. Widening each result to 32 bits would double the multiplications. So the tile adds in
//! wrapping 16-bit arithmetic over a *segment* of [`STEPS`] steps, and widens once at its end.
//!
//! That is exact. Let `x` and `y` be the 48 integers of a row and of a column that meet in one half
//! over one segment.
//!
//! 1. Rows are stored as `x + 64`, from 1 to 127, and `|y| ≤ 127`. Two products add up to at most
//!    32,258, so the instruction never saturates.
//! 2. The sum starts from `-64 Σy` ([`start`]), so it ends as `x·y` modulo 2¹⁶.
//! 3. [`largest_factor`] keeps `‖x‖` and `‖y‖` to 177 before rounding, which adds at most
//!    `√48 / 2 < 3.5`. By Cauchy-Schwarz, `|x·y| ≤ 180.5² < 2¹⁵`. So the signed half is `x·y` itself.
//!
//! A prefix may end within a segment, which only leaves out some coordinates.

use crate::kernel::simd::{Floats, SINGLES, Simd, Singles, Vector, Words};

/// The steps of a segment. Longer ones would force coarser integers (`gpt2`).
pub(super) const STEPS: usize = 24;
const LARGEST_NORM: f32 = 177.0;

/// The most that each lane's `values` may be multiplied by before they are rounded to bytes.
#[inline(always)]
pub(super) fn largest_factor<S: Simd>(simd: S, values: &[Singles]) -> S::F32 {
    let mut largest = simd.single(0.0);
    for segment in values.as_chunks::<4>().0.chunks(STEPS) {
        let mut squares = [simd.single(0.0); 2];
        for step in segment {
            for (byte, &value) in step.iter().enumerate() {
                let value = simd.singles(value);
                squares[byte / 2] = value.mul_add(value, squares[byte / 2]);
            }
        }
        largest = largest.max(squares[0]).max(squares[1]);
    }
    // The floor stands in for squares that were too small for `f32`.
    simd.single(LARGEST_NORM) / largest.max(simd.single(1e-32)).sqrt()
}

/// What cancels the rows' bias over these steps of a panel of columns.
#[inline(always)]
pub(super) fn start<S: Simd>(simd: S, columns: &[Words]) -> Words {
    let bias = simd.words([i32::from_ne_bytes([S::ROW_BYTES.bias as u8; 4]); SINGLES]);
    let mut sum = simd.words([0; SINGLES]);
    for &step in columns {
        sum = simd.dot_i8(sum, bias, simd.words(step));
    }
    bytemuck::cast(bytemuck::cast::<_, [i16; 2 * SINGLES]>(sum.lanes()).map(i16::wrapping_neg))
}

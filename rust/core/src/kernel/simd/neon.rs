//! NEON, with or without the byte dot product of Armv8.2.

use std::arch::aarch64::*;
use std::arch::{asm, is_aarch64_feature_detected};

use bytemuck::cast;

use super::{DOUBLES, Doubles, RowBytes, Simd};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct Neon<const DOT: bool>(());

impl<const DOT: bool> Neon<DOT> {
    pub fn detect() -> Option<Self> {
        let found = is_aarch64_feature_detected!("neon")
            && (!DOT || is_aarch64_feature_detected!("dotprod"));
        found.then_some(Self(()))
    }
}

vector!(F64: [f64; 8] in [float64x2_t; 4]);
vector!(F32: [f32; 16] in [float32x4_t; 4]);
vector!(I32: [i32; 16] in [int32x4_t; 4]);

floats! {
    F64,
    operators: {
        Add::add => vaddq_f64,
        Sub::sub => vsubq_f64,
        Mul::mul => vmulq_f64,
        Div::div => vdivq_f64,
    },
    methods: {
        mul_add(a, b, c) => vfmaq_f64(c, a, b),
        max(a, b) => vmaxq_f64(a, b),
        min(a, b) => vminq_f64(a, b),
        abs(a) => vabsq_f64(a),
        sqrt(a) => vsqrtq_f64(a),
        if_less(a, b, x, y) => vbslq_f64(vcltq_f64(a, b), x, y),
    },
    at_least(a, b) => vaddvq_u64(vandq_u64(vcgeq_f64(a, b), cast([1u64, 2]))) as u32,
}

floats! {
    F32,
    operators: {
        Add::add => vaddq_f32,
        Sub::sub => vsubq_f32,
        Mul::mul => vmulq_f32,
        Div::div => vdivq_f32,
    },
    methods: {
        mul_add(a, b, c) => vfmaq_f32(c, a, b),
        max(a, b) => vmaxq_f32(a, b),
        min(a, b) => vminq_f32(a, b),
        abs(a) => vabsq_f32(a),
        sqrt(a) => vsqrtq_f32(a),
        if_less(a, b, x, y) => vbslq_f32(vcltq_f32(a, b), x, y),
    },
    at_least(a, b) => vaddvq_u32(vandq_u32(vcgeq_f32(a, b), cast([1u32, 2, 4, 8]))),
}

/// `vdotq_s32`, which is not stable.
#[inline]
#[target_feature(enable = "neon,dotprod")]
fn sdot(mut sum: int32x4_t, a: int32x4_t, b: int32x4_t) -> int32x4_t {
    // SAFETY: the instruction touches only its operands, and this function requires `dotprod`.
    unsafe {
        asm!(
            "sdot {sum:v}.4s, {a:v}.16b, {b:v}.16b",
            sum = inout(vreg) sum,
            a = in(vreg) a,
            b = in(vreg) b,
            options(pure, nomem, nostack, preserves_flags),
        );
    }
    sum
}

// SAFETY: `detect` is the only constructor, and checks every feature used here.
unsafe impl<const DOT: bool> Simd for Neon<DOT> {
    const WIDE_TILE: bool = false;
    const ROW_BYTES: RowBytes = RowBytes::SIGNED;

    type F64 = F64;
    type F32 = F32;
    type I32 = I32;

    #[inline(always)]
    fn vectorize<T>(self, job: impl FnOnce() -> T) -> T {
        #[target_feature(enable = "neon,dotprod")]
        fn with_dot<T>(job: impl FnOnce() -> T) -> T {
            job()
        }
        // SAFETY: `self` exists, so `detect` found these features.
        if DOT { unsafe { with_dot(job) } } else { job() }
    }

    #[inline(always)]
    fn transpose(self, square: [Doubles; DOUBLES]) -> [Doubles; DOUBLES] {
        let rows: [[float64x2_t; 4]; DOUBLES] = cast(square);
        let mut result = rows;
        for down in 0..4 {
            for across in 0..4 {
                let (a, b) = (rows[2 * down][across], rows[2 * down + 1][across]);
                // SAFETY: `self` exists, so the CPU has NEON.
                unsafe {
                    result[2 * across][down] = vzip1q_f64(a, b);
                    result[2 * across + 1][down] = vzip2q_f64(a, b);
                }
            }
        }
        cast(result)
    }

    #[inline(always)]
    fn dot_i16(self, sum: I32, row: I32, column: I32) -> I32 {
        each_register!(|sum, row, column| {
            let (a, b) = (cast(row), cast(column));
            let low = vmull_s16(vget_low_s16(a), vget_low_s16(b));
            vaddq_s32(sum, vpaddq_s32(low, vmull_high_s16(a, b)))
        })
    }

    #[inline(always)]
    fn dot_i8(self, sum: I32, row: I32, column: I32) -> I32 {
        each_register!(|sum, row, column| if DOT {
            sdot(sum, row, column)
        } else {
            // No byte is -128, so two products fit in 16 bits.
            let (a, b) = (cast(row), cast(column));
            let low = vmull_s8(vget_low_s8(a), vget_low_s8(b));
            vpadalq_s16(sum, vpaddq_s16(low, vmull_high_s8(a, b)))
        })
    }
}

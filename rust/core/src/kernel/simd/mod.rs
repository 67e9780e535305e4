//! The vector layer, and the only unsafe code in the crate.
//!
//! A vector is 64 bytes on every CPU: one AVX-512 register, two AVX2 or four NEON ones. Packed
//! data therefore has one layout, and each algorithm is written once, over [`Simd`].
//!
//! Generic code is compiled for an instruction set only once it is inlined into [`dispatch!`],
//! so every function that takes a token is `#[inline(always)]`.
#![allow(unsafe_code)]

#[macro_use]
mod vector;
#[cfg(target_arch = "x86_64")]
mod avx2;
#[cfg(target_arch = "x86_64")]
mod avx512;
mod backend;
mod lanes;
#[cfg(target_arch = "aarch64")]
mod neon;
mod portable;
#[cfg(test)]
mod tests;

pub use backend::Backend;
pub(crate) use backend::{Token, dispatch};
pub(crate) use lanes::{largest, padded, set_bits, smallest, total};
pub(crate) use vector::{Floats, Vector};

/// Lanes in a vector of `f64`.
pub(crate) const DOUBLES: usize = 8;
/// Lanes in a vector of `f32` or `i32`.
pub(crate) const SINGLES: usize = 16;

pub(crate) type Doubles = [f64; DOUBLES];
pub(crate) type Singles = [f32; SINGLES];
/// Each lane is one sum, two 16-bit integers or four bytes.
pub(crate) type Words = [i32; SINGLES];

/// How [`Simd::dot_i8`] wants the bytes of its `row` operand: in `-limit..=limit`, plus `bias`.
#[derive(Clone, Copy)]
pub(crate) struct RowBytes {
    pub limit: i32,
    pub bias: i32,
    /// Whether each half of a lane keeps a 16-bit sum of its own two bytes' products.
    pub sums_in_halves: bool,
}

impl RowBytes {
    const SIGNED: Self = Self { limit: 127, bias: 0, sums_in_halves: false };

    /// x86 multiplies unsigned by signed bytes. Without VNNI it adds two products in a
    /// saturating 16-bit lane, which is safe only if one side keeps to seven bits.
    #[cfg(target_arch = "x86_64")]
    const fn unsigned(vnni: bool) -> Self {
        let limit = if vnni { 127 } else { 63 };
        Self { limit, bias: limit + 1, sums_in_halves: !vnni }
    }
}

/// A token whose existence proves that the CPU has an instruction set.
///
/// # Safety
/// An implementor must be constructible only on a CPU that can run its vectors' methods.
pub(crate) unsafe trait Simd: Copy + Send + Sync {
    /// Whether there are registers for 24 vectors of sums; otherwise a tile keeps 4.
    const WIDE_TILE: bool;
    const ROW_BYTES: RowBytes;
    /// Whether some CPUs of this instruction set can add integers while their multipliers are busy.
    /// No other back end needs the code for that.
    const SUITS_WINOGRAD: bool = false;

    type F64: Floats<Lane = f64, Lanes = Doubles>;
    type F32: Floats<Lane = f32, Lanes = Singles>;
    type I32: Vector<Lane = i32, Lanes = Words>;

    /// Calls `job` from a function compiled for this instruction set.
    fn vectorize<T>(self, job: impl FnOnce() -> T) -> T;

    fn transpose(self, square: [Doubles; DOUBLES]) -> [Doubles; DOUBLES];

    /// Adds to each lane of `sum` the dot product of the lanes' two 16-bit integers, wrapping.
    fn dot_i16(self, sum: Self::I32, row: Self::I32, column: Self::I32) -> Self::I32;

    /// Adds to each lane of `sum` the dot product of the lanes' four bytes, wrapping. But
    /// see [`RowBytes::sums_in_halves`].
    fn dot_i8(self, sum: Self::I32, row: Self::I32, column: Self::I32) -> Self::I32;

    /// Eight `f32`s as `f64`s.
    #[inline(always)]
    fn widen_singles(self, values: [f32; DOUBLES]) -> Doubles {
        std::array::from_fn(|lane| values[lane].into())
    }

    /// The largest lane, none of which may be NaN.
    #[inline(always)]
    fn largest_single(self, values: Self::F32) -> f32 {
        let mut lanes = values.lanes();
        for half in [8, 4, 2, 1] {
            for at in 0..half {
                lanes[at] = if lanes[at] > lanes[at + half] { lanes[at] } else { lanes[at + half] };
            }
        }
        lanes[0]
    }

    /// Adds byte by byte, wrapping.
    #[inline(always)]
    fn add_i8(self, a: Self::I32, b: Self::I32) -> Self::I32 {
        let [a, b]: [[i8; 4 * SINGLES]; 2] = bytemuck::cast([a.lanes(), b.lanes()]);
        let sums: [i8; 4 * SINGLES] = std::array::from_fn(|at| a[at].wrapping_add(b[at]));
        self.words(bytemuck::cast(sums))
    }

    /// Adds the 16-bit integers one by one, wrapping.
    #[inline(always)]
    fn add_i16(self, a: Self::I32, b: Self::I32) -> Self::I32 {
        let [a, b]: [[i16; 2 * SINGLES]; 2] = bytemuck::cast([a.lanes(), b.lanes()]);
        let sums: [i16; 2 * SINGLES] = std::array::from_fn(|at| a[at].wrapping_add(b[at]));
        self.words(bytemuck::cast(sums))
    }

    /// Adds lane by lane, wrapping.
    #[inline(always)]
    fn add_i32(self, a: Self::I32, b: Self::I32) -> Self::I32 {
        let (a, b) = (a.lanes(), b.lanes());
        self.words(std::array::from_fn(|lane| a[lane].wrapping_add(b[lane])))
    }

    #[inline(always)]
    fn doubles(self, lanes: Doubles) -> Self::F64 {
        // SAFETY: `self` exists, so the CPU can run its vectors.
        unsafe { Vector::new(lanes) }
    }

    #[inline(always)]
    fn singles(self, lanes: Singles) -> Self::F32 {
        // SAFETY: `self` exists, so the CPU can run its vectors.
        unsafe { Vector::new(lanes) }
    }

    #[inline(always)]
    fn words(self, lanes: Words) -> Self::I32 {
        // SAFETY: `self` exists, so the CPU can run its vectors.
        unsafe { Vector::new(lanes) }
    }

    /// `value` in every lane.
    #[inline(always)]
    fn double(self, value: f64) -> Self::F64 {
        self.doubles([value; DOUBLES])
    }

    /// `value` in every lane.
    #[inline(always)]
    fn single(self, value: f32) -> Self::F32 {
        self.singles([value; SINGLES])
    }
}

/// Hints that `value` will be read soon.
#[inline(always)]
pub(crate) fn prefetch<T>(_value: &T) {
    #[cfg(target_arch = "x86_64")]
    // SAFETY: every x86-64 CPU has SSE, and a prefetch changes no memory.
    unsafe {
        use std::arch::x86_64::{_MM_HINT_T1, _mm_prefetch};
        _mm_prefetch::<_MM_HINT_T1>(std::ptr::from_ref(_value).cast());
    }
}

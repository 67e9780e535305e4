//! What a vector can do, and the macros that build one from an instruction set's registers.

use std::ops::{Add, Div, Mul, Sub};

/// 64 bytes in registers. A value's existence proves that the CPU can run its methods.
pub(crate) trait Vector: Copy {
    type Lane: Copy;
    type Lanes: Copy;

    /// # Safety
    /// The CPU must have this vector's instruction set.
    unsafe fn new(lanes: Self::Lanes) -> Self;

    fn lanes(self) -> Self::Lanes;
}

/// Lane-wise arithmetic. Instruction sets disagree on the `max` and `min` of a NaN.
pub(crate) trait Floats:
    Vector + Add<Output = Self> + Sub<Output = Self> + Mul<Output = Self> + Div<Output = Self>
{
    /// `self * factor + addend`, rounded once on every back end but the portable one.
    fn mul_add(self, factor: Self, addend: Self) -> Self;
    fn max(self, other: Self) -> Self;
    fn min(self, other: Self) -> Self;
    fn abs(self) -> Self;
    fn sqrt(self) -> Self;
    /// `then` where `self` is less than `other`, and `otherwise` elsewhere.
    fn if_less(self, other: Self, then: Self, otherwise: Self) -> Self;
    /// A mask with bit `i` set where lane `i` of `self` is at least that of `other`.
    fn at_least(self, other: Self) -> u32;
}

/// Defines a [`Vector`] as an array of registers.
macro_rules! vector {
    ($name:ident: [$lane:ty; $lanes:expr] in [$register:ty; $count:expr]) => {
        #[derive(Clone, Copy)]
        pub(crate) struct $name([$register; $count]);

        impl $crate::kernel::simd::Vector for $name {
            type Lane = $lane;
            type Lanes = [$lane; $lanes];

            #[inline(always)]
            unsafe fn new(lanes: Self::Lanes) -> Self {
                Self(bytemuck::cast(lanes))
            }

            #[inline(always)]
            fn lanes(self) -> Self::Lanes {
                bytemuck::cast(self.0)
            }
        }
    };
}

/// Evaluates `$body` register by register, with each named vector standing for its register.
macro_rules! each_register {
    (|$first:ident $(, $other:ident)*| $body:expr) => {{
        let mut result = $first;
        for at in 0..result.0.len() {
            let ($first, $($other),*) = ($first.0[at], $($other.0[at]),*);
            #[allow(unused_unsafe)]
            // SAFETY: the vectors exist, so the CPU has their instruction set.
            let register = unsafe { $body };
            result.0[at] = register;
        }
        result
    }};
}

/// Implements [`Floats`] from what each operation does to one register.
macro_rules! floats {
    (
        $name:ident,
        operators: { $($trait:ident::$operator:ident => $intrinsic:expr),* $(,)? },
        methods: { $($method:ident($first:ident $(, $other:ident)*) => $body:expr),* $(,)? },
        at_least($left:ident, $right:ident) => $mask:expr $(,)?
    ) => {
        $(impl std::ops::$trait for $name {
            type Output = Self;

            #[inline(always)]
            fn $operator(self, right: Self) -> Self {
                let left = self;
                each_register!(|left, right| $intrinsic(left, right))
            }
        })*

        impl $crate::kernel::simd::Floats for $name {
            $(#[inline(always)]
            fn $method(self $(, $other: Self)*) -> Self {
                let $first = self;
                each_register!(|$first $(, $other)*| $body)
            })*

            #[inline(always)]
            fn at_least(self, other: Self) -> u32 {
                let width = $crate::kernel::simd::Vector::lanes(self).len() / self.0.len();
                let mut mask = 0;
                for at in 0..self.0.len() {
                    let ($left, $right) = (self.0[at], other.0[at]);
                    #[allow(unused_unsafe)]
                    // SAFETY: the vectors exist, so the CPU has their instruction set.
                    let bits: u32 = unsafe { $mask };
                    mask |= bits << (at * width);
                }
                mask
            }
        }
    };
}

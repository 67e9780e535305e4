//! Plain arrays, left to the compiler's vectoriser.

use std::ops::{Add, Div, Mul, Sub};

use bytemuck::cast;

use super::{DOUBLES, Doubles, RowBytes, Simd};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct Portable;

vector!(F64: [f64; 8] in [f64; 8]);
vector!(F32: [f32; 16] in [f32; 16]);
vector!(I32: [i32; 16] in [i32; 16]);

macro_rules! scalar_floats {
    ($name:ident) => {
        floats! {
            $name,
            operators: {
                Add::add => Add::add,
                Sub::sub => Sub::sub,
                Mul::mul => Mul::mul,
                Div::div => Div::div,
            },
            methods: {
                // Not `mul_add`, which is a slow library call on a CPU without the instruction.
                mul_add(a, b, c) => a * b + c,
                max(a, b) => if a > b { a } else { b },
                min(a, b) => if a < b { a } else { b },
                abs(a) => a.abs(),
                sqrt(a) => a.sqrt(),
                if_less(a, b, x, y) => if a < b { x } else { y },
            },
            at_least(a, b) => (a >= b).into(),
        }
    };
}

scalar_floats!(F64);
scalar_floats!(F32);

#[inline(always)]
fn add_products<T: Copy + Into<i32>, const N: usize>(mut sum: i32, a: [T; N], b: [T; N]) -> i32 {
    for at in 0..N {
        sum = sum.wrapping_add(a[at].into() * b[at].into());
    }
    sum
}

// SAFETY: nothing here needs a CPU feature.
unsafe impl Simd for Portable {
    const WIDE_TILE: bool = false;
    const ROW_BYTES: RowBytes = RowBytes::SIGNED;

    type F64 = F64;
    type F32 = F32;
    type I32 = I32;

    // A frame of its own keeps the unrolled arrays off the stack of the other back ends.
    #[inline(never)]
    fn vectorize<T>(self, job: impl FnOnce() -> T) -> T {
        job()
    }

    #[inline(always)]
    fn transpose(self, square: [Doubles; DOUBLES]) -> [Doubles; DOUBLES] {
        std::array::from_fn(|column| square.map(|row| row[column]))
    }

    #[inline(always)]
    fn dot_i16(self, sum: I32, row: I32, column: I32) -> I32 {
        each_register!(|sum, row, column| add_products::<i16, 2>(sum, cast(row), cast(column)))
    }

    #[inline(always)]
    fn dot_i8(self, sum: I32, row: I32, column: I32) -> I32 {
        each_register!(|sum, row, column| add_products::<i8, 4>(sum, cast(row), cast(column)))
    }
}

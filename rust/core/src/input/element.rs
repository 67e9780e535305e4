//! The four number types that the kernels read.

use bytemuck::Pod;
use ndarray::{ArrayView, Dimension};
use num_complex::{Complex32, Complex64};

use super::View;
use crate::error::{Error, Result};

/// `f32`, `f64`, [`Complex32`] or [`Complex64`].
pub trait Element: sealed::Number {}

impl<T: sealed::Number> Element for T {}

/// Fails if results of type `T` would lose the imaginary parts of an input that `is_complex`.
pub(crate) fn check_result_type<T: Element>(is_complex: bool) -> Result<()> {
    if T::PARTS == 1 && is_complex {
        return Err(Error::InvalidArgument("complex input needs a complex result".into()));
    }
    Ok(())
}

pub(crate) use sealed::{Number, Real};

mod sealed {
    use super::*;

    pub trait Number: Pod + Send + Sync {
        type Real: Real;
        /// One for a real number, two for a complex one.
        const PARTS: usize;

        fn widen(self) -> Complex64;
        /// Rounds, and drops the imaginary part if this type has none.
        fn narrow(value: Complex64) -> Self;
        fn erase<D: Dimension>(view: ArrayView<'_, Self, D>) -> View<'_, D>;
    }

    pub trait Real: Number + Into<f64> {}

    impl Real for f32 {}
    impl Real for f64 {}
}

macro_rules! number {
    ($type:ty, $variant:ident, $parts:literal * $real:ty, $widen:expr, $narrow:expr) => {
        impl sealed::Number for $type {
            type Real = $real;
            const PARTS: usize = $parts;

            #[inline(always)]
            fn widen(self) -> Complex64 {
                $widen(self)
            }

            #[inline(always)]
            fn narrow(value: Complex64) -> Self {
                $narrow(value)
            }

            fn erase<D: Dimension>(view: ArrayView<'_, Self, D>) -> View<'_, D> {
                View::$variant(view)
            }
        }
    };
}

number!(f32, F32, 1 * f32, |x| f64::from(x).into(), |z: Complex64| z.re as f32);
number!(f64, F64, 1 * f64, Complex64::from, |z: Complex64| z.re);
number!(Complex64, C64, 2 * f64, |z| z, |z| z);
number!(
    Complex32,
    C32,
    2 * f32,
    |z: Complex32| Complex64::new(z.re.into(), z.im.into()),
    |z: Complex64| Complex32::new(z.re as f32, z.im as f32)
);

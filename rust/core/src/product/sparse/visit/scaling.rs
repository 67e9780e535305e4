//! How the sums of a component become correlations and similarities.

use num_complex::Complex64;

use crate::kernel::simd::{Floats, Simd};
use crate::product::similarity::Sign;
use crate::product::sparse::set::SparseSet;
use crate::product::sparse::sums::Group;
use crate::product::sparse::tree::Bounds;

#[derive(Clone, Copy)]
pub(super) struct Scaling {
    scale: f64,
    pub shift: Complex64,
    /// The shift as [`Bounds`] take it: its modulus, if it is complex.
    real_shift: f64,
    complex: bool,
    sign: Sign,
}

impl Scaling {
    #[inline(always)]
    pub fn of(set: &SparseSet, component: usize, sign: Sign) -> Self {
        let (shift, complex) = (set.shift(component), set.complex);
        let real_shift = if complex { shift.norm() } else { shift.re };
        Self { scale: set.measures(0)[component].scale, shift, real_shift, complex, sign }
    }

    #[inline(always)]
    pub fn is_shifted(self) -> bool {
        self.real_shift != 0.0
    }

    #[inline(always)]
    pub fn correlation(self, sum: Complex64, partner_shift: Complex64) -> Complex64 {
        if self.complex {
            sum * self.scale - self.shift.conj() * partner_shift
        } else {
            (sum.re * self.scale - self.shift.re * partner_shift.re).into()
        }
    }

    /// Unlike [`Sign::similarity`], this has no branch on the value, so loops over it use vectors.
    #[inline(always)]
    pub fn similarity(self, correlation: Complex64) -> f64 {
        match self.sign {
            Sign::Kept => correlation.re,
            Sign::Ignored if self.complex => correlation.norm_sqr().sqrt(),
            Sign::Ignored => correlation.re.abs(),
        }
    }

    /// The similarities that one `panel` of a group of sums would give if there were no shifts. They
    /// need nothing but the sums, and so are much quicker to find than the correlations.
    #[inline(always)]
    pub fn unshifted<S: Simd>(self, simd: S, [re, im]: Group, panel: usize) -> S::F64 {
        let re = simd.doubles(re.as_chunks().0[panel]) * simd.double(self.scale);
        match self.sign {
            Sign::Kept => re,
            Sign::Ignored if self.complex => {
                let im = simd.doubles(im.as_chunks().0[panel]) * simd.double(self.scale);
                (re * re + im * im).sqrt()
            }
            Sign::Ignored => re.abs(),
        }
    }

    /// The most that the shifts add to the similarity of a partner within these `bounds`.
    #[inline(always)]
    pub fn most_added(self, bounds: Bounds) -> f64 {
        match self.sign {
            Sign::Kept if self.real_shift < 0.0 => -self.real_shift * bounds.largest_shift,
            Sign::Kept => -self.real_shift * bounds.least_shift,
            Sign::Ignored => self.most_changed(bounds),
        }
    }

    /// The most that they change it by, either way.
    #[inline(always)]
    pub fn most_changed(self, bounds: Bounds) -> f64 {
        self.real_shift.abs() * bounds.largest_shift.max(-bounds.least_shift)
    }
}

//! Writing an aligned matrix.

use ndarray::{ArrayView2, ArrayViewMut2, Axis, Zip};
use num_complex::Complex64;

use super::Alignment;
use super::factor::Factor;
use crate::error::{Error, Result};
use crate::input::{Element, Matrix, with_view};
use crate::runtime::context::Context;
use crate::runtime::memory::collect;
use crate::tuning::ALIGNED_VALUES_PER_JOB;

/// Where one aligned column comes from.
#[derive(Clone, Copy)]
struct ColumnMove {
    source: usize,
    target: usize,
    factor: Factor,
    /// The same factor, if it [is ordinary](Factor::is_ordinary).
    multiplier: Complex64,
}

impl Alignment {
    /// Writes the aligned `matrix` into the first [`width`](Self::width) columns of `out`. It is
    /// mode `part` of the second set; the weights, as one row, come after the last mode.
    ///
    /// # Errors
    /// If the shapes do not fit, or an aligned value is too large or too small for `T`.
    pub fn apply<'a, T: Element>(
        &self,
        context: Context,
        part: usize,
        matrix: impl Into<Matrix<'a>>,
        out: ArrayViewMut2<T>,
    ) -> Result<()> {
        let (matrix, factors) = (matrix.into(), self.factors.chunks(self.width().max(1)).nth(part));
        let (rows, columns) = matrix.dim();
        let fits = out.nrows() == rows
            && out.ncols() >= self.width()
            && self.sources.iter().all(|&at| at < Some(columns));
        match factors {
            Some(factors) if fits => with_view!(matrix, |view| {
                if self.takes_leftover == Some(part) {
                    self.check_underflow::<T>(factors, view)?;
                }
                self.write(context, factors, view, out)
            }),
            _ => Err(Error::InvalidArgument(
                "the matrix or the result does not fit the alignment".into(),
            )),
        }
    }

    /// Fails if a component would shrink out of the range of `T`, and so out of the tensor.
    fn check_underflow<T: Element>(
        &self,
        factors: &[Factor],
        matrix: ArrayView2<impl Element>,
    ) -> Result<()> {
        let least =
            if size_of::<T::Real>() == 4 { f32::MIN_POSITIVE.into() } else { f64::MIN_POSITIVE };
        for (at, (source, factor)) in self.sources.iter().zip(factors).enumerate() {
            if let Some(source) = source.filter(|_| factor.exponent < -1)
                && matrix.column(source).iter().all(|x| factor.times(x.widen()).norm() < least)
            {
                return Err(Error::InvalidArgument(format!(
                    "aligned component {} is too small for its number type",
                    self.first + at
                )));
            }
        }
        Ok(())
    }

    fn write<T: Element>(
        &self,
        context: Context,
        factors: &[Factor],
        matrix: ArrayView2<impl Element>,
        mut out: ArrayViewMut2<T>,
    ) -> Result<()> {
        let moves = collect(self.sources.iter().zip(factors).enumerate().filter_map(
            |(target, (&source, &factor))| {
                Some(ColumnMove {
                    source: source?,
                    target,
                    factor,
                    multiplier: factor.times(Complex64::ONE),
                })
            },
        ))?;
        let without_source = collect((0..self.width()).filter(|&at| self.sources[at].is_none()))?;
        let is_ordinary = factors.iter().all(|factor| factor.is_ordinary());

        let height = ALIGNED_VALUES_PER_JOB.div_ceil(self.width()).max(8);
        let context = context.without_progress().for_work(2.0 * out.len() as f64);
        let bands =
            matrix.axis_chunks_iter(Axis(0), height).zip(out.axis_chunks_iter_mut(Axis(0), height));
        context.for_each(bands, |(): &mut (), (band, mut out)| {
            // Real numbers are most of the work, and take one multiplication in place of four.
            let is_finite = if is_ordinary && T::PARTS == 1 {
                move_columns(&moves, band, out.view_mut(), |step, value| {
                    // Adding zero keeps a flipped zero from printing with a minus sign.
                    (value.re * step.multiplier.re + 0.0).into()
                })
            } else if is_ordinary {
                move_columns(&moves, band, out.view_mut(), |step, value| value * step.multiplier)
            } else {
                move_columns(&moves, band, out.view_mut(), |step, value| step.factor.times(value))
            };
            without_source.iter().for_each(|&at| out.column_mut(at).fill(T::zeroed()));
            if is_finite {
                return Ok(());
            }
            let overflows =
                |at: &usize| out.column(*at).iter().any(|value| !value.widen().is_finite());
            let at = (0..self.width()).find(overflows).unwrap_or(0);
            let message =
                format!("aligned component {} is too large for its number type", self.first + at);
            Err(Error::InvalidArgument(message))
        })
    }
}

/// Makes the `moves` within a band of rows. Returns whether all that it wrote is finite.
fn move_columns<T: Element>(
    moves: &[ColumnMove],
    band: ArrayView2<impl Element>,
    mut out: ArrayViewMut2<T>,
    scaled: impl Fn(&ColumnMove, Complex64) -> Complex64,
) -> bool {
    let mut is_finite = true;
    let mut write = |step: &ColumnMove, value: Complex64, slot: &mut T| {
        *slot = T::narrow(scaled(step, value));
        is_finite &= slot.widen().is_finite();
    };
    let (source_width, target_width) = (band.ncols(), out.ncols());
    if let (Some(values), Some(slots)) = (band.as_slice(), out.as_slice_mut()) {
        for (values, slots) in
            values.chunks_exact(source_width.max(1)).zip(slots.chunks_exact_mut(target_width))
        {
            moves
                .iter()
                .for_each(|step| write(step, values[step.source].widen(), &mut slots[step.target]));
        }
    } else {
        // The band stays in cache, so columns that do not lie in one piece cost little.
        for step in moves {
            Zip::from(band.column(step.source))
                .and(out.column_mut(step.target))
                .for_each(|value, slot| write(step, value.widen(), slot));
        }
    }
    is_finite
}

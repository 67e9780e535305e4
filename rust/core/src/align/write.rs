//! Writing an aligned matrix.

use ndarray::{ArrayView2, ArrayViewMut2, Axis, Zip};
use num_complex::Complex64;

use super::Alignment;
use super::factor::Factor;
use crate::error::{Error, Result};
use crate::input::{
    Components, Element, Matrix, Number, Numbers, OwnedMatrix, Parts, row_major, with_view,
};
use crate::runtime::context::Context;
use crate::runtime::memory::{collect, try_collect};
use crate::tuning::{ALIGNED_VALUES_PER_JOB, LEAST_ALIGNED_COLUMN_RUN, VALUES_FILLED_AT_ONCE};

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
    /// mode `part` of the second set; the weights, as one row, come after the last mode. A value
    /// that is not finite is passed on.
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
        let matrix = matrix.into();
        let (rows, columns) = matrix.dim();
        let factors = self.factors_for(part, columns)?;
        if out.nrows() != rows || out.ncols() < self.width() {
            return Err(misfit());
        }
        with_view!(matrix, |view| {
            self.check_underflow::<T, _>(part, factors, |source| {
                view.column(source).into_iter().map(|value| value.widen())
            })?;
            self.write(context, factors, view, out)
        })
    }

    /// Each part of the second `set`, aligned.
    pub(crate) fn aligned_parts<T: Element>(
        &self,
        context: Context,
        set: &Components,
    ) -> Result<Parts<T>> {
        let parts = set.parts("").enumerate();
        try_collect(parts.map(|(number, part)| self.aligned(context, number, part.matrix)))
    }

    /// The aligned `matrix`, which is sparse if that is. `part` is as in [`apply`](Self::apply).
    pub(crate) fn aligned<T: Element>(
        &self,
        context: Context,
        part: usize,
        matrix: Numbers,
    ) -> Result<OwnedMatrix<T>> {
        if let Numbers::Sparse(matrix) = matrix {
            return self.apply_sparse(context, part, matrix).map(OwnedMatrix::Sparse);
        }
        let matrix = matrix.dense()?;
        let mut out = row_major(T::zeroed(), (matrix.dim().0, self.width()))?;
        self.apply(context, part, matrix, out.view_mut())?;
        Ok(OwnedMatrix::Dense(out))
    }

    /// The factor of each aligned column of a `part` that has this many `columns`.
    pub(super) fn factors_for(&self, part: usize, columns: usize) -> Result<&[Factor]> {
        let fits = self.sources.iter().all(|&source| source < Some(columns));
        self.factors.chunks(self.width().max(1)).nth(part).filter(|_| fits).ok_or_else(misfit)
    }

    /// Fails if a component would shrink out of the range of `T`, and so out of the tensor. Only the
    /// `part` that takes the leftover can. `values_of` gives the values of one of its columns.
    pub(super) fn check_underflow<T: Element, Values: Iterator<Item = Complex64>>(
        &self,
        part: usize,
        factors: &[Factor],
        values_of: impl Fn(usize) -> Values,
    ) -> Result<()> {
        if self.takes_leftover != Some(part) {
            return Ok(());
        }
        let least =
            if size_of::<T::Real>() == 4 { f32::MIN_POSITIVE.into() } else { f64::MIN_POSITIVE };
        for (at, (source, factor)) in self.sources.iter().zip(factors).enumerate() {
            if let Some(source) = source.filter(|_| factor.exponent < -1)
                && values_of(source).all(|value| factor.times(value).norm() < least)
            {
                return Err(self.out_of_range(at, "small"));
            }
        }
        Ok(())
    }

    /// The error for aligned component `at`, which is too "large" or too "small".
    pub(super) fn out_of_range(&self, at: usize, size: &str) -> Error {
        let number = self.first + at;
        Error::InvalidArgument(format!(
            "aligned component {number} is too {size} for its number type"
        ))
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
        let has_many_zeros = without_source.len() * VALUES_FILLED_AT_ONCE >= self.width();

        // Where each column lies in one piece, a low band would use little of each piece that it
        // fetches from memory.
        let is_by_columns = matrix.strides()[0] == 1 && out.strides()[0] == 1;
        let least_height = if is_by_columns { LEAST_ALIGNED_COLUMN_RUN } else { 8 };
        let height = ALIGNED_VALUES_PER_JOB.div_ceil(self.width()).max(least_height);
        let context = context.without_progress().for_work(2.0 * out.len() as f64);
        let bands =
            matrix.axis_chunks_iter(Axis(0), height).zip(out.axis_chunks_iter_mut(Axis(0), height));
        context.for_each(bands, |(): &mut (), (band, mut out)| {
            if has_many_zeros {
                out.slice_axis_mut(Axis(1), (..self.width()).into()).fill(T::zeroed());
            } else {
                without_source.iter().for_each(|&at| out.column_mut(at).fill(T::zeroed()));
            }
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
            if is_finite {
                return Ok(());
            }
            // What travels with the components may have missing values, and those are passed on.
            let overflows = |step: &&ColumnMove| {
                let mut values = band.column(step.source).into_iter().zip(out.column(step.target));
                values.any(|(old, new)| old.widen().is_finite() && !new.widen().is_finite())
            };
            match moves.iter().find(overflows) {
                Some(step) => Err(self.out_of_range(step.target, "large")),
                None => Ok(()),
            }
        })
    }
}

fn misfit() -> Error {
    Error::InvalidArgument("the matrix or the result does not fit the alignment".into())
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

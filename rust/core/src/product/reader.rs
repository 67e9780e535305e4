//! Reading a matrix into contiguous columns, and checking and measuring each.

use std::sync::LazyLock;

use ndarray::{ArrayView2, Axis, Slice};
use num_complex::Complex64;

use super::centring::transform;
use super::magnitude::times_power_of_two;
use super::measure::{Measure, SAFE_SQUARES};
use super::similarity::Sign;
use super::values::Store;
use crate::error::{Error, Place, Result};
use crate::input::{Element, Metric, Part, Real};
use crate::kernel::dot::{PIECE, project};
use crate::kernel::pack::{Packing, pack_matrix, unpack_columns};
use crate::kernel::prefetch::Upcoming;
use crate::kernel::simd::{DOUBLES, Doubles, dispatch};
use crate::kernel::transpose::transpose_rows;
use crate::runtime::context::{Context, spans};
use crate::runtime::memory::{Buffer, collect};

/// A long copy looks this often for a request to stop.
const ROWS_BETWEEN_CHECKS: usize = 1 << 16;

pub(crate) struct Reader<'a> {
    pub context: Context<'a>,
    pub layout: Packing,
    pub length: usize,
    pub place: Place,
    /// Brings the norm of the vector on which keys are taken under one.
    key_scale: f64,
}

impl<'c> Reader<'c> {
    /// For one part of a model. With `complex`, a real matrix is given imaginary parts of zero.
    pub fn new(context: Context<'c>, part: &Part, complex: bool, metric: Metric) -> Result<Self> {
        let place = part.place;
        if metric == Metric::Spearman && part.matrix.is_complex() {
            let message = format!("{place} is complex, so its values have no ranks");
            return Err(Error::InvalidArgument(message));
        }
        let layout = Packing::of_product(complex).1;
        let length = part.matrix.dim().0.saturating_mul(layout.parts());
        Ok(Self { context, layout, length, place, key_scale: (length as f64).sqrt().recip() })
    }

    /// The columns in their own precision; borrowed, if they are contiguous and in range.
    pub fn read<'a, T: Element>(
        &self,
        view: ArrayView2<'a, T>,
        measures: &mut [Measure],
    ) -> Result<Store<'a, T::Real>> {
        if let Some(values) = view.reversed_axes().to_slice()
            && T::PARTS == self.layout.parts()
            && self.measure_in_place(bytemuck::cast_slice(values) as &[T::Real], measures)?
        {
            return Ok(Store::Borrowed(bytemuck::cast_slice(values)));
        }
        self.read_copy(view, measures, |(): &mut (), values, column| self.fit(values, column))
    }

    /// The columns whose cosines are the correlations of `metric`.
    pub fn read_transformed<'a>(
        &self,
        view: ArrayView2<impl Element>,
        metric: Metric,
        measures: &mut [Measure],
    ) -> Result<Store<'a, f64>> {
        self.read_copy(view, measures, |order, values, column| {
            // Ranks need no scaling, which could merge a column's smallest values.
            let is_scaled = metric == Metric::Pearson;
            let original = match self.measure(values, column)? {
                Some(measure) => measure,
                None if is_scaled => self.fit(values, column)?,
                None => self.fit(&mut collect(values.iter().copied())?, column)?,
            };
            transform(metric, values, self.layout.parts(), order)?;
            Ok(Measure {
                norm: original.norm,
                exponent: original.exponent,
                ..self.fit(values, column)?
            })
        })
    }

    /// Columns in one job: enough to read whole pages of a row, few enough to stay in cache.
    fn strip_width(&self, count: usize) -> usize {
        let share = self.context.share_of(count);
        ((1 << 18) / self.length).min(share).clamp(1, 4096).next_multiple_of(2 * DOUBLES)
    }

    /// Copies the columns, and has `finish` measure each while it is in cache.
    fn read_copy<'a, R: Real, Scratch: Default>(
        &self,
        view: ArrayView2<impl Element>,
        measures: &mut [Measure],
        finish: impl Fn(&mut Scratch, &mut [R], usize) -> Result<Measure> + Sync,
    ) -> Result<Store<'a, R>> {
        let (mut values, width) =
            (Buffer::new(self.length, view.ncols())?, self.strip_width(view.ncols()));
        let strips = values.chunks_mut(width * self.length).zip(measures.chunks_mut(width));
        self.context.for_each(
            strips.enumerate(),
            |(panels, scratch): &mut (_, _), (strip, (values, measures))| {
                let first = strip * width;
                let columns = Slice::from(first..first + measures.len());
                self.copy(view.slice_axis_move(Axis(1), columns), values, panels)?;
                for (at, (column, slot)) in values.chunks_mut(self.length).zip(measures).enumerate()
                {
                    *slot = finish(scratch, column, first + at)?;
                }
                Ok(())
            },
        )?;
        Ok(Store::Owned(values))
    }

    /// Measures a column, after bringing it into range if need be.
    pub fn fit(&self, values: &mut [impl Real], column: usize) -> Result<Measure> {
        if let Some(measure) = self.measure(values, column)? {
            return Ok(measure);
        }
        let exponent = bring_into_range(values);
        Ok(Measure { exponent, ..self.measure(values, column)?.ok_or(Error::InputChanged)? })
    }

    /// Whether every column could be measured as it is.
    fn measure_in_place(&self, values: &[impl Real], measures: &mut [Measure]) -> Result<bool> {
        let (mut in_range, width) = (true, self.strip_width(measures.len()));
        let strips = values.chunks(width * self.length).zip(measures.chunks_mut(width));
        let measure_strip =
            |(): &mut (), (strip, (values, measures)): (usize, (&[_], &mut [_]))| {
                let mut in_range = true;
                for (at, (column, slot)) in values.chunks(self.length).zip(measures).enumerate() {
                    let measure = self.measure(column, strip * width + at)?;
                    in_range &= measure.is_some();
                    *slot = measure.unwrap_or_default();
                }
                Ok(in_range)
            };
        self.context.fold_in_order(strips.enumerate(), measure_strip, |all| in_range &= all)?;
        Ok(in_range)
    }

    fn copy<T: Element>(
        &self,
        view: ArrayView2<T>,
        values: &mut [impl Real],
        panels: &mut Buffer<Doubles>,
    ) -> Result<()> {
        let (backend, parts) = (self.context.backend, self.layout.parts());
        if self.layout == Packing::Real && view.strides()[1] == 1 && view.ncols() >= DOUBLES {
            return self.transpose(view, values);
        }
        let count = self.layout.panels(view.ncols());
        let height = (512 / count).next_multiple_of(DOUBLES).max(DOUBLES);
        let mut upcoming = Upcoming::default();
        for (band, rows) in spans(view.nrows(), height).enumerate() {
            if band % 256 == 255 {
                self.context.check()?;
            }
            let (first, steps) = (rows.start * parts, rows.len() * parts);
            let panels = panels.reuse(count * steps)?;
            let band = view.slice_axis_move(Axis(0), rows.clone().into());
            pack_matrix(backend, band.into(), self.layout, panels);
            // The hardware does not foresee rows that are short and far apart.
            let next = rows.end..view.nrows().min(rows.end + height);
            upcoming.plan([view.slice_axis_move(Axis(0), next.into()).into()], count);
            let groups = values.chunks_mut(DOUBLES * self.length);
            dispatch!(backend, |simd| for (panel, group) in panels.chunks(steps).zip(groups) {
                upcoming.step();
                unpack_columns(simd, panel, &mut group[first..], self.length);
            });
        }
        Ok(())
    }

    /// The same for real rows that are contiguous, which need no panels in between.
    fn transpose<T: Element>(&self, view: ArrayView2<T>, values: &mut [impl Real]) -> Result<()> {
        for rows in spans(view.nrows(), ROWS_BETWEEN_CHECKS) {
            if rows.start > 0 {
                self.context.check()?;
            }
            let (columns, band) =
                (&mut values[rows.start..], view.slice_axis_move(Axis(0), rows.into()));
            dispatch!(self.context.backend, |simd| transpose_rows(
                simd,
                band,
                columns,
                self.length
            ));
        }
        Ok(())
    }

    /// `None` if the column is too large or too small to square.
    #[inline]
    fn measure(&self, values: &[impl Real], column: usize) -> Result<Option<Measure>> {
        static DIRECTION: LazyLock<Vec<f64>> = LazyLock::new(|| {
            let mut rng = fastrand::Rng::with_seed(0);
            (0..PIECE).map(|_| 2.0 * rng.f64() - 1.0).collect()
        });
        let complex = self.layout.parts() == 2;
        let (mut squares, mut projection) = (0.0, Complex64::ZERO);
        for (at, piece) in values.chunks(PIECE).enumerate() {
            if at % 256 == 255 {
                self.context.check()?;
            }
            let direction = &DIRECTION[..piece.len()];
            let sums =
                dispatch!(self.context.backend, |simd| project(simd, direction, piece, complex));
            squares += sums.squares;
            projection += sums.along;
        }
        if SAFE_SQUARES.contains(&squares) {
            let (norm, along) = (squares.sqrt(), Sign::Ignored.similarity(projection));
            let scale = norm.recip();
            return Ok(Some(Measure {
                scale,
                norm,
                exponent: 0,
                key: along * scale * self.key_scale,
            }));
        }
        if let Some(at) = values.iter().position(|&x| !x.into().is_finite()) {
            let row = at / self.layout.parts();
            return Err(Error::NotFinite { place: self.place, row, column });
        }
        Ok(values.iter().all(|&x| x.into() == 0.0).then(Measure::default))
    }
}

/// Divides a column by the power of two of its largest value, and returns the exponent.
fn bring_into_range<T: Real>(column: &mut [T]) -> i32 {
    let largest = column.iter().fold(0.0, |largest, &x| x.into().abs().max(largest));
    // The inverse of that power must be a number too.
    let exponent = (largest.log2() as i32).clamp(-1000, 1000);
    for value in column {
        *value = T::narrow(times_power_of_two((*value).into(), -exponent).into());
    }
    exponent
}

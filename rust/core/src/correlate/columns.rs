//! One matrix as contiguous, checked and measured columns.

use std::ops::{Deref, Range};
use std::sync::LazyLock;

use ndarray::{ArrayView2, Axis, Slice};
use num_complex::Complex64;

use super::dot::{PIECE, dot, residual};
use super::magnitude::{Magnitude, times_power_of_two};
use super::pack::{Layout, pack_columns, pack_matrix, turn_odd_lanes, unpack_columns};
use crate::context::{Context, spans};
use crate::error::{Error, Place, Result};
use crate::input::{Element, Matrix, Real};
use crate::memory::{Buffer, filled};
use crate::simd::{Backend, DOUBLES, Doubles, dispatch};

/// Squared norms for which no product of two columns overflows or loses digits.
pub(crate) const SAFE_SQUARES: Range<f64> = 1e-200..1e200;

/// What is known of one column.
#[derive(Clone, Copy, Default)]
pub(crate) struct Measure {
    /// One over the norm of the stored column; zero if it is dead.
    pub scale: f64,
    /// The caller's column is the stored one times two to this power.
    pub exponent: i32,
    /// The size of the unit column's projection on a fixed vector of norm at most one. Keys
    /// differ by no more than the distance between two columns, whatever their signs or phases.
    pub key: f64,
}

enum Store<'a, T> {
    Borrowed(&'a [T]),
    Owned(Buffer<T>),
}

impl<T: Real> Deref for Store<'_, T> {
    type Target = [T];

    #[inline]
    fn deref(&self) -> &[T] {
        match self {
            Self::Borrowed(values) => values,
            Self::Owned(values) => values,
        }
    }
}

enum Values<'a> {
    Single(Store<'a, f32>),
    Double(Store<'a, f64>),
}

/// Evaluates `$body` with `$values` bound to all the stored numbers, of whichever type.
macro_rules! with_values {
    ($columns:expr, |$values:ident| $body:expr) => {
        match &$columns.values {
            Values::Single(store) => {
                let $values: &[f32] = store;
                $body
            }
            Values::Double(store) => {
                let $values: &[f64] = store;
                $body
            }
        }
    };
}

/// Columns in the caller's precision, borrowed if they were contiguous already.
pub(crate) struct Columns<'a> {
    values: Values<'a>,
    complex: bool,
    /// The real numbers in each column.
    pub depth: usize,
    pub measures: Vec<Measure>,
}

impl<'a> Columns<'a> {
    /// With `complex`, a real matrix is given imaginary parts of zero.
    pub fn new(context: Context, matrix: Matrix<'a>, complex: bool, place: Place) -> Result<Self> {
        let (rows, count) = matrix.dim();
        let layout = Layout::of_product(complex).1;
        let depth = rows.saturating_mul(layout.parts());
        let context = context.for_work(0.7 * depth as f64 * count as f64);
        let reader = Reader { context, layout, depth, place };
        let mut measures = filled(Measure::default(), count)?;
        let values = match matrix {
            Matrix::F32(view) => Values::Single(reader.read(view, &mut measures)?),
            Matrix::C32(view) => Values::Single(reader.read(view, &mut measures)?),
            Matrix::F64(view) => Values::Double(reader.read(view, &mut measures)?),
            Matrix::C64(view) => Values::Double(reader.read(view, &mut measures)?),
        };
        Ok(Self { values, complex, depth, measures })
    }

    #[inline(always)]
    fn column<'v, T>(&self, values: &'v [T], at: usize) -> &'v [T] {
        &values[at * self.depth..][..self.depth]
    }

    /// Fills one panel with the unit columns at the front of `lines`. Spare lanes repeat the last.
    pub fn pack(&self, backend: Backend, lines: &[usize], layout: Layout, panel: &mut [Doubles]) {
        let lines: [usize; DOUBLES] =
            std::array::from_fn(|lane| lines[(lane / layout.lanes()).min(lines.len() - 1)]);
        let scales = lines.map(|at| self.measures[at].scale);
        with_values!(self, |values| {
            let columns = lines.map(|at| self.column(values, at));
            dispatch!(backend, |simd| {
                pack_columns(simd, columns, scales, panel);
                if layout == Layout::ComplexRows {
                    turn_odd_lanes(simd, panel);
                }
            });
        });
    }

    /// The norm of a live column.
    pub fn magnitude(&self, at: usize) -> Magnitude {
        Magnitude::new(self.measures[at].scale.recip(), self.measures[at].exponent)
    }

    /// The correlation of column `i` with column `j` of `other`.
    pub fn cosine(&self, backend: Backend, i: usize, other: &Columns, j: usize) -> Complex64 {
        let product = with_values!(self, |a| with_values!(other, |b| {
            let (a, b) = (self.column(a, i), other.column(b, j));
            dispatch!(backend, |simd| dot(simd, a, b, self.complex))
        }));
        product * (self.measures[i].scale * other.measures[j].scale)
    }

    /// `1 - |cosine|` for two nearly parallel columns, with its relative accuracy.
    pub fn small_gap(
        &self,
        backend: Backend,
        (i, j): (usize, usize),
        other: &Columns,
        cosine: Complex64,
    ) -> f64 {
        let (a_scale, b_scale) = (self.measures[i].scale, other.measures[j].scale);
        let (squares, along) = with_values!(self, |a| with_values!(other, |b| {
            let (a, b) = (self.column(a, i), other.column(b, j));
            dispatch!(backend, |simd| residual(simd, a, b, cosine * (a_scale / b_scale)))
        }));
        // Rounding in `cosine` leaves a little of `a` in the residual; the sine is the rest.
        let along = if self.complex { along } else { along.re.into() };
        let whole = squares * b_scale * b_scale;
        let sine_squared = whole - (along * (a_scale * b_scale)).norm_sqr();
        if sine_squared > 1e-12 * whole { sine_squared / (1.0 + cosine.norm()) } else { 0.0 }
    }
}

struct Reader<'a> {
    context: Context<'a>,
    layout: Layout,
    depth: usize,
    place: Place,
}

impl Reader<'_> {
    fn read<'a, T: Element>(
        &self,
        view: ArrayView2<'a, T>,
        measures: &mut [Measure],
    ) -> Result<Store<'a, T::Real>> {
        // Wide enough to read whole pages of a row, narrow enough to stay in cache.
        let width = ((1 << 18) / self.depth).min(view.ncols() / 6).clamp(2 * DOUBLES, 4096)
            / DOUBLES
            * DOUBLES;
        if let Some(values) = view.reversed_axes().to_slice()
            && T::PARTS == self.layout.parts()
            && self.measure_in_place(bytemuck::cast_slice(values) as &[T::Real], width, measures)?
        {
            return Ok(Store::Borrowed(bytemuck::cast_slice(values)));
        }
        let mut values = Buffer::zeroed(self.depth, view.ncols())?;
        let strips = values.chunks_mut(width * self.depth).zip(measures.chunks_mut(width));
        self.context.for_each(strips.enumerate(), |panels, (strip, (values, measures))| {
            let first = strip * width;
            let columns = Slice::from(first..first + measures.len());
            self.copy(view.slice_axis_move(Axis(1), columns), values, panels)?;
            for (at, (column, slot)) in values.chunks_mut(self.depth).zip(measures).enumerate() {
                *slot = match self.measure(column, first + at)? {
                    Some(measure) => measure,
                    None => {
                        let exponent = bring_into_range(column);
                        let measure = self.measure(column, first + at)?;
                        Measure { exponent, ..measure.expect("the column is in range now") }
                    }
                };
            }
            Ok(())
        })?;
        Ok(Store::Owned(values))
    }

    /// Whether every column could be measured as it is.
    fn measure_in_place(
        &self,
        values: &[impl Real],
        width: usize,
        measures: &mut [Measure],
    ) -> Result<bool> {
        let mut in_range = true;
        let strips = values.chunks(width * self.depth).zip(measures.chunks_mut(width));
        let measure_strip =
            |(): &mut (), (strip, (values, measures)): (usize, (&[_], &mut [_]))| {
                let mut in_range = true;
                for (at, (column, slot)) in values.chunks(self.depth).zip(measures).enumerate() {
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
        values: &mut [T::Real],
        panels: &mut Buffer<Doubles>,
    ) -> Result<()> {
        let (backend, parts) = (self.context.backend, self.layout.parts());
        let count = self.layout.panels(view.ncols());
        let height = (512 / count).next_multiple_of(DOUBLES).max(DOUBLES);
        for (band, rows) in spans(view.nrows(), height).enumerate() {
            if band % 256 == 255 {
                self.context.check()?;
            }
            let (first, steps) = (rows.start * parts, rows.len() * parts);
            let panels = panels.reuse(count * steps)?;
            let band = view.slice_axis_move(Axis(0), rows.into());
            pack_matrix(backend, band.into(), self.layout, panels);
            let groups = values.chunks_mut(DOUBLES * self.depth);
            dispatch!(backend, |simd| for (panel, group) in panels.chunks(steps).zip(groups) {
                unpack_columns(simd, panel, &mut group[first..], self.depth);
            });
        }
        Ok(())
    }

    /// `None` if the column is too large or too small to square.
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
            dispatch!(self.context.backend, |simd| {
                squares += dot(simd, piece, piece, false).re;
                projection += dot(simd, direction, piece, complex);
            });
        }
        if SAFE_SQUARES.contains(&squares) {
            let key = (projection.norm_sqr() / squares / self.depth as f64).sqrt();
            return Ok(Some(Measure { scale: squares.sqrt().recip(), exponent: 0, key }));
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
    let exponent = largest.log2() as i32;
    for value in column {
        *value = T::narrow(times_power_of_two((*value).into(), -exponent).into());
    }
    exponent
}

//! One matrix as contiguous, checked and measured columns.

use ndarray::{ArrayView2, ShapeBuilder};
use num_complex::{Complex, Complex64};
use serde::{Deserialize, Serialize};

use super::best::Sign;
use super::magnitude::{Magnitude, times_power_of_two};
use super::numbers::Store;
use super::reader::{Measure, Reader};
use crate::error::{Error, Place, Result};
use crate::input::{Element, Matrix, Metric, Number, Real, with_view};
use crate::kernel::dot::{dot, residual};
use crate::kernel::pack::{Layout, pack_columns, turn_odd_lanes};
use crate::kernel::prefetch::fetch;
use crate::kernel::simd::{Backend, DOUBLES, Doubles, dispatch};
use crate::runtime::context::Context;
use crate::runtime::memory::filled;

#[derive(Serialize, Deserialize)]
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

/// Columns of `length` real numbers each, as a matrix.
pub(crate) fn column_major<T>(values: &[T], length: usize, complex: bool) -> Matrix<'_>
where
    T: Real + Element,
    Complex<T>: Element,
{
    fn view<T: Element>(values: &[T], count: usize) -> Matrix<'_> {
        let shape = (values.len() / count, count).f();
        ArrayView2::from_shape(shape, values).expect("the sizes agree").into()
    }
    let count = values.len() / length;
    if complex {
        view::<Complex<T>>(bytemuck::cast_slice(values), count)
    } else {
        view(values, count)
    }
}

/// Columns in the caller's precision, borrowed if they were contiguous already.
#[derive(Serialize, Deserialize)]
pub(crate) struct Columns<'a> {
    values: Values<'a>,
    complex: bool,
    /// The real numbers in each column.
    pub length: usize,
    pub measures: Vec<Measure>,
}

impl<'a> Columns<'a> {
    /// With `complex`, a real matrix is given imaginary parts of zero.
    pub fn new(
        context: Context,
        matrix: Matrix<'a>,
        (complex, metric): (bool, Metric),
        place: Place,
    ) -> Result<Self> {
        if metric == Metric::Spearman && matrix.is_complex() {
            return Err(Error::InvalidArgument(format!(
                "{place} is complex, so its values have no ranks"
            )));
        }
        let (rows, count) = matrix.dim();
        let layout = Layout::of_product(complex).1;
        let length = rows.saturating_mul(layout.parts());
        let context = context
            .for_work((50.0 + [0.7, 2.0, 20.0][metric as usize] * length as f64) * count as f64);
        let reader = Reader { context, layout, length, place };
        let mut measures = filled(Measure::default(), count)?;
        let values = match matrix {
            _ if metric != Metric::Cosine => Values::Double(
                with_view!(matrix, |view| reader.read_transformed(view, metric, &mut measures))?
            ),
            Matrix::F32(view) => Values::Single(reader.read(view, &mut measures)?),
            Matrix::C32(view) => Values::Single(reader.read(view, &mut measures)?),
            Matrix::F64(view) => Values::Double(reader.read(view, &mut measures)?),
            Matrix::C64(view) => Values::Double(reader.read(view, &mut measures)?),
        };
        Ok(Self { values, complex, length, measures })
    }

    pub fn into_owned(self) -> Result<Columns<'static>> {
        let Self { values, complex, length, measures } = self;
        let values = match values {
            Values::Single(store) => Values::Single(store.into_owned()?),
            Values::Double(store) => Values::Double(store.into_owned()?),
        };
        Ok(Columns { values, complex, length, measures })
    }

    #[inline(always)]
    fn column<'v, T>(&self, values: &'v [T], at: usize) -> &'v [T] {
        &values[at * self.length..][..self.length]
    }

    /// Hints that a column will be read soon.
    pub fn prefetch(&self, at: usize) {
        with_values!(self, |values| fetch(self.column(values, at)));
    }

    /// Fills one panel with the unit columns at the front of `components`. Spare lanes repeat the
    /// last.
    pub fn pack(
        &self,
        backend: Backend,
        components: &[usize],
        layout: Layout,
        panel: &mut [Doubles],
    ) {
        let components: [usize; DOUBLES] = std::array::from_fn(|lane| {
            components[(lane / layout.lanes()).min(components.len() - 1)]
        });
        let scales = components.map(|at| self.measures[at].scale);
        with_values!(self, |values| {
            let columns = components.map(|at| self.column(values, at));
            dispatch!(backend, |simd| {
                pack_columns(simd, columns, scales, panel);
                if layout == Layout::ComplexRows {
                    turn_odd_lanes(simd, panel);
                }
            });
        });
    }

    /// The stored columns, which are all in range.
    pub fn as_matrix(&self) -> Matrix<'_> {
        with_values!(self, |values| column_major(values, self.length, self.complex))
    }

    /// Writes a unit column, times `phase`.
    pub fn write_unit(&self, at: usize, phase: Complex64, out: &mut [f64]) {
        let factor = phase * self.measures[at].scale;
        with_values!(self, |values| {
            out.iter_mut().zip(self.column(values, at)).for_each(|(out, x)| *out = x.widen().re);
        });
        if self.complex {
            bytemuck::cast_slice_mut(out).iter_mut().for_each(|z: &mut Complex64| *z *= factor);
        } else {
            out.iter_mut().for_each(|x| *x *= factor.re);
        }
    }

    pub fn non_zeros(&self, at: usize) -> usize {
        with_values!(self, |values| self.column(values, at).iter().filter(|&&x| x != 0.0).count())
    }

    /// The norm of the caller's column, which must not be zero.
    pub fn magnitude(&self, at: usize) -> Magnitude {
        Magnitude::new(self.measures[at].norm, self.measures[at].exponent)
    }

    /// The distance from column `i` to column `j` of `other`, in multiples of `unit`. It comes
    /// from their differences, so it keeps its digits however much the two have in common.
    pub fn distance(&self, (i, j): (usize, usize), other: &Columns, unit: Magnitude) -> f64 {
        let scale = |own: &Measure| {
            times_power_of_two(f64::from(own.norm > 0.0), own.exponent - unit.exponent)
        };
        let (a_scale, b_scale) = (scale(&self.measures[i]), scale(&other.measures[j]));
        with_values!(self, |a| with_values!(other, |b| {
            let pairs = self.column(a, i).iter().zip(other.column(b, j));
            let differences = pairs.map(|(x, y)| x.widen().re * a_scale - y.widen().re * b_scale);
            // Relative to the largest, as squares could underflow.
            let largest = differences.clone().fold(f64::MIN_POSITIVE, |most, d| most.max(d.abs()));
            let inverse = largest.recip();
            largest * differences.map(|d| (d * inverse).powi(2)).sum::<f64>().sqrt() / unit.fraction
        }))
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
            dispatch!(backend, |simd| residual(
                simd,
                a,
                b,
                (cosine * (a_scale / b_scale), self.complex)
            ))
        }));
        // Rounding in `cosine` leaves a little of `a` in the residual; the sine is the rest.
        let whole = squares * b_scale * b_scale;
        let sine_squared = whole - (along * (a_scale * b_scale)).norm_sqr();
        if sine_squared > 1e-12 * whole {
            sine_squared / (1.0 + Sign::Ignored.similarity(cosine))
        } else {
            0.0
        }
    }
}

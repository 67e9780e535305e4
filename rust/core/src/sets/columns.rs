//! One matrix as checked and measured columns.

use ndarray::{ArrayView2, ShapeBuilder};
use num_complex::{Complex, Complex64};
use serde::{Deserialize, Serialize};

use super::band::expand;
use super::best::Sign;
use super::long::{CentredBand, LongColumns};
use super::magnitude::{Magnitude, times_power_of_two};
use super::numbers::Store;
use super::reader::{Measure, Reader};
use super::sparse::SparseColumns;
use super::storage::Storage;
use crate::error::{Error, Place, Result};
use crate::input::{Element, Matrix, Metric, Number, Numbers, Real, with_view};
use crate::kernel::dot::{dot, residual};
use crate::kernel::pack::{Layout, pack_columns, turn_odd_lanes};
use crate::kernel::prefetch::fetch;
use crate::kernel::simd::{Backend, DOUBLES, Doubles, dispatch};
use crate::runtime::context::{Context, Stage};
use crate::runtime::memory::{Buffer, collect, filled};

#[derive(Serialize, Deserialize)]
enum Values<'a> {
    Single(Store<'a, f32>),
    Double(Store<'a, f64>),
    #[serde(skip)]
    Long(LongColumns<'a>),
    /// Some rows of long columns. They can only be packed.
    #[serde(skip)]
    Band(CentredBand<'a>),
    #[serde(skip)]
    Sparse(SparseColumns),
}

/// Evaluates `$body` with `$values` bound to all the stored numbers, of whichever type. The
/// columns must be contiguous.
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
            _ => unreachable!("long and sparse columns have searches of their own"),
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

/// Columns in any [`Storage`]. Contiguous ones are in the caller's precision, and borrowed if they
/// were contiguous already.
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
        numbers: Numbers<'a>,
        (complex, metric): (bool, Metric),
        storage: Storage,
        place: Place,
    ) -> Result<Self> {
        if metric == Metric::Spearman && numbers.is_complex() {
            return Err(Error::InvalidArgument(format!(
                "{place} is complex, so its values have no ranks"
            )));
        }
        let (rows, count) = numbers.dim();
        let layout = Layout::of_product(complex).1;
        let length = rows.saturating_mul(layout.parts());
        let columns = |values, measures| Self { values, complex, length, measures };
        let matrix = match (storage, numbers) {
            (Storage::Contiguous, Numbers::Dense(matrix)) => matrix,
            (Storage::Contiguous, _) => {
                let (values, is_complex) = (expand(context, numbers)?, numbers.is_complex());
                let matrix = column_major(&values, rows << usize::from(is_complex), is_complex);
                return Columns::new(
                    context,
                    Numbers::Dense(matrix),
                    (complex, metric),
                    storage,
                    place,
                )?
                .into_owned();
            }
            (Storage::Long(height), _) => {
                context.note(Stage::Long);
                let (long, measures) =
                    LongColumns::new(context, numbers, (complex, metric), (place, height))?;
                return Ok(columns(Values::Long(long), measures));
            }
            (Storage::Sparse | Storage::LongSparse(_), _) => {
                let (sparse, measures) = SparseColumns::new(
                    &Reader { context, layout, length, place },
                    numbers,
                    metric,
                )?;
                let values = match storage {
                    Storage::LongSparse(height) => {
                        Values::Long(LongColumns::of_sparse(numbers, sparse, height))
                    }
                    _ => Values::Sparse(sparse),
                };
                return Ok(columns(values, measures));
            }
        };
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
        Ok(columns(values, measures))
    }

    pub fn of_band(
        band: CentredBand<'a>,
        complex: bool,
        length: usize,
        measures: Vec<Measure>,
    ) -> Self {
        Self { values: Values::Band(band), complex, length, measures }
    }

    pub fn as_long(&self) -> Option<&LongColumns<'a>> {
        if let Values::Long(long) = &self.values { Some(long) } else { None }
    }

    pub fn as_sparse(&self) -> Option<&SparseColumns> {
        if let Values::Sparse(sparse) = &self.values { Some(sparse) } else { None }
    }

    /// They must be contiguous.
    pub fn into_owned(self) -> Result<Columns<'static>> {
        let Self { values, complex, length, measures } = self;
        let values = match values {
            Values::Single(store) => Values::Single(store.into_owned()?),
            Values::Double(store) => Values::Double(store.into_owned()?),
            _ => unreachable!("only contiguous columns are sent to workers"),
        };
        Ok(Columns { values, complex, length, measures })
    }

    #[inline(always)]
    fn column<'v, T>(&self, values: &'v [T], at: usize) -> &'v [T] {
        &values[at * self.length..][..self.length]
    }

    /// Hints that a column will be read soon.
    pub fn prefetch(&self, at: usize) {
        if matches!(self.values, Values::Single(_) | Values::Double(_)) {
            with_values!(self, |values| fetch(self.column(values, at)));
        }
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
        let lanes = std::array::from_fn(|lane| {
            components[(lane / layout.lanes()).min(components.len() - 1)]
        });
        self.pack_lanes(backend, &[lanes], panel);
        if layout == Layout::ComplexRows {
            dispatch!(backend, |simd| turn_odd_lanes(simd, panel));
        }
    }

    /// Fills a panel with each eight of these unit columns.
    pub fn pack_lanes<const PANELS: usize>(
        &self,
        backend: Backend,
        lanes: &[[usize; DOUBLES]; PANELS],
        panels: &mut [Doubles],
    ) {
        let scale = |at: usize| self.measures[at].scale;
        if let Values::Band(band) = &self.values {
            return band.pack(backend, (0, lanes), scale, panels);
        }
        with_values!(self, |values| for (lanes, panel) in
            lanes.iter().zip(panels.chunks_mut(self.length))
        {
            let (columns, scales) = (lanes.map(|at| self.column(values, at)), lanes.map(scale));
            dispatch!(backend, |simd| pack_columns(simd, columns, scales, panel));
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

    /// A copy in which each column is multiplied by its sign or phase. The columns must be
    /// contiguous, and complex unless all the `phases` are real.
    pub fn turned(&self, phases: &[Complex64]) -> Result<Columns<'static>> {
        let mut turned = Buffer::<f64>::new(self.length, phases.len())?;
        for (at, (out, phase)) in turned.chunks_mut(self.length).zip(phases).enumerate() {
            with_values!(self, |values| {
                out.iter_mut()
                    .zip(self.column(values, at))
                    .for_each(|(out, x)| *out = x.widen().re);
            });
            if self.complex {
                bytemuck::cast_slice_mut(out).iter_mut().for_each(|z: &mut Complex64| *z *= phase);
            } else {
                out.iter_mut().for_each(|x| *x *= phase.re);
            }
        }
        Ok(Columns {
            values: Values::Double(Store::Owned(turned)),
            complex: self.complex,
            length: self.length,
            measures: collect(self.measures.iter().copied())?,
        })
    }

    /// The norm of the caller's column, which must not be zero.
    pub fn magnitude(&self, at: usize) -> Magnitude {
        Magnitude::new(self.measures[at].norm, self.measures[at].exponent)
    }

    /// The distance from column `i` to column `j` of `other`, in multiples of `unit`. It comes
    /// from their differences, so it keeps its digits however much the two have in common.
    pub fn distance(
        &self,
        context: Context,
        (i, j): (usize, usize),
        other: &Columns,
        unit: Magnitude,
    ) -> Result<f64> {
        fn norm(differences: impl Iterator<Item = f64> + Clone) -> f64 {
            // Relative to the largest, as squares could underflow.
            let largest = differences.clone().fold(f64::MIN_POSITIVE, |most, d| most.max(d.abs()));
            let inverse = largest.recip();
            largest * differences.map(|d| (d * inverse).powi(2)).sum::<f64>().sqrt()
        }
        let scale = |own: &Measure| {
            times_power_of_two(f64::from(own.norm > 0.0), own.exponent - unit.exponent)
        };
        let (a_scale, b_scale) = (scale(&self.measures[i]), scale(&other.measures[j]));
        let minus = |x: f64, y: f64| x * a_scale - y * b_scale;
        let distance = match (&self.values, &other.values) {
            (Values::Sparse(a), Values::Sparse(b)) => {
                norm(a.zip(i, b, j).flat_map(|(x, y)| [minus(x.re, y.re), minus(x.im, y.im)]))
            }
            (Values::Long(a), Values::Long(b)) => {
                let (a, b) = (a.column(context, i)?, b.column(context, j)?);
                norm(a.iter().zip(&b).map(|(&x, &y)| minus(x, y)))
            }
            _ => with_values!(self, |a| with_values!(other, |b| {
                let pairs = self.column(a, i).iter().zip(other.column(b, j));
                norm(pairs.map(|(x, y)| minus(x.widen().re, y.widen().re)))
            })),
        };
        Ok(distance / unit.fraction)
    }

    /// The correlation of column `i` with column `j` of `other`. They must not be long.
    pub fn cosine(&self, backend: Backend, i: usize, other: &Columns, j: usize) -> Complex64 {
        let product = match (&self.values, &other.values) {
            (Values::Sparse(a), Values::Sparse(b)) => a.dot(i, b, j),
            _ => with_values!(self, |a| with_values!(other, |b| {
                let (a, b) = (self.column(a, i), other.column(b, j));
                dispatch!(backend, |simd| dot(simd, a, b, self.complex))
            })),
        };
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
        let factor = cosine * (a_scale / b_scale);
        let (squares, along) = match (&self.values, &other.values) {
            (Values::Sparse(a), Values::Sparse(b)) => a.residual((i, j), b, factor),
            _ => with_values!(self, |a| with_values!(other, |b| {
                let (a, b) = (self.column(a, i), other.column(b, j));
                dispatch!(backend, |simd| residual(simd, a, b, (factor, self.complex)))
            })),
        };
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

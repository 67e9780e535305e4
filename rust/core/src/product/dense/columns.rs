//! One matrix as contiguous columns.

use ndarray::{ArrayView2, ShapeBuilder};
use num_complex::{Complex, Complex64};

use crate::error::Result;
use crate::input::{Element, Matrix, Metric, Number, Numbers, Part, Real, with_view};
use crate::kernel::dot::{Remainder, distance, dot, residual};
use crate::kernel::pack::pack_columns;
use crate::kernel::prefetch::fetch;
use crate::kernel::simd::{Backend, DOUBLES, Doubles, dispatch};
use crate::product::band::expand;
use crate::product::measure::Measure;
use crate::product::reader::Reader;
use crate::product::values::Store;
use crate::runtime::context::Context;
use crate::runtime::memory::{Buffer, filled};

#[cfg_attr(feature = "distributed", derive(serde::Serialize, serde::Deserialize))]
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

/// Evaluates `$body` with `$a` and `$b` bound to a pair's two columns, of whichever types.
macro_rules! with_pair {
    ($first:expr, $second:expr, $pair:expr, |$a:ident, $b:ident| $body:expr) => {
        with_values!($first, |first| with_values!($second, |second| {
            let ($a, $b) = ($first.column(first, $pair.0), $second.column(second, $pair.1));
            $body
        }))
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

/// Columns in the caller's precision, all in range. They are borrowed if they were contiguous
/// already and needed no change.
#[cfg_attr(feature = "distributed", derive(serde::Serialize, serde::Deserialize))]
pub(crate) struct Contiguous<'a> {
    values: Values<'a>,
    complex: bool,
    /// The real numbers in each column.
    pub length: usize,
}

impl<'a> Contiguous<'a> {
    /// Reads and measures one part of a model. With `complex`, a real matrix is given imaginary
    /// parts of zero.
    pub fn read(
        context: Context,
        part: &Part<'a>,
        complex: bool,
        metric: Metric,
    ) -> Result<(Self, Vec<Measure>)> {
        let (rows, count) = part.matrix.dim();
        let Numbers::Dense(matrix) = part.matrix else {
            let (values, is_complex) = (expand(context, part.matrix)?, part.matrix.is_complex());
            let matrix = column_major(&values, rows << usize::from(is_complex), is_complex);
            let dense = Part { matrix: Numbers::Dense(matrix), ..*part };
            let (columns, measures) = Contiguous::read(context, &dense, complex, metric)?;
            return Ok((columns.into_owned()?, measures));
        };
        let mut reader = Reader::new(context, part, complex, metric)?;
        let nanoseconds_per_value = match metric {
            Metric::Cosine => 0.7,
            Metric::Pearson => 2.0,
            Metric::Spearman => 20.0,
        };
        let nanoseconds_per_column = 50.0 + nanoseconds_per_value * reader.length as f64;
        reader.context = context.for_work(nanoseconds_per_column * count as f64);
        let mut measures = filled(Measure::default(), count)?;
        let values = match matrix {
            _ if metric != Metric::Cosine => Values::Double(with_view!(matrix, |view| {
                reader.read_transformed(view, metric, &mut measures)
            })?),
            Matrix::F32(view) => Values::Single(reader.read(view, &mut measures)?),
            Matrix::C32(view) => Values::Single(reader.read(view, &mut measures)?),
            Matrix::F64(view) => Values::Double(reader.read(view, &mut measures)?),
            Matrix::C64(view) => Values::Double(reader.read(view, &mut measures)?),
        };
        Ok((Self { values, complex, length: reader.length }, measures))
    }

    /// The same columns, with a copy of any numbers that they have borrowed.
    pub fn into_owned(self) -> Result<Contiguous<'static>> {
        let values = match self.values {
            Values::Single(store) => Values::Single(store.into_owned()?),
            Values::Double(store) => Values::Double(store.into_owned()?),
        };
        Ok(Contiguous { values, complex: self.complex, length: self.length })
    }

    /// A copy in which each column is multiplied by its sign or phase.
    pub fn turned(&self, phases: &[Complex64]) -> Result<Contiguous<'static>> {
        let mut turned = Buffer::<f64>::new(self.length, phases.len())?;
        for (at, (out, &phase)) in turned.chunks_mut(self.length).zip(phases).enumerate() {
            self.write_column(at, phase, out);
        }
        let values = Values::Double(Store::Owned(turned));
        Ok(Contiguous { values, complex: self.complex, length: self.length })
    }

    pub fn as_matrix(&self) -> Matrix<'_> {
        with_values!(self, |values| column_major(values, self.length, self.complex))
    }

    #[inline(always)]
    fn column<'v, T>(&self, values: &'v [T], at: usize) -> &'v [T] {
        &values[at * self.length..][..self.length]
    }

    /// Hints that a column will be read soon.
    pub fn prefetch(&self, at: usize) {
        with_values!(self, |values| fetch(self.column(values, at)));
    }

    /// Fills a panel with these eight columns, each times its scale.
    pub fn pack(
        &self,
        backend: Backend,
        lanes: &[usize; DOUBLES],
        scales: Doubles,
        panel: &mut [Doubles],
    ) {
        with_values!(self, |values| {
            let columns = lanes.map(|at| self.column(values, at));
            dispatch!(backend, |simd| pack_columns(simd, columns, scales, panel));
        });
    }

    /// Writes a column times `factor`, of which real columns take only the real part.
    pub fn write_column(&self, at: usize, factor: Complex64, out: &mut [f64]) {
        with_values!(self, |values| {
            out.iter_mut().zip(self.column(values, at)).for_each(|(out, x)| *out = x.widen().re);
        });
        if self.complex {
            bytemuck::cast_slice_mut(out).iter_mut().for_each(|z: &mut Complex64| *z *= factor);
        } else {
            out.iter_mut().for_each(|x| *x *= factor.re);
        }
    }

    /// The product of one of these columns with one of `other`.
    pub fn dot(&self, backend: Backend, other: &Contiguous, pair: (usize, usize)) -> Complex64 {
        with_pair!(self, other, pair, |a, b| {
            dispatch!(backend, |simd| dot(simd, a, b, self.complex))
        })
    }

    /// What is left of a column of `other` once one of these, times `factor`, is taken off.
    pub fn residual(
        &self,
        backend: Backend,
        other: &Contiguous,
        pair: (usize, usize),
        factor: Complex64,
    ) -> Remainder {
        with_pair!(self, other, pair, |a, b| {
            dispatch!(backend, |simd| residual(simd, a, b, factor, self.complex))
        })
    }

    /// The distance between one of these columns and one of `other`, each times its unit.
    pub fn distance(
        &self,
        backend: Backend,
        other: &Contiguous,
        pair: (usize, usize),
        units: [f64; 2],
    ) -> f64 {
        with_pair!(self, other, pair, |a, b| dispatch!(backend, |simd| distance(simd, a, b, units)))
    }
}

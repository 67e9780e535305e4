//! Some rows of a matrix, however the caller holds it, as panels of `f64`.

use std::array::from_fn;
use std::ops::Range;

use ndarray::{ArrayView2, Axis};
use num_complex::Complex64;

use crate::error::Result;
use crate::input::{CscMatrix, Element, Matrix, Numbers, with_view};
use crate::kernel::pack::{Packing, pack_columns, unpack_columns, write_parts};
use crate::kernel::prefetch::fetch;
use crate::kernel::simd::{Backend, DOUBLES, Doubles, Simd, Vector, dispatch, prefetch};
use crate::runtime::context::{Context, spans};
use crate::runtime::memory::Buffer;

/// The hardware does not foresee rows that lie far apart, so they are fetched this many ahead.
const ROWS_AHEAD: usize = 24;

pub(super) enum Band<'a> {
    Dense(Matrix<'a>),
    Sparse(CscMatrix<'a>, Range<usize>),
    Read { values: Buffer<f64>, shape: (usize, usize) },
}

impl<'a> Band<'a> {
    pub fn new(numbers: Numbers<'a>, rows: Range<usize>) -> Result<Self> {
        Ok(match numbers {
            Numbers::Dense(matrix) => Self::Dense(with_view!(matrix, |view| {
                view.slice_axis_move(Axis(0), rows.into()).into()
            })),
            Numbers::Sparse(matrix) => Self::Sparse(matrix, rows),
            Numbers::Streamed(source) => {
                let shape = (rows.len(), source.shape().1);
                let mut values = Buffer::new(shape.0 << usize::from(source.is_complex()), shape.1)?;
                source.read(rows, &mut values)?;
                Self::Read { values, shape }
            }
        })
    }

    /// Fills a panel with the rows from `first` on of these `columns`. `layout` must give each
    /// column one lane.
    pub fn pack(
        &self,
        backend: Backend,
        first: usize,
        columns: &[usize; DOUBLES],
        layout: Packing,
        panel: &mut [Doubles],
    ) {
        self.pack_moved(backend, first, columns, layout, &ColumnShift::NONE, panel);
    }

    /// Like [`pack`](Self::pack), and applies `change` on the way.
    pub fn pack_moved(
        &self,
        backend: Backend,
        first: usize,
        columns: &[usize; DOUBLES],
        layout: Packing,
        change: &ColumnShift,
        panel: &mut [Doubles],
    ) {
        fn view<T: Element>(values: &[T], shape: (usize, usize)) -> Matrix<'_> {
            ArrayView2::from_shape(shape, values).expect("the sizes agree").into()
        }
        let rows = first..first + panel.len() / layout.parts();
        let matrix = match *self {
            Self::Dense(matrix) => matrix,
            Self::Read { ref values, shape } if values.len() == shape.0 * shape.1 => {
                view::<f64>(values, shape)
            }
            Self::Read { ref values, shape } => {
                view::<Complex64>(bytemuck::cast_slice(values), shape)
            }
            Self::Sparse(matrix, ref band_rows) => {
                let rows = band_rows.start + rows.start..band_rows.start + rows.end;
                panel.fill([0.0; DOUBLES]);
                for (lane, &column) in columns.iter().enumerate() {
                    for (row, value) in matrix.entries(column, rows.clone()) {
                        let steps =
                            &mut panel[(row - rows.start) * layout.parts()..][..layout.parts()];
                        steps.iter_mut().zip([value.re, value.im]).for_each(|(s, x)| s[lane] = x);
                    }
                }
                return dispatch!(backend, |simd| change.apply(simd, layout, panel));
            }
        };
        with_view!(matrix, |view| {
            // The rows after these stay in view, to be fetched ahead.
            let view = view.slice_axis_move(Axis(0), (first..).into());
            dispatch!(backend, |simd| match layout {
                // One arm each, so that the loops are compiled for a known layout.
                Packing::Real => pack_view(simd, view, columns, Packing::Real, change, panel),
                _ => pack_view(simd, view, columns, Packing::Complex, change, panel),
            })
        });
    }
}

/// Turns each lane's `x` into `((x unit - origin) - mean) scale`. Origins and means have a real and
/// an imaginary part.
pub(super) struct ColumnShift {
    pub units: Doubles,
    pub origins: [Doubles; 2],
    pub means: [Doubles; 2],
    pub scales: Doubles,
}

impl ColumnShift {
    pub const NONE: Self = Self {
        units: [1.0; DOUBLES],
        origins: [[0.0; DOUBLES]; 2],
        means: [[0.0; DOUBLES]; 2],
        scales: [1.0; DOUBLES],
    };

    #[inline(always)]
    fn apply<S: Simd>(&self, simd: S, layout: Packing, panel: &mut [Doubles]) {
        for steps in panel.chunks_exact_mut(layout.parts()) {
            for (part, step) in steps.iter_mut().enumerate() {
                let moved = simd.doubles(*step) * simd.doubles(self.units)
                    - simd.doubles(self.origins[part]);
                *step =
                    ((moved - simd.doubles(self.means[part])) * simd.doubles(self.scales)).lanes();
            }
        }
    }
}

#[inline(always)]
fn pack_view<S: Simd, T: Element>(
    simd: S,
    view: ArrayView2<T>,
    columns: &[usize; DOUBLES],
    layout: Packing,
    change: &ColumnShift,
    panel: &mut [Doubles],
) {
    if view.strides()[0] == 1 && T::PARTS == layout.parts() {
        let column = |at: usize| {
            let column = view.index_axis_move(Axis(1), at.min(view.ncols() - 1)).to_slice();
            bytemuck::cast_slice::<T, T::Real>(column.expect("the stride is one"))
        };
        let (lanes, next) = (columns.map(column), columns.map(|at| column(at + DOUBLES)));
        // In pieces that stay in the first-level cache, while the next columns are fetched.
        for (span, piece) in spans(panel.len(), 64).zip(panel.chunks_mut(64)) {
            next.iter().for_each(|column| fetch(&column[span.clone()]));
            pack_columns(simd, lanes.map(|column| &column[span.clone()]), [1.0; DOUBLES], piece);
            change.apply(simd, layout, piece);
        }
        return;
    }
    let steps = panel.chunks_exact_mut(layout.parts());
    match view.to_slice().filter(|_| *columns == from_fn(|lane| columns[0] + lane)) {
        Some(values) => {
            for (at, steps) in (columns[0]..).step_by(view.ncols()).zip(steps) {
                values
                    .get(at + ROWS_AHEAD * view.ncols() + DOUBLES - 1)
                    .inspect(|&value| prefetch(value));
                values.get(at + 4 * DOUBLES).inspect(|&value| prefetch(value));
                write_parts(*values[at..].first_chunk().expect("they are adjacent"), layout, steps);
                change.apply(simd, layout, steps);
            }
        }
        None => {
            for (row, steps) in steps.enumerate() {
                view.get([row + ROWS_AHEAD, columns[DOUBLES - 1]])
                    .inspect(|&value| prefetch(value));
                write_parts(from_fn(|lane| view[[row, columns[lane]]]), layout, steps);
                change.apply(simd, layout, steps);
            }
        }
    }
}

/// Eight columns from `first` on, of `count`. Spare lanes repeat the last.
pub(super) fn lanes_from(first: usize, count: usize) -> [usize; DOUBLES] {
    from_fn(|lane| (first + lane).min(count - 1))
}

/// The whole matrix, column by column.
pub(super) fn expand(context: Context, numbers: Numbers) -> Result<Buffer<f64>> {
    let ((rows, count), layout) = (numbers.dim(), Packing::of_product(numbers.is_complex()).1);
    let length = rows.saturating_mul(layout.parts());
    let mut values = Buffer::new(length, count)?;
    for span in spans(rows, 2048) {
        let band = Band::new(numbers, span.clone())?;
        let groups = values.chunks_mut(DOUBLES * length).enumerate();
        let context = context.for_work((span.len() * count) as f64);
        context.for_each(groups, |panel: &mut Buffer<Doubles>, (at, group)| {
            let panel = panel.reuse(span.len() * layout.parts())?;
            band.pack(context.backend, 0, &lanes_from(at * DOUBLES, count), layout, panel);
            let out = &mut group[span.start * layout.parts()..];
            dispatch!(context.backend, |simd| unpack_columns(simd, panel, out, length));
            Ok(())
        })?;
    }
    Ok(values)
}

//! Copying columns of any type and layout into `f64` panels.

use std::array::from_fn;

use ndarray::{ArrayView2, Axis};

use crate::input::{Element, Matrix, Real, with_view};
use crate::kernel::simd::{Backend, DOUBLES, Doubles, Floats, Simd, Vector, dispatch};

/// How columns sit in a panel.
///
/// A complex column is a real one of twice the length, real and imaginary parts in turn. The real
/// dot products of `b` with `a` and with `i a` are the two parts of `aᴴb`, so the real tile
/// serves once the row operand gives each column both lanes.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Packing {
    Real,
    Complex,
    ComplexRows,
}

impl Packing {
    /// The layouts of a product's row and column operands.
    pub fn of_product(complex: bool) -> (Self, Self) {
        if complex { (Self::ComplexRows, Self::Complex) } else { (Self::Real, Self::Real) }
    }

    /// Steps of length for each row of the matrix.
    #[inline(always)]
    pub fn parts(self) -> usize {
        if self == Self::Real { 1 } else { 2 }
    }

    /// Lanes for each column of the matrix.
    #[inline(always)]
    pub fn lanes(self) -> usize {
        if self == Self::ComplexRows { 2 } else { 1 }
    }

    /// Panels for this many columns.
    pub fn panels(self, columns: usize) -> usize {
        (columns * self.lanes()).div_ceil(DOUBLES)
    }
}

/// Fills `panels` with all of `matrix`, unscaled. Spare lanes hold zeros or the last column.
pub(crate) fn pack_matrix(
    backend: Backend,
    matrix: Matrix,
    layout: Packing,
    panels: &mut [Doubles],
) {
    with_view!(matrix, |view| dispatch!(backend, |simd| match layout {
        // One arm each, so that the loops are compiled for a known layout.
        Packing::Real => pack_view(simd, view, Packing::Real, panels),
        Packing::Complex => pack_view(simd, view, Packing::Complex, panels),
        Packing::ComplexRows => {
            pack_view(simd, view, Packing::ComplexRows, panels);
            turn_odd_lanes(simd, panels);
        }
    }));
}

#[inline(always)]
fn pack_view<S: Simd, T: Element>(
    simd: S,
    view: ArrayView2<T>,
    layout: Packing,
    panels: &mut [Doubles],
) {
    assert!(T::PARTS <= layout.parts(), "a complex matrix needs a complex layout");
    let (rows, columns) = view.dim();
    let length = rows * layout.parts();
    let column_of =
        |panel, lane: usize| (columns - 1).min((panel * DOUBLES + lane) / layout.lanes());

    if view.strides()[0] == 1 && T::PARTS == layout.parts() {
        for (at, panel) in panels.chunks_exact_mut(length).enumerate() {
            let lanes = from_fn(|lane| {
                let column = view.index_axis_move(Axis(1), column_of(at, lane));
                bytemuck::cast_slice::<T, T::Real>(column.to_slice().expect("the stride is one"))
            });
            pack_columns(simd, lanes, [1.0; DOUBLES], panel);
        }
    } else if let Some(values) = view.to_slice() {
        for (at, row) in values.chunks_exact(columns).enumerate() {
            pack_row(row, layout, &mut panels[at * layout.parts()..], length);
        }
    } else if view.strides()[1] == 1 {
        for at in 0..rows {
            let row = view.index_axis_move(Axis(0), at).to_slice().expect("the stride is one");
            pack_row(row, layout, &mut panels[at * layout.parts()..], length);
        }
    } else {
        for (at, panel) in panels.chunks_exact_mut(length).enumerate() {
            for (row, steps) in panel.chunks_exact_mut(layout.parts()).enumerate() {
                write_parts(from_fn(|lane| view[[row, column_of(at, lane)]]), layout, steps);
            }
        }
    }
}

/// Deals one row out to the panels, which lie `stride` apart.
#[inline(always)]
fn pack_row<T: Element>(row: &[T], layout: Packing, steps: &mut [Doubles], stride: usize) {
    let whole = row.chunks_exact(DOUBLES / layout.lanes());
    let (rest, mut at) = (whole.remainder(), 0);
    for values in whole {
        write_parts(from_fn(|lane| values[lane / layout.lanes()]), layout, &mut steps[at..]);
        at += stride;
    }
    if !rest.is_empty() {
        let values = from_fn(|lane| rest.get(lane / layout.lanes()).map_or(T::zeroed(), |&x| x));
        write_parts(values, layout, &mut steps[at..]);
    }
}

#[inline(always)]
pub(crate) fn write_parts<T: Element>(
    values: [T; DOUBLES],
    layout: Packing,
    steps: &mut [Doubles],
) {
    steps[0] = from_fn(|lane| values[lane].widen().re);
    if layout.parts() == 2 {
        steps[1] = from_fn(|lane| values[lane].widen().im);
    }
}

/// Fills one panel from a contiguous column for each lane, times that lane's scale.
#[inline(always)]
pub(crate) fn pack_columns<S: Simd, T: Real>(
    simd: S,
    columns: [&[T]; DOUBLES],
    scales: Doubles,
    panel: &mut [Doubles],
) {
    let scales = simd.doubles(scales);
    let (squares, rest) = panel.as_chunks_mut::<DOUBLES>();
    let done = squares.len() * DOUBLES;
    let mut whole = [&[][..]; DOUBLES];
    for (whole, column) in whole.iter_mut().zip(columns) {
        *whole = &column.as_chunks().0[..squares.len()];
    }
    for (at, steps) in squares.iter_mut().enumerate() {
        let mut square = [[0.0; DOUBLES]; DOUBLES];
        for lane in 0..DOUBLES {
            square[lane] = widen(simd, &whole[lane][at]);
        }
        let square = simd.transpose(square);
        for step in 0..DOUBLES {
            steps[step] = (simd.doubles(square[step]) * scales).lanes();
        }
    }
    for (at, step) in rest.iter_mut().enumerate() {
        *step = (simd.doubles(from_fn(|lane| columns[lane][done + at].into())) * scales).lanes();
    }
}

/// The inverse of [`pack_columns`]: writes a panel into `columns`, which lie `stride` apart.
#[inline(always)]
pub(crate) fn unpack_columns<S: Simd, T: Real>(
    simd: S,
    panel: &[Doubles],
    columns: &mut [T],
    stride: usize,
) {
    let count = columns.len().div_ceil(stride);
    let (squares, rest) = panel.as_chunks::<DOUBLES>();
    for (at, &square) in squares.iter().enumerate() {
        let square = simd.transpose(square);
        for lane in 0..DOUBLES {
            if lane < count {
                let values: [T; DOUBLES] = from_fn(|step| T::narrow(square[lane][step].into()));
                columns[lane * stride + at * DOUBLES..][..DOUBLES].copy_from_slice(&values);
            }
        }
    }
    for (at, step) in rest.iter().enumerate() {
        for lane in 0..count {
            columns[lane * stride + squares.len() * DOUBLES + at] = T::narrow(step[lane].into());
        }
    }
}

#[inline(always)]
pub(crate) fn widen<S: Simd, T: Real>(simd: S, values: &[T; DOUBLES]) -> Doubles {
    match bytemuck::try_cast(*values) {
        Ok(singles) => simd.widen_singles(singles),
        Err(_) => from_fn(|lane| values[lane].into()),
    }
}

/// Multiplies the complex columns in the odd lanes by `i`.
#[inline(always)]
pub(crate) fn turn_odd_lanes<S: Simd>(simd: S, steps: &mut [Doubles]) {
    let odd = simd.doubles(from_fn(|lane| (lane % 2) as f64));
    let even = simd.double(1.0) - odd;
    for [re, im] in steps.as_chunks_mut().0 {
        let (x, y) = (simd.doubles(*re), simd.doubles(*im));
        (*re, *im) = ((x * even - y * odd).lanes(), y.mul_add(even, x * odd).lanes());
    }
}

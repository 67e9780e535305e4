//! A contiguous matrix of `f32` or `f64`, in either order.

use ndarray::ArrayView2;

use crate::input::Real;

/// Which *lines* of a matrix are contiguous.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(in crate::assign) enum Order {
    ByRows,
    ByColumns,
}

/// The costs are `values` times `factor`, a power of two of either sign.
#[derive(Clone, Copy)]
pub(in crate::assign) struct Stored<'a, T> {
    pub values: &'a [T],
    pub factor: f64,
    pub rows: usize,
    pub columns: usize,
    pub order: Order,
}

impl<'a, T: Real> Stored<'a, T> {
    /// `None` if the matrix is contiguous in neither order.
    #[inline]
    pub fn of(matrix: ArrayView2<'a, T>, factor: f64) -> Option<Self> {
        let (rows, columns) = matrix.dim();
        let (values, order) = match matrix.to_slice() {
            Some(values) => (values, Order::ByRows),
            None => (matrix.reversed_axes().to_slice()?, Order::ByColumns),
        };
        Some(Self { values, factor, rows, columns, order })
    }

    #[inline(always)]
    pub fn line_length(&self) -> usize {
        match self.order {
            Order::ByRows => self.columns,
            Order::ByColumns => self.rows,
        }
    }

    #[inline(always)]
    pub fn entry(&self, row: usize, column: usize) -> f64 {
        let at = match self.order {
            Order::ByRows => row * self.columns + column,
            Order::ByColumns => column * self.rows + row,
        };
        self.values[at].into() * self.factor
    }
}

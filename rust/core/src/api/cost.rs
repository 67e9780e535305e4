//! The numbers and the arrays in which a caller can give costs.

use ndarray::{ArrayBase, ArrayView2, ArrayView3, Data, Ix2, Ix3};

use super::assignment::{AssignmentOptions, Goal};
use super::sparse::Sparse;
use crate::error::Result;
use crate::runtime::context::Context;
use crate::runtime::memory::{collect, try_collect};

type Pairs = Vec<(usize, usize)>;

/// `f32`, `f64`, `i32`, `u32`, `i64` or `u64`.
pub trait Cost: sealed::Cost {}

impl<T: sealed::Cost> Cost for T {}

/// The matrices of [`linear_sum_assignment_batch`](crate::linear_sum_assignment_batch).
///
/// They are a view of three axes or a reference to such an array, or else a reference to a slice, an
/// array or a `Vec` of matrices. Those may differ in shape and, as [`CostView`]s, in type.
pub trait CostBatch: sealed::CostBatch {}

impl<B: sealed::CostBatch> CostBatch for B {}

mod sealed {
    use super::*;

    pub trait Cost: Copy {
        fn erase(view: ArrayView2<'_, Self>) -> CostView<'_>;

        fn solve_sparse(context: Context, matrix: Sparse<Self>, goal: Goal) -> Result<Pairs>;

        /// The pairs of all the matrices in turn, if this type has a solver for a whole stack.
        fn solve_stack(_: Context, _: ArrayView3<Self>, _: Goal) -> Option<Result<Pairs>> {
            None
        }
    }

    pub trait CostBatch {
        fn solve(self, context: Context, options: AssignmentOptions) -> Result<Vec<Pairs>>;
    }
}

/// A matrix of costs in any layout. A view converts into this, and so does a reference to an array.
///
/// Floats are read where they lie. Prices are always `f64`, so `f32` costs have the optimum of their
/// `f64` copy.
///
/// ```
/// let cost = ndarray::array![[2.0f32, 1.0], [1.0, 2.0]];
/// assert_eq!(corrindex::CostView::from(cost.t()).dim(), (2, 2));
/// ```
#[derive(Clone, Copy, Debug)]
#[non_exhaustive]
#[allow(missing_docs, reason = "each variant is named after its element type")]
pub enum CostView<'a> {
    F32(ArrayView2<'a, f32>),
    F64(ArrayView2<'a, f64>),
    I32(ArrayView2<'a, i32>),
    U32(ArrayView2<'a, u32>),
    I64(ArrayView2<'a, i64>),
    U64(ArrayView2<'a, u64>),
}

impl CostView<'_> {
    /// The counts of rows and of columns.
    pub fn dim(&self) -> (usize, usize) {
        match self {
            Self::F32(view) => view.dim(),
            Self::F64(view) => view.dim(),
            Self::I32(view) => view.dim(),
            Self::U32(view) => view.dim(),
            Self::I64(view) => view.dim(),
            Self::U64(view) => view.dim(),
        }
    }
}

impl<'a, T: Cost> From<ArrayView2<'a, T>> for CostView<'a> {
    fn from(view: ArrayView2<'a, T>) -> Self {
        T::erase(view)
    }
}

impl<'a, S: Data<Elem: Cost>> From<&'a ArrayBase<S, Ix2>> for CostView<'a> {
    fn from(array: &'a ArrayBase<S, Ix2>) -> Self {
        array.view().into()
    }
}

impl<'a> From<&CostView<'a>> for CostView<'a> {
    fn from(view: &CostView<'a>) -> Self {
        *view
    }
}

// The methods are inline so that only the types which a program uses are compiled.
macro_rules! float_costs {
    ($($type:ty => $variant:ident),*) => {$(
        impl sealed::Cost for $type {
            #[inline]
            fn erase(view: ArrayView2<'_, Self>) -> CostView<'_> {
                CostView::$variant(view)
            }

            #[inline]
            fn solve_sparse(context: Context, matrix: Sparse<Self>, goal: Goal) -> Result<Pairs> {
                context.solve_sparse_floats(matrix, goal)
            }

            #[inline]
            fn solve_stack(context: Context, stack: ArrayView3<Self>, goal: Goal) -> Option<Result<Pairs>> {
                Some(context.stacked_assignment(stack, goal))
            }
        }
    )*};
}
float_costs!(f32 => F32, f64 => F64);

macro_rules! integer_costs {
    ($($type:ty => $variant:ident),*) => {$(
        impl sealed::Cost for $type {
            #[inline]
            fn erase(view: ArrayView2<'_, Self>) -> CostView<'_> {
                CostView::$variant(view)
            }

            #[inline]
            fn solve_sparse(context: Context, matrix: Sparse<Self>, goal: Goal) -> Result<Pairs> {
                context.solve_sparse_integers(matrix, goal)
            }
        }
    )*};
}
integer_costs!(i32 => I32, u32 => U32, i64 => I64, u64 => U64);

impl<T: Cost> sealed::CostBatch for ArrayView3<'_, T> {
    fn solve(self, context: Context, options: AssignmentOptions) -> Result<Vec<Pairs>> {
        let (_, rows, columns) = self.dim();
        let pairs_each = rows.min(columns);
        if options.limit.is_none()
            && pairs_each > 0
            && let Some(all_pairs) = T::solve_stack(context, self, options.goal)
        {
            let all_pairs = all_pairs?;
            return try_collect(
                all_pairs.chunks(pairs_each).map(|pairs| collect(pairs.iter().copied())),
            );
        }
        let matrices = collect(self.outer_iter().map(CostView::from))?;
        context.listed_assignment(&matrices, options.goal, options.limit)
    }
}

impl<S: Data<Elem: Cost>> sealed::CostBatch for &ArrayBase<S, Ix3> {
    fn solve(self, context: Context, options: AssignmentOptions) -> Result<Vec<Pairs>> {
        self.view().solve(context, options)
    }
}

impl<'a, M> sealed::CostBatch for &'a [M]
where
    &'a M: Into<CostView<'a>>,
{
    fn solve(self, context: Context, options: AssignmentOptions) -> Result<Vec<Pairs>> {
        let matrices = collect(self.iter().map(Into::into))?;
        context.listed_assignment(&matrices, options.goal, options.limit)
    }
}

impl<'a, M, const COUNT: usize> sealed::CostBatch for &'a [M; COUNT]
where
    &'a M: Into<CostView<'a>>,
{
    fn solve(self, context: Context, options: AssignmentOptions) -> Result<Vec<Pairs>> {
        self.as_slice().solve(context, options)
    }
}

impl<'a, M> sealed::CostBatch for &'a Vec<M>
where
    &'a M: Into<CostView<'a>>,
{
    fn solve(self, context: Context, options: AssignmentOptions) -> Result<Vec<Pairs>> {
        self.as_slice().solve(context, options)
    }
}

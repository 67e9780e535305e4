//! The loop over two stacks of matrices.

use crate::context::Context;
use crate::error::{Error, Result};
use crate::input::{Batch, Matrix, check_matrices};

pub(super) struct BatchPair<'a> {
    a: Batch<'a>,
    b: Batch<'a>,
    depth: usize,
    /// The columns of a matrix on each side.
    pub widths: (usize, usize),
}

impl<'a> BatchPair<'a> {
    pub fn new(a: Batch<'a>, b: Batch<'a>) -> Result<Self> {
        let ((a_stack, a_shape), (b_stack, b_shape)) = (a.split_shape()?, b.split_shape()?);
        if a_stack != b_stack {
            let message = format!("the stacks have different shapes, {a_stack:?} and {b_stack:?}");
            return Err(Error::InvalidArgument(message));
        }
        check_matrices(a_shape, b_shape)?;
        Ok(Self { a, b, depth: a_shape.0, widths: (a_shape.1, b_shape.1) })
    }

    pub fn stack_shape(&self) -> &[usize] {
        &self.a.shape()[..self.a.shape().len() - 2]
    }

    pub fn count(&self) -> usize {
        self.stack_shape().iter().product()
    }

    /// Calls `work` with each pair, and that pair's equal share of `out`.
    pub fn for_each<T: Send, Scratch: Default>(
        &self,
        context: Context,
        out: &mut [T],
        work: impl Fn(&mut Scratch, Context, Matrix<'a>, Matrix<'a>, &mut [T]) -> Result<()> + Sync,
    ) -> Result<()> {
        let Some(share) = out.len().checked_div(self.count()) else { return Ok(()) };
        let area = (self.widths.0 + 8) as f64 * (self.widths.1 + 8) as f64;
        let each = 200.0 + area * self.depth as f64 / 40.0;
        let size = (50_000.0 / each).ceil() as usize;
        // A few large items share the threads within each; many share them between them.
        let (outer, inner) = if each < 1e6 || context.is_filled_by(self.count()) {
            (context.for_work(each * self.count() as f64), context.with_threads(1))
        } else {
            (context.with_threads(1), context)
        };
        outer.for_each(out.chunks_mut(size * share).enumerate(), |scratch, (job, out)| {
            let items = job * size..job * size + out.len() / share;
            let pairs = self.a.items(items.clone()).zip(self.b.items(items.clone()));
            for ((item, (a, b)), out) in items.zip(pairs).zip(out.chunks_mut(share)) {
                work(scratch, inner.aside(), a, b, out)
                    .map_err(|error| self.a.blame(item, error))?;
            }
            Ok(())
        })
    }
}

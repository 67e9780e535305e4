//! The loop over two stacks of matrices.

use std::ops::Range;

use ndarray::ArrayD;

use crate::error::{Error, Result};
use crate::input::{Batch, Components, Element, Metric, check_matrices};
use crate::runtime::context::Context;
use crate::runtime::memory::filled_table;

pub(crate) struct BatchPair<'a> {
    pub a: Batch<'a>,
    pub b: Batch<'a>,
    pub metric: Metric,
    pub length: usize,
    /// The columns of a matrix on each side.
    pub widths: (usize, usize),
}

impl<'a> BatchPair<'a> {
    pub fn new(a: Batch<'a>, b: Batch<'a>, metric: Metric) -> Result<Self> {
        let ((a_stack, a_shape), (b_stack, b_shape)) = (a.split_shape()?, b.split_shape()?);
        if a_stack != b_stack {
            let message = format!("the stacks have different shapes, {a_stack:?} and {b_stack:?}");
            return Err(Error::InvalidArgument(message));
        }
        check_matrices(a_shape, b_shape)?;
        Ok(Self { a, b, metric, length: a_shape.0, widths: (a_shape.1, b_shape.1) })
    }

    pub fn count(&self) -> usize {
        self.a.stack_shape().iter().product()
    }

    /// About how long one core takes over one pair.
    pub fn item_nanoseconds(&self) -> f64 {
        100.0 + (self.widths.0 + 8) as f64 * (self.widths.1 + 8) as f64 * self.length as f64 / 40.0
    }

    /// A stack with one matrix of this shape for each pair. It is zero until `write` has filled it.
    pub fn stack_of<T: Element>(
        &self,
        (rows, columns): (usize, usize),
        write: impl FnOnce(&mut [T]) -> Result<()>,
    ) -> Result<ArrayD<T>> {
        let mut entries = filled_table(T::zeroed(), self.count().saturating_mul(rows), columns)?;
        write(&mut entries)?;
        ArrayD::from_shape_vec([self.a.stack_shape(), &[rows, columns]].concat(), entries)
            .map_err(|error| Error::InvalidArgument(error.to_string()))
    }

    /// Calls `work` with each pair, and with that pair's equal share of `out`.
    pub fn for_each_item<T: Send>(
        &self,
        context: Context,
        out: &mut [T],
        work: impl Fn(Context, [Components<'a>; 2], &mut [T]) -> Result<()> + Sync,
    ) -> Result<()> {
        let size =
            Items { count: self.count(), nanoseconds_each: 2000.0 + self.item_nanoseconds() };
        for_each_range(context, size, out, |(): &mut (), context, items, out| {
            let pairs = self.a.items(items.clone()).zip(self.b.items(items.clone()));
            let shares = out.chunks_mut(out.len() / items.len());
            items.zip(pairs).zip(shares).try_for_each(|((item, (a, b)), out)| {
                let pair = [a, b].map(|matrix| Components::from(matrix).with_metric(self.metric));
                work(context, pair, out).map_err(|error| self.a.blame(item, error))
            })
        })
    }
}

/// Some items that each take one core about the same time.
pub(crate) struct Items {
    pub count: usize,
    pub nanoseconds_each: f64,
}

/// Calls `work` with ranges of the items, and with their equal shares of `out`.
pub(crate) fn for_each_range<T: Send, Scratch: Default>(
    context: Context,
    Items { count, nanoseconds_each: nanoseconds }: Items,
    out: &mut [T],
    work: impl Fn(&mut Scratch, Context, Range<usize>, &mut [T]) -> Result<()> + Sync,
) -> Result<()> {
    let Some(share) = out.len().checked_div(count).filter(|&share| share > 0) else {
        return Ok(());
    };
    let size = (50_000.0 / nanoseconds).ceil() as usize;
    // A few large items share the threads within each; many share them between them.
    let (outer, inner) = if nanoseconds < 1e6 || context.is_filled_by(count) {
        (context.for_work(nanoseconds * count as f64), context.with_threads(1))
    } else {
        (context.with_threads(1), context)
    };
    outer.for_each(out.chunks_mut(size * share).enumerate(), |scratch, (job, out)| {
        let items = job * size..job * size + out.len() / share;
        work(scratch, inner.for_item(job == 0), items.clone(), out)?;
        context.advance(items.len() as f64 / count as f64)
    })
}

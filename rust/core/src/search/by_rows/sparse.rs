//! Scanning a sparse product.
//!
//! A pair with no non-zero in common has the correlation `-s̄t` of its components' shifts, which is
//! zero unless they are centred. A binary tree over the groups of partners bounds their shifts and
//! prices, so that whole stretches of such pairs are ruled out at once.

use std::ops::Range;

use num_complex::Complex64;

use super::{RowSink, Rows};
use crate::error::Result;
use crate::kernel::simd::dispatch;
use crate::runtime::context::Context;
use crate::runtime::memory::filled;
use crate::sets::best::Sign;
use crate::sets::sparse::product::{GROUP, SparseProduct, Sums};

pub(super) fn scan<S: RowSink>(
    context: Context,
    product: &SparseProduct,
    rows: Rows,
    sinks: &mut [S],
) -> Result<()> {
    let (tree, groups) = (tree_of(product, rows.prices)?, rows.prices.len());
    let (size, total) = ((1e5 / product.nanoseconds()).ceil() as usize, sinks.len() as f64);
    let context = context.for_work(total * product.nanoseconds());
    context.for_each(
        rows.components.chunks(size).zip(sinks.chunks_mut(size)),
        |sums, (components, sinks)| {
            for (&component, sink) in components.iter().zip(sinks) {
                context.check()?;
                product.multiply(context, component, sums)?;
                let mut row = Row {
                    context,
                    product,
                    sums,
                    tree: &tree,
                    prices: rows.prices,
                    component,
                    sink,
                };
                let first = rows.first_partner(component, groups);
                row.scan(first..groups)?;
                row.scan(0..first)?;
            }
            context.advance(components.len() as f64 / total)
        },
    )
}

/// Bounds over some partners. Complex shifts count as both signs of their moduli.
#[derive(Clone, Copy)]
struct Node {
    least_shift: f64,
    largest_shift: f64,
    price: f64,
}

impl Node {
    const EMPTY: Self =
        Self { least_shift: f64::MAX, largest_shift: f64::MIN, price: f64::NEG_INFINITY };

    fn join(self, other: Self) -> Self {
        Self {
            least_shift: self.least_shift.min(other.least_shift),
            largest_shift: self.largest_shift.max(other.largest_shift),
            price: self.price.max(other.price),
        }
    }
}

/// Node `i` joins nodes `2 i` and `2 i + 1`. The second half are the groups.
fn tree_of(product: &SparseProduct, prices: &[[f64; GROUP]]) -> Result<Vec<Node>> {
    let leaves = prices.len().next_power_of_two();
    let mut tree = filled(Node::EMPTY, 2 * leaves)?;
    for ((node, prices), [re, im]) in tree[leaves..].iter_mut().zip(prices).zip(&product.shifts) {
        for (at, &price) in prices.iter().enumerate().filter(|own| *own.1 > f64::NEG_INFINITY) {
            let (least_shift, largest_shift) = match product.sets.rows.complex {
                true => (-re[at].hypot(im[at]), re[at].hypot(im[at])),
                false => (re[at], re[at]),
            };
            *node = node.join(Node { least_shift, largest_shift, price });
        }
    }
    (1..leaves).rev().for_each(|at| tree[at] = tree[2 * at].join(tree[2 * at + 1]));
    Ok(tree)
}

struct Row<'a, S> {
    context: Context<'a>,
    product: &'a SparseProduct<'a>,
    sums: &'a Sums,
    tree: &'a [Node],
    prices: &'a [[f64; GROUP]],
    component: usize,
    sink: &'a mut S,
}

impl<S: RowSink> Row<'_, S> {
    /// Offers what may be wanted of these `groups`, in ascending order.
    fn scan(&mut self, groups: Range<usize>) -> Result<()> {
        let touched = &self.sums.touched;
        let [start, end] =
            [groups.start, groups.end].map(|edge| touched.partition_point(|&own| own < edge));
        let mut next = groups.start;
        for &group in &touched[start..end] {
            self.scan_untouched(next..group)?;
            self.offer_group(group)?;
            next = group + 1;
        }
        self.scan_untouched(next..groups.end)
    }

    #[inline(always)]
    fn scan_untouched(&mut self, groups: Range<usize>) -> Result<()> {
        if groups.is_empty() { Ok(()) } else { self.descend(1, 0..self.tree.len() / 2, &groups) }
    }

    /// Scans those of the `wanted` groups that lie in the `span` of a `node`.
    fn descend(&mut self, node: usize, span: Range<usize>, wanted: &Range<usize>) -> Result<()> {
        let (Node { least_shift, largest_shift, price }, sets) =
            (self.tree[node], self.product.sets);
        let shift = if sets.rows.complex { self.sums.shift.norm() } else { self.sums.shift.re };
        let [one, other] =
            [least_shift, largest_shift].map(|own| sets.sign.similarity((-shift * own).into()));
        let is_outside = span.end <= wanted.start || span.start >= wanted.end;
        if is_outside || price == f64::NEG_INFINITY || !self.sink.wants(1.0 - one.max(other), price)
        {
            return Ok(());
        } else if span.len() == 1 {
            return self.offer_group(span.start);
        }
        let middle = span.start.midpoint(span.end);
        self.descend(2 * node, span.start..middle, wanted)?;
        self.descend(2 * node + 1, middle..span.end, wanted)
    }

    fn offer_group(&mut self, group: usize) -> Result<()> {
        let (sets, prices, backend) =
            (self.product.sets, &self.prices[group], self.context.backend);
        let found = dispatch!(backend, |_simd| {
            let [re, im] = self.product.correlations(self.sums, group);
            let (mut gaps, mut wants_any) = ([0.0; GROUP], false);
            let flip = if sets.sign == Sign::Kept { 1.0 } else { -1.0 };
            for at in 0..GROUP {
                gaps[at] = 1.0 - re[at].max(flip * re[at]);
            }
            if sets.rows.complex && sets.sign == Sign::Ignored {
                for at in 0..GROUP {
                    gaps[at] = 1.0 - (re[at] * re[at] + im[at] * im[at]).sqrt();
                }
            }
            for at in 0..GROUP {
                wants_any |= self.sink.wants(gaps[at], prices[at]);
            }
            wants_any.then_some([re, im, gaps])
        });
        let Some([re, im, gaps]) = &found else { return Ok(()) };
        for at in 0..GROUP {
            if self.sink.wants(gaps[at], prices[at]) {
                let (partner, correlation) = (group * GROUP + at, Complex64::new(re[at], im[at]));
                let pair = sets.refined(backend, (self.component, partner), correlation);
                self.sink.offer(self.context, partner, pair)?;
            }
        }
        Ok(())
    }
}

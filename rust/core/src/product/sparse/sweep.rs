//! A sweep over a sparse product, for the components of one side.
//!
//! A pair with no non-zero in common has the correlation `-s̄t` of its components' shifts, which is
//! zero unless they are centred. A binary tree over the groups of partners bounds their shifts and
//! prices, so that whole stretches of such pairs are ruled out at once. Most other groups are ruled
//! out by their largest sum. Of the pairs that are left, a reduction sees only those that it wants.

use std::ops::Range;

use super::index::{GROUP, RowIndex, RowSums};
use super::set::SparseSet;
use crate::error::Result;
use crate::kernel::simd::{DOUBLES, Doubles, dispatch, set_bits};
use crate::product::reduction::{Kept, PairBlock, Placement, Reduction};
use crate::product::side::Side;
use crate::product::similarity::Sign;
use crate::runtime::context::Context;
use crate::runtime::memory::{Buffer, filled};

pub(super) struct SideSweep<'a> {
    /// The set whose components are swept.
    pub set: &'a SparseSet,
    /// The index of the other set.
    pub index: &'a RowIndex,
    pub side: Side,
    pub sign: Sign,
    /// The components of the other set that take part, in ascending order.
    pub partners: &'a [usize],
    /// Whether each component starts at a different partner.
    pub is_spread: bool,
    /// The share of the context's progress that it makes.
    pub share: f64,
}

/// A thread's working memory.
#[derive(Default)]
struct RowScratch {
    sums: RowSums,
    block: Buffer<Doubles>,
}

impl SideSweep<'_> {
    /// Updates what is `kept` for each of `components`.
    pub fn run<R: Reduction>(
        &self,
        context: Context,
        reduction: &R,
        components: &[usize],
        kept: &mut [R::Kept],
    ) -> Result<()> {
        let groups = self.index.groups();
        let mut prices = filled([ABSENT; GROUP], groups)?;
        for &partner in self.partners {
            prices.as_flattened_mut()[partner] = reduction.price(self.side.other(), partner);
        }
        let tree = self.bounds_tree(&prices)?;

        let nanoseconds_each =
            self.index.nanoseconds_for(self.set) + 0.05 * self.partners.len() as f64;
        let (job_size, total) = ((1e5 / nanoseconds_each).ceil() as usize, components.len() as f64);
        let context = context.for_work(total * nanoseconds_each);
        let jobs = components.chunks(job_size).zip(kept.chunks_mut(job_size));
        context.for_each(jobs, |scratch: &mut RowScratch, (components, kept)| {
            for (&component, kept) in components.iter().zip(kept) {
                if !reduction.wants(self.side, component, kept)(0.0, f64::MAX) {
                    continue;
                }
                context.check()?;
                self.index.multiply(context, self.set, component, &mut scratch.sums)?;
                let shift = scratch.sums.shift;
                let mut visit = Visit {
                    context,
                    sweep: self,
                    tree: &tree,
                    prices: &prices,
                    reduction,
                    component,
                    sums: &scratch.sums,
                    shift: if self.set.complex { shift.norm() } else { shift.re },
                    block: scratch.block.reuse(2 * GROUP)?,
                    kept,
                };
                let mut rng = fastrand::Rng::with_seed(component as u64);
                let first = if self.is_spread { rng.usize(..groups) } else { 0 };
                visit.groups(first..groups)?;
                visit.groups(0..first)?;
            }
            context.advance(self.share * components.len() as f64 / total)
        })
    }

    /// Node `i` joins nodes `2 i` and `2 i + 1`. The second half are the groups.
    fn bounds_tree(&self, prices: &[[f64; GROUP]]) -> Result<Vec<Bounds>> {
        let leaves = prices.len().next_power_of_two();
        let mut tree = filled(Bounds::EMPTY, 2 * leaves)?;
        for ((node, prices), [re, im]) in
            tree[leaves..].iter_mut().zip(prices).zip(&self.index.shifts)
        {
            for (at, &price) in prices.iter().enumerate().filter(|(_, price)| **price > ABSENT) {
                let (least_shift, largest_shift) = if self.set.complex {
                    (-re[at].hypot(im[at]), re[at].hypot(im[at]))
                } else {
                    (re[at], re[at])
                };
                *node = node.join(Bounds { least_shift, largest_shift, price });
            }
        }
        (1..leaves).rev().for_each(|at| tree[at] = tree[2 * at].join(tree[2 * at + 1]));
        Ok(tree)
    }
}

/// The price of a component that takes no part.
const ABSENT: f64 = f64::NEG_INFINITY;

/// Bounds over some partners. Complex shifts count as both signs of their moduli.
#[derive(Clone, Copy)]
struct Bounds {
    least_shift: f64,
    largest_shift: f64,
    /// The highest price.
    price: f64,
}

impl Bounds {
    const EMPTY: Self = Self { least_shift: f64::MAX, largest_shift: f64::MIN, price: ABSENT };

    fn join(self, other: Self) -> Self {
        Self {
            least_shift: self.least_shift.min(other.least_shift),
            largest_shift: self.largest_shift.max(other.largest_shift),
            price: self.price.max(other.price),
        }
    }
}

/// One component's visit to its partners, once its products with all of them have been summed.
struct Visit<'a, R: Reduction> {
    context: Context<'a>,
    sweep: &'a SideSweep<'a>,
    tree: &'a [Bounds],
    prices: &'a [[f64; GROUP]],
    reduction: &'a R,
    component: usize,
    sums: &'a RowSums,
    /// The component's shift, or its modulus if it is complex.
    shift: f64,
    block: &'a mut [Doubles],
    kept: &'a mut R::Kept,
}

impl<R: Reduction> Visit<'_, R> {
    /// Offers what may be wanted of these `groups`, in ascending order.
    fn groups(&mut self, groups: Range<usize>) -> Result<()> {
        let touched = &self.sums.touched;
        let [start, end] =
            [groups.start, groups.end].map(|edge| touched.partition_point(|&group| group < edge));
        let (mut touched, mut next) = (touched[start..end].iter(), groups.start);
        while let Some(group) = self.next_promising(&mut touched) {
            self.offer_by_shifts(next..group)?;
            self.offer_group(group)?;
            next = group + 1;
        }
        self.offer_by_shifts(next..groups.end)
    }

    /// The next of the `touched` groups whose largest sum does not rule it out.
    fn next_promising(&self, touched: &mut std::slice::Iter<usize>) -> Option<usize> {
        let (sweep, leaves) = (self.sweep, &self.tree[self.tree.len() / 2..]);
        dispatch!(self.context.backend, |simd| {
            let wants = self.reduction.wants(sweep.side, self.component, self.kept);
            for &group in touched {
                let unshifted = sweep.index.largest_unshifted(simd, self.sums, group, sweep.sign);
                let least_gap = 1.0 - (unshifted + self.most_from_shifts(leaves[group]));
                if wants(least_gap, leaves[group].price) {
                    return Some(group);
                }
            }
            None
        })
    }

    /// The most that the shifts add to the similarity of a partner within these `bounds`.
    #[inline(always)]
    fn most_from_shifts(&self, bounds: Bounds) -> f64 {
        let (at_least, at_largest) =
            (-self.shift * bounds.least_shift, -self.shift * bounds.largest_shift);
        match self.sweep.sign {
            Sign::Kept => at_least.max(at_largest),
            Sign::Ignored => at_least.abs().max(at_largest.abs()),
        }
    }

    /// Offers those of these `groups` that may be wanted for their shifts alone.
    #[inline(always)]
    fn offer_by_shifts(&mut self, groups: Range<usize>) -> Result<()> {
        if groups.is_empty() { Ok(()) } else { self.descend(1, 0..self.tree.len() / 2, &groups) }
    }

    /// Does that for those of the `groups` that lie in the `span` of a `node`.
    fn descend(&mut self, node: usize, span: Range<usize>, groups: &Range<usize>) -> Result<()> {
        let bounds = self.tree[node];
        if span.end <= groups.start || span.start >= groups.end || bounds.price == ABSENT {
            return Ok(());
        }
        let (least_gap, side) = (1.0 - self.most_from_shifts(bounds), self.sweep.side);
        if !self.reduction.wants(side, self.component, self.kept)(least_gap, bounds.price) {
            return Ok(());
        }
        if span.len() == 1 {
            return self.offer_group(span.start);
        }
        let middle = span.start.midpoint(span.end);
        self.descend(2 * node, span.start..middle, groups)?;
        self.descend(2 * node + 1, middle..span.end, groups)
    }

    fn offer_group(&mut self, group: usize) -> Result<()> {
        let (sweep, prices) = (self.sweep, &self.prices[group]);
        let found = dispatch!(self.context.backend, |_simd| {
            let wants = self.reduction.wants(sweep.side, self.component, self.kept);
            let [re, im] = sweep.index.correlations(self.sums, group);
            let mut gaps = [0.0; GROUP];
            let flip = if sweep.sign == Sign::Kept { 1.0 } else { -1.0 };
            for at in 0..GROUP {
                gaps[at] = 1.0 - re[at].max(flip * re[at]);
            }
            if sweep.set.complex && sweep.sign == Sign::Ignored {
                for at in 0..GROUP {
                    gaps[at] = 1.0 - (re[at] * re[at] + im[at] * im[at]).sqrt();
                }
            }
            let is_wanted = |at: usize| wants(gaps[at], prices[at]) & (prices[at] > ABSENT);
            let mut wanted = 0u32;
            for at in 0..GROUP {
                wanted |= u32::from(is_wanted(at)) << at;
            }
            (wanted != 0).then_some((wanted, [re, im]))
        });
        found.map_or(Ok(()), |(wanted, correlations)| self.hand_over(group, wanted, &correlations))
    }

    /// Gives the reduction the `wanted` lanes of a group, as a block of one row or of one column.
    fn hand_over(&mut self, group: usize, wanted: u32, [re, im]: &[[f64; GROUP]; 2]) -> Result<()> {
        let (side, complex) = (self.sweep.side, self.sweep.set.complex);
        let (mut partners, count) = ([0; GROUP], wanted.count_ones() as usize);
        for (place, lane) in set_bits(wanted).enumerate() {
            partners[place] = group * GROUP + lane;
            if side == Side::Rows {
                let values = self.block.as_flattened_mut();
                (values[place], values[GROUP + place]) = (re[lane], im[lane]);
            } else if complex {
                // The partner is the row here, so the correlation is the conjugate.
                (self.block[2 * place][0], self.block[2 * place + 1][0]) = (re[lane], -im[lane]);
            } else {
                self.block[place][0] = re[lane];
            }
        }
        let (component, partners) = (&[self.component][..], &partners[..count]);
        let kept = std::slice::from_mut(self.kept);
        let (rows, columns, stride, kept) = match side {
            Side::Rows => (component, partners, GROUP / DOUBLES, Kept::for_rows(kept)),
            Side::Columns => (partners, component, 1, Kept { rows: &mut [], columns: kept }),
        };
        let first_column = self.sweep.partners.partition_point(|&partner| partner < columns[0]);
        let at = Placement { rows, columns, first_column, met: [1.0; 2] };
        self.reduction.take(
            self.context,
            &PairBlock { at, complex, values: self.block, stride },
            kept,
        )
    }
}

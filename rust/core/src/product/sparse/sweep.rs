//! A sweep over a sparse product, for the components of one side. Each is multiplied with all of its
//! partners, and then [visits](super::visit) them.

use std::ops::Range;

use super::index::RowIndex;
use super::set::SparseSet;
use super::sums::{GROUP, RowSums};
use super::tree::{ABSENT, BoundsTree};
use super::visit::floor::SortedShifts;
use super::visit::{Visit, VisitScratch};
use crate::error::Result;
use crate::product::reduction::Reduction;
use crate::product::side::Side;
use crate::product::similarity::Sign;
use crate::runtime::context::Context;
use crate::runtime::memory::{collect, filled};

pub(super) struct SideSweep<'a> {
    /// The set whose components are swept.
    pub set: &'a SparseSet,
    pub other: &'a SparseSet,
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

/// What the visits of one sweep know of the partners.
pub(super) struct Partners {
    /// Group by group. Those that take no part are [`ABSENT`].
    pub prices: Vec<[f64; GROUP]>,
    /// The one price of all the components that can be touched, if they have one.
    common_price: Option<f64>,
    /// The place of each group's first partner among the sweep's.
    pub first_places: Vec<usize>,
    pub tree: BoundsTree,
    /// The most that a component keeps, if it is to have a [floor](super::visit::floor).
    pub most_kept: Option<usize>,
    pub sorted_shifts: Option<SortedShifts>,
}

impl Partners {
    #[inline(always)]
    pub fn price_of_touched(&self, partner: usize) -> f64 {
        self.common_price.unwrap_or_else(|| self.prices.as_flattened()[partner])
    }
}

/// A thread's working memory.
#[derive(Default)]
struct Scratch {
    spans: Vec<Range<usize>>,
    sums: RowSums,
    visit: VisitScratch,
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
        let partners = self.describe_partners(reduction)?;
        // A component of a skewed set may take far longer than the mean, and scan all its partners.
        let nanoseconds_each =
            self.index.nanoseconds_for(self.set) + 0.05 * self.partners.len() as f64;
        // The index fetches ahead only within a job, so a large set has no jobs of a few components.
        let least_job_size = (components.len() / 512).min(64);
        let job_size = ((1e5 / nanoseconds_each).ceil() as usize).max(least_job_size);
        let total = components.len() as f64;
        let context = context.for_work(total * nanoseconds_each);
        let jobs = components.chunks(job_size).zip(kept.chunks_mut(job_size));
        context.for_each(jobs, |scratch: &mut Scratch, (components, kept)| {
            let Scratch { spans, sums, visit } = scratch;
            for (&component, kept) in components.iter().zip(kept) {
                if !reduction.wants(self.side, component, kept)(0.0, f64::MAX) {
                    continue;
                }
                self.index.multiply(context, self.set, component, spans, sums)?;
                Visit::new(context, self, &partners, reduction, component, kept)
                    .run(sums, visit)?;
                reduction.finish(kept);
            }
            context.advance(self.share * components.len() as f64 / total)
        })
    }

    fn describe_partners(&self, reduction: &impl Reduction) -> Result<Partners> {
        let (groups, complex) = (self.index.groups(), self.set.complex);
        let (mut prices, mut least_price) = (filled([ABSENT; GROUP], groups)?, f64::INFINITY);
        for &partner in self.partners {
            let price = reduction.price(self.side.other(), partner);
            prices.as_flattened_mut()[partner] = price;
            least_price = least_price.min(price);
        }
        let tree = BoundsTree::new(self.index, &prices, complex)?;
        let root = tree.root();
        // A floor comes from the sums that are not zero, which any live component may have.
        let has_all_live = self.partners == self.other.live;
        let most_kept = reduction.most_partners().filter(|_| has_all_live);
        // A dead component can be touched too, if it is constant and so stores its zeros.
        let is_absent_yet_stored = |(at, &price): (usize, &f64)| {
            price == ABSENT && !self.other.columns.entries.span(at).is_empty()
        };
        let has_all_stored = !prices.as_flattened()[..self.other.count()]
            .iter()
            .enumerate()
            .any(is_absent_yet_stored);
        let common_price = (has_all_stored && least_price == root.price).then_some(root.price);

        let is_centred = root.least_shift != 0.0 || root.largest_shift != 0.0;
        // The real part of a product of complex shifts follows no one order of the partners.
        let has_order = !complex || self.sign == Sign::Ignored;
        let shifts = self.partners.iter().map(|&partner| self.index.shift(partner));
        let sorted_shifts = (most_kept.is_some() && is_centred && has_order)
            .then(|| SortedShifts::new(shifts, self.sign))
            .transpose()?;
        let first_place = |group| self.partners.partition_point(|&at| at < group * GROUP);
        let first_places = collect((0..groups).map(first_place))?;
        Ok(Partners { prices, common_price, first_places, tree, most_kept, sorted_shifts })
    }
}

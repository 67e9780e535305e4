//! A sweep over a sparse product, for the components of one side. Each is multiplied with all of its
//! partners, and then [visits](super::visit) them.

use num_complex::Complex64;

use super::floor::SortedShifts;
use super::index::RowIndex;
use super::set::SparseSet;
use super::sums::{GROUP, RowSums};
use super::tree::{ABSENT, BoundsTree};
use super::visit::{Visit, VisitScratch};
use crate::error::Result;
use crate::product::reduction::Reduction;
use crate::product::side::Side;
use crate::product::similarity::Sign;
use crate::runtime::context::{Context, Stage};
use crate::runtime::memory::{collect, filled};
use crate::tuning;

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
    /// The place of each group's first partner among the sweep's.
    pub first_places: Vec<usize>,
    pub tree: BoundsTree,
    /// The most that a component keeps, if it is to have a [floor](super::floor).
    pub most_kept: Option<usize>,
    pub sorted_shifts: Option<SortedShifts>,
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
        let (groups, partners) = (self.index.groups(), self.describe_partners(reduction)?);
        let most_touched = if context.choose(Stage::Touched, false) {
            usize::MAX
        } else {
            tuning::most_touched_sums(groups * GROUP)
        };
        let nanoseconds_each =
            self.index.nanoseconds_for(self.set) + 0.05 * self.partners.len() as f64;
        let (job_size, total) = ((2e5 / nanoseconds_each).ceil() as usize, components.len() as f64);
        let job_size = job_size.min(components.len().div_ceil(8)).max(1);
        let context = context.for_work(total * nanoseconds_each);
        let jobs = components.chunks(job_size).zip(kept.chunks_mut(job_size));
        context.for_each(
            jobs,
            |(sums, scratch): &mut (RowSums, VisitScratch), (components, kept)| {
                for (&component, kept) in components.iter().zip(kept) {
                    if !reduction.wants(self.side, component, kept)(0.0, f64::MAX) {
                        continue;
                    }
                    sums.start(groups, self.set.complex, most_touched)?;
                    self.index.multiply(context, self.set, component, sums)?;
                    Visit::new(context, self, &partners, reduction, component, kept)
                        .run(sums, scratch)?;
                }
                context.advance(self.share * components.len() as f64 / total)
            },
        )
    }

    fn describe_partners(&self, reduction: &impl Reduction) -> Result<Partners> {
        let (groups, complex) = (self.index.groups(), self.set.complex);
        let mut prices = filled([ABSENT; GROUP], groups)?;
        for &partner in self.partners {
            prices.as_flattened_mut()[partner] = reduction.price(self.side.other(), partner);
        }
        let first_place = |group| self.partners.partition_point(|&at| at < group * GROUP);
        let tree = BoundsTree::new(&prices, &self.index.shifts, complex)?;
        // A floor comes from the sums, so every component that can have one must be a partner.
        let most_kept = reduction.most_partners().filter(|_| self.partners == self.other.live);

        let is_centred = tree.root().least_shift != 0.0 || tree.root().largest_shift != 0.0;
        // The real part of a product of complex shifts follows no one order of the partners.
        let has_order = !complex || self.sign == Sign::Ignored;
        let shifts = self.partners.iter().map(|&partner| self.partner_shift(partner));
        let sorted_shifts = (most_kept.is_some() && is_centred && has_order)
            .then(|| SortedShifts::new(shifts, self.sign))
            .transpose()?;
        let first_places = collect((0..groups).map(first_place))?;
        Ok(Partners { prices, first_places, tree, most_kept, sorted_shifts })
    }

    #[inline(always)]
    pub fn partner_shift(&self, partner: usize) -> Complex64 {
        let ([re, im], lane) = (&self.index.shifts[partner / GROUP], partner % GROUP);
        Complex64::new(re[lane], if self.set.complex { im[lane] } else { 0.0 })
    }
}

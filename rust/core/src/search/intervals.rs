//! Exact partners from the stored intervals of all pairs. All the candidates are computed together.

use crate::error::Result;
use crate::kernel::simd::{Floats, SINGLES, Simd, Singles, Vector, dispatch, set_bits};
use crate::product::Product;
use crate::product::long::intervals::{BandScreen, StoredIntervals};
use crate::product::side::Side;
use crate::product::similarity::{Compared, Sign};
use crate::reduce::best::Best;
use crate::reduce::partners::{Query, Ranked, rank};
use crate::runtime::context::{Context, Stage};
use crate::runtime::memory::{Buffer, collect, filled, reserve};
use crate::tuning::{self, LIKELY_ERROR_IN_BANDS};

/// The partners of some rows and of some columns, in their order.
type Found = [Vec<Vec<Ranked>>; 2];

/// The partners of the `wanted` rows and columns, or `None` if no screen saves time.
pub(super) fn search(
    context: Context,
    product: Product,
    screen: BandScreen,
    query: Query,
    wanted: [&[usize]; 2],
) -> Result<Option<Found>> {
    let mut context = context.phase(0.1, 1.0);
    let (rows, columns) = product.shape();
    for precision in screen.precisions(context) {
        let intervals = &screen.intervals(context.phase(0.0, 0.7), precision)?;
        context = context.phase(0.7, 1.0);
        let pairs = rows as f64 * columns as f64;
        let most_candidates = tuning::most_long_candidates(rows + columns, pairs, precision.bits());
        // A test makes every first cutoff too high.
        let likely_error =
            if context.choose(Stage::Retry, false) { -1.0 } else { LIKELY_ERROR_IN_BANDS };
        let search =
            IntervalSearch { product, screen, intervals, query, likely_error, most_candidates };
        if let Some(found) = search.run(context, wanted)? {
            return Ok(Some(found));
        }
    }
    Ok(None)
}

struct IntervalSearch<'a> {
    product: Product<'a>,
    screen: BandScreen<'a>,
    intervals: &'a StoredIntervals,
    query: Query,
    /// Rounding errors mostly cancel, so the first cutoffs bet that they are within this share of
    /// their margins. The second cutoffs are sure.
    likely_error: f32,
    /// With more, a finer product is quicker.
    most_candidates: f64,
}

/// A component whose partners are not proved yet.
#[derive(Clone, Copy)]
struct Open {
    side: Side,
    /// Its place among the wanted components of its side.
    place: usize,
    component: usize,
    /// A similarity that its last wanted partner is known to reach.
    known: Option<f64>,
}

/// The partners of one component whose intervals reach its cutoff.
struct IntervalCandidates {
    open: Open,
    partners: Vec<u32>,
    cutoff: f64,
}

impl IntervalCandidates {
    fn pairs(&self) -> impl Iterator<Item = (usize, usize)> {
        self.partners
            .iter()
            .map(|&partner| self.open.side.pair(self.open.component, partner as usize))
    }
}

/// A thread's working memory. For each partner, there is a lane for each component of a group.
#[derive(Default)]
struct ListingScratch {
    tops: Buffer<Singles>,
    likely_bottoms: Buffer<Singles>,
    one_lane: Buffer<f32>,
}

impl IntervalSearch<'_> {
    /// `None` if there are too many candidates.
    fn run(&self, context: Context, wanted: [&[usize]; 2]) -> Result<Option<Found>> {
        let mut found =
            [filled(Vec::new(), wanted[0].len())?, filled(Vec::new(), wanted[1].len())?];
        let of_side = |side: Side| {
            let components = wanted[side as usize].iter().enumerate();
            components.map(move |(place, &component)| Open { side, place, component, known: None })
        };
        let mut open = collect(of_side(Side::Rows).chain(of_side(Side::Columns)))?;
        while !open.is_empty() {
            let group_of = |open: &Open| (open.side, open.component / SINGLES);
            let groups = collect(open.chunk_by(|a, b| group_of(a) == group_of(b)))?;
            let nanoseconds = 10.0 * self.product.columns.count() as f64;
            let lists = context.map(&groups, nanoseconds, |scratch, group| {
                dispatch!(context.backend, |simd| self.list_candidates(simd, group, scratch))
            })?;
            let count: usize = lists.iter().flatten().map(|list| list.partners.len()).sum();
            context.explain(format_args!("{} components have {count} candidates", open.len()));
            if count as f64 > self.most_candidates {
                return Ok(None);
            }
            let mut pairs = Vec::new();
            reserve(&mut pairs, count)?;
            pairs.extend(lists.iter().flatten().flat_map(IntervalCandidates::pairs));
            pairs.sort_unstable();
            pairs.dedup();
            let compared = self.screen.compare(context, &pairs, self.intervals)?;

            open.clear();
            for list in lists.iter().flatten() {
                let partners = self
                    .ranked(list, |pair| compared[pairs.partition_point(|&other| other < pair)])?;
                let last = partners.get(self.query.count - 1);
                let reached = 1.0 - last.map_or(self.query.largest_gap, |last| last.best.gap);
                if list.open.known.is_none() && reached < list.cutoff {
                    context.note(Stage::Retry);
                    open.push(Open { known: Some(reached), ..list.open });
                }
                found[list.open.side as usize][list.open.place] = partners;
            }
        }
        Ok(Some(found))
    }

    /// Those of a list's candidates that the query asks for, the best first.
    fn ranked(
        &self,
        list: &IntervalCandidates,
        compared: impl Fn((usize, usize)) -> Compared,
    ) -> Result<Vec<Ranked>> {
        let candidates =
            list.partners.iter().zip(list.pairs().map(compared)).map(|(&partner, pair)| {
                let best =
                    Best { partner: partner as usize, gap: pair.gap_under(self.product.sign()) };
                Ranked { best, correlation: pair.correlation }
            });
        let mut partners =
            collect(candidates.filter(|partner| partner.best.gap <= self.query.largest_gap))?;
        rank(&mut partners, self.query.count);
        Ok(partners)
    }

    /// The candidates of a `group` of open components, which are of one side and among the same
    /// sixteen.
    #[inline(always)]
    fn list_candidates<S: Simd>(
        &self,
        simd: S,
        group: &[Open],
        scratch: &mut ListingScratch,
    ) -> Result<Vec<IntervalCandidates>> {
        let (side, first) = (group[0].side, group[0].component / SINGLES * SINGLES);
        let partners =
            if side == Side::Rows { &self.product.columns.live } else { &self.product.rows.live };
        let tops = scratch.tops.reuse(partners.len())?;
        let bottoms = scratch.likely_bottoms.reuse(partners.len())?;
        let mut highest_bottoms = simd.single(f32::NEG_INFINITY);
        for ((&partner, tops), bottoms) in partners.iter().zip(&mut *tops).zip(&mut *bottoms) {
            let intervals = self.intervals.of_group(side, first, partner);
            let (centres, margins) =
                (simd.singles(intervals.centre), simd.singles(intervals.margin));
            let centres = if self.product.sign() == Sign::Kept { centres } else { centres.abs() };
            *tops = (centres + margins).lanes();
            *bottoms = (centres - simd.single(self.likely_error) * margins).lanes();
            if self.query.is_one_set && (first..first + SINGLES).contains(&partner) {
                // A NaN reaches no cutoff, so a component is never its own candidate.
                (tops[partner - first], bottoms[partner - first]) = (f32::NAN, f32::NEG_INFINITY);
            }
            highest_bottoms = highest_bottoms.max(simd.singles(*bottoms));
        }

        let mut cutoffs = [f32::NAN; SINGLES];
        for open in group {
            let lane = open.component - first;
            let guess = match self.query.count {
                1 => highest_bottoms.lanes()[lane],
                count if count <= partners.len() => {
                    let values = scratch.one_lane.reuse(partners.len())?;
                    values
                        .iter_mut()
                        .zip(&*bottoms)
                        .for_each(|(value, bottoms)| *value = bottoms[lane]);
                    *values.select_nth_unstable_by(count - 1, |a, b| b.total_cmp(a)).1
                }
                _ => f32::NEG_INFINITY,
            };
            let cutoff = open.known.unwrap_or(f64::from(guess).max(1.0 - self.query.largest_gap));
            cutoffs[lane] = (cutoff as f32).next_down();
        }

        let mut lists = [const { Vec::new() }; SINGLES];
        for (&partner, &tops) in partners.iter().zip(&*tops) {
            for lane in set_bits(simd.singles(tops).at_least(simd.singles(cutoffs))) {
                reserve(&mut lists[lane], 1)?;
                lists[lane].push(partner as u32);
            }
        }
        collect(group.iter().map(|&open| {
            let lane = open.component - first;
            IntervalCandidates {
                open,
                partners: std::mem::take(&mut lists[lane]),
                cutoff: cutoffs[lane].into(),
            }
        }))
    }
}

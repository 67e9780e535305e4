//! From a pair's correlation to its cost.
//!
//! A cost is at most 2. Under a distance it is measured in multiples of the longest point, and is
//! made from the two lengths and their cosine. Where that would lose digits, the two points are
//! subtracted instead.

use std::array::from_fn;

use num_complex::Complex64;

use super::rule::{Criterion, Rule, SMALL_DISTANCE, longest};
use crate::error::{Error, Result};
use crate::kernel::simd::{Backend, DOUBLES, Doubles, Floats, Simd, Vector, dispatch};
use crate::product::magnitude::Magnitude;
use crate::product::multiply::Detail;
use crate::product::reduction::PairBlock;
use crate::product::set::Set;
use crate::product::side::Side;
use crate::product::similarity::{Compared, RANKABLE_GAP, ROUNDING_GAP, Sign};
use crate::product::{Product, Refiner};
use crate::runtime::context::Context;
use crate::runtime::memory::{collect, reserve};
use crate::tuning::PAIRS_COMPARED_AT_ONCE;

/// Adding this and taking it off again rounds a cost to a multiple of 2⁻⁴⁶. Rounding noise then
/// becomes a tie, which the solver spreads, rather than a preference that all rows share.
pub(crate) const GRAIN_SHIFT: f64 = 1.5 * 64.0;

/// The square of a smaller distance would underflow.
const LEAST_TO_SQUARE: f64 = 1e-150;

/// From this share of the longer point on, a distance that is made from lengths and a cosine is
/// right to 1e-12.
const ACCURATE_DISTANCE: f64 = 0.03;

/// What a match says of a pair.
#[derive(Clone, Copy, Default)]
#[cfg_attr(feature = "distributed", derive(serde::Serialize, serde::Deserialize))]
pub(crate) struct Reported {
    /// One minus the similarity.
    pub gap: f64,
    pub correlation: Complex64,
    /// Zero unless costs are distances.
    pub distance: f64,
}

/// The costs of a product's pairs, which are given by their indices in the sets.
pub(crate) struct Objective<'a> {
    /// Its similarities are those that costs are made from.
    pub product: Product<'a>,
    pub rule: Rule,
    /// The magnitudes of the rows and of the columns. They are empty unless costs depend on them.
    magnitudes: [Vec<Magnitude>; 2],
    /// The same, as shares of `longest`.
    sizes: [Vec<f64>; 2],
    /// The largest magnitude, or one if there is none.
    longest: Magnitude,
    /// Whether a live component is zero, which only distances allow.
    has_origin: bool,
}

/// Eight components of one side, one for each lane of a vector.
#[derive(Clone, Copy, Default)]
pub(crate) struct PanelColumns {
    pub components: [usize; DOUBLES],
    sizes: Doubles,
}

impl<'a> Objective<'a> {
    /// If the sets are blocks of larger ones, the largest magnitude may lie `elsewhere`.
    pub fn new(product: Product<'a>, rule: Rule, elsewhere: Option<Magnitude>) -> Result<Self> {
        let sets = [product.rows, product.columns];
        let magnitudes_of = |set: &Set| {
            let count = if rule.ignores_magnitudes() { 0 } else { set.count() };
            collect((0..count).map(|at| set.magnitude(at)))
        };
        let magnitudes = [magnitudes_of(sets[0])?, magnitudes_of(sets[1])?];
        let longest = longest(magnitudes.iter().flatten().copied().chain(elsewhere));
        let sizes_of =
            |side: &[Magnitude]| collect(side.iter().map(|magnitude| magnitude.over(longest)));
        let has_origin = |set: &&Set| set.live.iter().any(|&at| set.is_origin(at));
        Ok(Self {
            product: product.with_sign(if rule.is_distance() { Sign::Kept } else { rule.sign }),
            rule,
            sizes: [sizes_of(&magnitudes[0])?, sizes_of(&magnitudes[1])?],
            magnitudes,
            longest,
            has_origin: rule.is_distance() && sets.iter().any(has_origin),
        })
    }

    /// The live components of a side.
    pub fn live(&self, side: Side) -> &'a [usize] {
        if side == Side::Rows { &self.product.rows.live } else { &self.product.columns.live }
    }

    /// A component's magnitude as a share of the largest, if costs depend on that.
    #[inline(always)]
    pub fn size(&self, side: Side, component: usize) -> f64 {
        self.sizes[side as usize].get(component).copied().unwrap_or(1.0)
    }

    /// Whether a cost depends on nothing but its gap and magnitudes, and rises with the gap.
    pub fn follows_gap(&self) -> bool {
        !self.has_origin && (self.rule.sign == self.product.sign() || self.rule.threshold.is_none())
    }

    /// Whether a bound on a gap gives one on its cost, with no square too small for `f32`.
    pub fn can_be_screened(&self) -> bool {
        let is_in_range = |side| self.live(side).iter().all(|&at| self.size(side, at) >= 1e-9);
        self.follows_gap() && Side::BOTH.into_iter().all(is_in_range)
    }

    /// What a reduction needs to call [`refined_cost`](Self::refined_cost).
    pub fn refiner(&self, context: Context) -> Result<Refiner<'a>> {
        let detail = if self.subtracts_points() { Detail::GapsAndDistances } else { Detail::Gaps };
        self.product.refiner(context, detail)
    }

    /// Up to eight `components` of one side. Spare lanes repeat the last.
    #[inline(always)]
    pub fn lanes(&self, side: Side, components: &[usize]) -> PanelColumns {
        let components = from_fn(|lane| components[lane.min(components.len() - 1)]);
        PanelColumns { components, sizes: from_fn(|lane| self.size(side, components[lane])) }
    }

    /// The costs of the row at a `place` in a block with one `panel`, whose components are `columns`.
    /// Where the product has too few digits to rank a cost, it is zero, and must be
    /// [refined](Self::refined_cost).
    #[inline(always)]
    pub fn rough_costs<S: Simd>(
        &self,
        simd: S,
        block: &PairBlock,
        place: usize,
        panel: usize,
        columns: &PanelColumns,
    ) -> S::F64 {
        let (zero, one) = (simd.double(0.0), simd.double(1.0));
        let gaps = one - block.similarities(simd, self.product.sign(), place, panel);
        if self.rule.is_gap() {
            return gaps.if_less(simd.double(RANKABLE_GAP), zero, gaps);
        }
        let reported_gaps = if self.rule.threshold.is_some() {
            one - block.similarities(simd, self.rule.sign, place, panel)
        } else {
            gaps
        };
        let rows = self.lanes(Side::Rows, &[block.at.rows[place]]);
        let costs = self.unsquared_costs(simd, [&rows, columns], gaps, reported_gaps);
        if !self.rule.is_distance() {
            return costs.if_less(simd.double(RANKABLE_GAP), zero, costs);
        }
        let longer = simd.doubles(rows.sizes).max(simd.doubles(columns.sizes));
        let least_rankable =
            (longer * simd.double(SMALL_DISTANCE)).max(simd.double(LEAST_TO_SQUARE));
        let is_squared = self.rule.criterion == Criterion::SquaredDistance;
        costs.if_less(
            least_rankable,
            zero,
            if is_squared { costs * costs * simd.double(0.5) } else { costs },
        )
    }

    /// The exact cost of a pair whose `correlation` is known.
    pub fn refined_cost(
        &self,
        context: Context,
        refiner: Refiner,
        pair: (usize, usize),
        correlation: Complex64,
    ) -> Result<f64> {
        let compared = refiner.compared(context.backend, pair, correlation);
        let mut cost = self.unsquared_costs_of(context.backend, &[pair], &[compared])[0];
        if self.needs_subtracting(pair, cost, SMALL_DISTANCE)
            && let Some(distance) = refiner.distance(context.backend, pair)
        {
            cost = distance.over(self.longest);
        }
        self.checked(cost)
    }

    /// The exact cost of each of `pairs`.
    pub fn exact_costs(
        &self,
        context: Context,
        mut pairs: impl ExactSizeIterator<Item = (usize, usize)>,
    ) -> Result<Vec<f64>> {
        let (mut costs, total) = (Vec::new(), pairs.len() as f32);
        reserve(&mut costs, pairs.len())?;
        while pairs.len() > 0 {
            let (done, batch) =
                (costs.len(), collect(pairs.by_ref().take(PAIRS_COMPARED_AT_ONCE))?);
            let context = context.phase(done as f32 / total, (done + batch.len()) as f32 / total);
            let compared = self.product.compare(context, &batch)?;
            for (pairs, compared) in batch.chunks(DOUBLES).zip(compared.chunks(DOUBLES)) {
                costs.extend(
                    &self.unsquared_costs_of(context.backend, pairs, compared)[..pairs.len()],
                );
            }
            for (at, distance) in
                self.subtracted(context, &batch, &costs[done..], SMALL_DISTANCE)?
            {
                costs[done + at] = distance.over(self.longest);
            }
        }
        for cost in &mut costs {
            *cost = self.checked(*cost)?;
        }
        Ok(costs)
    }

    /// A `cost` without its rounding noise; see [`GRAIN_SHIFT`].
    #[inline(always)]
    pub fn rounded(&self, cost: f64) -> f64 {
        let is_exact = self.rule.is_distance() || (ROUNDING_GAP..RANKABLE_GAP).contains(&cost);
        if is_exact { cost } else { (cost + GRAIN_SHIFT) - GRAIN_SHIFT }
    }

    /// What a match says of each of `pairs`.
    pub fn reported(&self, context: Context, pairs: &[(usize, usize)]) -> Result<Vec<Reported>> {
        let compared = self.product.compare(context, pairs)?;
        let mut reported = collect(pairs.iter().zip(&compared).map(|(&pair, compared)| {
            let gap = self.reported_gap(pair, compared.gap_under(self.rule.sign));
            let correlation = if self.gap_at_origin(pair).is_some() {
                (1.0 - gap).into()
            } else {
                // Rounding must not take it past 1.
                compared.correlation / compared.correlation.norm_sqr().max(1.0).sqrt()
            };
            Reported { gap, correlation, distance: 0.0 }
        }))?;
        if self.rule.is_distance() {
            let distances = self.reported_distances(context, pairs, &compared)?;
            reported
                .iter_mut()
                .zip(distances)
                .for_each(|(pair, distance)| pair.distance = distance.value());
        }
        Ok(reported)
    }

    fn reported_distances(
        &self,
        context: Context,
        pairs: &[(usize, usize)],
        compared: &[Compared],
    ) -> Result<Vec<Magnitude>> {
        // Subtracting gives the last digit too, so it is done for all pairs where it costs little.
        if self.subtracts_points() && self.product.has_cheap_distances() {
            return self.product.distances(context, pairs);
        }
        let mut shares = Vec::new();
        reserve(&mut shares, pairs.len())?;
        for (pairs, compared) in pairs.chunks(DOUBLES).zip(compared.chunks(DOUBLES)) {
            let [rows, columns] = self.lanes_of_pairs(pairs);
            let gaps = gaps_under(Sign::Kept, compared);
            let found = dispatch!(context.backend, |simd| {
                distances_from_gaps(simd, [&rows, &columns], simd.doubles(gaps)).lanes()
            });
            shares.extend(&found[..pairs.len()]);
        }
        let Magnitude { fraction, exponent } = self.longest;
        let mut distances =
            collect(shares.iter().map(|share| Magnitude::of_any(share * fraction, exponent)))?;
        for (at, distance) in self.subtracted(context, pairs, &shares, ACCURATE_DISTANCE)? {
            distances[at] = distance;
        }
        Ok(distances)
    }

    /// Whether costs are distances between plain columns, which can be subtracted.
    fn subtracts_points(&self) -> bool {
        self.rule.is_distance() && self.product.rows.is_plain() && self.product.columns.is_plain()
    }

    /// Whether a pair's points should be subtracted, as its `distance` is under this `share` of the
    /// longer.
    fn needs_subtracting(&self, (row, column): (usize, usize), distance: f64, share: f64) -> bool {
        let longer = self.size(Side::Rows, row).max(self.size(Side::Columns, column));
        self.subtracts_points() && distance < share * longer
    }

    /// The place and the exact distance of each of `pairs` that
    /// [needs subtracting](Self::needs_subtracting).
    fn subtracted(
        &self,
        context: Context,
        pairs: &[(usize, usize)],
        distances: &[f64],
        share: f64,
    ) -> Result<impl Iterator<Item = (usize, Magnitude)> + use<>> {
        let candidates = if self.subtracts_points() { 0..pairs.len() } else { 0..0 };
        let places = collect(
            candidates.filter(|&at| self.needs_subtracting(pairs[at], distances[at], share)),
        )?;
        let close_pairs = collect(places.iter().map(|&at| pairs[at]))?;
        let distances = self.product.distances(context.without_progress(), &close_pairs)?;
        Ok(places.into_iter().zip(distances))
    }

    /// The cost of a pair, from what it would be if distances were not squared.
    fn checked(&self, unsquared: f64) -> Result<f64> {
        if unsquared.is_nan() {
            return Err(Error::InputChanged);
        }
        let is_squared = self.rule.criterion == Criterion::SquaredDistance;
        if is_squared && unsquared > 0.0 && unsquared < LEAST_TO_SQUARE {
            return Err(Error::InvalidArgument(
                "two components are under 1e-150 of the longest apart, which is too little to square".into(),
            ));
        }
        Ok(self.rule.squared_if_asked(unsquared))
    }

    fn lanes_of_pairs(&self, pairs: &[(usize, usize)]) -> [PanelColumns; 2] {
        let padded: [_; DOUBLES] = from_fn(|lane| pairs[lane.min(pairs.len() - 1)]);
        [
            self.lanes(Side::Rows, &padded.map(|pair| pair.0)),
            self.lanes(Side::Columns, &padded.map(|pair| pair.1)),
        ]
    }

    /// The [`unsquared_costs`](Self::unsquared_costs) of up to eight `pairs` that have been `compared`.
    fn unsquared_costs_of(
        &self,
        backend: Backend,
        pairs: &[(usize, usize)],
        compared: &[Compared],
    ) -> Doubles {
        let gaps = gaps_under(self.product.sign(), compared);
        if self.rule.is_gap() {
            return gaps;
        }
        let ([rows, columns], reported_gaps) =
            (self.lanes_of_pairs(pairs), gaps_under(self.rule.sign, compared));
        dispatch!(backend, |simd| {
            self.unsquared_costs(
                simd,
                [&rows, &columns],
                simd.doubles(gaps),
                simd.doubles(reported_gaps),
            )
            .lanes()
        })
    }

    /// The costs of eight pairs, where a distance is not squared yet. `gaps` are under the product's
    /// sign, and `reported_gaps` under the rule's, to which any threshold applies.
    #[inline(always)]
    fn unsquared_costs<S: Simd>(
        &self,
        simd: S,
        sides @ [rows, columns]: [&PanelColumns; 2],
        gaps: S::F64,
        mut reported_gaps: S::F64,
    ) -> S::F64 {
        let uses_reported_gaps = !self.rule.is_distance() || self.rule.threshold.is_some();
        if uses_reported_gaps && (self.rule.weight_penalty || self.has_origin) {
            let mut lanes = reported_gaps.lanes();
            for (lane, gap) in lanes.iter_mut().enumerate() {
                *gap = self.reported_gap((rows.components[lane], columns.components[lane]), *gap);
            }
            reported_gaps = simd.doubles(lanes);
        }
        let costs = if self.rule.is_distance() {
            distances_from_gaps(simd, sides, gaps)
        } else {
            reported_gaps
        };
        match self.rule.largest_gap() {
            Some(largest) => {
                simd.double(largest).if_less(reported_gaps, simd.double(f64::INFINITY), costs)
            }
            None => costs,
        }
    }

    /// One minus the similarity that is reported for a pair whose correlation has this `gap`.
    #[inline(always)]
    fn reported_gap(&self, pair @ (row, column): (usize, usize), gap: f64) -> f64 {
        if let Some(gap) = self.gap_at_origin(pair) {
            return gap;
        }
        if !self.rule.weight_penalty {
            return gap;
        }
        let ratio = self.magnitudes[0][row].over(self.magnitudes[1][column]);
        let kept = ratio.min(ratio.recip());
        (1.0 - kept) + kept * gap
    }

    /// The origin has no direction, so it counts as like itself and as unlike any other point. This
    /// is `None` if neither component is the origin.
    #[inline(always)]
    fn gap_at_origin(&self, (row, column): (usize, usize)) -> Option<f64> {
        if !self.has_origin {
            return None;
        }
        match (self.product.rows.is_origin(row), self.product.columns.is_origin(column)) {
            (false, false) => None,
            (true, true) => Some(0.0),
            _ => Some(1.0),
        }
    }
}

/// The gaps of up to eight pairs. Spare lanes hold one.
fn gaps_under(sign: Sign, compared: &[Compared]) -> Doubles {
    from_fn(|lane| compared.get(lane).map_or(1.0, |pair| pair.gap_under(sign)))
}

/// The distances of eight pairs, by the law of cosines, from their signed `gaps`.
#[inline(always)]
fn distances_from_gaps<S: Simd>(
    simd: S,
    [rows, columns]: [&PanelColumns; 2],
    gaps: S::F64,
) -> S::F64 {
    // The lengths are taken relative to the longer of the two, as their squares could underflow.
    let (a, b) = (simd.doubles(rows.sizes), simd.doubles(columns.sizes));
    let longer = a.max(b);
    let ratio = a.min(b) / longer.max(simd.double(f64::MIN_POSITIVE));
    let radial = simd.double(1.0) - ratio;
    longer * (radial * radial + (ratio + ratio) * gaps.max(simd.double(0.0))).sqrt()
}

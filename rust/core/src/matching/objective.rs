//! What a pair of components costs a matching.

use std::array::from_fn;

use num_complex::Complex64;

use super::pass::Reported;
use super::rule::{Rule, SMALL_DISTANCE, has_outliers, longest};
use crate::error::{Error, Result};
use crate::kernel::simd::{DOUBLES, Floats, Simd};
use crate::runtime::context::Context;
use crate::runtime::memory::collect;
use crate::sets::best::{Compared, RANKABLE_GAP, ROUNDING_GAP, Sign};
use crate::sets::magnitude::{Magnitude, times_power_of_two};
use crate::sets::set::{Set, SetPair};

/// Adding this and taking it off again rounds a cost to a multiple of 2⁻⁴⁶. Rounding noise then
/// becomes a tie, which the solver spreads, rather than a preference that all rows share.
pub(super) const GRAIN_SHIFT: f64 = 1.5 * 64.0;

/// Rows and columns are numbered among the live components here.
pub(crate) struct Objective<'a> {
    /// Its gaps are those that costs are made from.
    pub sets: SetPair<'a>,
    pub rule: Rule,
    /// If pairs are penalised for unequal magnitudes, those of the rows and of the columns.
    magnitudes: Option<[Vec<Magnitude>; 2]>,
    /// If costs depend on the magnitudes, those as shares of the largest.
    sizes: Option<[Vec<f64>; 2]>,
    /// That largest magnitude, unless every point is the origin.
    longest: Option<Magnitude>,
    /// Whether a component is zero, which only distances allow.
    has_origin: bool,
}

impl<'a> Objective<'a> {
    /// If the sets are blocks of larger ones, the largest magnitude may lie `elsewhere`.
    pub fn new(
        rows: &'a Set<'a>,
        columns: &'a Set<'a>,
        rule: Rule,
        elsewhere: Option<Magnitude>,
    ) -> Result<Self> {
        let magnitudes = || -> Result<_> {
            let of = |set: &Set| collect(set.live.iter().map(|&at| set.magnitude(at)));
            Ok([of(rows)?, of(columns)?])
        };
        let all = (!rule.is_plain()).then(magnitudes).transpose()?;
        let longest = longest(all.iter().flatten().flatten().copied().chain(elsewhere));
        let shares = |side: &[Magnitude]| {
            collect(side.iter().map(|own| longest.map_or(0.0, |longest| own.over(longest))))
        };
        let lengths =
            |[left, right]: [Vec<_>; 2]| -> Result<_> { Ok([shares(&left)?, shares(&right)?]) };
        let has_origin = |set: &Set| set.live.iter().any(|&at| set.is_origin(at));
        Ok(Self {
            has_origin: rule.euclidean && (has_origin(rows) || has_origin(columns)),
            sets: SetPair {
                rows,
                columns,
                sign: if rule.euclidean { Sign::Kept } else { rule.sign },
            },
            rule,
            magnitudes: rule.weight_penalty.then(magnitudes).transpose()?,
            sizes: all.map(lengths).transpose()?,
            longest,
        })
    }

    pub fn shape(&self) -> (usize, usize) {
        (self.sets.rows.live.len(), self.sets.columns.live.len())
    }

    /// Whether a cost is its gap.
    pub fn is_gap(&self) -> bool {
        self.rule.is_plain() && self.rule.threshold.is_none()
    }

    pub fn is_distance(&self) -> bool {
        self.rule.euclidean
    }

    /// The magnitude of a row (`side` 0) or a column, as a share of the largest, if costs need it.
    #[inline]
    pub fn size(&self, side: usize, index: usize) -> f64 {
        self.sizes.as_ref().map_or(1.0, |sizes| sizes[side][index])
    }

    /// Under this, a cost that comes from a dot product has too few digits to be ranked.
    pub fn least_rankable_cost(&self) -> f64 {
        if self.rule.euclidean { self.rule.raised(SMALL_DISTANCE) } else { RANKABLE_GAP }
    }

    /// Whether a bound on a gap gives one on its cost, with no square too small for `f32`.
    pub fn has_bounds_in_f32(&self) -> bool {
        self.follows_gap() && self.sizes.iter().flatten().flatten().all(|&size| size >= 1e-9)
    }

    /// Whether costs are distances, and a few points lie so far out that they could hide the rest.
    pub fn has_outliers(&self) -> Result<bool> {
        has_outliers(self.sizes.iter().flatten().flatten().copied().filter(|_| self.is_distance()))
    }

    /// Whether a cost depends on nothing but its gap and magnitudes, and rises with the gap.
    pub fn follows_gap(&self) -> bool {
        !self.has_origin && (self.rule.sign == self.sets.sign || self.rule.threshold.is_none())
    }

    /// The origin has no direction, so it counts as like itself and as unlike any other point.
    /// `None` if neither component is the origin.
    #[inline(always)]
    fn gap_at_origin(&self, (i, j): (usize, usize)) -> Option<f64> {
        if !self.has_origin {
            return None;
        }
        // With the origin among them, all components are live, so `i` and `j` are their indices.
        match (self.sets.rows.is_origin(i), self.sets.columns.is_origin(j)) {
            (false, false) => None,
            (true, true) => Some(0.0),
            _ => Some(1.0),
        }
    }

    #[inline(always)]
    fn penalised(&self, (i, j): (usize, usize), gap: f64) -> f64 {
        if let Some(gap) = self.gap_at_origin((i, j)) {
            return gap;
        }
        let Some([rows, columns]) = &self.magnitudes else { return gap };
        let ratio = rows[i].over(columns[j]);
        let kept = ratio.min(ratio.recip());
        (1.0 - kept) + kept * gap
    }

    /// The cost of a pair with this gap, whose reported similarity has the gap `own`. A distance is
    /// not squared yet.
    #[inline(always)]
    fn cost(&self, (i, j): (usize, usize), gap: f64, own: f64) -> f64 {
        let own = self.penalised((i, j), own);
        if self.rule.largest_gap().is_some_and(|largest| own > largest) {
            return f64::INFINITY;
        }
        let Some([rows, columns]) = self.sizes.as_ref().filter(|_| self.rule.euclidean) else {
            return own;
        };
        // Relative to the longer of the two, as squares could underflow.
        let longer = rows[i].max(columns[j]).max(f64::MIN_POSITIVE);
        let (a, b) = (rows[i] / longer, columns[j] / longer);
        longer * ((a - b) * (a - b) + 2.0 * a * b * gap.max(0.0)).sqrt()
    }

    #[inline(always)]
    pub fn cost_of_correlation(&self, pair: (usize, usize), correlation: Complex64) -> f64 {
        let gap = 1.0 - self.sets.sign.similarity(correlation);
        self.rule.raised(self.cost(pair, gap, 1.0 - self.rule.sign.similarity(correlation)))
    }

    /// The costs of a `row` with eight `columns`, given its `correlation` with each.
    #[inline(always)]
    pub fn costs_of_correlations<S: Simd>(
        &self,
        simd: S,
        (row, columns): (usize, &[usize; DOUBLES]),
        correlation: impl Fn(usize) -> Complex64,
    ) -> S::F64 {
        if self.is_gap() && !self.sets.rows.complex {
            let values = simd.doubles(from_fn(|lane| correlation(lane).re));
            return simd.double(1.0)
                - if self.rule.sign == Sign::Kept { values } else { values.abs() };
        }
        let mut costs = [0.0; DOUBLES];
        for (lane, cost) in costs.iter_mut().enumerate() {
            *cost = self.cost_of_correlation((row, columns[lane]), correlation(lane));
        }
        simd.doubles(costs)
    }

    /// A `cost` without its rounding noise; see [`GRAIN_SHIFT`].
    #[inline(always)]
    pub fn rounded(&self, cost: f64) -> f64 {
        let is_exact = self.rule.euclidean || (ROUNDING_GAP..RANKABLE_GAP).contains(&cost);
        if is_exact { cost } else { (cost + GRAIN_SHIFT) - GRAIN_SHIFT }
    }

    /// A pair by its indices in the sets.
    #[inline]
    pub fn in_sets(&self, (i, j): (usize, usize)) -> (usize, usize) {
        (self.sets.rows.live[i], self.sets.columns.live[j])
    }

    /// The cost of a pair, accurate near zero too. The sets must not be long.
    pub fn exact_cost(&self, context: Context, pair: (usize, usize)) -> Result<f64> {
        let (backend, own) = (context.backend, self.in_sets(pair));
        let correlation = self.sets.correlation(backend, own.0, own.1);
        self.cost_of(context, pair, self.sets.refined(backend, own, correlation))
    }

    /// The [`exact_cost`](Self::exact_cost) of each of `pairs`, in any sets.
    pub fn exact_costs(&self, context: Context, pairs: &[(usize, usize)]) -> Result<Vec<f64>> {
        let cost = |at: usize, compared| self.cost_of(context, pairs[at], compared);
        self.sets.compare(context, (pairs.len(), |at| self.in_sets(pairs[at])), cost)
    }

    /// The exact cost of a pair that has been `compared`.
    #[inline]
    pub fn cost_of(
        &self,
        context: Context,
        pair: (usize, usize),
        compared: Compared,
    ) -> Result<f64> {
        let cost = self.unsquared_cost(context, pair, compared, SMALL_DISTANCE)?;
        if self.rule.squared && cost > 0.0 && cost < 1e-150 {
            return Err(Error::InvalidArgument(
                "two components are under 1e-150 of the longest apart, which is too little to square".into(),
            ));
        }
        Ok(self.rule.raised(cost))
    }

    /// A distance under `small` comes from the differences of the two points.
    #[inline]
    fn unsquared_cost(
        &self,
        context: Context,
        pair: (usize, usize),
        compared: Compared,
        small: f64,
    ) -> Result<f64> {
        let gap = self.gap_at_origin(pair).unwrap_or_else(|| compared.gap_under(self.sets.sign));
        let own = if self.follows_gap() { gap } else { compared.gap_under(self.rule.sign) };
        let (cost, SetPair { rows, columns, .. }) = (self.cost(pair, gap, own), self.sets);
        match (rows.as_points(), columns.as_points(), self.longest.filter(|_| self.rule.euclidean))
        {
            // Under a distance every component is live, so `pair` holds their indices.
            (Some(a), Some(b), Some(unit)) if cost < small => a.distance(context, pair, b, unit),
            _ => Ok(cost),
        }
    }

    pub fn reported(&self, context: Context, pairs: &[(usize, usize)]) -> Result<Vec<Reported>> {
        // The differences of long columns take a read of their own for each pair.
        let small = if self.sets.rows.is_long() { SMALL_DISTANCE } else { f64::MAX };
        let report = |at: usize, compared: Compared| {
            let distance = match self.longest.filter(|_| self.rule.euclidean) {
                Some(unit) => {
                    let share = self.unsquared_cost(context, pairs[at], compared, small)?;
                    times_power_of_two(share * unit.fraction, unit.exponent)
                }
                None => 0.0,
            };
            let (gap, correlation) = (compared.gap_under(self.rule.sign), compared.correlation);
            let (gap, correlation) = match self.gap_at_origin(pairs[at]) {
                Some(gap) => (gap, (1.0 - gap).into()),
                // Rounding must not take it past 1.
                None => (
                    self.penalised(pairs[at], gap),
                    correlation / correlation.norm_sqr().max(1.0).sqrt(),
                ),
            };
            Ok(Reported { gap, correlation, distance })
        };
        self.sets.compare(context, (pairs.len(), |at| self.in_sets(pairs[at])), report)
    }
}

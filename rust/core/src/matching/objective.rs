//! What a pair of components costs a matching.

use num_complex::Complex64;

use super::MatchOptions;
use crate::assign::HARMLESS_RATIO;
use crate::error::Result;
use crate::kernel::simd::Backend;
use crate::runtime::memory::{collect, filled};
use crate::sets::best::{Sign, THRESHOLD_SLACK};
use crate::sets::magnitude::Magnitude;
use crate::sets::packed::product_nanoseconds;
use crate::sets::set::{Set, SetPair};

/// Below this share of the longest point, a distance made from lengths and a cosine has lost
/// digits.
pub(super) const SMALL_DISTANCE: f64 = 1e-3;

/// Rows and columns are numbered among the live components here.
pub(super) struct Objective<'a> {
    /// Its gaps are those that costs are made from.
    pub sets: SetPair<'a>,
    /// That of the similarities which are reported and held to the threshold.
    sign: Sign,
    threshold: Option<f64>,
    /// If pairs are penalised for unequal magnitudes, those of the rows and of the columns.
    magnitudes: Option<[Vec<Magnitude>; 2]>,
    /// If costs are distances, the magnitudes as shares of the largest.
    lengths: Option<[Vec<f64>; 2]>,
    /// That largest magnitude, unless every point is the origin.
    longest: Option<Magnitude>,
    /// If costs are distances and there are weights, their signs or phases, on which those depend.
    phases: Option<[Vec<Complex64>; 2]>,
    /// Whether a component is zero, which only distances allow.
    has_origin: bool,
}

impl<'a> Objective<'a> {
    pub fn new(rows: &'a Set<'a>, columns: &'a Set<'a>, options: &MatchOptions) -> Result<Self> {
        let magnitudes = || -> Result<_> {
            let of = |set: &Set| collect(set.live.iter().map(|&at| set.magnitude(at)));
            Ok([of(rows)?, of(columns)?])
        };
        let all = options.euclidean.then(magnitudes).transpose()?;
        let sizes = all.iter().flatten().flatten().copied().filter(|own| own.fraction > 0.0);
        let longest = sizes.reduce(|a, b| if b.over(a) > 1.0 { b } else { a });
        let shares = |side: &[Magnitude]| {
            collect(side.iter().map(|own| longest.map_or(0.0, |longest| own.over(longest))))
        };
        let lengths =
            |[left, right]: [Vec<_>; 2]| -> Result<_> { Ok([shares(&left)?, shares(&right)?]) };
        let phases = || -> Result<_> {
            let of = |set: &Set| {
                set.weight_phases().map_or_else(|| filled(Complex64::ONE, set.live.len()), collect)
            };
            Ok([of(rows)?, of(columns)?])
        };
        let is_weighted = rows.weight_phases().or(columns.weight_phases()).is_some();
        let has_origin = |set: &Set| set.live.iter().any(|&at| set.is_origin(at));
        Ok(Self {
            has_origin: options.euclidean && (has_origin(rows) || has_origin(columns)),
            phases: (options.euclidean && is_weighted).then(phases).transpose()?,
            sets: SetPair {
                rows,
                columns,
                sign: if options.euclidean { Sign::Kept } else { options.sign },
            },
            sign: options.sign,
            threshold: options.threshold,
            magnitudes: options.weight_penalty.then(magnitudes).transpose()?,
            lengths: all.map(lengths).transpose()?,
            longest,
        })
    }

    pub fn shape(&self) -> (usize, usize) {
        (self.sets.rows.live.len(), self.sets.columns.live.len())
    }

    /// About how long one core takes to compute this many rows of costs.
    pub fn nanoseconds(&self, backend: Backend, rows: usize) -> f64 {
        let columns = self.shape().1;
        product_nanoseconds(backend, self.sets.rows, rows, columns) + rows as f64 * columns as f64
    }

    /// Whether a cost is its gap, unless the threshold forbids it.
    pub fn is_plain(&self) -> bool {
        self.magnitudes.is_none() && self.lengths.is_none()
    }

    /// Whether a cost is its gap.
    pub fn is_gap(&self) -> bool {
        self.is_plain() && self.threshold.is_none()
    }

    pub fn is_distance(&self) -> bool {
        self.lengths.is_some()
    }

    /// Whether costs are distances, and a few points lie so far out that they could hide the rest.
    pub fn has_outliers(&self) -> Result<bool> {
        let mut lengths = collect(self.lengths.iter().flatten().flatten().copied())?;
        lengths.retain(|&length| length > 0.0);
        let Some(last) = lengths.len().checked_sub(1) else { return Ok(false) };
        // The longest is 1.
        Ok(HARMLESS_RATIO * *lengths.select_nth_unstable_by(last / 2, f64::total_cmp).1 < 1.0)
    }

    /// Whether a cost depends on nothing but its gap and magnitudes, and rises with the gap.
    pub fn follows_gap(&self) -> bool {
        !self.has_origin
            && self.phases.is_none()
            && (self.sign == self.sets.sign || self.threshold.is_none())
    }

    /// With a threshold a row may stay unmatched, which adds no similarity. For distances that
    /// is dearer than any set of pairs, so that as many rows as possible are matched.
    pub fn unmatched_cost(&self) -> f64 {
        match self.threshold {
            None => f64::INFINITY,
            Some(_) if self.is_distance() => 2.0 * (self.shape().0 + 1) as f64,
            // A pair of similarity zero is allowed, and is better than none.
            Some(threshold) if threshold <= THRESHOLD_SLACK => 1f64.next_up(),
            Some(_) => 1.0,
        }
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

    /// The cost of a pair with this gap, whose reported similarity has the gap `own`.
    #[inline(always)]
    fn cost(&self, (i, j): (usize, usize), gap: f64, own: f64) -> f64 {
        let own = self.penalised((i, j), own);
        if self.threshold.is_some_and(|threshold| 1.0 - own < threshold - THRESHOLD_SLACK) {
            return f64::INFINITY;
        }
        let Some([rows, columns]) = &self.lengths else { return own };
        // Relative to the longer of the two, as squares could underflow.
        let longer = rows[i].max(columns[j]).max(f64::MIN_POSITIVE);
        let (a, b) = (rows[i] / longer, columns[j] / longer);
        longer * ((a - b) * (a - b) + 2.0 * a * b * gap.max(0.0)).sqrt()
    }

    #[inline(always)]
    fn with_phases(&self, (i, j): (usize, usize), correlation: Complex64) -> Complex64 {
        self.phases
            .as_ref()
            .map_or(correlation, |[rows, columns]| rows[i].conj() * correlation * columns[j])
    }

    /// The cost for a gap, or a lower bound for a lower bound. Needs
    /// [`follows_gap`](Self::follows_gap).
    #[inline(always)]
    pub fn cost_of_gap(&self, pair: (usize, usize), gap: f64) -> f64 {
        // A distance made from two lengths has their rounding errors, which a bound must allow for.
        self.cost(pair, gap, gap) - if self.is_distance() { 1e-14 } else { 0.0 }
    }

    #[inline(always)]
    pub fn cost_of_correlation(&self, pair: (usize, usize), correlation: Complex64) -> f64 {
        let gap = 1.0 - self.sets.sign.similarity(self.with_phases(pair, correlation));
        self.cost(pair, gap, 1.0 - self.sign.similarity(correlation))
    }

    fn gap(&self, backend: Backend, (i, j): (usize, usize), sign: Sign) -> f64 {
        SetPair { sign, ..self.sets }.gap(
            backend,
            self.sets.rows.live[i],
            self.sets.columns.live[j],
        )
    }

    /// The cost of a pair, accurate near zero too.
    pub fn exact_cost(&self, backend: Backend, pair: (usize, usize)) -> f64 {
        let gap = if let Some(gap) = self.gap_at_origin(pair) {
            gap
        } else if self.phases.is_none() {
            self.gap(backend, pair, self.sets.sign)
        } else {
            let (row, column) = (self.sets.rows.live[pair.0], self.sets.columns.live[pair.1]);
            let correlation = self.with_phases(pair, self.sets.correlation(backend, row, column));
            self.gap(backend, pair, Sign::Ignored) + Sign::cost_of_phase(correlation)
        };
        let own = if self.follows_gap() { gap } else { self.gap(backend, pair, self.sign) };
        let (cost, SetPair { rows, columns, .. }) = (self.cost(pair, gap, own), self.sets);
        match (rows.as_points(), columns.as_points(), self.longest) {
            // Under a distance every component is live, so `pair` holds their indices.
            (Some(a), Some(b), Some(unit)) if cost < SMALL_DISTANCE => a.distance(pair, b, unit),
            _ => cost,
        }
    }

    /// One minus the similarity that is reported for a pair, and its correlation.
    pub fn reported(&self, backend: Backend, pair: (usize, usize)) -> (f64, Complex64) {
        if let Some(gap) = self.gap_at_origin(pair) {
            return (gap, (1.0 - gap).into());
        }
        let sets = SetPair { sign: self.sign, ..self.sets };
        let (row, column) = (sets.rows.live[pair.0], sets.columns.live[pair.1]);
        let correlation = sets.correlation(backend, row, column);
        let gap = sets.gap_of(backend, (row, column), correlation);
        // Rounding must not take it past 1.
        (self.penalised(pair, gap), correlation / correlation.norm().max(1.0))
    }
}

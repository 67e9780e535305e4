//! How long each way to the best partners will take.

use super::quantise::Precision;
use crate::input::Matrix;
use crate::kernel::simd::Backend;
use crate::search::collect::candidates::Outcome;
use crate::search::dense::dense_nanoseconds;
use crate::sets::set::{SetPair, Subsets};

/// In longer columns, too many runners-up are within the margin of the leader.
const MOST_LENGTH_FOR_TOP_TWO: usize = 1024;

/// The estimated times of the ways to settle the open components, in nanoseconds on one core.
pub(crate) struct Costs<'a> {
    pub backend: Backend,
    pub sets: SetPair<'a>,
    pub all: &'a Subsets,
    pub open: &'a Subsets,
}

impl Costs<'_> {
    fn share(&self) -> f64 {
        self.open.share_of(self.all).min(1.0)
    }

    /// In a larger product, the cutoffs of candidate lists soon rule out whole tiles.
    pub fn suits_leaders(&self) -> bool {
        let entries = self.all.rows.len().saturating_mul(self.all.columns.len());
        self.share() == 1.0
            && self.sets.rows.length() <= MOST_LENGTH_FOR_TOP_TWO
            && entries <= 1 << 23
    }

    pub fn dense(&self) -> f64 {
        let shape = (self.all.rows.len(), self.all.columns.len());
        self.share() * dense_nanoseconds(self.backend, self.sets, shape)
    }

    fn quantising(&self) -> f64 {
        let lanes =
            (self.all.rows.len() << usize::from(self.sets.rows.complex)) + self.all.columns.len();
        20_000.0 + lanes as f64 * (40.0 + 0.5 * self.sets.rows.length() as f64)
    }

    fn scanning(&self, precision: Precision) -> f64 {
        let rates = self.backend.rates();
        let rate = if precision == Precision::Int8 { rates.int8 } else { rates.int16 };
        let entries =
            (self.all.rows.len() << usize::from(self.sets.rows.complex)) * self.all.columns.len();
        self.share()
            * entries as f64
            * (self.sets.rows.length() as f64 / rate + 6.0 / rates.float64)
    }

    /// With as many candidates as unrelated columns have. Similarities crowd closer together as
    /// columns get longer, while the margin of bytes stays the same.
    pub fn expected(&self, precision: Precision) -> f64 {
        let components = (self.open.rows.len() + self.open.columns.len()) as f64;
        let length = self.sets.rows.length() as f64;
        let (candidates, listing) = match precision {
            Precision::Int8 => (1.0 + length.sqrt() / 7.0, 500.0),
            Precision::Int16 => (1.0, 0.0),
        };
        let rescoring = components * (listing + candidates * self.sets.gap_nanoseconds() / 2.0);
        self.quantising() + self.scanning(precision) + rescoring
    }

    /// With as many candidates and crowded components as in the samples, once quantised.
    pub fn as_sampled(&self, precision: Precision, samples: &[Vec<Outcome>; 2]) -> f64 {
        let (mut total, mut crowded) = (self.scanning(precision), 0.0);
        let sets = [(&self.open.rows, &self.all.rows), (&self.open.columns, &self.all.columns)];
        for (sample, (open, all)) in samples.iter().zip(sets) {
            let stands_for = open.len() as f64 / sample.len() as f64;
            for outcome in sample {
                let rescoring = f64::from(outcome.rescored) * self.sets.gap_nanoseconds();
                total += stands_for * (60.0 * f64::from(outcome.listed) + rescoring);
                crowded += if outcome.is_settled() { 0.0 } else { stands_for / all.len() as f64 };
            }
        }
        let finer = if precision == Precision::Int8 { 0.5 } else { 1.0 };
        total + crowded.min(1.0) / self.share() * finer * self.dense()
    }
}

/// Whether a screen is worth a copy of matrices that are small enough to be multiplied in place.
pub(crate) fn beats_direct(backend: Backend, a: Matrix, b: Matrix) -> bool {
    a.dim().1.min(b.dim().1) >= 192
        && (384..=MOST_LENGTH_FOR_TOP_TWO).contains(&a.dim().0)
        && backend.rates().int16 >= 3.0 * backend.rates().float64
}

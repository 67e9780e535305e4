//! How long each path will take, in nanoseconds on one core.

use crate::kernel::simd::Backend;
use crate::product::dense::pair::DensePair;
use crate::product::screen::precision::{Multiplication, Precision};
use crate::runtime::context::Context;
use crate::search::rescore::Outcome;
use crate::search::subsets::Subsets;
use crate::tuning::FINER_SCREEN_MUST_BEAT;

/// The times to search for the partners of the `open` components among `all`.
pub(super) struct Estimates<'a> {
    pub backend: Backend,
    pub sets: DensePair<'a>,
    pub all: &'a Subsets,
    pub open: &'a Subsets,
}

impl Estimates<'_> {
    fn share(&self) -> f64 {
        self.open.share_of(self.all).min(1.0)
    }

    pub fn dense(&self) -> f64 {
        let (rows, columns) = (self.all.rows.len(), self.all.columns.len());
        self.share() * self.sets.product_nanoseconds(self.backend, (rows, columns))
    }

    /// For several partners, the `f64` product looks at its entries one by one.
    pub fn dense_for_neighbors(&self) -> f64 {
        let (rows, columns) = (self.all.rows.len(), self.all.columns.len());
        self.sets.product_nanoseconds(self.backend, (rows, columns))
            + 0.3 * rows as f64 * columns as f64
    }

    fn quantising(&self) -> f64 {
        let lanes =
            (self.all.rows.len() << usize::from(self.sets.rows.complex)) + self.all.columns.len();
        20_000.0 + lanes as f64 * (40.0 + 0.5 * self.sets.rows.length() as f64)
    }

    fn scanning(&self, precision: Precision) -> f64 {
        let rates = self.backend.rates();
        let entries =
            (self.all.rows.len() << usize::from(self.sets.rows.complex)) * self.all.columns.len();
        let length = self.sets.rows.length();
        let multiplying = length as f64 / precision.rate(self.backend, length);
        // Each sum becomes an interval. By Winograd's identity, it also has a start of its own.
        let finishing = match Multiplication::of(self.backend, precision, length) {
            Multiplication::Plain => 6.0 / rates.float64,
            Multiplication::Winograd => 8.0 / rates.float64,
        };
        self.share() * entries as f64 * (multiplying + finishing)
    }

    /// One pair in `f64`, whose columns were fetched ahead of time.
    fn rescoring(&self) -> f64 {
        0.75 * self.sets.gap_nanoseconds()
    }

    /// A screen for this many `wanted` partners, with as many candidates as unrelated components
    /// have. Similarities crowd together as components get longer, but the 8-bit margin stays.
    ///
    /// Seven bits pay only where partners stand out, which it takes a sample to tell. So they are
    /// expected to have no more candidates than eight, but must make up for the risk of
    /// quantising in vain.
    pub fn expected(&self, precision: Precision, wanted: usize) -> f64 {
        let components = (self.open.rows.len() + self.open.columns.len()) as f64;
        let (candidates, listing) = if precision.is_bytes() {
            (1.0 + (self.sets.rows.length() as f64).sqrt() / 7.0, 100.0)
        } else {
            (1.0, 0.0)
        };
        let rescoring = components * candidates * (listing + self.rescoring() / 2.0);
        let risk = match precision {
            Precision::Int7 => 3.0 * self.quantising() + (wanted - 1) as f64 * rescoring,
            Precision::Int8 | Precision::Int16 => 0.0,
        };
        self.quantising() + self.scanning(precision) + wanted as f64 * rescoring + risk
    }

    /// Whether a precision is worth a try, beside the next finer one.
    pub fn rivals_the_next(&self, precision: Precision, wanted: usize) -> bool {
        let expected = |precision| self.expected(precision, wanted);
        match precision {
            Precision::Int7 => expected(Precision::Int7) < expected(Precision::Int8),
            // Bytes do far better than expected wherever partners stand out (`everyday`).
            Precision::Int8 => expected(Precision::Int8) <= 1.3 * expected(Precision::Int16),
            Precision::Int16 => true,
        }
    }

    /// Whether to give up a screen that a sample says will take this `time`, for a `finer` one.
    pub fn outdoes(&self, finer: Precision, wanted: usize, time: f64) -> bool {
        // Eight bits have far fewer candidates than seven on any input. Sixteen may have as many
        // as eight, as they do among ties.
        let share = if finer.is_bytes() { 1.0 } else { FINER_SCREEN_MUST_BEAT };
        self.expected(finer, wanted) < share * time
    }

    /// Whether the next finer screen [`outdoes`](Self::outdoes) one in this `precision`.
    pub fn finer_outdoes(&self, precision: Precision, wanted: usize, time: f64) -> bool {
        precision.finer().is_some_and(|finer| self.outdoes(finer, wanted, time))
    }

    /// A screen of sets that are quantised already, with as many candidates and failures as the
    /// samples of the rows and of the columns had.
    pub fn as_sampled<T>(&self, precision: Precision, samples: [&[Outcome<T>]; 2]) -> f64 {
        let (mut total, mut unproved) = (self.scanning(precision), 0.0);
        let (open, all) = (self.open, self.all);
        let sides =
            [(&open.rows, &all.rows, &all.columns), (&open.columns, &all.columns, &all.rows)];
        for (sample, (open, all, others)) in samples.into_iter().zip(sides) {
            let stands_for = open.len() as f64 / sample.len() as f64;
            // A candidate that stays listed stands for several that were outdone, and for more of
            // them the longer the scan is.
            let listing = 15.0 * (others.len() as f64 / 32.0).log2().max(4.0);
            for outcome in sample {
                let rescoring = outcome.rescored as f64 * self.rescoring();
                total += stands_for * (listing * outcome.listed as f64 + rescoring);
                unproved += if outcome.is_proved { 0.0 } else { stands_for / all.len() as f64 };
            }
        }
        // What bytes leave open goes to the 16-bit screen, at about half the dense time.
        let finer = if precision.is_bytes() { 0.5 } else { 1.0 };
        total + unproved.min(1.0) / self.share() * finer * self.dense()
    }

    pub fn explain(&self, context: Context, precision: Precision, cost: f64) {
        let bits = precision.bits();
        let (screen, dense) = (cost / 1e6, self.dense() / 1e6);
        context.explain(format_args!("by a sample, {bits} bits would take {screen:.1} ms on one core, and float64 {dense:.1} ms"));
    }
}

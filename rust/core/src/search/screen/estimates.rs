//! How long each path will take, in nanoseconds on one core.

use crate::kernel::simd::Backend;
use crate::product::dense::pair::DensePair;
use crate::product::screen::quantise::Precision;
use crate::runtime::context::Context;
use crate::search::rescore::Outcome;
use crate::search::subsets::Subsets;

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
        let rate = precision.rate(&rates);
        let entries =
            (self.all.rows.len() << usize::from(self.sets.rows.complex)) * self.all.columns.len();
        self.share()
            * entries as f64
            * (self.sets.rows.length() as f64 / rate + 6.0 / rates.float64)
    }

    /// A screen for this many `wanted` partners, with as many candidates as unrelated components
    /// have. Similarities crowd together as components get longer, but the 8-bit margin stays.
    pub fn expected(&self, precision: Precision, wanted: usize) -> f64 {
        let components = (self.open.rows.len() + self.open.columns.len()) as f64;
        let (candidates, listing) = match precision {
            Precision::Int8 => (1.0 + (self.sets.rows.length() as f64).sqrt() / 7.0, 500.0),
            Precision::Int16 => (1.0, 0.0),
        };
        let rescoring = components * (listing + candidates * self.sets.gap_nanoseconds() / 2.0);
        self.quantising() + self.scanning(precision) + wanted as f64 * rescoring
    }

    /// A screen of sets that are quantised already, with as many candidates and failures as the
    /// samples of the rows and of the columns had.
    pub fn as_sampled<T>(&self, precision: Precision, samples: &[Vec<Outcome<T>>; 2]) -> f64 {
        let (mut total, mut unproved) = (self.scanning(precision), 0.0);
        let sides = [(&self.open.rows, &self.all.rows), (&self.open.columns, &self.all.columns)];
        for (sample, (open, all)) in samples.iter().zip(sides) {
            let stands_for = open.len() as f64 / sample.len() as f64;
            for outcome in sample {
                let rescoring = outcome.rescored as f64 * self.sets.gap_nanoseconds();
                total += stands_for * (60.0 * outcome.listed as f64 + rescoring);
                unproved += if outcome.is_proved { 0.0 } else { stands_for / all.len() as f64 };
            }
        }
        // What 8 bits leave open goes to the 16-bit screen, at about half the dense time.
        let finer = if precision == Precision::Int8 { 0.5 } else { 1.0 };
        total + unproved.min(1.0) / self.share() * finer * self.dense()
    }

    pub fn explain(&self, context: Context, precision: Precision, cost: f64) {
        let bits = precision.bits();
        let (screen, dense) = (cost / 1e6, self.dense() / 1e6);
        context.explain(format_args!("by a sample, {bits} bits would take {screen:.1} ms on one core, and float64 {dense:.1} ms"));
    }
}

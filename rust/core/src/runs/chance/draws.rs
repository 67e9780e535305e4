//! Seeded draws, whose results do not depend on the threads that make them.

use fastrand::Rng;

use super::ChanceOptions;
use crate::error::Result;
use crate::input::batch_pair::{Items, for_each_range};
use crate::matching::options::MatchOptions;
use crate::runtime::context::Context;
use crate::runtime::memory::{collect, filled};

/// Draws that take more nanoseconds than this are made one at a time, each on all the threads.
/// Several at once would take much memory.
const LONG_DRAW: f64 = 1e8;

pub(super) struct Draws<'a> {
    /// How each draw is matched.
    pub matching: &'a MatchOptions<'a>,
    seeds: Vec<u64>,
}

impl<'a> Draws<'a> {
    pub fn new(rng: &mut Rng, options: &'a ChanceOptions<'a>) -> Result<Self> {
        let seeds = collect((0..options.draws).map(|_| rng.u64(..)))?;
        Ok(Self { matching: &options.matching, seeds })
    }

    /// The outcome of each draw. One takes one core about this many `nanoseconds`.
    pub fn make<Outcome: Clone + Default + Send>(
        &self,
        context: Context,
        nanoseconds: f64,
        draw: impl Fn(Context, &mut Rng) -> Result<Outcome> + Sync,
    ) -> Result<Vec<Outcome>> {
        // A custom solver may need the calling thread.
        let context =
            if self.matching.solver.is_some() { context.with_threads(1) } else { context };
        let is_long = nanoseconds >= LONG_DRAW;
        let across_draws = if is_long { context.with_threads(1) } else { context };
        let mut outcomes = filled(Outcome::default(), self.seeds.len())?;
        let work = Items { count: self.seeds.len(), nanoseconds_each: nanoseconds };
        for_each_range(
            across_draws,
            work,
            &mut outcomes,
            |(): &mut (), shared, span, outcomes| {
                let within_draw = if is_long { context.without_progress() } else { shared };
                for (&seed, outcome) in self.seeds[span].iter().zip(outcomes) {
                    *outcome = draw(within_draw, &mut Rng::with_seed(seed))?;
                }
                Ok(())
            },
        )?;
        Ok(outcomes)
    }

    /// The p-value if this many draws are `as_good` as what was observed, which counts as one more.
    pub fn p_value(&self, as_good: usize) -> f64 {
        (1 + as_good) as f64 / (1 + self.seeds.len()) as f64
    }
}

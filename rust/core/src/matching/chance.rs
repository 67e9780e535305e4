//! Whether a score is better than chance: a permutation test.

use super::{Match, MatchOptions, match_sets};
use crate::error::{Error, Result};
use crate::input::batch_pair::for_each_range;
use crate::input::shuffled::shuffled;
use crate::input::{Components, check_shapes};
use crate::runtime::context::Context;
use crate::runtime::memory::{collect, filled, try_collect};
use crate::runtime::sum::sum_of;
use crate::sets::packed::product_nanoseconds;
use crate::sets::set::Set;
use crate::sets::storage::Storage;

/// Scores this close are equal. A shuffle that changes nothing still changes their rounding.
const ROUNDING: f64 = 1e-12;

/// How [`Context::chance`] draws and matches.
#[derive(Clone, Copy)]
pub struct ChanceOptions<'a> {
    /// For the observed match, and for each draw.
    pub matching: MatchOptions<'a>,
    /// The number of shuffles; 99 by default.
    pub draws: usize,
    /// The same seed gives the same shuffles, on any number of threads.
    pub seed: u64,
}

impl Default for ChanceOptions<'_> {
    fn default() -> Self {
        Self { matching: MatchOptions::default(), draws: 99, seed: 0 }
    }
}

/// What [`Context::chance`] finds.
#[derive(Clone, Debug, PartialEq)]
pub struct Chance {
    /// The match of the sets as they were given.
    pub observed: Match,
    /// The mean score of the draws.
    pub expected: f64,
    /// `(score - expected) / (1 - expected)`, or 0 if `expected` is 1.
    pub adjusted: f64,
    /// `(1 + the draws that score at least as high) / (1 + draws)`.
    pub p_value: f64,
    /// The same for each pair's similarity, against the highest among each draw's pairs. So they
    /// hold for all pairs at once.
    pub pair_p_values: Vec<f64>,
}

impl Context<'_> {
    /// Matches two sets, and then matches them again with the rows of `b` shuffled. One shuffle
    /// serves all the columns, and each mode of a CP model has its own. That assumes rows which
    /// are exchangeable, as those of smooth curves are not.
    ///
    /// ```
    /// let a = ndarray::Array2::from_shape_fn((40, 3), |(i, j)| ((i * i * (j + 1)) % 17) as f64);
    /// let found = corrindex::Context::new()?.chance(&a, &a, &Default::default())?;
    /// assert_eq!((found.p_value, found.adjusted), (0.01, 1.0));
    /// # Ok::<(), corrindex::Error>(())
    /// ```
    ///
    /// # Errors
    /// Those of [`match_components`](crate::match_components); if there are no draws, or `b` is
    /// [streamed](Components::streamed).
    pub fn chance<'a>(
        self,
        a: impl Into<Components<'a>>,
        b: impl Into<Components<'a>>,
        &ChanceOptions { ref matching, draws, seed }: &ChanceOptions,
    ) -> Result<Chance> {
        let (a, b) = (a.into(), b.into());
        check_shapes(&a, &b)?;
        if draws == 0 {
            return Err(Error::InvalidArgument("there must be at least one draw".into()));
        }
        let (storage, complex) = (Storage::of_pair(self, &a, &b), a.is_complex() || b.is_complex());
        let left = Set::stored_as(storage[0], self.without_progress(), &a, "A", complex)?
            .for_matching(matching.criterion.is_distance())?;
        let match_with = |context: Context, b: &Components| {
            let right = Set::stored_as(storage[1], context.without_progress(), b, "B", complex)?
                .for_matching(matching.criterion.is_distance())?;
            if left.live.is_empty() && right.live.is_empty() {
                return Err(Error::AllDead);
            }
            match_sets(context, &left, &right, matching)
        };
        // Each draw's score, and its highest similarity.
        let mut drawn = filled([0.0; 2], draws)?;
        let share = 1.0 / (draws as f32 + 1.0);
        let observed = match_with(self.phase(0.0, share), &b)?;

        let mut rng = fastrand::Rng::with_seed(seed);
        let seeds = collect((0..draws).map(|_| rng.u64(..)))?;
        let each = 5000.0 + 4.0 * product_nanoseconds(self.backend, &left, a.count(), b.count());
        // A custom solver may need the calling thread, and large draws at once much memory.
        let context =
            if matching.solver.is_some() { self.with_threads(1) } else { self }.phase(share, 1.0);
        let (outer, threads) = if each < 1e8 {
            (context, None)
        } else {
            (context.with_threads(1), Some(context.without_progress()))
        };
        for_each_range(outer, (draws, each), &mut drawn, |(): &mut (), context, span, drawn| {
            for (&seed, drawn) in seeds[span].iter().zip(drawn) {
                let mut rng = fastrand::Rng::with_seed(seed);
                let modes = try_collect(b.parts("B").filter(|part| part.compared).map(|part| {
                    let mut order = collect(0..part.matrix.dim().0)?;
                    rng.shuffle(&mut order);
                    shuffled(part.matrix, &order)
                }))?;
                let modes = try_collect(modes.iter().map(|mode| mode.numbers()))?;
                let found =
                    match_with(threads.unwrap_or(context), &b.with_compared(modes.into_iter()))?;
                let similarities = found.pairs.iter().map(|pair| pair.similarity());
                *drawn = [found.score, similarities.fold(f64::NEG_INFINITY, f64::max)];
            }
            Ok(())
        })?;

        let expected = sum_of(&drawn, &|own| own[0]) / draws as f64;
        let [mut scores, mut highest] =
            [collect(drawn.iter().map(|own| own[0]))?, collect(drawn.iter().map(|own| own[1]))?];
        scores.sort_unstable_by(f64::total_cmp);
        highest.sort_unstable_by(f64::total_cmp);
        let p_value = |sorted: &[f64], value: f64| {
            (1 + draws - sorted.partition_point(|&own| own < value - ROUNDING)) as f64
                / (1 + draws) as f64
        };
        Ok(Chance {
            expected,
            adjusted: if expected < 1.0 - ROUNDING {
                (observed.score - expected) / (1.0 - expected)
            } else {
                0.0
            },
            p_value: p_value(&scores, observed.score),
            pair_p_values: collect(
                observed.pairs.iter().map(|pair| p_value(&highest, pair.similarity())),
            )?,
            observed,
        })
    }
}

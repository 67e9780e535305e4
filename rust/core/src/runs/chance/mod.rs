//! Whether a match is better than chance: two permutation tests, and the more cautious of them.

mod draws;
mod rows;
mod similarities;
mod total;

use draws::Draws;

use crate::error::{Error, Result};
use crate::input::{Components, check_shapes};
use crate::matching::match_product;
use crate::matching::options::MatchOptions;
use crate::matching::result::Match;
use crate::product::comparison::Comparison;
use crate::runtime::context::Context;
use crate::runtime::memory::collect;

/// Scores this close are equal. A shuffle that changes nothing still changes their rounding.
const ROUNDING: f64 = 1e-12;

/// What a draw of [`chance`](crate::chance) shuffles.
///
/// ```
/// use corrindex::{ChanceOptions, Null, chance};
///
/// let a = ndarray::Array2::from_shape_fn((40, 2), |(i, j)| ((i * i * (j + 1)) % 17) as f64);
/// let options = ChanceOptions::default().with_null(Null::Rows);
/// assert_eq!(chance(&a, &a, &options)?.p_value, 0.01);
/// # Ok::<(), corrindex::Error>(())
/// ```
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub enum Null {
    /// One shuffle of each kind. Each p-value, and the expected score, is the larger of the two.
    #[default]
    Both,
    /// The rows of the second set. One shuffle serves all the columns, and each mode of a CP model
    /// has its own. This is right only for rows that are exchangeable, as those of smooth curves
    /// or of word frequencies are not.
    Rows,
    /// The `N × K` similarities, or distances, among the pairs. It asks whether the matched pairs
    /// stand out from the other pairs of the same two sets. It stores all of them.
    Similarities,
}

/// How [`chance`](crate::chance) draws and matches. See [`Null`] for an example.
#[derive(Clone, Copy, Debug)]
#[non_exhaustive]
pub struct ChanceOptions<'a> {
    /// For the observed match, and for each draw.
    pub matching: MatchOptions<'a>,
    /// What is shuffled.
    pub null: Null,
    /// The number of shuffles of each kind; 99 by default.
    pub draws: usize,
    /// The same seed gives the same shuffles, on any number of threads.
    pub seed: u64,
}

impl<'a> ChanceOptions<'a> {
    /// Sets [`matching`](Self::matching).
    #[must_use]
    pub fn with_matching(self, matching: MatchOptions<'a>) -> Self {
        Self { matching, ..self }
    }

    /// Sets [`null`](Self::null).
    #[must_use]
    pub fn with_null(self, null: Null) -> Self {
        Self { null, ..self }
    }

    /// Sets [`draws`](Self::draws).
    #[must_use]
    pub fn with_draws(self, draws: usize) -> Self {
        Self { draws, ..self }
    }

    /// Sets [`seed`](Self::seed).
    #[must_use]
    pub fn with_seed(self, seed: u64) -> Self {
        Self { seed, ..self }
    }
}

impl Default for ChanceOptions<'_> {
    fn default() -> Self {
        Self { matching: MatchOptions::default(), null: Null::default(), draws: 99, seed: 0 }
    }
}

/// What [`chance`](crate::chance) finds.
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub struct Chance {
    /// The match of the sets as they were given.
    pub observed: Match,
    /// The mean score of the draws.
    pub expected: f64,
    /// `(score - expected) / (1 - expected)`, or 0 if `expected` is 1.
    pub adjusted: f64,
    /// `(1 + the draws that match at least as well) / (1 + draws)`, and at least `least_p_value`.
    pub p_value: f64,
    /// One for each pair. Among sets that are unrelated, they need no correction for their number.
    ///
    /// With shuffled rows, a pair's similarity is held against the highest among each draw's
    /// pairs. With shuffled similarities, its p-value is the share of unmatched pairs that are as
    /// close, and never below that of the whole match.
    pub pair_p_values: Vec<f64>,
    /// The lowest p-value that shuffled similarities can give for sets of these sizes, however many
    /// draws there are. It is over 0.05 for three components or fewer, and 0 under [`Null::Rows`].
    pub least_p_value: f64,
}

/// What one kind of shuffle says of the observed match. The fields are those of [`Chance`].
struct Verdict {
    expected: f64,
    p_value: f64,
    pair_p_values: Vec<f64>,
    least_p_value: f64,
}

impl Verdict {
    fn more_cautious(self, other: Self) -> Result<Self> {
        let both = self.pair_p_values.iter().zip(other.pair_p_values);
        Ok(Self {
            expected: self.expected.max(other.expected),
            p_value: self.p_value.max(other.p_value),
            pair_p_values: collect(both.map(|(first, second)| first.max(second)))?,
            least_p_value: self.least_p_value.max(other.least_p_value),
        })
    }
}

impl Context<'_> {
    /// See [`chance`](crate::chance).
    pub fn chance<'a>(
        self,
        a: impl Into<Components<'a>>,
        b: impl Into<Components<'a>>,
        options: &ChanceOptions,
    ) -> Result<Chance> {
        let (a, b, matching) = (a.into(), b.into(), &options.matching);
        if options.draws == 0 {
            return Err(Error::InvalidArgument("there must be at least one draw".into()));
        }
        check_shapes(&a, &b)?;
        let comparison =
            Comparison::new(self.without_progress(), &a, &b, matching.criterion.zeros())?;
        let product = comparison.product(matching.sign).require_live()?;
        let observed_share = 1.0 / (options.draws as f32 + 1.0);
        let observed = match_product(self.phase(0.0, observed_share), product, matching)?;

        // Each kind of shuffle has the same seeds whether or not the other is made.
        let mut rng = fastrand::Rng::with_seed(options.seed);
        let row_draws = Draws::new(&mut rng, options)?;
        let similarity_draws = Draws::new(&mut rng, options)?;
        let by_rows = |context| rows::test(context, product, [&a, &b], &observed, &row_draws);
        let by_similarities =
            |context| similarities::test(context, product, &observed, &similarity_draws);
        let context = self.phase(observed_share, 1.0);
        let verdict = match options.null {
            Null::Rows => by_rows(context)?,
            Null::Similarities => by_similarities(context)?,
            // Similarities go first, so that a lack of memory for them shows at once.
            Null::Both => by_similarities(context.phase(0.0, 0.5))?
                .more_cautious(by_rows(context.phase(0.5, 1.0))?)?,
        };

        let Verdict { expected, p_value, pair_p_values, least_p_value } = verdict;
        let has_room = expected < 1.0 - ROUNDING;
        let adjusted = if has_room { (observed.score - expected) / (1.0 - expected) } else { 0.0 };
        Ok(Chance { observed, expected, adjusted, p_value, pair_p_values, least_p_value })
    }
}

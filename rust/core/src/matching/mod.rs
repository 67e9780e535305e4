//! Which component goes with which: a one-to-one matching of two sets.

mod align;
mod apply;
mod candidates;
mod chance;
mod consensus;
mod greedy;
pub(crate) mod objective;
pub(crate) mod pass;
pub(crate) mod plan;
mod pricing;
mod proof;
pub(crate) mod rule;
pub(crate) mod stored;
#[cfg(test)]
pub(crate) mod tests;

pub use align::Alignment;
pub use chance::{Chance, ChanceOptions};
pub use consensus::{Consensus, ConsensusOptions, Reference};
use ndarray::{ArrayBase, ArrayView2, Ix2, ViewRepr};
use num_complex::Complex64;
use objective::Objective;
use pass::{Local, Reported, Source};
use rule::{Rule, Terms};

use crate::assign::{Duals, Method, Solution, Table, solve, solve_floats};
use crate::error::{Error, Result};
use crate::input::{Components, check_shapes};
use crate::runtime::context::{Context, Stage};
use crate::runtime::memory::{collect, filled};
use crate::runtime::sum::sum_of;
use crate::sets::best::Sign;
use crate::sets::set::{Comparison, Set};

/// `ArrayView2<f64>`, spelled out. With that alias, rustc 1.95 crashes on `..options` in a closure.
type CostView<'a> = ArrayBase<ViewRepr<&'a f64>, Ix2, f64>;

/// What the pairs of a match are chosen for.
///
/// Distances are between the unscaled components. A zero component is then not dead: its similarity
/// is 1 to another such, and 0 to the rest.
///
/// ```
/// use corrindex::{Criterion, MatchOptions, match_components};
/// use ndarray::array;
///
/// let options = MatchOptions { criterion: Criterion::SquaredDistance, ..Default::default() };
/// let found = match_components(&array![[1.0, 8.0]], &array![[6.0, 2.0]], &options)?;
/// assert_eq!(found.distances, Some(vec![1.0, 2.0]));
/// # Ok::<(), corrindex::Error>(())
/// ```
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Criterion {
    /// The largest total similarity.
    #[default]
    Similarity,
    /// The least total Euclidean distance.
    Distance,
    /// The least total of the squared Euclidean distances.
    SquaredDistance,
}

impl Criterion {
    pub(crate) fn is_distance(self) -> bool {
        self != Self::Similarity
    }
}

/// How [`match_components`] chooses pairs. The default is the largest total `|C|`.
#[derive(Clone, Copy, Default)]
pub struct MatchOptions<'a> {
    /// How pairs are picked.
    pub method: Method,
    /// Whether similarity is the correlation's absolute value or its real part.
    pub sign: Sign,
    /// Whether pairs are chosen by similarity or by distance.
    pub criterion: Criterion,
    /// Forbids less similar pairs before solving, and lets components stay unmatched.
    pub threshold: Option<f64>,
    /// Multiplies a pair's similarity by the ratio of its smaller to its larger magnitude.
    pub weight_penalty: bool,
    /// Replaces `method`. It gets a matrix of finite costs, and must pair every line of their shorter side.
    #[allow(clippy::type_complexity, reason = "an alias would hide the signature")]
    pub solver: Option<&'a (dyn Fn(CostView) -> Result<Vec<(usize, usize)>> + Sync)>,
}

impl MatchOptions<'_> {
    pub(crate) fn rule(&self) -> Result<Rule> {
        let Self { sign, criterion, threshold, weight_penalty, .. } = *self;
        if threshold.is_some_and(f64::is_nan) {
            return Err(Error::InvalidArgument("the threshold must not be NaN".into()));
        }
        Ok(Rule {
            sign,
            euclidean: criterion.is_distance(),
            squared: criterion == Criterion::SquaredDistance,
            threshold,
            weight_penalty,
        })
    }

    /// Whether a component is unlike its negative.
    pub(crate) fn keeps_signs(&self) -> bool {
        self.sign == Sign::Kept || self.criterion.is_distance()
    }

    pub(crate) fn check_one_to_one(&self) -> Result<()> {
        if self.method == Method::ColumnMax {
            return Err(Error::InvalidArgument(
                "aligning needs one-to-one pairs, which the column maximum does not give".into(),
            ));
        }
        Ok(())
    }
}

/// Two components that go together.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Pair {
    /// The index in the first set.
    pub a: usize,
    /// The index in the second set.
    pub b: usize,
    /// One minus their similarity, accurate near zero.
    pub gap: f64,
}

impl Pair {
    /// At most one.
    pub fn similarity(&self) -> f64 {
        (1.0 - self.gap).max(-1.0)
    }
}

/// What [`match_components`] finds. Each array of two is for the first set, then the second.
#[derive(Clone, Debug, PartialEq)]
pub struct Match {
    /// In ascending order.
    pub pairs: Vec<Pair>,
    /// Each pair's correlation, with its sign or phase.
    pub correlations: Vec<Complex64>,
    /// Each pair's Euclidean distance, if pairs were chosen by distance.
    pub distances: Option<Vec<f64>>,
    /// The total similarity over the larger count of live components.
    pub score: f64,
    /// The sum of the pairs' gaps.
    pub error: f64,
    /// The live components that are in no pair.
    pub unmatched: [Vec<usize>; 2],
    /// The components that are zero.
    pub dead: [Vec<usize>; 2],
    /// Those dead components of the second set that are not zero, but constant.
    pub constant: Vec<usize>,
    /// For the optimal method on similarities with no threshold, its proof: `u[i] + v[j]` is at
    /// least the similarity of `i` and `j`, all of them sum to the total, those of the larger
    /// set are not negative, and those of dead components are zero.
    pub duals: Option<[Vec<f64>; 2]>,
}

/// Pairs the components of two sets one to one. On large sets no `N × K` matrix is stored, except
/// by [`Method::Auction`], by a custom solver, and for distances between points of which a few are
/// a million times as long as most.
///
/// ```
/// use corrindex::{MatchOptions, match_components};
/// use ndarray::array;
///
/// let a = array![[1.0, 0.0], [0.0, 1.0]];
/// let b = array![[0.0, -2.0], [3.0, 0.0]];
/// let found = match_components(&a, &b, &MatchOptions::default())?;
/// assert_eq!((found.pairs[0].b, found.score), (1, 1.0));
/// # Ok::<(), corrindex::Error>(())
/// ```
///
/// # Errors
/// Those of [`corr_index`](crate::corr_index), and if the threshold is NaN.
pub fn match_components<'a>(
    a: impl Into<Components<'a>>,
    b: impl Into<Components<'a>>,
    options: &MatchOptions,
) -> Result<Match> {
    Context::new()?.match_components(a, b, options)
}

impl Context<'_> {
    /// See [`match_components`].
    pub fn match_components<'a>(
        self,
        a: impl Into<Components<'a>>,
        b: impl Into<Components<'a>>,
        options: &MatchOptions,
    ) -> Result<Match> {
        let sets = prepare(self, &a.into(), &b.into(), options)?;
        match_sets(self.phase(0.02, 1.0), &sets.a, &sets.b, options)
    }
}

fn prepare<'a>(
    context: Context,
    a: &Components<'a>,
    b: &Components<'a>,
    options: &MatchOptions,
) -> Result<Comparison<'a>> {
    check_shapes(a, b)?;
    let read =
        if options.criterion.is_distance() { Comparison::of_points } else { Comparison::new };
    read(context.phase(0.0, 0.02), a, b)
}

pub(crate) fn match_sets(
    context: Context,
    a: &Set,
    b: &Set,
    options: &MatchOptions,
) -> Result<Match> {
    let transposed = options.method.transposes((a.live.len(), b.live.len()));
    let (rows, columns) = if transposed { (b, a) } else { (a, b) };
    let objective = Objective::new(rows, columns, options.rule()?, None)?;
    let sets = [a, b].map(|set| Live { count: set.count(), live: &set.live });
    let found = match_source(context, &Local::new(context, &objective), sets, options)?;
    Ok(Match { constant: collect(b.constant())?, ..found })
}

/// Which components of a set take part.
#[derive(Clone, Copy)]
pub(crate) struct Live<'a> {
    /// Dead ones included.
    pub count: usize,
    pub live: &'a [usize],
}

/// `source` must be oriented as [`Method::transposes`] says. The caller fills in `constant`.
pub(crate) fn match_source(
    context: Context,
    source: &dyn Source,
    [a, b]: [Live; 2],
    options: &MatchOptions,
) -> Result<Match> {
    let transposed = options.method.transposes((a.live.len(), b.live.len()));
    let (chosen, duals) = choose_pairs(context, source, options)?;

    let describe = |(&(row, column), own): (&(usize, usize), Reported)| {
        let (i, j) = if transposed { (column, row) } else { (row, column) };
        let correlation = if transposed { own.correlation.conj() } else { own.correlation };
        (Pair { a: a.live[i], b: b.live[j], gap: own.gap }, Reported { correlation, ..own })
    };
    let reported = source.reported(context.without_progress(), &chosen)?;
    let mut described = collect(chosen.iter().zip(reported).map(describe))?;
    described.sort_unstable_by_key(|(pair, _)| (pair.a, pair.b));
    let pairs = collect(described.iter().map(|&(pair, _)| pair))?;

    let is_provable = options.method == Method::Optimal && options.solver.is_none();
    let mut duals =
        (is_provable && options.threshold.is_none() && !options.criterion.is_distance())
            .then(|| similarity_duals(if transposed { [b, a] } else { [a, b] }, duals))
            .transpose()?;
    if transposed && let Some(duals) = &mut duals {
        duals.reverse();
    }
    let (unmatched_a, dead_a) = leftovers(a, pairs.iter().map(|pair| pair.a))?;
    let (unmatched_b, dead_b) = leftovers(b, pairs.iter().map(|pair| pair.b))?;
    Ok(Match {
        score: sum_of(&pairs, &Pair::similarity) / a.live.len().max(b.live.len()) as f64,
        error: sum_of(&pairs, &|pair| pair.gap),
        pairs,
        correlations: collect(described.iter().map(|(_, own)| own.correlation))?,
        distances: options
            .criterion
            .is_distance()
            .then(|| collect(described.iter().map(|(_, own)| own.distance)))
            .transpose()?,
        constant: Vec::new(),
        unmatched: [unmatched_a, unmatched_b],
        dead: [dead_a, dead_b],
        duals,
    })
}

type Chosen = (Vec<(usize, usize)>, Option<Duals>);

fn choose_pairs(context: Context, source: &dyn Source, options: &MatchOptions) -> Result<Chosen> {
    let (rows, columns) = source.shape();
    if rows == 0 || columns == 0 {
        return Ok((Vec::new(), None));
    }
    let terms = Terms::new(options.rule()?, rows);
    let must_store = options.method == Method::Auction
        || options.solver.is_some()
        || options.method == Method::Optimal && source.has_outliers()?;
    if !must_store && let Some(effort) = plan::passes(context, source)? {
        context.note(Stage::Passes);
        let solution = match options.method {
            Method::Optimal => pricing::solve(context, source, terms, effort)?.into_solution()?,
            method => Solution::of(greedy::solve(context, source, method, effort)?),
        };
        return Ok((solution.pairs(false)?, solution.duals));
    }
    choose_among_stored(context, source, terms, options)
}

fn choose_among_stored(
    context: Context,
    source: &dyn Source,
    terms: Terms,
    options: &MatchOptions,
) -> Result<Chosen> {
    context.note(Stage::Stored);
    let costs = source.matrix(context.phase(0.0, 0.5))?;
    let (costs, exit) = (costs.view(), terms.exit);
    if let Some(solver) = options.solver {
        let capped = collect(costs.iter().map(|cost| cost.min(exit)))?;
        let mut pairs =
            solver(ArrayView2::from_shape(costs.dim(), &capped).expect("the sizes agree"))?;
        pairs.retain(|&pair| costs.get(pair).is_some_and(|&cost| cost <= exit));
        return Ok((pairs, None));
    }
    let table = Table::new(context, costs, 1.0, false)?;
    let context = context.phase(0.5, 1.0);
    let solution = match options.method {
        // Similarities are at most 1, so only a distance can be large enough to hide the others.
        Method::Optimal if terms.is_distance => {
            solve_floats(context, &table, exit, table.smallest())
        }
        method => solve(context, &table, method, exit),
    }?;
    Ok((solution.pairs(false)?, solution.duals))
}

/// The duals of the gaps as those of the similarities, by index in each set.
fn similarity_duals([rows, columns]: [Live; 2], duals: Option<Duals>) -> Result<[Vec<f64>; 2]> {
    let (mut u, mut v) = (filled(0.0, rows.count)?, filled(0.0, columns.count)?);
    if let Some(duals) = duals {
        // Zero for a rectangle. A square's duals can shift by any amount.
        let highest = duals.columns.iter().copied().fold(f64::MIN, f64::max);
        rows.live.iter().zip(duals.rows).for_each(|(&at, dual)| u[at] = 1.0 - dual - highest);
        columns.live.iter().zip(duals.columns).for_each(|(&at, dual)| v[at] = highest - dual);
    }
    Ok([u, v])
}

/// A set's live components that are not `matched`, and its dead ones.
fn leftovers(set: Live, matched: impl Iterator<Item = usize>) -> Result<(Vec<usize>, Vec<usize>)> {
    let mut is_matched = filled(false, set.count)?;
    matched.for_each(|at| is_matched[at] = true);
    let unmatched = collect(set.live.iter().copied().filter(|&at| !is_matched[at]))?;
    Ok((unmatched, collect((0..set.count).filter(|at| set.live.binary_search(at).is_err()))?))
}

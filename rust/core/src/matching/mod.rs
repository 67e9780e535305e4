//! Which component goes with which: a one-to-one matching of two sets.
//!
//! [`match_product`] is the place to start reading. It gets costs from a [`source`], has `choose` pick
//! the pairs, and describes them. A small matrix of costs is stored and goes to the solver. A large
//! one is matched by passes, in `pricing` or in `greedy`.

pub(crate) mod across;
mod allowances;
pub(crate) mod batch;
mod candidates;
pub(crate) mod choose;
mod effort;
mod greedy;
mod lists;
pub(crate) mod local;
pub(crate) mod options;
mod outliers;
mod pricing;
mod proof;
pub(crate) mod result;
pub(crate) mod source;
#[cfg(test)]
pub(crate) mod tests;

use choose::{Chosen, choose_pairs};
use local::Local;
use options::MatchOptions;
use result::{Match, Pair, similarity_of};
use source::WholeSource;

use crate::assign::{Duals, Method};
use crate::error::Result;
use crate::input::Sides;
use crate::product::Product;
use crate::reduce::cost::objective::{Objective, Reported};
use crate::runtime::context::Context;
use crate::runtime::memory::{collect, filled};
use crate::runtime::sum::sum_of;

/// Matches the rows of a `product`, which are the first set, with its columns.
pub(crate) fn match_product(
    context: Context,
    product: Product,
    options: &MatchOptions,
) -> Result<Match> {
    let oriented =
        if options.method.transposes(product.shape()) { product.flipped() } else { product };
    let source = Local::new(context, Objective::new(oriented, options.rule()?, None)?);
    let sets =
        [product.rows, product.columns].map(|set| Live { count: set.count(), live: &set.live });
    let found = match_source(context, &source, sets, options)?;
    Ok(Match { constant: collect(product.columns.constant())?, ..found })
}

/// Which components of a set take part.
#[derive(Clone, Copy)]
pub(crate) struct Live<'a> {
    /// The number of components, dead ones included.
    pub count: usize,
    pub live: &'a [usize],
}

/// Matches two sets whose costs come from a `source`, which must be oriented as
/// [`Method::transposes`] says. The caller fills in `constant`.
pub(crate) fn match_source(
    context: Context,
    source: &dyn WholeSource,
    [a, b]: [Live; 2],
    options: &MatchOptions,
) -> Result<Match> {
    let is_transposed = options.method.transposes((a.live.len(), b.live.len()));
    let Chosen { pairs: chosen, duals } = choose_pairs(context, source, options)?;

    let is_distance = options.criterion.is_distance();
    let describe = |(&(row, column), reported): (&(usize, usize), Reported)| {
        let (in_a, in_b) = if is_transposed { (column, row) } else { (row, column) };
        let correlation =
            if is_transposed { reported.correlation.conj() } else { reported.correlation };
        Pair {
            a: a.live[in_a],
            b: b.live[in_b],
            similarity: similarity_of(reported.gap),
            gap: reported.gap,
            correlation,
            distance: is_distance.then_some(reported.distance),
        }
    };
    let reported = source.reported(context.without_progress(), &chosen)?;
    let mut pairs = collect(chosen.iter().zip(reported).map(describe))?;
    pairs.sort_unstable_by_key(|pair| (pair.a, pair.b));

    let is_optimal = options.method == Method::Optimal && options.solver.is_none();
    let duals = if !is_optimal || is_distance || options.threshold.is_some() {
        None
    } else if is_transposed {
        let [of_b, of_a] = similarity_duals([b, a], duals)?;
        Some(Sides { a: of_a, b: of_b })
    } else {
        let [of_a, of_b] = similarity_duals([a, b], duals)?;
        Some(Sides { a: of_a, b: of_b })
    };
    Ok(Match {
        score: sum_of(&pairs, &|pair| pair.similarity) / a.live.len().max(b.live.len()) as f64,
        error: sum_of(&pairs, &|pair| pair.gap),
        criterion: options.criterion,
        unmatched: Sides {
            a: a.unmatched(pairs.iter().map(|pair| pair.a))?,
            b: b.unmatched(pairs.iter().map(|pair| pair.b))?,
        },
        dead: Sides { a: a.dead()?, b: b.dead()? },
        constant: Vec::new(),
        duals,
        pairs,
    })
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

impl Live<'_> {
    /// The live components that are not among the `matched`.
    fn unmatched(&self, matched: impl Iterator<Item = usize>) -> Result<Vec<usize>> {
        let mut is_matched = filled(false, self.count)?;
        matched.for_each(|at| is_matched[at] = true);
        collect(self.live.iter().copied().filter(|&at| !is_matched[at]))
    }

    fn dead(&self) -> Result<Vec<usize>> {
        let candidates = if self.live.len() < self.count { 0..self.count } else { 0..0 };
        collect(candidates.filter(|at| self.live.binary_search(at).is_err()))
    }
}

//! How each step relates to the one before it.

use crate::align::{Alignment, Takes};
use crate::assign::Method;
use crate::error::{Error, Result};
use crate::input::batch_pair::{Items, for_each_range};
use crate::input::{Components, check_shapes};
use crate::matching::match_product;
use crate::matching::options::MatchOptions;
use crate::matching::result::Pair;
use crate::product::Product;
use crate::product::comparison::{Comparison, Preparer};
use crate::reduce::partners::{Query, find_partners};
use crate::runtime::context::Context;
use crate::runtime::memory::{collect, filled};
use crate::tuning::link_nanoseconds;

/// A step, seen from the step before as that was given.
#[derive(Clone, Default)]
pub(super) struct Link {
    /// Each component of the step before faces its partner, and the new components follow.
    pub alignment: Alignment,
    /// For each component of the step before, the similarity to its partner.
    pub similarities: Vec<f64>,
    /// For each new component, its pair with the closest one of the step before.
    pub parents: Vec<Option<Pair>>,
}

/// The link of each of the `steps`.
pub(super) fn link_all(
    context: Context,
    steps: &[Components],
    options: &MatchOptions,
) -> Result<Vec<Link>> {
    let Some(first) = steps.first() else {
        return Err(Error::InvalidArgument("there are no steps".into()));
    };
    let mut nanoseconds = 0.0;
    for (at, step) in steps.iter().enumerate() {
        let before = &steps[at.saturating_sub(1)];
        check_shapes(before, step).map_err(|error| blame(at, error))?;
        nanoseconds += link_nanoseconds(length_of(step), [before.count(), step.count()]);
    }

    let mut links = filled(Link::default(), steps.len())?;
    links[0] =
        Link::first(context.without_progress(), first, options).map_err(|error| blame(0, error))?;
    let work = Items { count: steps.len() - 1, nanoseconds_each: nanoseconds / steps.len() as f64 };
    for_each_range(context, work, &mut links[1..], |(): &mut (), context, earlier, links| {
        for (at, link) in earlier.zip(links) {
            *link = Link::between(context, &steps[at], &steps[at + 1], options)
                .map_err(|error| blame(at + 1, error))?;
        }
        Ok(())
    })?;
    Ok(links)
}

/// The entries of one component, over all its parts.
pub(super) fn length_of(step: &Components) -> f64 {
    step.parts("").map(|part| part.matrix.dim().0 as f64).sum()
}

/// Says that an `error` arose in the link of the step at this position.
fn blame(at: usize, error: Error) -> Error {
    error.within(|source| Error::InSteps { a: at.saturating_sub(1), b: at, source })
}

impl Link {
    /// Every live component of the first `step` is new.
    fn first(context: Context, step: &Components, options: &MatchOptions) -> Result<Self> {
        let preparer =
            Preparer::for_sets(context, std::slice::from_ref(step), options.criterion.zeros());
        let set = preparer.prepare(context, step, "B")?;
        Ok(Self {
            alignment: Alignment::reordering(collect(set.live.iter().copied().map(Some))?, step)?,
            similarities: Vec::new(),
            parents: filled(None, set.live.len())?,
        })
    }

    fn between(
        context: Context,
        before: &Components,
        step: &Components,
        options: &MatchOptions,
    ) -> Result<Self> {
        let comparison = Comparison::new(context, before, step, options.criterion.zeros())?;
        let product = comparison.product(options.sign);
        let found = match_product(context, product, options)?;
        let [_, new] = &found.unmatched;

        let mut similarities = filled(0.0, before.count())?;
        found.pairs.iter().for_each(|pair| similarities[pair.a] = pair.similarity());
        let mut sources = found.sources()?;
        // The constant components come last. They are dead, and so start no track.
        sources.truncate(before.count() + new.len());
        let takes = Takes { sign: !options.keeps_signs(), norm: false };
        Ok(Self {
            alignment: Alignment::new(context, product, sources, step, takes)?,
            similarities,
            parents: closest_rows(context, product, new, options)?,
        })
    }
}

/// For each of some `columns` of a `product`, its pair with the row that the `options` like best, whatever their
/// threshold.
fn closest_rows(
    context: Context,
    product: Product,
    columns: &[usize],
    options: &MatchOptions,
) -> Result<Vec<Option<Pair>>> {
    if columns.is_empty() || product.rows.live.is_empty() {
        return filled(None, columns.len());
    }
    if options.rule()?.ignores_magnitudes() {
        // A search need multiply only these columns, which are mostly few.
        let found = find_partners(context, product.flipped(), columns, Query::BEST_PARTNER)?;
        return collect(columns.iter().zip(found.iter()).map(|(&b, partners)| {
            partners.first().map(|first| Pair { a: first.best.partner, b, gap: first.best.gap })
        }));
    }
    let options =
        MatchOptions { method: Method::ColumnMax, threshold: None, solver: None, ..*options };
    let mut closest = filled(None, product.columns.count())?;
    for pair in match_product(context, product, &options)?.pairs {
        closest[pair.b] = Some(pair);
    }
    collect(columns.iter().map(|&column| closest[column]))
}

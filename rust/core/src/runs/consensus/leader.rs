//! The model from which a consensus starts.

use super::Reference;
use super::runs::{Runs, check_form};
use crate::error::{Error, Result};
use crate::input::{Components, Element, check_shapes};
use crate::matching::result::Match;
use crate::runtime::context::Context;
use crate::runtime::memory::{collect, filled, reserve};

/// The reference or else the medoid. It sets the order, the signs and the form of the consensus.
pub(super) struct Leader<'a> {
    pub model: &'a Components<'a>,
    /// Which run it is, unless it is a reference.
    pub medoid: Option<usize>,
    /// Its components that have a place in the consensus.
    pub kept: Vec<usize>,
}

impl<'a> Leader<'a> {
    /// Finds and checks the leader of a consensus whose numbers are of type `T`.
    pub fn of<T: Element>(context: Context, runs: &Runs<'a>) -> Result<Self> {
        let model = match &runs.options.reference {
            None => return Self::medoid(context, runs),
            Some(Reference::Model(model)) => model,
            Some(Reference::Run(at)) => runs.models.get(*at).ok_or_else(|| {
                let count = runs.count();
                let message = format!("the reference is run {at}, but there are {count} runs");
                Error::InvalidArgument(message)
            })?,
        };
        check_shapes(&runs.models[0], model).map_err(|error| {
            error.within(|source| {
                Error::InvalidArgument(format!("with run 0 as A and the reference as B: {source}"))
            })
        })?;
        check_form::<T>(model, &runs.models[0])?;
        // Reading it checks its values. It keeps the places of its dead components too.
        let count = runs.prepare(context.without_progress(), model, "the reference")?.count();
        Ok(Self { model, medoid: None, kept: collect(0..count)? })
    }

    /// The run that is closest to the others in all.
    fn medoid(context: Context, runs: &Runs<'a>) -> Result<Self> {
        let (count, mut pairs) = (runs.count(), Vec::new());
        reserve(&mut pairs, count.saturating_mul(count) / 2)?;
        pairs.extend((0..count).flat_map(|a| (a + 1..count).map(move |b| (a, b))));
        let values =
            context.match_values(runs.models, &pairs, &runs.options.matching, closeness)?;
        let mut totals = filled(0.0, count)?;
        for (&(a, b), value) in pairs.iter().zip(values) {
            totals[a] += value;
            totals[b] += value;
        }
        // A run whose components are all dead would leave nothing to start from.
        let candidates = (0..count).filter(|&at| runs.live_counts[at] > 0);
        let medoid = highest(candidates, &totals);
        let model = &runs.models[medoid];
        let set = runs.prepare(context.without_progress(), model, "B")?;
        Ok(Self { model, medoid: Some(medoid), kept: collect(set.live.iter().copied())? })
    }
}

/// The score or, under a distance, minus the mean distance.
pub(super) fn closeness(found: &Match) -> f64 {
    match &found.distances {
        Some(distances) if !distances.is_empty() => {
            -distances.iter().sum::<f64>() / distances.len() as f64
        }
        Some(_) => f64::NEG_INFINITY,
        None => found.score,
    }
}

/// Which of the `candidates` has the highest of the `values`, and of equal ones the first.
pub(super) fn highest(candidates: impl Iterator<Item = usize>, values: &[f64]) -> usize {
    candidates.reduce(|best, at| if values[at] > values[best] { at } else { best }).unwrap_or(0)
}

//! Components that repeat an earlier one, up to scale.

use super::keys::ByKey;
use crate::error::Result;
use crate::product::dense::pair::DensePair;
use crate::product::dense::set::DenseSet;
use crate::product::similarity::{ROUNDING_GAP, Sign};
use crate::reduce::best::Best;
use crate::runtime::context::{Context, Stage};
use crate::runtime::memory::collect;

/// Duplicates' keys differ by less than this.
const KEY_TOLERANCE: f64 = 4e-15;

/// A component is compared with this many earlier ones of its key. A missed duplicate costs only
/// time.
const MOST_ORIGINALS: usize = 4;

pub(crate) struct Duplicates {
    /// For each component, the first that is the same.
    firsts: Vec<usize>,
    /// The live components that are no one's duplicate, in ascending order.
    pub distinct: Vec<usize>,
    /// The same, in the order of their keys.
    pub by_key: ByKey,
}

impl Duplicates {
    pub fn find(context: Context, set: &DenseSet, sign: Sign) -> Result<Self> {
        let mut by_key = ByKey::new(set, &set.live)?;
        let mut firsts = collect(0..set.count())?;
        let runs = collect(by_key.runs(KEY_TOLERANCE).filter(|run| run.len() > 1))?;
        let sets = DensePair { rows: set, columns: set, sign };
        let work = runs.iter().map(|run| run.len()).sum::<usize>() as f64 * sets.gap_nanoseconds();
        context.for_work(work).fold_in_order(
            runs.into_iter(),
            |(): &mut (), run| duplicates_in_run(context, sets, run),
            |duplicates| {
                duplicates.into_iter().for_each(|(duplicate, first)| firsts[duplicate] = first)
            },
        )?;
        let distinct = collect(set.live.iter().copied().filter(|&at| firsts[at] == at))?;
        if distinct.len() < set.live.len() {
            context.note(Stage::Duplicates);
            by_key.retain(|at| firsts[at] == at);
        }
        Ok(Self { firsts, distinct, by_key })
    }

    /// Gives each duplicate the best partner of its first.
    pub fn share(&self, bests: &mut [Best]) {
        self.firsts
            .iter()
            .enumerate()
            .for_each(|(duplicate, &first)| bests[duplicate] = bests[first]);
    }
}

fn duplicates_in_run(
    context: Context,
    sets: DensePair,
    run: &[(f64, usize)],
) -> Result<Vec<(usize, usize)>> {
    let (mut pairs, mut originals) =
        (collect(run.iter().map(|&(_, component)| (component, component)))?, Vec::new());
    pairs.sort_unstable();
    for pair in &mut pairs {
        let component = pair.0;
        context.check()?;
        let is_same = |&first: &usize| sets.gap(context.backend, first, component) <= ROUNDING_GAP;
        let first = originals.iter().copied().find(is_same);
        if first.is_none() && originals.len() < MOST_ORIGINALS {
            originals.push(component);
        }
        *pair = (component, first.unwrap_or(component));
    }
    Ok(pairs)
}

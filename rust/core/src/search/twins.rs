//! Components that repeat an earlier one, up to scale.

use super::keys::ByKey;
use crate::context::{Context, Stage};
use crate::correlate::{Best, ROUNDING_GAP, Set, Sides, Sign};
use crate::error::Result;
use crate::memory::collect;

/// Twins' keys differ by less than this.
const KEY_TOLERANCE: f64 = 4e-15;

/// A component is compared with this many earlier ones of its key. A missed twin costs only time.
const MOST_ORIGINALS: usize = 4;

/// For each component, the first that is the same.
pub(super) struct Twins(Vec<usize>);

impl Twins {
    /// Also returns the live components that are no one's twin: in ascending order, and by key.
    pub fn find(context: Context, set: &Set, sign: Sign) -> Result<(Self, Vec<usize>, ByKey)> {
        let mut by_key = ByKey::new(set, &set.live)?;
        let mut firsts = collect(0..set.count())?;
        let runs = collect(by_key.runs(KEY_TOLERANCE).filter(|run| run.len() > 1))?;
        let sides = Sides { rows: set, columns: set, sign };
        let work = runs.iter().map(|run| run.len()).sum::<usize>() as f64 * sides.gap_nanoseconds();
        context.for_work(work).fold_in_order(
            runs.into_iter(),
            |(): &mut (), run| twins_in_run(context, sides, run),
            |twins| twins.into_iter().for_each(|(twin, first)| firsts[twin] = first),
        )?;
        let distinct = collect(set.live.iter().copied().filter(|&at| firsts[at] == at))?;
        if distinct.len() < set.live.len() {
            context.note(Stage::Twins);
            by_key.retain(|at| firsts[at] == at);
        }
        Ok((Self(firsts), distinct, by_key))
    }

    /// Gives each twin the best partner of its first.
    pub fn share(&self, bests: &mut [Best]) {
        self.0.iter().enumerate().for_each(|(twin, &first)| bests[twin] = bests[first]);
    }
}

fn twins_in_run(
    context: Context,
    sides: Sides,
    run: &[(f64, usize)],
) -> Result<Vec<(usize, usize)>> {
    let (mut pairs, mut originals) =
        (collect(run.iter().map(|&(_, line)| (line, line)))?, Vec::new());
    pairs.sort_unstable();
    for pair in &mut pairs {
        let line = pair.0;
        context.check()?;
        let is_same = |&first: &usize| sides.gap(context.backend, first, line) <= ROUNDING_GAP;
        let first = originals.iter().copied().find(is_same);
        if first.is_none() && originals.len() < MOST_ORIGINALS {
            originals.push(line);
        }
        *pair = (line, first.unwrap_or(line));
    }
    Ok(pairs)
}

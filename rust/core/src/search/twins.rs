//! Components that repeat an earlier one, up to scale.

use crate::context::{Context, Stage};
use crate::correlate::{Best, ROUNDING_GAP, Set, Sides, Sign};
use crate::error::Result;
use crate::memory::{collect, filled};

/// Twins' keys differ by less than this.
const KEY_TOLERANCE: f64 = 4e-15;

/// A component is compared with this many earlier ones of its key. A missed twin costs only time.
const MOST_ORIGINALS: usize = 4;

/// For each component, the first that is the same.
pub(super) struct Twins(Vec<usize>);

impl Twins {
    /// Also returns the live components that are no one's twin, in ascending order.
    pub fn find(context: Context, set: &Set, sign: Sign) -> Result<(Self, Vec<usize>)> {
        let mut by_key = sorted_by_key(set, &set.live)?;
        let mut firsts = collect(0..set.count())?;
        let runs = by_key.chunk_by_mut(|a, b| b.0 - a.0 < KEY_TOLERANCE);
        let runs = collect(runs.filter(|run| run.len() > 1))?;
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
        }
        Ok((Self(firsts), distinct))
    }

    /// Gives each twin the best partner of its first.
    pub fn share(&self, bests: &mut [Best]) {
        self.0.iter().enumerate().for_each(|(twin, &first)| bests[twin] = bests[first]);
    }
}

/// `(key, line)` for each of `lines`, in ascending order.
pub(super) fn sorted_by_key(set: &Set, lines: &[usize]) -> Result<Vec<(f64, usize)>> {
    let mut keys = collect(lines.iter().map(|&line| (set.key(line), line)))?;
    // Keys are not negative, so their bits order as they do.
    keys.sort_unstable_by_key(|(key, _)| key.to_bits());
    Ok(keys)
}

fn twins_in_run(
    context: Context,
    sides: Sides,
    run: &mut [(f64, usize)],
) -> Result<Vec<(usize, usize)>> {
    run.sort_unstable_by_key(|&(_, line)| line);
    let (mut pairs, mut originals) = (filled((0, 0), run.len())?, Vec::new());
    for (pair, &(_, line)) in pairs.iter_mut().zip(&*run) {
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

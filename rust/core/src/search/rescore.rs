//! From candidates to exact partners, and the order among partners that are tied.

use num_complex::Complex64;
use serde::{Deserialize, Serialize};

use super::Query;
use super::collect::candidates::Candidate;
use crate::error::Result;
use crate::kernel::simd::Backend;
use crate::runtime::memory::reserve;
use crate::sets::best::Best;
use crate::sets::set::SetPair;

/// What rescoring a component's candidates found, and the work that it took.
#[derive(Clone, Copy)]
pub(crate) struct Outcome<T> {
    pub found: T,
    /// Whether no partner outside the candidates can change `found`.
    pub is_proved: bool,
    pub cutoff: f32,
    pub listed: usize,
    pub rescored: usize,
}

/// One of a component's partners.
#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
pub(crate) struct Ranked {
    pub best: Best,
    pub correlation: Complex64,
}

/// The best partner of `row`. `known` is as in [`SetPair::recall`].
pub(crate) fn best(
    backend: Backend,
    sets: SetPair,
    row: usize,
    (candidates, cutoff): (&[Candidate], f32),
    known: &[Best],
) -> Outcome<Best> {
    let (mut best, mut rescored) = (Best::NONE, 0);
    for (at, candidate) in candidates.iter().enumerate() {
        if f64::from(candidate.upper) < -best.gap {
            break;
        }
        prefetch_after(sets, candidates, at);
        best.offer(sets.recall(backend, (row, candidate.partner as usize), known));
        rescored += 1;
    }
    let is_proved = -best.gap >= cutoff.into();
    Outcome { found: best, is_proved, cutoff, listed: candidates.len(), rescored }
}

/// The partners of `row` that `query` asks for, in their [`rank`]ed order.
pub(crate) fn neighbors(
    backend: Backend,
    sets: SetPair,
    row: usize,
    (candidates, cutoff): (&[Candidate], f32),
    query: Query,
) -> Result<Outcome<Vec<Ranked>>> {
    let (mut found, mut rescored) = (Vec::<Ranked>::new(), 0);
    reserve(&mut found, candidates.len())?;
    // The largest gap that is still wanted, known once there are enough partners.
    let last_gap = |found: &[Ranked]| found.get(query.count - 1).map(|last| last.best.gap);
    for (at, &Candidate { partner, upper }) in candidates.iter().enumerate() {
        if last_gap(&found).is_some_and(|gap| f64::from(upper) < -gap) {
            break;
        } else if query.is_one_set && partner as usize == row {
            continue;
        }
        prefetch_after(sets, candidates, at);
        let (partner, correlation) =
            (partner as usize, sets.correlation(backend, row, partner as usize));
        let gap = sets.gap_of(backend, (row, partner), correlation);
        rescored += 1;
        if gap <= query.largest_gap {
            // They arrive nearly in order, so the place is near the end.
            let place =
                found.iter().rposition(|other| other.best.gap <= gap).map_or(0, |at| at + 1);
            found.insert(place, Ranked { best: Best { partner, gap }, correlation });
        }
    }
    let is_proved =
        cutoff <= query.cutoff() || last_gap(&found).is_some_and(|gap| -gap >= cutoff.into());
    rank(&mut found, query.count);
    found.shrink_to_fit();
    Ok(Outcome { found, is_proved, cutoff, listed: candidates.len(), rescored })
}

/// Partners lie anywhere in memory, and waiting for one takes longer than its product.
fn prefetch_after(sets: SetPair, candidates: &[Candidate], at: usize) {
    if let Some(next) = candidates.get(at + 1) {
        sets.columns.modes[0].prefetch(next.partner as usize);
    }
}

/// Keeps the first `count` partners: the best first, and among tied ones the lowest index.
pub(crate) fn rank(partners: &mut Vec<Ranked>, count: usize) {
    partners.sort_unstable_by(|a, b| a.best.gap.total_cmp(&b.best.gap));
    let mut rest = &mut partners[..];
    while let Some(&Ranked { best: first, .. }) = rest.first() {
        let tied =
            rest.iter().take_while(|other| other.best.gap <= first.gap + first.tie()).count();
        let group = rest.split_off_mut(..tied.max(1)).expect("it is within the rest");
        group.sort_unstable_by_key(|partner| partner.best.partner);
    }
    partners.truncate(count);
}

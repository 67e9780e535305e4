//! From candidates to exact partners.

use crate::error::Result;
use crate::kernel::simd::Backend;
use crate::product::dense::pair::DensePair;
use crate::reduce::best::Best;
use crate::reduce::partners::{Query, Ranked, rank};
use crate::reduce::screened::candidates::{Candidate, Listed};
use crate::runtime::memory::reserve;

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

/// The best partner of `row`. `known` is as in [`Best::recall`].
pub(crate) fn best(
    backend: Backend,
    sets: DensePair,
    row: usize,
    Listed { candidates, cutoff }: Listed,
    known: &[Best],
) -> Outcome<Best> {
    let (mut best, mut rescored) = (Best::NONE, 0);
    for (at, candidate) in candidates.iter().enumerate() {
        if f64::from(candidate.upper) < -best.gap {
            break;
        }
        prefetch_after(sets, candidates, at, best.gap);
        best.offer(Best::recall(backend, sets, (row, candidate.partner as usize), known));
        rescored += 1;
    }
    let is_proved = -best.gap >= cutoff.into();
    Outcome { found: best, is_proved, cutoff, listed: candidates.len(), rescored }
}

/// The partners of `row` that `query` asks for, in their [`rank`]ed order.
pub(crate) fn neighbors(
    backend: Backend,
    sets: DensePair,
    row: usize,
    Listed { candidates, cutoff }: Listed,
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
        prefetch_after(sets, candidates, at, last_gap(&found).unwrap_or(f64::INFINITY));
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

/// Fetches the columns of a row's first pair, unless that is `known` as in [`Best::recall`]. Partners
/// lie anywhere in memory, and waiting for one takes longer than its product.
pub(crate) fn prefetch_pair(sets: DensePair, row: usize, first: Candidate, known: &[Best]) {
    let column = first.partner as usize;
    if known.get(column).is_none_or(|mutual| mutual.partner != row) {
        sets.rows.prefetch(row);
        sets.columns.prefetch(column);
    }
}

/// Fetches the candidate after the one `at`, unless it is already certain to be beyond `wanted_gap`.
fn prefetch_after(sets: DensePair, candidates: &[Candidate], at: usize, wanted_gap: f64) {
    if let Some(next) = candidates.get(at + 1).filter(|next| f64::from(next.upper) >= -wanted_gap) {
        sets.columns.prefetch(next.partner as usize);
    }
}

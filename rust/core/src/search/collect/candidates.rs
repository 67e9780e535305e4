//! The partners that could still be a component's best.

use crate::error::Result;
use crate::kernel::simd::Backend;
use crate::runtime::memory::reserve;
use crate::sets::best::Best;
use crate::sets::set::SetPair;

#[derive(Clone, Copy)]
pub(crate) struct Candidate {
    pub partner: u32,
    /// The top of the pair's interval.
    pub upper: f32,
}

/// Every partner whose interval reaches the component's cutoff is listed. The cutoff rises to the bottom of
/// the best interval, and further if the list would otherwise outgrow its capacity.
#[derive(Clone, Default)]
pub(crate) struct Candidates(Vec<Candidate>);

/// What rescoring a candidate list found.
#[derive(Clone, Copy)]
pub(crate) struct Outcome {
    pub best: Best,
    pub cutoff: f32,
    pub listed: u32,
    pub rescored: u32,
}

impl Outcome {
    /// Whether no unlisted partner can match `best`.
    pub fn is_settled(&self) -> bool {
        -self.best.gap >= self.cutoff.into()
    }
}

impl Candidates {
    pub fn len(&self) -> usize {
        self.0.len()
    }

    #[inline]
    pub fn push(&mut self, candidate: Candidate, cutoff: &mut f32, capacity: usize) -> Result<()> {
        if self.0.len() == self.0.capacity() {
            // The cutoff has probably risen past enough of them to save growing.
            self.0.retain(|listed| listed.upper >= *cutoff);
            reserve(&mut self.0, 1)?;
        }
        self.0.push(candidate);
        if self.0.len() >= 2 * capacity {
            self.trim(cutoff, capacity);
        }
        Ok(())
    }

    /// After the last trim, the list and the cutoff do not depend on the order of arrival.
    fn trim(&mut self, cutoff: &mut f32, capacity: usize) {
        self.0.retain(|candidate| candidate.upper >= *cutoff);
        if self.0.len() > capacity {
            let (_, first_out, _) = self.0.select_nth_unstable_by(capacity, highest_first);
            *cutoff = first_out.upper.next_up();
            self.0.retain(|candidate| candidate.upper >= *cutoff);
        }
    }

    /// The candidates, highest first, and the cutoff that all other partners stay under.
    pub fn finish(mut self, mut cutoff: f32, capacity: usize) -> (Vec<Candidate>, f32) {
        self.trim(&mut cutoff, capacity);
        self.0.sort_unstable_by(highest_first);
        (self.0, cutoff)
    }
}

fn highest_first(a: &Candidate, b: &Candidate) -> std::cmp::Ordering {
    b.upper.total_cmp(&a.upper).then(a.partner.cmp(&b.partner))
}

/// Computes the exact gaps of `row`'s candidates until the rest cannot win. `known` is as in
/// [`SetPair::recall`].
pub(crate) fn rescore(
    backend: Backend,
    sets: SetPair,
    row: usize,
    (candidates, cutoff): (&[Candidate], f32),
    known: &[Best],
) -> Outcome {
    let (mut best, mut rescored) = (Best::NONE, 0);
    for candidate in candidates {
        if f64::from(candidate.upper) < -best.gap {
            break;
        }
        best.offer(sets.recall(backend, (row, candidate.partner as usize), known));
        rescored += 1;
    }
    Outcome { best, cutoff, listed: candidates.len() as u32, rescored }
}

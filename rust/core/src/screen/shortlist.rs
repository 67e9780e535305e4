//! The partners that could still be a line's best.

use crate::correlate::{Best, Sides};
use crate::error::Result;
use crate::memory::reserve;
use crate::simd::Backend;

#[derive(Clone, Copy)]
pub(super) struct Candidate {
    pub partner: u32,
    /// The top of the pair's interval.
    pub upper: f32,
}

/// Every partner whose interval reaches the line's bar is listed. The bar rises to the bottom of
/// the best interval, and further if the list would otherwise outgrow its capacity.
#[derive(Clone, Default)]
pub(super) struct Shortlist(Vec<Candidate>);

/// What rescoring a shortlist found.
#[derive(Clone, Copy)]
pub(super) struct Verdict {
    pub best: Best,
    pub bar: f32,
    pub listed: u32,
    pub rescored: u32,
}

impl Verdict {
    /// Whether no unlisted partner can match `best`.
    pub fn is_settled(&self) -> bool {
        -self.best.gap >= self.bar.into()
    }
}

impl Shortlist {
    pub fn len(&self) -> usize {
        self.0.len()
    }

    #[inline]
    pub fn push(&mut self, candidate: Candidate, bar: &mut f32, capacity: usize) -> Result<()> {
        if self.0.len() == self.0.capacity() {
            // The bar has probably risen past enough of them to save growing.
            self.0.retain(|listed| listed.upper >= *bar);
            reserve(&mut self.0, 1)?;
        }
        self.0.push(candidate);
        if self.0.len() >= 2 * capacity {
            self.trim(bar, capacity);
        }
        Ok(())
    }

    /// After the last trim, the list and the bar do not depend on the order of arrival.
    fn trim(&mut self, bar: &mut f32, capacity: usize) {
        self.0.retain(|candidate| candidate.upper >= *bar);
        if self.0.len() > capacity {
            let (_, first_out, _) = self.0.select_nth_unstable_by(capacity, highest_first);
            *bar = first_out.upper.next_up();
            self.0.retain(|candidate| candidate.upper >= *bar);
        }
    }

    /// The candidates, highest first, and the bar that all other partners stay under.
    pub fn finish(mut self, mut bar: f32, capacity: usize) -> (Vec<Candidate>, f32) {
        self.trim(&mut bar, capacity);
        self.0.sort_unstable_by(highest_first);
        (self.0, bar)
    }
}

fn highest_first(a: &Candidate, b: &Candidate) -> std::cmp::Ordering {
    b.upper.total_cmp(&a.upper).then(a.partner.cmp(&b.partner))
}

/// Computes the exact gaps of `row`'s candidates until the rest cannot win. `known` is as in
/// [`Sides::recall`].
pub(super) fn rescore(
    backend: Backend,
    sides: Sides,
    row: usize,
    (candidates, bar): (&[Candidate], f32),
    known: &[Best],
) -> Verdict {
    let (mut best, mut rescored) = (Best::NONE, 0);
    for candidate in candidates {
        if f64::from(candidate.upper) < -best.gap {
            break;
        }
        best.offer(sides.recall(backend, (row, candidate.partner as usize), known));
        rescored += 1;
    }
    Verdict { best, bar, listed: candidates.len() as u32, rescored }
}

//! Each component's candidates, and the cutoff that all its other partners stay under.

use std::sync::Mutex;
use std::sync::atomic::{AtomicU32, Ordering::Relaxed};

use crate::error::Result;
use crate::runtime::context::lock;
use crate::runtime::memory::{collect, reserve};

#[derive(Clone, Copy)]
pub(crate) struct Candidate {
    pub partner: u32,
    /// The top of the pair's interval.
    pub upper: f32,
}

/// What a scan has found for one component. This is the contract between a scan and whatever
/// uses it: **the top of every other partner's interval is under `cutoff`.**
pub(crate) struct Candidates {
    /// Highest first.
    pub list: Vec<Candidate>,
    pub cutoff: f32,
}

/// How many partners of a component are wanted, and how many candidates it may keep.
#[derive(Clone, Copy)]
pub(crate) struct Limits {
    /// `usize::MAX` for all that reach the starting cutoff.
    pub wanted: usize,
    /// A list that outgrows this raises its cutoff, and may then prove nothing.
    pub capacity: usize,
}

#[derive(Default)]
struct List {
    candidates: Vec<Candidate>,
    /// The highest bottoms of intervals so far, as many as are wanted, in descending order.
    bottoms: Vec<f32>,
}

/// The lists of one operand's components, by their places in it, while threads fill them.
pub(crate) struct CandidateLists {
    /// The bits of each cutoff. It changes only under the lock of its list, and only rises.
    cutoffs: Vec<AtomicU32>,
    lists: Vec<Mutex<List>>,
    pub limits: Limits,
}

impl CandidateLists {
    /// A component that needs no partner has an infinite cutoff.
    pub fn new(cutoffs: impl Iterator<Item = f32>, limits: Limits) -> Result<Self> {
        let cutoffs = collect(cutoffs.map(|cutoff| AtomicU32::new(cutoff.to_bits())))?;
        Ok(Self { lists: collect(cutoffs.iter().map(|_| Mutex::default()))?, cutoffs, limits })
    }

    #[inline]
    pub fn cutoff(&self, place: usize) -> f32 {
        f32::from_bits(self.cutoffs[place].load(Relaxed))
    }

    /// The candidates of all components together.
    pub fn listed(&self) -> usize {
        self.lists.iter().map(|list| lock(list).candidates.len()).sum()
    }

    #[inline]
    pub fn raise(&self, place: usize, cutoff: f32) {
        if cutoff > self.cutoff(place) {
            let _list = lock(&self.lists[place]);
            self.cutoffs[place].store(cutoff.max(self.cutoff(place)).to_bits(), Relaxed);
        }
    }

    /// Lists a candidate whose interval starts at `lower`, if it reaches the cutoff.
    #[inline]
    pub fn offer(&self, place: usize, candidate: Candidate, lower: f32) -> Result<()> {
        if candidate.upper < self.cutoff(place) {
            return Ok(());
        }
        let List { candidates, bottoms } = &mut *lock(&self.lists[place]);
        let (mut cutoff, Limits { wanted, capacity }) = (self.cutoff(place), self.limits);
        // Once enough partners are surely above some value, no partner under it is wanted.
        if wanted == 1 {
            cutoff = cutoff.max(lower);
        } else if lower > cutoff && wanted < usize::MAX {
            bottoms.truncate(wanted - 1);
            reserve(bottoms, wanted - bottoms.len())?;
            bottoms.insert(bottoms.partition_point(|&other| other >= lower), lower);
            cutoff = bottoms.get(wanted - 1).map_or(cutoff, |&last| cutoff.max(last));
        }
        if candidates.len() == candidates.capacity() {
            // The cutoff has probably risen past enough of them to save growing.
            candidates.retain(|listed| listed.upper >= cutoff);
            reserve(candidates, if wanted == 1 { 1 } else { candidates.len().max(16) })?;
        }
        candidates.push(candidate);
        if candidates.len() / 2 >= capacity {
            trim(candidates, &mut cutoff, capacity);
        }
        self.cutoffs[place].store(cutoff.to_bits(), Relaxed);
        Ok(())
    }

    /// Takes a component's final candidates, which do not depend on the order of their arrival.
    pub fn take(&self, place: usize) -> Candidates {
        let mut list = std::mem::take(&mut *lock(&self.lists[place])).candidates;
        let mut cutoff = self.cutoff(place);
        trim(&mut list, &mut cutoff, self.limits.capacity);
        list.sort_unstable_by(highest_first);
        Candidates { list, cutoff }
    }
}

fn trim(candidates: &mut Vec<Candidate>, cutoff: &mut f32, capacity: usize) {
    candidates.retain(|candidate| candidate.upper >= *cutoff);
    if candidates.len() > capacity {
        let (_, first_out, _) = candidates.select_nth_unstable_by(capacity, highest_first);
        *cutoff = first_out.upper.next_up();
        candidates.retain(|candidate| candidate.upper >= *cutoff);
    }
}

fn highest_first(a: &Candidate, b: &Candidate) -> std::cmp::Ordering {
    b.upper.total_cmp(&a.upper).then(a.partner.cmp(&b.partner))
}

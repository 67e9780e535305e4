//! Each component's candidates, and the cutoff that all its other partners stay under.

use std::ops::Range;
use std::sync::Mutex;
use std::sync::atomic::{AtomicU32, Ordering::Relaxed};

use crate::error::Result;
use crate::runtime::context::lock;
use crate::runtime::memory::{collect, reserve};
use crate::search::plan::LISTS_PER_LOCK;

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
    /// How far up its interval a similarity is trusted to be, from 0 to a half. Misplaced trust
    /// raises a cutoff too far, and the list then proves nothing.
    pub trust: f32,
}

/// A pair that reached a cutoff: the place of the component whose list it is for, the partner, and
/// the bottom of their interval.
pub(crate) type Offer = (usize, Candidate, f32);

#[derive(Default)]
struct List {
    candidates: Vec<Candidate>,
    /// The highest bottoms of intervals so far, if several partners are wanted.
    bottoms: Vec<f32>,
}

/// The lists of one operand's components, by their places in it, while threads fill them.
pub(crate) struct CandidateLists {
    /// The bits of each cutoff. It changes only under the lock of its list, and only rises.
    cutoffs: Vec<AtomicU32>,
    lists: Vec<Mutex<Vec<List>>>,
    pub limits: Limits,
}

impl CandidateLists {
    /// A component that needs no partner has an infinite cutoff.
    pub fn new(cutoffs: impl Iterator<Item = f32>, limits: Limits) -> Result<Self> {
        let cutoffs = collect(cutoffs.map(|cutoff| AtomicU32::new(cutoff.to_bits())))?;
        let mut lists = Vec::new();
        reserve(&mut lists, cutoffs.len().div_ceil(LISTS_PER_LOCK))?;
        for group in cutoffs.chunks(LISTS_PER_LOCK) {
            lists.push(Mutex::new(collect(group.iter().map(|_| List::default()))?));
        }
        Ok(Self { cutoffs, lists, limits })
    }

    #[inline]
    pub fn cutoff(&self, place: usize) -> f32 {
        f32::from_bits(self.cutoffs[place].load(Relaxed))
    }

    /// The candidates of all components together.
    pub fn listed(&self) -> usize {
        let in_group =
            |group| lock::<Vec<List>>(group).iter().map(|own| own.candidates.len()).sum::<usize>();
        self.lists.iter().map(in_group).sum()
    }

    /// Calls `change` on the list and the cutoff at each item's place, under its lock.
    #[inline(always)]
    fn update<T>(
        &self,
        items: impl Iterator<Item = (usize, T)>,
        mut change: impl FnMut(&mut List, &mut f32, T) -> Result<()>,
    ) -> Result<()> {
        let mut items = items.peekable();
        while let Some(group) = items.peek().map(|(place, _)| place / LISTS_PER_LOCK) {
            let lists = &mut *lock(&self.lists[group]);
            while let Some((place, item)) =
                items.next_if(|(place, _)| place / LISTS_PER_LOCK == group)
            {
                let (before, mut cutoff) = (self.cutoff(place), self.cutoff(place));
                change(&mut lists[place % LISTS_PER_LOCK], &mut cutoff, item)?;
                if cutoff > before {
                    self.cutoffs[place].store(cutoff.to_bits(), Relaxed);
                }
            }
        }
        Ok(())
    }

    /// Raises the cutoffs at these places to at least these values.
    pub fn raise(&self, values: impl Iterator<Item = (usize, f32)>) -> Result<()> {
        self.update(
            values.filter(|&(place, value)| value > self.cutoff(place)),
            |_, cutoff, value| {
                *cutoff = cutoff.max(value);
                Ok(())
            },
        )
    }

    /// Takes the `offers` of one block, which are all for `places`.
    pub fn offer(
        &self,
        places: Range<usize>,
        offers: impl Iterator<Item = Offer> + Clone,
    ) -> Result<()> {
        // Once enough partners are surely above some value, no partner under it is wanted. Raising
        // the cutoffs first saves listing most of the offers.
        let Limits { wanted, capacity, trust } = self.limits;
        let bottoms =
            offers.clone().map(|(place, own, lower)| (place, lower + trust * (own.upper - lower)));
        if wanted == 1 {
            self.raise(bottoms)?;
        } else if wanted < usize::MAX {
            let higher = bottoms.filter(|&(place, lower)| lower > self.cutoff(place));
            self.update(higher, |List { bottoms, .. }, _, lower| {
                reserve(bottoms, if bottoms.capacity() == 0 { 64 } else { 1 })?;
                bottoms.push(lower);
                Ok(())
            })?;
            self.update(places.map(|place| (place, ())), |List { bottoms, .. }, cutoff, ()| {
                if bottoms.len() >= wanted {
                    let last = bottoms.select_nth_unstable_by(wanted - 1, |a, b| b.total_cmp(a)).1;
                    *cutoff = cutoff.max(*last);
                    // Without the last, a list that gets no new bottom is skipped next time.
                    bottoms.truncate(wanted - 1);
                }
                Ok(())
            })?;
        }
        let reaching =
            offers.filter(|&(place, candidate, _)| candidate.upper >= self.cutoff(place));
        let reaching = reaching.map(|(place, candidate, _)| (place, candidate));
        self.update(reaching, |List { candidates, .. }, cutoff, candidate| {
            if candidates.len() == candidates.capacity() {
                // The cutoff has probably risen past enough of them to save growing.
                candidates.retain(|listed| listed.upper >= *cutoff);
                reserve(candidates, if wanted == 1 { 1 } else { candidates.len().max(64) })?;
            }
            candidates.push(candidate);
            if candidates.len() / 2 >= capacity {
                trim(candidates, cutoff, capacity);
            }
            Ok(())
        })
    }

    /// Takes a component's final candidates, which do not depend on the order of their arrival.
    pub fn take(&self, place: usize) -> Candidates {
        let own =
            std::mem::take(&mut lock(&self.lists[place / LISTS_PER_LOCK])[place % LISTS_PER_LOCK]);
        let (mut list, mut cutoff) = (own.candidates, self.cutoff(place));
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

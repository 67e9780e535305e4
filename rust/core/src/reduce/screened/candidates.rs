//! Each component's candidates. This is the contract between a scan and whatever uses it: **the
//! top of every unlisted partner's interval is under the component's cutoff.**

use std::sync::Mutex;
use std::sync::atomic::{AtomicU32, Ordering::Relaxed};

use crate::error::Result;
use crate::runtime::context::{Context, lock};
use crate::runtime::memory::{collect, filled, reserve};
use crate::tuning::{self, LISTS_PER_LOCK, MOST_WITHOUT_BRANCHES};

#[derive(Clone, Copy)]
pub(crate) struct Candidate {
    pub partner: u32,
    /// The top of the pair's interval.
    pub upper: f32,
}

/// A component's final candidates, the highest interval first.
#[derive(Clone, Copy)]
pub(crate) struct Listed<'a> {
    pub candidates: &'a [Candidate],
    /// The interval of every other partner lies under this.
    pub cutoff: f32,
}

/// How many partners of a component are wanted, and how many candidates it may keep.
#[derive(Clone, Copy)]
pub(crate) struct ListSize {
    /// `usize::MAX` for all that reach the starting cutoff.
    pub wanted: usize,
    /// A list that outgrows this raises its cutoff, and may then prove nothing.
    pub capacity: usize,
}

impl ListSize {
    /// For this many `wanted` partners out of `others`.
    pub fn new(wanted: usize, others: usize) -> Self {
        Self { wanted, capacity: tuning::list_capacity(wanted, others) }
    }
}

/// The cutoff that every partner with at most this `gap` reaches.
pub(crate) fn cutoff_for(gap: f64) -> f32 {
    if gap == f64::NEG_INFINITY { f32::INFINITY } else { (-gap as f32).next_down() }
}

/// A candidate for the list at `place`, and a value that its similarity should reach.
#[derive(Clone, Copy)]
pub(crate) struct Offer {
    pub place: u32,
    pub candidate: Candidate,
    pub lower: f32,
}

#[derive(Default)]
struct CandidateList {
    candidates: Vec<Candidate>,
    /// The highest [`Offer::lower`] values so far, if several partners are wanted.
    bottoms: Vec<f32>,
}

/// The lists of one operand's components, by their places in it, while threads fill them.
pub(crate) struct CandidateLists {
    /// The bits of each cutoff. It changes only under the lock of its list, and only rises.
    cutoffs: Vec<AtomicU32>,
    lists: Vec<Mutex<Vec<CandidateList>>>,
    pub size: ListSize,
}

impl CandidateLists {
    /// A component that needs no partner has an infinite cutoff.
    pub fn new(cutoffs: impl Iterator<Item = f32>, size: ListSize) -> Result<Self> {
        let cutoffs = collect(cutoffs.map(|cutoff| AtomicU32::new(cutoff.to_bits())))?;
        let mut lists = Vec::new();
        reserve(&mut lists, cutoffs.len().div_ceil(LISTS_PER_LOCK))?;
        for group in cutoffs.chunks(LISTS_PER_LOCK) {
            lists.push(Mutex::new(collect(group.iter().map(|_| CandidateList::default()))?));
        }
        Ok(Self { cutoffs, lists, size })
    }

    #[inline]
    pub fn cutoff(&self, place: usize) -> f32 {
        f32::from_bits(self.cutoffs[place].load(Relaxed))
    }

    /// Calls `change` on the list and the cutoff at each item's place, under its lock.
    #[inline(always)]
    fn update<T>(
        &self,
        items: impl Iterator<Item = (usize, T)>,
        mut change: impl FnMut(&mut CandidateList, &mut f32, T) -> Result<()>,
    ) -> Result<()> {
        let mut items = items.peekable();
        while let Some(group) = items.peek().map(|(place, _)| place / LISTS_PER_LOCK) {
            let lists = &mut *lock(&self.lists[group]);
            while let Some((place, item)) =
                items.next_if(|(place, _)| place / LISTS_PER_LOCK == group)
            {
                let mut cutoff = self.cutoff(place);
                change(&mut lists[place % LISTS_PER_LOCK], &mut cutoff, item)?;
                self.cutoffs[place].store(cutoff.to_bits(), Relaxed);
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

    /// Once enough partners are above some value, no partner under it is wanted. Raising the
    /// cutoffs before listing saves listing about half of the `offers`.
    pub fn raise_by(&self, offers: &mut [Offer]) -> Result<()> {
        let count = partition(offers, |offer| offer.lower > self.cutoff(offer.place as usize));
        let bottoms = offers[..count].iter().map(|offer| (offer.place as usize, offer.lower));
        self.update(bottoms, |list, cutoff, bottom| {
            *cutoff = higher(*cutoff, last_wanted(&mut list.bottoms, self.size.wanted, bottom)?);
            Ok(())
        })
    }

    /// Lists those of `offers` that reach their cutoffs.
    pub fn offer(&self, offers: &mut Vec<Offer>) -> Result<()> {
        let ListSize { wanted, capacity } = self.size;
        retain(offers, |offer| offer.candidate.upper >= self.cutoff(offer.place as usize));
        let offers = offers.iter().map(|offer| (offer.place as usize, offer.candidate));
        self.update(offers, |CandidateList { candidates, .. }, cutoff, candidate| {
            if candidates.len() == candidates.capacity() {
                // The cutoff has probably risen past enough of them to save growing.
                retain(candidates, |listed| listed.upper >= *cutoff);
                reserve(candidates, tuning::list_growth(wanted, candidates.len()))?;
            }
            candidates.push(candidate);
            if candidates.len() / 2 >= capacity {
                trim(candidates, cutoff, capacity);
            }
            Ok(())
        })
    }

    /// Calls `rescore` with the place and the final candidates of each component that wanted a
    /// partner. Those do not depend on the order in which they arrived.
    pub fn finish<T: Send>(
        self,
        context: Context,
        pair_nanoseconds: f64,
        rescore: impl Fn(usize, Listed) -> Result<T> + Sync,
    ) -> Result<Vec<T>> {
        let mut all = Vec::new();
        reserve(&mut all, self.cutoffs.len())?;
        let lists = self.lists.iter().flat_map(|group| std::mem::take(&mut *lock(group)));
        all.extend(
            lists.enumerate().map(|(place, list)| (place, list.candidates, self.cutoff(place))),
        );
        all.retain(|&(.., cutoff)| cutoff < f32::INFINITY);
        let listed: usize = all.iter().map(|(_, list, _)| list.len()).sum();
        let each = (1 + listed / (2 * all.len()).max(1)) as f64 * pair_nanoseconds;

        let mut found = Vec::new();
        reserve(&mut found, all.len())?;
        context.for_work(each * all.len() as f64).fold_in_order(
            all.chunks_mut((20_000.0 / each).ceil() as usize),
            |(): &mut (), part| {
                let mut found = Vec::new();
                reserve(&mut found, part.len())?;
                for (place, list, cutoff) in part {
                    trim(list, cutoff, self.size.capacity);
                    list.sort_unstable_by(highest_first);
                    found.push(rescore(*place, Listed { candidates: list, cutoff: *cutoff })?);
                }
                Ok(found)
            },
            |part| found.extend(part),
        )?;
        Ok(found)
    }
}

/// Moves the items that pass a `test` to the front, and counts them. It has no branch, which would
/// be mispredicted about as often as not.
#[inline(always)]
fn partition<T>(items: &mut [T], test: impl Fn(&T) -> bool) -> usize {
    let mut count = 0;
    for at in 0..items.len() {
        let passes = test(&items[at]);
        items.swap(count, at);
        count += usize::from(passes);
    }
    count
}

#[inline(always)]
fn retain<T>(items: &mut Vec<T>, keeps: impl Fn(&T) -> bool) {
    let count = partition(items, keeps);
    items.truncate(count);
}

/// Adds `value` to the `wanted` highest so far, which descend, and returns the last of them.
#[inline(always)]
fn last_wanted(highest: &mut Vec<f32>, wanted: usize, mut value: f32) -> Result<f32> {
    if highest.is_empty() {
        *highest = filled(f32::NEG_INFINITY, wanted)?;
    }
    if wanted <= MOST_WITHOUT_BRANCHES {
        for kept in &mut *highest {
            (*kept, value) = (higher(*kept, value), if *kept < value { *kept } else { value });
        }
    } else if value > highest[wanted - 1] {
        highest.pop();
        highest.insert(highest.partition_point(|&kept| kept >= value), value);
    }
    Ok(highest[wanted - 1])
}

/// `f32::max` without its care for NaN.
#[inline(always)]
pub(super) fn higher(a: f32, b: f32) -> f32 {
    if a > b { a } else { b }
}

fn trim(candidates: &mut Vec<Candidate>, cutoff: &mut f32, capacity: usize) {
    retain(candidates, |candidate| candidate.upper >= *cutoff);
    if candidates.len() > capacity {
        let (_, first_out, _) = candidates.select_nth_unstable_by(capacity, highest_first);
        *cutoff = first_out.upper.next_up();
        retain(candidates, |candidate| candidate.upper >= *cutoff);
    }
}

fn highest_first(a: &Candidate, b: &Candidate) -> std::cmp::Ordering {
    b.upper.total_cmp(&a.upper).then(a.partner.cmp(&b.partner))
}

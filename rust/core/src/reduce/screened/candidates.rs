//! Each component's candidates. This is the contract between a scan and whatever uses it: **the
//! top of every unlisted partner's interval is under the component's cutoff.**

use std::ops::Range;
use std::sync::Mutex;
use std::sync::atomic::{AtomicU32, Ordering::Relaxed};

use bytemuck::{Pod, Zeroable};

use crate::error::Result;
use crate::runtime::context::{Context, lock};
use crate::runtime::memory::{collect, filled, reserve, try_collect};
use crate::tuning::{
    self, FIRST_ROOM_OF_GROUP, LISTS_PER_GROUP, MOST_WITHOUT_BRANCHES, NANOSECONDS_TO_SORT_GROUP,
};

#[derive(Clone, Copy, Pod, Zeroable)]
#[repr(C)]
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
#[derive(Clone, Copy, Pod, Zeroable)]
#[repr(C)]
pub(crate) struct Offer {
    pub place: u32,
    pub candidate: Candidate,
    pub lower: f32,
}

/// The lists of neighbouring places. Their candidates stay mixed until they are needed, as adding
/// to the end of one vector never waits for memory.
#[derive(Default)]
struct Group {
    entries: Vec<Entry>,
    /// For each list, the highest [`Offer::lower`] values so far, if several partners are wanted.
    bottoms: Vec<Vec<f32>>,
}

impl Group {
    fn lengths(&self) -> [usize; LISTS_PER_GROUP] {
        let mut lengths = [0; LISTS_PER_GROUP];
        self.entries.iter().for_each(|entry| lengths[entry.list()] += 1);
        lengths
    }
}

#[derive(Clone, Copy)]
struct Entry {
    place: u32,
    candidate: Candidate,
}

impl Entry {
    /// The number of its list within the group.
    fn list(&self) -> usize {
        self.place as usize % LISTS_PER_GROUP
    }
}

/// The candidates of a group, list by list.
#[derive(Default)]
struct SortedGroup {
    candidates: Vec<Candidate>,
    /// Where each list ends.
    ends: Vec<usize>,
}

impl SortedGroup {
    fn lists(&mut self) -> impl Iterator<Item = &mut [Candidate]> {
        let (mut rest, mut start) = (&mut self.candidates[..], 0);
        self.ends.iter().map(move |&end| {
            let length = end - std::mem::replace(&mut start, end);
            rest.split_off_mut(..length).expect("the lists cover the candidates")
        })
    }
}

/// The lists of one operand's components, by their places in it, while threads fill them.
pub(crate) struct CandidateLists {
    /// The bits of each cutoff. It only rises.
    cutoffs: Vec<AtomicU32>,
    groups: Vec<Mutex<Group>>,
    pub size: ListSize,
}

impl CandidateLists {
    /// A component that needs no partner has an infinite cutoff.
    pub fn new(cutoffs: impl Iterator<Item = f32>, size: ListSize) -> Result<Self> {
        let cutoffs = collect(cutoffs.map(|cutoff| AtomicU32::new(cutoff.to_bits())))?;
        let groups = collect(cutoffs.chunks(LISTS_PER_GROUP).map(|_| Mutex::default()))?;
        Ok(Self { cutoffs, groups, size })
    }

    #[inline]
    pub fn cutoff(&self, place: usize) -> f32 {
        f32::from_bits(self.cutoffs[place].load(Relaxed))
    }

    /// The caller must hold the lock of the place's group, or a higher cutoff could be overwritten.
    #[inline]
    fn raise_one(&self, place: usize, value: f32) {
        self.cutoffs[place].store(higher(self.cutoff(place), value).to_bits(), Relaxed);
    }

    /// Calls `change` with each item, its place and its group, under the group's lock.
    #[inline(always)]
    fn update<T>(
        &self,
        items: impl Iterator<Item = (usize, T)>,
        mut change: impl FnMut(&mut Group, usize, T) -> Result<()>,
    ) -> Result<()> {
        let mut items = items.peekable();
        while let Some(number) = items.peek().map(|(place, _)| place / LISTS_PER_GROUP) {
            let group = &mut *lock(&self.groups[number]);
            while let Some((place, item)) =
                items.next_if(|(place, _)| place / LISTS_PER_GROUP == number)
            {
                change(group, place, item)?;
            }
        }
        Ok(())
    }

    /// Raises the cutoffs at these places to at least these values.
    pub fn raise(&self, values: impl Iterator<Item = (usize, f32)>) -> Result<()> {
        let higher_values = values.filter(|&(place, value)| value > self.cutoff(place));
        self.update(higher_values, |_, place, value| {
            self.raise_one(place, value);
            Ok(())
        })
    }

    /// Once enough partners are above some value, no partner under it is wanted. Raising the
    /// cutoffs before listing saves listing about half of the `offers`.
    pub fn raise_by(&self, offers: &mut [Offer]) -> Result<()> {
        let count = partition(offers, |offer| offer.lower > self.cutoff(offer.place as usize));
        let bottoms = offers[..count].iter().map(|offer| (offer.place as usize, offer.lower));
        let wanted = self.size.wanted;
        self.update(bottoms, |group, place, bottom| {
            if group.bottoms.is_empty() {
                group.bottoms = filled(Vec::new(), self.places_of(place / LISTS_PER_GROUP).len())?;
            }
            let highest = &mut group.bottoms[place % LISTS_PER_GROUP];
            self.raise_one(place, last_wanted(highest, wanted, bottom)?);
            Ok(())
        })
    }

    /// Lists those of `offers` that reach their cutoffs.
    pub fn offer(&self, offers: &mut [Offer]) -> Result<()> {
        let reaches = |offer: &Offer| offer.candidate.upper >= self.cutoff(offer.place as usize);
        let count = partition(offers, reaches);
        let offers = offers[..count].iter().map(|offer| (offer.place as usize, offer.candidate));
        self.update(offers, |group, place, candidate| {
            if group.entries.len() == group.entries.capacity() {
                self.make_room(group, place / LISTS_PER_GROUP)?;
            }
            group.entries.push(Entry { place: place as u32, candidate });
            Ok(())
        })
    }

    fn places_of(&self, group: usize) -> Range<usize> {
        group * LISTS_PER_GROUP..self.cutoffs.len().min((group + 1) * LISTS_PER_GROUP)
    }

    /// Leaves a full group, which has this `number`, at least half empty.
    #[cold]
    fn make_room(&self, group: &mut Group, number: usize) -> Result<()> {
        // The cutoffs have probably risen past enough of the entries to save growing.
        self.drop_those_under_cutoffs(group);
        if group.lengths().iter().any(|&length| length / 2 >= self.size.capacity) {
            let mut sorted = self.sorted(group, number)?;
            for (place, list) in self.places_of(number).zip(sorted.lists()) {
                self.raise_one(place, cutoff_to_fit(list, self.size.capacity));
            }
            self.drop_those_under_cutoffs(group);
        }
        let length = group.entries.len();
        reserve(&mut group.entries, length.max(FIRST_ROOM_OF_GROUP.saturating_sub(length)))
    }

    fn drop_those_under_cutoffs(&self, group: &mut Group) {
        retain(&mut group.entries, |entry| {
            entry.candidate.upper >= self.cutoff(entry.place as usize)
        });
    }

    /// A counting sort by place.
    fn sorted(&self, group: &Group, number: usize) -> Result<SortedGroup> {
        let mut next = collect(group.lengths().into_iter().take(self.places_of(number).len()))?;
        let mut start = 0;
        for length in &mut next {
            start += std::mem::replace(length, start);
        }
        let mut candidates = filled(Candidate { partner: 0, upper: 0.0 }, group.entries.len())?;
        for entry in &group.entries {
            candidates[next[entry.list()]] = entry.candidate;
            next[entry.list()] += 1;
        }
        Ok(SortedGroup { candidates, ends: next })
    }

    /// Calls `rescore` with the place and the final candidates of each component that wanted a
    /// partner. Those do not depend on the order in which they arrived. Just before each call,
    /// `prefetch` gets the place and the first candidate of the one after it.
    pub fn finish<T: Send>(
        self,
        context: Context,
        pair_nanoseconds: f64,
        prefetch: impl Fn(usize, Candidate) + Sync,
        rescore: impl Fn(usize, Listed) -> Result<T> + Sync,
    ) -> Result<Vec<T>> {
        let numbers = collect(0..self.groups.len())?;
        let mut groups =
            context.map(&numbers, NANOSECONDS_TO_SORT_GROUP, |(): &mut (), &number| {
                let mut group = std::mem::take(&mut *lock(&self.groups[number]));
                self.drop_those_under_cutoffs(&mut group);
                self.sorted(&group, number)
            })?;
        let mut all = Vec::new();
        reserve(&mut all, self.cutoffs.len())?;
        let lists = groups.iter_mut().flat_map(SortedGroup::lists).enumerate();
        all.extend(lists.filter(|&(place, _)| self.cutoff(place) < f32::INFINITY));
        let listed: usize = all.iter().map(|(_, list)| list.len()).sum();
        let each = (1 + listed / (2 * all.len()).max(1)) as f64 * pair_nanoseconds;

        let rescore_part = |(): &mut (), part: &mut [(usize, &mut [Candidate])]| {
            let lists =
                part.iter_mut().map(|(place, list)| (*place, self.final_list(*place, list)));
            let lists = collect(lists)?;
            try_collect(lists.iter().enumerate().map(|(at, &(place, listed))| {
                if let Some(&(next, Listed { candidates: &[first, ..], .. })) = lists.get(at + 1) {
                    prefetch(next, first);
                }
                rescore(place, listed)
            }))
        };
        let mut found = Vec::new();
        reserve(&mut found, all.len())?;
        let context = context.for_work(each * all.len() as f64);
        let parts = all.chunks_mut((20_000.0 / each).ceil() as usize);
        context.fold_in_order(parts, rescore_part, |part| found.extend(part))?;
        Ok(found)
    }

    fn final_list<'a>(&self, place: usize, list: &'a mut [Candidate]) -> Listed<'a> {
        let cutoff = higher(self.cutoff(place), cutoff_to_fit(list, self.size.capacity));
        let kept = partition(list, |candidate| candidate.upper >= cutoff);
        list[..kept].sort_unstable_by(highest_first);
        Listed { candidates: &list[..kept], cutoff }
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

/// Adds `value` to the `wanted` highest so far, and returns the last of them. Once there are that
/// many, they descend. Until then they only take room as they come, as a threshold may leave far fewer.
#[inline(always)]
fn last_wanted(highest: &mut Vec<f32>, wanted: usize, mut value: f32) -> Result<f32> {
    let last = wanted - 1;
    if wanted <= MOST_WITHOUT_BRANCHES {
        if highest.is_empty() {
            *highest = filled(f32::NEG_INFINITY, wanted)?;
        }
        for kept in &mut *highest {
            (*kept, value) = (higher(*kept, value), if *kept < value { *kept } else { value });
        }
    } else if highest.len() < wanted {
        reserve(highest, 1)?;
        highest.push(value);
        if highest.len() < wanted {
            return Ok(f32::NEG_INFINITY);
        }
        highest.sort_unstable_by(|a, b| b.total_cmp(a));
    } else if value > highest[last] {
        let place = highest.partition_point(|&kept| kept >= value);
        highest.copy_within(place..last, place + 1);
        highest[place] = value;
    }
    Ok(highest[last])
}

/// `f32::max` without its care for NaN.
#[inline(always)]
pub(super) fn higher(a: f32, b: f32) -> f32 {
    if a > b { a } else { b }
}

/// The lowest cutoff that leaves at most `capacity` of these candidates.
fn cutoff_to_fit(candidates: &mut [Candidate], capacity: usize) -> f32 {
    if candidates.len() <= capacity {
        return f32::NEG_INFINITY;
    }
    let (_, first_out, _) = candidates.select_nth_unstable_by(capacity, highest_first);
    first_out.upper.next_up()
}

fn highest_first(a: &Candidate, b: &Candidate) -> std::cmp::Ordering {
    b.upper.total_cmp(&a.upper).then(a.partner.cmp(&b.partner))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_last_wanted_value_is_right_and_takes_no_room_ahead() {
        let mut rng = fastrand::Rng::with_seed(0);
        for wanted in [1, 5, MOST_WITHOUT_BRANCHES, MOST_WITHOUT_BRANCHES + 1, 70, 1_000_000] {
            let (mut highest, mut all) = (Vec::new(), Vec::new());
            for _ in 0..200 {
                all.push(rng.f32());
                let last = last_wanted(&mut highest, wanted, all[all.len() - 1]).unwrap();
                all.sort_unstable_by(|a, b| b.total_cmp(a));
                assert_eq!(last, all.get(wanted - 1).copied().unwrap_or(f32::NEG_INFINITY));
                assert!(highest.capacity() <= (2 * all.len()).max(MOST_WITHOUT_BRANCHES));
            }
        }
    }
}

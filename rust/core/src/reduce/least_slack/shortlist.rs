//! The few partners of least slack that a pass keeps for one component.

#[cfg(feature = "distributed")]
use serde::{Deserialize, Deserializer, Serializer};

use crate::assign::{from_ordered_bits, ordered_bits};
use crate::error::Result;
use crate::runtime::memory::reserve;
use crate::tuning::{LONG_SHORTLIST, MOST_DISTANT_PARTNERS};

/// The slack of every partner that was offered and is not listed is at least `bound`.
#[derive(Clone)]
#[cfg_attr(feature = "distributed", derive(serde::Serialize, serde::Deserialize))]
pub(crate) struct Shortlist {
    /// A slack in the high bits and a partner in the low ones, so that they sort as integers.
    #[cfg_attr(
        feature = "distributed",
        serde(serialize_with = "write_entries", deserialize_with = "read_entries")
    )]
    entries: Vec<u128>,
    pub bound: f64,
    /// One partner from each time that the list was full. If partners come in random order, that
    /// happens whenever their number has grown by some factor, so these have ranks of every scale.
    distant: Vec<usize>,
}

impl Shortlist {
    /// Takes only slacks under `ceiling`.
    pub fn under(ceiling: f64) -> Self {
        Self { entries: Vec::new(), bound: ceiling, distant: Vec::new() }
    }

    /// Takes all the memory that a list of this `length` needs. Growing would waste half as much.
    pub fn reserve(&mut self, length: usize) -> Result<()> {
        reserve(&mut self.entries, full(length))
    }

    /// Keeps a partner if it may be among the `length` of least slack.
    #[inline(always)]
    pub fn offer(&mut self, partner: usize, slack: f64, length: usize) -> Result<()> {
        if slack < self.bound {
            if self.entries.len() >= self.entries.capacity().min(full(length)) {
                self.make_room(length)?;
            }
            self.entries.push(pack(partner, slack));
        }
        Ok(())
    }

    #[inline(never)]
    fn make_room(&mut self, length: usize) -> Result<()> {
        if self.entries.len() >= full(length) {
            let first_out = self.trim(length);
            if self.distant.len() == MOST_DISTANT_PARTNERS {
                // Dropping every second one leaves a spread from close partners to far ones.
                let mut is_kept = false;
                self.distant.retain(|_| {
                    is_kept = !is_kept;
                    is_kept
                });
            }
            let room = if self.distant.is_empty() { MOST_DISTANT_PARTNERS } else { 1 };
            reserve(&mut self.distant, room)?;
            self.distant.extend(first_out);
        }
        let room = if self.entries.is_empty() { 16 } else { 1 };
        reserve(&mut self.entries, room)
    }

    /// Keeps the `length` least slacks, and of equal ones those of the lowest partners. Returns the
    /// best partner that it drops.
    fn trim(&mut self, length: usize) -> Option<usize> {
        (self.entries.len() > length).then(|| {
            let (partner, slack) = unpack(*self.entries.select_nth_unstable(length).1);
            self.bound = self.bound.min(slack);
            self.entries.truncate(length);
            partner
        })
    }

    /// Leaves at most `length` partners, from the least slack on.
    pub fn finish(&mut self, length: usize) {
        self.trim(length);
        self.entries.sort_unstable();
        let count = self.entries.partition_point(|&entry| unpack(entry).1 <= self.bound);
        self.entries.truncate(count);
    }

    /// Adds what a list of other partners holds, which it numbers from `first`, and finishes.
    pub fn merge(&mut self, other: Self, first: usize, length: usize) -> Result<()> {
        self.bound = self.bound.min(other.bound);
        reserve(&mut self.entries, other.entries.len())?;
        reserve(&mut self.distant, other.distant.len())?;
        self.entries.extend(other.iter().map(|(partner, slack)| pack(first + partner, slack)));
        self.distant.extend(other.distant.iter().map(|partner| first + partner));
        self.finish(length);
        Ok(())
    }

    /// Gives each partner a new number, in a way that keeps their order.
    pub fn renumber(&mut self, number: impl Fn(usize) -> usize) {
        for entry in &mut self.entries {
            let (partner, slack) = unpack(*entry);
            *entry = pack(number(partner), slack);
        }
        self.distant.iter_mut().for_each(|partner| *partner = number(*partner));
    }

    /// Drops the partners from the `count`th on. The list must be finished.
    pub fn shorten(&mut self, count: usize) {
        if let Some(&first_out) = self.entries.get(count) {
            self.bound = unpack(first_out).1;
            self.entries.truncate(count);
            self.distant.clear();
        }
    }

    /// Those that are listed, and the distant ones.
    pub fn partners(&self) -> impl Iterator<Item = usize> + Clone {
        self.iter().map(|(partner, _)| partner).chain(self.distant.iter().copied())
    }

    /// Each partner, with its slack.
    pub fn iter(&self) -> impl ExactSizeIterator<Item = (usize, f64)> + Clone {
        self.entries.iter().map(|&entry| unpack(entry))
    }
}

/// How many partners a list of this `length` holds before it is trimmed. That must never fall as
/// `length` rises, or a list that is kept short for a while would outgrow its room.
#[inline(always)]
fn full(length: usize) -> usize {
    (2 * length).min(length.max(LONG_SHORTLIST) * 4 / 3)
}

#[inline]
fn pack(partner: usize, slack: f64) -> u128 {
    u128::from(ordered_bits(slack)) << 64 | partner as u128
}

#[inline]
fn unpack(entry: u128) -> (usize, f64) {
    (entry as u64 as usize, from_ordered_bits((entry >> 64) as u64))
}

/// As partners and slacks, which take half the bytes.
#[cfg(feature = "distributed")]
fn write_entries<S: Serializer>(entries: &[u128], out: S) -> std::result::Result<S::Ok, S::Error> {
    out.collect_seq(entries.iter().map(|&entry| unpack(entry)))
}

#[cfg(feature = "distributed")]
fn read_entries<'de, D: Deserializer<'de>>(input: D) -> std::result::Result<Vec<u128>, D::Error> {
    let entries = Vec::<(usize, f64)>::deserialize(input)?;
    Ok(entries.into_iter().map(|(partner, slack)| pack(partner, slack)).collect())
}

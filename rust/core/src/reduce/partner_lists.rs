//! The partners that were found for some components.

use std::ops::Range;

use super::partners::Ranked;
use crate::error::Result;
use crate::runtime::memory::{Buffer, collect};

/// A list for each component, with its best partner first.
///
/// Lists whose length is known beforehand share one table. The system takes longer to hand out the
/// memory of many small lists than a sparse product takes to fill them.
pub(crate) struct PartnerLists {
    pub(super) table: Buffer<Ranked>,
    pub(super) lists: Vec<StoredList>,
}

pub(super) enum StoredList {
    InTable(Range<usize>),
    Separate(Vec<Ranked>),
}

impl PartnerLists {
    pub fn of(lists: Vec<Vec<Ranked>>) -> Result<Self> {
        let lists = collect(lists.into_iter().map(StoredList::Separate))?;
        Ok(Self { table: Buffer::default(), lists })
    }

    /// The number of components.
    pub fn count(&self) -> usize {
        self.lists.len()
    }

    #[inline]
    pub fn get(&self, component: usize) -> &[Ranked] {
        match &self.lists[component] {
            StoredList::InTable(span) => &self.table[span.clone()],
            StoredList::Separate(partners) => partners,
        }
    }

    pub fn iter(&self) -> impl ExactSizeIterator<Item = &[Ranked]> {
        (0..self.count()).map(|component| self.get(component))
    }

    /// The lists of a whole set. These are those of its `components`, which ascend, and they replace
    /// theirs among the `others`.
    pub fn placed_among(self, others: Vec<Vec<Ranked>>, components: &[usize]) -> Result<Self> {
        if components.len() == others.len() {
            return Ok(self);
        }
        let mut lists = Self::of(others)?.lists;
        components.iter().zip(self.lists).for_each(|(&component, list)| lists[component] = list);
        Ok(Self { table: self.table, lists })
    }
}

/// As a `Vec<Vec<Ranked>>`, which is how it is read.
#[cfg(feature = "distributed")]
impl serde::Serialize for PartnerLists {
    fn serialize<S: serde::Serializer>(&self, out: S) -> std::result::Result<S::Ok, S::Error> {
        out.collect_seq(self.iter())
    }
}

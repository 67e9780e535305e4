//! Alignments along a sequence, in which each set takes its signs from the one before.

use super::Alignment;
use super::factor::Factor;
use crate::error::Result;
use crate::input::Components;
use crate::runtime::memory::{collect, filled};

/// One column of a [chained](Alignment::chained) alignment.
#[derive(Clone, Copy)]
pub(crate) struct ChainedColumn {
    /// Which column of the alignment it was.
    pub column: usize,
    /// Its partner's column in the earlier alignment.
    pub follows: Option<usize>,
}

impl Alignment {
    /// Whether it has a factor for each part of a `set`, and no more.
    pub(crate) fn has_parts_of(&self, set: &Components) -> bool {
        self.factors.len() == set.parts("").count() * self.width()
    }

    /// Some `columns` of this alignment, which turns a `set` towards another as that was given. The
    /// result turns it towards the other as the `earlier` alignment has left it. Neither alignment may
    /// change a norm.
    pub(crate) fn chained(
        &self,
        set: &Components,
        earlier: Option<&Self>,
        columns: &[ChainedColumn],
    ) -> Result<Self> {
        let sources = collect(columns.iter().map(|chained| self.sources[chained.column]))?;
        let mut result = Self::reordering(sources, set)?;
        let Some(earlier) = earlier else { return Ok(result) };
        for (part, _) in set.parts("").enumerate().filter(|(_, part)| part.compared) {
            for (at, chained) in columns.iter().enumerate() {
                let Some(partner) = chained.follows else { continue };
                let turn = self.factors[part * self.width() + chained.column];
                let earlier_turn = earlier.factors[part * earlier.width() + partner];
                // Rounding would otherwise let the size of a phase drift along a long sequence.
                result.multiply(part, at, Factor::turning(turn.product(earlier_turn).phase()));
            }
        }
        Ok(result)
    }

    /// The alignment of this `width` that has these columns at their `places`, and zeros elsewhere.
    pub(crate) fn spread(
        &self,
        set: &Components,
        places: impl Iterator<Item = usize>,
        width: usize,
    ) -> Result<Self> {
        let mut result = Self::reordering(filled(None, width)?, set)?;
        for (at, place) in places.enumerate() {
            result.sources[place] = self.sources[at];
            let parts = result.factors.chunks_mut(width).zip(self.factors.chunks(self.width()));
            parts.for_each(|(spread, factors)| spread[place] = factors[at]);
        }
        Ok(result)
    }
}

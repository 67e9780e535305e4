//! Keeping every pair that reaches the cutoff of its row or of its column.
//!
//! It serves three queries, which differ only in how the cutoffs move. For the best partner they
//! rise within each block, for the best `k` after each block, and for a threshold never.

use super::candidates::{Candidate, CandidateLists, Offer};
use super::hits::Hits;
use crate::error::Result;
use crate::kernel::simd::Backend;
use crate::product::screen::scan::{Collector, Scan, ScanBlock};
use crate::product::side::Side;

/// Fills the lists of a scan's rows and columns. A side without lists needs no partners. When
/// one set is searched against itself, the scan covers only the upper triangle of the matrix, and
/// both sides have the same lists.
pub(crate) struct AboveCutoff<'a> {
    pub scan: Scan<'a>,
    pub rows: Option<&'a CandidateLists>,
    pub columns: Option<&'a CandidateLists>,
}

impl AboveCutoff<'_> {
    fn wanted(&self) -> usize {
        self.rows.or(self.columns).map_or(1, |lists| lists.size.wanted)
    }

    /// In a triangle, a component's pair with itself would raise its cutoff.
    fn raises_within_blocks(&self) -> bool {
        self.wanted() == 1 && !self.scan.is_triangle
    }
}

impl Collector for AboveCutoff<'_> {
    type Scratch = Hits;

    fn raises_after_blocks(&self) -> bool {
        !self.raises_within_blocks() && self.wanted() < usize::MAX
    }

    fn collect(&self, backend: Backend, block: &ScanBlock, hits: &mut Hits) -> Result<()> {
        let cutoff = |lists: Option<&CandidateLists>, at| {
            lists.map_or(f32::INFINITY, |lists| lists.cutoff(at))
        };
        (hits.raises_cutoffs, hits.likely_error) =
            (self.raises_within_blocks(), self.scan.likely_error);
        hits.find(backend, block, |at| cutoff(self.rows, at), |at| cutoff(self.columns, at))?;
        self.list(Side::Rows, block, hits)?;
        self.list(Side::Columns, block, hits)
    }
}

impl AboveCutoff<'_> {
    /// Passes a block's hits and its raised cutoffs on to the lists of one side, if that has any.
    #[inline(always)]
    fn list(&self, side: Side, block: &ScanBlock, hits: &mut Hits) -> Result<()> {
        let (lists, span, cutoffs, others) = match side {
            Side::Rows => (self.rows, &block.strip, &hits.row_cutoffs, self.scan.columns),
            Side::Columns => (self.columns, &block.band, &hits.column_cutoffs, self.scan.rows),
        };
        let Some(lists) = lists else { return Ok(()) };
        lists.raise(span.clone().zip(cutoffs.iter().copied()))?;

        // Each hit is written, and the next one overwrites it unless it is wanted. A branch would be
        // mispredicted, as most hits were for the other side or have been outdone since.
        let (offers, mut count) = (hits.offers.reuse(hits.found.len().next_power_of_two())?, 0);
        for hit in &hits.found {
            let row = block.strip.start + usize::from(hit.row);
            let column = block.band.start + usize::from(hit.column);
            let (place, other) = if side == Side::Rows { (row, column) } else { (column, row) };
            let partner = others.components.get(other).map_or(0, |&component| component as u32);
            let candidate = Candidate { partner, upper: hit.upper };
            offers[count] = Offer { place: place as u32, candidate, lower: hit.lower };
            // Padding repeats a component, and a triangle takes each pair on one side only.
            let is_pair = (row < block.strip.end)
                & (column < block.band.end)
                & (!self.scan.is_triangle | (row < column));
            count += usize::from(is_pair & (hit.upper >= cutoffs[place - span.start]));
        }
        let offers = &mut offers[..count];
        if self.raises_after_blocks() {
            lists.raise_by(offers)?;
        }
        lists.offer(offers)
    }
}

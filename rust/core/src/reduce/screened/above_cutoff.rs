//! Keeping every pair that reaches the cutoff of its row or of its column.
//!
//! It serves three queries, which differ only in how the cutoffs move. For the best partner they
//! rise within each tile, for the best `k` after each block, and for a threshold never.

use std::ops::Range;

use super::candidates::{Candidate, CandidateLists, Offer, higher};
use crate::error::Result;
use crate::kernel::simd::{Backend, Floats, SINGLES, Simd, Singles, Vector, dispatch};
use crate::product::screen::bound::Envelope;
use crate::product::screen::scan::{Collector, Intervals, Scan, ScanBlock, Tile, TileSink};
use crate::runtime::memory::reserve;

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
    fn raises_in_tiles(&self) -> bool {
        self.wanted() == 1 && !self.scan.is_triangle
    }
}

impl Collector for AboveCutoff<'_> {
    type Scratch = Hits;

    fn raises_after_blocks(&self) -> bool {
        !self.raises_in_tiles() && self.wanted() < usize::MAX
    }

    fn collect(&self, backend: Backend, block: &ScanBlock, hits: &mut Hits) -> Result<()> {
        let cutoff = |lists: Option<&CandidateLists>, at| {
            lists.map_or(f32::INFINITY, |lists| lists.cutoff(at))
        };
        (hits.raises_cutoffs, hits.likely_error) = (self.raises_in_tiles(), self.scan.likely_error);
        hits.find(backend, block, |at| cutoff(self.rows, at), |at| cutoff(self.columns, at))?;
        let Self { scan, rows, columns } = self;
        let (strip, band) = (&block.strip, &block.band);
        let places =
            |hit: &Hit| (strip.start + usize::from(hit.row), band.start + usize::from(hit.column));
        hits.found.retain(|hit| {
            let (row, column) = places(hit);
            // Padding repeats a component, and a triangle takes each pair on one side only.
            row < strip.end && column < band.end && (!scan.is_triangle || row < column)
        });
        let Hits { found, offers, row_cutoffs, column_cutoffs, .. } = hits;
        let sides =
            [(rows, strip, row_cutoffs, scan.columns), (columns, band, column_cutoffs, scan.rows)];
        for (side, (lists, span, raised, others)) in sides.into_iter().enumerate() {
            let Some(lists) = lists else { continue };
            lists.raise(span.clone().zip(raised.iter().copied()))?;
            offers.clear();
            reserve(offers, found.len())?;
            offers.extend(found.iter().map(|hit| {
                let (row, column) = places(hit);
                let (place, other) = if side == 0 { (row, column) } else { (column, row) };
                let candidate =
                    Candidate { partner: others.components[other] as u32, upper: hit.upper };
                Offer { place: place as u32, candidate, lower: hit.lower }
            }));
            if self.raises_after_blocks() {
                lists.raise_by(offers)?;
            }
            lists.offer(offers)?;
        }
        Ok(())
    }
}

/// A pair that reached a cutoff, by its place in a block. Its similarity is at most `upper`, and
/// very likely at least `lower`.
#[derive(Clone, Copy)]
struct Hit {
    row: u16,
    column: u16,
    lower: f32,
    upper: f32,
}

/// A thread's own copy of a block's cutoffs, and the pairs that reached them.
#[derive(Default)]
pub(crate) struct Hits {
    row_cutoffs: Vec<f32>,
    column_cutoffs: Vec<f32>,
    /// For each panel of columns; see [`Envelope::tile_cutoffs`].
    tile_cutoffs: Vec<Singles>,
    /// Whether only the best partner is wanted, so that any pair's [`Hit::lower`] is a cutoff.
    raises_cutoffs: bool,
    /// See [`Scan::likely_error`].
    likely_error: f32,
    found: Vec<Hit>,
    offers: Vec<Offer>,
}

impl Hits {
    /// Scans a block with these cutoffs, and returns how many pairs reached them.
    pub fn find(
        &mut self,
        backend: Backend,
        block: &ScanBlock,
        row_cutoff: impl Fn(usize) -> f32,
        column_cutoff: impl Fn(usize) -> f32,
    ) -> Result<usize> {
        load(&mut self.row_cutoffs, &block.strip, row_cutoff)?;
        load(&mut self.column_cutoffs, &block.band, column_cutoff)?;
        self.found.clear();
        reserve(&mut self.found, self.row_cutoffs.len() * self.column_cutoffs.len())?;
        let lowest = self.row_cutoffs.iter().copied().fold(f32::INFINITY, f32::min);
        self.tile_cutoffs.clear();
        dispatch!(backend, |simd| {
            let envelope =
                Envelope::of(simd, (0..block.rows.panels()).map(|at| block.rows.terms(at)));
            for (panel, &cutoffs) in self.column_cutoffs.as_chunks().0.iter().enumerate() {
                let cutoffs = simd.singles(cutoffs).min(simd.single(lowest));
                self.tile_cutoffs
                    .push(envelope.tile_cutoffs(simd, block.columns.terms(panel), cutoffs).lanes());
            }
            block.send(simd, self);
        });
        Ok(self.found.len())
    }
}

/// Padding gets a cutoff that nothing reaches.
fn load(
    cutoffs: &mut Vec<f32>,
    places: &Range<usize>,
    cutoff: impl Fn(usize) -> f32,
) -> Result<()> {
    cutoffs.clear();
    reserve(cutoffs, places.len() + SINGLES)?;
    cutoffs.extend(places.clone().map(cutoff));
    cutoffs.resize(places.len().next_multiple_of(SINGLES), f32::INFINITY);
    Ok(())
}

impl TileSink for Hits {
    #[inline(always)]
    fn take<S: Simd, const LANES: usize>(&mut self, simd: S, tile: impl Tile<S, LANES>) {
        let rows = tile.rows();
        if tile.largest_sums().at_least(simd.singles(self.tile_cutoffs[tile.panel()])) == 0 {
            return;
        }
        let row_cutoffs = &mut self.row_cutoffs[tile.row()..][..rows];
        let column_cutoffs: &mut Singles = &mut self.column_cutoffs.as_chunks_mut().0[tile.panel()];

        // One bit for each pair that reaches a cutoff.
        let mut reached = 0u128;
        let (mut uppers, mut lowers) = ([[0.0; SINGLES]; LANES], [[0.0; SINGLES]; LANES]);
        for at in 0..rows {
            let pairs = tile.intervals(at);
            let upper = pairs.centre + pairs.margin;
            let cutoff = simd.singles(*column_cutoffs).min(simd.single(row_cutoffs[at]));
            reached |= u128::from(upper.at_least(cutoff)) << (at * SINGLES);
            let lower = pairs.margin.mul_add(simd.single(-self.likely_error), pairs.centre);
            (uppers[at], lowers[at]) = (upper.lanes(), lower.lanes());
        }
        if self.raises_cutoffs && reached.count_ones() > LANES as u32 {
            // The cutoffs are far too low, as at the start. Raising them first spares most hits.
            let mut cutoffs = simd.singles(*column_cutoffs);
            for lower in &lowers[..rows] {
                cutoffs = cutoffs.max(simd.singles(*lower));
            }
            (*column_cutoffs, reached) = (cutoffs.lanes(), 0);
            for at in 0..rows {
                if simd.singles(lowers[at]).at_least(simd.single(row_cutoffs[at])) != 0 {
                    row_cutoffs[at] = lowers[at].into_iter().fold(row_cutoffs[at], higher);
                }
                let cutoff = cutoffs.min(simd.single(row_cutoffs[at]));
                reached |= u128::from(simd.singles(uppers[at]).at_least(cutoff)) << (at * SINGLES);
            }
        }
        while reached != 0 {
            let bit = reached.trailing_zeros() as usize;
            reached &= reached - 1;
            let (at, lane) = (bit / SINGLES % rows, bit % SINGLES);
            let (upper, lower) = (uppers[at][lane], lowers[at][lane]);
            if self.raises_cutoffs {
                row_cutoffs[at] = higher(row_cutoffs[at], lower);
                column_cutoffs[lane] = higher(column_cutoffs[lane], lower);
            }
            let (row, column) = ((tile.row() + at) as u16, (tile.panel() * SINGLES + lane) as u16);
            self.found.push(Hit { row, column, lower, upper });
        }
    }
}

//! The pairs of one block whose intervals reach a cutoff.
//!
//! Where partners are weak, every few tiles have such a pair, and a branch on that would be
//! mispredicted again and again. So a tile only sets aside, without a branch, each vector of
//! intervals that has one. Those vectors are then taken apart many at a time.

use std::ops::Range;

use super::candidates::{Offer, higher};
use crate::error::Result;
use crate::kernel::simd::{Backend, Floats, SINGLES, Simd, Singles, Vector, dispatch};
use crate::kernel::tile::{TALLEST_TILE, WIDEST_TILE};
use crate::product::screen::bound::Envelope;
use crate::product::screen::scan::{Intervals, ScanBlock, Tile, TileSink};
use crate::runtime::memory::{Buffer, reserve};
use crate::tuning::{PAIRS_PER_HIT_FOR_TILE_TEST, VECTORS_SET_ASIDE};

/// The vectors of one tile.
const MOST_BETWEEN_CHECKS: usize = TALLEST_TILE * WIDEST_TILE;
const _: () = assert!(VECTORS_SET_ASIDE >= MOST_BETWEEN_CHECKS);

/// A pair that reached a cutoff, by its place in a block. Its similarity is at most `upper`, and
/// very likely at least `lower`.
#[derive(Clone, Copy, bytemuck::Pod, bytemuck::Zeroable)]
#[repr(C)]
pub(super) struct Hit {
    pub row: u16,
    pub column: u16,
    pub lower: f32,
    pub upper: f32,
}

/// A thread's own copy of a block's cutoffs, and the pairs that reached them.
#[derive(Default)]
pub(crate) struct Hits {
    pub(super) row_cutoffs: Vec<f32>,
    pub(super) column_cutoffs: Vec<f32>,
    /// For each panel of columns; see [`Envelope::tile_cutoffs`].
    tile_cutoffs: Vec<Singles>,
    /// Whether only the best partner is wanted, so that any pair's [`Hit::lower`] is a cutoff.
    pub(super) raises_cutoffs: bool,
    /// See [`Scan::likely_error`](crate::product::screen::scan::Scan::likely_error).
    pub(super) likely_error: f32,
    set_aside: Buffer<SetAside>,
    pub(super) found: Vec<Hit>,
    /// The number of pairs among which those were found.
    pairs: usize,
    pub(super) offers: Buffer<Offer>,
}

/// The intervals of one row with one panel, for each of the vectors that have been set aside.
#[derive(Clone, Copy, bytemuck::Pod, bytemuck::Zeroable)]
#[repr(C)]
struct SetAside {
    uppers: [Singles; VECTORS_SET_ASIDE],
    margins: [Singles; VECTORS_SET_ASIDE],
    places: [VectorPlace; VECTORS_SET_ASIDE],
    /// Room for all their pairs.
    hits: [Hit; VECTORS_SET_ASIDE * SINGLES],
}

#[derive(Clone, Copy, bytemuck::Pod, bytemuck::Zeroable)]
#[repr(C)]
struct VectorPlace {
    row: u16,
    panel: u16,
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
        self.scan(backend, block)?;
        Ok(self.found.len())
    }

    fn scan(&mut self, backend: Backend, block: &ScanBlock) -> Result<()> {
        // The block before this one tells whether the quick test would rule out enough tiles.
        let tests_tiles_first = self.found.len() * PAIRS_PER_HIT_FOR_TILE_TEST <= self.pairs;
        self.pairs = block.strip.len() * block.band.len();
        assert!(block.strip.len().max(block.band.len()) <= 1 << 15, "places must fit 16 bits");
        self.found.clear();
        reserve(&mut self.found, self.row_cutoffs.len() * self.column_cutoffs.len())?;
        if tests_tiles_first {
            self.set_tile_cutoffs(backend, block);
        }
        let mut sink = WithinBlock {
            backend,
            row_cutoffs: &mut self.row_cutoffs,
            column_cutoffs: self.column_cutoffs.as_chunks_mut().0,
            tile_cutoffs: tests_tiles_first.then_some(&self.tile_cutoffs),
            raises_cutoffs: self.raises_cutoffs,
            likely_error: self.likely_error,
            set_aside: &mut self.set_aside.reuse(1)?[0],
            count: 0,
            found: &mut self.found,
        };
        dispatch!(backend, |simd| block.send(simd, &mut sink));
        sink.take_apart();
        Ok(())
    }

    fn set_tile_cutoffs(&mut self, backend: Backend, block: &ScanBlock) {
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
        });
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

/// The parts of [`Hits`] while a block is scanned.
struct WithinBlock<'a> {
    backend: Backend,
    row_cutoffs: &'a mut [f32],
    column_cutoffs: &'a mut [Singles],
    /// `None` if the quick test is left out.
    tile_cutoffs: Option<&'a [Singles]>,
    raises_cutoffs: bool,
    likely_error: f32,
    set_aside: &'a mut SetAside,
    /// How many vectors have been set aside.
    count: usize,
    found: &'a mut Vec<Hit>,
}

impl TileSink for WithinBlock<'_> {
    #[inline(always)]
    fn take<S: Simd, const LANES: usize>(&mut self, simd: S, tile: impl Tile<S, LANES>) {
        if let Some(&cutoffs) = self.tile_cutoffs.and_then(|cutoffs| cutoffs.get(tile.panel()))
            && tile.largest_sums().at_least(simd.singles(cutoffs)) == 0
        {
            return;
        }
        let row_cutoffs = &self.row_cutoffs[tile.row()..][..tile.rows()];
        let column_cutoffs = simd.singles(self.column_cutoffs[tile.panel()]);
        let (mut uppers, mut margins) = ([column_cutoffs; LANES], [column_cutoffs; LANES]);
        let mut reaches = [false; LANES];
        for at in 0..tile.rows() {
            let pairs = tile.intervals(at);
            (uppers[at], margins[at]) = (pairs.centre + pairs.margin, pairs.margin);
            reaches[at] =
                uppers[at].at_least(column_cutoffs.min(simd.single(row_cutoffs[at]))) != 0;
        }
        // Every vector is written, and the next one overwrites it unless it reaches a cutoff.
        // The limit never binds, but it spares each write a check of its bounds.
        let (set_aside, mut count) =
            (&mut *self.set_aside, self.count.min(VECTORS_SET_ASIDE - LANES));
        let first = VectorPlace { row: tile.row() as u16, panel: tile.panel() as u16 };
        for at in 0..tile.rows() {
            set_aside.uppers[count] = uppers[at].lanes();
            set_aside.margins[count] = margins[at].lanes();
            set_aside.places[count] = VectorPlace { row: first.row + at as u16, ..first };
            count += usize::from(reaches[at]);
        }
        self.count = count;
    }

    #[inline(always)]
    fn finish_tile<S: Simd>(&mut self, _: S) {
        if self.count + MOST_BETWEEN_CHECKS > VECTORS_SET_ASIDE {
            self.take_apart();
        }
    }
}

impl WithinBlock<'_> {
    /// Turns the vectors that were set aside into hits.
    #[cold]
    #[inline(never)]
    fn take_apart(&mut self) {
        let count = std::mem::take(&mut self.count);
        let SetAside { uppers, margins, places, hits } = &mut *self.set_aside;
        let (row_cutoffs, column_cutoffs) = (&mut *self.row_cutoffs, &mut *self.column_cutoffs);
        let vectors = places[..count].iter().zip(&*uppers).zip(&*margins);
        let (raises_cutoffs, margins_to_lower) = (self.raises_cutoffs, -1.0 - self.likely_error);
        let found = dispatch!(self.backend, |simd| {
            // Raising the cutoffs by all the vectors first spares many of their hits.
            if raises_cutoffs {
                for ((place, &upper), &margin) in vectors.clone() {
                    let lower = simd
                        .singles(margin)
                        .mul_add(simd.single(margins_to_lower), simd.singles(upper));
                    let of_columns = &mut column_cutoffs[usize::from(place.panel)];
                    *of_columns = simd.singles(*of_columns).max(lower).lanes();
                    let of_row = &mut row_cutoffs[usize::from(place.row)];
                    *of_row = higher(*of_row, simd.largest_single(lower));
                }
            }
            let mut found = 0;
            for ((&VectorPlace { row, panel }, upper), margin) in vectors {
                let of_row = simd.single(row_cutoffs[usize::from(row)]);
                let cutoffs = simd.singles(column_cutoffs[usize::from(panel)]).min(of_row);
                let mut reached = simd.singles(*upper).at_least(cutoffs);
                // Few vectors have more than two hits. Two at a time, this loop is predictable.
                loop {
                    for _ in 0..2 {
                        let lane = reached.trailing_zeros() as usize % SINGLES;
                        hits[found] = Hit {
                            row,
                            column: panel * SINGLES as u16 + lane as u16,
                            lower: upper[lane] + margins_to_lower * margin[lane],
                            upper: upper[lane],
                        };
                        found += usize::from(reached != 0);
                        reached &= reached.wrapping_sub(1);
                    }
                    if reached == 0 {
                        break;
                    }
                }
            }
            found
        });
        self.found.extend_from_slice(&hits[..found]);
    }
}

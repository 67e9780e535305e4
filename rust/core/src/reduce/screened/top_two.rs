//! Keeping each component's two highest intervals.
//!
//! It takes no branch and keeps no list. The higher interval is the one candidate, and the top of
//! the other is the cutoff. That proves the best partner wherever it leads by more than the margin,
//! as it mostly does in 16 bits.

use std::array::from_fn;
use std::sync::Mutex;

use crate::error::Result;
use crate::kernel::simd::{Backend, Floats, SINGLES, Simd, Singles, Vector, dispatch};
use crate::product::screen::scan::{Collector, Intervals, Scan, ScanBlock, Tile, TileSink};
use crate::runtime::context::{Context, lock};
use crate::runtime::memory::{Buffer, filled};

/// The tops of a component's two highest intervals, and the place of the higher one's partner.
#[derive(Clone, Copy)]
pub(crate) struct TopTwo {
    pub first: f32,
    pub second: f32,
    pub place: usize,
}

impl TopTwo {
    const NONE: Self = Self { first: f32::NEG_INFINITY, second: f32::NEG_INFINITY, place: 0 };

    /// Those of a scan's rows, and those of its columns.
    pub fn find(context: Context, scan: Scan) -> Result<[Vec<Self>; 2]> {
        let none = |count: usize| filled(Self::NONE, count);
        let found =
            Mutex::new([none(scan.rows.components.len())?, none(scan.columns.components.len())?]);
        scan.run(context, &found)?;
        Ok(std::mem::take(&mut *lock(&found)))
    }

    /// The order of joining matters only if the two tops are equal, which proves nothing.
    fn join(&mut self, other: Self) {
        self.second = self.second.max(other.second).max(self.first.min(other.first));
        if other.first > self.first {
            (self.first, self.place) = (other.first, other.place);
        }
    }
}

impl Collector for Mutex<[Vec<TopTwo>; 2]> {
    type Scratch = Buffer<TopTwoLanes>;

    fn collect(
        &self,
        backend: Backend,
        block: &ScanBlock,
        memory: &mut Buffer<TopTwoLanes>,
    ) -> Result<()> {
        let (strip, band) = (block.strip.clone(), block.band.clone());
        let lanes = memory.reuse(strip.len() + block.columns.panels())?;
        lanes.fill([[f32::NEG_INFINITY; SINGLES]; 3]);
        let (of_rows, of_columns) = lanes.split_at_mut(strip.len());
        let mut sink = WithinBlock { width: band.len(), of_rows, of_columns };
        dispatch!(backend, |simd| block.send(simd, &mut sink));

        let [rows, columns] = &mut *lock(self);
        dispatch!(backend, |simd| {
            for (top, lanes) in rows[strip.clone()].iter_mut().zip(&*sink.of_rows) {
                top.join(across_lanes(simd, lanes, band.start));
            }
        });
        for (at, top) in columns[band].iter_mut().enumerate() {
            let [first, second, place] =
                sink.of_columns[at / SINGLES].each_ref().map(|x| x[at % SINGLES]);
            top.join(TopTwo { first, second, place: strip.start + place as usize });
        }
        Ok(())
    }
}

/// The fields of a [`TopTwo`] for each lane. A place is a float, so that vectors can select it.
type TopTwoLanes = [Singles; 3];

#[inline(always)]
fn enter<S: Simd>(
    [first, second, places]: [S::F32; 3],
    upper: S::F32,
    place: S::F32,
) -> [S::F32; 3] {
    [first.max(upper), second.max(first.min(upper)), first.if_less(upper, place, places)]
}

/// A row's top two, from those of its lanes, whose places are panels of the band from `start`.
#[inline(always)]
fn across_lanes<S: Simd>(
    simd: S,
    &[mut firsts, seconds, panels]: &TopTwoLanes,
    start: usize,
) -> TopTwo {
    let first = simd.largest_single(simd.singles(firsts));
    let lane = simd.singles(firsts).at_least(simd.single(first)).trailing_zeros() as usize;
    firsts = from_fn(|at| if at == lane { seconds[at] } else { firsts[at] });
    TopTwo {
        first,
        second: simd.largest_single(simd.singles(firsts)),
        place: start + panels[lane] as usize * SINGLES + lane,
    }
}

struct WithinBlock<'a> {
    /// The columns, without padding.
    width: usize,
    /// For each row, with a lane for each lane of the column panels.
    of_rows: &'a mut [TopTwoLanes],
    /// For each column panel.
    of_columns: &'a mut [TopTwoLanes],
}

impl TileSink for WithinBlock<'_> {
    #[inline(always)]
    fn take<S: Simd, const LANES: usize>(&mut self, simd: S, tile: impl Tile<S, LANES>) {
        let panel = tile.panel();
        // Padding repeats the last column, and would pass for its runner-up.
        let (used, infinity) = (simd.single((self.width - panel * SINGLES) as f32), f32::INFINITY);
        let numbers = simd.singles(from_fn(|lane| lane as f32));
        let cap = numbers.if_less(used, simd.single(infinity), simd.single(-infinity));

        let (panel_place, mut place) = (simd.single(panel as f32), simd.single(tile.row() as f32));
        let mut column = load(simd, &self.of_columns[panel]);
        for at in 0..tile.rows() {
            if let Some(row) = self.of_rows.get_mut(tile.row() + at) {
                let pairs = tile.intervals(at);
                let upper = pairs.centre + pairs.margin;
                *row = store::<S>(enter::<S>(load(simd, row), upper.min(cap), panel_place));
                (column, place) = (enter::<S>(column, upper, place), place + simd.single(1.0));
            }
        }
        self.of_columns[panel] = store::<S>(column);
    }
}

#[inline(always)]
fn load<S: Simd>(simd: S, &[a, b, c]: &TopTwoLanes) -> [S::F32; 3] {
    [simd.singles(a), simd.singles(b), simd.singles(c)]
}

#[inline(always)]
fn store<S: Simd>([a, b, c]: [S::F32; 3]) -> TopTwoLanes {
    [a.lanes(), b.lanes(), c.lanes()]
}

//! The register tile, and the loop that runs it over two packed operands.

use std::ops::Range;

use crate::kernel::prefetch::fetch;
use crate::kernel::simd::{DOUBLES, Doubles, Floats, Simd, Vector};

/// Columns packed side by side. A panel has one column in each lane, and one vector per step
/// of length.
#[derive(Clone, Copy)]
pub(crate) struct Panels<'a, Lanes> {
    pub vectors: &'a [Lanes],
    /// The distance from one panel to the next.
    pub stride: usize,
    /// How many steps of each panel to multiply.
    pub length: usize,
    /// The lanes in use, over all panels.
    pub width: usize,
}

impl<'a, Lanes> Panels<'a, Lanes> {
    #[inline(always)]
    pub fn panel(&self, at: usize) -> &'a [Lanes] {
        &self.vectors[at * self.stride..][..self.length]
    }
}

impl<Lanes: bytemuck::Pod> Panels<'_, Lanes> {
    /// Hints that these `steps` of `COUNT` panels from `first` on will be read soon, if they exist.
    #[inline(always)]
    fn prefetch<const COUNT: usize>(&self, first: usize, steps: Range<usize>) {
        for step in steps {
            for panel in first..first + COUNT {
                if let Some(lanes) = self.vectors.get(panel * self.stride + step) {
                    fetch(std::slice::from_ref(lanes));
                }
            }
        }
    }
}

/// The most rows of a tile.
pub(crate) const TALLEST_TILE: usize = 8;
/// The most panels of columns in a tile.
pub(crate) const WIDEST_TILE: usize = 3;

/// The number type that a tile multiplies.
pub(crate) trait Arithmetic<S: Simd> {
    const LANES: usize;
    type Lanes: bytemuck::Pod;
    /// What one step takes of a row, or of a panel of columns.
    type Factor: Copy;
    type Sum: Vector;

    /// The most panels of columns for which a wide tile has registers.
    const MOST_PANELS: usize = WIDEST_TILE;
    /// Whether the columns are unlikely to be in this core's caches when they are first needed.
    const COLUMNS_COME_FROM_MEMORY: bool = false;
    /// If sums are too narrow for the whole length, the steps after which they are widened.
    const SEGMENT: Option<usize> = None;

    /// What the sums of a column panel start from, in this segment.
    fn start(&self, simd: S, panel: usize, segment: usize) -> Self::Sum;
    /// What the sums of one row start from, given the `start` of their panel.
    #[inline(always)]
    fn start_of_row(&self, _: S, _row: usize, start: Self::Sum) -> Self::Sum {
        start
    }
    /// Adds a segment's sums to the total of the other segments, if there are any.
    #[inline(always)]
    fn widen(_: S, _total: Option<Self::Sum>, sum: Self::Sum) -> Self::Sum {
        sum
    }
    fn load(simd: S, lanes: &Self::Lanes) -> Self::Factor;
    fn broadcast(simd: S, lanes: &Self::Lanes, lane: usize) -> Self::Factor;
    fn step(simd: S, sum: Self::Sum, row: Self::Factor, column: Self::Factor) -> Self::Sum;
}

pub(crate) struct Float64;

impl<S: Simd> Arithmetic<S> for Float64 {
    const LANES: usize = DOUBLES;
    type Lanes = Doubles;
    type Factor = S::F64;
    type Sum = S::F64;

    #[inline(always)]
    fn start(&self, simd: S, _: usize, _: usize) -> S::F64 {
        simd.double(0.0)
    }

    #[inline(always)]
    fn load(simd: S, lanes: &Doubles) -> S::F64 {
        simd.doubles(*lanes)
    }

    #[inline(always)]
    fn broadcast(simd: S, lanes: &Doubles, lane: usize) -> S::F64 {
        simd.double(lanes[lane])
    }

    #[inline(always)]
    fn step(_: S, sum: S::F64, row: S::F64, column: S::F64) -> S::F64 {
        row.mul_add(column, sum)
    }
}

/// Where finished sums go while they are still in registers.
pub(crate) trait Sink<S: Simd, Sum> {
    /// Takes `ROWS` rows, from `row` on, of a column panel. Rows and panels come in ascending
    /// order. `ROWS` divides 8, and the last rows and lanes may be padding.
    fn take<const ROWS: usize>(&mut self, simd: S, row: usize, panel: usize, sums: [Sum; ROWS]);

    /// Called when all the panels of a tile have been taken. No sums are in registers then, so this
    /// is the place for work that calls other functions.
    #[inline(always)]
    fn finish_tile(&mut self, _: S) {}
}

/// Sends `sink` the dot product of every lane of `rows` with every lane of `columns`.
#[inline(always)]
pub(crate) fn multiply<S: Simd, A: Arithmetic<S>>(
    simd: S,
    arithmetic: &A,
    rows: Panels<A::Lanes>,
    columns: Panels<A::Lanes>,
    sink: &mut impl Sink<S, A::Sum>,
) {
    let panels = columns.width.div_ceil(A::LANES);
    let mut panel = 0;
    while panel < panels {
        panel += match panels - panel {
            // Two rows by two panels is no faster, and overflows a first-level cache of 32 kB.
            _ if !S::WIDE_TILE => {
                run_down_rows::<S, A, 4, 1>(simd, arithmetic, rows, columns, panel, sink)
            }
            1 => run_down_rows::<S, A, 8, 1>(simd, arithmetic, rows, columns, panel, sink),
            left if A::MOST_PANELS == 2 || left == 2 || left == 4 => {
                run_down_rows::<S, A, 8, 2>(simd, arithmetic, rows, columns, panel, sink)
            }
            _ => run_down_rows::<S, A, 8, 3>(simd, arithmetic, rows, columns, panel, sink),
        };
    }
}

/// Runs a tile down all rows, for `PANELS` column panels from `first` on. Returns `PANELS`.
#[inline(always)]
fn run_down_rows<S: Simd, A: Arithmetic<S>, const ROWS: usize, const PANELS: usize>(
    simd: S,
    arithmetic: &A,
    rows: Panels<A::Lanes>,
    columns: Panels<A::Lanes>,
    first: usize,
    sink: &mut impl Sink<S, A::Sum>,
) -> usize {
    let tiles = rows.width.div_ceil(ROWS);
    let share = columns.length.div_ceil(tiles);
    for tile_row in 0..tiles {
        // Each tile fetches its share of the next panels, or their first tile would wait for them all.
        if A::COLUMNS_COME_FROM_MEMORY {
            let steps = tile_row * share..columns.length.min((tile_row + 1) * share);
            columns.prefetch::<PANELS>(first + PANELS, steps);
        }
        let row = tile_row * ROWS;
        let (left, lane) = (rows.panel(row / A::LANES), tile_row % (A::LANES / ROWS) * ROWS);
        let mut right = [left; PANELS];
        for (panel, right) in right.iter_mut().enumerate() {
            *right = &columns.panel(first + panel)[..left.len()];
        }
        let operands = TileOperands { left, lane, row, right, panel: first };
        let mut sums = tile::<S, A, ROWS, PANELS>(simd, arithmetic, operands, 0);
        if let Some(steps) = A::SEGMENT {
            for sum in sums.as_flattened_mut() {
                *sum = A::widen(simd, None, *sum);
            }
            for segment in 1..left.len().div_ceil(steps) {
                let more = tile::<S, A, ROWS, PANELS>(simd, arithmetic, operands, segment);
                for (sum, &more) in sums.as_flattened_mut().iter_mut().zip(more.as_flattened()) {
                    *sum = A::widen(simd, Some(*sum), more);
                }
            }
        }
        // Spelled out, because the sums leave the registers if a loop here is not unrolled.
        sink.take(simd, row, first, sums[0]);
        if let Some(&second) = sums.get(1) {
            sink.take(simd, row, first + 1, second);
        }
        if let Some(&third) = sums.get(2) {
            sink.take(simd, row, first + 2, third);
        }
        sink.finish_tile(simd);
    }
    PANELS
}

/// The rows and the panels of columns that one tile multiplies.
#[derive(Clone, Copy)]
struct TileOperands<'a, Lanes, const PANELS: usize> {
    /// The panel that holds the rows.
    left: &'a [Lanes],
    /// The first row's lane in that panel.
    lane: usize,
    /// The first row's place among all the rows.
    row: usize,
    right: [&'a [Lanes]; PANELS],
    /// The first panel's place among all the panels of columns.
    panel: usize,
}

/// The sums over one segment, which is the whole length if the arithmetic has no segments.
#[inline(always)]
fn tile<S: Simd, A: Arithmetic<S>, const ROWS: usize, const PANELS: usize>(
    simd: S,
    arithmetic: &A,
    operands: TileOperands<A::Lanes, PANELS>,
    segment: usize,
) -> [[A::Sum; ROWS]; PANELS] {
    let TileOperands { mut left, lane, row, mut right, panel: first } = operands;
    let steps = A::SEGMENT.unwrap_or(left.len());
    let skipped = segment * steps;
    left = &left[skipped..left.len().min(skipped + steps)];
    let mut sums = [[arithmetic.start(simd, first, segment); ROWS]; PANELS];
    for panel in 0..PANELS {
        right[panel] = &right[panel][skipped..][..left.len()];
        let start = arithmetic.start(simd, first + panel, segment);
        for (at, sum) in sums[panel].iter_mut().enumerate() {
            *sum = arithmetic.start_of_row(simd, row + at, start);
        }
    }
    for step in 0..left.len() {
        // Spelled out, because the sums leave the registers if a loop over the rows is not unrolled.
        macro_rules! step_rows {
            ($($at:literal)*) => {$(
                if $at < ROWS {
                    let factor = A::broadcast(simd, &left[step], lane + $at);
                    for panel in 0..PANELS {
                        let column = A::load(simd, &right[panel][step]);
                        let sum = &mut sums[panel][$at % ROWS];
                        *sum = A::step(simd, *sum, factor, column);
                    }
                }
            )*};
        }
        step_rows!(0 1 2 3 4 5 6 7);
    }
    sums
}

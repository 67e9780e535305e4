//! The screen of long sets: each band's intervals, weighted and added up.

use std::array::from_fn;

use crate::error::Result;
use crate::kernel::simd::{Floats, SINGLES, Simd, Singles, Vector, dispatch};
use crate::runtime::context::{Context, spans};
use crate::runtime::memory::{Buffer, collect};
use crate::search::plan::blocks::BlockShape;
use crate::search::screen::bound::Form;
use crate::search::screen::quantise::{Precision, Quantised, Role};
use crate::search::screen::rotation::Rotation;
use crate::search::screen::scan::{Scan, Tile, TileSink};
use crate::sets::best::Sign;
use crate::sets::long::product::for_each_band;
use crate::sets::set::SetPair;

/// The rows and the panels of a block, which is one job and one stretch of memory.
const HEIGHT: usize = 128;
const PANELS: usize = 24;

/// For every pair, an interval that holds its correlation.
pub(super) struct Intervals {
    /// Centres and margins: strip by strip, then panel by panel, then row by row.
    cells: Buffer<[Singles; 2]>,
    /// Those of a strip, padding included.
    panels: usize,
    /// More than the error of adding up the bands in `f32`, and than the width of a tie.
    rounding: f32,
}

impl Intervals {
    /// The `sets` must be real.
    pub fn new(context: Context, sets: SetPair, precision: Precision) -> Result<Self> {
        context.note(precision.stage());
        let (rows, columns) = (collect(0..sets.rows.count())?, collect(0..sets.columns.count())?);
        let panels = columns.len().div_ceil(SINGLES).next_multiple_of(PANELS);
        let mut cells = Buffer::new(rows.len().next_multiple_of(HEIGHT), panels)?;
        let clear = |(): &mut (), block: &mut [_]| {
            block.fill([[0.0; SINGLES]; 2]);
            Ok(())
        };
        context.for_each(cells.chunks_mut(HEIGHT * PANELS), clear)?;
        // Bands can be added up only with their signs.
        for_each_band(context, SetPair { sign: Sign::Kept, ..sets }, |context, band, shares| {
            let rotation =
                Rotation::new(context.backend, band, &band.rows.live, &band.columns.live)?;
            let quantise =
                |source, role| Quantised::new(context, &rotation, source, precision, role, &[]);
            let scan = Scan {
                form: Form::RealPart,
                rows: &quantise((&band.rows.modes[0], &rows), Role::Rows)?,
                columns: &quantise((&band.columns.modes[0], &columns), Role::Columns)?,
                prefix: None,
                is_triangle: false,
                likely_error: 1.0,
                all_pairs: rows.len() as f64 * columns.len() as f64,
            };
            add_band(context, scan, shares, &mut cells)
        })?;
        let rounding = (sets.rows.long().spans().len() + 16) as f32 * 2.0 * f32::EPSILON;
        Ok(Self { cells, panels, rounding })
    }

    #[inline(always)]
    fn place(&self, (row, column): (usize, usize)) -> usize {
        (row / HEIGHT * self.panels + column / SINGLES) * HEIGHT + row % HEIGHT
    }

    /// The centre and the margin of a pair.
    #[inline(always)]
    pub fn of(&self, pair: (usize, usize)) -> (f32, f32) {
        let [centres, margins] = &self.cells[self.place(pair)];
        (centres[pair.1 % SINGLES], margins[pair.1 % SINGLES] + self.rounding)
    }

    /// The centres and the margins of a `partner` with sixteen rows (`side` 0) or columns, from a
    /// multiple of sixteen on.
    #[inline(always)]
    pub fn of_group(&self, side: usize, first: usize, partner: usize) -> [Singles; 2] {
        let [centres, margins]: [Singles; 2] = if side == 0 {
            let cells = &self.cells[self.place((first, partner))..][..SINGLES];
            [0, 1].map(|at| from_fn(|lane| cells[lane][at][partner % SINGLES]))
        } else {
            self.cells[self.place((partner, first))]
        };
        [centres, margins.map(|margin| margin + self.rounding)]
    }
}

fn add_band(
    context: Context,
    scan: Scan,
    shares: [&[f64]; 2],
    cells: &mut [[Singles; 2]],
) -> Result<()> {
    let padded = |shares: &[f64]| {
        collect(
            shares.chunks(SINGLES).map(|own| from_fn(|at| own.get(at).map_or(0.0, |&x| x as f32))),
        )
    };
    let (row_shares, column_shares): (Vec<Singles>, Vec<Singles>) =
        (padded(shares[0])?, padded(shares[1])?);
    let (strips, bands) = (
        collect(spans(shares[0].len(), HEIGHT))?,
        collect(spans(shares[1].len(), PANELS * SINGLES))?,
    );
    let context = context.for_work(BlockShape::of(&scan, false).nanoseconds);
    context.for_each(cells.chunks_mut(HEIGHT * PANELS).enumerate(), |(): &mut (), (at, cells)| {
        let block = scan.block(strips[at / bands.len()].clone(), bands[at % bands.len()].clone());
        let row_shares = &row_shares.as_flattened()[block.strip.start..];
        let mut sink =
            Add { cells, row_shares, column_shares: &column_shares[block.band.start / SINGLES..] };
        dispatch!(context.backend, |simd| block.multiply(simd, &mut sink));
        context.advance((block.strip.len() * block.band.len()) as f64 / scan.all_pairs)
    })
}

struct Add<'a> {
    cells: &'a mut [[Singles; 2]],
    row_shares: &'a [f32],
    column_shares: &'a [Singles],
}

impl TileSink for Add<'_> {
    #[inline(always)]
    fn take<S: Simd, const LANES: usize>(&mut self, tile: Tile<S, LANES>) {
        let (simd, cells) = (tile.simd, &mut self.cells[tile.panel * HEIGHT + tile.row..][..LANES]);
        let (row_shares, shares) =
            (&self.row_shares[tile.row..][..LANES], simd.singles(self.column_shares[tile.panel]));
        for at in 0..tile.rows() {
            let (pairs, weights) = (tile.intervals(at), shares * simd.single(row_shares[at]));
            let [centres, margins] = &mut cells[at];
            *centres =
                (pairs.centre + simd.single(1.0)).mul_add(weights, simd.singles(*centres)).lanes();
            *margins = pairs.margin.mul_add(weights, simd.singles(*margins)).lanes();
        }
    }
}

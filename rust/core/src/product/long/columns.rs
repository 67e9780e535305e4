//! Long columns, which are never copied whole. They are read where they lie, in bands of rows, and
//! centred on the way.

use std::ops::Range;

use num_complex::Complex64;

use crate::error::Result;
use crate::input::Numbers;
use crate::kernel::pack::Packing;
use crate::kernel::simd::{Backend, DOUBLES, Doubles};
use crate::product::band::{Band, ColumnShift};
use crate::product::centring::Centre;
use crate::product::magnitude::times_power_of_two;
use crate::product::packed::Packable;
use crate::runtime::context::spans;

/// The most panels that are packed together.
pub(super) const MOST_PANELS: usize = 4;

pub(super) struct LongColumns<'a> {
    pub numbers: Numbers<'a>,
    pub layout: Packing,
    /// The rows of a band.
    pub height: usize,
    pub centres: Vec<Centre>,
}

impl LongColumns<'_> {
    /// The rows of each band.
    pub fn spans(&self) -> impl ExactSizeIterator<Item = Range<usize>> + use<> {
        spans(self.numbers.dim().0, self.height)
    }

    pub fn is_streamed(&self) -> bool {
        matches!(self.numbers, Numbers::Streamed(_))
    }

    pub fn band(&self, rows: Range<usize>) -> Result<CentredBand<'_>> {
        Ok(self.centred(Band::new(self.numbers, rows.clone())?, rows.len()))
    }

    /// A `band` of these columns that has this many `rows`.
    pub fn centred<'b>(&'b self, band: Band<'b>, rows: usize) -> CentredBand<'b> {
        CentredBand { band, columns: self, length: rows * self.layout.parts() }
    }
}

pub(super) struct CentredBand<'a> {
    pub band: Band<'a>,
    pub columns: &'a LongColumns<'a>,
    /// The real numbers in each column.
    length: usize,
}

impl CentredBand<'_> {
    /// Fills a panel for each eight `lanes` with their columns' rows from `first` on, centred and
    /// times their `scale`. There can be up to [`MOST_PANELS`].
    pub fn pack(
        &self,
        backend: Backend,
        first: usize,
        lanes: &[[usize; DOUBLES]],
        scale: impl Fn(usize) -> f64,
        panels: &mut [Doubles],
    ) {
        let LongColumns { layout, centres, .. } = self.columns;
        let mut changes = [ColumnShift::NONE; MOST_PANELS];
        for (change, columns) in changes.iter_mut().zip(lanes) {
            let centres = columns.map(|at| centres[at]);
            let parts = |values: [Complex64; DOUBLES]| [values.map(|z| z.re), values.map(|z| z.im)];
            *change = ColumnShift {
                units: centres.map(|centre| times_power_of_two(1.0, -centre.exponent)),
                origins: parts(centres.map(|centre| centre.origin)),
                means: parts(centres.map(|centre| centre.mean)),
                scales: columns.map(&scale),
            };
        }
        // Adjacent panels share cache lines, of which only a few stay if rows lie far apart.
        let length = panels.len() / lanes.len();
        for steps in spans(length, if lanes.len() > 1 { 128 } else { length }) {
            let top = first + steps.start / layout.parts();
            for ((panel, columns), change) in panels.chunks_mut(length).zip(lanes).zip(&changes) {
                self.band.pack_moved(
                    backend,
                    top,
                    columns,
                    *layout,
                    change,
                    &mut panel[steps.clone()],
                );
            }
        }
    }
}

/// A band whose columns each have a scale. The tile and the screen take it as they take any set of
/// short columns.
pub(super) struct ScaledBand<'a> {
    pub band: CentredBand<'a>,
    pub scales: &'a [f64],
}

impl Packable for ScaledBand<'_> {
    fn is_complex(&self) -> bool {
        self.band.columns.layout.parts() == 2
    }

    fn mode_lengths(&self) -> &[usize] {
        std::slice::from_ref(&self.band.length)
    }

    fn pack_lanes(
        &self,
        backend: Backend,
        _mode: usize,
        lanes: &[[usize; DOUBLES]],
        panels: &mut [Doubles],
    ) {
        let groups =
            lanes.chunks(MOST_PANELS).zip(panels.chunks_mut(MOST_PANELS * self.band.length));
        for (lanes, panels) in groups {
            self.band.pack(backend, 0, lanes, |at| self.scales[at], panels);
        }
    }
}

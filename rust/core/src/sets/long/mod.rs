//! Long columns, which are never copied whole. They are read where they lie, in bands of rows, and
//! centred on the way.
//!
//! A band is a set of short columns in its own right, so the tile and the screen take it as they
//! take any other. A correlation is the sum of the bands' correlations, each weighted by the shares
//! of the two columns' norms that lie in its band.

mod measure;
mod mixed;
pub(crate) mod pairs;
pub(crate) mod product;

use std::ops::Range;

use num_complex::Complex64;

use super::band::{Band, Move};
use super::magnitude::times_power_of_two;
use super::metric::Centre;
use super::sparse::SparseColumns;
use crate::error::Result;
use crate::input::Numbers;
use crate::kernel::pack::Layout;
use crate::kernel::simd::{Backend, DOUBLES, Doubles};
use crate::runtime::context::{Context, spans};
use crate::runtime::memory::filled;

pub(crate) struct LongColumns<'a> {
    numbers: Numbers<'a>,
    layout: Layout,
    /// The rows of a band.
    height: usize,
    pub centres: Vec<Centre>,
    /// Band by band, the norm of each centred column.
    band_norms: Vec<f64>,
    /// The non-zeros, if these are sparse columns that face dense ones. `band_norms` is then empty.
    non_zeros: Option<SparseColumns>,
}

impl<'a> LongColumns<'a> {
    /// Real columns whose `non_zeros` have been read already.
    pub fn of_sparse(numbers: Numbers<'a>, mut non_zeros: SparseColumns, height: usize) -> Self {
        let (centres, layout) = (std::mem::take(&mut non_zeros.centres), Layout::Real);
        let non_zeros = Some(non_zeros);
        Self { numbers, layout, height, centres, band_norms: Vec::new(), non_zeros }
    }

    pub fn has_non_zeros(&self) -> bool {
        self.non_zeros.is_some()
    }

    /// The rows of each band.
    pub fn spans(&self) -> impl ExactSizeIterator<Item = Range<usize>> + use<> {
        spans(self.numbers.dim().0, self.height)
    }

    pub fn is_streamed(&self) -> bool {
        matches!(self.numbers, Numbers::Streamed(_))
    }

    fn band(&self, rows: Range<usize>) -> Result<CentredBand<'_>> {
        Ok(CentredBand { band: Band::new(self.numbers, rows)?, long: self })
    }

    /// One column, centred but not scaled. This is slow, as it reads every row.
    pub fn column(&self, context: Context, at: usize) -> Result<Vec<f64>> {
        let parts = self.layout.parts();
        let mut values = filled(0.0, self.numbers.dim().0 * parts)?;
        let mut panel = filled([0.0; DOUBLES], self.height * parts)?;
        for (rows, out) in self.spans().zip(values.chunks_mut(panel.len())) {
            context.check()?;
            let panel = &mut panel[..out.len()];
            self.band(rows)?.pack(context.backend, (0, &[[at; DOUBLES]]), |_| 1.0, panel);
            out.iter_mut().zip(panel).for_each(|(out, step)| *out = step[0]);
        }
        Ok(values)
    }
}

pub(crate) struct CentredBand<'a> {
    band: Band<'a>,
    long: &'a LongColumns<'a>,
}

impl CentredBand<'_> {
    /// Fills a panel for each eight `columns` with their rows from `first` on, centred and times
    /// their `scale`.
    pub fn pack<const PANELS: usize>(
        &self,
        backend: Backend,
        (first, columns): (usize, &[[usize; DOUBLES]; PANELS]),
        scale: impl Fn(usize) -> f64,
        panels: &mut [Doubles],
    ) {
        let (LongColumns { layout, centres, .. }, length) = (self.long, panels.len() / PANELS);
        let changes = columns.map(|columns| {
            let centres = columns.map(|at| centres[at]);
            let parts = |values: [Complex64; DOUBLES]| [values.map(|z| z.re), values.map(|z| z.im)];
            Move {
                units: centres.map(|own| times_power_of_two(1.0, -own.exponent)),
                origins: parts(centres.map(|own| own.origin)),
                means: parts(centres.map(|own| own.mean)),
                scales: columns.map(&scale),
            }
        });
        // Adjacent panels share cache lines, of which only a few stay if rows lie far apart.
        for steps in spans(length, if PANELS > 1 { 128 } else { length }) {
            for ((panel, columns), change) in panels.chunks_mut(length).zip(columns).zip(&changes) {
                let rows = (first + steps.start / layout.parts(), columns);
                self.band.pack_moved(backend, rows, *layout, change, &mut panel[steps.clone()]);
            }
        }
    }
}

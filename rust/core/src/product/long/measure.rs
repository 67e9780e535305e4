//! The means and norms of long columns, in one read.

use std::array::from_fn;

use num_complex::Complex64;

use super::columns::{CentredBand, LongColumns, MOST_PANELS};
use crate::error::{Error, Place, Result};
use crate::input::Metric;
use crate::kernel::simd::{DOUBLES, Doubles, Floats, Simd, Vector, dispatch};
use crate::product::band::{Band, lanes_from};
use crate::product::magnitude::times_power_of_two;
use crate::product::measure::{Measure, SAFE_NORMS, SAFE_SQUARES};
use crate::runtime::context::Context;
use crate::runtime::memory::{Buffer, collect, filled, filled_table};

/// The panels that are read together: two cache lines of each row of `f32`.
const PANELS: usize = MOST_PANELS;

/// What one band holds of one column, once its origin is taken off.
#[derive(Clone, Copy, Default)]
struct Share {
    /// Zero unless columns are centred.
    mean: Complex64,
    /// Around that mean.
    squares: f64,
    /// The largest size of a real or an imaginary part.
    largest: f64,
}

/// What a read of long columns finds.
pub(super) struct Measured {
    pub measures: Vec<Measure>,
    /// Band by band, the norm of each centred column.
    pub band_norms: Vec<f64>,
}

/// Checks and measures `columns`, and sets their centres. `metric` must not be Spearman's.
pub(super) fn measure(
    context: Context,
    columns: &mut LongColumns,
    metric: Metric,
    place: Place,
) -> Result<Measured> {
    // Columns that are too large or too small to square are in range the second time.
    loop {
        let shares = columns.read_shares(context, metric == Metric::Pearson, place)?;
        if let Some(measured) = columns.add_up(&shares)? {
            return Ok(measured);
        }
    }
}

impl LongColumns<'_> {
    /// Band by band, each column's share.
    fn read_shares(&mut self, context: Context, centres: bool, place: Place) -> Result<Vec<Share>> {
        let (count, parts) = (self.centres.len(), self.layout.parts());
        let mut shares = filled_table(Share::default(), self.spans().len(), count)?;
        for (rows, shares) in self.spans().zip(shares.chunks_mut(count)) {
            let band = Band::new(self.numbers, rows.clone())?;
            if rows.start == 0 && centres {
                self.take_origins(context, &band);
            }
            let band = self.centred(band, rows.len());
            let context = context.for_work((rows.len() * count) as f64);
            // Adjacent columns may share cache lines, so one thread takes many.
            let width = PANELS * DOUBLES * (count / 512).clamp(1, 8);
            context.for_each(
                shares.chunks_mut(width).enumerate(),
                |panels: &mut Buffer<Doubles>, (job, shares)| {
                    let panels = panels.reuse(PANELS * rows.len() * parts)?;
                    for (at, shares) in shares.chunks_mut(PANELS * DOUBLES).enumerate() {
                        let corner = (rows.start, job * width + at * PANELS * DOUBLES);
                        band.measure(context, place, corner, centres, panels, shares)?;
                    }
                    Ok(())
                },
            )?;
            context.report(rows.end, self.numbers.dim().0)?;
        }
        Ok(shares)
    }

    /// Takes each column's origin from the first row of `band`.
    fn take_origins(&mut self, context: Context, band: &Band) {
        let (count, mut row) = (self.centres.len(), [[0.0; DOUBLES]; 2]);
        for (at, centres) in self.centres.chunks_mut(DOUBLES).enumerate() {
            let lanes = lanes_from(at * DOUBLES, count);
            band.pack(context.backend, 0, &lanes, self.layout, &mut row[..self.layout.parts()]);
            for (lane, centre) in centres.iter_mut().enumerate() {
                let unit = times_power_of_two(1.0, -centre.exponent);
                centre.origin = Complex64::new(row[0][lane], row[1][lane]) * unit;
            }
        }
    }

    /// `None` if a column is out of range, which then has a new exponent.
    fn add_up(&mut self, shares: &[Share]) -> Result<Option<Measured>> {
        let ((rows, count), mut is_in_range) = (self.numbers.dim(), true);
        let heights = collect(self.spans().map(|span| span.len() as f64))?;
        let mut measures = filled(Measure::default(), count)?;
        let mut band_norms = filled(0.0, shares.len())?;
        let mut means = filled(Complex64::ZERO, count)?;
        for (at, centre) in self.centres.iter_mut().enumerate() {
            let bands = || shares[at..].iter().step_by(count).zip(&heights);
            let mean =
                bands().map(|(share, height)| share.mean * height).sum::<Complex64>() / rows as f64;
            let mut centred = 0.0;
            for ((share, height), norm) in bands().zip(band_norms[at..].iter_mut().step_by(count)) {
                let squares = share.squares + height * (share.mean - mean).norm_sqr();
                (*norm, centred) = (squares.sqrt(), centred + squares);
            }
            let norm = centred.sqrt().hypot((rows as f64).sqrt() * (centre.origin + mean).norm());
            let spread = bands().fold(0.0, |largest, (share, _)| share.largest.max(largest));
            let is_safe = (spread == 0.0 || SAFE_SQUARES.contains(&centred))
                && (norm == 0.0 || SAFE_NORMS.contains(&norm));
            if centre.exponent == 0 && !is_safe {
                centre.exponent = centre.exponent_for(spread);
                is_in_range &= centre.exponent == 0;
            }
            let scale = if centred > 0.0 { centred.sqrt().recip() } else { 0.0 };
            measures[at] = Measure { scale, norm, exponent: centre.exponent, key: 0.0 };
            means[at] = mean;
        }
        for (centre, mean) in self.centres.iter_mut().zip(means).filter(|_| is_in_range) {
            // From an origin far out among its values, all the others would lose digits.
            let origin = centre.origin + mean;
            (centre.origin, centre.mean) = (origin, mean - (origin - centre.origin));
        }
        Ok(is_in_range.then_some(Measured { measures, band_norms }))
    }
}

impl CentredBand<'_> {
    /// Fills the `shares` of up to [`PANELS`] panels, from this row and column of the matrix on.
    fn measure(
        &self,
        context: Context,
        place: Place,
        (top, left): (usize, usize),
        centres: bool,
        panels: &mut [Doubles],
        shares: &mut [Share],
    ) -> Result<()> {
        let (count, layout) = (self.columns.centres.len(), self.columns.layout);
        let lanes: [_; PANELS] = from_fn(|at| lanes_from(left + at * DOUBLES, count));
        // A narrow matrix fills only some of the panels.
        let (lanes, length) = (&lanes[..shares.len().div_ceil(DOUBLES)], panels.len() / PANELS);
        self.pack(context.backend, 0, lanes, |_| 1.0, &mut panels[..lanes.len() * length]);
        let panels = panels.chunks_mut(length).zip(lanes);
        for ((panel, lanes), shares) in panels.zip(shares.chunks_mut(DOUBLES)) {
            let found =
                dispatch!(context.backend, |simd| shares_of(simd, panel, layout.parts(), centres));
            shares.copy_from_slice(&found[..shares.len()]);
            for lane in (0..shares.len()).filter(|&lane| !found[lane].squares.is_finite()) {
                self.band.pack(context.backend, 0, lanes, layout, panel);
                if let Some(step) = panel.iter().position(|step| !step[lane].is_finite()) {
                    return Err(Error::NotFinite {
                        place,
                        row: top + step / layout.parts(),
                        column: lanes[lane],
                    });
                }
            }
        }
        Ok(())
    }
}

#[inline(always)]
fn shares_of<S: Simd>(simd: S, panel: &[Doubles], parts: usize, centres: bool) -> [Share; DOUBLES] {
    // Sums go in pieces, which keeps their rounding errors small.
    let (zero, pieces) = (simd.double(0.0), panel.chunks(256));
    let (mut means, mut squares, mut largest) = ([zero; 2], zero, zero);
    for piece in pieces.clone().filter(|_| centres) {
        let (mut even, mut odd) = (zero, zero);
        for &step in piece {
            (even, odd) = (odd, even + simd.doubles(step));
        }
        means = if parts == 2 {
            [means[0] + even, means[1] + odd]
        } else {
            [means[0] + (even + odd), zero]
        };
    }
    let height = simd.double((panel.len() / parts) as f64);
    let means = [means[0] / height, means[1] / height];
    for piece in pieces {
        let (mut sums, mut turn) = ([zero; 2], [means[0], means[parts - 1]]);
        for &step in piece {
            let (value, moved) = (simd.doubles(step), simd.doubles(step) - turn[0]);
            (sums, turn) = ([sums[1], moved.mul_add(moved, sums[0])], [turn[1], turn[0]]);
            largest = largest.max(value.abs());
        }
        squares = squares + (sums[0] + sums[1]);
    }
    let (re, im, squares, largest) =
        (means[0].lanes(), means[1].lanes(), squares.lanes(), largest.lanes());
    from_fn(|l| Share {
        mean: Complex64::new(re[l], im[l]),
        squares: squares[l],
        largest: largest[l],
    })
}

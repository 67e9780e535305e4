//! Two sets of contiguous columns, of which any pair or subset can be multiplied on its own.

use num_complex::Complex64;

use super::set::DenseSet;
use crate::error::Result;
use crate::kernel::simd::Backend;
use crate::product::magnitude::Magnitude;
use crate::product::measure::CommonUnit;
use crate::product::packed::{self, product_nanoseconds};
use crate::product::reduction::{Reduction, Sweep};
use crate::product::screen::quantise::MOST_LENGTH;
use crate::product::similarity::{SMALL_GAP, Sign, gap_from_residual};
use crate::runtime::context::Context;

/// Two dense sets as the rows and the columns of a matrix of similarities.
#[derive(Clone, Copy)]
pub(crate) struct DensePair<'a> {
    pub rows: &'a DenseSet<'a>,
    pub columns: &'a DenseSet<'a>,
    pub sign: Sign,
}

impl<'a> DensePair<'a> {
    /// The rows and the columns that are not dead.
    pub fn live(self) -> (&'a [usize], &'a [usize]) {
        (&self.rows.live, &self.columns.live)
    }

    /// The transposed matrix, as similarity is symmetric.
    pub fn flipped(self) -> Self {
        Self { rows: self.columns, columns: self.rows, ..self }
    }

    /// The number of live pairs, by which a search measures its progress.
    pub fn pairs(&self) -> f64 {
        self.rows.live.len() as f64 * self.columns.live.len() as f64
    }

    /// Whether the screen's bound holds for these sets.
    pub fn can_screen(&self) -> bool {
        self.rows.compared_modes() == 1
            && self.rows.length() <= MOST_LENGTH
            && u32::try_from(self.rows.count().max(self.columns.count())).is_ok()
    }

    /// About how long one core takes over one [`gap`](Self::gap).
    pub fn gap_nanoseconds(&self) -> f64 {
        30.0 + 0.4 * self.rows.length() as f64
    }

    /// About how long one core takes to [`reduce`](Self::reduce) a matrix of this `shape`.
    pub fn product_nanoseconds(&self, backend: Backend, shape: (usize, usize)) -> f64 {
        product_nanoseconds(backend, self.rows.length(), self.rows.complex, shape)
    }

    /// As [`Product::reduce`](crate::product::Product::reduce).
    pub fn reduce<R: Reduction>(
        &self,
        context: Context,
        reduction: &R,
        sweep: Sweep<R::Kept>,
    ) -> Result<()> {
        packed::reduce(context, [self.rows, self.columns], reduction, sweep)
    }

    pub fn correlation(&self, backend: Backend, row: usize, column: usize) -> Complex64 {
        (0..self.rows.compared_modes())
            .map(|mode| self.cosine(backend, mode, (row, column)))
            .product()
    }

    /// One minus the similarity of two live components, accurate near zero too.
    pub fn gap(&self, backend: Backend, row: usize, column: usize) -> f64 {
        self.gap_of(backend, (row, column), self.correlation(backend, row, column))
    }

    /// The [`gap`](Self::gap) of a pair whose `correlation` is known.
    #[inline]
    pub fn gap_of(&self, backend: Backend, pair: (usize, usize), correlation: Complex64) -> f64 {
        let rough = 1.0 - self.sign.similarity(correlation);
        if rough >= SMALL_GAP {
            return rough;
        }
        let gap = self.small_gap(backend, pair, correlation);
        match self.sign {
            Sign::Ignored => gap,
            Sign::Kept => gap + Sign::cost_of_phase(correlation),
        }
    }

    /// One minus the absolute value of a close pair's `correlation`, with its relative accuracy.
    pub(super) fn small_gap(
        &self,
        backend: Backend,
        pair: (usize, usize),
        correlation: Complex64,
    ) -> f64 {
        let (modes, mut gap) = (self.rows.compared_modes(), 0.0);
        for mode in 0..modes {
            let cosine = if modes == 1 { correlation } else { self.cosine(backend, mode, pair) };
            let scales = self.scales(mode, pair);
            let factor = cosine * (scales[0] / scales[1]);
            let residual =
                self.rows.modes[mode].residual(backend, &self.columns.modes[mode], pair, factor);
            gap += (1.0 - gap) * gap_from_residual(residual, scales, cosine);
        }
        gap
    }

    /// The distance between two plain columns, from their differences.
    pub(super) fn distance(&self, backend: Backend, pair: (usize, usize)) -> Magnitude {
        let unit =
            CommonUnit::of([&self.rows.measures(0)[pair.0], &self.columns.measures(0)[pair.1]]);
        let distance =
            self.rows.modes[0].distance(backend, &self.columns.modes[0], pair, unit.factors);
        Magnitude::of_any(distance, unit.exponent)
    }

    /// A pair's correlation in one mode. That of the first includes the weights' signs or phases.
    pub fn cosine(&self, backend: Backend, mode: usize, pair: (usize, usize)) -> Complex64 {
        let scales = self.scales(mode, pair);
        self.rows.modes[mode].dot(backend, &self.columns.modes[mode], pair)
            * (scales[0] * scales[1])
    }

    fn scales(&self, mode: usize, (row, column): (usize, usize)) -> [f64; 2] {
        [self.rows.measures(mode)[row].scale, self.columns.measures(mode)[column].scale]
    }
}

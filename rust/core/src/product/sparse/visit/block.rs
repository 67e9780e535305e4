//! Some partners of one component, on their way to a reduction.

use num_complex::Complex64;

use crate::kernel::simd::{DOUBLES, Doubles};
use crate::product::reduction::{PairBlock, Placement};
use crate::product::side::Side;
use crate::product::sparse::sums::GROUP;
use crate::product::sparse::sweep::SideSweep;

/// It has room for a group of partners.
pub(super) struct Block {
    pub partners: [usize; GROUP],
    /// Laid out as a [`PairBlock`] of one row, or of one column.
    correlations: [Doubles; 2 * GROUP],
}

impl Default for Block {
    fn default() -> Self {
        Self { partners: [0; GROUP], correlations: [[0.0; DOUBLES]; 2 * GROUP] }
    }
}

impl Block {
    /// Puts a partner in some `place`.
    #[inline(always)]
    pub fn write(
        &mut self,
        sweep: &SideSweep,
        place: usize,
        partner: usize,
        correlation: Complex64,
    ) {
        self.partners[place] = partner;
        let values = &mut self.correlations;
        if sweep.side == Side::Rows {
            let values = values.as_flattened_mut();
            (values[place], values[GROUP + place]) = (correlation.re, correlation.im);
        } else if sweep.set.complex {
            // The partner is the row here, so the correlation is the conjugate.
            (values[2 * place][0], values[2 * place + 1][0]) = (correlation.re, -correlation.im);
        } else {
            values[place][0] = correlation.re;
        }
    }

    /// The first `count` partners of a `component`, as a reduction takes them.
    #[inline(always)]
    pub fn pairs<'a>(
        &'a self,
        sweep: &SideSweep,
        component: &'a [usize; 1],
        count: usize,
        first_column: usize,
    ) -> PairBlock<'a> {
        let (component, partners) = (&component[..], &self.partners[..count]);
        let (rows, columns, stride) = match sweep.side {
            Side::Rows => (component, partners, GROUP / DOUBLES),
            Side::Columns => (partners, component, 1),
        };
        let at = Placement { rows, columns, first_column, met: [1.0; 2] };
        PairBlock { at, complex: sweep.set.complex, values: &self.correlations, stride }
    }
}

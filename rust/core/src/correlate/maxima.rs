//! The sink that keeps the largest similarity of every row and column.

use super::best::{Best, Sign, TIE};
use super::tile::Sink;
use crate::error::Result;
use crate::memory::reserve;
use crate::simd::{DOUBLES, Floats, Simd, Vector, largest, set_bits};

/// The running maxima of one side.
#[derive(Default)]
struct Leaders {
    similarities: Vec<f64>,
    partners: Vec<usize>,
}

impl Leaders {
    fn reset(&mut self, lanes: usize) -> Result<()> {
        let lanes = lanes.next_multiple_of(DOUBLES);
        self.similarities.clear();
        self.partners.clear();
        reserve(&mut self.similarities, lanes)?;
        reserve(&mut self.partners, lanes)?;
        self.similarities.resize(lanes, NO_SIMILARITY);
        self.partners.resize(lanes, Best::NONE.partner);
        Ok(())
    }

    fn best(&self, at: usize) -> Best {
        let (partner, gap) = (self.partners[at], 1.0 - self.similarities[at]);
        if partner == Best::NONE.partner { Best::NONE } else { Best { partner, gap } }
    }
}

/// Lower than any similarity; an entry must beat it to count.
pub(crate) const NO_SIMILARITY: f64 = -2.0;

/// Partners arrive in ascending order, so a later one takes over only if it wins by [`TIE`].
#[derive(Default)]
pub(crate) struct Maxima {
    rows: Leaders,
    columns: Leaders,
    sign: Sign,
    complex: bool,
    /// Where the block being multiplied starts among the column panels.
    pub first_panel: usize,
}

impl Maxima {
    pub fn reset(&mut self, shape: (usize, usize), sign: Sign, complex: bool) -> Result<()> {
        (self.sign, self.complex, self.first_panel) = (sign, complex, 0);
        self.rows.reset(shape.0 << usize::from(complex))?;
        self.columns.reset(shape.1)
    }

    pub fn of_row(&self, row: usize) -> Best {
        self.rows.best(row << usize::from(self.complex))
    }

    pub fn of_column(&self, column: usize) -> Best {
        self.columns.best(column)
    }

    /// The similarities for a tile's sums. Of a complex row's two lanes, the first gets it.
    #[inline(always)]
    pub fn similarities<S: Simd, const ROWS: usize>(
        &self,
        simd: S,
        mut sums: [S::F64; ROWS],
    ) -> [S::F64; ROWS] {
        if self.complex {
            for [re, im] in sums.as_chunks_mut().0 {
                if self.sign == Sign::Ignored {
                    *re = re.mul_add(*re, *im * *im).sqrt();
                }
                *im = simd.double(NO_SIMILARITY);
            }
        } else if self.sign == Sign::Ignored {
            for sum in &mut sums {
                *sum = sum.abs();
            }
        }
        sums
    }

    #[inline(always)]
    pub fn offer<S: Simd, const ROWS: usize>(
        &mut self,
        simd: S,
        row: usize,
        panel: usize,
        similarities: [S::F64; ROWS],
    ) {
        let column = (self.first_panel + panel) * DOUBLES;
        let row_leaders = &mut self.rows.similarities[row..][..ROWS];
        let column_leaders = &mut self.columns.similarities.as_chunks_mut().0[column / DOUBLES];
        let (mut highest, mut lead) = (similarities[0], simd.double(NO_SIMILARITY));
        for at in 0..ROWS {
            highest = highest.max(similarities[at]);
            lead = lead.max(similarities[at] - simd.double(row_leaders[at]));
        }
        let tie = simd.double(TIE);
        let column_lead = highest - simd.doubles(*column_leaders);
        if lead.max(column_lead).at_least(tie) == 0 {
            return;
        }

        let mut winners = column_lead.at_least(tie);
        for at in 0..ROWS {
            let lanes = similarities[at].lanes();
            let won = winners & similarities[at].at_least(highest - tie);
            winners &= !won;
            for lane in set_bits(won) {
                column_leaders[lane] = lanes[lane];
                self.columns.partners[column + lane] = (row + at) >> usize::from(self.complex);
            }
            if (similarities[at] - simd.double(row_leaders[at])).at_least(tie) != 0 {
                let tied = similarities[at].at_least(simd.double(largest(lanes) - TIE));
                let lane = tied.trailing_zeros() as usize;
                (row_leaders[at], self.rows.partners[row + at]) = (lanes[lane], column + lane);
            }
        }
    }
}

impl<S: Simd> Sink<S, S::F64> for Maxima {
    #[inline(always)]
    fn start(&self, simd: S, _: usize) -> S::F64 {
        simd.double(0.0)
    }

    #[inline(always)]
    fn take<const ROWS: usize>(&mut self, simd: S, row: usize, panel: usize, sums: [S::F64; ROWS]) {
        self.offer(simd, row, panel, self.similarities(simd, sums));
    }
}

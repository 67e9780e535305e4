//! The sink that keeps the largest similarity of every row and column.

use crate::error::Result;
use crate::kernel::simd::{DOUBLES, Doubles, Floats, Simd, Vector, largest, smallest};
use crate::kernel::tile::Sink;
use crate::runtime::memory::Buffer;
use crate::sets::best::{Best, Sign, TIE};

/// For each lane, the largest similarity so far and where it was found. The place is a float, so
/// that vectors can select it: new maxima are too frequent for a branch.
type Lanes = [Doubles; 2];

#[inline(always)]
fn enter<S: Simd>(
    simd: S,
    [best, places]: [S::F64; 2],
    similarity: S::F64,
    place: S::F64,
) -> [S::F64; 2] {
    let lead = similarity - simd.double(TIE);
    [best.if_less(lead, similarity, best), best.if_less(lead, place, places)]
}

fn best(similarity: f64, partner: f64) -> Best {
    if similarity == NO_SIMILARITY {
        return Best::NONE;
    }
    Best { partner: partner as usize, gap: 1.0 - similarity }
}

/// Lower than any similarity; an entry must beat it to count.
pub(crate) const NO_SIMILARITY: f64 = -2.0;

/// Partners arrive in ascending order, so a later one takes over only if it wins by [`TIE`].
#[derive(Default)]
pub(crate) struct Maxima {
    /// For each row, with a lane for each lane of the column panels.
    rows: Buffer<Lanes>,
    /// For each column panel.
    columns: Buffer<Lanes>,
    sign: Sign,
    complex: bool,
    /// Where the block being multiplied starts among the column panels.
    pub first_panel: usize,
}

impl Maxima {
    pub fn reset(&mut self, shape: (usize, usize), sign: Sign, complex: bool) -> Result<()> {
        (self.sign, self.complex, self.first_panel) = (sign, complex, 0);
        let none = [[NO_SIMILARITY; DOUBLES]; 2];
        self.rows.reuse((shape.0 << usize::from(complex)).next_multiple_of(DOUBLES))?.fill(none);
        self.columns.reuse(shape.1.div_ceil(DOUBLES))?.fill(none);
        Ok(())
    }

    #[inline(always)]
    pub fn of_row<S: Simd>(&self, simd: S, row: usize) -> Best {
        let [similarities, partners] = self.rows[row << usize::from(self.complex)];
        let tied = simd.double(largest(similarities) - TIE);
        let beaten = simd.double(f64::INFINITY);
        let partner = smallest(
            simd.doubles(similarities).if_less(tied, beaten, simd.doubles(partners)).lanes(),
        );
        best(similarities[partner as usize % DOUBLES], partner)
    }

    #[inline]
    pub fn of_column(&self, column: usize) -> Best {
        let [similarities, partners] = &self.columns[column / DOUBLES];
        best(similarities[column % DOUBLES], partners[column % DOUBLES])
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
        let panel = self.first_panel + panel;
        let numbers = simd.doubles(std::array::from_fn(|lane| lane as f64));
        let columns = numbers + simd.double((panel * DOUBLES) as f64);
        // Only the first of a complex row's two lanes can win, so the second's place is unused.
        let step = simd.double(if self.complex { 0.5 } else { 1.0 });
        let mut place = simd.double(row as f64) * step;

        let (of_rows, of_columns) = (&mut self.rows[row..][..ROWS], &mut self.columns[panel]);
        let mut column = [simd.doubles(of_columns[0]), simd.doubles(of_columns[1])];
        for at in 0..ROWS {
            let row = [simd.doubles(of_rows[at][0]), simd.doubles(of_rows[at][1])];
            let row = enter(simd, row, similarities[at], columns);
            of_rows[at] = [row[0].lanes(), row[1].lanes()];
            (column, place) = (enter(simd, column, similarities[at], place), place + step);
        }
        *of_columns = [column[0].lanes(), column[1].lanes()];
    }
}

impl<S: Simd> Sink<S, S::F64> for Maxima {
    #[inline(always)]
    fn take<const ROWS: usize>(&mut self, simd: S, row: usize, panel: usize, sums: [S::F64; ROWS]) {
        self.offer(simd, row, panel, self.similarities(simd, sums));
    }
}

//! Best partners for few columns, tiny or tall, in one read of the caller's matrices.
//!
//! The whole product fits in cache, so bands of rows are multiplied as they come, their norms
//! are summed on the way, and the scaling waits until the end.

use std::ops::Range;
use std::sync::Mutex;

use ndarray::Axis;

use crate::error::Result;
use crate::input::{Matrix, with_view};
use crate::kernel::block::Block;
use crate::kernel::pack::{Layout, pack_matrix};
use crate::kernel::prefetch::Upcoming;
use crate::kernel::simd::{DOUBLES, Doubles, Floats, Simd, Vector, dispatch};
use crate::kernel::tile::{Panels, Sink};
use crate::runtime::context::{Context, Stage, lock, spans};
use crate::runtime::memory::Buffer;
use crate::search::dense::maxima::{Maxima, NO_SIMILARITY};
use crate::sets::best::{Bests, Sign};
use crate::sets::reader::SAFE_SQUARES;

/// Multiplications in one thread's job. Fixed, so that rounding does not depend on the threads.
const JOB_SIZE: usize = 1 << 22;

#[derive(Clone, Copy)]
struct MatrixPair<'a> {
    a: Matrix<'a>,
    b: Matrix<'a>,
    layouts: (Layout, Layout),
    panels: (usize, usize),
}

impl<'a> MatrixPair<'a> {
    fn new(a: Matrix<'a>, b: Matrix<'a>) -> Self {
        let layouts = Layout::of_product(a.is_complex() || b.is_complex());
        let panels = (layouts.0.panels(a.dim().1), layouts.1.panels(b.dim().1));
        Self { a, b, layouts, panels }
    }

    /// Rows to pack at a time: few enough for the first-level cache, if the tile allows.
    fn band_height(&self) -> usize {
        (512 / (self.panels.0 + self.panels.1)).clamp(64, 128) / self.layouts.0.parts()
    }

    fn multiplications_per_row(&self) -> usize {
        // Reading a panel costs about as much as multiplying it with two others.
        (self.panels.0 + 2) * (self.panels.1 + 2) * DOUBLES * DOUBLES * self.layouts.0.parts()
    }
}

/// The unscaled product, and the squared norms of both sides' lanes, over some rows.
#[derive(Default)]
struct Sums {
    product: Block,
    squares: Vec<Doubles>,
    /// The band being multiplied.
    packed: Buffer<Doubles>,
}

impl Sums {
    fn compute(
        &mut self,
        context: Context,
        operands: MatrixPair,
        rows: Range<usize>,
    ) -> Result<()> {
        let MatrixPair { a, b, layouts, panels } = operands;
        let backend = context.backend;
        self.squares.clear();
        self.squares.resize(panels.0 + panels.1, [0.0; DOUBLES]);
        let height = rows.len().div_ceil(rows.len().div_ceil(operands.band_height()));
        let widths = (a.dim().1 * layouts.0.lanes(), b.dim().1);
        self.product.reset(widths.0, widths.1)?;
        let (mut upcoming, is_tall) = (Upcoming::default(), rows.len() < a.dim().0);
        for first in rows.clone().step_by(height) {
            let band =
                |first: usize| [a, b].map(|m| rows_of(m, first..rows.end.min(first + height)));
            let [a, b] = band(first);
            let length = a.dim().0 * layouts.0.parts();
            let vectors = self.packed.reuse((panels.0 + panels.1) * length)?;
            let (left, right) = vectors.split_at_mut(panels.0 * length);
            pack_matrix(backend, a, layouts.0, left);
            pack_matrix(backend, b, layouts.1, right);
            if is_tall && first + height < rows.end {
                upcoming.plan(band(first + height), panels.0 * panels.1);
            }
            let operand = |vectors, width| Panels { vectors, stride: length, length, width };
            let operands = (operand(left, widths.0), operand(right, widths.1));
            self.product.add_product(backend, operands, &mut upcoming);
            let panels = vectors.chunks_exact(length).zip(&mut self.squares);
            dispatch!(backend, |simd| for (panel, total) in panels {
                *total = (simd.doubles(*total) + sum_of_squares(simd, panel)).lanes();
            });
        }
        Ok(())
    }

    fn add(&mut self, other: &mut Self) {
        let own = self.product.sums().iter_mut().chain(&mut self.squares);
        for (sums, more) in own.zip(other.product.sums().iter().chain(&other.squares)) {
            *sums = std::array::from_fn(|lane| sums[lane] + more[lane]);
        }
    }
}

fn rows_of(matrix: Matrix, rows: Range<usize>) -> Matrix {
    if rows.len() == matrix.dim().0 {
        return matrix;
    }
    with_view!(matrix, |view| view.slice_axis_move(Axis(0), rows.into()).into())
}

#[inline(always)]
fn sum_of_squares<S: Simd>(simd: S, panel: &[Doubles]) -> S::F64 {
    let (mut ahead, mut behind) = (simd.double(0.0), simd.double(0.0));
    for &step in panel {
        let step = simd.doubles(step);
        (ahead, behind) = (step.mul_add(step, behind), ahead);
    }
    ahead + behind
}

/// Working memory that a caller can keep, so that a tiny call allocates nothing.
#[derive(Default)]
pub(crate) struct Direct {
    sums: Sums,
    /// For the jobs of a tall input. Fresh memory would cost as much as a short job.
    spare: Mutex<Vec<Sums>>,
    maxima: Maxima,
}

impl Direct {
    /// Fills `bests`, with gaps that are right only to rounding. Returns `false` if a column is
    /// not finite or is too large or small to square, or if all are dead.
    pub fn search(
        &mut self,
        context: Context,
        (a, b): (Matrix, Matrix),
        sign: Sign,
        bests: &mut Bests,
    ) -> Result<bool> {
        context.note(Stage::Direct);
        let operands = MatrixPair::new(a, b);
        self.sum(context, operands)?;

        let (row_scales, column_scales) = self.sums.squares.split_at_mut(operands.panels.0);
        let (row_scales, lanes) = (row_scales.as_flattened_mut(), operands.layouts.0.lanes());
        let live = (
            squares_to_scales(row_scales, a, lanes),
            squares_to_scales(column_scales.as_flattened_mut(), b, 1),
        );
        if !matches!(live, (Some(rows), Some(columns)) if rows || columns) {
            return Ok(false);
        }

        let shape = (a.dim().1, b.dim().1);
        self.maxima.reset(shape, sign, lanes == 2)?;
        let mut sink = Scaled { maxima: &mut self.maxima, row_scales, column_scales };
        bests.rows.clear();
        dispatch!(context.backend, |simd| {
            self.sums.product.replay(simd, &mut sink);
            for row in 0..shape.0 {
                bests.rows.push(sink.maxima.of_row(simd, row));
            }
        });
        bests.columns.clear();
        bests.columns.extend((0..shape.1).map(|column| self.maxima.of_column(column)));
        Ok(true)
    }

    fn sum(&mut self, context: Context, operands: MatrixPair) -> Result<()> {
        let (rows, per_row) = (operands.a.dim().0, operands.multiplications_per_row());
        // Each job has a product of its own to clear and add, which more bands make up for.
        let job_height = (JOB_SIZE / per_row).max((rows / 8).clamp(128, 1024));
        if rows <= job_height {
            return self.sums.compute(context, operands, 0..rows);
        }
        context.note(Stage::Tall);
        let compute = |(): &mut (), band: Range<usize>| {
            let (mut sums, share) =
                (lock(&self.spare).pop().unwrap_or_default(), band.len() as f64 / rows as f64);
            sums.compute(context, operands, band)?;
            context.advance(share).map(|()| sums)
        };
        // Adding in pairs, like carries in a binary counter, keeps the rounding error small.
        let (mut stack, mut count) = (Vec::<Sums>::new(), 0u64);
        let push = |mut sums: Sums| {
            for mut earlier in stack.drain(stack.len() - count.trailing_ones() as usize..).rev() {
                sums.add(&mut earlier);
                lock(&self.spare).push(earlier);
            }
            stack.push(sums);
            count += 1;
        };
        let jobs = spans(rows, rows.div_ceil(rows.div_ceil(job_height)));
        context.for_work(rows as f64 * per_row as f64 / 40.0).fold_in_order(jobs, compute, push)?;
        let total = stack.pop().expect("there was a job");
        let spare = &mut *lock(&self.spare);
        spare.push(std::mem::replace(&mut self.sums, total));
        stack.iter_mut().rev().for_each(|earlier| self.sums.add(earlier));
        spare.truncate(3);
        Ok(())
    }
}

/// Turns squared norms into their inverse roots, and into zero for dead and spare lanes.
/// Returns whether any column is live, or `None` if one is out of range.
#[inline]
fn squares_to_scales(squares: &mut [f64], matrix: Matrix, lanes: usize) -> Option<bool> {
    let (used, spare) = squares.split_at_mut(matrix.dim().1 * lanes);
    spare.fill(0.0);
    let mut any_live = false;
    for (lane, value) in used.iter_mut().enumerate() {
        if SAFE_SQUARES.contains(value) {
            (*value, any_live) = (value.sqrt().recip(), true);
        } else if *value != 0.0 || !is_zero(matrix, lane / lanes) {
            return None;
        }
    }
    Some(any_live)
}

/// Squares can vanish by underflow too.
#[cold]
fn is_zero(matrix: Matrix, column: usize) -> bool {
    with_view!(matrix, |view| view
        .column(column)
        .iter()
        .all(|&x| crate::input::Number::widen(x) == Default::default()))
}

/// Scales raw sums into correlations, and keeps lanes of scale zero from winning.
struct Scaled<'a> {
    maxima: &'a mut Maxima,
    row_scales: &'a [f64],
    column_scales: &'a [Doubles],
}

impl<S: Simd> Sink<S, S::F64> for Scaled<'_> {
    #[inline(always)]
    fn take<const ROWS: usize>(
        &mut self,
        simd: S,
        row: usize,
        panel: usize,
        mut sums: [S::F64; ROWS],
    ) {
        let mut scales = [simd.doubles(self.column_scales[panel]); ROWS];
        for at in 0..ROWS {
            scales[at] = scales[at] * simd.double(self.row_scales[row + at]);
            sums[at] = sums[at] * scales[at];
        }
        let mut similarities = self.maxima.similarities(simd, sums);
        for at in 0..ROWS {
            // Huge for any scale in range, and `NO_SIMILARITY` for a scale of zero.
            let cap = scales[at].mul_add(simd.double(1e300), simd.double(NO_SIMILARITY));
            similarities[at] = similarities[at].min(cap);
        }
        self.maxima.offer(simd, row, panel, similarities);
    }
}

//! One read of two matrices, which gives their unscaled product and the moments of their columns.
//!
//! The whole product fits in cache. So bands of rows are packed and multiplied as they come, and the
//! scaling waits until the end.

use std::ops::Range;

use ndarray::Axis;

use crate::error::Result;
use crate::input::{Matrix, with_view};
use crate::kernel::block::{Earlier, block_size, multiply_into};
use crate::kernel::pack::{Packing, pack_matrix};
use crate::kernel::prefetch::Upcoming;
use crate::kernel::simd::{DOUBLES, Doubles, Floats, Simd, Vector, dispatch};
use crate::kernel::tile::Panels;
use crate::runtime::context::{Context, Stage, spans};
use crate::runtime::memory::Buffer;
use crate::tuning::{self, MULTIPLICATIONS_PER_JOB, STEPS_PACKED_FROM_TALL_COLUMNS};

/// For each lane of a panel, the value that is taken off its even steps, and off its odd ones. They
/// differ only in complex columns.
pub(super) type Origins = [Doubles; 2];

/// Sums over each lane of a panel, once its origin is taken off.
#[derive(Clone, Copy, bytemuck::Pod, bytemuck::Zeroable)]
#[repr(C)]
pub(super) struct Moments {
    pub squares: Doubles,
    /// The sum of the absolute values. Unlike the squares, it is zero only if they all are.
    pub sizes: Doubles,
    /// The sums of the even steps and of the odd ones, if there are origins.
    pub sums: [Doubles; 2],
}

/// One of the two matrices, and how it is packed.
#[derive(Clone, Copy)]
pub(super) struct Operand<'a> {
    pub matrix: Matrix<'a>,
    pub layout: Packing,
    /// One for each panel, or none if the columns are not centred.
    pub origins: &'a [Origins],
}

impl Operand<'_> {
    pub fn lanes(&self) -> usize {
        self.matrix.dim().1 * self.layout.lanes()
    }

    pub fn panels(&self) -> usize {
        self.lanes().div_ceil(DOUBLES)
    }
}

/// The product, then the moments of the first matrix's panels, then those of the second's. They
/// share one buffer, so that the sums over two stretches of rows are added in one loop.
pub(super) struct Sums(pub Buffer<Doubles>);

/// The parts of [`Sums`].
pub(super) struct SumsMut<'a> {
    pub product: &'a mut [Doubles],
    pub moments: [&'a mut [Moments]; 2],
}

impl Sums {
    /// The sums over all the rows of two matrices.
    pub fn of(context: Context, operands: [Operand; 2]) -> Result<Self> {
        let (rows, count) = operands[0].matrix.dim();
        let panels = operands.map(|operand| operand.panels());
        // Reading a panel costs about as much as multiplying it with two others.
        let work_per_row =
            (panels[0] + 2) * (panels[1] + 2) * DOUBLES * DOUBLES * operands[0].layout.parts();
        // Each job has a product of its own to add, which more rows make up for.
        let job_height = (MULTIPLICATIONS_PER_JOB / work_per_row).max((rows / 8).clamp(128, 1024));
        let nanoseconds = (count * operands[1].lanes()) as f64 * (rows + 16) as f64 / 40.0;
        if context.choose(Stage::Halves, tuning::splits_in_halves(rows, count, nanoseconds)) {
            Self::in_halves(context.for_work(nanoseconds), operands)
        } else if rows > job_height {
            let context = context.for_work(rows as f64 * work_per_row as f64 / 40.0);
            Self::in_stretches(context, operands, job_height)
        } else {
            Self::over_rows(context, operands, 0..rows)
        }
    }

    /// Room for the sums, with arbitrary values in it.
    fn allocate([first, second]: [Operand; 2]) -> Result<Self> {
        let vectors_per_panel = size_of::<Moments>() / size_of::<Doubles>();
        let moments = (first.panels() + second.panels()) * vectors_per_panel;
        Buffer::new(block_size(first.lanes(), second.lanes()) + moments, 1).map(Self)
    }

    pub fn split(&mut self, [first, second]: [Operand; 2]) -> SumsMut<'_> {
        let (product, moments) = self.0.split_at_mut(block_size(first.lanes(), second.lanes()));
        let (of_first, of_second) = bytemuck::cast_slice_mut(moments).split_at_mut(first.panels());
        SumsMut { product, moments: [of_first, of_second] }
    }

    fn over_rows(context: Context, operands: [Operand; 2], rows: Range<usize>) -> Result<Self> {
        let mut sums = Self::allocate(operands)?;
        sum_rows(context, operands, rows, sums.split(operands))?;
        Ok(sums)
    }

    /// Two threads share short columns by halves of the first matrix.
    fn in_halves(context: Context, operands @ [first, second]: [Operand; 2]) -> Result<Self> {
        context.note(Stage::Halves);
        let mut sums = Self::allocate(operands)?;
        let SumsMut { product, moments: [of_first, of_second] } = sums.split(operands);
        let half_panels = first.panels().div_ceil(2);
        let (rows, count) = first.matrix.dim();
        // Both halves read the second matrix, but only one measures it.
        let mut of_second = Some(of_second);
        let jobs = spans(count, half_panels * DOUBLES / first.layout.lanes())
            .zip(product.chunks_mut(half_panels * DOUBLES * second.panels()))
            .zip(of_first.chunks_mut(half_panels))
            .map(|((columns, product), of_half)| {
                let moments = [of_half, of_second.take().unwrap_or_default()];
                (columns, SumsMut { product, moments })
            });
        context.for_each(jobs, |(): &mut (), (columns, out)| {
            let first_panel = first.layout.panels(columns.start);
            let half = Operand {
                matrix: with_view!(first.matrix, |view| view
                    .slice_axis_move(Axis(1), columns.into())
                    .into()),
                origins: first.origins.get(first_panel..).unwrap_or_default(),
                ..first
            };
            sum_rows(context, [half, second], 0..rows, out)
        })?;
        Ok(sums)
    }

    /// Threads share tall columns by stretches of about `height` rows.
    fn in_stretches(context: Context, operands: [Operand; 2], height: usize) -> Result<Self> {
        context.note(Stage::Stretches);
        let rows = operands[0].matrix.dim().0;
        let compute = |(): &mut (), stretch: Range<usize>| {
            let sums = Self::over_rows(context, operands, stretch.clone())?;
            context.advance(stretch.len() as f64 / rows as f64)?;
            Ok(sums)
        };
        // Adding in pairs, like the carries of a binary counter, keeps the rounding error small.
        let (mut stack, mut stretches_done) = (Vec::<Self>::new(), 0u64);
        let push = |mut sums: Self| {
            let carries = stretches_done.trailing_ones() as usize;
            for earlier in stack.drain(stack.len() - carries..).rev() {
                sums.add(context, &earlier);
            }
            stack.push(sums);
            stretches_done += 1;
        };
        let stretches = spans(rows, rows.div_ceil(rows.div_ceil(height)));
        context.fold_in_order(stretches, compute, push)?;
        let mut total = stack.pop().expect("there was a stretch");
        stack.iter().rev().for_each(|earlier| total.add(context, earlier));
        Ok(total)
    }

    fn add(&mut self, context: Context, other: &Self) {
        dispatch!(context.backend, |simd| for (sum, &more) in self.0.iter_mut().zip(&*other.0) {
            *sum = (simd.doubles(*sum) + simd.doubles(more)).lanes();
        });
    }
}

/// Fills `out` with the sums over these `rows`. A side's moments may be left empty.
fn sum_rows(
    context: Context,
    operands: [Operand; 2],
    rows: Range<usize>,
    mut out: SumsMut,
) -> Result<()> {
    let (backend, parts) = (context.backend, operands[0].layout.parts());
    let panels = operands.map(|operand| operand.panels());
    let is_tall = rows.len() < operands[0].matrix.dim().0;
    let most_rows = steps_in_band(operands, is_tall) / parts;
    let height = rows.len().div_ceil(rows.len().div_ceil(most_rows));
    let band_at = |top: usize| {
        operands.map(|operand| rows_of(operand.matrix, top..rows.end.min(top + height)))
    };

    let mut packed = Buffer::<Doubles>::new(panels[0] + panels[1], height * parts)?;
    let mut upcoming = Upcoming::default();
    out.moments.iter_mut().for_each(|moments| moments.fill(bytemuck::Zeroable::zeroed()));
    for top in rows.clone().step_by(height) {
        let band = band_at(top);
        let length = band[0].dim().0 * parts;
        let (first, rest) = packed.split_at_mut(panels[0] * length);
        let second = &mut rest[..panels[1] * length];
        for (side, vectors) in [&mut *first, &mut *second].into_iter().enumerate() {
            pack_matrix(backend, band[side], operands[side].layout, vectors);
            if !operands[side].origins.is_empty() {
                let panels = vectors.chunks_exact_mut(length).zip(operands[side].origins);
                dispatch!(backend, |simd| for (at, (panel, origins)) in panels.enumerate() {
                    take_off_origins(simd, panel, origins, out.moments[side].get_mut(at));
                });
            }
        }
        if is_tall && top + height < rows.end {
            upcoming.plan(band_at(top + height), panels[0] * panels[1]);
        }
        let as_panels = |vectors, width| Panels { vectors, stride: length, length, width };
        multiply_into(
            backend,
            as_panels(first, operands[0].lanes()),
            as_panels(second, operands[1].lanes()),
            out.product,
            Earlier::at_step(top - rows.start),
            &mut upcoming,
        );
        // This comes last, as it gives the next band time to arrive from memory.
        dispatch!(backend, |simd| for (vectors, moments) in
            [&*first, &*second].into_iter().zip(&mut out.moments)
        {
            for (panel, moments) in vectors.chunks_exact(length).zip(&mut **moments) {
                add_squares(simd, panel, moments);
            }
        });
    }
    Ok(())
}

/// The most steps of length that are packed at a time. Tall matrices come from memory, not from a
/// cache, so what suits them depends on how they lie there.
fn steps_in_band(operands: [Operand; 2], is_tall: bool) -> usize {
    let panels = operands[0].panels() + operands[1].panels();
    let is_row_major =
        |operand: &Operand| with_view!(operand.matrix, |view| view.strides()[1] == 1);
    if !is_tall {
        tuning::steps_packed_in_place(panels)
    } else if operands.iter().all(is_row_major) {
        tuning::steps_packed_from_tall_rows(panels)
    } else {
        STEPS_PACKED_FROM_TALL_COLUMNS
    }
}

fn rows_of(matrix: Matrix, rows: Range<usize>) -> Matrix {
    if rows.len() == matrix.dim().0 {
        return matrix;
    }
    with_view!(matrix, |view| view.slice_axis_move(Axis(0), rows.into()).into())
}

/// Takes the `origins` off a panel, and adds what is left to the sums of any `moments`.
#[inline(always)]
fn take_off_origins<S: Simd>(
    simd: S,
    panel: &mut [Doubles],
    origins: &Origins,
    moments: Option<&mut Moments>,
) {
    let origins = [simd.doubles(origins[0]), simd.doubles(origins[1])];
    let mut sums = [simd.double(0.0); 2];
    let (pairs, last) = panel.as_chunks_mut::<2>();
    for pair in pairs {
        for at in 0..2 {
            let value = simd.doubles(pair[at]) - origins[at];
            (pair[at], sums[at]) = (value.lanes(), sums[at] + value);
        }
    }
    if let [step] = last {
        let value = simd.doubles(*step) - origins[0];
        (*step, sums[0]) = (value.lanes(), sums[0] + value);
    }
    if let Some(moments) = moments {
        for (total, sum) in moments.sums.iter_mut().zip(sums) {
            *total = (simd.doubles(*total) + sum).lanes();
        }
    }
}

/// Adds the squares and the sizes of a panel to its `moments`.
#[inline(always)]
fn add_squares<S: Simd>(simd: S, panel: &[Doubles], moments: &mut Moments) {
    // Four sums hide each other's latency.
    let (mut squares, mut sizes) = ([simd.double(0.0); 4], [simd.double(0.0); 4]);
    let (fours, rest) = panel.as_chunks::<4>();
    for four in fours {
        for at in 0..4 {
            let value = simd.doubles(four[at]);
            (squares[at], sizes[at]) = (value.mul_add(value, squares[at]), sizes[at] + value.abs());
        }
    }
    for &step in rest {
        let value = simd.doubles(step);
        (squares[0], sizes[0]) = (value.mul_add(value, squares[0]), sizes[0] + value.abs());
    }
    for (total, sums) in [(&mut moments.squares, squares), (&mut moments.sizes, sizes)] {
        *total = (simd.doubles(*total) + ((sums[0] + sums[1]) + (sums[2] + sums[3]))).lanes();
    }
}

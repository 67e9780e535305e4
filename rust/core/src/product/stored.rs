//! A matrix of correlations that is kept in memory, and can be reduced again at little cost.

use num_complex::Complex64;

use super::multiply::Detail;
use super::reduction::{Kept, Order, PairBlock, Placement, Reduction, Sweep};
use super::schedule::{Cuts, Job, for_each_block};
use super::similarity::SMALL_GAP;
use crate::error::Result;
use crate::kernel::simd::{Backend, DOUBLES, Doubles, Floats, Simd, Vector, dispatch, set_bits};
use crate::runtime::context::Context;
use crate::runtime::memory::{Buffer, collect};
use crate::tuning::{BLOCK_PANELS, MOST_STRIP_ROWS};

/// The correlations of all the components of two sets, with zeros for the dead ones.
pub(super) struct StoredProduct {
    /// Row by row, as in a [`PairBlock`]. The lanes past the last column hold no meaning.
    values: Buffer<Doubles>,
    shape: (usize, usize),
    complex: bool,
}

impl StoredProduct {
    /// `values` may be longer than the matrix.
    pub fn new(values: Buffer<Doubles>, shape: (usize, usize), complex: bool) -> Self {
        Self { values, shape, complex }
    }

    /// The sum of all that `send_terms` hands to the reduction that it is given.
    pub fn sum_of_terms(
        shape: (usize, usize),
        complex: bool,
        send_terms: impl for<'r> FnOnce(&AddTerms<'r>, Sweep<&'r mut [Doubles]>) -> Result<()>,
    ) -> Result<Self> {
        let row_size = shape.1.div_ceil(DOUBLES) << usize::from(complex);
        let mut values = Buffer::new(shape.0, row_size)?;
        values.fill([0.0; DOUBLES]);
        let (rows, columns) = (collect(0..shape.0)?, collect(0..shape.1)?);
        let mut kept = collect(values.chunks_mut(row_size))?;
        send_terms(
            &AddTerms(Default::default()),
            Sweep::new(&rows, &columns, Kept::for_rows(&mut kept)),
        )?;
        Ok(Self::new(values, shape, complex))
    }

    pub fn try_clone(&self) -> Result<Self> {
        let mut values = Buffer::new(self.values().len(), 1)?;
        values.copy_from_slice(self.values());
        Ok(Self { values, ..*self })
    }

    pub fn panels(&self) -> usize {
        self.shape.1.div_ceil(DOUBLES)
    }

    pub fn values(&self) -> &[Doubles] {
        &self.values[..(self.shape.0 << usize::from(self.complex)) * self.panels()]
    }

    pub fn values_mut(&mut self) -> &mut [Doubles] {
        let size = self.values().len();
        &mut self.values[..size]
    }

    #[inline(always)]
    pub fn correlation(&self, (row, column): (usize, usize)) -> Complex64 {
        let (values, width) = (self.values.as_flattened(), self.panels() * DOUBLES);
        let place = (row << usize::from(self.complex)) * width + column;
        Complex64::new(values[place], if self.complex { values[place + width] } else { 0.0 })
    }

    /// Multiplies each entry by its `factor`, of which a real matrix takes only the real part.
    pub fn multiply_by(&mut self, factor: impl Fn(usize, usize) -> Complex64) {
        let width = self.panels() * DOUBLES;
        for (row, column) in ndarray::indices(self.shape) {
            let product = self.correlation((row, column)) * factor(row, column);
            let place = (row << usize::from(self.complex)) * width + column;
            let values = self.values.as_flattened_mut();
            values[place] = product.re;
            if self.complex {
                values[place + width] = product.im;
            }
        }
    }

    /// Whether any pair whose `detail` is wanted may be close.
    pub fn has_close_pair(&self, backend: Backend, detail: Detail) -> Result<bool> {
        let mut has_one = false;
        self.for_each_close_pair(backend, |(row, column)| {
            has_one |= row != column || detail != Detail::GapsOffDiagonal;
            Ok(())
        })?;
        Ok(has_one)
    }

    /// Calls `visit` on each pair that may be close, in ascending order.
    pub fn for_each_close_pair(
        &self,
        backend: Backend,
        mut visit: impl FnMut((usize, usize)) -> Result<()>,
    ) -> Result<()> {
        // This is a little wider than the definition, so that rounding loses no close pair.
        let least_square = 1.0 - 2.001 * SMALL_GAP;
        let (panels, parts) = (self.panels(), 1 + usize::from(self.complex));
        dispatch!(backend, |simd| {
            for (row, values) in self.values().chunks_exact(parts * panels).enumerate() {
                for panel in 0..panels {
                    let real = simd.doubles(values[panel]);
                    let mut squares = real * real;
                    if self.complex {
                        let imaginary = simd.doubles(values[panels + panel]);
                        squares = imaginary.mul_add(imaginary, squares);
                    }
                    for lane in set_bits(squares.at_least(simd.double(least_square))) {
                        if panel * DOUBLES + lane < self.shape.1 {
                            visit((row, panel * DOUBLES + lane))?;
                        }
                    }
                }
            }
            Ok(())
        })
    }

    /// Hands `reduction` every block of the matrix or, if it `is_flipped`, of its conjugate
    /// transpose.
    pub fn reduce<R: Reduction>(
        &self,
        context: Context,
        is_flipped: bool,
        reduction: &R,
        sweep: Sweep<R::Kept>,
    ) -> Result<()> {
        if is_flipped {
            let correlation = |row, column| self.correlation((column, row)).conj();
            return reduce_entries(context, self.complex, correlation, reduction, sweep);
        }
        if (sweep.rows.len(), sweep.columns.len()) != self.shape {
            let correlation = |row, column| self.correlation((row, column));
            return reduce_entries(context, self.complex, correlation, reduction, sweep);
        }
        // Every component takes part, so each block lies in the matrix as it is needed.
        let context = context.for_work(0.5 * sweep.pairs());
        for_each_stored_block(context, sweep, |(): &mut (), job| {
            let first_row = job.rows.start << usize::from(self.complex);
            let values = &self.values[first_row * self.panels() + job.columns.start / DOUBLES..];
            let block =
                PairBlock { at: job.at, complex: self.complex, values, stride: self.panels() };
            job.finish(context, |kept| reduction.take(context, &block, kept))
        })
    }
}

/// Hands `reduction` every block of a matrix whose entries can be looked up by their components.
pub(super) fn reduce_entries<R: Reduction>(
    context: Context,
    complex: bool,
    correlation: impl Fn(usize, usize) -> Complex64 + Sync,
    reduction: &R,
    sweep: Sweep<R::Kept>,
) -> Result<()> {
    let context = context.for_work(2.0 * sweep.pairs());
    for_each_stored_block(context, sweep, |scratch: &mut Buffer<Doubles>, job| {
        let block = gathered(job.at, complex, &correlation, scratch)?;
        job.finish(context, |kept| reduction.take(context, &block, kept))
    })
}

/// A block whose entries are looked up one by one.
fn gathered<'a>(
    at: Placement<'a>,
    complex: bool,
    correlation: impl Fn(usize, usize) -> Complex64,
    memory: &'a mut Buffer<Doubles>,
) -> Result<PairBlock<'a>> {
    let stride = at.columns.len().div_ceil(DOUBLES);
    let row_size = stride << usize::from(complex);
    let values = memory.reuse(at.rows.len() * row_size)?;
    for (&row, values) in at.rows.iter().zip(values.chunks_exact_mut(row_size)) {
        let (real, imaginary) = values.as_flattened_mut().split_at_mut(stride * DOUBLES);
        for (place, &column) in at.columns.iter().enumerate() {
            let value = correlation(row, column);
            real[place] = value.re;
            if complex {
                imaginary[place] = value.im;
            }
        }
    }
    Ok(PairBlock { at, complex, values, stride })
}

/// The schedule of a matrix that is in memory already. It is not shuffled, which would make reading
/// it slow, and a triangle would save nothing.
pub(super) fn for_each_stored_block<T: Send, Scratch: Default>(
    context: Context,
    mut sweep: Sweep<T>,
    compute: impl Fn(&mut Scratch, Job<T>) -> Result<()> + Sync,
) -> Result<()> {
    if sweep.order == Order::Mirrored {
        sweep.order = Order::Listed;
    }
    let cuts = Cuts {
        height: MOST_STRIP_ROWS,
        width: BLOCK_PANELS * DOUBLES,
        columns: 0..sweep.columns.len(),
        is_shuffled: false,
    };
    for_each_block(context, sweep, cuts, compute)
}

/// The reduction that adds each block to the rows of a [`StoredProduct`].
pub(super) struct AddTerms<'a>(std::marker::PhantomData<&'a ()>);

impl<'a> Reduction for AddTerms<'a> {
    type Kept = &'a mut [Doubles];

    fn take(&self, context: Context, block: &PairBlock, kept: Kept<Self::Kept>) -> Result<()> {
        let first_panel = block.at.first_column / DOUBLES;
        dispatch!(context.backend, |simd| for (row, sums) in kept.rows.iter_mut().enumerate() {
            let panels = sums.len() >> usize::from(block.complex);
            add(simd, &mut sums[first_panel..], block.real(row));
            if block.complex {
                add(simd, &mut sums[panels + first_panel..], block.imaginary(row));
            }
        });
        Ok(())
    }
}

#[inline(always)]
fn add<S: Simd>(simd: S, sums: &mut [Doubles], terms: &[Doubles]) {
    for (sum, &term) in sums.iter_mut().zip(terms) {
        *sum = (simd.doubles(*sum) + simd.doubles(term)).lanes();
    }
}

//! Making a matrix from chosen columns of many others: their sum, or a quantile of each entry.
//!
//! Every average of a consensus is made here, straight from the callers' matrices. Terms are taken
//! in their given order, so no bit depends on the threads.

use std::ops::Range;

use ndarray::{ArrayView2, Axis};
use num_complex::Complex64;

use crate::align::factor::Factor;
use crate::error::Result;
use crate::input::{Element, Numbers, OwnedCsc, OwnedMatrix, row_major, with_view};
use crate::product::magnitude::times_power_of_two;
use crate::runtime::context::Context;
use crate::runtime::memory::{collect, filled, filled_table, reserve};
use crate::tuning::{COMBINED_VALUES_PER_BAND, LEAST_DENSITY_TO_EXPAND};

/// A column of a term, and the column of the result to which it contributes.
#[derive(Clone, Copy)]
pub(super) struct Contribution {
    pub source: usize,
    pub target: usize,
    pub factor: Factor,
}

/// The same, ready to be applied to many values.
#[derive(Clone, Copy)]
struct Step {
    source: usize,
    target: usize,
    factor: Factor,
    /// The same factor, if it [is ordinary](Factor::is_ordinary).
    multiplier: Complex64,
}

impl Step {
    /// What a `value` contributes to a result of type `T`.
    #[inline(always)]
    fn of<T: Element>(&self, value: Complex64) -> Complex64 {
        if self.factor.is_ordinary() {
            self.of_ordinary::<T>(value)
        } else {
            self.factor.times(value)
        }
    }

    #[inline(always)]
    fn of_ordinary<T: Element>(&self, value: Complex64) -> Complex64 {
        if T::PARTS == 1 { (value.re * self.multiplier.re).into() } else { value * self.multiplier }
    }
}

/// A matrix that is in memory, and where its steps lie among those of all the terms.
struct Term<'a> {
    matrix: Numbers<'a>,
    steps: Range<usize>,
}

impl Term<'_> {
    /// About how many values it reads.
    fn size(&self) -> f64 {
        let (rows, count) = self.matrix.dim();
        let per_column = match self.matrix {
            Numbers::Sparse(matrix) => matrix.stored() as f64 / count as f64,
            _ => rows as f64,
        };
        per_column * self.steps.len() as f64
    }
}

/// What is made of the contributions to one entry. With none, it is zero.
#[derive(Clone, Copy)]
pub(super) enum Statistic {
    Sum,
    /// The quantile at this share, interpolated linearly. Real and imaginary parts each have theirs.
    Quantile(f64),
}

/// A matrix that is yet to be computed, from at least one term.
pub(super) struct Combination<'a> {
    terms: Vec<Term<'a>>,
    steps: Vec<Step>,
    statistic: Statistic,
    shape: (usize, usize),
    /// It is so if all the terms are, unless the caller says otherwise.
    pub is_sparse: bool,
}

impl<'a> Combination<'a> {
    /// One of `width` columns, with no term yet.
    pub fn new(statistic: Statistic, width: usize) -> Self {
        Self { terms: Vec::new(), steps: Vec::new(), statistic, shape: (0, width), is_sparse: true }
    }

    /// A sum of `width` columns, whose first are those of a `matrix`, each times its `factor`.
    pub fn sum_from(
        matrix: Numbers<'a>,
        width: usize,
        factor: impl Fn(usize) -> Factor,
    ) -> Result<Self> {
        let mut sum = Self::new(Statistic::Sum, width);
        sum.add_whole(matrix, factor).map(|()| sum)
    }

    /// A copy of a `matrix`.
    pub fn copy_of(matrix: Numbers<'a>) -> Result<Self> {
        Self::sum_from(matrix, matrix.dim().1, |_| Factor::ONE)
    }

    /// Takes in every column of a `matrix` in its own place, times its `factor`.
    pub fn add_whole(
        &mut self,
        matrix: Numbers<'a>,
        factor: impl Fn(usize) -> Factor,
    ) -> Result<()> {
        let in_place = |at| Contribution { source: at, target: at, factor: factor(at) };
        self.add(matrix, (0..matrix.dim().1).map(in_place))
    }

    /// Takes in these `contributions` of a `matrix`, whose columns each make at most one.
    pub fn add(
        &mut self,
        matrix: Numbers<'a>,
        contributions: impl Iterator<Item = Contribution>,
    ) -> Result<()> {
        let ((rows, count), first) = (matrix.dim(), self.steps.len());
        reserve(&mut self.terms, 1)?;
        reserve(&mut self.steps, count)?;
        self.steps.extend(contributions.map(|Contribution { source, target, factor }| {
            let multiplier = factor.fraction * times_power_of_two(1.0, factor.exponent);
            Step { source, target, factor, multiplier }
        }));
        self.terms.push(Term { matrix, steps: first..self.steps.len() });
        self.shape.0 = rows;
        self.is_sparse &= matrix.is_sparse();
        Ok(())
    }

    pub fn compute<T: Element>(&self, context: Context) -> Result<OwnedMatrix<T>> {
        let size: f64 = self.terms.iter().map(Term::size).sum();
        let (rows, width) = self.shape;
        let values_if_dense = match self.statistic {
            Statistic::Sum => rows as f64 * width as f64,
            Statistic::Quantile(_) => rows as f64 * self.steps.len() as f64,
        };
        if self.is_sparse && size < LEAST_DENSITY_TO_EXPAND * values_if_dense {
            return self.by_sorting(context).map(OwnedMatrix::Sparse);
        }
        let mut array = row_major(T::zeroed(), self.shape)?;
        self.in_bands(context, size, array.as_slice_mut().expect("it lies row by row"))?;
        if !self.is_sparse {
            return Ok(OwnedMatrix::Dense(array));
        }
        let mut matrix = OwnedCsc::with_room(rows, 0)?;
        for column in array.columns() {
            matrix.push_column(column.iter().copied().enumerate())?;
        }
        Ok(OwnedMatrix::Sparse(matrix))
    }

    /// Fills `out`, which holds zeros, one band of rows at a time. The terms hold `size` values.
    fn in_bands<T: Element>(&self, context: Context, size: f64, out: &mut [T]) -> Result<()> {
        let width = self.shape.1;
        let Statistic::Quantile(share) = self.statistic else {
            let height = COMBINED_VALUES_PER_BAND.div_ceil(width).max(8);
            let bands = out.chunks_mut(height * width).enumerate();
            return context.for_work(0.5 * size).for_each(bands, |(): &mut (), (at, out)| {
                self.add_bands(&self.steps, at * height..at * height + out.len() / width, out);
                Ok(())
            });
        };

        // Each contribution is written to a column of its own, beside the others of its target.
        let mut starts = filled(0, width + 1)?;
        self.steps.iter().for_each(|step| starts[step.target + 1] += 1);
        (0..width).for_each(|target| starts[target + 1] += starts[target]);
        let (mut next, count) = (collect(starts.iter().copied())?, self.steps.len().max(1));
        let apart = collect(self.steps.iter().map(|step| {
            next[step.target] += 1;
            Step { target: next[step.target] - 1, ..*step }
        }))?;

        let height = COMBINED_VALUES_PER_BAND.div_ceil(count).max(8);
        let bands = out.chunks_mut(height * width).enumerate();
        context.for_work(5.0 * size).for_each(bands, |scratch: &mut Vec<f64>, (at, out)| {
            let rows = at * height..at * height + out.len() / width;
            let mut values = filled_table(T::zeroed(), rows.len(), count)?;
            self.add_bands(&apart, rows, &mut values);
            for (values, out) in values.chunks(count).zip(out.chunks_mut(width)) {
                for (span, entry) in starts.windows(2).zip(out) {
                    let values = values[span[0]..span[1]].iter().map(|value| value.widen());
                    *entry = quantile_of(values, 0, share, scratch)?;
                }
            }
            Ok(())
        })
    }

    /// Takes the `steps` in some `rows` of each term. `out` has those rows in turn.
    fn add_bands<T: Element>(&self, steps: &[Step], rows: Range<usize>, out: &mut [T]) {
        for term in &self.terms {
            add_band(term.matrix, &steps[term.steps.clone()], rows.clone(), out);
        }
    }

    /// The result of sparse terms, in time and memory that follow their non-zeros.
    fn by_sorting<T: Element>(&self, context: Context) -> Result<OwnedCsc<T>> {
        let mut of_targets = filled(Vec::new(), self.shape.1)?;
        for term in &self.terms {
            for step in &self.steps[term.steps.clone()] {
                reserve(&mut of_targets[step.target], 1)?;
                of_targets[step.target].push((term.matrix, step));
            }
        }
        let mut matrix = OwnedCsc::with_room(self.shape.0, 0)?;
        let (mut entries, mut column, mut scratch) = (Vec::new(), Vec::new(), Vec::new());
        for steps in of_targets {
            context.check()?;
            entries.clear();
            for (numbers, step) in &steps {
                let Numbers::Sparse(term) = numbers else { unreachable!("all terms are sparse") };
                let stored = term.entries(step.source, 0..self.shape.0);
                reserve(&mut entries, stored.len())?;
                entries.extend(stored.map(|(row, value)| (row, step.of::<T>(value))));
            }
            entries.sort_by_key(|&(row, _)| row);
            column.clear();
            reserve(&mut column, entries.len())?;
            for of_row in entries.chunk_by(|(row, _), (next, _)| row == next) {
                let values = of_row.iter().map(|&(_, value)| value);
                let zeros = steps.len() - of_row.len();
                let entry = match self.statistic {
                    Statistic::Sum => T::narrow(values.sum()),
                    Statistic::Quantile(share) => quantile_of(values, zeros, share, &mut scratch)?,
                };
                column.push((of_row[0].0, entry));
            }
            matrix.push_column(column.iter().copied())?;
        }
        Ok(matrix)
    }
}

fn add_band<T: Element>(matrix: Numbers, steps: &[Step], rows: Range<usize>, out: &mut [T]) {
    let width = out.len() / rows.len();
    match matrix {
        Numbers::Dense(matrix) => with_view!(matrix, |view| {
            let band = view.slice_axis_move(Axis(0), rows.into());
            if steps.iter().all(|step| step.factor.is_ordinary()) {
                add_dense(band, steps, out, Step::of_ordinary::<T>);
            } else {
                add_dense(band, steps, out, Step::of::<T>);
            }
        }),
        Numbers::Sparse(matrix) => {
            for step in steps {
                matrix.for_each_entry(step.source, rows.clone(), |row, value| {
                    let sum = &mut out[(row - rows.start) * width + step.target];
                    *sum = T::narrow(sum.widen() + step.of::<T>(value));
                });
            }
        }
        Numbers::Streamed(_) => unreachable!("a consensus refuses streamed runs"),
    }
}

fn add_dense<T: Element>(
    band: ArrayView2<impl Element>,
    steps: &[Step],
    out: &mut [T],
    scaled: impl Fn(&Step, Complex64) -> Complex64,
) {
    let (count, width) = (band.ncols(), out.len() / band.nrows());
    let add = |step: &Step, value: Complex64, sum: &mut T| {
        *sum = T::narrow(sum.widen() + scaled(step, value));
    };
    let Some(values) = band.as_slice() else {
        // The band stays in cache, so sums that do not lie in one piece cost little.
        for &step in steps {
            let mut place = step.target;
            band.column(step.source).iter().for_each(|value| {
                add(&step, value.widen(), &mut out[place]);
                place += width;
            });
        }
        return;
    };
    for (values, sums) in values.chunks_exact(count).zip(out.chunks_exact_mut(width)) {
        for step in steps {
            add(step, values[step.source].widen(), &mut sums[step.target]);
        }
    }
}

/// The quantile at this `share` of some `values` and this many `zeros`.
pub(super) fn quantile_of<T: Element>(
    values: impl ExactSizeIterator<Item = Complex64> + Clone,
    zeros: usize,
    share: f64,
    scratch: &mut Vec<f64>,
) -> Result<T> {
    let mut parts = [0.0; 2];
    for (at, part) in parts[..T::PARTS].iter_mut().enumerate() {
        scratch.clear();
        reserve(scratch, values.len() + zeros)?;
        scratch.extend(values.clone().map(|value| if at == 0 { value.re } else { value.im }));
        scratch.resize(values.len() + zeros, 0.0);
        *part = real_quantile(scratch, share);
    }
    Ok(T::narrow(Complex64::new(parts[0], parts[1])))
}

fn real_quantile(values: &mut [f64], share: f64) -> f64 {
    let Some(last) = values.len().checked_sub(1) else { return 0.0 };
    let position = share * last as f64;
    let (_, &mut below, higher) = values.select_nth_unstable_by(position as usize, f64::total_cmp);
    let fraction = position.fract();
    match higher.iter().copied().reduce(f64::min) {
        // The difference of the two could overflow, so each is weighted on its own.
        Some(above) if fraction > 0.0 && above > below => {
            (below * (1.0 - fraction) + above * fraction).clamp(below, above)
        }
        _ => below,
    }
}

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
use crate::runtime::context::Context;
use crate::runtime::memory::{collect, filled, filled_table, reserve};
use crate::tuning::{COMBINED_VALUES_PER_BAND, LEAST_DENSITY_TO_EXPAND};

/// A column of a term, and the column of the result to which it contributes.
#[derive(Clone, Copy)]
pub(super) struct Contribution {
    source: usize,
    target: usize,
    factor: Factor,
    /// The same factor, if it [is ordinary](Factor::is_ordinary).
    multiplier: Complex64,
}

impl Contribution {
    pub fn new(source: usize, target: usize, factor: Factor) -> Self {
        Self { source, target, factor, multiplier: factor.times(Complex64::ONE) }
    }

    /// What a `value` contributes to a result of type `T`.
    #[inline(always)]
    fn of<T: Element>(&self, value: Complex64) -> Complex64 {
        if !self.factor.is_ordinary() {
            self.factor.times(value)
        } else if T::PARTS == 1 {
            (value.re * self.multiplier.re).into()
        } else {
            value * self.multiplier
        }
    }
}

/// A matrix that is in memory, and what is taken from it.
pub(super) struct Term<'a> {
    pub matrix: Numbers<'a>,
    pub contributions: Vec<Contribution>,
}

impl<'a> Term<'a> {
    /// Every column in its own place, times its `factor`.
    pub fn whole(matrix: Numbers<'a>, factor: impl Fn(usize) -> Factor) -> Result<Self> {
        let columns = (0..matrix.dim().1).map(|at| Contribution::new(at, at, factor(at)));
        Ok(Self { matrix, contributions: collect(columns)? })
    }

    /// About how many values it reads.
    fn size(&self) -> f64 {
        let (rows, count) = self.matrix.dim();
        let per_column = match self.matrix {
            Numbers::Sparse(matrix) => matrix.stored() as f64 / count as f64,
            _ => rows as f64,
        };
        per_column * self.contributions.len() as f64
    }
}

/// What is made of the contributions to one entry. With none, it is zero.
#[derive(Clone, Copy)]
pub(super) enum Statistic {
    Sum,
    /// The quantile at this share, interpolated linearly. Real and imaginary parts each have theirs.
    Quantile(f64),
}

/// A matrix that is yet to be computed.
#[derive(Clone, Copy)]
pub(super) struct Combination<'a> {
    pub terms: &'a [Term<'a>],
    pub statistic: Statistic,
    pub shape: (usize, usize),
    pub is_sparse: bool,
}

impl<'a> Combination<'a> {
    /// The sum of at least one term, in `width` columns. It is sparse if they all are.
    pub fn sum(terms: &'a [Term<'a>], width: usize) -> Self {
        let is_sparse = terms.iter().all(|term| term.matrix.is_sparse());
        Self {
            terms,
            statistic: Statistic::Sum,
            shape: (terms[0].matrix.dim().0, width),
            is_sparse,
        }
    }

    pub fn compute<T: Element>(self, context: Context) -> Result<OwnedMatrix<T>> {
        let size: f64 = self.terms.iter().map(Term::size).sum();
        let (rows, width) = self.shape;
        let values_if_dense = match self.statistic {
            Statistic::Sum => rows as f64 * width as f64,
            Statistic::Quantile(_) => rows as f64 * self.contribution_count() as f64,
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

    fn contribution_count(self) -> usize {
        self.terms.iter().map(|term| term.contributions.len()).sum()
    }

    /// Fills `out`, which holds zeros, one band of rows at a time. The terms hold `size` values.
    fn in_bands<T: Element>(self, context: Context, size: f64, out: &mut [T]) -> Result<()> {
        let width = self.shape.1;
        let Statistic::Quantile(share) = self.statistic else {
            let height = COMBINED_VALUES_PER_BAND.div_ceil(width).max(8);
            let bands = out.chunks_mut(height * width).enumerate();
            return context.for_work(0.5 * size).for_each(bands, |(): &mut (), (at, out)| {
                let rows = at * height..at * height + out.len() / width;
                for term in self.terms {
                    add_band(term.matrix, &term.contributions, rows.clone(), out);
                }
                Ok(())
            });
        };

        // Each contribution is written to a column of its own, beside the others of its target.
        let mut starts = filled(0, width + 1)?;
        for contribution in self.terms.iter().flat_map(|term| &term.contributions) {
            starts[contribution.target + 1] += 1;
        }
        (0..width).for_each(|target| starts[target + 1] += starts[target]);
        let (mut next, count) = (collect(starts.iter().copied())?, starts[width].max(1));
        let apart = collect(self.terms.iter().flat_map(|term| &term.contributions).map(|given| {
            next[given.target] += 1;
            Contribution { target: next[given.target] - 1, ..*given }
        }))?;

        let height = COMBINED_VALUES_PER_BAND.div_ceil(count).max(8);
        let bands = out.chunks_mut(height * width).enumerate();
        context.for_work(5.0 * size).for_each(bands, |scratch: &mut Vec<f64>, (at, out)| {
            let rows = at * height..at * height + out.len() / width;
            let (mut values, mut rest) =
                (filled_table(T::zeroed(), rows.len(), count)?, &apart[..]);
            for term in self.terms {
                let contributions = rest.split_off(..term.contributions.len());
                add_band(term.matrix, contributions.unwrap_or_default(), rows.clone(), &mut values);
            }
            for (values, out) in values.chunks(count).zip(out.chunks_mut(width)) {
                for (span, entry) in starts.windows(2).zip(out) {
                    let values = values[span[0]..span[1]].iter().map(|value| value.widen());
                    *entry = quantile_of(values, 0, share, scratch)?;
                }
            }
            Ok(())
        })
    }

    /// The result of sparse terms, in time and memory that follow their non-zeros.
    fn by_sorting<T: Element>(self, context: Context) -> Result<OwnedCsc<T>> {
        let mut of_targets = filled(Vec::new(), self.shape.1)?;
        for term in self.terms {
            for contribution in &term.contributions {
                reserve(&mut of_targets[contribution.target], 1)?;
                of_targets[contribution.target].push((term.matrix, contribution));
            }
        }
        let mut matrix = OwnedCsc::with_room(self.shape.0, 0)?;
        let (mut entries, mut column, mut scratch) = (Vec::new(), Vec::new(), Vec::new());
        for contributions in of_targets {
            context.check()?;
            entries.clear();
            for (numbers, contribution) in &contributions {
                let Numbers::Sparse(term) = numbers else { unreachable!("all terms are sparse") };
                let stored = term.entries(contribution.source, 0..self.shape.0);
                reserve(&mut entries, stored.len())?;
                entries.extend(stored.map(|(row, value)| (row, contribution.of::<T>(value))));
            }
            entries.sort_by_key(|&(row, _)| row);
            column.clear();
            reserve(&mut column, entries.len())?;
            for of_row in entries.chunk_by(|(row, _), (next, _)| row == next) {
                let values = of_row.iter().map(|&(_, value)| value);
                let zeros = contributions.len() - of_row.len();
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

/// Adds the `contributions` from some `rows` of a `matrix` to `out`, which has those rows in turn.
fn add_band<T: Element>(
    matrix: Numbers,
    contributions: &[Contribution],
    rows: Range<usize>,
    out: &mut [T],
) {
    let width = out.len() / rows.len();
    match matrix {
        Numbers::Dense(matrix) => with_view!(matrix, |view| {
            add_dense(view.slice_axis_move(Axis(0), rows.into()), contributions, out);
        }),
        Numbers::Sparse(matrix) => {
            for contribution in contributions {
                matrix.for_each_entry(contribution.source, rows.clone(), |row, value| {
                    let sum = &mut out[(row - rows.start) * width + contribution.target];
                    *sum = T::narrow(sum.widen() + contribution.of::<T>(value));
                });
            }
        }
        Numbers::Streamed(_) => unreachable!("a consensus refuses streamed runs"),
    }
}

fn add_dense<T: Element>(
    band: ArrayView2<impl Element>,
    contributions: &[Contribution],
    out: &mut [T],
) {
    let width = out.len() / band.nrows();
    if let Some(values) = band.as_slice() {
        for (values, sums) in values.chunks_exact(band.ncols()).zip(out.chunks_exact_mut(width)) {
            for contribution in contributions {
                let (value, sum) = (values[contribution.source], &mut sums[contribution.target]);
                *sum = T::narrow(sum.widen() + contribution.of::<T>(value.widen()));
            }
        }
        return;
    }
    // The band stays in cache, so sums that do not lie in one piece cost little.
    for contribution in contributions {
        let mut place = contribution.target;
        band.column(contribution.source).iter().for_each(|value| {
            out[place] = T::narrow(out[place].widen() + contribution.of::<T>(value.widen()));
            place += width;
        });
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

//! The residual at the stored entries of a sparse matrix, for which `W @ H` is computed only there.

use std::ops::Range;

use super::stretch::Stretch;
use super::twofold::{self, Twofold};
use super::{Fit, Total};
use crate::error::Result;
use crate::input::{CscMatrix, Matrix, Number, with_view};
use crate::kernel::dot::dot;
use crate::kernel::pack::{Packing, pack_matrix};
use crate::kernel::simd::{DOUBLES, Doubles, Floats, Simd, Vector, dispatch, padded};
use crate::runtime::context::{Context, spans};
use crate::runtime::memory::Buffer;
use crate::tuning::STORED_ENTRIES_PER_JOB;

/// `W` or the transpose of `H`, in panels of eight components. Spare lanes hold zeros.
pub(super) struct FactorPanels {
    pub vectors: Buffer<Doubles>,
    /// The number of rows, each of which is one vector of each panel.
    pub length: usize,
    pub rank: usize,
}

impl FactorPanels {
    fn new(context: Context, factor: Matrix) -> Result<Self> {
        let (length, rank) = factor.dim();
        let mut vectors: Buffer<Doubles> = Buffer::new(rank.div_ceil(DOUBLES), length)?;
        pack_matrix(context.backend, factor, Packing::Real, &mut vectors);
        for row in &mut vectors[rank / DOUBLES * length..] {
            *row = std::array::from_fn(|lane| if lane < rank % DOUBLES { row[lane] } else { 0.0 });
        }
        Ok(Self { vectors, length, rank })
    }

    #[inline(always)]
    pub fn panels(&self) -> impl Iterator<Item = &[Doubles]> {
        (0..self.rank.div_ceil(DOUBLES)).map(|at| &self.vectors[at * self.length..][..self.length])
    }
}

/// How a model's value counts in the residual where the data are zero.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Power {
    First,
    Second,
}

/// What one visit to all the stored entries finds.
pub(super) struct StoredSums {
    /// The size of the residual at those entries.
    pub size: f64,
    /// The sum of the model's values there.
    pub model_values: f64,
    /// The sum of their squares.
    pub model_squares: f64,
}

/// A real fit, and the entries that its weights store or, if it has none, that its data store.
pub(super) struct StoredEntries<'a> {
    pub fit: Fit<'a>,
    /// The transpose of those weights or data.
    pattern: CscMatrix<'a>,
    pub w: FactorPanels,
    pub h: FactorPanels,
}

/// What a thread knows of the entries of its job.
#[derive(Default)]
struct Gathered {
    /// Both are padded to whole vectors, with the position of the first entry of the matrix.
    rows: Vec<u32>,
    columns: Vec<u32>,
    model: Vec<Doubles>,
    stored: Vec<f64>,
    looked_up: Vec<f64>,
}

impl<'a> StoredEntries<'a> {
    pub fn new(context: Context, fit: Fit<'a>, pattern: CscMatrix<'a>) -> Result<Self> {
        let w = FactorPanels::new(context, fit.model.w)?;
        Ok(Self { fit, pattern, w, h: FactorPanels::new(context, fit.model.h.transposed())? })
    }

    pub fn measure(&self, context: Context) -> Result<StoredSums> {
        let mut size = Total::new(self.fit.measure);
        let (mut model_values, mut model_squares) = (Twofold::default(), Twofold::default());
        self.for_threads(context).fold_in_order(
            self.jobs(),
            |gathered, entries| self.measure_job(context, gathered, entries),
            |part| {
                size.add(part.size);
                model_values = model_values.plus(Twofold { high: part.model_values, low: 0.0 });
                model_squares = model_squares.plus(Twofold { high: part.model_squares, low: 0.0 });
            },
        )?;
        let (model_values, model_squares) = (model_values.high, model_squares.high);
        Ok(StoredSums { size: size.value(), model_values, model_squares })
    }

    /// The sum of a `power` of the model's values at the stored entries, in twice the precision.
    pub fn precise_model_sum(&self, context: Context, power: Power) -> Result<Twofold> {
        let sum_of_job = |gathered: &mut Gathered, entries: Range<usize>| {
            self.locate(entries.clone(), gathered);
            let positions = gathered.rows.iter().zip(&gathered.columns).take(entries.len());
            let mut sum = Twofold::default();
            dispatch!(context.backend, |simd| for (&row, &column) in positions {
                let value = self.precise_model_value(simd, row as usize, column as usize);
                sum = sum.plus(if power == Power::First { value } else { value.times(value) });
            });
            Ok(sum)
        };
        let mut total = Twofold::default();
        let add = |sum| total = total.plus(sum);
        self.for_threads(context).fold_in_order(self.jobs(), sum_of_job, add)?;
        Ok(total)
    }

    fn for_threads<'c>(&self, context: Context<'c>) -> Context<'c> {
        context.for_work(self.pattern.stored() as f64 * (2.0 + self.w.rank as f64 / 8.0))
    }

    /// Equal numbers of entries, whatever the lengths of the rows.
    fn jobs(&self) -> impl ExactSizeIterator<Item = Range<usize>> + Send + use<> {
        let starts = self.pattern.starts();
        let (first, end) = (starts[0], starts[starts.len() - 1]);
        spans(end - first, STORED_ENTRIES_PER_JOB)
            .map(move |span| first + span.start..first + span.end)
    }

    fn measure_job(
        &self,
        context: Context,
        gathered: &mut Gathered,
        entries: Range<usize>,
    ) -> Result<StoredSums> {
        self.locate(entries.clone(), gathered);
        dispatch!(context.backend, |simd| self.multiply(simd, gathered));
        let Gathered { rows, columns, model, stored, looked_up } = gathered;
        let model = &model.as_flattened()[..entries.len()];
        stored.clear();
        with_view!(self.pattern.values(), |values| {
            match values.as_slice() {
                Some(values) => stored.extend(values[entries.clone()].iter().map(|x| x.widen().re)),
                None => stored.extend(entries.clone().map(|at| values[at].widen().re)),
            }
        });
        let stretch = if self.fit.weights.is_some() {
            let value = |at: usize| self.fit.data.value(rows[at] as usize, columns[at] as usize).re;
            looked_up.clear();
            looked_up.extend((0..entries.len()).map(value));
            Stretch { data: looked_up, model, weights: Some(stored) }
        } else {
            Stretch { data: stored, model, weights: None }
        };
        let position = |at: usize| self.fit.position(rows[at] as usize, columns[at] as usize);
        Ok(StoredSums {
            size: stretch.size(context.backend, self.fit.measure, position)?,
            model_values: dispatch!(context.backend, |simd| sum_in_vectors(simd, model)),
            model_squares: dispatch!(context.backend, |simd| dot(simd, model, model, false).re),
        })
    }

    /// Finds the rows and the columns of these `entries`.
    fn locate(&self, entries: Range<usize>, Gathered { rows, columns, .. }: &mut Gathered) {
        let starts = self.pattern.starts();
        let mut row = starts.partition_point(|&start| start <= entries.start) - 1;
        rows.clear();
        while rows.len() < entries.len() {
            rows.resize(starts[row + 1].min(entries.end) - entries.start, row as u32);
            row += 1;
        }
        columns.clear();
        columns.extend_from_slice(&self.pattern.indices()[entries.clone()]);
        rows.resize(entries.len().next_multiple_of(DOUBLES), 0);
        columns.resize(rows.len(), 0);
    }

    /// Computes the model's value at each position that has been gathered.
    #[inline(always)]
    fn multiply<S: Simd>(&self, simd: S, Gathered { rows, columns, model, .. }: &mut Gathered) {
        // Finding the panels anew for each vector of entries would take as long as multiplying.
        let panels: Vec<_> = self.w.panels().zip(self.h.panels()).collect();
        model.resize(rows.len() / DOUBLES, [0.0; DOUBLES]);
        let (rows, columns) = (rows.as_chunks::<DOUBLES>().0, columns.as_chunks::<DOUBLES>().0);
        for ((rows, columns), out) in rows.iter().zip(columns).zip(model) {
            let mut sums = [simd.double(0.0); DOUBLES];
            for (w, h) in &panels {
                for at in 0..DOUBLES {
                    let (left, right) = (w[rows[at] as usize], h[columns[at] as usize]);
                    sums[at] = simd.doubles(left).mul_add(simd.doubles(right), sums[at]);
                }
            }
            // After a transpose, adding vectors adds up the lanes of eight entries at once.
            let mut square = [[0.0; DOUBLES]; DOUBLES];
            for at in 0..DOUBLES {
                square[at] = sums[at].lanes();
            }
            let mut values = simd.double(0.0);
            for terms in simd.transpose(square) {
                values = values + simd.doubles(terms);
            }
            *out = values.lanes();
        }
    }

    #[inline(always)]
    fn precise_model_value<S: Simd>(&self, simd: S, row: usize, column: usize) -> Twofold {
        let mut sums = twofold::zeros(simd);
        for (w, h) in self.w.panels().zip(self.h.panels()) {
            sums =
                sums.plus(twofold::products(simd, simd.doubles(w[row]), simd.doubles(h[column])));
        }
        let [a, b, c, d, e, f, g, h] = twofold::lanes_of(sums);
        (a.plus(e).plus(c.plus(g))).plus(b.plus(f).plus(d.plus(h)))
    }
}

#[inline(always)]
fn sum_in_vectors<S: Simd>(simd: S, values: &[f64]) -> f64 {
    let (vectors, rest) = values.as_chunks();
    let mut sums = simd.doubles(padded(rest, 0.0));
    for &vector in vectors {
        sums = sums + simd.doubles(vector);
    }
    sums.lanes().iter().sum()
}

//! The correlations of two matrices, and the measures of their columns, from one read.
//!
//! Pearson's metric needs each column's mean, which is known only after that read. So a value near
//! it, the *origin*, is taken off as the rows go by, and the small mean of what is left is taken off
//! the product at the end. That loses no digits while the mean is within about a standard deviation
//! of the origin. If it is not, the matrices are read once more, with the mean as the origin.

use ndarray::{Axis, Slice};
use num_complex::Complex64;

use super::sums::{Moments, Operand, Origins, Sums, SumsMut};
use crate::error::Result;
use crate::input::{Matrix, Metric, with_view};
use crate::kernel::pack::{Packing, pack_matrix};
use crate::kernel::simd::{DOUBLES, Doubles, Floats, Simd, Vector, dispatch};
use crate::product::centring::Centre;
use crate::product::measure::{Measure, SAFE_NORMS, SAFE_SQUARES};
use crate::product::stored::StoredProduct;
use crate::runtime::context::{Context, Stage};
use crate::runtime::memory::{Buffer, collect, reserve};
use crate::tuning::ROWS_FOR_ORIGIN;

/// The most that taking off the mean may shrink a column's squared norm. It then loses two bits.
const MOST_CANCELLATION: f64 = 4.0;

/// What one read finds.
pub(in crate::product) struct ReadOnce {
    pub correlations: StoredProduct,
    pub measures: [Vec<Measure>; 2],
    /// These are empty unless the columns were centred.
    pub centres: [Vec<Centre>; 2],
}

/// Multiplies two matrices under the cosine or Pearson's `metric`. It gives `None` if a column is not
/// finite, or is too large or too small to square. Such a column needs a storage that can rescale it.
pub(in crate::product) fn read_once(
    context: Context,
    matrices: [Matrix; 2],
    complex: bool,
    metric: Metric,
) -> Result<Option<ReadOnce>> {
    context.note(Stage::InPlace);
    let layouts: [Packing; 2] = Packing::of_product(complex).into();
    let mut origins = [Vec::new(), Vec::new()];
    if metric == Metric::Pearson {
        for side in 0..2 {
            origins[side] = estimate_means(context, matrices[side], layouts[side])?;
        }
    }
    for attempt in 0..2 {
        if attempt > 0 {
            context.note(Stage::Recentred);
        }
        let operands = [0, 1].map(|side| Operand {
            matrix: matrices[side],
            layout: layouts[side],
            origins: &origins[side],
        });
        let mut sums = Sums::of(context, operands)?;
        let parts = sums.split(operands);
        let columns =
            [0, 1].map(|side| Columns { operand: operands[side], moments: parts.moments[side] });
        if columns.iter().any(Columns::is_far_from_origin) {
            origins = [columns[0].means()?, columns[1].means()?];
            continue;
        }
        let (Some(first), Some(second)) = (columns[0].measures()?, columns[1].measures()?) else {
            return Ok(None);
        };
        let (measures, centres) = ([first, second], [columns[0].centres()?, columns[1].centres()?]);
        scale_product(context, operands, &measures, parts);
        let shape = (matrices[0].dim().1, matrices[1].dim().1);
        let correlations = StoredProduct::new(sums.0, shape, complex);
        return Ok(Some(ReadOnce { correlations, measures, centres }));
    }
    Ok(None)
}

/// The mean of a few evenly spread rows. For a constant column, that is exactly its value.
fn estimate_means(context: Context, matrix: Matrix, layout: Packing) -> Result<Vec<Origins>> {
    let ((rows, count), parts) = (matrix.dim(), layout.parts());
    let every = Slice::new(0, None, rows.div_ceil(ROWS_FOR_ORIGIN) as isize);
    let sample: Matrix = with_view!(matrix, |view| view.slice_axis_move(Axis(0), every).into());
    let sampled_rows = sample.dim().0;
    let mut packed = Buffer::<Doubles>::new(layout.panels(count), sampled_rows * parts)?;
    pack_matrix(context.backend, sample, layout, &mut packed);
    let mean_of_part = |panel: &[Doubles], part: usize| -> Doubles {
        std::array::from_fn(|lane| {
            let first = panel[part][lane];
            let steps = panel[part..].iter().step_by(parts);
            first + steps.map(|step| step[lane] - first).sum::<f64>() / sampled_rows as f64
        })
    };
    let panels = packed.chunks_exact(sampled_rows * parts);
    collect(panels.map(|panel| [mean_of_part(panel, 0), mean_of_part(panel, parts - 1)]))
}

/// The columns of one matrix, once they have been read.
struct Columns<'a> {
    operand: Operand<'a>,
    moments: &'a [Moments],
}

/// What was found for one column.
struct ColumnSums {
    /// Both are zero unless columns are centred. The mean is measured from the origin.
    origin: Complex64,
    mean: Complex64,
    squares_about_origin: f64,
    squares_about_mean: f64,
    /// Whether every value is the origin.
    is_constant: bool,
}

impl Columns<'_> {
    fn rows(&self) -> f64 {
        self.operand.matrix.dim().0 as f64
    }

    fn is_centred(&self) -> bool {
        !self.operand.origins.is_empty()
    }

    #[inline]
    fn iter(&self) -> impl Iterator<Item = ColumnSums> {
        let is_complex = self.operand.layout.parts() == 2;
        (0..self.operand.matrix.dim().1).map(move |at| {
            let first_lane = at * self.operand.layout.lanes();
            let (panel, lane) = (first_lane / DOUBLES, first_lane % DOUBLES);
            let moments = &self.moments[panel];
            let (mut origin, mut mean) = (Complex64::ZERO, Complex64::ZERO);
            if let Some(origins) = self.operand.origins.get(panel) {
                let [even, odd] = [moments.sums[0][lane], moments.sums[1][lane]];
                origin = Complex64::new(
                    origins[0][lane],
                    if is_complex { origins[1][lane] } else { 0.0 },
                );
                mean = if is_complex { Complex64::new(even, odd) } else { (even + odd).into() }
                    / self.rows();
            }
            ColumnSums {
                origin,
                mean,
                squares_about_origin: moments.squares[lane],
                squares_about_mean: moments.squares[lane] - self.rows() * mean.norm_sqr(),
                is_constant: moments.sizes[lane] == 0.0,
            }
        })
    }

    fn is_far_from_origin(&self) -> bool {
        let cancels = |column: ColumnSums| {
            MOST_CANCELLATION * column.squares_about_mean < column.squares_about_origin
        };
        self.is_centred() && self.iter().any(cancels)
    }

    /// Each lane's mean, as the origin for another read.
    fn means(&self) -> Result<Vec<Origins>> {
        let is_complex = self.operand.layout.parts() == 2;
        collect(self.operand.origins.iter().zip(self.moments).map(|(origins, moments)| {
            [0, 1].map(|part| {
                std::array::from_fn(|lane| {
                    let [even, odd] = [moments.sums[0][lane], moments.sums[1][lane]];
                    let sum = if is_complex { moments.sums[part][lane] } else { even + odd };
                    origins[part][lane] + sum / self.rows()
                })
            })
        }))
    }

    /// `None` if a column is out of range.
    fn measures(&self) -> Result<Option<Vec<Measure>>> {
        let mut measures = Vec::new();
        reserve(&mut measures, self.operand.matrix.dim().1)?;
        for column in self.iter() {
            let spread = column.squares_about_mean.sqrt();
            let norm = if self.is_centred() {
                spread.hypot(self.rows().sqrt() * (column.origin + column.mean).norm())
            } else {
                spread
            };
            let is_in_range = (column.is_constant
                || SAFE_SQUARES.contains(&column.squares_about_mean))
                && (norm == 0.0 || SAFE_NORMS.contains(&norm));
            if !is_in_range {
                return Ok(None);
            }
            let scale = if column.is_constant { 0.0 } else { spread.recip() };
            measures.push(Measure { scale, norm, ..Measure::default() });
        }
        Ok(Some(measures))
    }

    fn centres(&self) -> Result<Vec<Centre>> {
        if !self.is_centred() {
            return Ok(Vec::new());
        }
        collect(self.iter().map(|ColumnSums { origin, mean, .. }| Centre {
            exponent: 0,
            origin,
            mean,
        }))
    }
}

/// Turns the product into correlations: it takes off any means, and divides by the norms.
fn scale_product(
    context: Context,
    operands: [Operand; 2],
    measures: &[Vec<Measure>; 2],
    sums: SumsMut,
) {
    let SumsMut { product, moments: [of_rows, of_columns] } = sums;
    let (is_centred, is_complex) =
        (!operands[0].origins.is_empty(), operands[0].layout.parts() == 2);
    let count = operands[0].matrix.dim().0 as f64;
    // The squares have served, so each column's scale takes their place.
    for (moments, measures) in of_columns.iter_mut().zip(measures[1].chunks(DOUBLES)) {
        moments.squares =
            std::array::from_fn(|lane| measures.get(lane).map_or(0.0, |column| column.scale));
    }
    let rows = product.chunks_exact_mut(of_columns.len()).take(operands[0].lanes());
    dispatch!(context.backend, |simd| for (lane, row) in rows.enumerate() {
        let row_scale = simd.double(measures[0][lane >> usize::from(is_complex)].scale);
        let [even, odd] = [0, 1].map(|part| of_rows[lane / DOUBLES].sums[part][lane % DOUBLES]);
        // In a real column, the even and the odd steps have one mean.
        let means =
            if is_complex { [even / count, odd / count] } else { [(even + odd) / count; 2] };
        for (entries, columns) in row.iter_mut().zip(&*of_columns) {
            let mut sums = simd.doubles(*entries);
            if is_centred {
                let of_even = simd.doubles(columns.sums[0]) * simd.double(means[0]);
                sums = sums - simd.doubles(columns.sums[1]).mul_add(simd.double(means[1]), of_even);
            }
            *entries = (sums * (row_scale * simd.doubles(columns.squares))).lanes();
        }
    });
}

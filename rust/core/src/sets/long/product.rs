//! The `f64` product of long columns, band by band.

use ndarray::{ArrayViewMut2, Axis};
use num_complex::Complex64;

use super::mixed::MixedProduct;
use crate::error::Result;
use crate::input::Element;
use crate::runtime::context::{Context, Stage};
use crate::runtime::memory::{collect, filled_table};
use crate::sets::columns::Columns;
use crate::sets::reader::Measure;
use crate::sets::set::{Set, SetPair};
use crate::sets::store::store_correlation;

/// A band with less of a column's norm adds nothing, and may hold only the rounding of its mean.
const LEAST_SHARE: f64 = 1e-18;

/// Calls `visit` on each band of two long sets in turn, with the shares of the rows' norms and of
/// the columns' that lie in it. Both sets of a band have a live component.
pub(crate) fn for_each_band(
    context: Context,
    sets: SetPair,
    mut visit: impl FnMut(Context, SetPair, [&[f64]; 2]) -> Result<()>,
) -> Result<()> {
    let spans = sets.rows.long().spans();
    let each = 1.0 / spans.len() as f32;
    for (at, rows) in spans.enumerate() {
        let band = |set| band_of(set, at, rows.clone());
        let ((a, row_shares), (b, column_shares)) = (band(sets.rows)?, band(sets.columns)?);
        if !a.live.is_empty() && !b.live.is_empty() {
            let context = context.phase(at as f32 * each, (at + 1) as f32 * each);
            visit(
                context,
                SetPair { rows: &a, columns: &b, ..sets },
                [&row_shares, &column_shares],
            )?;
        }
    }
    Ok(())
}

fn band_of<'a>(
    set: &'a Set,
    at: usize,
    rows: std::ops::Range<usize>,
) -> Result<(Set<'a>, Vec<f64>)> {
    let long = set.long();
    let norms = &long.band_norms[at * set.count()..][..set.count()];
    let shares =
        collect(norms.iter().zip(&set.modes[0].measures).map(|(norm, own)| norm * own.scale))?;
    let measure = |(&norm, &share): (&f64, &f64)| match share >= LEAST_SHARE {
        true => Measure { scale: norm.recip(), norm, ..Measure::default() },
        false => Measure::default(),
    };
    let (measures, length) =
        (collect(norms.iter().zip(&shares).map(measure))?, rows.len() * long.layout.parts());
    let columns = Columns::of_band(long.band(rows)?, set.complex, length, measures);
    Ok((Set::of_columns(columns, set.complex)?, shares))
}

/// Adds to `out` the correlations of two long sets, each times its row's and its column's `weights`.
pub(crate) fn add_correlation<T: Element>(
    context: Context,
    sets: SetPair,
    weights: impl Fn(usize, usize) -> f64 + Sync,
    mut out: ArrayViewMut2<T>,
) -> Result<()> {
    if sets.is_mixed() {
        return add_mixed(context, sets, weights, out);
    }
    context.note(Stage::Dense);
    let (rows, columns) = (collect(0..sets.rows.count())?, collect(0..sets.columns.count())?);
    for_each_band(context, sets, |context, band, shares| {
        let [left, right] = [0, 1].map(|side| {
            collect(shares[side].iter().enumerate().map(|(at, share)| share * weights(side, at)))
        });
        let (left, right) = (left?, right?);
        let add = |i: usize, j: usize, c: Complex64, sum: T| {
            T::narrow(sum.widen() + c * (left[i] * right[j]))
        };
        store_correlation(
            context,
            (band.rows, &rows),
            (band.columns, &columns),
            out.view_mut(),
            add,
        )
    })
}

fn add_mixed<T: Element>(
    context: Context,
    sets: SetPair,
    weights: impl Fn(usize, usize) -> f64 + Sync,
    mut out: ArrayViewMut2<T>,
) -> Result<()> {
    let is_flipped = sets.columns.long().has_non_zeros();
    let SetPair { rows: sparse, columns: dense, .. } =
        if is_flipped { sets.flipped() } else { sets };
    let product = MixedProduct::new(context, sparse, dense)?;
    let context = context.for_work(out.len() as f64);
    let strips = out.axis_chunks_iter_mut(Axis(0), 32).enumerate();
    context.for_each(strips, |(): &mut (), (strip, mut out)| {
        // In squares, as the product may lie the other way round.
        for (band, mut out) in out.axis_chunks_iter_mut(Axis(1), 32).enumerate() {
            for (i, row) in (32 * strip..).zip(out.rows_mut()) {
                for (j, sum) in (32 * band..).zip(row.into_slice().expect("rows are contiguous")) {
                    let c = if is_flipped {
                        product.correlation(j, i)
                    } else {
                        product.correlation(i, j)
                    };
                    *sum = T::narrow(sum.widen() + c * (weights(0, i) * weights(1, j)));
                }
            }
        }
        Ok(())
    })
}

/// All the correlations of two long sets.
pub(crate) struct LongProduct {
    values: Vec<f64>,
    width: usize,
    complex: bool,
}

impl LongProduct {
    pub fn new(context: Context, sets: SetPair) -> Result<Self> {
        fn fill<T: Element>(context: Context, sets: SetPair, values: &mut [T]) -> Result<()> {
            let out = ArrayViewMut2::from_shape((sets.rows.count(), sets.columns.count()), values);
            add_correlation(context, sets, |_, _| 1.0, out.expect("the sizes agree"))
        }
        let (width, complex) = (sets.columns.count(), sets.rows.complex);
        let mut values = filled_table(0.0, sets.rows.count() << usize::from(complex), width)?;
        match complex {
            true => fill::<Complex64>(context, sets, bytemuck::cast_slice_mut(&mut values)),
            false => fill(context, sets, &mut values),
        }?;
        Ok(Self { values, width, complex })
    }

    #[inline(always)]
    pub fn correlation(&self, row: usize, column: usize) -> Complex64 {
        let at = row * self.width + column;
        match self.complex {
            true => Complex64::new(self.values[2 * at], self.values[2 * at + 1]),
            false => self.values[at].into(),
        }
    }
}

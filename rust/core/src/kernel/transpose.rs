//! Copying a real matrix from contiguous rows to contiguous columns.

use std::array::from_fn;

use ndarray::{ArrayView2, Axis};

use crate::input::{Element, Real};
use crate::kernel::simd::{DOUBLES, Doubles, SINGLES, Simd, prefetch};

/// Each column gets this many adjacent cache lines at a time. If the stride is a power of two, single
/// lines of many columns would compete for the same few places in the cache.
const SQUARES_PER_BAND: usize = 4;
const TALLEST_BAND: usize = SQUARES_PER_BAND * SINGLES;

/// Writes the columns of `view`, of which there are at least eight, into `columns`, where they lie
/// `stride` apart.
#[inline(always)]
pub(crate) fn transpose_rows<S: Simd, T: Element, R: Real>(
    simd: S,
    view: ArrayView2<T>,
    columns: &mut [R],
    stride: usize,
) {
    let (rows, count) = view.dim();
    let row = |at: usize| view.index_axis_move(Axis(0), at).to_slice().expect("the stride is one");
    let height = rows_per_vector::<R>();
    if rows < height {
        for ((row, column), value) in view.indexed_iter() {
            columns[column * stride + row] = R::narrow(value.widen());
        }
        return;
    }
    // The last band, group and square overlap the ones before them, so that all are whole.
    let band_height = rows.min(SQUARES_PER_BAND * height);
    for top in (0..rows).step_by(band_height).map(|top| top.min(rows - height)) {
        let band_height = band_height.min(rows - top);
        let (mut band, mut next_band) = ([row(top); TALLEST_BAND], [row(top); TALLEST_BAND]);
        for at in 0..band_height {
            band[at] = &row(top + at)[..count];
            next_band[at] = &row((top + band_height + at).min(rows - 1))[..count];
        }
        for left in (0..count).step_by(DOUBLES).map(|left| left.min(count - DOUBLES)) {
            for first in (0..band_height).step_by(height).map(|at| at.min(band_height - height)) {
                let vectors = eight_columns::<S, T, R>(simd, &band[first..][..height], left);
                for (at, vector) in vectors.iter().enumerate() {
                    columns[(left + at) * stride + top + first..][..height]
                        .copy_from_slice(bytemuck::cast_slice(vector));
                }
                // The hardware does not foresee rows that are short and far apart.
                next_band[first..][..height].iter().for_each(|row| prefetch(&row[left]));
            }
        }
    }
}

/// How many rows of one column a vector holds.
const fn rows_per_vector<T>() -> usize {
    size_of::<Doubles>() / size_of::<T>()
}

/// The columns of a few `rows` from `left` on, each as the bits of one vector of `R`.
#[inline(always)]
fn eight_columns<S: Simd, T: Element, R: Real>(
    simd: S,
    rows: &[&[T]],
    left: usize,
) -> [Doubles; DOUBLES] {
    let mut square = [[0.0; DOUBLES]; DOUBLES];
    for (at, vector) in square.iter_mut().enumerate() {
        *vector = if rows_per_vector::<R>() == DOUBLES {
            let values = &rows[at][left..][..DOUBLES];
            from_fn(|lane| values[lane].widen().re)
        } else {
            // Two rows share each 64-bit lane, and so stay together.
            let pair = [&rows[2 * at][left..][..DOUBLES], &rows[2 * at + 1][left..][..DOUBLES]];
            let singles: [f32; SINGLES] =
                from_fn(|lane| pair[lane % 2][lane / 2].widen().re as f32);
            bytemuck::cast(singles)
        };
    }
    simd.transpose(square)
}

#[cfg(test)]
mod tests {
    use ndarray::{Array2, s};
    use proptest::prelude::*;

    use super::*;
    use crate::kernel::simd::{Backend, dispatch};
    use crate::testing::seeded;

    /// The matrix is cut from a wider one, and the columns are followed by a gap that must stay.
    fn check<T: Element + Real, R: Real>(rows: usize, count: usize) {
        const GAP: f64 = -1.0;
        let number = |row: usize, column: usize| (100 * row + column) as f64;
        let wider = Array2::from_shape_fn((rows, count + 3), |(row, column)| {
            T::narrow(number(row, column).into())
        });
        let stride = rows + 2;
        for backend in Backend::available() {
            let mut columns = vec![R::narrow(GAP.into()); stride * count];
            let view = wider.slice(s![.., ..count]);
            dispatch!(backend, |simd| transpose_rows(simd, view, &mut columns, stride));
            for (at, value) in columns.into_iter().enumerate() {
                let (row, column) = (at % stride, at / stride);
                assert_eq!(value.into(), if row < rows { number(row, column) } else { GAP });
            }
        }
    }

    proptest! {
        #![proptest_config(seeded(60))]

        #[test]
        fn every_value_lands_in_its_place(rows in 1..150usize, count in DOUBLES..40) {
            check::<f32, f32>(rows, count);
            check::<f32, f64>(rows, count);
            check::<f64, f64>(rows, count);
        }
    }
}

//! Copying a real matrix from contiguous rows to contiguous columns.

use std::array::from_fn;

use ndarray::{ArrayView2, Axis};

use crate::input::{Element, Real};
use crate::kernel::simd::{DOUBLES, Doubles, SINGLES, Simd, prefetch};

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
    // A vector of the result holds this many rows of one column.
    let height = size_of::<Doubles>() / size_of::<R>();
    if rows < height {
        for ((row, column), value) in view.indexed_iter() {
            columns[column * stride + row] = R::narrow(value.widen());
        }
        return;
    }
    // The last band and the last group overlap the ones before them, so that all are whole.
    for top in (0..rows).step_by(height).map(|top| top.min(rows - height)) {
        let (mut band, mut next_band) = ([row(top); SINGLES], [row(top); SINGLES]);
        for at in 0..height {
            band[at] = &row(top + at)[..count];
            next_band[at] = &row((top + height + at).min(rows - 1))[..count];
        }
        for left in (0..count).step_by(DOUBLES).map(|left| left.min(count - DOUBLES)) {
            let mut square = [[0.0; DOUBLES]; DOUBLES];
            for (at, vector) in square.iter_mut().enumerate() {
                *vector = if height == DOUBLES {
                    let values = &band[at][left..][..DOUBLES];
                    from_fn(|lane| values[lane].widen().re)
                } else {
                    // Two rows share each 64-bit lane, and so stay together.
                    let pair =
                        [&band[2 * at][left..][..DOUBLES], &band[2 * at + 1][left..][..DOUBLES]];
                    let singles: [f32; SINGLES] =
                        from_fn(|lane| pair[lane % 2][lane / 2].widen().re as f32);
                    bytemuck::cast(singles)
                };
            }
            for (at, vector) in simd.transpose(square).iter().enumerate() {
                columns[(left + at) * stride + top..][..height]
                    .copy_from_slice(bytemuck::cast_slice(vector));
            }
            // The hardware does not foresee rows that are short and far apart.
            next_band[..height].iter().for_each(|row| prefetch(&row[left]));
        }
    }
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
        fn every_value_lands_in_its_place(rows in 1..70usize, count in DOUBLES..40) {
            check::<f32, f32>(rows, count);
            check::<f32, f64>(rows, count);
            check::<f64, f64>(rows, count);
        }
    }
}

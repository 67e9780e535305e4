//! The copy of a tiny matrix that its searches read: whole vectors of `f64`, row by row.

use crate::assign::costs::stored::{Order, Stored};
use crate::assign::costs::vectors::{Vectors, floor_from};
use crate::assign::floats::{HARMLESS_RATIO, LARGEST_COST, outweighing};
use crate::input::Real;
use crate::kernel::simd::{
    Backend, DOUBLES, Doubles, Floats, Simd, Vector, dispatch, largest, smallest,
};

/// Writes the costs to `copy`, with `width` vectors for a row, and none above the `cap`. Spare
/// columns are forbidden. Returns the size of the smallest cost that is not zero; `None` unless every
/// cost is plus infinity, or small enough to sum.
#[inline(never)]
pub(super) fn copy_costs<T: Real>(
    backend: Backend,
    costs: Stored<T>,
    cap: f64,
    copy: &mut [Doubles],
    width: usize,
) -> Option<f64> {
    dispatch!(backend, |simd| {
        let (vectors, cap, rows) = (Vectors::new(simd, costs), simd.double(cap), costs.rows);
        let (zero, infinity) = (simd.double(0.0), simd.double(f64::INFINITY));
        let (mut valid, mut least, mut highest) = (u32::MAX, infinity, zero);
        for at in 0..width {
            let first_column = at * DOUBLES;
            if first_column >= costs.columns {
                (0..rows).for_each(|row| copy[row * width + at] = infinity.lanes());
                continue;
            }
            let floor = floor_from(simd, costs.columns - first_column);
            let mut write = std::convert::identity(
                #[inline(always)]
                |row: usize, given: Doubles| {
                    let cost = simd.doubles(given).min(cap).max(floor);
                    valid &=
                        simd.double(LARGEST_COST).at_least(cost.abs()) | cost.at_least(infinity);
                    least = least.min(zero.if_less(cost.abs(), cost.abs(), infinity));
                    highest = highest.max(cost.if_less(infinity, cost, zero));
                    copy[row * width + at] = cost.lanes();
                },
            );
            match costs.order {
                Order::ByRows => {
                    for row in 0..rows {
                        write(row, vectors.eight(row, first_column).lanes());
                    }
                }
                Order::ByColumns => {
                    for first in (0..rows).step_by(DOUBLES) {
                        for (lane, &given) in vectors.square(first_column, first).iter().enumerate()
                        {
                            if first + lane < rows {
                                write(first + lane, given);
                            }
                        }
                    }
                }
            }
        }
        // Otherwise the compiler splits each vector for this step, all through the loop before it.
        let [least, highest] = std::hint::black_box([least, highest]);
        let (tiniest, highest) = (smallest(least.lanes()), largest(highest.lanes()));
        if highest > HARMLESS_RATIO * tiniest {
            lower_placeholders(simd, copy, highest, rows);
        }
        (valid.trailing_ones() as usize >= DOUBLES).then_some(tiniest)
    })
}

/// Lowers the `highest` cost to one that still outweighs the others, and hides none of their digits.
#[inline(always)]
fn lower_placeholders<S: Simd>(simd: S, costs: &mut [Doubles], highest: f64, rows: usize) {
    let (zero, highest) = (simd.double(0.0), simd.double(highest));
    let mut others = zero;
    for &lanes in &*costs {
        others = others.max(simd.doubles(lanes).if_less(highest, simd.doubles(lanes).abs(), zero));
    }
    let enough = simd.double(outweighing(rows, largest(others.lanes())));
    for lanes in costs {
        let cost = simd.doubles(*lanes);
        *lanes = highest.if_less(cost, cost, cost.min(enough)).lanes();
    }
}

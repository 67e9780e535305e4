//! Bids, which match most rows of a tiny matrix in less time than searches would.
//!
//! All the free rows look at the same prices before any of them bids. Each step of a search waits
//! for the last one, but these looks overlap in the processor.

use super::matching::{Matching, SIDE, UNMATCHED};
use super::search::columns_within;
use crate::kernel::simd::{Doubles, Floats, Simd, Vector, smallest};
use crate::tuning::{
    LEAST_TINY_BIDDERS, TINY_BIDS_PER_SUCCESS, TINY_ROUNDS_OF_BIDS, tiny_reduces_columns,
};

/// What a row has seen of the reduced costs.
#[derive(Clone, Copy)]
struct Look {
    /// One bit for each column that has the least.
    cheapest: u128,
    /// The least of the other columns', if only one has the least.
    second: f64,
}

/// What came of one round of bids.
struct Outcome {
    /// How many rows took a column or the exit.
    successes: usize,
    /// Whether some row had several cheapest columns.
    has_ties: bool,
}

/// Lets the free rows bid a few times, from prices of zero. No cost is above the `cap`. Fails if no row
/// can take some column of a square.
#[inline(always)]
pub(super) fn run_bids<S: Simd, const VECTORS: usize>(
    simd: S,
    costs: &[[Doubles; VECTORS]],
    columns: usize,
    cap: f64,
    prices: &mut [Doubles; VECTORS],
    matching: &mut Matching,
) -> Option<()> {
    let (rows, mut exit) = (costs.len(), cap);
    for round in 0..TINY_ROUNDS_OF_BIDS {
        let bidders = matching.free_count;
        if bidders < LEAST_TINY_BIDDERS {
            break;
        }
        let Outcome { successes, has_ties } = bid_once(simd, costs, exit, prices, matching);
        let fills_columns = matching.taken.count_ones() as usize + matching.free_count == columns;
        let may_have_plateau = has_ties || cap < f64::INFINITY;
        if round == 0
            && fills_columns
            && tiny_reduces_columns(matching.free_count, rows, may_have_plateau)
        {
            reduce_columns(simd, costs, prices, matching)?;
            // No column may stay free at these prices.
            exit = f64::INFINITY;
        } else if TINY_BIDS_PER_SUCCESS * successes < bidders {
            break;
        }
    }
    Some(())
}

/// Lets each free row bid once. A row needs no column if a free one costs it the `exit`.
#[inline(always)]
fn bid_once<S: Simd, const VECTORS: usize>(
    simd: S,
    costs: &[[Doubles; VECTORS]],
    exit: f64,
    prices: &mut [Doubles; VECTORS],
    matching: &mut Matching,
) -> Outcome {
    /// More looks than this would not overlap anyway.
    const AT_ONCE: usize = 16;
    let bidders = std::mem::take(&mut matching.free_count);
    let mut outcome = Outcome { successes: 0, has_ties: false };
    let mut looks = [Look { cheapest: 0, second: 0.0 }; AT_ONCE];
    for first in (0..bidders).step_by(AT_ONCE) {
        let places = first..bidders.min(first + AT_ONCE);
        for (at, seen) in places.clone().zip(&mut looks) {
            *seen = look(simd, &costs[usize::from(matching.free[at])], prices);
        }
        for (at, &Look { cheapest, second }) in places.zip(&looks) {
            let (row, free) = (matching.free[at], cheapest & !matching.taken);
            let is_tied = cheapest & cheapest.wrapping_sub(1) != 0;
            outcome.has_ties |= is_tied;
            let column = if free != 0 { free } else { cheapest }.trailing_zeros() as usize % SIDE;
            let cost = costs[usize::from(row)].as_flattened()[column];
            // Other prices have only fallen since the look, so the row still wants the column at this.
            let (offer, price) = (cost - second, &mut prices.as_flattened_mut()[column]);
            let lowers = !is_tied & (offer < *price) & (offer > f64::NEG_INFINITY);
            let mut left_free = row;
            if free != 0 && cost >= exit && exit < f64::INFINITY {
                left_free = UNMATCHED;
                outcome.successes += 1;
            } else if lowers | ((free != 0) & (cost < f64::INFINITY)) {
                *price = if lowers { offer } else { *price };
                left_free = matching.take(row, column);
                outcome.successes += 1;
            }
            matching.free[matching.free_count] = left_free;
            matching.free_count += usize::from(left_free != UNMATCHED);
        }
    }
    outcome
}

#[inline(always)]
fn look<S: Simd, const VECTORS: usize>(
    simd: S,
    costs: &[Doubles; VECTORS],
    prices: &[Doubles; VECTORS],
) -> Look {
    let mut reduced = [simd.double(f64::INFINITY); VECTORS];
    let (mut leasts, mut seconds) = (simd.double(f64::INFINITY), simd.double(f64::INFINITY));
    for at in 0..VECTORS {
        reduced[at] = simd.doubles(costs[at]) - simd.doubles(prices[at]);
        (leasts, seconds) = (leasts.min(reduced[at]), seconds.min(leasts.max(reduced[at])));
    }
    let least = smallest(leasts.lanes());
    let others = simd.double(least).if_less(leasts, leasts, seconds);
    Look { cheapest: columns_within(simd, &reduced, least), second: smallest(others.lanes()) }
}

/// Frees every row of a square, and prices each column at its least cost, which evens out columns that
/// every row wants. Fails if no row can take some column.
#[inline(always)]
fn reduce_columns<S: Simd, const VECTORS: usize>(
    simd: S,
    costs: &[[Doubles; VECTORS]],
    prices: &mut [Doubles; VECTORS],
    matching: &mut Matching,
) -> Option<()> {
    let mut minima = [simd.double(f64::INFINITY); VECTORS];
    for row in costs {
        for at in 0..VECTORS {
            minima[at] = minima[at].min(simd.doubles(row[at]));
        }
    }
    for at in 0..VECTORS {
        prices[at] = minima[at].lanes();
    }
    let (real, spare) = prices.as_flattened_mut().split_at_mut(costs.len());
    spare.fill(0.0);
    matching.release_all(costs.len());
    real.iter().all(|price| price.is_finite()).then_some(())
}

#[cfg(test)]
mod tests {
    use std::array::from_fn;

    use super::*;
    use crate::kernel::simd::{Backend, DOUBLES, dispatch};

    #[test]
    fn bids_match_most_rows_with_their_cheapest_columns() {
        const ROWS: usize = 4 * DOUBLES;
        for seed in 0..40 {
            let mut rng = fastrand::Rng::with_seed(seed);
            // With these added, all rows want the same few columns until those are reduced.
            let is_crowded = seed % 2 == 1;
            let offsets: [f64; ROWS] =
                from_fn(|_| if is_crowded { f64::from(rng.u16(..)) } else { 0.0 });
            let costs: [[f64; ROWS]; ROWS] =
                from_fn(|_| offsets.map(|offset| offset + f64::from(rng.u16(..1000))));
            for backend in Backend::available() {
                let (mut matching, mut prices) = (Matching::EMPTY, [[0.0; DOUBLES]; 4]);
                matching.release_all(ROWS);
                let vectors = bytemuck::cast_slice(&costs);
                dispatch!(backend, |simd| run_bids(
                    simd,
                    vectors,
                    ROWS,
                    f64::INFINITY,
                    &mut prices,
                    &mut matching
                ))
                .unwrap();
                assert!(matching.free_count < ROWS / 2, "seed {seed}");
                assert_eq!(matching.taken.count_ones() as usize + matching.free_count, ROWS);
                for (row, &choice) in costs.iter().zip(&matching.choices) {
                    let reduced = |column: usize| row[column] - prices.as_flattened()[column];
                    assert!(
                        choice == UNMATCHED
                            || (0..ROWS).all(|column| reduced(column) >= reduced(choice.into()))
                    );
                }
            }
        }
    }
}

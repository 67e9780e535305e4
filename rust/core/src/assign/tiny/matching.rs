//! The pairs of a tiny matrix, and their start: each row's cheapest column.

use std::hint::select_unpredictable;

use crate::assign::costs::Edge;
use crate::assign::costs::stored::{Order, Stored};
use crate::assign::costs::vectors::{Cheapest, Vectors};
use crate::input::Real;
use crate::kernel::simd::{Backend, DOUBLES, Floats, Simd, dispatch};

/// The most rows and columns.
pub(super) const SIDE: usize = 128;
pub(super) const UNMATCHED: u8 = u8::MAX;

pub(super) struct Matching {
    /// For each column.
    pub owners: [u8; SIDE],
    /// For each row.
    pub choices: [u8; SIDE],
    /// One bit for each column that has an owner. [`take_minima`](Self::take_minima) leaves it out.
    pub taken: u128,
    /// The rows that still need a column are the first `free_count` of these.
    pub free: [u8; SIDE],
    pub free_count: usize,
}

impl Matching {
    pub const EMPTY: Self = Self {
        owners: [UNMATCHED; SIDE],
        choices: [UNMATCHED; SIDE],
        taken: 0,
        free: [0; SIDE],
        free_count: 0,
    };

    /// Gives a free `row` a `column`, and returns its last owner, who now has none.
    #[inline(always)]
    pub fn take(&mut self, row: u8, column: usize) -> u8 {
        let loser = std::mem::replace(&mut self.owners[column], row);
        // Without a loser this writes to the row's own place, which spares a branch.
        self.choices[usize::from(select_unpredictable(loser == UNMATCHED, row, loser))] = UNMATCHED;
        self.choices[usize::from(row)] = column as u8;
        self.taken |= 1 << column;
        loser
    }

    pub fn release_all(&mut self, rows: usize) {
        *self =
            Self { free: std::array::from_fn(|row| row as u8), free_count: rows, ..Self::EMPTY };
    }

    /// Gives each row its cheapest column, if that is free and cheaper than the `exit`. Fails if a
    /// cost is invalid, or a row has neither a column nor an exit.
    pub fn take_minima<T: Real>(
        &mut self,
        backend: Backend,
        costs: Stored<T>,
        exit: Option<f64>,
    ) -> Option<()> {
        dispatch!(backend, |simd| {
            let (vectors, ceiling) = (Vectors::new(simd, costs), exit.unwrap_or(f64::INFINITY));
            let (mut valid, mut all_have_columns) = (u32::MAX, true);
            let mut check = std::convert::identity(
                #[inline(always)]
                |_, eight| valid &= Floats::at_least(eight, simd.double(f64::MIN)),
            );
            match costs.order {
                Order::ByRows => {
                    for row in 0..costs.rows {
                        let edge = vectors.scan_row(row, &mut check);
                        all_have_columns &= edge.cost < f64::INFINITY;
                        self.offer(row, edge, ceiling);
                    }
                }
                Order::ByColumns => {
                    for first in (0..costs.rows).step_by(DOUBLES) {
                        let (mut cheapest, mut number) = (Cheapest::new(simd), simd.double(0.0));
                        for column in 0..costs.columns {
                            let eight = vectors.eight(column, first);
                            check(column, eight);
                            cheapest.offer(eight, number);
                            number = number + simd.double(1.0);
                        }
                        for row in first..costs.rows.min(first + DOUBLES) {
                            let edge = cheapest.of_lane(row - first);
                            all_have_columns &= edge.cost < f64::INFINITY;
                            self.offer(row, edge, ceiling);
                        }
                    }
                }
            }
            let is_valid = valid.trailing_ones() as usize >= DOUBLES;
            (is_valid && (all_have_columns || exit.is_some())).then_some(())
        })
    }

    /// If `edge` is under the `ceiling`, gives `row` its column or notes that it is taken. There is
    /// no branch here, as none could be predicted.
    #[inline(always)]
    fn offer(&mut self, row: usize, edge: Edge, ceiling: f64) {
        let (column, is_wanted) = (edge.column % SIDE, edge.cost < ceiling);
        let owner = self.owners[column];
        let wins = is_wanted & (owner == UNMATCHED);
        self.owners[column] = select_unpredictable(wins, row as u8, owner);
        self.choices[row] = select_unpredictable(wins, column as u8, UNMATCHED);
        self.free[self.free_count] = row as u8;
        self.free_count += usize::from(is_wanted & !wins);
    }
}

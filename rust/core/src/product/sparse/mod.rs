//! The product of two sparse sets. It is computed one component at a time, and never stored. It
//! skips most of the pairs that have no non-zero in common.

pub(super) mod columns;
mod index;
pub(super) mod read;
pub(super) mod set;
mod sums;
mod sweep;
mod tree;
mod visit;

use std::sync::Mutex;

use index::RowIndex;
use num_complex::Complex64;
use set::SparseSet;
use sweep::SideSweep;

use super::centring::Centre;
use super::magnitude::Magnitude;
use super::measure::{CommonUnit, Measure};
use super::multiply::{
    Advice, ClosePairs, Detail, Held, Multiply, PassesPay, Viewpoint, for_each_pair,
};
use super::reduction::{Order, Reduction, Sweep};
use super::set::Set;
use super::side::Side;
use super::similarity::{Compared, gap_from_residual};
use crate::error::Result;
use crate::kernel::simd::Backend;
use crate::runtime::context::{Context, lock};
use crate::tuning::MOST_STORED_SPARSE_COSTS;

pub(super) struct SparseProduct<'a> {
    sets: [Held<'a, SparseSet>; 2],
    /// For each set, its non-zeros row by row, once it has been the partner in a sweep.
    indexes: Mutex<[Option<RowIndex>; 2]>,
}

impl<'a> SparseProduct<'a> {
    pub fn new(sets: [Held<'a, SparseSet>; 2]) -> Self {
        Self { sets, indexes: Mutex::default() }
    }

    fn measures(&self, (row, column): (usize, usize)) -> [&Measure; 2] {
        [&self.sets[0].measures(0)[row], &self.sets[1].measures(0)[column]]
    }

    /// About how long one core takes over one pair.
    fn pair_nanoseconds(&self) -> f64 {
        30.0 + 3.0 * (self.sets[0].columns.mean_length() + self.sets[1].columns.mean_length())
    }

    fn distance_of(&self, pair: (usize, usize)) -> Magnitude {
        let unit = CommonUnit::of(self.measures(pair));
        let distance = self.sets[0].columns.distance(&self.sets[1].columns, pair, unit.factors);
        Magnitude::of_any(distance, unit.exponent)
    }
}

impl Multiply for SparseProduct<'_> {
    fn sets(&self) -> [&Set; 2] {
        [&self.sets[0], &self.sets[1]]
    }

    /// Each side for which something is kept takes a product of its own.
    fn reduce<R: Reduction>(
        &self,
        context: Context,
        view: Viewpoint,
        reduction: &R,
        sweep: Sweep<R::Kept>,
    ) -> Result<()> {
        let (components, kept) =
            ([sweep.rows, sweep.columns], [sweep.kept.rows, sweep.kept.columns]);
        let share = sweep.share / kept.iter().filter(|kept| !kept.is_empty()).count() as f64;
        let (sets, indexes) = (view.order([0, 1]), &mut *lock(&self.indexes));
        for (side, kept) in Side::BOTH.into_iter().zip(kept).filter(|(_, kept)| !kept.is_empty()) {
            let (this, other) = (side as usize, side.other() as usize);
            let index = match &mut indexes[sets[other]] {
                Some(index) => index,
                empty => empty.insert(RowIndex::new(context, &self.sets[sets[other]])?),
            };
            let side_sweep = SideSweep {
                set: &self.sets[sets[this]],
                other: &self.sets[sets[other]],
                index,
                side,
                sign: view.sign,
                partners: components[other],
                is_spread: sweep.order == Order::Spread,
                share,
            };
            side_sweep.run(context, reduction, components[this], kept)?;
        }
        Ok(())
    }

    fn compare(&self, context: Context, pairs: &[(usize, usize)]) -> Result<Vec<Compared>> {
        for_each_pair(context, pairs, self.pair_nanoseconds(), |pair, _| {
            let product = self.sets[0].columns.dot(pair.0, &self.sets[1].columns, pair.1);
            let [first, second] = self.measures(pair);
            self.refined(context.backend, pair, product * (first.scale * second.scale))
        })
    }

    fn distances(&self, context: Context, pairs: &[(usize, usize)]) -> Result<Vec<Magnitude>> {
        for_each_pair(context, pairs, self.pair_nanoseconds(), |pair, _| self.distance_of(pair))
    }

    fn close_pairs(&self, _: Context, _: Detail) -> Result<Option<&dyn ClosePairs>> {
        Ok(Some(self))
    }

    fn centres(&self) -> Option<[&[Centre]; 2]> {
        Some([&self.sets[0].columns.centres, &self.sets[1].columns.centres])
    }

    fn advice(&self, _: bool) -> Advice {
        let pairs = self.sets[0].live.len().saturating_mul(self.sets[1].live.len());
        let passes =
            if pairs > MOST_STORED_SPARSE_COSTS { PassesPay::Always } else { PassesPay::Never };
        Advice { passes, is_computed_once: false }
    }

    fn release(&self) {
        *lock(&self.indexes) = [None, None];
    }
}

impl ClosePairs for SparseProduct<'_> {
    fn small_gap(&self, _: Backend, pair: (usize, usize), correlation: Complex64) -> f64 {
        let scales = self.measures(pair).map(|measure| measure.scale);
        let factor = correlation * (scales[0] / scales[1]);
        let residual = self.sets[0].columns.residual(&self.sets[1].columns, pair, factor);
        gap_from_residual(residual, scales, correlation)
    }

    fn distance(&self, _: Backend, pair: (usize, usize)) -> Option<Magnitude> {
        Some(self.distance_of(pair))
    }
}

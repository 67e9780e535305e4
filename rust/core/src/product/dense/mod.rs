//! The product of contiguous columns. It is computed anew for each sweep, and never stored.

pub(crate) mod columns;
pub(crate) mod pair;
mod screen;
pub(crate) mod set;

use std::sync::Mutex;

use num_complex::Complex64;
use pair::DensePair;
use screen::DenseScreen;
use set::DenseSet;

use super::magnitude::Magnitude;
use super::multiply::{
    Advice, ClosePairs, Detail, Held, Multiply, PassesPay, Viewpoint, for_each_pair,
};
use super::reduction::{Reduction, Sweep};
use super::screen::precision::Precision;
use super::screen::reduction::ScreenedReduction;
use super::set::Set;
use super::similarity::{Compared, Sign};
use super::storage::{Question, is_small_product};
use crate::error::Result;
use crate::kernel::simd::Backend;
use crate::runtime::context::{Context, lock};
use crate::tuning::{
    self, LEAST_COMPONENTS_FOR_PASSES, LEAST_LENGTH_FOR_BYTES, LEAST_LENGTH_FOR_MINIMA,
};

pub(super) struct DenseProduct<'a> {
    sets: [Held<'a, DenseSet<'a>>; 2],
    /// The latest screen, and the view that it was made for.
    screen: Mutex<Option<(Viewpoint, DenseScreen)>>,
}

impl<'a> DenseProduct<'a> {
    pub fn new(sets: [Held<'a, DenseSet<'a>>; 2]) -> Self {
        Self { sets, screen: Mutex::new(None) }
    }

    pub fn pair(&self, view: Viewpoint) -> DensePair<'_> {
        let [rows, columns] = view.order([&*self.sets[0], &*self.sets[1]]);
        DensePair { rows, columns, sign: view.sign }
    }

    /// The first set against the second, for the work in which signs play no part.
    fn as_given(&self) -> DensePair<'_> {
        self.pair(Viewpoint { sign: Sign::Ignored, is_flipped: false })
    }
}

impl Multiply for DenseProduct<'_> {
    fn sets(&self) -> [&Set; 2] {
        [&self.sets[0], &self.sets[1]]
    }

    fn reduce<R: Reduction>(
        &self,
        context: Context,
        view: Viewpoint,
        reduction: &R,
        sweep: Sweep<R::Kept>,
    ) -> Result<()> {
        self.pair(view).reduce(context, reduction, sweep)
    }

    fn compare(&self, context: Context, pairs: &[(usize, usize)]) -> Result<Vec<Compared>> {
        let (sets, backend) = (self.as_given(), context.backend);
        for_each_pair(context, pairs, sets.gap_nanoseconds(), |pair, next| {
            // Columns lie anywhere in memory, and waiting for one takes longer than its product.
            if let Some(next) = next {
                if next.0 != pair.0 {
                    sets.rows.prefetch(next.0);
                }
                if next.1 != pair.1 {
                    sets.columns.prefetch(next.1);
                }
            }
            self.refined(backend, pair, sets.correlation(backend, pair.0, pair.1))
        })
    }

    fn distances(&self, context: Context, pairs: &[(usize, usize)]) -> Result<Vec<Magnitude>> {
        let sets = self.as_given();
        for_each_pair(context, pairs, sets.gap_nanoseconds(), |pair, _| {
            sets.distance(context.backend, pair)
        })
    }

    fn close_pairs(&self, _: Context, _: Detail) -> Result<Option<&dyn ClosePairs>> {
        Ok(Some(self))
    }

    fn mode_correlations(
        &self,
        context: Context,
        mode: usize,
        pairs: &[(usize, usize)],
    ) -> Result<Vec<Complex64>> {
        let sets = self.as_given();
        for_each_pair(context, pairs, sets.gap_nanoseconds(), |pair, _| {
            let cosine = sets.cosine(context.backend, mode, pair);
            if mode > 0 {
                return cosine;
            }
            // The first mode was turned by the weights' phases, which this undoes.
            cosine * sets.rows.weight_phase(pair.0) * sets.columns.weight_phase(pair.1).conj()
        })
    }

    fn is_cheap(&self, context: Context) -> bool {
        let [first, second] = self.sets();
        let rows = first.length() >> usize::from(first.complex);
        let counts = (first.count(), second.count());
        is_small_product(context, rows, counts, first.complex, Question::BestPartners)
    }

    fn screens(&self, context: Context) -> Vec<Precision> {
        let (sets, rates) = (self.as_given(), context.backend.rates());
        let pays = |precision: Precision| {
            if precision.is_bytes() {
                rates.int8 > rates.int16.max(rates.float64)
                    && sets.rows.length() >= LEAST_LENGTH_FOR_BYTES
            } else {
                rates.int16 > rates.float64
            }
        };
        let is_chosen = |&precision: &Precision| {
            sets.can_screen() && context.choose(precision.stage(), pays(precision))
        };
        // In 7 bits a matching needs more passes, which costs more than the quicker tile saves.
        [Precision::Int8, Precision::Int16].into_iter().filter(is_chosen).collect()
    }

    fn reduce_screened<R: ScreenedReduction>(
        &self,
        context: Context,
        view: Viewpoint,
        precision: Precision,
        reduction: &R,
        sweep: Sweep<R::Kept>,
    ) -> Result<()> {
        let (sets, latest) = (self.pair(view), &mut *lock(&self.screen));
        latest.take_if(|(made_for, _)| *made_for != view);
        let (_, screen) = match latest {
            Some(screen) => screen,
            None => latest.insert((view, DenseScreen::new(context, sets)?)),
        };
        screen.reduce(context, sets, precision, reduction, sweep)
    }

    fn advice(&self, screenable: bool) -> Advice {
        let [first, second] = self.sets();
        let (fewer, length) = (first.live.len().min(second.live.len()), first.length());
        let passes = if !screenable {
            PassesPay::Never
        } else if fewer < LEAST_COMPONENTS_FOR_PASSES {
            if tuning::best_partners_beat_storing(fewer, length) {
                PassesPay::WithBestPartnersAlone
            } else {
                PassesPay::Never
            }
        } else if fewer >= tuning::least_components_for_screened_passes(length) {
            PassesPay::WithCoarsestScreen
        } else if length >= LEAST_LENGTH_FOR_MINIMA {
            PassesPay::WithClearPartners
        } else {
            PassesPay::Never
        };
        Advice { passes, is_computed_once: false }
    }

    fn release(&self) {
        *lock(&self.screen) = None;
    }
}

impl ClosePairs for DenseProduct<'_> {
    fn small_gap(&self, backend: Backend, pair: (usize, usize), correlation: Complex64) -> f64 {
        self.as_given().small_gap(backend, pair, correlation)
    }

    fn distance(&self, backend: Backend, pair: (usize, usize)) -> Option<Magnitude> {
        Some(self.as_given().distance(backend, pair))
    }
}

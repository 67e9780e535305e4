//! Costs that are computed in this process.

use std::sync::Mutex;

use num_complex::Complex64;

use super::{Lists, Pass, Source, exact, screened};
use crate::assign::Minima;
use crate::error::Result;
use crate::matching::objective::Objective;
use crate::matching::plan;
use crate::matching::stored::StoredCosts;
use crate::runtime::context::{Context, lock};
use crate::runtime::memory::{collect, filled};
use crate::search::plan::Goal;
use crate::search::screen::bound::Form;
use crate::search::screen::quantise::{Precision, Quantised, Role};
use crate::search::screen::rotation::Rotation;
use crate::search::screen::sample::sample_first;
use crate::search::screen::scan::Scan;
use crate::search::search_sets;

pub(crate) struct Local<'a> {
    objective: &'a Objective<'a>,
    precisions: Vec<Precision>,
    screen: Mutex<Option<Screen>>,
}

/// What one pass in integers leaves for the next.
struct Screen {
    rotation: Rotation,
    /// Each side, once a pass has needed all of it.
    whole: [Option<Quantised>; 2],
}

impl<'a> Local<'a> {
    pub fn new(context: Context, objective: &'a Objective<'a>) -> Self {
        Self { objective, precisions: plan::precisions(context, objective), screen: None.into() }
    }

    fn screen(
        &self,
        context: Context,
        pass: &Pass,
        precision: Precision,
        lists: &mut Lists,
    ) -> Result<()> {
        context.note(precision.stage());
        let (sets, screen) = (self.objective.sets, &mut *lock(&self.screen));
        let Screen { rotation, whole } = match screen {
            Some(screen) => screen,
            None => {
                let (rows, columns) =
                    (sample_first(&sets.rows.live)?, sample_first(&sets.columns.live)?);
                let rotation = Rotation::new(context.backend, sets, &rows, &columns)?;
                screen.insert(Screen { rotation, whole: [None, None] })
            }
        };
        let mut parts = [None, None];
        for (side, (set, role)) in
            [(sets.rows, Role::Rows), (sets.columns, Role::Columns)].into_iter().enumerate()
        {
            let is_whole = pass.sides[side].len() == set.live.len();
            let slot = if is_whole { &mut whole[side] } else { &mut parts[side] };
            slot.take_if(|own| own.precision != precision);
            if slot.is_none() {
                let components = collect(pass.sides[side].iter().map(|own| set.live[own.index]))?;
                *slot = Some(Quantised::new(
                    context,
                    rotation,
                    (&set.modes[0], &components),
                    precision,
                    role,
                )?);
            }
        }
        let [rows, columns] = [0, 1]
            .map(|side| parts[side].as_ref().or(whole[side].as_ref()).expect("it was just made"));
        let scan = Scan {
            form: Form::of(rotation),
            rows,
            columns,
            prefix: None,
            is_triangle: false,
            likely_error: 1.0,
            all_pairs: pass.pairs(),
        };
        screened::list(context, self.objective, scan, pass, lists)
    }
}

impl Source for Local<'_> {
    fn shape(&self) -> (usize, usize) {
        self.objective.shape()
    }

    fn local_length(&self) -> Option<usize> {
        Some(self.objective.sets.rows.length())
    }

    fn has_outliers(&self) -> Result<bool> {
        self.objective.has_outliers()
    }

    fn precisions(&self) -> &[Precision] {
        &self.precisions
    }

    fn minima(&self, context: Context) -> Result<Option<Minima>> {
        if !self.objective.rule.is_plain() {
            return Ok(None);
        }
        let sets = self.objective.sets;
        // The search quantises for itself, and there may not be room for both.
        *lock(&self.screen) = None;
        let (rows, columns) = sets.live();
        self.objective
            .rule
            .minima(&search_sets(context, sets, Goal::Speed)?, [rows, columns])
            .map(Some)
    }

    fn list(&self, context: Context, pass: &Pass) -> Result<Lists> {
        if pass.pairs() == 0.0 {
            return pass.empty_lists();
        }
        let precision = pass.precision.filter(|own| self.precisions.contains(own));
        let mut orders = [collect(0..pass.sides[0].len())?, collect(0..pass.sides[1].len())?];
        for (seed, order) in (0..).zip(&mut orders).filter(|_| pass.is_shuffled()) {
            fastrand::Rng::with_seed(seed).shuffle(order);
        }
        let side = |side: usize| collect(orders[side].iter().map(|&at| pass.sides[side][at]));
        let shuffled = Pass { sides: [side(0)?, side(1)?], ..*pass };
        let mut found = shuffled.empty_lists()?;
        match precision {
            Some(precision) => self.screen(context, &shuffled, precision, &mut found),
            None => exact::list(context, self.objective, &shuffled, &mut found),
        }?;
        let mut lists = pass.empty_lists()?;
        for ((side, found), order) in lists.iter_mut().zip(found).zip(orders) {
            order.into_iter().zip(found).for_each(|(at, list)| side[at] = list);
            let work = 30.0 * side.iter().map(|list| list.iter().len()).sum::<usize>() as f64;
            context.for_work(work).for_each(side.chunks_mut(64), |(): &mut (), lists| {
                lists.iter_mut().for_each(|list| list.finish(pass.length));
                Ok(())
            })?;
        }
        Ok(lists)
    }

    fn costs(&self, context: Context, pairs: &[(usize, usize)]) -> Result<Vec<f64>> {
        let sets = self.objective.sets;
        let mut costs = filled(0.0, pairs.len())?;
        let size = (50_000.0 / sets.gap_nanoseconds()).ceil() as usize;
        let context = context.for_work(pairs.len() as f64 * sets.gap_nanoseconds());
        context.for_each(
            pairs.chunks(size).zip(costs.chunks_mut(size)),
            |(): &mut (), (own, costs)| {
                for (at, cost) in costs.iter_mut().enumerate() {
                    // Columns lie anywhere in memory, and waiting for one takes longer than its product.
                    if let Some(&(_, next)) = own.get(at + 1) {
                        sets.columns
                            .modes
                            .iter()
                            .for_each(|mode| mode.prefetch(sets.columns.live[next]));
                    }
                    *cost = self.objective.rounded_cost(context.backend, own[at]);
                }
                context.advance(own.len() as f64 / pairs.len() as f64)
            },
        )?;
        Ok(costs)
    }

    fn reported(
        &self,
        context: Context,
        pairs: &[(usize, usize)],
    ) -> Result<Vec<(f64, Complex64)>> {
        let report = |(): &mut (), &pair: &_| Ok(self.objective.reported(context.backend, pair));
        context.map(pairs, self.objective.sets.gap_nanoseconds(), report)
    }

    fn matrix(&self, context: Context) -> Result<StoredCosts> {
        StoredCosts::new(context, self.objective)
    }
}

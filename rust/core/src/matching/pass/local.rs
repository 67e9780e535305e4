//! Costs that are computed in this process.

use std::sync::Mutex;

use super::{Holding, Lists, Pass, Reported, Source, by_rows, exact, screened};
use crate::assign::Minima;
use crate::error::Result;
use crate::matching::objective::Objective;
use crate::matching::plan;
use crate::matching::stored::StoredCosts;
use crate::runtime::context::{Context, lock};
use crate::runtime::memory::collect;
use crate::search::by_rows::Product;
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
    /// That of long or sparse sets, which one pass leaves for the next.
    product: Mutex<Option<Product<'a>>>,
}

/// What one pass in integers leaves for the next.
struct Screen {
    rotation: Rotation,
    /// Each side, once a pass has needed all of it.
    whole: [Option<Quantised>; 2],
}

impl<'a> Local<'a> {
    pub fn new(context: Context, objective: &'a Objective<'a>) -> Self {
        let precisions = plan::precisions(context, objective);
        Self { objective, precisions, screen: None.into(), product: None.into() }
    }

    fn list_by_rows(
        &self,
        context: Context,
        pass: &Pass,
        precision: Option<Precision>,
    ) -> Result<Lists> {
        let (sets, slot) = (self.objective.sets, &mut *lock(&self.product));
        slot.take_if(|own| own.precision != precision);
        let product = match slot {
            Some(product) => product,
            None => slot.insert(Product::new(context, sets, precision)?),
        };
        by_rows::list(context, self.objective, product, pass)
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
                    &[],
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
        screened::list(context, self.objective, scan, pass, lists)?;
        if !plan::keeps_screen(self.shape()) {
            *whole = [None, None];
        }
        Ok(())
    }
}

impl Source for Local<'_> {
    fn shape(&self) -> (usize, usize) {
        self.objective.shape()
    }

    fn holding(&self) -> Holding {
        match self.objective.sets {
            sets if sets.rows.is_sparse() => Holding::Sparse,
            sets if sets.rows.is_long() => Holding::Long,
            sets => Holding::Contiguous(sets.rows.length()),
        }
    }

    fn has_outliers(&self) -> Result<bool> {
        self.objective.has_outliers()
    }

    fn precisions(&self) -> &[Precision] {
        &self.precisions
    }

    fn minima(&self, context: Context) -> Result<Option<Minima>> {
        // For long sets, they would take a product of their own.
        if !self.objective.rule.is_plain() || self.objective.sets.rows.is_long() {
            return Ok(None);
        }
        let sets = self.objective.sets;
        // The search quantises for itself, and there may not be room for both.
        (*lock(&self.screen), *lock(&self.product)) = (None, None);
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
        if matches!(self.holding(), Holding::Long | Holding::Sparse) {
            return self.list_by_rows(context, pass, precision);
        }
        let mut orders = [collect(0..pass.sides[0].len())?, collect(0..pass.sides[1].len())?];
        for (seed, order) in (0..).zip(&mut orders).filter(|_| pass.is_shuffled()) {
            fastrand::Rng::with_seed(seed).shuffle(order);
        }
        let side = |side: usize| collect(orders[side].iter().map(|&at| pass.sides[side][at]));
        let shuffled = Pass { sides: [side(0)?, side(1)?], ..*pass };
        let mut found = shuffled.empty_lists()?;
        // A list without a ceiling is sure to fill up.
        let mut open = found.iter_mut().flatten().filter(|list| list.bound == f64::INFINITY);
        open.try_for_each(|list| list.reserve(pass.length))?;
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
        let mut costs = self.objective.exact_costs(context, pairs)?;
        costs.iter_mut().for_each(|cost| *cost = self.objective.rounded(*cost));
        Ok(costs)
    }

    fn reported(&self, context: Context, pairs: &[(usize, usize)]) -> Result<Vec<Reported>> {
        self.objective.reported(context, pairs)
    }

    fn matrix(&self, context: Context) -> Result<StoredCosts> {
        StoredCosts::new(context, self.objective)
    }
}

//! Costs that are computed in this process.

use super::source::{Source, WholeSource, minima_of};
use crate::assign::Minima;
use crate::error::Result;
use crate::product::multiply::Advice;
use crate::product::screen::precision::Precision;
use crate::product::side::Side;
use crate::reduce::cost::matrix::CostMatrix;
use crate::reduce::cost::objective::{Objective, Reported};
use crate::reduce::least_slack::find_least_slacks;
use crate::reduce::least_slack::pass::{Pass, Shortlists};
use crate::runtime::context::Context;
use crate::runtime::memory::collect;
use crate::search::best_partners;

pub(crate) struct Local<'a> {
    objective: Objective<'a>,
    screens: Vec<Precision>,
}

impl<'a> Local<'a> {
    pub fn new(context: Context, objective: Objective<'a>) -> Self {
        let mut screens = objective.product.screens(context);
        if !screens.is_empty() && !objective.can_be_screened() {
            screens.clear();
        }
        Self { objective, screens }
    }

    /// `pairs` of live components, by their indices in the sets.
    fn in_sets(&self, pairs: &[(usize, usize)]) -> impl ExactSizeIterator<Item = (usize, usize)> {
        let [rows, columns] = Side::BOTH.map(|side| self.objective.live(side));
        pairs.iter().map(|&(row, column)| (rows[row], columns[column]))
    }
}

impl Source for Local<'_> {
    fn shape(&self) -> (usize, usize) {
        self.objective.product.shape()
    }

    fn advice(&self) -> Advice {
        self.objective.product.advice(!self.screens.is_empty())
    }

    fn screens(&self) -> &[Precision] {
        &self.screens
    }

    fn minima(&self, context: Context) -> Result<Option<Minima>> {
        let Objective { product, rule, .. } = self.objective;
        // A product that is computed only once would have to be computed again for the search.
        if !rule.ignores_magnitudes() || self.advice().is_computed_once {
            return Ok(None);
        }
        // The search quantises for itself, and there may not be room for both.
        product.release();
        let bests = best_partners(context, product)?;
        minima_of(rule, &bests, [&product.rows.live, &product.columns.live]).map(Some)
    }

    fn list(&self, context: Context, pass: &Pass) -> Result<Shortlists> {
        if pass.precision.is_some_and(|precision| !self.screens.contains(&precision)) {
            // A cluster chooses the precision by one pair of blocks, and this one cannot follow.
            return self.list(context, &Pass { precision: None, ..pass.clone() });
        }
        find_least_slacks(context, &self.objective, pass)
    }

    fn costs(&self, context: Context, pairs: &[(usize, usize)]) -> Result<Vec<f64>> {
        let mut costs = self.objective.exact_costs(context, self.in_sets(pairs))?;
        costs.iter_mut().for_each(|cost| *cost = self.objective.rounded(*cost));
        Ok(costs)
    }
}

impl WholeSource for Local<'_> {
    fn sizes(&self) -> Result<[Vec<f64>; 2]> {
        let of = |side| {
            collect(self.objective.live(side).iter().map(|&at| self.objective.size(side, at)))
        };
        Ok([of(Side::Rows)?, of(Side::Columns)?])
    }

    fn matrix(&self, context: Context) -> Result<CostMatrix> {
        CostMatrix::of(context, &self.objective)
    }

    fn reported(&self, context: Context, pairs: &[(usize, usize)]) -> Result<Vec<Reported>> {
        self.objective.reported(context, &collect(self.in_sets(pairs))?)
    }
}

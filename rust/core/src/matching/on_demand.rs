//! Costs that are never stored: rows are computed in batches, listed, and forgotten.

use std::sync::{Mutex, OnceLock};

use ndarray::ArrayViewMut2;

use super::objective::Objective;
use super::stored::fill_costs;
use crate::assign::{Costs, Edge, List, Minima, Rates, Request, Row, Ties};
use crate::error::{Error, Result};
use crate::runtime::context::{Context, Stage, lock};
use crate::runtime::memory::{Buffer, collect, filled};
use crate::search::plan::Goal;
use crate::search::screen::Floors;
use crate::search::search_sets;
use crate::sets::best::{Best, RANKABLE_GAP, ROUNDING_GAP};

/// The least rows, and the usual entries, of a batch.
const BATCH_ROWS: usize = 96;
const BATCH_ENTRIES: usize = 1 << 22;
/// Rescoring a longer list costs more than computing its row exactly.
const LONGEST_SCREENED_LIST: usize = 512;
/// Similarity costs that are not rescored are rounded to this, so that rounding noise becomes a
/// tie, which the solver spreads, rather than a preference that all rows share.
const GRAIN: f64 = 1.0 / (1u64 << 46) as f64;

pub(super) struct OnDemand<'a> {
    objective: &'a Objective<'a>,
    minima: OnceLock<Minima>,
    /// Made at first use: a matching that the minima settle needs none.
    floors: OnceLock<Option<Floors<'a>>>,
    batch: Mutex<Buffer<f64>>,
    /// The estimated nanoseconds of computing that are still allowed.
    allowance: Mutex<f64>,
}

impl<'a> OnDemand<'a> {
    /// Once rows have taken `allowance` nanoseconds, any request is [`Error::Interrupted`].
    pub fn new(objective: &'a Objective<'a>, allowance: f64) -> Self {
        Self {
            objective,
            minima: OnceLock::new(),
            floors: OnceLock::new(),
            batch: Mutex::default(),
            allowance: allowance.into(),
        }
    }

    pub fn is_spent(&self) -> bool {
        *lock(&self.allowance) < 0.0
    }

    fn spend(&self, nanoseconds: f64) -> Result<()> {
        *lock(&self.allowance) -= nanoseconds;
        if self.is_spent() { Err(Error::Interrupted) } else { Ok(()) }
    }

    fn floors(&self, context: Context) -> Result<Option<&Floors<'a>>> {
        if self.floors.get().is_none() {
            let sets = self.objective.sets;
            let is_useful = self.objective.follows_gap()
                && context.choose(Stage::ScreenedLists, Floors::pay_off(context.backend, sets));
            let floors =
                if is_useful { Floors::new(context.without_progress(), sets)? } else { None };
            self.floors.get_or_init(|| floors);
        }
        Ok(self.floors.get().and_then(Option::as_ref))
    }

    fn fill_exactly(&self, context: Context, rows: &[usize], out: &mut [f64]) -> Result<()> {
        context.note(Stage::ExactLists);
        self.spend(self.objective.nanoseconds(context.backend, rows.len()))?;
        let view =
            ArrayViewMut2::from_shape((rows.len(), self.shape().1), out).expect("the sizes agree");
        fill_costs(context, self.objective, rows, view)
    }

    fn round(&self, costs: &mut [f64]) {
        if !self.objective.is_distance() {
            // Adding this leaves no digit below the grain.
            let shift = 1.5 * GRAIN / f64::EPSILON;
            for cost in costs {
                let is_exact = (ROUNDING_GAP..RANKABLE_GAP).contains(cost);
                *cost = if is_exact { *cost } else { (*cost + shift) - shift };
            }
        }
    }

    /// Lists `requests` batch by batch: from `floors` and by rescoring if given, else exactly.
    fn list_with(
        &self,
        context: Context,
        floors: Option<&Floors>,
        requests: &[Request],
        choice: (&[f64], Ties),
    ) -> Result<Vec<List>> {
        let (columns, sets) = (self.shape().1, self.objective.sets);
        let height = (BATCH_ENTRIES / columns).clamp(BATCH_ROWS, 256);
        let mut lists = filled(List::UNKNOWN, requests.len())?;
        let batch = &mut *lock(&self.batch);
        for (at, (part, lists)) in requests.chunks(height).zip(lists.chunks_mut(height)).enumerate()
        {
            context.report(at * height, requests.len())?;
            let (context, rows) =
                (context.without_progress(), collect(part.iter().map(|request| request.row))?);
            let values = batch.reuse(rows.len() * columns)?;
            if let Some(floors) = floors {
                context.note(Stage::ScreenedLists);
                let rescored = part.iter().map(|request| request.length).sum::<usize>() as f64;
                let bounding = self.objective.nanoseconds(context.backend, rows.len()) / 3.0;
                self.spend(bounding + rescored * sets.gap_nanoseconds())?;
                let components = collect(rows.iter().map(|&row| sets.rows.live[row]))?;
                let view = ArrayViewMut2::from_shape((rows.len(), columns), values)
                    .expect("the sizes agree");
                floors.fill(context, &components, view)?;
            } else {
                self.fill_exactly(context, &rows, values)?;
            }
            let work = part.len() as f64
                * (columns as f64 + part[0].length as f64 * sets.gap_nanoseconds());
            let jobs = part.iter().zip(values.chunks_mut(columns)).zip(lists);
            context.for_work(work).for_each(jobs, |scratch, ((&request, values), list)| {
                if floors.is_none() {
                    self.round(values);
                } else if !self.objective.is_gap() {
                    let to_cost = |(j, gap): (usize, &mut f64)| {
                        *gap = self.objective.cost_of_gap((request.row, j), *gap)
                    };
                    values.iter_mut().enumerate().for_each(to_cost);
                }
                *list =
                    Row { values, factor: 1.0 }.list(context.backend, request, choice, scratch)?;
                if floors.is_some() {
                    for edge in &mut list.edges {
                        edge.cost =
                            self.objective.exact_cost(context.backend, (request.row, edge.column));
                    }
                    list.edges.retain(|edge| edge.cost < f64::INFINITY);
                }
                Ok(())
            })?;
        }
        Ok(lists)
    }
}

impl Costs for OnDemand<'_> {
    fn shape(&self) -> (usize, usize) {
        self.objective.shape()
    }

    fn rates(&self) -> Rates {
        let (rows, columns) = self.shape();
        Rates {
            listing: 1000.0 + 4.0 * columns as f64,
            // A row alone has to read all the columns from memory.
            scanning: 2000.0 + columns as f64 * (4.0 + self.objective.sets.rows.length() as f64),
            batch: BATCH_ROWS,
            length: 64,
            room: ((1 << 24) / rows).max(160),
        }
    }

    fn entry(&self, context: Context, row: usize, column: usize) -> f64 {
        self.objective.exact_cost(context.backend, (row, column))
    }

    fn minima(&self, context: Context) -> Result<Option<&Minima>> {
        if self.objective.is_plain() && self.minima.get().is_none() {
            let sets = self.objective.sets;
            let bests = search_sets(context, sets, Goal::Speed)?;
            let edge = |(i, &row): (usize, &usize)| {
                let Best { partner, gap } = bests.rows[row];
                let column = sets.columns.live.partition_point(|&component| component < partner);
                let cost = self.objective.cost_of_gap((i, column), gap);
                if cost < f64::INFINITY { Edge { column, cost } } else { Edge::NONE }
            };
            let rows = collect(sets.rows.live.iter().enumerate().map(edge))?;
            let columns =
                collect(sets.columns.live.iter().map(|&component| bests.columns[component].gap))?;
            self.minima.get_or_init(|| Minima { rows, columns });
        }
        Ok(self.minima.get())
    }

    fn typical_costs(&self, context: Context) -> Result<Vec<f64>> {
        let (rows, columns) = self.shape();
        let sample = collect((0..rows).step_by(rows.div_ceil(BATCH_ROWS)))?;
        let batch = &mut *lock(&self.batch);
        let values = batch.reuse(sample.len() * columns)?;
        self.fill_exactly(context, &sample, values)?;
        let mut means = filled(0.0, columns)?;
        for row in values.chunks(columns) {
            means.iter_mut().zip(row).for_each(|(mean, cost)| *mean += cost / sample.len() as f64);
        }
        Ok(means)
    }

    fn list(
        &self,
        context: Context,
        requests: &[Request],
        prices: &[f64],
        ties: Ties,
    ) -> Result<Vec<List>> {
        if requests.is_empty() {
            return Ok(Vec::new());
        }
        let mut lists = filled(List::UNKNOWN, requests.len())?;
        for floors in self.floors(context)?.into_iter().map(Some).chain([None]) {
            // Among many near ties, bounds cannot even show which column is the cheapest.
            let is_telling =
                |at: usize| lists[at].least(prices).min(requests[at].ceiling) <= lists[at].bound;
            let is_due = |&at: &usize| {
                !is_telling(at)
                    && (floors.is_none() || requests[at].length <= LONGEST_SCREENED_LIST)
            };
            let due = collect((0..requests.len()).filter(is_due))?;
            let part = collect(due.iter().map(|&at| requests[at]))?;
            let made = self.list_with(context, floors, &part, (prices, ties))?;
            due.into_iter().zip(made).for_each(|(at, list)| lists[at] = list);
        }
        Ok(lists)
    }

    fn row<'r>(
        &'r self,
        context: Context,
        row: usize,
        buffer: &'r mut Vec<f64>,
    ) -> Result<Row<'r>> {
        if buffer.is_empty() {
            *buffer = filled(0.0, self.shape().1)?;
        }
        self.fill_exactly(context.without_progress(), &[row], buffer)?;
        self.round(buffer);
        Ok(Row { values: buffer, factor: 1.0 })
    }
}

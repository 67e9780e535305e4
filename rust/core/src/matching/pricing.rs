//! The optimal matching by passes, which is known as *pricing*, or column generation.
//!
//! 1. One pass gives each row and each column its cheapest partners as candidates, and a bound on
//!    all the others.
//! 2. The sparse problem of the candidates is solved exactly, which gives every row and column a
//!    dual.
//! 3. If the bounds show that no other pair costs less than its two duals, the matching is optimal.
//!    Else a pass over the unproved rows and columns adds candidates, and step 2 goes on.
//!
//! Every round either adds a candidate or lists more finely, so the rounds come to an end.

use super::allowances::Allowances;
use super::candidates::Candidates;
use super::effort::Effort;
use super::lists::{lists_columns, passes_for, plateau, share_of_listing, shorten_at_jump};
use super::proof::Limits;
use super::source::Source;
use crate::assign::{Costs, Edge, HARMLESS_RATIO, Minima, State, Ties, pair_leftovers, resume};
use crate::error::Result;
use crate::reduce::least_slack::pass::{Member, Pass};
use crate::runtime::context::{Context, Stage};
use crate::runtime::memory::{collect, filled, reserve};

/// There must be no more rows than columns.
pub(super) fn solve(
    mut context: Context,
    source: &dyn Source,
    allowances: Allowances,
    effort: Effort,
) -> Result<State> {
    let shape = source.shape();
    let mut pricing = Pricing { source, allowances, effort, candidates: Candidates::new(shape)? };
    let mut bounds = [filled(UNKNOWN, shape.0)?, filled(UNKNOWN, shape.1)?];
    if effort.starts_with_minima
        && let Some(minima) = source.minima(context.phase(0.0, 0.7))?
    {
        context.note(Stage::Minima);
        let mut state = State::unpriced(shape, allowances.exit)?;
        if state.take_minima(&minima, |_| true) == shape.0 {
            return Ok(state);
        }
        context = context.phase(0.7, 1.0);
        pricing.add_mutual_pairs(context.without_progress(), &minima, &mut bounds)?;
    }
    pricing.list_first(context.phase(0.0, 0.55), &mut bounds)?;

    // Where most pairs have one cost, rows first stay unmatched at that cost.
    let plateau = plateau(context.without_progress(), source)?;
    let exit = plateau.map_or(allowances.exit, |level| level.min(allowances.exit));
    let (state, mut limits) = pricing.solve_first(context.phase(0.55, 0.65), exit, &bounds)?;
    let mut state = pricing.prove(context.phase(0.65, 0.98), state, &mut limits)?;
    let context = context.phase(0.98, 1.0);
    if exit < allowances.exit {
        state = pricing.complete_on_plateau(context.without_progress(), state)?;
        if !state.choices.iter().all(Edge::is_some) {
            state = resume(context, &pricing.candidates.graph()?, state)?;
            state = pricing.prove(context, state, &mut limits)?;
        }
    }

    // An early round may have needed far dearer pairs than the optimum does. Its prices would then
    // have hidden the costs that matter in their rounding errors.
    let total: f64 = state.choices.iter().map(|edge| edge.cost).sum();
    if total > 0.0 && state.prices.iter().any(|price| price.abs() > HARMLESS_RATIO * total) {
        context.note(Stage::Refined);
        limits.forget();
        state = resume(
            context,
            &pricing.candidates.graph()?,
            State::unpriced(shape, allowances.exit)?,
        )?;
        state = pricing.prove(context, state, &mut limits)?;
    }
    Ok(state)
}

/// The bound of a row or column that has no list yet.
const UNKNOWN: f64 = f64::NEG_INFINITY;

/// What a pass has found.
struct Added {
    sides: [Vec<Member>; 2],
    /// For each row and column of `sides`, the least slack that a partner outside its list can have.
    bounds: [Vec<f64>; 2],
    /// The new candidates.
    pairs: Vec<(usize, usize)>,
    costs: Vec<f64>,
}

struct Pricing<'a> {
    source: &'a dyn Source,
    allowances: Allowances<'a>,
    effort: Effort,
    candidates: Candidates,
}

impl Pricing<'_> {
    /// A row and a column that are each other's cheapest partner will probably stay together, so
    /// that one pair serves as the list of both.
    fn add_mutual_pairs(
        &mut self,
        context: Context,
        minima: &Minima,
        bounds: &mut [Vec<f64>; 2],
    ) -> Result<()> {
        let mut pairs = Vec::new();
        reserve(&mut pairs, minima.rows.len())?;
        for (row, &Edge { column, cost }) in minima.rows.iter().enumerate() {
            if minima.columns.get(column).is_some_and(|&least| cost <= least)
                && bounds[1][column] == UNKNOWN
            {
                (bounds[0][row], bounds[1][column]) = (cost, cost);
                pairs.push((row, column));
            }
        }
        self.candidates.add(context, self.source, pairs.iter().copied())
    }

    /// Lists the rows and columns whose `bounds` are unknown, and fills those in.
    fn list_first(&mut self, context: Context, bounds: &mut [Vec<f64>; 2]) -> Result<()> {
        let lists_columns = lists_columns(self.source.shape());
        let member = |side: usize, at: usize| match bounds[side][at] {
            UNKNOWN if side == 0 || lists_columns => Member::listed(at, 0.0),
            _ => Member::unlisted(at, 0.0),
        };
        let [rows, columns] =
            [0, 1].map(|side| collect((0..bounds[side].len()).map(|at| member(side, at))));
        let passes = passes_for([rows?, columns?])?;
        let each = 1.0 / passes.len() as f32;
        for (at, sides) in passes.into_iter().enumerate() {
            let context = context.phase(at as f32 * each, (at + 1) as f32 * each);
            let added = self.add_candidates(context, sides)?;
            for ((members, found), bounds) in
                added.sides.iter().zip(&added.bounds).zip(&mut *bounds)
            {
                let listed = members.iter().zip(found).filter(|(member, _)| member.wants_list());
                listed.for_each(|(member, &bound)| bounds[member.index] = bound);
            }
        }
        Ok(())
    }

    /// Makes a pass, and adds all that it lists.
    fn add_candidates(&mut self, context: Context, sides: [Vec<Member>; 2]) -> Result<Added> {
        let length = self.effort.length_for(&sides, self.source.shape());
        let pass = Pass { sides, length, precision: self.effort.precision, ties: Ties::Spread };
        let listing = share_of_listing(&pass);
        let mut lists = self.source.list(context.phase(0.0, listing), &pass)?;
        lists.iter_mut().flatten().for_each(shorten_at_jump);
        let listed = |side: usize| {
            let lists = pass.sides[side].iter().zip(&lists[side]);
            lists.flat_map(|(member, list)| list.partners().map(|partner| (member.index, partner)))
        };
        let pairs = listed(0).chain(listed(1).map(|(column, row)| (row, column)));
        let pairs = self.candidates.new_among(context.without_progress(), pairs)?;
        let [rows, columns] = lists.map(|side| collect(side.iter().map(|list| list.bound)));
        let costs = self.candidates.compute(context.phase(listing, 1.0), self.source, &pairs)?;
        Ok(Added { sides: pass.sides, bounds: [rows?, columns?], pairs, costs })
    }

    /// The optimum of the first candidates, and the limits that follow from their lists' `bounds`.
    fn solve_first(
        &mut self,
        context: Context,
        exit: f64,
        bounds: &[Vec<f64>; 2],
    ) -> Result<(State, Limits)> {
        let mut state = State::unpriced(self.source.shape(), exit)?;
        let graph = match exit {
            f64::INFINITY => {
                self.candidates.complete_graph(context.without_progress(), self.source)?
            }
            _ => self.candidates.graph()?,
        };
        if state.fills_columns() {
            // This evens out the columns that every row wants.
            state.prices.copy_from_slice(&graph.minima().columns);
        }
        let mut state = resume(context, &graph, state)?;
        let mut limits = Limits::of_bounds(bounds, &state)?;
        limits.fit(context, &graph, &mut state)?;
        Ok((state, limits))
    }

    /// From an optimum of the candidates, adds candidates until it is one of all pairs.
    fn prove(
        &mut self,
        mut context: Context,
        mut state: State,
        limits: &mut Limits,
    ) -> Result<State> {
        loop {
            let passes = limits.unproved(self.allowances, &state)?;
            let (rows, columns) = (passes[0][0].len(), passes[1][1].len());
            context.explain(format_args!("{rows} rows and {columns} columns are unproved"));
            if rows + columns == 0 {
                return Ok(state);
            }
            context.note(Stage::Rescan);
            let mut is_outbid = filled(false, state.choices.len())?;
            for (sides, (start, end)) in passes.into_iter().zip([(0.0, 0.3), (0.3, 0.4)]) {
                if sides.iter().any(Vec::is_empty) {
                    continue;
                }
                let Added { sides, bounds, pairs, costs } =
                    self.add_candidates(context.phase(start, end), sides)?;
                sides[0].iter().zip(&bounds[0]).for_each(|(row, &bound)| limits.renew(row, bound));
                for ((row, column), cost) in pairs.into_iter().zip(costs) {
                    let edge = Edge { column, cost };
                    is_outbid[row] |= state.reduced(edge)
                        < state.dual(row) - self.allowances.tolerance(&state, row);
                }
            }
            // A row that is unproved, although it has found nothing cheaper, needs a better list.
            let is_stuck =
                |&row: &usize| !is_outbid[row] && !limits.proves_row(self.allowances, &state, row);
            let stuck = (0..is_outbid.len()).filter(is_stuck).count();
            let outbid = collect((0..is_outbid.len()).filter(|&row| is_outbid[row]))?;
            if stuck > outbid.len() {
                self.effort.raise(self.source, stuck, rows);
            }
            if !outbid.is_empty() {
                outbid.into_iter().for_each(|row| state.release(row));
                let graph = self.candidates.graph()?;
                state = resume(context.phase(0.4, 0.5), &graph, state)?;
                limits.fit(context, &graph, &mut state)?;
            }
            context = context.phase(0.5, 1.0);
        }
    }

    /// Puts the rows that stayed unmatched `under` a plateau on it. A row that finds no column there
    /// is left free.
    fn complete_on_plateau(&mut self, context: Context, under: State) -> Result<State> {
        context.note(Stage::Plateau);
        let mut choices = collect(under.choices.iter().copied())?;
        pair_leftovers(&mut choices, under.prices.len(), |pairs| {
            self.candidates.add(context, self.source, pairs.iter().copied())?;
            collect(pairs.iter().map(|&(row, column)| {
                let cost = self.candidates.edge(row, column).cost;
                (cost <= under.exit + self.allowances.tolerance(&under, row)).then_some(cost)
            }))
        })?;
        Ok(State { exit: self.allowances.exit, ..State::of_choices(&choices, under.prices)? })
    }
}

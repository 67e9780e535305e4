//! How much effort each pass of a matching takes: its precision, and the length of its lists.
//!
//! Every choice is exact, so a wrong one costs only time.

use super::source::Source;
use crate::assign::Ties;
use crate::error::Result;
use crate::product::screen::precision::Precision;
use crate::reduce::least_slack::pass::{Member, Pass};
use crate::runtime::context::{Context, Stage};
use crate::runtime::memory::collect;
use crate::tuning::{
    self, LEAST_SHARE_CLEAR, LEAST_SHARE_TELLING, LONGEST_LIST, SAMPLE, SMALL_SAMPLE,
};

/// How the passes of a matching are made.
#[derive(Clone, Copy)]
pub(super) struct Effort {
    /// The screen, or `None` for exact costs.
    pub precision: Option<Precision>,
    /// The partners in a list.
    length: usize,
    /// The most that they may grow to in a pass over few rows.
    longest: usize,
    /// Whether the cheapest column of each row is found first, as those may well all differ.
    pub starts_with_minima: bool,
}

impl Effort {
    /// The coarsest effort that suits a sample of the rows.
    pub fn new(context: Context, source: &dyn Source) -> Result<Self> {
        // The sample then has to wait for the whole product.
        let share = if source.advice().is_computed_once { 0.5 } else { 0.0 };
        let (context, exact) = (context.phase(0.0, share), Self::exact(context, source));
        let mut pass = sample_pass(source, SAMPLE, exact.length)?;
        let mut precisions = source.screens().iter().copied();
        loop {
            pass.precision = precisions.next();
            let Shares { telling, clear } = sample_shares(context, source, &pass)?;
            if pass
                .precision
                .is_none_or(|screen| context.choose(screen.stage(), telling >= LEAST_SHARE_TELLING))
            {
                let starts_with_minima = context.choose(Stage::Minima, clear >= LEAST_SHARE_CLEAR);
                return Ok(Self { precision: pass.precision, starts_with_minima, ..exact });
            }
        }
    }

    /// For sets so small that a screen of a sample would take much of the call. It is `None` unless
    /// every row of a small sample has a clear partner. The few rows that their best partners do not
    /// settle then get exact passes.
    pub fn if_partners_are_clear(context: Context, source: &dyn Source) -> Result<Option<Self>> {
        const BEST_AND_RUNNER_UP: usize = 2;
        let pass = sample_pass(source, SMALL_SAMPLE, BEST_AND_RUNNER_UP)?;
        let Shares { clear, .. } = sample_shares(context.without_progress(), source, &pass)?;
        let effort = Self { starts_with_minima: true, ..Self::exact(context, source) };
        Ok((clear == 1.0).then_some(effort))
    }

    fn exact(context: Context, source: &dyn Source) -> Self {
        let (length, longest) = if context.choose(Stage::ListsOfOne, false) {
            (1, 1)
        } else {
            (tuning::first_list_length(source.shape().1), LONGEST_LIST)
        };
        Self { precision: None, length, longest, starts_with_minima: false }
    }

    /// The length of the lists of a pass. Those of few rows can be long at little cost, which saves
    /// the last rounds (`gpt2`).
    pub fn length_for(&self, sides: &[Vec<Member>; 2], (rows, _): (usize, usize)) -> usize {
        let listed = sides.iter().flatten().filter(|member| member.wants_list()).count();
        (self.length * rows / (16 * listed + 1)).min(self.longest).max(self.length)
    }

    /// Goes to a finer precision or, from the finest, to longer lists, after a pass over `searched`
    /// rows has left this many `stuck`. If they are so few that their lists will be much longer
    /// anyway, that is tried first.
    pub fn raise(&mut self, source: &dyn Source, stuck: usize, searched: usize) {
        if 2 * stuck < searched && 64 * stuck < source.shape().0 {
            return;
        }
        let (rows, columns) = source.shape();
        match self.precision {
            // A finer screen would then be one of all the pairs (`gpt2_layer`).
            _ if source.advice().is_computed_once && 16 * stuck < rows && self.length < columns => {
                (self.length, self.longest) = (2 * self.length, 4 * self.longest.min(columns));
            }
            Some(present) => {
                self.precision = source.screens().iter().copied().find(|&other| other > present)
            }
            None => self.length *= 2,
        }
    }
}

/// An exact pass that gives lists of this `length` to at most `count` evenly spread rows.
fn sample_pass(source: &dyn Source, count: usize, length: usize) -> Result<Pass> {
    let (rows, columns) = source.shape();
    let sample = (0..rows).step_by(rows.div_ceil(count)).map(|row| Member::listed(row, 0.0));
    let sides = [collect(sample)?, collect((0..columns).map(|at| Member::unlisted(at, 0.0)))?];
    Ok(Pass { sides, length, precision: None, ties: Ties::Spread })
}

/// Shares of the rows of a pass.
struct Shares {
    /// Those whose lists show their best partner.
    telling: f64,
    /// Those whose best partner is far better than the next.
    clear: f64,
}

fn sample_shares(context: Context, source: &dyn Source, pass: &Pass) -> Result<Shares> {
    let [lists, _] = source.list(context, pass)?;
    let rows = pass.sides[0].iter().zip(&lists);
    let firsts = collect(rows.filter_map(|(row, list)| Some((row.index, list.iter().next()?.0))))?;
    let mut costs = source.costs(context, &firsts)?.into_iter();
    let (mut telling, mut clear) = (0.0, 0.0);
    for list in &lists {
        let best = list.iter().next().and_then(|_| costs.next()).unwrap_or(f64::INFINITY);
        let second = list.iter().nth(1).map_or(list.bound, |(_, cost)| cost);
        telling += f64::from(best < list.bound || list.bound == f64::INFINITY);
        clear += f64::from(2.0 * best < second);
    }
    context.explain(format_args!(
        "of {} sampled rows, {telling} show their best partner, and {clear} a clear one",
        lists.len()
    ));
    Ok(Shares { telling: telling / lists.len() as f64, clear: clear / lists.len() as f64 })
}

/// How many rows a greedy method lists ahead, and how long their lists are.
pub(super) struct GreedyBatch {
    size: usize,
    pub length: usize,
    /// The rows that were done at the last pass.
    done: Option<usize>,
}

impl GreedyBatch {
    pub fn new(rows: usize, effort: Effort) -> Self {
        Self { size: rows / 4, length: effort.length.min(16), done: None }
    }

    /// The size of the next batch, now that this many rows are `done`. Where rows want the same
    /// columns, lists soon run out, so fewer and longer ones serve better (`all_equal`).
    pub fn next_size(&mut self, done: usize) -> usize {
        if let Some(before) = self.done.replace(done) {
            if 8 * (done - before) < self.size {
                self.length = (2 * self.length).min(LONGEST_LIST);
            }
            self.size = self.size.midpoint(4 * (done - before));
        }
        self.size = self.size.max(LONGEST_LIST);
        self.size
    }
}

//! The choices of a matching by passes, and the constants that tune them.
//!
//! All paths are exact, so a wrong choice costs only time. No choice depends on the clock or on the
//! threads. Each constant names a workload of `scripts/bench` on which a change to it shows.

use super::objective::Objective;
use super::pass::{Holding, Member, Pass, Shortlist, Source};
use crate::assign::Ties;
use crate::error::Result;
use crate::runtime::context::{Context, Stage};
use crate::runtime::memory::collect;
use crate::search::plan::{SAMPLE, can_screen, long_precisions};
use crate::search::screen::quantise::Precision;

/// The most costs that are stored just because that is quicker: 268 MB.
const MOST_STORED: usize = 1 << 25;
/// Longer lists cost more to compute than a finer pass does (`bumps`).
const LONGEST_LIST: usize = 256;

/// Those in which a pass is possible, and quicker than in the next; the coarsest first.
pub(super) fn precisions(context: Context, objective: &Objective) -> Vec<Precision> {
    let (rates, rows) = (context.backend.rates(), objective.sets.rows);
    if rows.is_long() || rows.is_sparse() {
        // Each round of a screen reads a long set again, which a streamed one is too slow for.
        let can_screen = rows.is_long()
            && objective.has_bounds_in_f32()
            && !(rows.long().is_streamed() || objective.sets.columns.long().is_streamed());
        return if can_screen { long_precisions(context, objective.sets) } else { Vec::new() };
    }
    // In short components, the work on each sum takes longer than the sum.
    let bytes_pay = rates.int8 > rates.int16.max(rates.float64) && rows.length() >= 48;
    let pays = [(Precision::Int8, bytes_pay), (Precision::Int16, rates.int16 > rates.float64)];
    let can_screen = can_screen(objective.sets) && objective.has_bounds_in_f32();
    let is_chosen =
        |&(own, pays): &(Precision, bool)| can_screen && context.choose(own.stage(), pays);
    pays.into_iter().filter(is_chosen).map(|(own, _)| own).collect()
}

/// How to make the passes of a matching, or `None` if it is quicker to store the
/// costs.
pub(super) fn passes(context: Context, source: &dyn Source) -> Result<Option<Effort>> {
    let (rows, columns) = source.shape();
    let must_pass = rows.saturating_mul(columns) > MOST_STORED;
    let passes_if = |pays| {
        context.choose(Stage::Passes, pays).then(|| Effort::new(context, source)).transpose()
    };
    let length = match source.holding() {
        Holding::Contiguous(length) => length,
        Holding::OnWorkers => return Effort::new(context, source).map(Some),
        // Their product is stored either way. Its candidates cost as much as 500 partners do.
        Holding::Long => {
            return passes_if(rows.min(columns) >= 1024 && !source.precisions().is_empty());
        }
        Holding::Sparse => return passes_if(rows.saturating_mul(columns) > MOST_STORED / 8),
    };
    // Storing takes time for each pair, and passes mostly for each component (`gpt2_by_size`).
    // Short components have many near ties, and so need more rounds (`short_by_size`).
    let is_large = rows.min(columns) >= if length < 48 { 5000 } else { 2_400_000 / (length + 800) };
    let is_promising =
        rows.min(columns) >= 1024 && (is_large || length >= 128) && !source.precisions().is_empty();
    if !context.choose(Stage::Passes, must_pass || is_promising) {
        return Ok(None);
    }
    let effort = Effort::new(context, source)?;
    let pays = effort.starts_with_minima
        || is_large && effort.precision == source.precisions().first().copied();
    Ok(context.choose(Stage::Passes, must_pass || pays).then_some(effort))
}

/// How the passes of a matching are made.
#[derive(Clone, Copy)]
pub(super) struct Effort {
    /// `None` for `f64`.
    pub precision: Option<Precision>,
    /// The partners in a list.
    length: usize,
    /// The most that they may grow to in a pass over few rows.
    longest: usize,
    /// Whether the cheapest column of each row is found first, as those may well all differ.
    pub starts_with_minima: bool,
}

impl Effort {
    /// The coarsest that suits a sample of the rows.
    pub fn new(context: Context, source: &dyn Source) -> Result<Self> {
        // The first pass over long sets makes their whole product.
        let share = if source.holding() == Holding::Long { 0.5 } else { 0.0 };
        let (context, (rows, columns)) = (context.phase(0.0, share), source.shape());
        // A pass grows with the square of the components, and lists only in step (`dictionary`).
        let length = (columns.isqrt() / 3).clamp(12, 40);
        let is_forced = context.choose(Stage::ListsOfOne, false);
        let (length, longest) = if is_forced { (1, 1) } else { (length, LONGEST_LIST) };
        let sample = (0..rows).step_by(rows.div_ceil(SAMPLE)).map(|row| Member::listed(row, 0.0));
        let sides = [collect(sample)?, collect((0..columns).map(|at| Member::unlisted(at, 0.0)))?];
        let mut pass = Pass { sides, length, precision: None, ties: Ties::Spread };
        let mut precisions = source.precisions().iter().copied();
        loop {
            pass.precision = precisions.next();
            let (telling, clear) = sample_shares(context, source, &pass)?;
            if pass.precision.is_none_or(|own| context.choose(own.stage(), telling >= 0.75)) {
                let starts_with_minima = context.choose(Stage::Minima, clear >= 0.875);
                return Ok(Self { precision: pass.precision, length, longest, starts_with_minima });
            }
        }
    }

    /// The length of the lists of a pass. Those of few rows can be long at little cost, which saves
    /// the last rounds (`gpt2`).
    pub fn length_for(&self, sides: &[Vec<Member>; 2], (rows, _): (usize, usize)) -> usize {
        let listed = sides.iter().flatten().filter(|own| own.wants_list()).count();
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
            // A finer screen of long sets is one of all their pairs (`gpt2_layer`).
            _ if source.holding() == Holding::Long
                && 16 * stuck < rows
                && self.length < columns =>
            {
                (self.length, self.longest) = (2 * self.length, 4 * self.longest.min(columns));
            }
            Some(own) => {
                self.precision = source.precisions().iter().copied().find(|&other| other > own)
            }
            None => self.length *= 2,
        }
    }
}

/// The shares of the rows of a `pass` whose lists show their best partner, and in which that is far
/// better than the next.
fn sample_shares(context: Context, source: &dyn Source, pass: &Pass) -> Result<(f64, f64)> {
    let [lists, _] = source.list(context, pass)?;
    let rows = pass.sides[0].iter().zip(&lists);
    let firsts = collect(rows.filter_map(|(own, list)| Some((own.index, list.iter().next()?.0))))?;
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
    Ok((telling / lists.len() as f64, clear / lists.len() as f64))
}

/// Whether the first pass lists the columns too. Where many stay free, none has to find a row.
pub(super) fn lists_columns((rows, columns): (usize, usize)) -> bool {
    2 * columns < 3 * rows
}

/// The sides of passes that make the lists which these rows and columns want: one over all, unless
/// one for the rows and another for the columns are less work.
pub(super) fn passes_for([rows, columns]: [Vec<Member>; 2]) -> Result<Vec<[Vec<Member>; 2]>> {
    let listed = |side: &[Member]| collect(side.iter().copied().filter(Member::wants_list));
    let unlisted =
        |side: &[Member]| collect(side.iter().map(|own| Member::unlisted(own.index, own.dual)));
    let (some_rows, some_columns) = (listed(&rows)?, listed(&columns)?);
    if some_rows.len() * columns.len() + some_columns.len() * rows.len()
        >= rows.len() * columns.len()
    {
        return Ok(vec![[rows, columns]]);
    }
    Ok(vec![[some_rows, unlisted(&columns)?], [unlisted(&rows)?, some_columns]])
}

/// About what share of its time a pass takes to list, rather than to compute what it has listed.
pub(super) fn share_of_listing(pass: &Pass) -> f32 {
    let listed = pass.sides.iter().flatten().filter(|own| own.wants_list()).count() * pass.length;
    let slowdown = if pass.precision.is_some() { 60.0 } else { 12.0 };
    (pass.pairs() / (1.0 + pass.pairs() + slowdown * listed as f64)) as f32
}

/// Whether quantised sets are kept from one pass to the next. Beside the passes over very many
/// components, making them again costs nothing, and their memory is needed (`dictionary`).
pub(super) fn keeps_screen((rows, columns): (usize, usize)) -> bool {
    rows.min(columns) < 1 << 16
}

/// How many columns of this `length` a pass in `f64` packs at once: 16 MB, which is recycled.
pub(super) fn packed_width(length: usize) -> usize {
    ((1 << 21) / length).max(192)
}

/// How many partners a list of this `length` keeps while it has been offered only a random `share`
/// of them. Hardly more than these will be in it at the end, and the others would take most of the
/// time (`gpt2`).
pub(super) fn length_so_far(length: usize, share: f64) -> usize {
    let expected = share * length as f64;
    length.min((expected + 1.5 * expected.sqrt()) as usize + 3)
}

/// Whether a pass over blocks lists so much that it should wait for the first blocks' bounds.
pub(crate) fn hands_on(pass: &Pass, (rows, _): (usize, usize)) -> bool {
    4 * pass.sides.iter().flatten().filter(|own| own.wants_list()).count() > rows
}

/// The length of the lists in the first of this many `blocks`, whose bounds then keep the others'
/// short. Blocks are no random sample, so it stays longer than it could (`match_32k`).
pub(crate) fn length_in_first_block(pass: &Pass, blocks: usize) -> usize {
    let share = if pass.ties == Ties::Spread { (1.0 / blocks as f64).max(0.25) } else { 1.0 };
    length_so_far(pass.length, share)
}

/// The cost of most pairs, if they have one, as when most components have no entry in common.
pub(super) fn plateau(context: Context, source: &dyn Source) -> Result<Option<f64>> {
    let ((rows, columns), mut rng) = (source.shape(), fastrand::Rng::with_seed(0));
    let mut pairs = collect((0..2 * SAMPLE).map(|_| (rng.usize(..rows), rng.usize(..columns))))?;
    pairs.sort_unstable();
    let mut costs = source.costs(context, &pairs)?;
    costs.sort_unstable_by(f64::total_cmp);
    let level = costs[SAMPLE];
    let has_majority = costs.iter().filter(|&&cost| cost == level).count() > SAMPLE;
    Ok(context.choose(Stage::Plateau, has_majority).then_some(level))
}

/// Drops the partners after a jump that spans most of a list's range. They are unlikely to be
/// matched, and knowing their costs would hardly raise the bound (`half_shared`).
pub(super) fn shorten_at_jump(list: &mut Shortlist) {
    let slacks = list.iter().map(|(_, slack)| slack);
    let Some(least) = slacks.clone().next() else { return };
    let is_jump = |(before, after): (f64, f64)| {
        // A bound under zero would prove nothing.
        after > 0.0 && after - before > 0.75 * (list.bound - least)
    };
    let jump = slacks.clone().zip(slacks.skip(1)).position(is_jump);
    if let Some(at) = jump {
        list.shorten(at + 1);
    }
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

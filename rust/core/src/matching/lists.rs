//! Which lists the optimal method asks for, and what it keeps of them.

use super::source::Source;
use crate::assign::Vote;
use crate::error::Result;
use crate::reduce::least_slack::pass::{Member, Pass};
use crate::reduce::least_slack::shortlist::Shortlist;
use crate::runtime::context::{Context, Stage};
use crate::runtime::memory::collect;
use crate::tuning::SAMPLE;

/// Whether the first pass lists the columns too. Where many stay free, none has to find a row.
pub(super) fn lists_columns((rows, columns): (usize, usize)) -> bool {
    2 * columns < 3 * rows
}

/// The sides of passes that make the lists which these rows and columns want: one over all, unless
/// one for the rows and another for the columns are less work.
pub(super) fn passes_for([rows, columns]: [Vec<Member>; 2]) -> Result<Vec<[Vec<Member>; 2]>> {
    let listed = |side: &[Member]| collect(side.iter().copied().filter(Member::wants_list));
    let unlisted = |side: &[Member]| {
        collect(side.iter().map(|member| Member::unlisted(member.index, member.dual)))
    };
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
    let listed = pass.lists() * pass.length;
    let slowdown = if pass.precision.is_some() { 60.0 } else { 12.0 };
    (pass.pairs() / (1.0 + pass.pairs() + slowdown * listed as f64)) as f32
}

/// The cost of most pairs, if they have one, as when most components have no entry in common.
pub(super) fn plateau(context: Context, source: &dyn Source) -> Result<Option<f64>> {
    let ((rows, columns), mut rng) = (source.shape(), fastrand::Rng::with_seed(0));
    let mut pairs = collect((0..2 * SAMPLE).map(|_| (rng.usize(..rows), rng.usize(..columns))))?;
    pairs.sort_unstable();
    let Vote { level, has_majority, .. } = Vote::among(&source.costs(context, &pairs)?);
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

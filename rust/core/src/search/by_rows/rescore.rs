//! From the intervals of long sets to exact partners. All candidates are computed in one read.

use super::intervals::Intervals;
use crate::error::Result;
use crate::kernel::simd::{Floats, SINGLES, Simd, Singles, Vector, dispatch, set_bits};
use crate::runtime::context::{Context, Stage};
use crate::runtime::memory::{Buffer, collect, filled, reserve};
use crate::search::rescore::{Ranked, rank};
use crate::search::{Query, plan};
use crate::sets::best::{Best, Sign};
use crate::sets::long::pairs::compare_pairs_knowing;
use crate::sets::set::SetPair;

/// A component whose partners are not proved yet.
struct Open {
    side: usize,
    /// Among the wanted ones of its side.
    place: usize,
    component: usize,
    /// A similarity that its last wanted partner is known to reach.
    known: Option<f64>,
}

impl Open {
    fn pair(&self, partner: usize) -> (usize, usize) {
        if self.side == 0 { (self.component, partner) } else { (partner, self.component) }
    }
}

/// The partners of the `wanted` rows and columns, or `None` if there are over `most` candidates.
pub(super) fn neighbors(
    context: Context,
    sets: SetPair,
    intervals: &Intervals,
    (query, most): (Query, f64),
    wanted: [&[usize]; 2],
) -> Result<Option<[Vec<Vec<Ranked>>; 2]>> {
    let mut found = [filled(Vec::new(), wanted[0].len())?, filled(Vec::new(), wanted[1].len())?];
    let of_side = |side: usize| {
        wanted[side].iter().enumerate().map(move |(place, &component)| Open {
            side,
            place,
            component,
            known: None,
        })
    };
    let mut open = collect(of_side(0).chain(of_side(1)))?;
    // Rounding errors mostly cancel, so the first cutoffs bet on that. The second are sure.
    let likely_error = plan::likely_error_in_bands(context);
    while !open.is_empty() {
        let in_one_group =
            |a: &Open, b: &Open| (a.side, a.component / SINGLES) == (b.side, b.component / SINGLES);
        let list = |scratch: &mut _, group: &&[Open]| {
            dispatch!(context.backend, |simd| candidates(
                simd,
                sets,
                intervals,
                (query, likely_error),
                group,
                scratch
            ))
        };
        let groups = collect(open.chunk_by(in_one_group))?;
        let lists = context.map(&groups, 10.0 * sets.columns.count() as f64, list)?;
        let lists = || lists.iter().flatten().zip(&open);
        let count: usize = lists().map(|((partners, _), _)| partners.len()).sum();
        context.explain(format_args!("{} components have {count} candidates", open.len()));
        if count as f64 > most {
            return Ok(None);
        }
        let mut pairs = Vec::new();
        reserve(&mut pairs, count)?;
        pairs.extend(
            lists()
                .flat_map(|((partners, _), own)| partners.iter().map(|&at| own.pair(at as usize))),
        );
        pairs.sort_unstable();
        pairs.dedup();
        let compared = compare_pairs_knowing(context, sets, &pairs, |pair| {
            let (centre, margin) = intervals.of(pair);
            (centre.abs() + margin).into()
        })?;

        let mut unproved = Vec::new();
        for ((partners, cutoff), own) in lists() {
            let ranked = partners.iter().map(|&partner| {
                let pair =
                    compared[pairs.partition_point(|&other| other < own.pair(partner as usize))];
                let best = Best { partner: partner as usize, gap: pair.gap_under(sets.sign) };
                Ranked { best, correlation: pair.correlation }
            });
            let mut ranked = collect(ranked.filter(|own| own.best.gap <= query.largest_gap))?;
            rank(&mut ranked, query.count);
            let last =
                1.0 - ranked.get(query.count - 1).map_or(query.largest_gap, |last| last.best.gap);
            if own.known.is_none() && last < *cutoff {
                context.note(Stage::Retry);
                reserve(&mut unproved, 1)?;
                unproved.push(Open { known: Some(last), ..*own });
            }
            found[own.side][own.place] = ranked;
        }
        open = unproved;
    }
    Ok(Some(found))
}

/// For each of a `group` of open components, the partners whose intervals reach a cutoff, and that
/// cutoff. They must be of one side, and among the same sixteen.
#[inline(always)]
fn candidates<S: Simd>(
    simd: S,
    sets: SetPair,
    intervals: &Intervals,
    (query, likely_error): (Query, f32),
    group: &[Open],
    (tops, likely, column): &mut (Buffer<Singles>, Buffer<Singles>, Buffer<f32>),
) -> Result<Vec<(Vec<u32>, f64)>> {
    let (side, first) = (group[0].side, group[0].component / SINGLES * SINGLES);
    let partners = &[sets.columns, sets.rows][side].live;
    // For each partner, a lane for each component.
    let (tops, likely) = (tops.reuse(partners.len())?, likely.reuse(partners.len())?);
    for ((&partner, tops), likely) in partners.iter().zip(&mut *tops).zip(&mut *likely) {
        let [centres, margins] = intervals.of_group(side, first, partner);
        let (centres, margins) = (simd.singles(centres), simd.singles(margins));
        let centres = if sets.sign == Sign::Kept { centres } else { centres.abs() };
        (*tops, *likely) =
            ((centres + margins).lanes(), (centres - simd.single(likely_error) * margins).lanes());
        if query.is_one_set && (first..first + SINGLES).contains(&partner) {
            (tops[partner - first], likely[partner - first]) = (f32::NAN, f32::NEG_INFINITY);
        }
    }
    let mut best = simd.single(f32::NEG_INFINITY);
    for &own in &*likely {
        best = best.max(simd.singles(own));
    }
    let (mut cutoffs, mut lists) = ([f32::NAN; SINGLES], [const { Vec::new() }; SINGLES]);
    for Open { component, known, .. } in group {
        let lane = component - first;
        let guess = match query.count {
            1 => best.lanes()[lane],
            count if count <= likely.len() => {
                let column = column.reuse(likely.len())?;
                column.iter_mut().zip(&*likely).for_each(|(out, own)| *out = own[lane]);
                *column.select_nth_unstable_by(count - 1, |a, b| b.total_cmp(a)).1
            }
            _ => f32::NEG_INFINITY,
        };
        cutoffs[lane] =
            (known.unwrap_or(f64::from(guess).max(1.0 - query.largest_gap)) as f32).next_down();
    }
    for (&partner, &tops) in partners.iter().zip(&*tops) {
        for lane in set_bits(simd.singles(tops).at_least(simd.singles(cutoffs))) {
            reserve(&mut lists[lane], 1)?;
            lists[lane].push(partner as u32);
        }
    }
    let lanes = group.iter().map(|own| own.component - first);
    collect(lanes.map(|lane| (std::mem::take(&mut lists[lane]), cutoffs[lane].into())))
}

//! One round of the screen for best partners: a scan, and the rescoring of its candidates.

use super::hint::Hint;
use super::pair::QuantisedPair;
use crate::error::Result;
use crate::product::screen::quantise::Quantised;
use crate::product::screen::sample::sample_first;
use crate::product::screen::scan::Scan;
use crate::product::side::Side;
use crate::reduce::best::{Best, Bests};
use crate::reduce::screened::above_cutoff::AboveCutoff;
use crate::reduce::screened::candidates::{
    Candidate, CandidateLists, ListSize, Listed, cutoff_for,
};
use crate::reduce::screened::top_two::TopTwo;
use crate::runtime::context::{Context, Stage};
use crate::runtime::memory::{collect, filled};
use crate::search::rescore::{self, Outcome};
use crate::search::subsets::Subsets;
use crate::tuning::SAMPLE;

/// Components, and what rescoring found for each.
pub(crate) type Outcomes = Vec<(usize, Outcome<Best>)>;

impl QuantisedPair<'_> {
    /// Writes into `bests` the best partner of each open component that has only one candidate.
    pub fn top_two_round(&self, context: Context, bests: &mut Bests) -> Result<()> {
        context.note(Stage::TopTwo);
        let found = TopTwo::find(context, self.scan(None))?;
        for (side, found) in [Side::Rows, Side::Columns].into_iter().zip(found) {
            let (sets, partners) = (self.seen_from(side), &self.operand(side.other()).components);
            let (of_side, known) = split(bests, side);
            let components = self.operand(side).components.iter().copied().zip(found);
            let open = collect(components.filter(|&(component, _)| !of_side[component].is_some()))?;
            let outcomes =
                context.map(&open, sets.gap_nanoseconds(), |(): &mut (), &(component, top)| {
                    let candidate =
                        Candidate { partner: partners[top.place] as u32, upper: top.first };
                    let candidates =
                        Listed { candidates: &[candidate], cutoff: top.second.next_up() };
                    Ok((
                        component,
                        rescore::best(context.backend, sets, component, candidates, known),
                    ))
                })?;
            record(&outcomes, of_side);
        }
        Ok(())
    }

    /// Writes into `bests` the best partners of the `open` components that it can prove. Returns
    /// those for which the hint was wrong. The others have more candidates than a list holds.
    pub fn round(
        &self,
        context: Context,
        open: &Subsets,
        hint: Hint,
        bests: &mut Bests,
    ) -> Result<Subsets> {
        context.note(Stage::Candidates);
        let mut whole = [None, None];
        if open.need_whole_product(self.all) {
            let lists = [
                self.lists_of(Side::Rows, &open.rows, hint)?,
                self.lists_of(Side::Columns, &open.columns, hint)?,
            ];
            let scan = self.scan(hint.prefix);
            scan.run(
                context,
                &AboveCutoff { scan, rows: Some(&lists[0]), columns: Some(&lists[1]) },
            )?;
            whole = lists.map(Some);
        }
        let mut finish = |side: Side, open: &[usize]| {
            let (of_side, known) = split(bests, side);
            let outcomes = match whole[side as usize].take() {
                Some(lists) => self.rescore(context, side, self.operand(side), lists, known),
                None => self.search_some(context, side, open, hint, known),
            }?;
            record(&outcomes, of_side);
            let was_misled = |outcome: &Outcome<Best>| {
                !outcome.is_proved
                    && (hint.prefix.is_some() || outcome.cutoff <= hint.cutoffs[side as usize])
            };
            collect(
                outcomes
                    .iter()
                    .filter(|(_, outcome)| was_misled(outcome))
                    .map(|&(component, _)| component),
            )
        };
        Ok(Subsets {
            rows: finish(Side::Rows, &open.rows)?,
            columns: finish(Side::Columns, &open.columns)?,
        })
    }

    /// Writes into `bests` the best partner of each component that has one within its limit. Returns
    /// those that have more candidates than a list holds.
    pub fn round_within(
        &self,
        context: Context,
        limits: [&[f64]; 2],
        prefix: Option<usize>,
        bests: &mut Bests,
    ) -> Result<Subsets> {
        context.note(Stage::Within);
        let cutoff = |side: Side, component: usize| cutoff_for(limits[side as usize][component]);
        let lists = |side: Side| {
            let cutoffs = self.operand(side).components.iter().map(|&at| cutoff(side, at));
            CandidateLists::new(
                cutoffs,
                ListSize::new(1, self.operand(side.other()).components.len()),
            )
        };
        let (rows, columns, scan) = (lists(Side::Rows)?, lists(Side::Columns)?, self.scan(prefix));
        scan.run(context, &AboveCutoff { scan, rows: Some(&rows), columns: Some(&columns) })?;
        let mut finish = |side: Side, lists| {
            let (of_side, known) = split(bests, side);
            let outcomes = self.rescore(context, side, self.operand(side), lists, known)?;
            record(&outcomes, of_side);
            let is_open = |(at, outcome): &&(usize, Outcome<Best>)| {
                !outcome.is_proved && outcome.cutoff > cutoff(side, *at)
            };
            let mut open =
                collect(outcomes.iter().filter(is_open).map(|&(component, _)| component))?;
            open.sort_unstable();
            Ok(open)
        };
        Ok(Subsets { rows: finish(Side::Rows, rows)?, columns: finish(Side::Columns, columns)? })
    }

    /// The outcomes for a few of one side's `open` components, from the largest gap to the smallest.
    pub fn sample(
        &self,
        context: Context,
        side: Side,
        open: &[usize],
    ) -> Result<Vec<Outcome<Best>>> {
        let chosen = &sample_first(open)?[..open.len().min(SAMPLE)];
        let outcomes = self.search_some(context, side, chosen, Hint::NONE, &[])?;
        let mut outcomes = collect(outcomes.into_iter().map(|(_, outcome)| outcome))?;
        outcomes.sort_by(|a, b| b.found.gap.total_cmp(&a.found.gap));
        Ok(outcomes)
    }

    /// Scans a few `components` of one side against the whole other side.
    pub fn search_some(
        &self,
        context: Context,
        side: Side,
        components: &[usize],
        hint: Hint,
        known: &[Best],
    ) -> Result<Outcomes> {
        if components.is_empty() {
            return Ok(Vec::new());
        }
        let (part, others) = (self.subset(context, side, components)?, self.operand(side.other()));
        let cutoffs = components.iter().map(|_| hint.cutoffs[side as usize]);
        let lists = CandidateLists::new(cutoffs, hint.list_size(others.components.len()))?;
        let whole = self.scan(hint.prefix);
        let collector = match side {
            Side::Rows => AboveCutoff {
                scan: Scan { rows: &part, ..whole },
                rows: Some(&lists),
                columns: None,
            },
            Side::Columns => AboveCutoff {
                scan: Scan { columns: &part, ..whole },
                rows: None,
                columns: Some(&lists),
            },
        };
        collector.scan.run(context, &collector)?;
        self.rescore(context, side, &part, lists, known)
    }

    /// Lists for a whole operand, of which only the `open` components want partners.
    fn lists_of(&self, side: Side, open: &[usize], hint: Hint) -> Result<CandidateLists> {
        let mut cutoffs = filled(f32::INFINITY, self.seen_from(side).rows.count())?;
        open.iter().for_each(|&component| cutoffs[component] = hint.cutoffs[side as usize]);
        let size = hint.list_size(self.operand(side.other()).components.len());
        CandidateLists::new(self.operand(side).components.iter().map(|&at| cutoffs[at]), size)
    }

    /// Rescores the candidates of each component of `operand` that wanted a partner.
    fn rescore(
        &self,
        context: Context,
        side: Side,
        operand: &Quantised,
        lists: CandidateLists,
        known: &[Best],
    ) -> Result<Outcomes> {
        let sets = self.seen_from(side);
        let prefetch = |place: usize, first: Candidate| {
            rescore::prefetch_pair(sets, operand.components[place], first, known);
        };
        lists.finish(context, sets.gap_nanoseconds(), prefetch, |place, candidates| {
            let component = operand.components[place];
            Ok((component, rescore::best(context.backend, sets, component, candidates, known)))
        })
    }
}

/// One side's best partners, and those that [`Best::recall`] may use. The rows are rescored first, so
/// a column can reuse a pair that its row has computed.
fn split(bests: &mut Bests, side: Side) -> (&mut [Best], &[Best]) {
    match side {
        Side::Rows => (&mut bests.rows, &[]),
        Side::Columns => (&mut bests.columns, &bests.rows),
    }
}

fn record(outcomes: &Outcomes, bests: &mut [Best]) {
    for (component, outcome) in outcomes.iter().filter(|(_, outcome)| outcome.is_proved) {
        bests[*component] = outcome.found;
    }
}

//! One round of the screen for best partners: a scan, and the rescoring of its candidates.

use super::pair::QuantisedPair;
use super::quantise::{Quantised, Role};
use super::scan::Scan;
use crate::error::Result;
use crate::runtime::context::{Context, Stage};
use crate::runtime::memory::{collect, filled};
use crate::search::collect::above_cutoff::AboveCutoff;
use crate::search::collect::candidates::{Candidate, CandidateLists, cutoff_for};
use crate::search::collect::top_two::TopTwo;
use crate::search::plan::{self, hint::Hint};
use crate::search::rescore::{self, Outcome};
use crate::sets::best::{Best, Bests};
use crate::sets::set::Subsets;

/// Components, and what rescoring found for each.
pub(crate) type Outcomes = Vec<(usize, Outcome<Best>)>;

impl QuantisedPair<'_> {
    /// Writes into `bests` the best partner of each open component that has only one candidate.
    pub fn top_two_round(&self, context: Context, bests: &mut Bests) -> Result<()> {
        context.note(Stage::TopTwo);
        let found = TopTwo::find(context, self.scan(None))?;
        for (role, found) in [Role::Rows, Role::Columns].into_iter().zip(found) {
            let (sets, partners) = (self.seen_from(role), &self.operand(role.other()).components);
            let (own, known) = role.split(bests);
            let components = self.operand(role).components.iter().copied().zip(found);
            let open = collect(components.filter(|&(component, _)| !own[component].is_some()))?;
            let outcomes =
                context.map(&open, sets.gap_nanoseconds(), |(): &mut (), &(component, top)| {
                    let candidate =
                        Candidate { partner: partners[top.place] as u32, upper: top.first };
                    let candidates = (&[candidate][..], top.second.next_up());
                    Ok((
                        component,
                        rescore::best(context.backend, sets, component, candidates, known),
                    ))
                })?;
            record(&outcomes, own);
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
        if plan::multiplies_whole(open, self.all) {
            let lists = [
                self.lists_of(Role::Rows, &open.rows, hint)?,
                self.lists_of(Role::Columns, &open.columns, hint)?,
            ];
            let scan = self.scan(hint.prefix);
            scan.run(
                context,
                &AboveCutoff { scan, rows: Some(&lists[0]), columns: Some(&lists[1]) },
            )?;
            whole = lists.map(Some);
        }
        let mut side = |role: Role, open: &[usize]| {
            let (own, known) = role.split(bests);
            let outcomes = match whole[role as usize].take() {
                Some(lists) => self.rescore(context, role, self.operand(role), lists, known),
                None => self.search_some(context, role, open, hint, known),
            }?;
            record(&outcomes, own);
            let was_misled = |outcome: &Outcome<Best>| {
                !outcome.is_proved
                    && (hint.prefix.is_some() || outcome.cutoff <= hint.cutoffs[role as usize])
            };
            collect(outcomes.iter().filter(|(_, outcome)| was_misled(outcome)).map(|own| own.0))
        };
        Ok(Subsets {
            rows: side(Role::Rows, &open.rows)?,
            columns: side(Role::Columns, &open.columns)?,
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
        let cutoff = |role: Role, component: usize| cutoff_for(limits[role as usize][component]);
        let lists = |role: Role| {
            let cutoffs = self.operand(role).components.iter().map(|&at| cutoff(role, at));
            CandidateLists::new(
                cutoffs,
                plan::limits(1, self.operand(role.other()).components.len()),
            )
        };
        let (rows, columns, scan) = (lists(Role::Rows)?, lists(Role::Columns)?, self.scan(prefix));
        scan.run(context, &AboveCutoff { scan, rows: Some(&rows), columns: Some(&columns) })?;
        let mut side = |role: Role, lists| {
            let (own, known) = role.split(bests);
            let outcomes = self.rescore(context, role, self.operand(role), lists, known)?;
            record(&outcomes, own);
            let is_open = |(at, outcome): &&(usize, Outcome<Best>)| {
                !outcome.is_proved && outcome.cutoff > cutoff(role, *at)
            };
            let mut open = collect(outcomes.iter().filter(is_open).map(|own| own.0))?;
            open.sort_unstable();
            Ok(open)
        };
        Ok(Subsets { rows: side(Role::Rows, rows)?, columns: side(Role::Columns, columns)? })
    }

    /// Scans a few `components` of one side against the whole other side.
    pub fn search_some(
        &self,
        context: Context,
        role: Role,
        components: &[usize],
        hint: Hint,
        known: &[Best],
    ) -> Result<Outcomes> {
        if components.is_empty() {
            return Ok(Vec::new());
        }
        let (part, others) = (self.subset(context, role, components)?, self.operand(role.other()));
        let cutoffs = components.iter().map(|_| hint.cutoffs[role as usize]);
        let lists = CandidateLists::new(cutoffs, plan::limits(1, others.components.len()))?;
        let whole = self.scan(hint.prefix);
        let collector = match role {
            Role::Rows => AboveCutoff {
                scan: Scan { rows: &part, ..whole },
                rows: Some(&lists),
                columns: None,
            },
            Role::Columns => AboveCutoff {
                scan: Scan { columns: &part, ..whole },
                rows: None,
                columns: Some(&lists),
            },
        };
        collector.scan.run(context, &collector)?;
        self.rescore(context, role, &part, lists, known)
    }

    /// Lists for a whole operand, of which only the `open` components want partners.
    fn lists_of(&self, role: Role, open: &[usize], hint: Hint) -> Result<CandidateLists> {
        let mut cutoffs = filled(f32::INFINITY, self.seen_from(role).rows.count())?;
        open.iter().for_each(|&component| cutoffs[component] = hint.cutoffs[role as usize]);
        let limits = plan::limits(1, self.operand(role.other()).components.len());
        CandidateLists::new(self.operand(role).components.iter().map(|&at| cutoffs[at]), limits)
    }

    /// Rescores the candidates of each component of `operand` that wanted a partner.
    fn rescore(
        &self,
        context: Context,
        role: Role,
        operand: &Quantised,
        lists: CandidateLists,
        known: &[Best],
    ) -> Result<Outcomes> {
        let sets = self.seen_from(role);
        lists.finish(context, sets.gap_nanoseconds(), |place, candidates| {
            let component = operand.components[place];
            Ok((component, rescore::best(context.backend, sets, component, candidates, known)))
        })
    }
}

impl Role {
    /// This side's best partners, and those that
    /// [`SetPair::recall`](crate::sets::set::SetPair::recall) may use: the rows are rescored first,
    /// so a column can reuse a pair that its row has computed.
    fn split(self, bests: &mut Bests) -> (&mut [Best], &[Best]) {
        match self {
            Self::Rows => (&mut bests.rows, &[]),
            Self::Columns => (&mut bests.columns, &bests.rows),
        }
    }
}

fn record(outcomes: &Outcomes, bests: &mut [Best]) {
    for (component, outcome) in outcomes.iter().filter(|(_, outcome)| outcome.is_proved) {
        bests[*component] = outcome.found;
    }
}

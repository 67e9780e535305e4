//! One round of the screen: scan the product for some components, then rescore their candidate lists.

use std::mem::take;

use super::hint::Hint;
use super::pair::QuantisedPair;
use super::quantise::{Quantised, Role};
use super::scan::{Side, scan};
use crate::error::Result;
use crate::runtime::context::Context;
use crate::runtime::memory::{collect, filled, reserve};
use crate::search::collect::candidates::{Outcome, rescore};
use crate::sets::best::{Best, Bests};
use crate::sets::set::Subsets;

impl QuantisedPair<'_> {
    /// Beyond this many candidates for a component, a finer product is cheaper than rescoring.
    fn capacity(&self, role: Role) -> usize {
        (self.operand(role.other()).components.len() / 32).clamp(24, 128)
    }

    /// Writes the best partners of the `open` components that it settles into `bests`. Returns those
    /// that a round without the hint might settle.
    pub fn round(
        &self,
        context: Context,
        open: &Subsets,
        hint: Hint,
        bests: &mut Bests,
    ) -> Result<Subsets> {
        let subsets;
        let (rows, columns) = if open.share_of(self.all) >= 1.0 {
            let mut rows = self.open_side(Role::Rows, &open.rows, hint)?;
            let mut columns = self.open_side(Role::Columns, &open.columns, hint)?;
            scan(context.phase(0.0, 0.9), self.form(), hint.prefix, &mut rows, &mut columns)?;
            (rows, columns)
        } else {
            subsets = [
                self.subset(context, Role::Rows, &open.rows)?,
                self.subset(context, Role::Columns, &open.columns)?,
            ];
            let [rows, columns] = &subsets;
            (
                self.scan_one(
                    context.phase(0.0, 0.45),
                    Role::Rows,
                    rows,
                    rows.components.len(),
                    hint,
                )?,
                self.scan_one(
                    context.phase(0.45, 0.9),
                    Role::Columns,
                    columns,
                    columns.components.len(),
                    hint,
                )?,
            )
        };

        let context = context.phase(0.9, 1.0);
        let rows = self.outcomes(context.phase(0.0, 0.5), Role::Rows, rows, &[])?;
        let rows = record(rows, hint, Role::Rows, &mut bests.rows)?;
        let columns =
            self.outcomes(context.phase(0.5, 1.0), Role::Columns, columns, &bests.rows)?;
        Ok(Subsets { rows, columns: record(columns, hint, Role::Columns, &mut bests.columns)? })
    }

    /// A whole operand, of which only the `open` components want partners.
    fn open_side(&self, role: Role, open: &[usize], hint: Hint) -> Result<Side<'_>> {
        let mut cutoffs = filled(f32::INFINITY, self.seen_from(role).rows.count())?;
        open.iter().for_each(|&component| cutoffs[component] = hint.cutoffs[role as usize]);
        let operand = self.operand(role);
        Side::new(
            operand,
            collect(operand.components.iter().map(|&component| cutoffs[component]))?,
            self.capacity(role),
        )
    }

    /// Scans the first `count` components of `part` against the whole other side.
    pub fn scan_one<'p>(
        &self,
        context: Context,
        role: Role,
        part: &'p Quantised,
        count: usize,
        hint: Hint,
    ) -> Result<Side<'p>> {
        let mut side =
            Side::new(part, filled(hint.cutoffs[role as usize], count)?, self.capacity(role))?;
        if count > 0 {
            let mut other = Side::passive(self.operand(role.other()))?;
            match role {
                Role::Rows => scan(context, self.form(), hint.prefix, &mut side, &mut other)?,
                Role::Columns => scan(context, self.form(), hint.prefix, &mut other, &mut side)?,
            }
        }
        Ok(side)
    }

    /// Rescores the candidate list of each component that wanted a partner.
    pub fn outcomes(
        &self,
        context: Context,
        role: Role,
        mut side: Side,
        known: &[Best],
    ) -> Result<Vec<(usize, Outcome)>> {
        let sets = self.seen_from(role);
        let listed: usize = side.lists.iter().map(|list| list.len()).sum();
        let context = context.for_work(listed as f64 * sets.gap_nanoseconds() / 2.0);
        let size = (20_000.0 / sets.gap_nanoseconds()).ceil() as usize;
        let mut outcomes = Vec::new();
        reserve(&mut outcomes, side.cutoffs.len())?;
        let components = side.quantised.components.chunks(size).zip(side.cutoffs.chunks(size));
        context.fold_in_order(
            side.lists.chunks_mut(size).zip(components),
            |(): &mut (), (lists, (components, cutoffs))| {
                let wanted = lists
                    .iter_mut()
                    .zip(components)
                    .zip(cutoffs)
                    .filter(|(_, cutoff)| **cutoff < f32::INFINITY);
                collect(wanted.map(|((list, &component), &cutoff)| {
                    let (candidates, cutoff) = take(list).finish(cutoff, side.capacity);
                    (
                        component,
                        rescore(context.backend, sets, component, (&candidates, cutoff), known),
                    )
                }))
            },
            |part| outcomes.extend(part),
        )?;
        Ok(outcomes)
    }
}

/// Stores the settled outcomes, and returns the components for which the hint was wrong. The rest
/// are crowded: they have more possible partners than a candidate list holds.
fn record(
    mut outcomes: Vec<(usize, Outcome)>,
    hint: Hint,
    role: Role,
    bests: &mut [Best],
) -> Result<Vec<usize>> {
    outcomes.retain(|&(component, outcome)| {
        if outcome.is_settled() {
            bests[component] = outcome.best;
        }
        !outcome.is_settled()
            && (hint.prefix.is_some() || outcome.cutoff <= hint.cutoffs[role as usize])
    });
    collect(outcomes.into_iter().map(|(component, _)| component))
}

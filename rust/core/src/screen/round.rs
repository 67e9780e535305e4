//! One round of the screen: sift the product for some lines, then rescore their shortlists.

use std::mem::take;

use super::guess::Guess;
use super::operands::Operands;
use super::quantise::{Quantised, Role};
use super::shortlist::{Verdict, rescore};
use super::sift::{Side, sift};
use crate::context::Context;
use crate::correlate::{Best, Bests, Lines};
use crate::error::Result;
use crate::memory::{collect, filled, reserve};

impl Operands<'_> {
    /// Beyond this many candidates for a line, a finer product is cheaper than rescoring.
    fn capacity(&self, role: Role) -> usize {
        (self.operand(role.other()).lines.len() / 32).clamp(24, 128)
    }

    /// Writes the best partners of the `open` lines that it settles into `bests`. Returns those
    /// that a round without the guess might settle.
    pub fn round(
        &self,
        context: Context,
        open: &Lines,
        guess: Guess,
        bests: &mut Bests,
    ) -> Result<Lines> {
        let subsets;
        let (rows, columns) = if open.share_of(self.all) >= 1.0 {
            let mut rows = self.open_side(Role::Rows, &open.rows, guess)?;
            let mut columns = self.open_side(Role::Columns, &open.columns, guess)?;
            sift(context.phase(0.0, 0.9), self.form(), guess.head, &mut rows, &mut columns)?;
            (rows, columns)
        } else {
            subsets = [
                self.subset(context, Role::Rows, &open.rows)?,
                self.subset(context, Role::Columns, &open.columns)?,
            ];
            let [rows, columns] = &subsets;
            (
                self.sift_one(context.phase(0.0, 0.45), Role::Rows, rows, rows.lines.len(), guess)?,
                self.sift_one(
                    context.phase(0.45, 0.9),
                    Role::Columns,
                    columns,
                    columns.lines.len(),
                    guess,
                )?,
            )
        };

        let context = context.phase(0.9, 1.0);
        let rows = self.verdicts(context.phase(0.0, 0.5), Role::Rows, rows, &[])?;
        let rows = record(rows, guess, Role::Rows, &mut bests.rows)?;
        let columns =
            self.verdicts(context.phase(0.5, 1.0), Role::Columns, columns, &bests.rows)?;
        Ok(Lines { rows, columns: record(columns, guess, Role::Columns, &mut bests.columns)? })
    }

    /// A whole operand, of which only the `open` lines want partners.
    fn open_side(&self, role: Role, open: &[usize], guess: Guess) -> Result<Side<'_>> {
        let mut bars = filled(f32::INFINITY, self.seen_from(role).rows.count())?;
        open.iter().for_each(|&line| bars[line] = guess.bars[role as usize]);
        let operand = self.operand(role);
        Side::new(
            operand,
            collect(operand.lines.iter().map(|&line| bars[line]))?,
            self.capacity(role),
        )
    }

    /// Sifts the first `count` lines of `part` against the whole other side.
    pub fn sift_one<'p>(
        &self,
        context: Context,
        role: Role,
        part: &'p Quantised,
        count: usize,
        guess: Guess,
    ) -> Result<Side<'p>> {
        let mut side =
            Side::new(part, filled(guess.bars[role as usize], count)?, self.capacity(role))?;
        if count > 0 {
            let mut other = Side::passive(self.operand(role.other()))?;
            match role {
                Role::Rows => sift(context, self.form(), guess.head, &mut side, &mut other)?,
                Role::Columns => sift(context, self.form(), guess.head, &mut other, &mut side)?,
            }
        }
        Ok(side)
    }

    /// Rescores the shortlist of each line that wanted a partner.
    pub fn verdicts(
        &self,
        context: Context,
        role: Role,
        mut side: Side,
        known: &[Best],
    ) -> Result<Vec<(usize, Verdict)>> {
        let sides = self.seen_from(role);
        let listed: usize = side.lists.iter().map(|list| list.len()).sum();
        let context = context.for_work(listed as f64 * sides.gap_nanoseconds() / 2.0);
        let size = (20_000.0 / sides.gap_nanoseconds()).ceil() as usize;
        let mut verdicts = Vec::new();
        reserve(&mut verdicts, side.bars.len())?;
        let lines = side.quantised.lines.chunks(size).zip(side.bars.chunks(size));
        context.fold_in_order(
            side.lists.chunks_mut(size).zip(lines),
            |(): &mut (), (lists, (lines, bars))| {
                let wanted =
                    lists.iter_mut().zip(lines).zip(bars).filter(|(_, bar)| **bar < f32::INFINITY);
                collect(wanted.map(|((list, &line), &bar)| {
                    let (candidates, bar) = take(list).finish(bar, side.capacity);
                    (line, rescore(context.backend, sides, line, (&candidates, bar), known))
                }))
            },
            |part| verdicts.extend(part),
        )?;
        Ok(verdicts)
    }
}

/// Stores the settled verdicts, and returns the lines for which the guess was wrong. The rest
/// are crowded: they have more possible partners than a shortlist holds.
fn record(
    mut verdicts: Vec<(usize, Verdict)>,
    guess: Guess,
    role: Role,
    bests: &mut [Best],
) -> Result<Vec<usize>> {
    verdicts.retain(|&(line, verdict)| {
        if verdict.is_settled() {
            bests[line] = verdict.best;
        }
        !verdict.is_settled() && (guess.head.is_some() || verdict.bar <= guess.bars[role as usize])
    });
    collect(verdicts.into_iter().map(|(line, _)| line))
}

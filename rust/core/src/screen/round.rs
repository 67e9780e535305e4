//! One round of the screen: sift the product for some lines, then rescore their shortlists.

use std::mem::take;

use super::bound::Form;
use super::frame::Frame;
use super::leaders::{self, Leader};
use super::quantise::{Precision, Quantised, Role};
use super::sample::sample_first;
use super::shortlist::{Candidate, Verdict, rescore};
use super::sift::{Side, sift};
use crate::context::Context;
use crate::correlate::{Best, Bests, Lines, Sides};
use crate::error::Result;
use crate::memory::{collect, filled, reserve};

/// A bet that makes a round cheaper. The lines for which it is wrong are found out.
#[derive(Clone, Copy)]
pub(super) struct Guess {
    /// Where the bars of the rows and of the columns start: no best partner is expected lower.
    pub bars: [f32; 2],
    /// The cut at which the product stops.
    pub head: Option<usize>,
}

impl Guess {
    pub const NONE: Self = Self { bars: [f32::NEG_INFINITY; 2], head: None };
}

/// Both sides, quantised in one frame.
pub(super) struct Operands<'a> {
    pub sides: Sides<'a>,
    pub all: &'a Lines,
    pub frame: Frame,
    pub rows: Quantised,
    pub columns: Quantised,
}

impl<'a> Operands<'a> {
    pub fn new(
        context: Context,
        sides: Sides<'a>,
        all: &'a Lines,
        precision: Precision,
    ) -> Result<Self> {
        let (rows, columns) = (sample_first(&all.rows)?, sample_first(&all.columns)?);
        let frame = Frame::new(context.backend, sides, &rows, &columns)?;
        let quantise = |source, role| Quantised::new(context, &frame, source, precision, role);
        let rows = quantise((&sides.rows.modes[0], &rows), Role::Rows)?;
        let columns = quantise((&sides.columns.modes[0], &columns), Role::Columns)?;
        Ok(Self { sides, all, frame, rows, columns })
    }

    pub fn precision(&self) -> Precision {
        self.rows.precision
    }

    pub fn form(&self) -> Form {
        Form::of(&self.frame)
    }

    pub fn operand(&self, role: Role) -> &Quantised {
        if role == Role::Rows { &self.rows } else { &self.columns }
    }

    /// Quantises some lines of one side anew.
    pub fn subset(&self, context: Context, role: Role, lines: &[usize]) -> Result<Quantised> {
        let source = (&self.seen_from(role).rows.modes[0], lines);
        Quantised::new(context.aside(), &self.frame, source, self.precision(), role)
    }

    fn seen_from(&self, role: Role) -> Sides<'a> {
        if role == Role::Rows { self.sides } else { self.sides.flipped() }
    }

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

    /// Writes into `bests` the best partner of each open line that has only one possible one.
    pub fn settle_leaders(&self, context: Context, bests: &mut Bests) -> Result<()> {
        let [of_rows, of_columns] =
            leaders::find(context.phase(0.0, 0.9), self.form(), &self.rows, &self.columns)?;
        self.rescore_leaders(context.phase(0.9, 0.95), Role::Rows, &of_rows, &[], &mut bests.rows)?;
        self.rescore_leaders(
            context.phase(0.95, 1.0),
            Role::Columns,
            &of_columns,
            &bests.rows,
            &mut bests.columns,
        )
    }

    fn rescore_leaders(
        &self,
        context: Context,
        role: Role,
        leaders: &[Leader],
        known: &[Best],
        bests: &mut [Best],
    ) -> Result<()> {
        let (sides, partners) = (self.seen_from(role), &self.operand(role.other()).lines);
        let lines = self.operand(role).lines.iter().copied().zip(leaders);
        let leaders = collect(lines.filter(|&(line, _)| !bests[line].is_some()))?;
        let verdicts =
            context.map(&leaders, sides.gap_nanoseconds(), |(): &mut (), &(line, leader)| {
                let candidate =
                    Candidate { partner: partners[leader.place] as u32, upper: leader.first };
                Ok(rescore(
                    context.backend,
                    sides,
                    line,
                    (&[candidate], leader.second.next_up()),
                    known,
                ))
            })?;
        for ((line, _), verdict) in leaders.into_iter().zip(verdicts) {
            if verdict.is_settled() {
                bests[line] = verdict.best;
            }
        }
        Ok(())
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

//! The integer product, block by block, keeping only the pairs that reach a line's bar.

use std::ops::Range;
use std::sync::Mutex;

use super::blocks::block_shape;
use super::bound::{Envelope, Form, intervals, strongest};
use super::quantise::{Quantised, Window};
use super::shortlist::{Candidate, Shortlist};
use crate::context::{Context, Stage, lock, spans};
use crate::correlate::tile::Sink;
use crate::error::Result;
use crate::memory::{collect, filled, reserve};
use crate::simd::{Backend, Floats, SINGLES, Simd, Singles, Vector, dispatch};

/// The first lines of an operand, and what is known so far of their partners.
pub(super) struct Side<'a> {
    pub quantised: &'a Quantised,
    /// Infinite for a line that needs no partner.
    pub bars: Vec<f32>,
    pub lists: Vec<Shortlist>,
    pub capacity: usize,
}

impl<'a> Side<'a> {
    pub fn new(quantised: &'a Quantised, bars: Vec<f32>, capacity: usize) -> Result<Self> {
        let lists = filled(Shortlist::default(), bars.len())?;
        Ok(Self { quantised, bars, lists, capacity })
    }

    /// A whole operand whose lines need no partners.
    pub fn passive(quantised: &'a Quantised) -> Result<Self> {
        Self::new(quantised, filled(f32::INFINITY, quantised.lines.len())?, 0)
    }

    fn shares(&mut self, size: usize) -> Result<Vec<Share<'_>>> {
        let parts = self.bars.chunks_mut(size).zip(self.lists.chunks_mut(size));
        collect(spans(self.quantised.lines.len(), size).zip(parts).map(|(lines, state)| Share {
            quantised: self.quantised,
            lines: lines.start..lines.start + state.0.len(),
            capacity: self.capacity,
            state: Mutex::new(state),
        }))
    }
}

/// One block's worth of a [`Side`].
struct Share<'a> {
    quantised: &'a Quantised,
    lines: Range<usize>,
    capacity: usize,
    state: Mutex<(&'a mut [f32], &'a mut [Shortlist])>,
}

impl Share<'_> {
    fn window(&self, head: Option<usize>) -> Window<'_> {
        self.quantised.window(self.lines.clone(), head)
    }

    fn copy_bars(&self, bars: &mut Vec<f32>) {
        bars.clear();
        bars.extend_from_slice(lock(&self.state).0);
        bars.resize(bars.len().next_multiple_of(SINGLES), f32::INFINITY);
    }

    /// Takes a block's raised bars, and its hits as `(line, line of other, upper)`.
    fn merge(
        &self,
        raised: &[f32],
        other: &Self,
        hits: impl Iterator<Item = (usize, usize, f32)>,
    ) -> Result<()> {
        let partners = &other.quantised.lines[other.lines.clone()];
        let (bars, lists) = &mut *lock(&self.state);
        bars.iter_mut().zip(raised).for_each(|(bar, &raised)| *bar = bar.max(raised));
        for (line, partner, upper) in hits {
            // Spare lanes have no bar and no partner.
            if let (Some(bar), Some(&partner)) = (bars.get_mut(line), partners.get(partner))
                && upper >= *bar
            {
                lists[line].push(
                    Candidate { partner: partner as u32, upper },
                    bar,
                    self.capacity,
                )?;
            }
        }
        Ok(())
    }
}

/// Fills both sides' shortlists from the product down to the cut `head`, or the whole depth.
pub(super) fn sift(
    context: Context,
    form: Form,
    head: Option<usize>,
    rows: &mut Side,
    columns: &mut Side,
) -> Result<()> {
    context.note(Stage::Shortlists);
    let counts = (rows.bars.len(), columns.bars.len());
    let (context, (height, width)) = block_shape(context, rows.quantised, counts, head);
    let (rows, columns) = (rows.shares(height)?, columns.shares(width)?);

    context.for_each(0..rows.len() * columns.len(), |block: &mut Block, at| {
        let (rows, columns) = (&rows[at / columns.len()], &columns[at % columns.len()]);
        rows.copy_bars(&mut block.row_bars);
        columns.copy_bars(&mut block.column_bars);
        block.hits.clear();
        reserve(&mut block.hits, block.row_bars.len() * block.column_bars.len())?;
        let (left, right) = (rows.window(head), columns.window(head));
        Sieve { form, rows: left, columns: right, block }.run(context.backend);

        let hits = block.hits.iter().map(|hit| (hit.row.into(), hit.column.into(), hit.upper));
        rows.merge(&block.row_bars, columns, hits.clone())?;
        columns.merge(
            &block.column_bars,
            rows,
            hits.map(|(row, column, upper)| (column, row, upper)),
        )
    })
}

/// How many pairs of these rows, with any column, reach `bar` when the product stops at `head`.
/// Gives up, with some larger number, once there are more than `most`.
pub(super) fn count_hits(
    backend: Backend,
    form: Form,
    (rows, count): (&Quantised, usize),
    columns: &Quantised,
    (head, bar): (usize, f32),
    most: usize,
) -> usize {
    let (rows, mut block) = (rows.window(0..count, Some(head)), Block::default());
    for lines in spans(columns.lines.len(), 6 * SINGLES) {
        block.row_bars = vec![f32::INFINITY; count.next_multiple_of(SINGLES)];
        block.column_bars = vec![bar; lines.len()];
        block.column_bars.resize(lines.len().next_multiple_of(SINGLES), f32::INFINITY);
        let columns = columns.window(lines, Some(head));
        Sieve { form, rows, columns, block: &mut block }.run(backend);
        if block.hits.len() > most {
            break;
        }
    }
    block.hits.len()
}

struct Hit {
    row: u16,
    column: u16,
    upper: f32,
}

/// A thread's own copy of a block's bars, and the pairs that reached them.
#[derive(Default)]
struct Block {
    row_bars: Vec<f32>,
    column_bars: Vec<f32>,
    /// For each panel of columns; see [`Envelope::hurdles`].
    hurdles: Vec<Singles>,
    hits: Vec<Hit>,
}

struct Sieve<'a> {
    form: Form,
    rows: Window<'a>,
    columns: Window<'a>,
    block: &'a mut Block,
}

impl Sieve<'_> {
    fn run(mut self, backend: Backend) {
        let lowest_bar = self.block.row_bars.iter().copied().fold(f32::INFINITY, f32::min);
        self.block.hurdles.clear();
        dispatch!(backend, |simd| {
            let envelope =
                Envelope::of(simd, (0..self.rows.panels()).map(|at| self.rows.terms(at)));
            for (panel, &bars) in self.block.column_bars.as_chunks().0.iter().enumerate() {
                let bars = simd.singles(bars).min(simd.single(lowest_bar));
                self.block
                    .hurdles
                    .push(envelope.hurdles(simd, self.columns.terms(panel), bars).lanes());
            }
            self.rows.multiply(simd, self.columns, &mut self);
        });
    }

    #[inline(always)]
    fn test<S: Simd, const ROWS: usize>(
        &mut self,
        simd: S,
        form: Form,
        (lane, panel): (usize, usize),
        sums: [S::I32; ROWS],
    ) {
        let lanes = form.lanes();
        let (row, first) = (lane / lanes, lane % SINGLES / ROWS * ROWS);
        let (row_terms, column_terms) =
            (self.rows.terms(lane / SINGLES), self.columns.terms(panel));
        let hurdles = simd.singles(self.block.hurdles[panel]);
        if strongest(simd, form, (row_terms, first), &sums).at_least(hurdles) == 0 {
            return;
        }
        let row_bars = &mut self.block.row_bars[row..][..ROWS / lanes];
        let column_bars: &mut Singles = &mut self.block.column_bars.as_chunks_mut().0[panel];

        let (mut uppers, mut lowers) = ([[0.0; SINGLES]; ROWS], [[0.0; SINGLES]; ROWS]);
        let mut reached = 0u128;
        for at in 0..ROWS / lanes {
            let terms = (row_terms, first + at * lanes);
            let pairs = intervals(simd, form, terms, column_terms, &sums[at * lanes..]);
            let upper = pairs.centre + pairs.margin;
            let bar = simd.singles(*column_bars).min(simd.single(row_bars[at]));
            reached |= u128::from(upper.at_least(bar)) << (at * SINGLES);
            (uppers[at], lowers[at]) = (upper.lanes(), (pairs.centre - pairs.margin).lanes());
        }
        if reached.count_ones() > ROWS as u32 {
            // The bars are far too low, as at the start. Raising them first spares most hits.
            let mut bars = simd.singles(*column_bars);
            for lower in &lowers[..ROWS / lanes] {
                bars = bars.max(simd.singles(*lower));
            }
            (*column_bars, reached) = (bars.lanes(), 0);
            for at in 0..ROWS / lanes {
                if simd.singles(lowers[at]).at_least(simd.single(row_bars[at])) != 0 {
                    row_bars[at] = lowers[at].into_iter().fold(row_bars[at], higher);
                }
                let bar = bars.min(simd.single(row_bars[at]));
                reached |= u128::from(simd.singles(uppers[at]).at_least(bar)) << (at * SINGLES);
            }
        }
        while reached != 0 {
            let bit = reached.trailing_zeros() as usize;
            reached &= reached - 1;
            let (at, column) = (bit / SINGLES % (ROWS / lanes), bit % SINGLES);
            let (upper, lower) = (uppers[at][column], lowers[at][column]);
            row_bars[at] = higher(row_bars[at], lower);
            column_bars[column] = higher(column_bars[column], lower);
            let (row, column) = ((row + at) as u16, (panel * SINGLES + column) as u16);
            self.block.hits.push(Hit { row, column, upper });
        }
    }
}

/// `f32::max` without its care for NaN.
#[inline(always)]
fn higher(a: f32, b: f32) -> f32 {
    if a > b { a } else { b }
}

impl<S: Simd> Sink<S, S::I32> for Sieve<'_> {
    #[inline(always)]
    fn take<const ROWS: usize>(&mut self, simd: S, row: usize, panel: usize, sums: [S::I32; ROWS]) {
        // One arm each, so that the test is compiled for a known form.
        match self.form {
            Form::RealPart => self.test(simd, Form::RealPart, (row, panel), sums),
            Form::Absolute => self.test(simd, Form::Absolute, (row, panel), sums),
            Form::Modulus => self.test(simd, Form::Modulus, (row, panel), sums),
        }
    }
}

//! The integer product, block by block, keeping only the pairs that reach a component's cutoff.

use std::ops::Range;
use std::sync::Mutex;

use super::blocks::block_shape;
use super::bound::{Envelope, Form, intervals, strongest};
use super::quantise::{Quantised, Window};
use crate::error::Result;
use crate::kernel::simd::{Backend, Floats, SINGLES, Simd, Singles, Vector, dispatch};
use crate::kernel::tile::Sink;
use crate::runtime::context::{Context, Stage, lock, spans};
use crate::runtime::memory::{collect, filled, reserve};
use crate::search::collect::candidates::{Candidate, Candidates};

/// The first components of an operand, and what is known so far of their partners.
pub(crate) struct Side<'a> {
    pub quantised: &'a Quantised,
    /// Infinite for a component that needs no partner.
    pub cutoffs: Vec<f32>,
    pub lists: Vec<Candidates>,
    pub capacity: usize,
}

impl<'a> Side<'a> {
    pub fn new(quantised: &'a Quantised, cutoffs: Vec<f32>, capacity: usize) -> Result<Self> {
        let lists = filled(Candidates::default(), cutoffs.len())?;
        Ok(Self { quantised, cutoffs, lists, capacity })
    }

    /// A whole operand whose components need no partners.
    pub fn passive(quantised: &'a Quantised) -> Result<Self> {
        Self::new(quantised, filled(f32::INFINITY, quantised.components.len())?, 0)
    }

    fn shares(&mut self, size: usize) -> Result<Vec<Share<'_>>> {
        let parts = self.cutoffs.chunks_mut(size).zip(self.lists.chunks_mut(size));
        collect(spans(self.quantised.components.len(), size).zip(parts).map(
            |(components, state)| Share {
                quantised: self.quantised,
                components: components.start..components.start + state.0.len(),
                capacity: self.capacity,
                state: Mutex::new(state),
            },
        ))
    }
}

/// One block's worth of a [`Side`].
struct Share<'a> {
    quantised: &'a Quantised,
    components: Range<usize>,
    capacity: usize,
    state: Mutex<(&'a mut [f32], &'a mut [Candidates])>,
}

impl Share<'_> {
    fn window(&self, prefix: Option<usize>) -> Window<'_> {
        self.quantised.window(self.components.clone(), prefix)
    }

    fn copy_cutoffs(&self, cutoffs: &mut Vec<f32>) {
        cutoffs.clear();
        cutoffs.extend_from_slice(lock(&self.state).0);
        cutoffs.resize(cutoffs.len().next_multiple_of(SINGLES), f32::INFINITY);
    }

    /// Takes a block's raised cutoffs, and its hits as `(component, component of other, upper)`.
    fn merge(
        &self,
        raised: &[f32],
        other: &Self,
        hits: impl Iterator<Item = (usize, usize, f32)>,
    ) -> Result<()> {
        let partners = &other.quantised.components[other.components.clone()];
        let (cutoffs, lists) = &mut *lock(&self.state);
        cutoffs.iter_mut().zip(raised).for_each(|(cutoff, &raised)| *cutoff = cutoff.max(raised));
        for (component, partner, upper) in hits {
            // Spare lanes have no cutoff and no partner.
            if let (Some(cutoff), Some(&partner)) =
                (cutoffs.get_mut(component), partners.get(partner))
                && upper >= *cutoff
            {
                lists[component].push(
                    Candidate { partner: partner as u32, upper },
                    cutoff,
                    self.capacity,
                )?;
            }
        }
        Ok(())
    }
}

/// Fills both sides' candidate lists from the product down to the cut `prefix`, or the whole length.
pub(crate) fn scan(
    context: Context,
    form: Form,
    prefix: Option<usize>,
    rows: &mut Side,
    columns: &mut Side,
) -> Result<()> {
    context.note(Stage::Candidates);
    let counts = (rows.cutoffs.len(), columns.cutoffs.len());
    let (context, (height, width)) = block_shape(context, rows.quantised, counts, prefix);
    let (rows, columns) = (rows.shares(height)?, columns.shares(width)?);

    context.for_each(0..rows.len() * columns.len(), |block: &mut Block, at| {
        let (rows, columns) = (&rows[at / columns.len()], &columns[at % columns.len()]);
        rows.copy_cutoffs(&mut block.row_cutoffs);
        columns.copy_cutoffs(&mut block.column_cutoffs);
        block.hits.clear();
        reserve(&mut block.hits, block.row_cutoffs.len() * block.column_cutoffs.len())?;
        let (left, right) = (rows.window(prefix), columns.window(prefix));
        Sieve { form, rows: left, columns: right, block }.run(context.backend);

        let hits = block.hits.iter().map(|hit| (hit.row.into(), hit.column.into(), hit.upper));
        rows.merge(&block.row_cutoffs, columns, hits.clone())?;
        columns.merge(
            &block.column_cutoffs,
            rows,
            hits.map(|(row, column, upper)| (column, row, upper)),
        )
    })
}

/// How many pairs of these rows, with any column, reach `cutoff` when the product stops at `prefix`.
/// Gives up, with some larger number, once there are more than `most`.
pub(crate) fn count_hits(
    backend: Backend,
    form: Form,
    (rows, count): (&Quantised, usize),
    columns: &Quantised,
    (prefix, cutoff): (usize, f32),
    most: usize,
) -> usize {
    let (rows, mut block) = (rows.window(0..count, Some(prefix)), Block::default());
    for components in spans(columns.components.len(), 6 * SINGLES) {
        block.row_cutoffs = vec![f32::INFINITY; count.next_multiple_of(SINGLES)];
        block.column_cutoffs = vec![cutoff; components.len()];
        block.column_cutoffs.resize(components.len().next_multiple_of(SINGLES), f32::INFINITY);
        let columns = columns.window(components, Some(prefix));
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

/// A thread's own copy of a block's cutoffs, and the pairs that reached them.
#[derive(Default)]
struct Block {
    row_cutoffs: Vec<f32>,
    column_cutoffs: Vec<f32>,
    /// For each panel of columns; see [`Envelope::tile_cutoffs`].
    tile_cutoffs: Vec<Singles>,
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
        let lowest_cutoff = self.block.row_cutoffs.iter().copied().fold(f32::INFINITY, f32::min);
        self.block.tile_cutoffs.clear();
        dispatch!(backend, |simd| {
            let envelope =
                Envelope::of(simd, (0..self.rows.panels()).map(|at| self.rows.terms(at)));
            for (panel, &cutoffs) in self.block.column_cutoffs.as_chunks().0.iter().enumerate() {
                let cutoffs = simd.singles(cutoffs).min(simd.single(lowest_cutoff));
                self.block
                    .tile_cutoffs
                    .push(envelope.tile_cutoffs(simd, self.columns.terms(panel), cutoffs).lanes());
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
        let tile_cutoffs = simd.singles(self.block.tile_cutoffs[panel]);
        if strongest(simd, form, (row_terms, first), &sums).at_least(tile_cutoffs) == 0 {
            return;
        }
        let row_cutoffs = &mut self.block.row_cutoffs[row..][..ROWS / lanes];
        let column_cutoffs: &mut Singles = &mut self.block.column_cutoffs.as_chunks_mut().0[panel];

        let (mut uppers, mut lowers) = ([[0.0; SINGLES]; ROWS], [[0.0; SINGLES]; ROWS]);
        let mut reached = 0u128;
        for at in 0..ROWS / lanes {
            let terms = (row_terms, first + at * lanes);
            let pairs = intervals(simd, form, terms, column_terms, &sums[at * lanes..]);
            let upper = pairs.centre + pairs.margin;
            let cutoff = simd.singles(*column_cutoffs).min(simd.single(row_cutoffs[at]));
            reached |= u128::from(upper.at_least(cutoff)) << (at * SINGLES);
            (uppers[at], lowers[at]) = (upper.lanes(), (pairs.centre - pairs.margin).lanes());
        }
        if reached.count_ones() > ROWS as u32 {
            // The cutoffs are far too low, as at the start. Raising them first spares most hits.
            let mut cutoffs = simd.singles(*column_cutoffs);
            for lower in &lowers[..ROWS / lanes] {
                cutoffs = cutoffs.max(simd.singles(*lower));
            }
            (*column_cutoffs, reached) = (cutoffs.lanes(), 0);
            for at in 0..ROWS / lanes {
                if simd.singles(lowers[at]).at_least(simd.single(row_cutoffs[at])) != 0 {
                    row_cutoffs[at] = lowers[at].into_iter().fold(row_cutoffs[at], higher);
                }
                let cutoff = cutoffs.min(simd.single(row_cutoffs[at]));
                reached |= u128::from(simd.singles(uppers[at]).at_least(cutoff)) << (at * SINGLES);
            }
        }
        while reached != 0 {
            let bit = reached.trailing_zeros() as usize;
            reached &= reached - 1;
            let (at, column) = (bit / SINGLES % (ROWS / lanes), bit % SINGLES);
            let (upper, lower) = (uppers[at][column], lowers[at][column]);
            row_cutoffs[at] = higher(row_cutoffs[at], lower);
            column_cutoffs[column] = higher(column_cutoffs[column], lower);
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

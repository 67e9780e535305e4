//! Shortest augmenting paths by vectorised scans of whole rows.

use super::end::End;
use crate::assign::costs::vectors::widened;
use crate::assign::costs::{Costs, Edge, Row};
use crate::assign::state::{NO_ROW, State};
use crate::error::{Error, Result};
use crate::input::Real;
use crate::kernel::simd::{DOUBLES, Doubles, Floats, Simd, Vector, dispatch, smallest};
use crate::runtime::context::{Context, Stage};
use crate::runtime::memory::{Buffer, collect, reserve};

/// Vectors tested with one branch: which of them holds the nearest column cannot be predicted.
const GROUP: usize = 4;
const GROUP_COLUMNS: usize = GROUP * DOUBLES;

pub(super) struct RowSearch<T> {
    /// Room for the three arrays of a [`Frontier`].
    memory: Buffer<Doubles>,
    /// One bit for each free column.
    free: Vec<u32>,
    /// With their distances.
    closed: Vec<(usize, f64)>,
    row: Vec<T>,
}

impl<T: Real> RowSearch<T> {
    pub fn new(context: Context, state: &State) -> Result<Self> {
        context.note(Stage::DenseScan);
        let bits = |owners: &[usize]| {
            owners.iter().rev().fold(0, |bits, &owner| bits << 1 | u32::from(owner == NO_ROW))
        };
        let (free, mut closed) =
            (collect(state.owners.chunks(GROUP_COLUMNS).map(bits))?, Vec::new());
        reserve(&mut closed, state.choices.len())?;
        Ok(Self { memory: Buffer::new(3, free.len() * GROUP)?, free, closed, row: Vec::new() })
    }

    /// Matches `root`, and returns how many rows that scanned. Returns `None`, with nothing changed,
    /// if it would take more than `most_scans`.
    pub fn run(
        &mut self,
        context: Context,
        costs: &impl Costs<Value = T>,
        state: &mut State,
        root: usize,
        most_scans: usize,
    ) -> Result<Option<usize>> {
        let Self { memory, free, closed, row: buffer } = self;
        let (distances, rest) = memory.split_at_mut(free.len() * GROUP);
        let (sources, open_prices) = rest.split_at_mut(distances.len());
        let open_prices = &mut open_prices.as_flattened_mut()[..state.prices.len()];
        closed.clear();
        dispatch!(context.backend, |simd| {
            distances.fill([f64::INFINITY; DOUBLES]);
            open_prices.copy_from_slice(&state.prices);
            let mut frontier = Frontier { distances, sources, open_prices };
            let (mut row, mut offset, mut end) = (root, 0.0, End::NONE);
            let free_column = loop {
                end.offer_exit(row, offset, state.exit);
                let nearest = frontier.relax(simd, costs.row(context, row, buffer)?, row, offset);
                if nearest >= end.length {
                    break None;
                }
                let column = frontier.column_at(simd, nearest, free, closed.len());
                // Every step comes to a new row, unless a cost has become NaN or minus infinity.
                let is_new = column < state.owners.len() && closed.len() < state.choices.len();
                if !(nearest.is_finite() && is_new) {
                    return Err(Error::InputChanged);
                }
                if state.owners[column] == NO_ROW {
                    end.length = nearest;
                    free[column / GROUP_COLUMNS] &= !(1 << (column % GROUP_COLUMNS));
                    break Some(column);
                }
                closed.push((column, nearest));
                if closed.len() >= most_scans {
                    return Ok(None);
                }
                frontier.distances.as_flattened_mut()[column] = f64::INFINITY;
                frontier.open_prices[column] = f64::NEG_INFINITY;
                row = state.owners[column];
                offset = nearest - state.reduced(state.choices[row]);
                if closed.len().is_multiple_of(256) {
                    context.check()?;
                }
            };
            if end.length == f64::INFINITY {
                return Err(Error::Infeasible);
            }
            let step_to = |column: usize| {
                let row = frontier.sources.as_flattened()[column] as usize;
                let cost = costs.entry(context, row, column);
                cost.is_finite().then_some((row, Edge { column, cost })).ok_or(Error::InputChanged)
            };
            state.reprice(closed, end.length);
            state.augment(free_column.map_or(Ok(end.step), step_to)?, step_to)?;
            Ok(Some(closed.len() + 1))
        })
    }
}

/// What a search knows of each column.
struct Frontier<'a> {
    /// Infinite once a column is closed.
    distances: &'a mut [Doubles],
    /// The row from which each column was reached; a float, so that vectors can select it.
    sources: &'a mut [Doubles],
    /// Minus infinity once a column is closed, which puts it out of reach.
    open_prices: &'a mut [f64],
}

impl Frontier<'_> {
    /// Shortens the distances through `row`, and returns the least.
    #[inline(always)]
    fn relax<S: Simd>(&mut self, simd: S, costs: Row<impl Real>, row: usize, offset: f64) -> f64 {
        let (row, offset) = (simd.double(row as f64), simd.double(offset));
        let (mut ahead, mut behind) = (simd.double(f64::INFINITY), simd.double(f64::INFINITY));
        let mut shorten = std::convert::identity(
            #[inline(always)]
            |distance: &mut Doubles, source: &mut Doubles, reduced: S::F64| {
                let (old, new) = (simd.doubles(*distance), reduced + offset);
                *source = new.if_less(old, row, simd.doubles(*source)).lanes();
                *distance = new.min(old).lanes();
                (ahead, behind) = (behind.min(new.min(old)), ahead);
            },
        );
        let (whole, factor) = (costs.values.as_chunks().0, simd.double(costs.factor));
        let given = whole.iter().zip(self.open_prices.as_chunks().0);
        let known = self.distances.iter_mut().zip(&mut *self.sources);
        for ((values, &prices), (distance, source)) in given.zip(known) {
            shorten(
                distance,
                source,
                simd.doubles(widened(values)) * factor - simd.doubles(prices),
            );
        }
        if !costs.values.len().is_multiple_of(DOUBLES) {
            let reduced = costs.reduced(simd, self.open_prices, whole.len());
            shorten(&mut self.distances[whole.len()], &mut self.sources[whole.len()], reduced);
        }
        smallest(ahead.min(behind).lanes())
    }

    /// Of the columns at the `least` distance, the first free one. A constant matrix thus gives the
    /// identity, as in SciPy. If none is free, the `step`s of a search take the last and the first
    /// in turn: where costs are sorted, as in a schedule, one of those ends the search soon.
    #[inline(always)]
    fn column_at<S: Simd>(&self, simd: S, least: f64, free: &[u32], step: usize) -> usize {
        let (mut first, mut last) = (usize::MAX, 0);
        let groups = self.distances.as_chunks::<GROUP>().0.iter().zip(free);
        for (group, (distances, free)) in groups.enumerate() {
            let mut tied = 0;
            for (at, &distances) in distances.iter().enumerate() {
                tied |= simd.double(least).at_least(simd.doubles(distances)) << (at * DOUBLES);
            }
            let column = |bit: u32| group * GROUP_COLUMNS + bit as usize;
            if tied & free != 0 {
                return column((tied & free).trailing_zeros());
            } else if tied != 0 {
                (first, last) = (first.min(column(tied.trailing_zeros())), column(tied.ilog2()));
            }
        }
        if step.is_multiple_of(2) { last } else { first }
    }
}

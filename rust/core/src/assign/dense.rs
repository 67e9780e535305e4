//! Shortest augmenting paths by vectorised scans of whole rows.

use super::costs::Costs;
use super::row::Row;
use super::state::{End, NO_ROW, State};
use crate::error::{Error, Result};
use crate::kernel::simd::{DOUBLES, Doubles, Floats, Simd, Vector, dispatch, set_bits, smallest};
use crate::runtime::context::{Context, Stage};
use crate::runtime::memory::{Buffer, reserve};

/// Vectors tested with one branch: which of them holds the nearest column cannot be predicted.
const GROUP: usize = 4;

/// Matches every free row.
pub(super) fn match_all(context: Context, costs: &impl Costs, state: &mut State) -> Result<()> {
    context.note(Stage::DenseScan);
    let columns = state.prices.len();
    let vectors = columns.div_ceil(DOUBLES).next_multiple_of(GROUP);
    let mut memory = Buffer::new(3, vectors)?;
    let (distances, rest) = memory.split_at_mut(vectors);
    let (sources, open_prices) = rest.split_at_mut(distances.len());
    let open_prices = &mut open_prices.as_flattened_mut()[..columns];
    let mut search =
        RowSearch { distances, sources, open_prices, closed: Vec::new(), row: Vec::new() };
    reserve(&mut search.closed, state.choices.len())?;
    dispatch!(context.backend, |simd| {
        for root in 0..state.choices.len() {
            if state.choices[root].cost == f64::INFINITY {
                context.report(root, state.choices.len())?;
                search.run(simd, context, costs, state, root)?;
            }
        }
        Ok(())
    })
}

struct RowSearch<'a> {
    /// Infinite once a column is closed.
    distances: &'a mut [Doubles],
    /// The row from which each column was reached; a float, so that vectors can select it.
    sources: &'a mut [Doubles],
    /// Minus infinity once a column is closed, which puts it out of reach.
    open_prices: &'a mut [f64],
    closed: Vec<(usize, f64)>,
    row: Vec<f64>,
}

impl RowSearch<'_> {
    #[inline(always)]
    fn run<S: Simd>(
        &mut self,
        simd: S,
        context: Context,
        costs: &impl Costs,
        state: &mut State,
        root: usize,
    ) -> Result<()> {
        self.distances.fill([f64::INFINITY; DOUBLES]);
        self.open_prices.copy_from_slice(&state.prices);
        self.closed.clear();
        let (mut row, mut offset, mut end) = (root, 0.0, End::NONE);
        let mut buffer = std::mem::take(&mut self.row);
        let free_column = loop {
            end.offer_exit(row, offset, costs.unmatched_cost());
            let nearest = self.relax(simd, costs.row(context, row, &mut buffer)?, row, offset);
            if nearest > end.length || nearest == f64::INFINITY {
                break None;
            }
            let column = self.column_at(simd, nearest, &state.owners);
            if state.owners[column] == NO_ROW {
                end.length = nearest;
                break Some(column);
            }
            self.closed.push((column, nearest));
            self.distances.as_flattened_mut()[column] = f64::INFINITY;
            self.open_prices[column] = f64::NEG_INFINITY;
            row = state.owners[column];
            offset = nearest - state.reduced(state.choices[row]);
            if self.closed.len().is_multiple_of(256) {
                context.check()?;
            }
        };
        if end.length == f64::INFINITY {
            return Err(Error::Infeasible);
        }
        let mut step_to = |column: usize| {
            let row = self.sources.as_flattened()[column] as usize;
            Ok((row, costs.row(context, row, &mut buffer)?.edge(column)))
        };
        state.reprice(&self.closed, end.length);
        state.augment(free_column.map_or(Ok(end.step), &mut step_to)?, step_to)?;
        self.row = buffer;
        Ok(())
    }

    /// Shortens the distances through `row`, and returns the least.
    #[inline(always)]
    fn relax<S: Simd>(&mut self, simd: S, costs: Row, row: usize, offset: f64) -> f64 {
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
        for ((&values, &prices), (distance, source)) in given.zip(known) {
            shorten(distance, source, simd.doubles(values) * factor - simd.doubles(prices));
        }
        if !costs.values.len().is_multiple_of(DOUBLES) {
            let reduced = costs.reduced(simd, self.open_prices, whole.len());
            shorten(&mut self.distances[whole.len()], &mut self.sources[whole.len()], reduced);
        }
        smallest(ahead.min(behind).lanes())
    }

    /// Of the columns at the least distance, the first free one, or else the first. A constant
    /// matrix thus gives the identity, as in SciPy.
    #[inline(always)]
    fn column_at<S: Simd>(&self, simd: S, least: f64, owners: &[usize]) -> usize {
        let mut first = usize::MAX;
        for (group, distances) in self.distances.as_chunks::<GROUP>().0.iter().enumerate() {
            let mut tied = 0;
            for (at, &distances) in distances.iter().enumerate() {
                tied |= simd.double(least).at_least(simd.doubles(distances)) << (at * DOUBLES);
            }
            for column in set_bits(tied).map(|bit| group * GROUP * DOUBLES + bit) {
                if owners[column] == NO_ROW {
                    return column;
                }
                first = first.min(column);
            }
        }
        first
    }
}

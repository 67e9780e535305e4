//! One row of costs, and the choice of its cheapest columns.

use super::edges::{Edge, List, ListRequest, Preference, Ties};
use super::vectors::{Cheapest, LANE_NUMBERS, widened};
use crate::error::{Error, Result};
use crate::input::Real;
use crate::kernel::simd::{
    Backend, DOUBLES, Doubles, Floats, Simd, Vector, dispatch, padded, set_bits, smallest,
};
use crate::runtime::memory::{collect, reserve};

/// The columns that one comparison of their minima can rule out.
const BLOCK: usize = 4 * DOUBLES;

/// The costs are `values` times `factor`, a power of two of either sign.
#[derive(Clone, Copy)]
pub(crate) struct Row<'a, T = f64> {
    pub values: &'a [T],
    pub factor: f64,
}

impl<T: Real> Row<'_, T> {
    #[inline(always)]
    pub fn edge(&self, column: usize) -> Edge {
        Edge { column, cost: self.values[column].into() * self.factor }
    }

    /// The edge to a `column` that a scan has chosen. The scan saw a finite cost there, so this is
    /// `None` only if the row has changed since.
    #[inline(always)]
    pub fn chosen_edge(&self, column: usize) -> Option<Edge> {
        let cost = (*self.values.get(column)?).into() * self.factor;
        cost.is_finite().then_some(Edge { column, cost })
    }

    /// The reduced costs of the `at`th eight columns; infinite past the end.
    #[inline(always)]
    pub fn reduced<S: Simd>(&self, simd: S, prices: &[f64], at: usize) -> S::F64 {
        let (values, prices) =
            match (self.values.as_chunks().0.get(at), prices.as_chunks().0.get(at)) {
                (Some(values), Some(&prices)) => (widened(values), prices),
                _ => {
                    let first = at * DOUBLES;
                    (
                        padded(&self.values[first..], 0.0),
                        padded(&prices[first..], f64::NEG_INFINITY),
                    )
                }
            };
        simd.doubles(values) * simd.double(self.factor) - simd.doubles(prices)
    }

    /// The reduced costs of the `at`th block of columns; infinite past the end.
    #[inline(always)]
    fn block<S: Simd>(&self, simd: S, prices: &[f64], at: usize) -> [S::F64; BLOCK / DOUBLES] {
        let mut reduced = [simd.double(f64::INFINITY); BLOCK / DOUBLES];
        match (self.values.as_chunks::<BLOCK>().0.get(at), prices.as_chunks::<BLOCK>().0.get(at)) {
            (Some(values), Some(prices)) => {
                let vectors = values.as_chunks().0.iter().zip(prices.as_chunks().0);
                for (reduced, (values, &prices)) in reduced.iter_mut().zip(vectors) {
                    *reduced = simd.doubles(widened(values)) * simd.double(self.factor)
                        - simd.doubles(prices);
                }
            }
            _ => {
                let mut costs = [f64::INFINITY; BLOCK];
                let rest = self.values[at * BLOCK..].iter().zip(&prices[at * BLOCK..]);
                for (cost, (&value, price)) in costs.iter_mut().zip(rest) {
                    *cost = value.into() * self.factor - price;
                }
                for (reduced, &costs) in reduced.iter_mut().zip(costs.as_chunks().0) {
                    *reduced = simd.doubles(costs);
                }
            }
        }
        reduced
    }

    /// The least reduced costs in each lane of a block.
    #[inline(always)]
    fn block_minima<S: Simd>(&self, simd: S, prices: &[f64], at: usize) -> S::F64 {
        let [a, b, c, d] = self.block(simd, prices, at);
        a.min(b).min(c.min(d))
    }

    /// One bit for each column of a block whose reduced cost is at most `most`.
    #[inline(always)]
    fn within<S: Simd>(&self, simd: S, prices: &[f64], at: usize, most: f64) -> u32 {
        let mut bits = 0;
        for (vector, reduced) in self.block(simd, prices, at).into_iter().enumerate() {
            bits |= simd.double(most).at_least(reduced) << (vector * DOUBLES);
        }
        bits
    }

    /// The first column of the least reduced cost, unless that is infinite.
    pub fn cheapest(&self, backend: Backend, prices: &[f64]) -> Edge {
        dispatch!(backend, |simd| {
            let (mut least, mut block) = (f64::INFINITY, None);
            for at in 0..self.values.len().div_ceil(BLOCK) {
                let minima = self.block_minima(simd, prices, at);
                if minima.at_least(simd.double(least)) != (1 << DOUBLES) - 1 {
                    (least, block) = (smallest(minima.lanes()), Some(at));
                }
            }
            let Some(at) = block else { return Edge::NONE };
            let first = set_bits(self.within(simd, prices, at, least.min(f64::MAX))).next();
            first.and_then(|bit| self.chosen_edge(at * BLOCK + bit)).unwrap_or(Edge::NONE)
        })
    }

    /// The first column of the least reduced cost, and how far it leads.
    pub fn preference(&self, backend: Backend, prices: &[f64]) -> Preference {
        dispatch!(backend, |simd| {
            let (mut cheapest, mut columns) = (Cheapest::new(simd), simd.doubles(LANE_NUMBERS));
            let mut seconds = simd.double(f64::INFINITY);
            let mut offer = std::convert::identity(
                #[inline(always)]
                |reduced| {
                    seconds = seconds.min(cheapest.costs.max(reduced));
                    cheapest.offer(reduced, columns);
                    columns = columns + simd.double(DOUBLES as f64);
                },
            );
            let ((whole, rest), factor) = (self.values.as_chunks(), simd.double(self.factor));
            for (values, &prices) in whole.iter().zip(prices.as_chunks().0) {
                offer(simd.doubles(widened(values)) * factor - simd.doubles(prices));
            }
            if !rest.is_empty() {
                offer(self.reduced(simd, prices, whole.len()));
            }
            let Edge { column, cost: least } = cheapest.of_all_lanes(simd);
            let is_shared = simd.double(least).at_least(cheapest.costs).count_ones() > 1;
            let others = simd.double(least).if_less(cheapest.costs, cheapest.costs, seconds);
            Preference {
                best: self.chosen_edge(column).unwrap_or(Edge::NONE),
                least,
                second: if is_shared { least } else { smallest(others.lanes()) },
            }
        })
    }

    /// How many columns have a reduced cost of at most `most`.
    pub fn count_within(&self, backend: Backend, prices: &[f64], most: f64) -> u32 {
        let mut count = 0;
        dispatch!(backend, |simd| for at in 0..self.values.len().div_ceil(BLOCK) {
            count += self.within(simd, prices, at, most).count_ones();
        });
        count
    }

    /// The first column whose reduced cost is finite and at most `most`, if there is one.
    pub fn first_within(&self, backend: Backend, prices: &[f64], most: f64) -> Edge {
        dispatch!(backend, |simd| {
            for at in 0..self.values.len().div_ceil(BLOCK) {
                let bits = self.within(simd, prices, at, most.min(f64::MAX));
                if bits != 0 {
                    let column = at * BLOCK + bits.trailing_zeros() as usize;
                    return self.chosen_edge(column).unwrap_or(Edge::NONE);
                }
            }
            Edge::NONE
        })
    }

    /// Writes the costs to `out`.
    pub fn copy_to(&self, backend: Backend, out: &mut [f64]) {
        dispatch!(backend, |_simd| for (cost, &value) in out.iter_mut().zip(self.values) {
            *cost = value.into() * self.factor;
        });
    }

    /// Lowers each of `prices` to its column's cost minus `dual`, if that is less.
    pub fn lower(&self, backend: Backend, prices: &mut [f64], dual: f64) {
        dispatch!(backend, |_simd| for (price, &value) in prices.iter_mut().zip(self.values) {
            let limit = value.into() * self.factor - dual;
            *price = if limit < *price { limit } else { *price };
        });
    }

    /// The list that `request` asks for, in the order that `ties` gives.
    pub fn list(
        &self,
        backend: Backend,
        request: ListRequest,
        (prices, ties): (&[f64], Ties),
        scratch: &mut Vec<Doubles>,
    ) -> Result<List> {
        let (blocks, length) = (self.values.len().div_ceil(BLOCK), request.length);
        // The columns are dealt into three times as many groups as are wanted, a lane for each. At
        // least `length` columns reach the `length`th lowest of the groups' minima, and seldom many
        // more, as few of the cheapest share a group.
        let groups = (3 * length).div_ceil(DOUBLES).max(4).min(blocks);
        scratch.clear();
        reserve(scratch, blocks + groups)?;
        scratch.resize(blocks + groups, [f64::INFINITY; DOUBLES]);
        let (of_blocks, of_groups) = scratch.split_at_mut(blocks);
        dispatch!(
            backend,
            |simd| for (part, of_blocks) in of_blocks.chunks_mut(groups).enumerate() {
                for (at, (block, group)) in of_blocks.iter_mut().zip(&mut *of_groups).enumerate() {
                    let least = self.block_minima(simd, prices, part * groups + at);
                    (*block, *group) = (least.lanes(), least.min(simd.doubles(*group)).lanes());
                }
            }
        );
        let bound = nth_lowest(of_groups.as_flattened_mut(), length).min(request.ceiling);
        if bound == f64::NEG_INFINITY && request.ceiling > bound {
            return Err(Error::InputChanged);
        }

        let mut edges = Vec::new();
        let mut room_for_ties = if bound < request.ceiling { length } else { 0 };
        reserve(&mut edges, room_for_ties + room_for_ties / 2)?;
        let first = if ties == Ties::Spread { request.row / BLOCK % blocks } else { 0 };
        dispatch!(backend, |simd| {
            let under = bound.next_down();
            for block in (first..blocks).chain(0..first) {
                let most = if room_for_ties > 0 { bound } else { under };
                if simd.double(most).at_least(simd.doubles(of_blocks[block])) == 0 {
                    continue;
                }
                let wanted = self.within(simd, prices, block, most);
                reserve(&mut edges, wanted.count_ones() as usize)?;
                for bit in set_bits(wanted) {
                    let Some(edge) = self.chosen_edge(block * BLOCK + bit) else {
                        return Err(Error::InputChanged);
                    };
                    let is_tied = edge.cost - prices[edge.column] == bound;
                    room_for_ties = room_for_ties.saturating_sub(is_tied.into());
                    edges.push(edge);
                }
            }
            Ok(())
        })?;
        let mut list = List { edges, bound };
        if list.edges.len() > 2 * length {
            list.shorten(prices, length)?;
        }
        Ok(list)
    }
}

impl List {
    /// Keeps the `length` cheapest edges, and of tied ones the first.
    fn shorten(&mut self, prices: &[f64], length: usize) -> Result<()> {
        let reduced = |edge: &Edge| edge.cost - prices[edge.column];
        let mut values = collect(self.edges.iter().map(reduced))?;
        let cut = nth_lowest(&mut values, length);
        let mut room_for_ties = length - values.iter().filter(|&&value| value < cut).count();
        self.edges.retain(|edge| {
            let is_tie_with_room = reduced(edge) == cut && cut < f64::INFINITY && room_for_ties > 0;
            room_for_ties -= usize::from(is_tie_with_room);
            reduced(edge) < cut || is_tie_with_room
        });
        self.edges.shrink_to_fit();
        self.bound = self.bound.min(cut);
        Ok(())
    }
}

/// The value with `count` others under it; infinite if there are too few.
fn nth_lowest(values: &mut [f64], count: usize) -> f64 {
    if count >= values.len() {
        return f64::INFINITY;
    }
    *values.select_nth_unstable_by(count, f64::total_cmp).1
}

//! One row of costs, and the choice of its cheapest columns.

use super::costs::{Edge, List, Request, Ties};
use crate::error::Result;
use crate::kernel::simd::{
    Backend, DOUBLES, Doubles, Floats, Simd, Vector, dispatch, padded, set_bits,
};
use crate::runtime::memory::{collect, reserve};

/// The costs are `values` times `factor`, a power of two of either sign.
#[derive(Clone, Copy)]
pub(crate) struct Row<'a> {
    pub values: &'a [f64],
    pub factor: f64,
}

impl Row<'_> {
    #[inline(always)]
    pub fn edge(&self, column: usize) -> Edge {
        Edge { column, cost: self.values[column] * self.factor }
    }

    /// The reduced costs of the `at`th eight columns; infinite past the end.
    #[inline(always)]
    pub fn reduced<S: Simd>(&self, simd: S, prices: &[f64], at: usize) -> S::F64 {
        let (values, prices) =
            match (self.values.as_chunks().0.get(at), prices.as_chunks().0.get(at)) {
                (Some(&values), Some(&prices)) => (values, prices),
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

    /// The list that `request` asks for, in the order that `ties` gives.
    pub fn list(
        &self,
        backend: Backend,
        request: Request,
        (prices, ties): (&[f64], Ties),
        scratch: &mut Vec<Doubles>,
    ) -> Result<List> {
        let vectors = self.values.len().div_ceil(DOUBLES);
        let length = request.length.min(self.values.len());
        let first = if ties == Ties::Spread { request.row / DOUBLES % vectors } else { 0 };
        // The `length`th lowest of many groups' minima has a few more than `length` under it.
        let groups = (3 * length).div_ceil(DOUBLES).max(4).min(vectors);
        scratch.clear();
        reserve(scratch, groups)?;
        scratch.resize(groups, [f64::INFINITY; DOUBLES]);
        dispatch!(backend, |simd| for start in (0..vectors).step_by(groups) {
            for (at, least) in (start..vectors).zip(scratch.iter_mut()) {
                *least = simd.doubles(*least).min(self.reduced(simd, prices, at)).lanes();
            }
        });
        let bound = nth_lowest(scratch.as_flattened_mut(), length);

        let mut edges = Vec::new();
        reserve(&mut edges, length + length / 2)?;
        let mut room_for_ties = if bound < f64::INFINITY { length } else { 0 };
        dispatch!(backend, |simd| {
            for at in (first..vectors).chain(0..first) {
                let (reduced, bound) = (self.reduced(simd, prices, at), simd.double(bound));
                let within = bound.at_least(reduced);
                if within != 0 {
                    let tied = reduced.at_least(bound);
                    reserve(&mut edges, DOUBLES)?;
                    for lane in set_bits(if room_for_ties > 0 { within } else { within & !tied }) {
                        room_for_ties = room_for_ties.saturating_sub((tied >> lane & 1) as usize);
                        edges.push(self.edge(at * DOUBLES + lane));
                    }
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

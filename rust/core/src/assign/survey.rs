//! One pass over a matrix of costs, which checks them and finds their minima.

use std::ops::Range;

use super::costs::{Edge, Minima};
use super::row::Row;
use crate::error::Result;
use crate::kernel::simd::{DOUBLES, Floats, Simd, Vector, dispatch, largest, padded, smallest};
use crate::runtime::context::{Context, spans};
use crate::runtime::memory::{filled, reserve};

#[derive(Clone, Copy)]
pub(super) struct CostSizes {
    /// That of the largest finite cost.
    pub largest: f64,
    /// That of the smallest cost that is not zero.
    pub smallest: f64,
    pub has_infinity: bool,
    /// Whether no cost is NaN or minus infinity.
    pub is_valid: bool,
}

impl CostSizes {
    pub const NONE: Self =
        Self { largest: 0.0, smallest: f64::INFINITY, has_infinity: false, is_valid: true };

    fn join(self, other: Self) -> Self {
        Self {
            largest: self.largest.max(other.largest),
            smallest: self.smallest.min(other.smallest),
            has_infinity: self.has_infinity || other.has_infinity,
            is_valid: self.is_valid && other.is_valid,
        }
    }
}

pub(super) fn survey<'a>(
    context: Context,
    (rows, columns): (usize, usize),
    row_at: impl Fn(usize) -> Row<'a> + Sync,
) -> Result<(Minima, CostSizes)> {
    let survey_band = |(): &mut (), rows: Range<usize>| {
        let mut minima = Minima {
            rows: filled(Edge::NONE, rows.len())?,
            columns: filled(f64::INFINITY, columns.next_multiple_of(DOUBLES))?,
        };
        let sizes = dispatch!(context.backend, |simd| {
            let mut lanes = LaneSizes::new(simd);
            for (row, cheapest) in rows.zip(&mut minima.rows) {
                *cheapest = lanes.add(simd, row_at(row), &mut minima.columns);
            }
            lanes.sizes()
        });
        minima.columns.truncate(columns);
        Ok((minima, sizes))
    };
    let height = ((1 << 19) / columns).max(8);
    if rows <= height {
        return survey_band(&mut (), 0..rows);
    }
    let (mut minima, mut sizes) = survey_band(&mut (), 0..0)?;
    reserve(&mut minima.rows, rows)?;
    context.fold_in_order(spans(rows, height), survey_band, |(band, band_sizes)| {
        minima.rows.extend(band.rows);
        for (least, other) in minima.columns.iter_mut().zip(band.columns) {
            *least = if other < *least { other } else { *least };
        }
        sizes = sizes.join(band_sizes);
    })?;
    Ok((minima, sizes))
}

/// The [`CostSizes`] so far of each lane of a vector.
struct LaneSizes<S: Simd> {
    largest: S::F64,
    smallest: S::F64,
    highest: S::F64,
    /// One bit for each lane in which every cost was valid.
    valid: u32,
}

impl<S: Simd> LaneSizes<S> {
    const ALL: u32 = (1 << DOUBLES) - 1;

    #[inline(always)]
    fn new(simd: S) -> Self {
        let (zero, infinity) = (simd.double(0.0), simd.double(f64::INFINITY));
        Self { largest: zero, smallest: infinity, highest: zero, valid: Self::ALL }
    }

    /// Lowers the columns' minima by `row`, and returns its first cheapest column.
    #[inline(always)]
    fn add(&mut self, simd: S, row: Row, columns: &mut [f64]) -> Edge {
        let (infinity, zero) = (simd.double(f64::INFINITY), simd.double(0.0));
        let (mut least, mut places) = (infinity, zero);
        let mut here = simd.doubles(std::array::from_fn(|lane| lane as f64));
        let (whole, rest) = row.values.as_chunks();
        for (at, minima) in columns.as_chunks_mut::<DOUBLES>().0.iter_mut().enumerate() {
            // Spare lanes repeat the first column, and lose every tie to it.
            let values = whole.get(at).copied().unwrap_or_else(|| padded(rest, row.values[0]));
            let costs = simd.doubles(values) * simd.double(row.factor);
            self.valid &= costs.at_least(simd.double(f64::MIN));
            self.highest = self.highest.max(costs);
            self.largest = self.largest.max(costs.if_less(infinity, costs.abs(), zero));
            self.smallest = self.smallest.min(zero.if_less(costs.abs(), costs.abs(), infinity));
            *minima = simd.doubles(*minima).min(costs).lanes();
            (places, least) = (costs.if_less(least, here, places), least.min(costs));
            here = here + simd.double(DOUBLES as f64);
        }
        let cost = smallest(least.lanes());
        let column = smallest(simd.double(cost).if_less(least, infinity, places).lanes()) as usize;
        // A spare lane can win only if the first cost has changed since it was read.
        if cost < f64::INFINITY && column < row.values.len() {
            Edge { column, cost }
        } else {
            Edge::NONE
        }
    }

    #[inline(always)]
    fn sizes(&self) -> CostSizes {
        CostSizes {
            largest: largest(self.largest.lanes()),
            smallest: smallest(self.smallest.lanes()),
            has_infinity: largest(self.highest.lanes()) == f64::INFINITY,
            is_valid: self.valid == Self::ALL,
        }
    }
}

//! One pass over a matrix of costs, which checks them and finds their minima.

use std::hint::black_box;
use std::ops::Range;

use super::edges::{Edge, Minima};
use super::stored::{Order, Stored};
use super::vectors::{Cheapest, Vectors, floor_from};
use crate::error::Result;
use crate::input::Real;
use crate::kernel::simd::{Backend, DOUBLES, Floats, Simd, Vector, dispatch, largest, smallest};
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

/// The entries that a thread takes at a time.
const BAND_ENTRIES: usize = 1 << 18;

/// The matrix must not be empty.
pub(super) fn survey<T: Real>(context: Context, costs: Stored<T>) -> Result<(Minima, CostSizes)> {
    let survey_band = |(): &mut (), lines: Range<usize>| match costs.order {
        Order::ByRows => survey_rows(context.backend, costs, lines),
        Order::ByColumns => survey_columns(context.backend, costs, lines),
    };
    let lines = costs.values.len() / costs.line_length();
    let height = (BAND_ENTRIES / costs.line_length()).max(32);
    if lines <= height {
        return survey_band(&mut (), 0..lines);
    }
    let (mut minima, mut sizes) = survey_band(&mut (), 0..0)?;
    match costs.order {
        Order::ByRows => reserve(&mut minima.rows, lines)?,
        Order::ByColumns => reserve(&mut minima.columns, lines)?,
    }
    context.fold_in_order(spans(lines, height), survey_band, |(band, band_sizes)| {
        append(&mut minima, band, costs.order);
        sizes = sizes.join(band_sizes);
    })?;
    Ok((minima, sizes))
}

/// Joins the minima of the next `band` of lines to those before it.
fn append(minima: &mut Minima, band: Minima, order: Order) {
    match order {
        Order::ByRows => {
            minima.rows.extend(band.rows);
            for (least, other) in minima.columns.iter_mut().zip(band.columns) {
                *least = if other < *least { other } else { *least };
            }
        }
        Order::ByColumns => {
            minima.columns.extend(band.columns);
            for (cheapest, other) in minima.rows.iter_mut().zip(band.rows) {
                *cheapest = if other.cost < cheapest.cost { other } else { *cheapest };
            }
        }
    }
}

/// Surveys these `rows` of a matrix that lies by rows.
fn survey_rows<T: Real>(
    backend: Backend,
    costs: Stored<T>,
    rows: Range<usize>,
) -> Result<(Minima, CostSizes)> {
    let mut minima = Minima {
        rows: filled(Edge::NONE, rows.len())?,
        columns: filled(f64::INFINITY, costs.columns.next_multiple_of(DOUBLES))?,
    };
    let of_columns = minima.columns.as_chunks_mut::<DOUBLES>().0;
    let sizes = dispatch!(backend, |simd| {
        let (vectors, mut sizes) = (Vectors::new(simd, costs), LaneSizes::new(simd));
        let mut row = rows.start;
        // While all costs are positive and finite, their sizes follow from the least and the highest,
        // which halves the work. The first row with any other is read again by the next loop.
        while row < rows.end {
            let mut so_far = sizes;
            let cheapest = vectors.scan_row(
                row,
                #[inline(always)]
                |at, eight| {
                    so_far.add_highest(simd, eight);
                    of_columns[at] = simd.doubles(of_columns[at]).min(eight).lanes();
                },
            );
            if cheapest.cost <= 0.0 || so_far.highest.at_least(simd.double(f64::INFINITY)) != 0 {
                break;
            }
            let smallest = so_far.smallest.min(simd.double(cheapest.cost));
            sizes = LaneSizes { largest: so_far.highest, smallest, ..so_far };
            minima.rows[row - rows.start] = cheapest;
            row += 1;
        }
        for row in row..rows.end {
            minima.rows[row - rows.start] = vectors.scan_row(
                row,
                #[inline(always)]
                |at, eight| {
                    sizes.add(simd, eight);
                    of_columns[at] = simd.doubles(of_columns[at]).min(eight).lanes();
                },
            );
        }
        sizes.of_all_lanes()
    });
    minima.columns.truncate(costs.columns);
    Ok((minima, sizes))
}

/// Surveys these `columns` of a matrix that lies by columns.
fn survey_columns<T: Real>(
    backend: Backend,
    costs: Stored<T>,
    columns: Range<usize>,
) -> Result<(Minima, CostSizes)> {
    let mut minima = Minima {
        rows: filled(Edge::NONE, costs.rows)?,
        columns: filled(f64::INFINITY, columns.len().next_multiple_of(DOUBLES))?,
    };
    let of_columns = minima.columns.as_chunks_mut::<DOUBLES>().0;
    let sizes = dispatch!(backend, |simd| {
        let mut of_rows = filled(Cheapest::new(simd), costs.rows.div_ceil(DOUBLES))?;
        let (vectors, mut sizes) = (Vectors::new(simd, costs), LaneSizes::new(simd));
        // Eight columns are read side by side, so that the minima of eight rows stay in registers.
        for (first, of_columns) in columns.clone().step_by(DOUBLES).zip(of_columns) {
            let mut least = [[f64::INFINITY; DOUBLES]; DOUBLES];
            for (first_row, so_far) in (0..).step_by(DOUBLES).zip(&mut of_rows) {
                let (floor, mut cheapest) = (floor_from(simd, costs.rows - first_row), *so_far);
                let mut number = simd.double(first as f64);
                for (at, least) in least.iter_mut().enumerate() {
                    if first + at < columns.end {
                        let eight = vectors.eight(first + at, first_row);
                        sizes.add(simd, eight);
                        cheapest.offer(eight, number);
                        *least = simd.doubles(*least).min(eight.max(floor)).lanes();
                        number = number + simd.double(1.0);
                    }
                }
                *so_far = cheapest;
            }
            for lanes in simd.transpose(least) {
                *of_columns = simd.doubles(*of_columns).min(simd.doubles(lanes)).lanes();
            }
        }
        for (row, cheapest) in minima.rows.iter_mut().enumerate() {
            *cheapest = of_rows[row / DOUBLES].of_lane(row % DOUBLES);
        }
        Ok(sizes.of_all_lanes())
    })?;
    minima.columns.truncate(columns.len());
    Ok((minima, sizes))
}

/// The [`CostSizes`] so far of each lane of a vector.
#[derive(Clone, Copy)]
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

    /// Checks the `costs`, but leaves their sizes out.
    #[inline(always)]
    fn add_highest(&mut self, simd: S, costs: S::F64) {
        self.valid &= costs.at_least(simd.double(f64::MIN));
        self.highest = self.highest.max(costs);
    }

    #[inline(always)]
    fn add(&mut self, simd: S, costs: S::F64) {
        let (infinity, zero) = (simd.double(f64::INFINITY), simd.double(0.0));
        self.add_highest(simd, costs);
        self.largest = self.largest.max(costs.if_less(infinity, costs.abs(), zero));
        self.smallest = self.smallest.min(zero.if_less(costs.abs(), costs.abs(), infinity));
    }

    #[inline(always)]
    fn of_all_lanes(&self) -> CostSizes {
        // Otherwise the compiler splits each vector for these steps, all through the loop before them.
        let [largests, smallests, highests] =
            black_box([self.largest, self.smallest, self.highest]);
        CostSizes {
            largest: largest(largests.lanes()),
            smallest: smallest(smallests.lanes()),
            has_infinity: largest(highests.lanes()) == f64::INFINITY,
            is_valid: self.valid == Self::ALL,
        }
    }
}

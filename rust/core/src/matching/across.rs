//! The optimal matching of many tiny real pairs of sets at once, one pair in each lane.
//!
//! A single call on such a pair spends most of its time setting up. Here the correlations are
//! computed with the same roundings, and the best assignment comes from a table over all subsets of
//! the larger set, which takes no branch. An item is left to the single call unless its answer is
//! beyond doubt, so the two always agree.

use ndarray::Ix3;

use super::batch::Item;
use super::options::MatchOptions;
use super::result::Pair;
use crate::assign::Method;
use crate::error::Result;
use crate::input::View;
use crate::kernel::simd::{DOUBLES, Doubles, Floats, Simd, Vector, dispatch};
use crate::product::measure::SAFE_SQUARES;
use crate::product::similarity::{Compared, RANKABLE_GAP, Sign};
use crate::runtime::context::{Context, Stage};
use crate::runtime::memory::Buffer;
use crate::search::across::{dot, read_lanes};
use crate::tuning::MOST_COMPONENTS_MATCHED_IN_LANES as MOST;

/// Whether these `options` ask for nothing but the largest total similarity.
pub(crate) fn suits_lanes(options: &MatchOptions) -> bool {
    options.method == Method::Optimal
        && options.solver.is_none()
        && options.rule().is_ok_and(|rule| rule.is_gap())
}

/// Matches the `items` of two stacks under the cosine, except those that need more care: complex
/// ones, and any with a dead column, a value out of range, a close pair or a near tie.
pub(crate) fn match_across(
    context: Context,
    (a, b): (View<Ix3>, View<Ix3>),
    sign: Sign,
    scratch: &mut Buffer<Doubles>,
    items: &mut [Item],
) -> Result<()> {
    if a.is_complex() || b.is_complex() {
        return Ok(());
    }
    context.note(Stage::Across);
    let (length, n, k) = (a.shape()[1], a.shape()[2], b.shape()[2]);
    let table_size = (1 << n.max(k)) * size_of::<Subset>() / size_of::<Doubles>();
    let (table, values) = scratch.reuse(table_size + length * (n + k))?.split_at_mut(table_size);
    let table: &mut [Subset] = bytemuck::cast_slice_mut(table);
    let (left, right) = values.split_at_mut(length * n);
    let mut group = Group::new((n, k), sign);
    dispatch!(context.backend, |simd| for (at, items) in items.chunks_mut(DOUBLES).enumerate() {
        read_lanes(simd, a, at * DOUBLES, left);
        read_lanes(simd, b, at * DOUBLES, right);
        let in_range = group.correlate(simd, left, right);
        let best = group.solve(simd, table);
        let margins = simd.doubles(best.total) - simd.doubles(best.second_total);
        let is_clear = in_range & margins.at_least(simd.double(RANKABLE_GAP));
        for (lane, item) in items.iter_mut().enumerate() {
            if is_clear >> lane & 1 == 1 {
                group.describe(table, best.choice[lane] as usize, lane, item);
            }
        }
    });
    Ok(())
}

/// The two best ways to give the first few rows one subset of the columns.
#[derive(Clone, Copy, bytemuck::Pod, bytemuck::Zeroable)]
#[repr(C)]
struct Subset {
    total: Doubles,
    second_total: Doubles,
    /// What the best way was offered with: the last row's column, or in the end the whole subset.
    choice: Doubles,
}

impl Subset {
    const UNREACHED: Self = Self {
        total: [f64::NEG_INFINITY; DOUBLES],
        second_total: [f64::NEG_INFINITY; DOUBLES],
        choice: [0.0; DOUBLES],
    };

    /// Considers the ways of an `earlier` subset, each with this `gain`.
    #[inline(always)]
    fn offer<S: Simd>(&mut self, simd: S, earlier: &Self, gain: S::F64, choice: usize) {
        let (held, offered) = (simd.doubles(self.total), simd.doubles(earlier.total) + gain);
        let runners_up =
            simd.doubles(self.second_total).max(simd.doubles(earlier.second_total) + gain);
        self.second_total = held.min(offered).max(runners_up).lanes();
        self.choice =
            held.if_less(offered, simd.double(choice as f64), simd.doubles(self.choice)).lanes();
        self.total = held.max(offered).lanes();
    }
}

/// Eight items, one in each lane. The components of the smaller set are its *rows*, and those of
/// the larger its *columns*.
struct Group {
    /// The numbers of components in the first set and in the second.
    counts: (usize, usize),
    sign: Sign,
    /// By the component of the first set, and then that of the second.
    correlations: [[Doubles; MOST]; MOST],
}

impl Group {
    fn new(counts: (usize, usize), sign: Sign) -> Self {
        Self { counts, sign, correlations: [[[0.0; DOUBLES]; MOST]; MOST] }
    }

    /// The components of the first set and of the second that a `row` and a `column` stand for.
    #[inline(always)]
    fn pair(&self, row: usize, column: usize) -> (usize, usize) {
        if self.counts.0 <= self.counts.1 { (row, column) } else { (column, row) }
    }

    /// Computes the correlations. Returns one bit for each lane whose norms are all in range.
    #[inline(always)]
    fn correlate<S: Simd>(&mut self, simd: S, left: &[Doubles], right: &[Doubles]) -> u32 {
        let (n, k) = self.counts;
        let mut in_range = u32::MAX;
        let mut scales = [[simd.double(0.0); MOST]; 2];
        for (scales, (values, width)) in scales.iter_mut().zip([(left, n), (right, k)]) {
            for (column, scale) in scales[..width].iter_mut().enumerate() {
                let squares = squares(simd, values, width, column);
                in_range &= squares.at_least(simd.double(SAFE_SQUARES.start));
                in_range &= !squares.at_least(simd.double(SAFE_SQUARES.end));
                *scale = simd.double(1.0) / squares.sqrt();
            }
        }
        for i in 0..n {
            for j in 0..k {
                let sum = dot(simd, ((left, n), i), ((right, k), j));
                self.correlations[i][j] = (sum * (scales[0][i] * scales[1][j])).lanes();
            }
        }
        in_range
    }

    /// Fills the `table`, which is indexed by one bit for each column. Returns the best of the
    /// subsets that serve every row.
    #[inline(always)]
    fn solve<S: Simd>(&self, simd: S, table: &mut [Subset]) -> Subset {
        let rows = self.counts.0.min(self.counts.1);
        table[0] = Subset { total: [0.0; DOUBLES], ..Subset::UNREACHED };
        let mut best = Subset::UNREACHED;
        for subset in 1..table.len() {
            let row = subset.count_ones() as usize - 1;
            if row >= rows {
                continue;
            }
            let (mut ways, mut untried) = (Subset::UNREACHED, subset);
            while untried != 0 {
                let column = untried.trailing_zeros() as usize;
                untried &= untried - 1;
                let (i, j) = self.pair(row, column);
                let correlation = simd.doubles(self.correlations[i][j]);
                let gain = if self.sign == Sign::Kept { correlation } else { correlation.abs() };
                ways.offer(simd, &table[subset ^ (1 << column)], gain, column);
            }
            table[subset] = ways;
            if row + 1 == rows {
                best.offer(simd, &ways, simd.double(0.0), subset);
            }
        }
        best
    }

    /// Writes the pairs of one `lane`, whose best `subset` is known, unless one of them is close.
    fn describe(&self, table: &[Subset], mut subset: usize, lane: usize, item: &mut Item) {
        let (n, k) = self.counts;
        let mut partners = [None; MOST];
        for row in (0..n.min(k)).rev() {
            let column = table[subset].choice[lane] as usize;
            subset ^= 1 << column;
            let (a, b) = self.pair(row, column);
            if Compared::rough(self.correlations[a][b][lane].into()).is_close() {
                return;
            }
            partners[a] = Some(b);
        }
        let (mut total, mut is_taken) = (0.0, [false; MOST]);
        for (a, &partner) in partners[..n].iter().enumerate() {
            let Some(b) = partner else { continue };
            let correlation = self.correlations[a][b][lane].into();
            let gap = Compared::rough(correlation).gap_under(self.sign);
            let similarity = Pair { a, b, gap }.similarity();
            item.set_pair((a, b), similarity, correlation);
            total += similarity;
            is_taken[b] = true;
        }
        item.finish(total / n.max(k) as f64, (0..k).filter(|&b| !is_taken[b]));
    }
}

/// The squared norm of a `column`, added up in the order in which a single call adds it.
#[inline(always)]
fn squares<S: Simd>(simd: S, values: &[Doubles], width: usize, column: usize) -> S::F64 {
    let length = values.len() / width;
    let mut sums = [simd.double(0.0); 4];
    for first in (0..length - length % 4).step_by(4) {
        for (at, sum) in sums.iter_mut().enumerate() {
            let value = simd.doubles(values[(first + at) * width + column]);
            *sum = value.mul_add(value, *sum);
        }
    }
    for row in length - length % 4..length {
        let value = simd.doubles(values[row * width + column]);
        sums[0] = value.mul_add(value, sums[0]);
    }
    (sums[0] + sums[1]) + (sums[2] + sums[3])
}

//! How an integer product is cut into jobs.

use std::ops::Range;

use super::{BLOCK_WIDTH, BLOCK_WORDS};
use crate::kernel::simd::SINGLES;
use crate::search::screen::scan::Scan;

/// The lengths of the first and the longest span along one side, and of the whole side.
#[derive(Clone, Copy)]
struct Spans {
    first: usize,
    longest: usize,
    count: usize,
}

impl Spans {
    /// Each is as long as all before it together, until that is too long.
    fn iter(self) -> impl Iterator<Item = Range<usize>> {
        let from = move |start: usize| {
            let length = start.clamp(self.first, self.longest);
            (start < self.count).then(|| start..self.count.min(start + length))
        };
        std::iter::successors(from(0), move |before| from(before.end))
    }
}

pub(crate) struct BlockShape {
    rows: Spans,
    columns: Spans,
    /// About how long one core takes over the whole product.
    pub nanoseconds: f64,
}

impl BlockShape {
    pub fn of(scan: &Scan, starts_small: bool) -> Self {
        let (rows, columns) = (scan.rows.components.len(), scan.columns.components.len());
        let (lanes, steps) = (rows * scan.rows.lanes, scan.rows.steps_to(scan.prefix));
        let (height, width) = (strip_height(scan), band_width(scan));
        // The rows' own cutoffs follow the bands. Only in a triangle do the columns have any.
        let first_height = if starts_small && scan.is_triangle { SINGLES } else { height };
        let first_width = if starts_small { width.min(3 * SINGLES) } else { width };
        Self {
            rows: Spans { first: first_height, longest: height, count: rows },
            columns: Spans { first: first_width, longest: width, count: columns },
            nanoseconds: lanes as f64
                * columns.div_ceil(SINGLES) as f64
                * (3.0 + 0.2 * steps as f64),
        }
    }

    pub fn strips(&self) -> impl Iterator<Item = Range<usize>> {
        self.rows.iter()
    }

    pub fn bands(&self) -> impl Iterator<Item = Range<usize>> {
        self.columns.iter()
    }
}

/// The most rows of a block.
pub(crate) fn strip_height(scan: &Scan) -> usize {
    let lanes = scan.rows.components.len() * scan.rows.lanes;
    let fitting = BLOCK_WORDS / scan.rows.steps_to(scan.prefix);
    fitting.min(lanes / 8).clamp(32, 512).next_multiple_of(SINGLES) / scan.rows.lanes
}

/// The most columns of a block.
pub(crate) fn band_width(scan: &Scan) -> usize {
    let steps = scan.rows.steps_to(scan.prefix);
    (BLOCK_WIDTH * 1024 / steps.max(1024)).next_multiple_of(3 * SINGLES).max(SINGLES)
}

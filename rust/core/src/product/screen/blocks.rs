//! How an integer product is cut into jobs.

use std::ops::Range;

use crate::kernel::simd::SINGLES;
use crate::tuning::{SCREEN_BLOCK_WIDTH, SCREEN_BLOCK_WORDS};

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

/// The size of an integer product.
pub(crate) struct ScanSize {
    pub rows: usize,
    pub columns: usize,
    /// The lanes that each row takes.
    pub lanes: usize,
    /// The words of length that are multiplied.
    pub steps: usize,
}

impl BlockShape {
    /// Blocks of one size.
    pub fn even(size: &ScanSize) -> Self {
        let row_lanes = size.rows * size.lanes;
        let fitting_cache = SCREEN_BLOCK_WORDS / size.steps;
        let height =
            fitting_cache.min(row_lanes / 8).clamp(32, 512).next_multiple_of(SINGLES) / size.lanes;
        let width =
            (SCREEN_BLOCK_WIDTH * 1024 / size.steps.max(1024)).max(1).next_multiple_of(6 * SINGLES);
        let vectors = row_lanes as f64 * size.columns.div_ceil(SINGLES) as f64;
        Self {
            rows: Spans { first: height, longest: height, count: size.rows },
            columns: Spans { first: width, longest: width, count: size.columns },
            nanoseconds: vectors * (3.0 + 0.2 * size.steps as f64),
        }
    }

    /// The same, but the first bands are narrow, and double in width.
    pub fn with_narrow_first_bands(mut self) -> Self {
        self.columns.first = self.columns.longest.min(3 * SINGLES);
        self
    }

    /// The same, but the first strips are low, and double in height.
    pub fn with_low_first_strips(mut self) -> Self {
        self.rows.first = self.rows.longest.min(SINGLES);
        self
    }

    /// The most rows of a block.
    pub fn height(&self) -> usize {
        self.rows.longest
    }

    /// The most columns of a block.
    pub fn width(&self) -> usize {
        self.columns.longest
    }

    pub fn strips(&self) -> impl Iterator<Item = Range<usize>> {
        self.rows.iter()
    }

    pub fn bands(&self) -> impl Iterator<Item = Range<usize>> {
        self.columns.iter()
    }
}

//! How an integer product is cut into jobs.

use super::quantise::Quantised;
use crate::kernel::simd::SINGLES;
use crate::runtime::context::Context;

/// The words of a block's rows; under half of a core's second-level cache.
const BLOCK_WORDS: usize = 96 * 1024;
/// The components of a block's columns, which stream past its rows.
const BLOCK_WIDTH: usize = 1536;

/// The threads worth using, and the components of a block on each side, for a product of this many
/// `rows` and columns down to the cut `prefix`.
pub(crate) fn block_shape<'c>(
    context: Context<'c>,
    rows: &Quantised,
    counts: (usize, usize),
    prefix: Option<usize>,
) -> (Context<'c>, (usize, usize)) {
    let (lanes, steps) = (counts.0 * rows.lanes, rows.steps_to(prefix));
    let vectors = lanes as f64 * counts.1.div_ceil(SINGLES) as f64;
    let height = (BLOCK_WORDS / steps).min(lanes / 8).clamp(32, 512).next_multiple_of(SINGLES);
    let width = (BLOCK_WIDTH * 1024 / steps.max(1024)).next_multiple_of(3 * SINGLES).max(SINGLES);
    (context.for_work(vectors * (3.0 + 0.2 * steps as f64)), (height / rows.lanes, width))
}

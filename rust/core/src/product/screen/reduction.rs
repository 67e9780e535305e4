//! The interface between a screen and whatever is kept of its intervals.

use super::scan::{Intervals, TileSink};
use crate::error::Result;
use crate::kernel::simd::Simd;
use crate::product::reduction::{Kept, Placement};
use crate::runtime::context::Context;

/// Like a [`Reduction`](crate::product::reduction::Reduction), but it works from the intervals of a screen, which are far quicker to
/// compute.
pub(crate) trait ScreenedReduction: Sync {
    type Kept: Send;

    fn take(
        &self,
        context: Context,
        block: &IntervalBlock<impl Intervals>,
        kept: Kept<Self::Kept>,
    ) -> Result<()>;
}

/// Intervals that hold the similarities of some rows with some columns.
pub(crate) struct IntervalBlock<'a, I> {
    pub at: Placement<'a>,
    pub(in crate::product) intervals: I,
}

impl<I: Intervals> IntervalBlock<'_, I> {
    /// Sends `sink` every tile.
    #[inline(always)]
    pub fn send<S: Simd>(&self, simd: S, sink: &mut impl TileSink) {
        self.intervals.send(simd, sink);
    }
}

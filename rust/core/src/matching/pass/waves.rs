//! The order in which threads take the blocks of a pass.
//!
//! The rows are cut into strips, and the columns into as many bands. In each wave every strip meets
//! a different band, so no two threads share a list, and each list is offered its partners in an
//! order that does not depend on the threads. Strips start at different bands, so rows that are
//! tied do not all list the same columns.

use std::ops::Range;
use std::sync::Mutex;

use super::{Member, Pass, Shortlist};
use crate::error::Result;
use crate::kernel::simd::SINGLES;
use crate::matching::plan::length_so_far;
use crate::runtime::context::{Context, lock};
use crate::runtime::memory::collect;

/// A strip or a band.
pub(super) struct Part<'a> {
    /// Its place among the rows or the columns.
    pub start: usize,
    pub members: &'a [Member],
    /// Empty if no member of its side wants a list.
    pub lists: &'a mut [Shortlist],
    /// How many partners its lists keep.
    pub length: usize,
}

/// Calls `visit` on every strip, of at most about `height` rows, with every band of this `span` of
/// the columns. Both start at multiples of 16 from their first. Progress is measured against all the pairs of the pass.
pub(super) fn for_each_block<Scratch: Default>(
    context: Context,
    pass: &Pass,
    (height, row_lists): (usize, &mut [Shortlist]),
    (span, column_lists): (Range<usize>, &mut [Shortlist]),
    visit: impl Fn(&mut Scratch, Part, Part) -> Result<()> + Sync,
) -> Result<()> {
    let (rows, columns) = (&pass.sides[0], &pass.sides[1][span.clone()]);
    let column_lists = &mut column_lists[span.clone()];
    let count = rows.len().div_ceil(height).next_multiple_of(8);
    let height = rows.len().div_ceil(count).next_multiple_of(SINGLES);
    let count = rows.len().div_ceil(height);
    let width = columns.len().div_ceil(count).next_multiple_of(3 * SINGLES);
    let bands = collect(columns.chunks(width).zip(column_lists.chunks_mut(width).map(Mutex::new)))?;
    let is_shuffled = pass.is_shuffled();
    let lists_columns = columns.iter().any(Member::wants_list);
    // Where only the rows have lists, one wave can take all the bands.
    let per_wave = if lists_columns { 1 } else { count };
    for wave in (0..count).step_by(per_wave) {
        let strips = rows.chunks(height).zip(row_lists.chunks_mut(height)).enumerate();
        context.for_each(strips, |scratch, (strip, (members, lists))| {
            let first = if is_shuffled { strip } else { 0 };
            for turn in wave..wave + per_wave {
                let band = (first + turn) % count;
                // Each side has met about this share of the other.
                let turns = (turn + 1) as f64;
                let shares = [
                    (span.start as f64 + turns * width as f64) / pass.sides[1].len() as f64,
                    turns / count as f64,
                ];
                let lengths = shares
                    .map(|share| length_so_far(pass.length, if is_shuffled { share } else { 1.0 }));
                let Some((columns, own)) = bands.get(band) else { continue };
                let mut own = lists_columns.then(|| lock(own));
                let own = own.as_deref_mut().map_or(&mut [][..], |lists| lists);
                let rows = Part { start: strip * height, members, lists, length: lengths[0] };
                visit(
                    scratch,
                    rows,
                    Part { start: band * width, members: columns, lists: own, length: lengths[1] },
                )?;
                context.advance((members.len() * columns.len()) as f64 / pass.pairs())?;
            }
            Ok(())
        })?;
    }
    Ok(())
}

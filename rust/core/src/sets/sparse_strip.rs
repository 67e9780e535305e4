//! A product that skips the zeros of its rows.
//!
//! Sparse components tie so often that a screen can rule out few pairs, but each pair is cheap.

use super::set::Set;
use crate::error::Result;
use crate::kernel::pack::Layout;
use crate::kernel::simd::{DOUBLES, Doubles, Floats, Simd, dispatch, set_bits};
use crate::kernel::tile::{Panels, Sink};
use crate::runtime::context::Context;
use crate::runtime::memory::{Buffer, reserve};

/// The lanes of a strip. Each strip reads all the columns, so it should be much taller than a
/// dense one.
const MOST_LANES: usize = 1024;

/// How many of `count` components of `set` make a strip. It does not depend on the threads.
pub(crate) fn sparse_strip_height(set: &Set, count: usize) -> usize {
    count.div_ceil(8).clamp(64, MOST_LANES >> usize::from(set.complex))
}

/// A non-zero value for each lane, and its step of length. Lanes that have run out hold zero.
#[derive(Clone, Copy, Default)]
struct Entries {
    values: Doubles,
    steps: [u16; DOUBLES],
}

/// Unit components as the row operand.
#[derive(Default)]
pub(super) struct SparseStrip {
    pub lanes: usize,
    entries: Vec<Entries>,
    /// Where each panel's entries end.
    ends: Vec<usize>,
    panel: Buffer<Doubles>,
}

impl SparseStrip {
    pub fn load(&mut self, context: Context, set: &Set, components: &[usize]) -> Result<()> {
        let Self { lanes, entries, ends, panel } = self;
        let (layout, panel) = (Layout::of_product(set.complex).0, panel.reuse(set.length())?);
        *lanes = components.len() * layout.lanes();
        entries.clear();
        ends.clear();
        for components in components.chunks(DOUBLES / layout.lanes()) {
            set.modes[0].pack(context.backend, components, layout, panel);
            reserve(entries, panel.len())?;
            let mut next = [entries.len(); DOUBLES];
            dispatch!(context.backend, |simd| for (step, values) in panel.iter().enumerate() {
                let zeros = simd.double(0.0).at_least(simd.doubles(*values).abs());
                for lane in set_bits(zeros ^ ((1 << DOUBLES) - 1)) {
                    entries.resize(entries.len().max(next[lane] + 1), Entries::default());
                    let slot = &mut entries[next[lane]];
                    (slot.values[lane], slot.steps[lane]) = (values[lane], step as u16);
                    next[lane] += 1;
                }
            });
            ends.push(entries.len());
        }
        Ok(())
    }

    /// Sends `sink` the dot product of every row with every lane of `columns`.
    #[inline(always)]
    pub fn feed<S: Simd>(
        &self,
        simd: S,
        columns: Panels<Doubles>,
        sink: &mut impl Sink<S, S::F64>,
    ) {
        for panel in 0..columns.width.div_ceil(DOUBLES) {
            let (column, mut first) = (columns.panel(panel), 0);
            for (at, &end) in self.ends.iter().enumerate() {
                let mut sums = [simd.double(0.0); DOUBLES];
                for Entries { values, steps } in &self.entries[first..end] {
                    for lane in 0..DOUBLES {
                        let column = simd.doubles(column[usize::from(steps[lane])]);
                        sums[lane] = simd.double(values[lane]).mul_add(column, sums[lane]);
                    }
                }
                sink.take(simd, at * DOUBLES, panel, sums);
                first = end;
            }
        }
    }
}

//! Unit components packed for the tile, and the product of two such operands block by block.

use std::ops::Range;

use super::set::Set;
use crate::error::Result;
use crate::kernel::block::Block;
use crate::kernel::pack::Layout;
use crate::kernel::prefetch::Upcoming;
use crate::kernel::simd::{Backend, DOUBLES, Doubles, Simd};
use crate::kernel::tile::{Float64, Panels, Sink, multiply};
use crate::runtime::context::{Context, spans};
use crate::runtime::memory::Buffer;

/// The most length that one pass of the tile covers.
const PASS_LENGTH: usize = 1024;
/// The vectors of a strip of rows; about half of a core's second-level cache.
const STRIP_VECTORS: usize = 8192;
/// The column panels of a block.
pub(crate) const BLOCK_PANELS: usize = 24;

/// A panel holds the modes one after the other. Spare lanes repeat the last component, and so lose
/// every tie to it.
#[derive(Default)]
pub(crate) struct Packed {
    vectors: Buffer<Doubles>,
    modes: Vec<Range<usize>>,
    stride: usize,
    width: usize,
    pub complex: bool,
}

impl Packed {
    /// These components as the column operand.
    pub fn columns(context: Context, set: &Set, components: &[usize]) -> Result<Self> {
        let mut packed = Self::default();
        packed.fill(context, set, components, Layout::of_product(set.complex).1).map(|()| packed)
    }

    fn fill(
        &mut self,
        context: Context,
        set: &Set,
        components: &[usize],
        layout: Layout,
    ) -> Result<()> {
        (self.stride, self.width) = (set.length(), components.len() * layout.lanes());
        self.complex = set.complex;
        self.modes.clear();
        for mode in &set.modes {
            let start = self.modes.last().map_or(0, |previous| previous.end);
            self.modes.push(start..start + mode.length);
        }
        let vectors = self.vectors.reuse(layout.panels(components.len()) * self.stride)?;
        let context = context.for_work(4.0 * vectors.len() as f64);
        let group = STRIP_VECTORS.div_ceil(self.stride);
        let per_panel = DOUBLES / layout.lanes();
        let groups =
            vectors.chunks_mut(group * self.stride).zip(components.chunks(group * per_panel));
        context.for_each(groups, |(): &mut (), (vectors, components)| {
            for (panel, components) in
                vectors.chunks_mut(self.stride).zip(components.chunks(per_panel))
            {
                for (mode, steps) in set.modes.iter().zip(&self.modes) {
                    mode.pack(context.backend, components, layout, &mut panel[steps.clone()]);
                }
            }
            Ok(())
        })
    }

    /// The column panels, in blocks.
    pub fn blocks(&self) -> impl ExactSizeIterator<Item = Range<usize>> + use<> {
        spans(self.width.div_ceil(DOUBLES), BLOCK_PANELS)
    }

    /// These panels, at their whole length.
    pub fn whole(&self, panels: Range<usize>) -> Panels<'_, Doubles> {
        self.part(panels, 0..self.stride)
    }

    fn part(&self, panels: Range<usize>, steps: Range<usize>) -> Panels<'_, Doubles> {
        Panels {
            vectors: &self.vectors[panels.start * self.stride + steps.start..],
            stride: self.stride,
            length: steps.len(),
            width: (self.width - panels.start * DOUBLES).min(panels.len() * DOUBLES),
        }
    }
}

/// How many of `count` components of `set` make a strip. It does not depend on the threads.
pub(crate) fn strip_height(set: &Set, count: usize) -> usize {
    let panels = (STRIP_VECTORS / set.length().min(PASS_LENGTH)).min(64);
    (panels * DOUBLES).min(count.div_ceil(8).next_multiple_of(DOUBLES)) >> usize::from(set.complex)
}

/// A strip of rows, multiplied with one block of columns after another.
#[derive(Default)]
pub(crate) struct Strip {
    rows: Packed,
    product: Block,
    factor: Block,
}

impl Strip {
    pub fn load(&mut self, context: Context, set: &Set, components: &[usize]) -> Result<()> {
        let layout = Layout::of_product(set.complex).0;
        self.rows.fill(context.with_threads(1), set, components, layout)
    }

    fn rows(rows: &Packed, steps: Range<usize>) -> Panels<'_, Doubles> {
        rows.part(0..rows.width.div_ceil(DOUBLES), steps)
    }

    /// The correlations with these panels of `columns`, in memory.
    pub fn correlate(
        &mut self,
        context: Context,
        columns: &Packed,
        panels: Range<usize>,
    ) -> Result<&Block> {
        for (at, mode) in columns.modes.iter().enumerate() {
            let block = if at == 0 { &mut self.product } else { &mut self.factor };
            for pass in spans(mode.len(), PASS_LENGTH) {
                context.check()?;
                let steps = mode.start + pass.start..mode.start + pass.end;
                let rows = Self::rows(&self.rows, steps.clone());
                let columns = columns.part(panels.clone(), steps);
                if pass.start == 0 {
                    block.reset(rows.width, columns.width)?;
                }
                block.add_product(context.backend, (rows, columns), &mut Upcoming::default());
            }
            if at > 0 {
                self.product.multiply_by(context.backend, &mut self.factor, columns.complex);
            }
        }
        Ok(&self.product)
    }

    /// Sends `sink` the correlations with these panels: from the tile, if one pass is enough.
    #[inline(always)]
    pub fn feed<S: Simd>(
        &mut self,
        simd: S,
        context: Context,
        columns: &Packed,
        panels: Range<usize>,
        sink: &mut impl Sink<S, S::F64>,
    ) -> Result<()> {
        if columns.modes.len() == 1 && columns.stride <= PASS_LENGTH {
            context.check()?;
            let (rows, columns) =
                (Self::rows(&self.rows, 0..columns.stride), columns.whole(panels));
            multiply(simd, &Float64, rows, columns, sink);
        } else {
            self.correlate(context, columns, panels)?.replay(simd, sink);
        }
        Ok(())
    }
}

/// About how long one core takes to multiply this many components of `set` with as many columns.
pub(crate) fn product_nanoseconds(backend: Backend, set: &Set, rows: usize, columns: usize) -> f64 {
    let entries = (rows << usize::from(set.complex)) as f64 * columns as f64;
    let packing = 0.4 * (rows + columns) as f64 * set.length() as f64;
    packing + entries * (4 + set.length()) as f64 / backend.rates().float64
}

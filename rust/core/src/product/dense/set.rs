//! A set whose columns are contiguous, so that any one of them is quick to read.

use num_complex::Complex64;

use super::columns::Contiguous;
use crate::error::{Error, Result};
use crate::input::Components;
use crate::kernel::simd::{Backend, DOUBLES, Doubles, prefetch};
use crate::product::packed::{Packable, Packed};
use crate::product::set::{Reading, Set};
use crate::product::side::Side;
use crate::runtime::context::{Context, Stage};
use crate::runtime::memory::{collect, reserve, try_collect};

/// It dereferences to the [`Set`] that describes it.
#[cfg_attr(feature = "distributed", derive(serde::Serialize, serde::Deserialize))]
pub(crate) struct DenseSet<'a> {
    set: Set,
    /// The modes that are compared. The first carries the signs or phases of any weights, so that
    /// no product has to know of those.
    pub(super) modes: Vec<Contiguous<'a>>,
    mode_lengths: Vec<usize>,
    /// The live components, packed once for many products.
    #[cfg_attr(feature = "distributed", serde(skip))]
    packed: Option<KeptPacked>,
}

struct KeptPacked {
    as_columns: Packed,
    /// Only complex rows are packed differently from columns.
    as_rows: Option<Packed>,
}

impl<'a> DenseSet<'a> {
    pub fn new(context: Context, components: &Components<'a>, reading: Reading) -> Result<Self> {
        let (mut modes, mut measures) = (Vec::new(), Vec::new());
        for part in components.parts(reading.name).filter(|part| part.compared) {
            let (mode, more) =
                Contiguous::read(context, &part, reading.complex, components.metric)?;
            reserve(&mut modes, 1)?;
            reserve(&mut measures, more.len())?;
            modes.push(mode);
            measures.extend(more);
        }
        let set = Set::new(context, components, reading, measures)?;
        if let Some(phases) = set.weight_phases() {
            modes[0] = modes[0].turned(phases)?;
        }
        let mode_lengths = collect(modes.iter().map(|mode| mode.length))?;
        Ok(Self { set, modes, mode_lengths, packed: None })
    }

    /// The same set, with a copy of any numbers that it has borrowed.
    pub fn into_owned(self) -> Result<DenseSet<'static>> {
        let Self { set, modes, mode_lengths, packed } = self;
        let modes = try_collect(modes.into_iter().map(Contiguous::into_owned))?;
        Ok(DenseSet { set, modes, mode_lengths, packed })
    }

    /// Packs the live components now, for all the products that they will be in.
    pub(in crate::product) fn keep_packed(&mut self, context: Context) -> Result<()> {
        context.note(Stage::PackedRuns);
        let pack = |side| Packed::new(context, self, &self.live, side);
        let as_rows = self.complex.then(|| pack(Side::Rows)).transpose()?;
        self.packed = Some(KeptPacked { as_columns: pack(Side::Columns)?, as_rows });
        Ok(())
    }

    /// Fails unless the two were prepared for one comparison.
    pub fn check_comparable(&self, other: &DenseSet) -> Result<()> {
        if self.complex == other.complex && self.mode_lengths == other.mode_lengths {
            return Ok(());
        }
        Err(Error::InvalidArgument(
            "the blocks must have the same rows, and both be real or complex".into(),
        ))
    }

    /// Two components' keys differ by no more than the distance between them.
    pub fn key(&self, at: usize) -> f64 {
        let keys = (0..self.modes.len()).map(|mode| self.measures(mode)[at].key);
        keys.sum::<f64>() / self.modes.len() as f64
    }

    /// Hints that a component will be read soon.
    pub fn prefetch(&self, at: usize) {
        for (mode, columns) in self.modes.iter().enumerate() {
            prefetch(&self.measures(mode)[at]);
            columns.prefetch(at);
        }
    }

    /// Writes the unit column that a component has in one `mode`, times `phase`. That of the first
    /// mode includes the sign or phase of the weight.
    pub fn write_unit(&self, mode: usize, at: usize, phase: Complex64, out: &mut [f64]) {
        self.modes[mode].write_column(at, phase * self.measures(mode)[at].scale, out);
    }
}

impl std::ops::Deref for DenseSet<'_> {
    type Target = Set;

    #[inline]
    fn deref(&self) -> &Set {
        &self.set
    }
}

impl Packable for DenseSet<'_> {
    fn is_complex(&self) -> bool {
        self.complex
    }

    fn mode_lengths(&self) -> &[usize] {
        &self.mode_lengths
    }

    fn pack_lanes(
        &self,
        backend: Backend,
        mode: usize,
        lanes: &[[usize; DOUBLES]],
        panels: &mut [Doubles],
    ) {
        let (columns, measures) = (&self.modes[mode], self.measures(mode));
        for (lanes, panel) in lanes.iter().zip(panels.chunks_mut(columns.length)) {
            columns.pack(backend, lanes, lanes.map(|at| measures[at].scale), panel);
        }
    }

    fn already_packed(&self, components: &[usize], side: Side) -> Option<&Packed> {
        let is_all_live = std::ptr::eq(components, &self.live[..]) || components == self.live;
        let packed = self.packed.as_ref().filter(|_| is_all_live)?;
        Some(packed.as_rows.as_ref().filter(|_| side == Side::Rows).unwrap_or(&packed.as_columns))
    }
}

//! The unit columns of several sets, whose cosines are the sets' correlations.
//!
//! A product compares two components. This is for a caller that must add many up.

use num_complex::Complex64;

use super::dense::columns::Contiguous;
use super::reader::Reader;
use super::set::{Reading, Set};
use super::sparse::columns::SparseColumns;
use super::sparse::read::read_non_zeros;
use crate::error::Result;
use crate::input::{Components, Numbers, Part};
use crate::kernel::simd::Backend;
use crate::runtime::context::Context;
use crate::runtime::memory::{collect, filled, reserve, try_collect};

/// Sets that have the same rows and the same number of components.
pub(crate) struct Directions<'a> {
    pub sets: Vec<Set>,
    modes: Vec<Mode<'a>>,
}

/// The columns that each set has in one compared mode.
enum Mode<'a> {
    Dense(Vec<Contiguous<'a>>),
    Sparse(Vec<SparseColumns>),
}

impl<'a> Directions<'a> {
    /// Reads at least one set. Their shapes must have been checked.
    pub fn new(context: Context, models: &[(&Components<'a>, Reading)]) -> Result<Self> {
        let compared = |at: usize| {
            let (model, reading) = models[at];
            model.parts(reading.name).filter(|part| part.compared)
        };
        let (mut modes, mut measures) = (Vec::new(), filled(Vec::new(), models.len())?);
        for mode in 0..compared(0).count() {
            let parts = collect((0..models.len()).filter_map(|at| compared(at).nth(mode)))?;
            let mut columns = Mode::suiting(&parts)?;
            for ((part, (model, reading)), measures) in parts.iter().zip(models).zip(&mut measures)
            {
                let more = match &mut columns {
                    Mode::Dense(all) => {
                        let (columns, more) =
                            Contiguous::read(context, part, reading.complex, model.metric)?;
                        all.push(columns);
                        more
                    }
                    Mode::Sparse(all) => {
                        let reader = Reader::new(context, part, reading.complex, model.metric)?;
                        let (columns, more) = read_non_zeros(&reader, part.matrix, model.metric)?;
                        all.push(columns);
                        more
                    }
                };
                reserve(measures, more.len())?;
                measures.extend(more);
            }
            reserve(&mut modes, 1)?;
            modes.push(columns);
        }
        let sets = models.iter().zip(measures);
        let sets = try_collect(
            sets.map(|((model, reading), measures)| Set::new(context, model, *reading, measures)),
        )?;
        Ok(Self { sets, modes })
    }

    /// The unit columns that the sets have for one `component`, in one compared `mode`.
    pub fn of_component(&self, mode: usize, component: usize) -> Result<UnitColumns<'_>> {
        let mut used_rows = Vec::new();
        if let Mode::Sparse(all) = &self.modes[mode] {
            for (rows, _) in all.iter().map(|columns| columns.stored(component)) {
                reserve(&mut used_rows, rows.len())?;
                used_rows.extend(rows);
            }
            used_rows.sort_unstable();
            used_rows.dedup();
        }
        Ok(UnitColumns { directions: self, mode, component, used_rows })
    }
}

impl Mode<'_> {
    /// Room for these `parts`. Beside a sparse one, the others keep only their non-zeros too, which
    /// takes little more memory than they do themselves.
    fn suiting(parts: &[Part]) -> Result<Self> {
        fn with_room<T>(count: usize) -> Result<Vec<T>> {
            let mut all = Vec::new();
            reserve(&mut all, count).map(|()| all)
        }
        let has_sparse = parts.iter().any(|part| matches!(part.matrix, Numbers::Sparse(_)));
        let has_streamed = parts.iter().any(|part| matches!(part.matrix, Numbers::Streamed(_)));
        if has_sparse && !has_streamed {
            with_room(parts.len()).map(Self::Sparse)
        } else {
            with_room(parts.len()).map(Self::Dense)
        }
    }
}

/// One unit column of each set. Those of the first mode include the signs or phases of any weights.
///
/// They are written in coordinates that keep every product among them. The rows in which no sparse
/// column stores a value are all alike, and share one coordinate.
pub(crate) struct UnitColumns<'a> {
    directions: &'a Directions<'a>,
    mode: usize,
    component: usize,
    /// The rows in which some sparse column stores a value.
    used_rows: Vec<u32>,
}

impl UnitColumns<'_> {
    /// The real numbers in a written column.
    pub fn length(&self) -> usize {
        match &self.directions.modes[self.mode] {
            Mode::Dense(all) => all[0].length,
            Mode::Sparse(_) => {
                (self.used_rows.len() + 1) << usize::from(self.directions.sets[0].complex)
            }
        }
    }

    /// The cosine of the columns of two sets.
    pub fn cosine(&self, backend: Backend, first: usize, second: usize) -> Complex64 {
        let at = self.component;
        let product = match &self.directions.modes[self.mode] {
            Mode::Dense(all) => all[first].dot(backend, &all[second], (at, at)),
            Mode::Sparse(all) => all[first].dot(at, &all[second], at),
        };
        product * (self.multiplier(first).conj() * self.multiplier(second))
    }

    /// Writes the column of one `set`, times `phase`. That of a dead component is zeros.
    pub fn write(&self, set: usize, phase: Complex64, out: &mut [f64]) {
        let is_dead = self.directions.sets[set].is_origin(self.component);
        let factor = if is_dead { Complex64::ZERO } else { phase * self.multiplier(set) };
        match &self.directions.modes[self.mode] {
            Mode::Dense(all) => all[set].write_column(self.component, factor, out),
            Mode::Sparse(all) => all[set].write_rows(self.component, &self.used_rows, factor, out),
        }
    }

    /// What makes a unit column of the one that a `set` stores.
    fn multiplier(&self, set: usize) -> Complex64 {
        let set = &self.directions.sets[set];
        let phase = if self.mode == 0 { set.weight_phase(self.component) } else { Complex64::ONE };
        phase * set.measures(self.mode)[self.component].scale
    }
}

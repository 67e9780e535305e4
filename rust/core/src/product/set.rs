//! What is known of a set of components, however its numbers are stored.

use std::borrow::Cow;

use num_complex::Complex64;

use super::dense::columns::Contiguous;
use super::magnitude::Magnitude;
use super::measure::Measure;
use super::reader::Reader;
use super::sparse::read::read_non_zeros;
use crate::error::Result;
use crate::input::{Components, Metric, Number, Numbers, with_view};
use crate::runtime::context::Context;
use crate::runtime::memory::{collect, reserve};

/// What a component that is zero counts as.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Zeros {
    /// It has no direction, so it takes no part.
    Dead,
    /// It is the origin, which under a distance is a point like any other.
    Points,
}

/// How one set is to be read.
#[derive(Clone, Copy)]
pub(crate) struct Reading {
    /// What errors call the set.
    pub name: &'static str,
    /// Whether correlations are complex. A real set then gets imaginary parts of zero.
    pub complex: bool,
    pub zeros: Zeros,
}

impl Reading {
    /// For the two sides of a call.
    pub fn of_pair(a: &Components, b: &Components, zeros: Zeros) -> [Self; 2] {
        let complex = a.is_complex() || b.is_complex();
        ["A", "B"].map(|name| Self { name, complex, zeros })
    }
}

/// Components that have been checked and measured.
#[cfg_attr(feature = "distributed", derive(serde::Serialize, serde::Deserialize))]
pub(crate) struct Set {
    /// The measures of the compared modes, one mode after the other. A plain matrix has one mode.
    /// The skipped modes and any weights follow, and count only towards a component's magnitude.
    measures: Vec<Measure>,
    count: usize,
    compared_modes: usize,
    /// The sign or phase of each weight, unless all are positive. It is a factor of the component's
    /// correlations.
    weight_phases: Option<Vec<Complex64>>,
    /// The components that take part, in ascending order.
    pub live: Vec<usize>,
    pub complex: bool,
    length: usize,
    is_plain: bool,
}

impl Set {
    /// Completes the `measures` of the compared modes, which come one mode after the other.
    pub(super) fn new(
        context: Context,
        components: &Components,
        reading: Reading,
        mut measures: Vec<Measure>,
    ) -> Result<Self> {
        let count = components.count();
        let compared_modes = measures.len() / count;
        let (mut rows, mut weight_phases) = (0usize, None);
        for part in components.parts(reading.name) {
            if part.compared {
                rows = rows.saturating_add(part.matrix.dim().0);
                continue;
            }
            let complex = part.matrix.is_complex();
            reserve(&mut measures, count)?;
            if let Numbers::Sparse(_) = part.matrix {
                let reader = Reader::new(context, &part, complex, Metric::Cosine)?;
                let (_, more) = read_non_zeros(&reader, part.matrix, Metric::Cosine)?;
                measures.extend(more);
                continue;
            }
            let (values, more) = Contiguous::read(context, &part, complex, Metric::Cosine)?;
            measures.extend(more);
            if part.is_weights() {
                weight_phases = phases_of(&values)?;
            }
        }
        // A component that is dead in any part must be multiplied as zeros, like one that is dead
        // in the first.
        let (first, others) = measures.split_at_mut(count);
        for part in others.chunks(count) {
            for (measure, _) in first.iter_mut().zip(part).filter(|(_, other)| other.scale == 0.0) {
                measure.scale = 0.0;
            }
        }
        let takes_part = |&at: &usize| reading.zeros == Zeros::Points || first[at].scale > 0.0;
        Ok(Self {
            live: collect((0..count).filter(takes_part))?,
            measures,
            count,
            compared_modes,
            weight_phases,
            complex: reading.complex,
            length: rows.saturating_mul(1 + usize::from(reading.complex)),
            is_plain: components.as_matrix().is_some() && components.metric == Metric::Cosine,
        })
    }

    /// The number of components, dead ones included.
    pub fn count(&self) -> usize {
        self.count
    }

    /// Every component in ascending order, dead ones included.
    pub fn all(&self) -> Result<Cow<'_, [usize]>> {
        if self.live.len() == self.count {
            return Ok(Cow::Borrowed(&self.live));
        }
        collect(0..self.count).map(Cow::Owned)
    }

    /// The real numbers in one component, over the compared modes.
    pub fn length(&self) -> usize {
        self.length
    }

    pub fn compared_modes(&self) -> usize {
        self.compared_modes
    }

    /// The measures of the columns of a compared `mode`.
    #[inline]
    pub fn measures(&self, mode: usize) -> &[Measure] {
        &self.measures[mode * self.count..][..self.count]
    }

    /// Whether a component is one column as the caller gave it, neither centred nor ranked. Only
    /// then does a distance come from the differences of two columns.
    pub fn is_plain(&self) -> bool {
        self.is_plain
    }

    /// Whether a component has no direction, and so no correlation with any other.
    #[inline]
    pub fn is_origin(&self, at: usize) -> bool {
        self.measures[at].scale == 0.0
    }

    /// A component's weight times the norms of all its modes.
    pub fn magnitude(&self, at: usize) -> Magnitude {
        if self.is_origin(at) {
            return Magnitude::ZERO;
        }
        self.parts_of(at).map(Measure::magnitude).reduce(Magnitude::times).expect("there is a mode")
    }

    /// The sign or phase of each weight, unless all are positive.
    pub(super) fn weight_phases(&self) -> Option<&[Complex64]> {
        self.weight_phases.as_deref()
    }

    /// The sign or phase of a component's weight.
    pub(super) fn weight_phase(&self, at: usize) -> Complex64 {
        self.weight_phases().map_or(Complex64::ONE, |phases| phases[at])
    }

    /// The components that are dead but not zero, as a constant one is once it is centred.
    pub fn constant(&self) -> impl Iterator<Item = usize> {
        let candidates = if self.live.len() < self.count { 0..self.count } else { 0..0 };
        candidates.filter(|&at| self.is_origin(at) && self.parts_of(at).all(|part| part.norm > 0.0))
    }

    /// A component's measure in each part of its model.
    fn parts_of(&self, at: usize) -> impl Iterator<Item = &Measure> {
        self.measures[at..].iter().step_by(self.count)
    }
}

/// The sign or phase of each of `weights`, or `None` if all are positive or zero.
fn phases_of(weights: &Contiguous) -> Result<Option<Vec<Complex64>>> {
    let phase = |weight: Complex64| {
        if weight == Complex64::ZERO { Complex64::ONE } else { weight / weight.norm() }
    };
    let phases = with_view!(weights.as_matrix(), |row| {
        collect(row.iter().map(|weight| phase(weight.widen())))
    })?;
    Ok(phases.iter().any(|&phase| phase != Complex64::ONE).then_some(phases))
}

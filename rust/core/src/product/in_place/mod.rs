//! The product of a few columns, short or tall, in one read of the caller's matrices.
//!
//! It is small enough to be stored, and most calls then need nothing more. The columns themselves
//! are copied only to be compared value by value, which distances and close pairs need.

pub(super) mod matrices;
mod sums;
#[cfg(test)]
mod tests;

use std::sync::OnceLock;

use matrices::{ReadOnce, read_once};
use num_complex::Complex64;

use super::dense::DenseProduct;
use super::dense::set::DenseSet;
use super::magnitude::Magnitude;
use super::multiply::{
    Advice, ClosePairs, Detail, Held, Multiply, PassesPay, Viewpoint, get_or_make,
};
use super::reduction::{Reduction, Sweep};
use super::set::{Reading, Set};
use super::similarity::Compared;
use super::stored::StoredProduct;
use crate::error::{Error, Result};
use crate::input::Components;
use crate::kernel::block::multiply_entries;
use crate::runtime::context::Context;
use crate::runtime::memory::{collect, reserve};

pub(super) struct InPlaceProduct<'a> {
    components: [&'a Components<'a>; 2],
    readings: [Reading; 2],
    sets: [Set; 2],
    correlations: StoredProduct,
    /// The correlations in each compared mode, if the sets are CP models.
    of_modes: Vec<StoredProduct>,
    copies: OnceLock<Box<DenseProduct<'static>>>,
}

impl<'a> InPlaceProduct<'a> {
    /// The compared modes must be dense. `None` is as in [`read_once`].
    pub fn new(
        context: Context,
        components @ [a, b]: [&'a Components<'a>; 2],
        readings: [Reading; 2],
    ) -> Result<Option<Self>> {
        let is_cp = a.as_matrix().is_none() || b.as_matrix().is_none();
        let mut whole: Option<ReadOnce> = None;
        let mut of_modes = Vec::new();
        for (first, second) in a.parts("A").zip(b.parts("B")).filter(|(part, _)| part.compared) {
            let matrices = [first.matrix.dense()?, second.matrix.dense()?];
            let Some(mode) = read_once(context, matrices, readings[0].complex, a.metric)? else {
                return Ok(None);
            };
            if is_cp {
                reserve(&mut of_modes, 1)?;
                of_modes.push(mode.correlations.try_clone()?);
            }
            match &mut whole {
                Some(whole) => join_mode(context, whole, mode, readings[0].complex)?,
                None => whole = Some(mode),
            }
        }
        let ReadOnce { mut correlations, measures: [of_a, of_b], .. } =
            whole.expect("a mode is compared");
        let sets =
            [Set::new(context, a, readings[0], of_a)?, Set::new(context, b, readings[1], of_b)?];
        if is_cp {
            apply_weights(&mut correlations, sets.each_ref());
        }
        Ok(Some(Self {
            components,
            readings,
            sets,
            correlations,
            of_modes,
            copies: OnceLock::new(),
        }))
    }

    /// The same product, from contiguous copies of the columns.
    pub fn copies(&self, context: Context) -> Result<&DenseProduct<'static>> {
        let copy = |side: usize| {
            let set = DenseSet::new(
                context.without_progress(),
                self.components[side],
                self.readings[side],
            )?;
            // Only an input that has been changed could have other dead components than before.
            if set.live != self.sets[side].live {
                return Err(Error::InputChanged);
            }
            set.into_owned().map(Held::Owned)
        };
        let made =
            get_or_make(&self.copies, || Ok(Box::new(DenseProduct::new([copy(0)?, copy(1)?]))));
        made.map(|copies| &**copies)
    }
}

/// Multiplies the correlations of the modes so far by those of one more.
fn join_mode(context: Context, whole: &mut ReadOnce, mode: ReadOnce, complex: bool) -> Result<()> {
    let panels = whole.correlations.panels();
    let (product, factors) = (whole.correlations.values_mut(), mode.correlations.values());
    multiply_entries(context.backend, product, factors, panels, complex);
    for (measures, more) in whole.measures.iter_mut().zip(mode.measures) {
        reserve(measures, more.len())?;
        measures.extend(more);
    }
    Ok(())
}

/// Gives the correlations the signs or phases of the weights, and zeros where a weight or a skipped
/// mode makes a component dead.
pub(super) fn apply_weights(correlations: &mut StoredProduct, sets: [&Set; 2]) {
    let changes_nothing =
        |set: &Set| set.weight_phases().is_none() && !(0..set.count()).any(|at| set.is_origin(at));
    if sets.into_iter().all(changes_nothing) {
        return;
    }
    let factor =
        |set: &Set, at| if set.is_origin(at) { Complex64::ZERO } else { set.weight_phase(at) };
    correlations.multiply_by(|row, column| factor(sets[0], row).conj() * factor(sets[1], column));
}

impl Multiply for InPlaceProduct<'_> {
    fn sets(&self) -> [&Set; 2] {
        self.sets.each_ref()
    }

    fn reduce<R: Reduction>(
        &self,
        context: Context,
        view: Viewpoint,
        reduction: &R,
        sweep: Sweep<R::Kept>,
    ) -> Result<()> {
        self.correlations.reduce(context, view.is_flipped, reduction, sweep)
    }

    fn compare(&self, context: Context, pairs: &[(usize, usize)]) -> Result<Vec<Compared>> {
        let rough = |&pair| Compared::rough(self.correlations.correlation(pair));
        let compared = collect(pairs.iter().map(rough))?;
        if compared.iter().any(|pair| pair.is_close()) {
            return self.copies(context)?.compare(context, pairs);
        }
        Ok(compared)
    }

    fn distances(&self, context: Context, pairs: &[(usize, usize)]) -> Result<Vec<Magnitude>> {
        self.copies(context)?.distances(context, pairs)
    }

    fn close_pairs(&self, context: Context, detail: Detail) -> Result<Option<&dyn ClosePairs>> {
        if !self.correlations.has_close_pair(context.backend, detail)? {
            return Ok(None);
        }
        self.copies(context)?.close_pairs(context, detail)
    }

    fn mode_correlations(
        &self,
        _: Context,
        mode: usize,
        pairs: &[(usize, usize)],
    ) -> Result<Vec<Complex64>> {
        let correlations = self.of_modes.get(mode).unwrap_or(&self.correlations);
        collect(pairs.iter().map(|&pair| correlations.correlation(pair)))
    }

    fn is_cheap(&self, _: Context) -> bool {
        true
    }

    fn advice(&self, _: bool) -> Advice {
        Advice { passes: PassesPay::Never, is_computed_once: true }
    }
}

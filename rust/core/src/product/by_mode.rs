//! The product of CP models that have a sparse mode.
//!
//! Each mode is multiplied on its own, in the storage that suits it. The modes' correlations are
//! stored, as that takes less memory than making the sparse ones dense would.

use std::sync::OnceLock;

use num_complex::Complex64;

use super::dense::DenseProduct;
use super::dense::set::DenseSet;
use super::in_place::apply_weights;
use super::magnitude::Magnitude;
use super::multiply::{ClosePairs, Detail, Held, Multiply, Viewpoint, get_or_make};
use super::reduction::{Reduction, Sweep};
use super::set::{Reading, Set, Zeros};
use super::similarity::{Compared, Sign};
use super::sparse::SparseProduct;
use super::sparse::set::SparseSet;
use super::storage::SparseModes;
use super::stored::StoredProduct;
use crate::error::{Error, Result};
use crate::input::Components;
use crate::kernel::block::multiply_entries;
use crate::kernel::simd::Backend;
use crate::runtime::context::{Context, Stage};
use crate::runtime::memory::{collect, filled, reserve, try_collect};

/// A CP model whose compared modes are sets of their own. It dereferences to the [`Set`] that
/// describes the whole.
pub(super) struct ByModeSet<'a> {
    set: Set,
    modes: Vec<ModeSet<'a>>,
}

enum ModeSet<'a> {
    Dense(DenseSet<'a>),
    Sparse(SparseSet),
}

impl<'a> ByModeSet<'a> {
    pub fn new(
        context: Context,
        model: &Components<'a>,
        reading: Reading,
        sparse_modes: SparseModes,
    ) -> Result<Self> {
        context.note(Stage::ByMode);
        // Only the whole model knows which components are dead, so all take part in each mode.
        let of_mode = Reading { zeros: Zeros::Points, ..reading };
        let (mut modes, mut measures) = (Vec::new(), Vec::new());
        for (at, _) in model.parts(reading.name).enumerate().filter(|(_, part)| part.compared) {
            reserve(&mut modes, 1)?;
            reserve(&mut measures, model.count())?;
            if sparse_modes.contains(at) {
                let mode = SparseSet::new(context, &model.mode(at), of_mode)?;
                measures.extend(mode.measures(0));
                modes.push(ModeSet::Sparse(mode));
            } else {
                let mode = DenseSet::new(context, &model.mode(at), of_mode)?;
                measures.extend(mode.measures(0));
                modes.push(ModeSet::Dense(mode));
            }
        }
        Ok(Self { set: Set::new(context, model, reading, measures)?, modes })
    }
}

impl std::ops::Deref for ByModeSet<'_> {
    type Target = Set;

    fn deref(&self) -> &Set {
        &self.set
    }
}

pub(super) struct ByModeProduct<'a> {
    sets: [Held<'a, ByModeSet<'a>>; 2],
    stored: OnceLock<Stored>,
}

struct Stored {
    /// The product of the modes' correlations and of the weights' signs.
    whole: StoredProduct,
    of_modes: Vec<StoredProduct>,
}

/// Evaluates `$body` with `$product` bound to the product of one compared mode.
macro_rules! with_mode {
    ($self:expr, $mode:expr, |$product:ident| $body:expr) => {
        match (&$self.sets[0].modes[$mode], &$self.sets[1].modes[$mode]) {
            (ModeSet::Dense(a), ModeSet::Dense(b)) => {
                let $product = DenseProduct::new([a, b].map(Held::Shared));
                $body
            }
            (ModeSet::Sparse(a), ModeSet::Sparse(b)) => {
                let $product = SparseProduct::new([a, b].map(Held::Shared));
                $body
            }
            _ => unreachable!("both models have the same sparse modes"),
        }
    };
}

impl<'a> ByModeProduct<'a> {
    pub fn new(sets: [Held<'a, ByModeSet<'a>>; 2]) -> Self {
        Self { sets, stored: OnceLock::new() }
    }

    fn modes(&self) -> std::ops::Range<usize> {
        0..self.sets[0].modes.len()
    }

    fn stored(&self, context: Context) -> Result<&Stored> {
        get_or_make(&self.stored, || {
            let of_modes = try_collect(self.modes().map(|mode| self.multiply_mode(context, mode)))?;
            let mut whole = of_modes[0].try_clone()?;
            let (panels, complex) = (whole.panels(), self.sets[0].complex);
            for mode in &of_modes[1..] {
                multiply_entries(
                    context.backend,
                    whole.values_mut(),
                    mode.values(),
                    panels,
                    complex,
                );
            }
            apply_weights(&mut whole, self.sets());
            Ok(Stored { whole, of_modes })
        })
    }

    fn multiply_mode(&self, context: Context, mode: usize) -> Result<StoredProduct> {
        let ([first, second], count) = (self.sets(), self.modes().len() as f32);
        let context = context.phase(mode as f32 / count, (mode + 1) as f32 / count);
        let view = Viewpoint { sign: Sign::Ignored, is_flipped: false };
        StoredProduct::sum_of_terms((first.count(), second.count()), first.complex, |add, sweep| {
            with_mode!(self, mode, |product| product.reduce(context, view, add, sweep))
        })
    }
}

/// The gap of two components, from that of their modes so far and that of one more.
fn joined_gap(so_far: f64, of_mode: f64) -> f64 {
    so_far + (1.0 - so_far) * of_mode
}

impl Multiply for ByModeProduct<'_> {
    fn sets(&self) -> [&Set; 2] {
        [&self.sets[0], &self.sets[1]]
    }

    fn reduce<R: Reduction>(
        &self,
        context: Context,
        view: Viewpoint,
        reduction: &R,
        sweep: Sweep<R::Kept>,
    ) -> Result<()> {
        let multiplying = if self.stored.get().is_none() { 0.9 } else { 0.0 };
        let stored = self.stored(context.phase(0.0, multiplying))?;
        stored.whole.reduce(context.phase(multiplying, 1.0), view.is_flipped, reduction, sweep)
    }

    fn compare(&self, context: Context, pairs: &[(usize, usize)]) -> Result<Vec<Compared>> {
        let [first, second] = self.sets();
        let mut all = filled(Compared { correlation: Complex64::ONE, gap: 0.0 }, pairs.len())?;
        for mode in self.modes() {
            let context = context.without_progress();
            let in_mode = with_mode!(self, mode, |product| product.compare(context, pairs))?;
            for (pair, in_mode) in all.iter_mut().zip(in_mode) {
                pair.correlation *= in_mode.correlation;
                pair.gap = joined_gap(pair.gap, in_mode.gap);
            }
        }
        for (pair, &(row, column)) in all.iter_mut().zip(pairs) {
            if first.is_origin(row) || second.is_origin(column) {
                *pair = Compared::rough(Complex64::ZERO);
            } else {
                pair.correlation *= first.weight_phase(row).conj() * second.weight_phase(column);
            }
        }
        Ok(all)
    }

    fn distances(&self, _: Context, _: &[(usize, usize)]) -> Result<Vec<Magnitude>> {
        Err(Error::InvalidArgument("CP models have no plain columns to subtract".into()))
    }

    fn close_pairs(&self, context: Context, _: Detail) -> Result<Option<&dyn ClosePairs>> {
        self.stored(context)?;
        Ok(Some(self))
    }

    fn mode_correlations(
        &self,
        context: Context,
        mode: usize,
        pairs: &[(usize, usize)],
    ) -> Result<Vec<Complex64>> {
        let compared = with_mode!(self, mode, |product| product.compare(context, pairs))?;
        collect(compared.iter().map(|pair| pair.correlation))
    }
}

impl ClosePairs for ByModeProduct<'_> {
    fn small_gap(&self, backend: Backend, pair: (usize, usize), _: Complex64) -> f64 {
        let stored = self.stored.get().expect("close pairs are given out once it is stored");
        let gaps = stored.of_modes.iter().enumerate().map(|(mode, correlations)| {
            let correlation = correlations.correlation(pair);
            with_mode!(self, mode, |product| product.small_gap(backend, pair, correlation))
        });
        gaps.fold(0.0, joined_gap)
    }

    fn distance(&self, _: Backend, _: (usize, usize)) -> Option<Magnitude> {
        None
    }
}

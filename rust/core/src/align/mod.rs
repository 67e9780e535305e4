//! The second set in the order, signs and scales of the first.

pub(crate) mod apply;
pub(crate) mod chain;
pub(crate) mod factor;
mod layout;
pub(crate) mod options;
pub(crate) mod rotation;
mod sparse;
mod write;

use factor::Factor;
use num_complex::Complex64;
use options::Scale;

use crate::error::Result;
use crate::input::Components;
use crate::matching::options::MatchOptions;
use crate::product::Product;
use crate::runtime::context::Context;
use crate::runtime::memory::{collect, filled, filled_table};

/// How to rearrange the second set so that it lines up with the first.
///
/// Each component of the first set faces its partner, or zeros if it has none. The second set's
/// unmatched components follow. A CP model keeps representing the same tensor: what its modes
/// gain is taken out of its weights or, if it has none, out of its last skipped mode, or else its
/// last mode.
///
/// ```
/// use corrindex::{Context, MatchOptions, Scale};
/// use ndarray::{Array2, array};
///
/// let (a, b) = (array![[1.0, 0.0], [0.0, 1.0]], array![[0.0, -2.0], [4.0, 0.0]]);
/// let alignment = Context::new()?.alignment(&a, &b, &MatchOptions::default(), Scale::Shared)?;
/// let mut aligned = Array2::<f64>::zeros((2, alignment.width()));
/// alignment.apply(Context::new()?, 0, &b, aligned.view_mut())?;
/// assert_eq!(aligned, a);
/// # Ok::<(), corrindex::Error>(())
/// ```
#[derive(Clone, Debug, Default)]
pub struct Alignment {
    sources: Vec<Option<usize>>,
    /// For each mode and then the weights, one for each source.
    factors: Vec<Factor>,
    /// The part of a CP model that makes up for what the others gain.
    takes_leftover: Option<usize>,
    /// The number by which errors call the first aligned component.
    pub(crate) first: usize,
}

/// What a component takes from its partner, apart from its place.
#[derive(Clone, Copy)]
pub(crate) struct Takes {
    /// The sign or phase.
    pub sign: bool,
    pub norm: bool,
}

impl Takes {
    /// What a component takes from a partner that was chosen under these `options`.
    pub fn under(options: &MatchOptions, scale: Scale) -> Self {
        Self { sign: !options.keeps_signs(), norm: scale.rescales(options, None) }
    }
}

impl Alignment {
    /// Gives each row of a `product` the column that its entry of `sources` names. The columns are the
    /// components of the `estimate`, and any further `sources` follow as they are.
    pub(crate) fn new(
        context: Context,
        product: Product,
        sources: Vec<Option<usize>>,
        estimate: &Components,
        takes: Takes,
    ) -> Result<Self> {
        let Product { rows, columns, .. } = product;
        // The origin has no norm to give, and none to change.
        let pairs = sources[..rows.count()]
            .iter()
            .enumerate()
            .filter_map(|(row, &column)| Some((row, column?)));
        let pairs = collect(
            pairs.filter(|&(row, column)| !rows.is_origin(row) && !columns.is_origin(column)),
        )?;

        let mut alignment = Self::reordering(sources, estimate)?;
        let compared_parts = estimate.parts("B").enumerate().filter(|(_, part)| part.compared);
        for (mode, (part, _)) in compared_parts.enumerate() {
            if Some(part) == alignment.takes_leftover {
                continue;
            }
            let to_turn = if takes.sign { &pairs[..] } else { &[] };
            let cosines = product.mode_correlations(context.without_progress(), mode, to_turn)?;
            for (at, &(row, column)) in pairs.iter().enumerate() {
                let phase =
                    cosines.get(at).map_or(Complex64::ONE, |&cosine| Factor::undoing(cosine));
                let present = columns.measures(mode)[column].magnitude();
                let wanted =
                    if takes.norm { rows.measures(mode)[row].magnitude() } else { present };
                alignment.multiply(part, row, Factor::new(phase, wanted, present));
            }
        }
        Ok(alignment)
    }

    /// Takes the components of an `estimate` that `sources` names, and changes no value.
    pub(crate) fn reordering(sources: Vec<Option<usize>>, estimate: &Components) -> Result<Self> {
        let factors = filled_table(Factor::ONE, estimate.parts("B").count(), sources.len())?;
        Ok(Self { sources, factors, takes_leftover: estimate.leftover_part(), first: 0 })
    }

    /// Sets the `factor` of aligned component `at` in one `part`, and makes up for it in a CP model.
    /// The part that makes up for the others takes no factor of its own.
    pub(crate) fn multiply(&mut self, part: usize, at: usize, factor: Factor) {
        if Some(part) == self.takes_leftover {
            return;
        }
        let width = self.width();
        self.factors[part * width + at] = factor;
        if let Some(last) = self.takes_leftover {
            let leftover = &mut self.factors[last * width + at];
            *leftover = leftover.over(factor);
        }
    }

    /// The number of aligned components.
    pub fn width(&self) -> usize {
        self.sources.len()
    }

    /// For each aligned component, its index in the second set.
    pub fn sources(&self) -> &[Option<usize>] {
        &self.sources
    }

    /// Puts at the end whichever of the second set's `count` components it has left out as zero.
    /// They may not be zero in rows that were not compared.
    ///
    /// ```
    /// let (a, b) = (ndarray::array![[1.0]], ndarray::array![[0.0, 2.0]]);
    /// let alignment = corrindex::Context::new()?.alignment(&a, &b, &Default::default(), Default::default())?;
    /// assert_eq!(alignment.keeping_all(2)?.sources(), [Some(1), Some(0)]);
    /// # Ok::<(), corrindex::Error>(())
    /// ```
    ///
    /// # Errors
    /// If memory runs out.
    pub fn keeping_all(&self, count: usize) -> Result<Self> {
        let mut is_kept = filled(false, count)?;
        self.sources.iter().flatten().filter(|&&at| at < count).for_each(|&at| is_kept[at] = true);
        let rest = (0..count).filter(|&at| !is_kept[at]);
        let sources = collect(self.sources.iter().copied().chain(rest.map(Some)))?;
        let parts = self.factors.chunks(self.width().max(1));
        let mut factors = filled_table(Factor::ONE, parts.len(), sources.len())?;
        factors
            .chunks_mut(sources.len().max(1))
            .zip(parts)
            .for_each(|(new, old)| new[..old.len()].copy_from_slice(old));
        Ok(Self { sources, factors, ..*self })
    }
}

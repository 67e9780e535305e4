//! The product of two sets of components: their `N × K` matrix of correlations.
//!
//! Every call of this crate is a *reduction* of that product. It keeps each row's largest entry, or
//! its few cheapest, or all of them. A call goes like this:
//!
//! ```text
//! let comparison = Comparison::new(context, &a, &b, zeros)?;   // chooses a storage, and reads
//! let product = comparison.product(sign);
//! product.reduce(context, &reduction, sweep)?;                 // hands over every block
//! ```
//!
//! A reduction never asks how a set is stored. There are five ways to multiply:
//!
//! | Module     | For                          | The product is                              |
//! |------------|------------------------------|---------------------------------------------|
//! | `in_place` | a few columns                | computed in one read, and stored            |
//! | `dense`    | many short columns           | computed from packed copies, for each sweep |
//! | `long`     | long or streamed columns     | added up band by band, and stored           |
//! | `sparse`   | columns that are mostly zero | computed one row at a time, for each sweep  |
//! | `by_mode`  | CP models with a sparse mode | computed mode by mode, and stored           |
//!
//! Each implements `multiply::Multiply`. `storage` chooses among them, and `comparison` makes the
//! chosen one. `reduction` has the interface through which they all deliver.
//!
//! A few long columns take two of those ways. `in_place` multiplies them, and `long` then holds the
//! result, as it can compare close pairs without copying the columns.
//!
//! Two things outside this module see contiguous columns as such: the search, when it is offered a
//! [`Shortcut`], and the blocks of a cluster.

pub(crate) mod across;
mod band;
mod by_mode;
pub(crate) mod centring;
pub(crate) mod comparison;
pub(crate) mod dense;
pub(crate) mod directions;
mod in_place;
pub(crate) mod long;
pub(crate) mod magnitude;
pub(crate) mod measure;
pub(crate) mod multiply;
pub(crate) mod packed;
mod reader;
pub(crate) mod reduction;
mod schedule;
pub(crate) mod screen;
pub(crate) mod set;
pub(crate) mod side;
pub(crate) mod similarity;
mod sparse;
mod storage;
mod stored;
#[cfg(test)]
mod tests;
mod values;

use centring::Centre;
use comparison::{Comparison, Multiplier};
use dense::pair::DensePair;
use long::intervals::BandScreen;
use magnitude::Magnitude;
use multiply::{Advice, ClosePairs, Detail, Multiply, Viewpoint};
use num_complex::Complex64;
use reduction::{Reduction, Sweep};
use screen::precision::Precision;
use screen::reduction::ScreenedReduction;
use set::Set;
use similarity::{Compared, Sign};

use crate::error::{Error, Result};
use crate::kernel::simd::Backend;
use crate::runtime::context::Context;
use crate::runtime::memory::collect;
use crate::tuning::LEAST_LONG_ROWS;

/// Evaluates `$body` with `$multiplier` bound to whichever way to multiply a comparison has.
macro_rules! with_multiplier {
    ($comparison:expr, |$multiplier:ident| $body:expr) => {
        match &$comparison.0 {
            Multiplier::InPlace($multiplier) => $body,
            Multiplier::Dense($multiplier) => $body,
            Multiplier::Long($multiplier) => $body,
            Multiplier::Sparse($multiplier) => $body,
            Multiplier::ByMode($multiplier) => $body,
        }
    };
}

impl Comparison<'_> {
    /// The product whose rows are the first set, and in whose similarities signs count or not.
    pub fn product(&self, sign: Sign) -> Product<'_> {
        let [rows, columns] = with_multiplier!(self, |multiplier| multiplier.sets());
        Product { rows, columns, comparison: self, view: Viewpoint { sign, is_flipped: false } }
    }
}

/// The correlations of the components of one set, the rows, with those of another, the columns.
#[derive(Clone, Copy)]
pub(crate) struct Product<'a> {
    pub rows: &'a Set,
    pub columns: &'a Set,
    comparison: &'a Comparison<'a>,
    view: Viewpoint,
}

/// What a product offers to a search, which wants only a few pairs of each component.
pub(crate) enum Shortcut<'a> {
    /// There is nothing quicker than reducing the whole product.
    None,
    /// Any pair or subset can be computed on its own, exactly or by a screen.
    Subsets(DensePair<'a>),
    /// A screen can give the intervals of all pairs at once.
    Intervals(BandScreen<'a>),
}

impl<'a> Product<'a> {
    pub fn sign(self) -> Sign {
        self.view.sign
    }

    pub fn with_sign(self, sign: Sign) -> Self {
        Self { view: Viewpoint { sign, ..self.view }, ..self }
    }

    /// The conjugate transpose, whose rows are this product's columns.
    pub fn flipped(self) -> Self {
        let view = Viewpoint { is_flipped: !self.view.is_flipped, ..self.view };
        Self { rows: self.columns, columns: self.rows, view, ..self }
    }

    /// The numbers of live rows and of live columns.
    pub fn shape(self) -> (usize, usize) {
        (self.rows.live.len(), self.columns.live.len())
    }

    /// The product itself, unless every component of both sets is dead.
    pub fn require_live(self) -> Result<Self> {
        if self.shape() == (0, 0) { Err(Error::AllDead) } else { Ok(self) }
    }

    /// Hands `reduction` the correlations of a `sweep` in `f64`, block by block.
    pub fn reduce<R: Reduction>(
        self,
        context: Context,
        reduction: &R,
        sweep: Sweep<R::Kept>,
    ) -> Result<()> {
        with_multiplier!(self.comparison, |multiplier| {
            multiplier.reduce(context, self.view, reduction, sweep)
        })
    }

    /// Like [`reduce`](Self::reduce), for a reduction that only adds up what it gets. A pair may
    /// then come several times, as terms of its correlation, which saves storing the product.
    pub fn reduce_terms<R: Reduction>(
        self,
        context: Context,
        reduction: &R,
        sweep: Sweep<R::Kept>,
    ) -> Result<()> {
        with_multiplier!(self.comparison, |multiplier| {
            multiplier.reduce_terms(context, self.view, reduction, sweep)
        })
    }

    /// The precisions in which [`reduce_screened`](Self::reduce_screened) saves time, coarsest first.
    pub fn screens(self, context: Context) -> Vec<Precision> {
        with_multiplier!(self.comparison, |multiplier| multiplier.screens(context))
    }

    /// Hands `reduction` intervals that hold the similarities of a `sweep`. `precision` must be one
    /// of the [`screens`](Self::screens).
    pub fn reduce_screened<R: ScreenedReduction>(
        self,
        context: Context,
        precision: Precision,
        reduction: &R,
        sweep: Sweep<R::Kept>,
    ) -> Result<()> {
        with_multiplier!(self.comparison, |multiplier| {
            multiplier.reduce_screened(context, self.view, precision, reduction, sweep)
        })
    }

    /// What a reduction needs to get back the digits that the product loses of close pairs. It may
    /// have to compute the product first.
    pub fn refiner(self, context: Context, detail: Detail) -> Result<Refiner<'a>> {
        let close = with_multiplier!(self.comparison, |multiplier| {
            multiplier.close_pairs(context, detail)
        })?;
        Ok(Refiner { close, view: self.view })
    }

    /// The correlation and the accurate gap of each of `pairs`, which are quickest in the order of
    /// their rows.
    pub fn compare(self, context: Context, pairs: &[(usize, usize)]) -> Result<Vec<Compared>> {
        let mut compared = self.with_pairs_as_given(pairs, |pairs| {
            with_multiplier!(self.comparison, |multiplier| multiplier.compare(context, pairs))
        })?;
        if self.view.is_flipped {
            compared.iter_mut().for_each(|pair| *pair = pair.flipped());
        }
        Ok(compared)
    }

    /// The Euclidean distance of each of `pairs`, from their differences. Both sets must be
    /// [plain](Set::is_plain).
    pub fn distances(self, context: Context, pairs: &[(usize, usize)]) -> Result<Vec<Magnitude>> {
        self.with_pairs_as_given(pairs, |pairs| {
            with_multiplier!(self.comparison, |multiplier| multiplier.distances(context, pairs))
        })
    }

    /// Whether [`distances`](Self::distances) costs little beside the product. Long columns take a
    /// read of their own.
    pub fn has_cheap_distances(self) -> bool {
        self.rows.length() < LEAST_LONG_ROWS
    }

    /// The correlation of each of `pairs` in one compared `mode`, without the weights' signs.
    pub fn mode_correlations(
        self,
        context: Context,
        mode: usize,
        pairs: &[(usize, usize)],
    ) -> Result<Vec<Complex64>> {
        let mut correlations = self.with_pairs_as_given(pairs, |pairs| {
            with_multiplier!(self.comparison, |multiplier| {
                multiplier.mode_correlations(context, mode, pairs)
            })
        })?;
        if self.view.is_flipped {
            correlations.iter_mut().for_each(|correlation| *correlation = correlation.conj());
        }
        Ok(correlations)
    }

    /// How each row and each column was centred, in a comparison that
    /// [keeps that](Comparison::keeping_centres).
    pub fn centres(self) -> Option<[&'a [Centre]; 2]> {
        let centres = with_multiplier!(self.comparison, |multiplier| multiplier.centres())?;
        Some(self.view.order(centres))
    }

    /// Whether reducing the whole product is so quick that no [`Shortcut`] could save time.
    pub fn is_cheap(self, context: Context) -> bool {
        with_multiplier!(self.comparison, |multiplier| multiplier.is_cheap(context))
    }

    /// What a search can use in place of the whole product. This may have to copy the columns.
    pub fn shortcut(self, context: Context) -> Result<Shortcut<'a>> {
        Ok(match &self.comparison.0 {
            Multiplier::InPlace(product) => {
                Shortcut::Subsets(product.copies(context)?.pair(self.view))
            }
            Multiplier::Dense(product) => Shortcut::Subsets(product.pair(self.view)),
            Multiplier::Long(product) => {
                product.screen(self.view).map_or(Shortcut::None, Shortcut::Intervals)
            }
            Multiplier::Sparse(_) | Multiplier::ByMode(_) => Shortcut::None,
        })
    }

    /// How a matching should use this product, if its costs are `screenable` or not.
    pub fn advice(self, screenable: bool) -> Advice {
        with_multiplier!(self.comparison, |multiplier| multiplier.advice(screenable))
    }

    /// Frees the memory that was kept only to make the next sweep quicker.
    pub fn release(self) {
        with_multiplier!(self.comparison, |multiplier| multiplier.release());
    }

    /// Calls `compute` with `pairs` as components of the first set and of the second.
    fn with_pairs_as_given<T>(
        self,
        pairs: &[(usize, usize)],
        compute: impl FnOnce(&[(usize, usize)]) -> Result<Vec<T>>,
    ) -> Result<Vec<T>> {
        if pairs.is_empty() {
            Ok(Vec::new())
        } else if self.view.is_flipped {
            compute(&collect(pairs.iter().map(|&pair| self.view.pair(pair)))?)
        } else {
            compute(pairs)
        }
    }
}

/// Gives back the digits that a product loses of its close pairs.
#[derive(Clone, Copy)]
pub(crate) struct Refiner<'a> {
    /// `None` if no pair is close.
    close: Option<&'a dyn ClosePairs>,
    view: Viewpoint,
}

impl Refiner<'_> {
    /// All about a pair whose `correlation` is known.
    #[inline]
    pub fn compared(
        self,
        backend: Backend,
        pair: (usize, usize),
        correlation: Complex64,
    ) -> Compared {
        let rough = Compared::rough(correlation);
        let Some(close) = self.close.filter(|_| rough.is_close()) else { return rough };
        let as_given = if self.view.is_flipped { correlation.conj() } else { correlation };
        Compared { correlation, gap: close.small_gap(backend, self.view.pair(pair), as_given) }
    }

    /// The distance of a close pair, from its differences. It may be `None` for any other pair.
    pub fn distance(self, backend: Backend, pair: (usize, usize)) -> Option<Magnitude> {
        self.close?.distance(backend, self.view.pair(pair))
    }
}

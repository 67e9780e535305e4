//! What each kind of storage must be able to do. [`Product`](super::Product) documents the same
//! operations for their callers.

use std::sync::OnceLock;

use num_complex::Complex64;

use super::centring::Centre;
use super::magnitude::Magnitude;
use super::reduction::{Reduction, Sweep};
use super::screen::precision::Precision;
use super::screen::reduction::ScreenedReduction;
use super::set::Set;
use super::similarity::{Compared, Sign};
use crate::error::{Error, Result};
use crate::kernel::simd::Backend;
use crate::runtime::context::{Context, spans};
use crate::runtime::memory::{collect, filled};

/// The product of two sets in one kind of storage.
///
/// The methods without a body are needed, and so is `mode_correlations` if the storage takes CP
/// models. The others make some calls quicker. A pair is always a component of the first set and one of the second, whichever way
/// round the [`Viewpoint`] is.
pub(super) trait Multiply: Sync {
    fn sets(&self) -> [&Set; 2];

    fn reduce<R: Reduction>(
        &self,
        context: Context,
        view: Viewpoint,
        reduction: &R,
        sweep: Sweep<R::Kept>,
    ) -> Result<()>;

    /// All about each of `pairs`.
    fn compare(&self, context: Context, pairs: &[(usize, usize)]) -> Result<Vec<Compared>>;

    /// The distance of each of `pairs` of plain columns, from their differences.
    fn distances(&self, context: Context, pairs: &[(usize, usize)]) -> Result<Vec<Magnitude>>;

    /// What gives the `detail` of any close pair, or `None` if no pair is close.
    fn close_pairs(&self, context: Context, detail: Detail) -> Result<Option<&dyn ClosePairs>>;

    /// The correlations of `pairs` in one compared mode, without the weights' signs. A storage that
    /// takes CP models must replace this.
    fn mode_correlations(
        &self,
        context: Context,
        _mode: usize,
        pairs: &[(usize, usize)],
    ) -> Result<Vec<Complex64>> {
        let compared = self.compare(context, pairs)?;
        collect(compared.iter().map(|pair| pair.correlation))
    }

    /// How each column of both sets was centred, if the storage keeps that. Those that do are listed
    /// in [`Comparison::keeping_centres`](super::Comparison::keeping_centres).
    fn centres(&self) -> Option<[&[Centre]; 2]> {
        None
    }

    /// Like [`reduce`](Self::reduce), but a pair may come several times, as terms of its correlation.
    fn reduce_terms<R: Reduction>(
        &self,
        context: Context,
        view: Viewpoint,
        reduction: &R,
        sweep: Sweep<R::Kept>,
    ) -> Result<()> {
        self.reduce(context, view, reduction, sweep)
    }

    /// Whether reducing the whole product is so quick that no shortcut could save time.
    fn is_cheap(&self, _context: Context) -> bool {
        false
    }

    /// The precisions in which repeated screens save time, coarsest first.
    fn screens(&self, _context: Context) -> Vec<Precision> {
        Vec::new()
    }

    /// Like [`reduce`](Self::reduce), from a screen in one of the [`screens`](Self::screens).
    fn reduce_screened<R: ScreenedReduction>(
        &self,
        _context: Context,
        _view: Viewpoint,
        _precision: Precision,
        _reduction: &R,
        _sweep: Sweep<R::Kept>,
    ) -> Result<()> {
        Err(Error::InvalidArgument("these sets have no screen".into()))
    }

    /// How a matching should use this product, if its costs are `screenable` or not.
    fn advice(&self, _screenable: bool) -> Advice {
        Advice { passes: PassesPay::Never, is_computed_once: false }
    }

    /// Frees the memory that was kept only to make the next sweep quicker.
    fn release(&self) {}
}

/// How the two sets of a comparison are looked at.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) struct Viewpoint {
    pub sign: Sign,
    /// Whether the rows are the second set, and the columns the first.
    pub is_flipped: bool,
}

impl Viewpoint {
    /// Those of the rows and of the columns, from those of the first set and of the second.
    pub fn order<T>(self, [first, second]: [T; 2]) -> [T; 2] {
        if self.is_flipped { [second, first] } else { [first, second] }
    }

    /// Turns a row and a column into a component of the first set and one of the second.
    #[inline(always)]
    pub fn pair(self, (row, column): (usize, usize)) -> (usize, usize) {
        if self.is_flipped { (column, row) } else { (row, column) }
    }
}

/// What is wanted of the close pairs.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Detail {
    Gaps,
    /// The same, for a set that meets itself. A component is close to itself, but is not its own
    /// partner.
    GapsOffDiagonal,
    /// Only plain columns have distances.
    GapsAndDistances,
}

/// Gives the digits of a close pair that its correlation has lost.
pub(super) trait ClosePairs: Sync {
    /// One minus the absolute value of the pair's `correlation`, with its relative accuracy.
    fn small_gap(&self, backend: Backend, pair: (usize, usize), correlation: Complex64) -> f64;

    /// The pair's distance from its differences, or `None` if it is not that close after all.
    fn distance(&self, backend: Backend, pair: (usize, usize)) -> Option<Magnitude>;

    /// All about a pair, close or not, whose `correlation` is known.
    #[inline]
    fn refined(&self, backend: Backend, pair: (usize, usize), correlation: Complex64) -> Compared {
        let rough = Compared::rough(correlation);
        if rough.is_close() {
            Compared { correlation, gap: self.small_gap(backend, pair, correlation) }
        } else {
            rough
        }
    }
}

/// What a matching should know of a product's speed.
#[derive(Clone, Copy)]
pub(crate) struct Advice {
    pub passes: PassesPay,
    /// Whether the first sweep in each precision computes and keeps every pair, so that sweeping a
    /// few rows in a finer one costs as much as sweeping all.
    pub is_computed_once: bool,
}

/// When a matching by passes is quicker than one that stores all its costs.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum PassesPay {
    Never,
    /// If the search for each component's best partner leaves next to nothing for the passes to do.
    WithBestPartnersAlone,
    /// If most components have one partner that is far better than the next.
    WithClearPartners,
    /// With clear partners, or if the coarsest screen can tell most components' best partners.
    WithCoarsestScreen,
    Always,
}

/// What `compute` makes of each of `pairs`, on all threads. It also gets the pair that comes next,
/// which it may start to fetch.
pub(super) fn for_each_pair<T: Send + Clone + Default>(
    context: Context,
    pairs: &[(usize, usize)],
    nanoseconds_each: f64,
    compute: impl Fn((usize, usize), Option<(usize, usize)>) -> T + Sync,
) -> Result<Vec<T>> {
    let mut results = filled(T::default(), pairs.len())?;
    let job_size = (50_000.0 / nanoseconds_each).ceil() as usize;
    let context = context.for_work(pairs.len() as f64 * nanoseconds_each);
    let jobs = spans(pairs.len(), job_size).zip(results.chunks_mut(job_size));
    context.for_each(jobs, |(): &mut (), (span, results)| {
        for (at, result) in span.clone().zip(results) {
            *result = compute(pairs[at], pairs.get(at + 1).copied());
        }
        context.advance(span.len() as f64 / pairs.len() as f64)
    })?;
    Ok(results)
}

/// A value that is owned, or shared with other products.
pub(super) enum Held<'a, T> {
    Owned(T),
    Shared(&'a T),
}

impl<T> std::ops::Deref for Held<'_, T> {
    type Target = T;

    #[inline]
    fn deref(&self) -> &T {
        match self {
            Self::Owned(value) => value,
            Self::Shared(value) => value,
        }
    }
}

/// The value of `cell`, which `make` gives if it has none yet. The standard library's method for
/// this is not stable.
pub(super) fn get_or_make<T>(cell: &OnceLock<T>, make: impl FnOnce() -> Result<T>) -> Result<&T> {
    if let Some(value) = cell.get() {
        return Ok(value);
    }
    let value = make()?;
    Ok(cell.get_or_init(|| value))
}

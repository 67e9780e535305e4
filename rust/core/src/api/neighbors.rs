//! Each component's several most similar partners.

use num_complex::Complex64;

use crate::error::{Error, Result};
use crate::input::{Components, check_shapes};
use crate::product::comparison::{Comparison, PreparedSets};
use crate::product::set::Zeros;
use crate::product::similarity::{Sign, THRESHOLD_SLACK};
use crate::reduce::partner_lists::PartnerLists;
use crate::reduce::partners::{Query, Ranked};
use crate::runtime::context::{Context, spans};
use crate::runtime::memory::{collect, reserve};
use crate::search;

/// Which pairs [`neighbors`] returns. By default, each component's best five.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
#[non_exhaustive]
pub struct NeighborOptions {
    /// The most partners of each component. With a threshold there is otherwise no limit.
    pub k: Option<usize>,
    /// The least similarity.
    pub threshold: Option<f64>,
    /// Whether a pair must be found from both of its ends.
    pub direction: Direction,
    /// Whether similarity is the correlation's absolute value or its real part.
    pub sign: Sign,
}

/// Whether [`neighbors`] must find a pair from both of its ends.
///
/// ```
/// use corrindex::{Direction, NeighborOptions, neighbors};
/// use ndarray::array;
///
/// let (a, b) = (array![[1.0, 1.0], [0.0, 1.0]], array![[1.0], [0.0]]);
/// let best = NeighborOptions::default().with_k(1);
/// assert_eq!(neighbors(&a, &b, &best)?.len(), 2);
/// assert_eq!(neighbors(&a, &b, &best.with_direction(Direction::Mutual))?.len(), 1);
/// # Ok::<(), corrindex::Error>(())
/// ```
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Direction {
    /// The partner need only be among the component's `k` best.
    #[default]
    OneWay,
    /// Each must be among the other's `k` best.
    Mutual,
}

/// A component, and one of its partners.
#[derive(Clone, Copy, Debug, PartialEq)]
#[non_exhaustive]
pub struct Neighbor {
    /// The index in the first set.
    pub a: usize,
    /// The partner's index in the set that was searched.
    pub b: usize,
    /// At most one.
    pub similarity: f64,
    /// With its sign or phase.
    pub correlation: Complex64,
}

/// The most similar live components of `b` for each live one of `a`.
///
/// The pairs come by `a`, then the best first, then the lowest `b`. No `N × K` matrix is stored.
///
/// ```
/// use corrindex::{NeighborOptions, neighbors};
/// use ndarray::array;
///
/// let (query, catalogue) = (array![[1.0], [0.0]], array![[0.0, 1.0, -2.0], [1.0, 1.0, 0.0]]);
/// let found = neighbors(&query, &catalogue, &NeighborOptions::default().with_k(2))?;
/// assert!(found.iter().map(|pair| pair.b).eq([2, 1]));
/// # Ok::<(), corrindex::Error>(())
/// ```
///
/// # Errors
/// Those of [`corr_index`](crate::corr_index); if `k` is zero or the threshold is NaN; and
/// [`Error::TooManyPairs`] if the result would not fit in memory.
pub fn neighbors<'a>(
    a: impl Into<Components<'a>>,
    b: impl Into<Components<'a>>,
    options: &NeighborOptions,
) -> Result<Vec<Neighbor>> {
    Context::new()?.neighbors(a, b, options)
}

/// The [`neighbors`] of each component within its own set. A component is never its own neighbor,
/// but its duplicate is.
///
/// ```
/// use corrindex::{NeighborOptions, neighbors_within};
///
/// let set = ndarray::array![[1.0, -2.0, 0.0], [0.0, 0.0, 1.0]];
/// let found = neighbors_within(&set, &NeighborOptions::default().with_threshold(0.5))?;
/// assert!(found.iter().map(|pair| (pair.a, pair.b, pair.correlation.re)).eq([(0, 1, -1.0), (1, 0, -1.0)]));
/// # Ok::<(), corrindex::Error>(())
/// ```
///
/// # Errors
/// Those of [`neighbors`].
pub fn neighbors_within<'a>(
    set: impl Into<Components<'a>>,
    options: &NeighborOptions,
) -> Result<Vec<Neighbor>> {
    Context::new()?.neighbors_within(set, options)
}

impl Context<'_> {
    /// See [`neighbors`].
    pub fn neighbors<'a>(
        self,
        a: impl Into<Components<'a>>,
        b: impl Into<Components<'a>>,
        options: &NeighborOptions,
    ) -> Result<Vec<Neighbor>> {
        self.find_neighbors(a, Some(b.into()), *options)
    }

    /// See [`neighbors_within`].
    pub fn neighbors_within<'a>(
        self,
        set: impl Into<Components<'a>>,
        options: &NeighborOptions,
    ) -> Result<Vec<Neighbor>> {
        self.find_neighbors(set, None, *options)
    }

    /// Without `b`, the partners come from `a` itself.
    pub(crate) fn find_neighbors<'a>(
        self,
        a: impl Into<Components<'a>>,
        b: Option<Components<'a>>,
        options: NeighborOptions,
    ) -> Result<Vec<Neighbor>> {
        self.neighbor_lists(a, b, options)?.into_pairs(self)
    }

    /// The pairs of [`neighbors`], before they are copied into one vector.
    // The Python binding writes them straight into its arrays, but this is no part of the crate's API.
    #[doc(hidden)]
    pub fn neighbor_lists<'a>(
        self,
        a: impl Into<Components<'a>>,
        b: Option<Components<'a>>,
        options: NeighborOptions,
    ) -> Result<NeighborLists> {
        let (a, sign, query) = (a.into(), options.sign, options.query(b.is_none())?);
        check_shapes(&a, b.as_ref().unwrap_or(&a))?;
        let one_set;
        let comparison = if let Some(b) = &b {
            Comparison::new(self, &a, b, Zeros::Dead)?
        } else if let Some(comparison) = Comparison::in_one_read(self, &a, &a, Zeros::Dead)? {
            comparison
        } else {
            one_set = PreparedSets::one(self.phase(0.0, 0.1), &a)?;
            one_set.compare(self, 0, 0)?
        };
        let product = comparison.product(sign).require_live()?;
        options.lists(self, query, |context, is_flipped| {
            let found = search::neighbors(
                context,
                if is_flipped { product.flipped() } else { product },
                query,
                &[],
            );
            product.release();
            found
        })
    }
}

impl NeighborOptions {
    /// Sets [`k`](Self::k).
    #[must_use]
    pub fn with_k(self, k: impl Into<Option<usize>>) -> Self {
        Self { k: k.into(), ..self }
    }

    /// Sets [`threshold`](Self::threshold).
    #[must_use]
    pub fn with_threshold(self, threshold: impl Into<Option<f64>>) -> Self {
        Self { threshold: threshold.into(), ..self }
    }

    /// Sets [`direction`](Self::direction).
    #[must_use]
    pub fn with_direction(self, direction: Direction) -> Self {
        Self { direction, ..self }
    }

    /// Sets [`sign`](Self::sign).
    #[must_use]
    pub fn with_sign(self, sign: Sign) -> Self {
        Self { sign, ..self }
    }

    pub(crate) fn query(self, is_one_set: bool) -> Result<Query> {
        let Self { k, threshold, .. } = self;
        if k == Some(0) || threshold.is_some_and(f64::is_nan) {
            return Err(Error::InvalidArgument(
                "k must be at least 1, and the threshold a number".into(),
            ));
        }
        Ok(Query {
            count: k.unwrap_or(if threshold.is_some() { usize::MAX } else { 5 }),
            largest_gap: threshold
                .map_or(f64::INFINITY, |threshold| 1.0 - threshold + THRESHOLD_SLACK),
            is_one_set,
        })
    }

    /// The pairs that follow from a `search` for the partners of the first set or, if it is told to
    /// flip them, of the second.
    pub(crate) fn pairs(
        self,
        context: Context,
        query: Query,
        search: impl Fn(Context, bool) -> Result<Vec<Vec<Ranked>>>,
    ) -> Result<Vec<Neighbor>> {
        let search = |context: Context, is_flipped| PartnerLists::of(search(context, is_flipped)?);
        self.lists(context, query, search)?.into_pairs(context)
    }

    fn lists(
        self,
        context: Context,
        query: Query,
        search: impl Fn(Context, bool) -> Result<PartnerLists>,
    ) -> Result<NeighborLists> {
        // Under a threshold alone, every pair is mutual.
        let is_mutual = self.direction == Direction::Mutual && query.count < usize::MAX;
        find_lists(context, query, is_mutual, search).map(NeighborLists).map_err(as_too_many_pairs)
    }
}

fn as_too_many_pairs(error: Error) -> Error {
    match error {
        Error::OutOfMemory { bytes } => Error::TooManyPairs { bytes },
        _ => error,
    }
}

fn find_lists(
    context: Context,
    query: Query,
    is_mutual: bool,
    search: impl Fn(Context, bool) -> Result<PartnerLists>,
) -> Result<PartnerLists> {
    if !is_mutual {
        return search(context, false);
    }
    let half = if query.is_one_set { 1.0 } else { 0.5 };
    let found = search(context.phase(0.0, half), false)?;
    let back = (!query.is_one_set).then(|| search(context.phase(half, 1.0), true)).transpose()?;
    let back = back.as_ref().unwrap_or(&found);
    let components = collect(0..found.count())?;
    let nanoseconds_each = 100.0 * query.count.min(back.count()) as f64;
    let mutual = context.map(&components, nanoseconds_each, |(): &mut (), &component| {
        let is_returned = |partner: &Ranked| {
            back.get(partner.best.partner).iter().any(|other| other.best.partner == component)
        };
        collect(found.get(component).iter().copied().filter(is_returned))
    })?;
    PartnerLists::of(mutual)
}

/// The partners of each component of the first set.
#[doc(hidden)]
#[allow(missing_debug_implementations, reason = "it only carries lists to the binding")]
pub struct NeighborLists(PartnerLists);

impl NeighborLists {
    /// The pairs in stretches that threads can share, each with its number of pairs.
    pub fn stretches(
        &self,
    ) -> impl ExactSizeIterator<Item = (usize, impl Iterator<Item = Neighbor> + Send)> {
        const COMPONENTS: usize = 4096;
        spans(self.0.count(), COMPONENTS).map(move |components| {
            let count = components.clone().map(|component| self.0.get(component).len()).sum();
            let pairs = components.flat_map(move |component| {
                self.0.get(component).iter().map(move |partner| neighbor(component, partner))
            });
            (count, pairs)
        })
    }

    fn into_pairs(self, context: Context) -> Result<Vec<Neighbor>> {
        let (mut pairs, count) = (Vec::new(), self.0.iter().map(<[Ranked]>::len).sum());
        reserve(&mut pairs, count).map_err(as_too_many_pairs)?;
        for (_, stretch) in self.stretches() {
            context.check()?;
            pairs.extend(stretch);
        }
        Ok(pairs)
    }
}

#[inline]
fn neighbor(component: usize, &Ranked { best, correlation }: &Ranked) -> Neighbor {
    // Rounding must take neither the similarity nor the correlation past 1.
    let size_squared = correlation.norm_sqr();
    Neighbor {
        a: component,
        b: best.partner,
        similarity: (1.0 - best.gap).clamp(-1.0, 1.0),
        correlation: if size_squared > 1.0 {
            correlation / size_squared.sqrt()
        } else {
            correlation
        },
    }
}

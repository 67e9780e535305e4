//! Each component's several most similar partners.

use num_complex::Complex64;

use crate::error::{Error, Result};
use crate::input::{Components, check_shapes};
use crate::product::comparison::{Comparison, PreparedSets};
use crate::product::set::Zeros;
use crate::product::similarity::{Sign, THRESHOLD_SLACK};
use crate::reduce::partners::{Query, Ranked};
use crate::runtime::context::Context;
use crate::runtime::memory::reserve;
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
        options.pairs(self, query, |context, is_flipped| {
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
        // Under a threshold alone, every pair is mutual.
        pairs(
            context,
            query,
            self.direction == Direction::Mutual && query.count < usize::MAX,
            search,
        )
        .map_err(|error| match error {
            Error::OutOfMemory { bytes } => Error::TooManyPairs { bytes },
            _ => error,
        })
    }
}

fn pairs(
    context: Context,
    query: Query,
    mutual: bool,
    search: impl Fn(Context, bool) -> Result<Vec<Vec<Ranked>>>,
) -> Result<Vec<Neighbor>> {
    let searches_back = mutual && !query.is_one_set;
    let half = if searches_back { 0.5 } else { 1.0 };
    let found = search(context.phase(0.0, half), false)?;
    let back = searches_back.then(|| search(context.phase(half, 1.0), true)).transpose()?;
    let mut pairs = Vec::new();
    reserve(&mut pairs, found.iter().map(Vec::len).sum())?;
    for (a, partners) in found.iter().enumerate() {
        context.check()?;
        for &Ranked { best, correlation } in partners {
            let theirs = || back.as_ref().unwrap_or(&found)[best.partner].iter();
            if !mutual || theirs().any(|other| other.best.partner == a) {
                // Rounding must take neither past 1.
                let correlation = correlation / correlation.norm_sqr().max(1.0).sqrt();
                pairs.push(Neighbor {
                    a,
                    b: best.partner,
                    similarity: (1.0 - best.gap).clamp(-1.0, 1.0),
                    correlation,
                });
            }
        }
    }
    Ok(pairs)
}

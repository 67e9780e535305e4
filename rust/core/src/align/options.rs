//! What a caller can ask of an alignment.

use crate::assign::Method;
use crate::error::{Error, Result};
use crate::input::Metric;
use crate::matching::options::MatchOptions;

/// How [`align`](crate::align) lines up one set with another.
///
/// ```
/// use corrindex::{AlignOptions, Scale, align};
/// use ndarray::{Array2, array};
///
/// let options = AlignOptions::default().with_scale(Scale::Kept);
/// let aligned: Array2<f64> = align(&array![[1.0]], &array![[-3.0]], &options)?;
/// assert_eq!(aligned, array![[3.0]]);
/// # Ok::<(), corrindex::Error>(())
/// ```
#[derive(Clone, Copy, Debug, Default)]
#[non_exhaustive]
pub struct AlignOptions<'a> {
    /// How the pairs are chosen. Where signs count, as under [`Sign::Kept`](crate::Sign::Kept) or a
    /// distance, they stay as they are.
    pub matching: MatchOptions<'a>,
    /// Whether each component takes its partner's norm.
    pub scale: Scale,
    /// Rotates the second set onto the first, in place of matching their components.
    pub rotation: Option<Rotation>,
}

impl<'a> AlignOptions<'a> {
    /// Sets [`matching`](Self::matching).
    #[must_use]
    pub fn with_matching(self, matching: MatchOptions<'a>) -> Self {
        Self { matching, ..self }
    }

    /// Sets [`scale`](Self::scale).
    #[must_use]
    pub fn with_scale(self, scale: Scale) -> Self {
        Self { scale, ..self }
    }

    /// Sets [`rotation`](Self::rotation).
    #[must_use]
    pub fn with_rotation(self, rotation: impl Into<Option<Rotation>>) -> Self {
        Self { rotation: rotation.into(), ..self }
    }

    /// Fails if anything that was asked for would have no effect under a rotation.
    pub(crate) fn check_for_rotation(&self, metric: Metric) -> Result<()> {
        let MatchOptions { method, threshold, weight_penalty, solver, .. } = self.matching;
        let fault = if threshold.is_some()
            || weight_penalty.applies()
            || method != Method::Optimal
            || solver.is_some()
        {
            "a rotation makes no pairs, so it takes no threshold, weight penalty, method or solver"
        } else if metric != Metric::Cosine {
            "a rotation takes the columns as they are, so centre or rank them first"
        } else {
            return Ok(());
        };
        Err(Error::InvalidArgument(fault.into()))
    }
}

/// Whether an aligned component takes the norm of the one that it faces: its partner, or that of a
/// consensus. See [`AlignOptions`] for an example.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub enum Scale {
    /// [`Kept`](Self::Kept) under a distance or a rotation, where magnitudes count, and otherwise
    /// [`Shared`](Self::Shared).
    #[default]
    ByCriterion,
    /// It takes that norm.
    Shared,
    /// It keeps its magnitude. The mean of a consensus is then the plain one of the runs that have
    /// the component.
    Kept,
}

impl Scale {
    /// Whether norms change, for sets that are lined up by this `matching` or this `rotation`.
    pub(crate) fn rescales(self, matching: &MatchOptions, rotation: Option<Rotation>) -> bool {
        match self {
            Self::ByCriterion => !matching.criterion.is_distance() && rotation.is_none(),
            Self::Shared => true,
            Self::Kept => false,
        }
    }
}

/// The rotations that may line up two sets.
///
/// ```
/// use corrindex::{AlignOptions, Rotation, align};
/// use ndarray::{Array2, array};
///
/// let (a, b) = (array![[5.0, 0.0], [0.0, 5.0]], array![[3.0, -4.0], [4.0, 3.0]]);
/// let options = AlignOptions::default().with_rotation(Rotation::Orthogonal);
/// let rotated: Array2<f64> = align(&a, &b, &options)?;
/// assert!((rotated - a).iter().all(|error: &f64| error.abs() < 1e-14));
/// # Ok::<(), corrindex::Error>(())
/// ```
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Rotation {
    /// Any rotation or reflection of real, dense matrices of one shape: Procrustes analysis.
    Orthogonal,
}

//! What a caller can ask of a consensus.

use crate::align::options::{Rotation, Scale};
use crate::error::{Error, Result};
use crate::input::Components;
use crate::matching::options::MatchOptions;

/// How [`consensus`](crate::consensus) aligns and averages. The runs bring their own metric and
/// skipped modes.
///
/// ```
/// use corrindex::{Consensus, ConsensusOptions, Criterion, MatchOptions, consensus};
/// use ndarray::array;
///
/// let runs = [array![[2.0, 10.0]], array![[12.0, 4.0]]];
/// let matching = MatchOptions::default().with_criterion(Criterion::SquaredDistance);
/// let found: Consensus = consensus(&runs, &ConsensusOptions::default().with_matching(matching))?;
/// assert_eq!(found.mean, array![[3.0, 11.0]]);
/// # Ok::<(), corrindex::Error>(())
/// ```
#[derive(Clone, Debug, Default)]
#[non_exhaustive]
pub struct ConsensusOptions<'a> {
    /// How a run is matched with the consensus. A component that is left unmatched, as under a
    /// threshold, starts a new one.
    pub matching: MatchOptions<'a>,
    /// Whether each run takes the norms of the consensus.
    pub scale: Scale,
    /// What sets the order and signs, in place of the medoid. Runs are then matched with it, and
    /// not with each other or their mean.
    pub reference: Option<Reference<'a>>,
    /// How the aligned runs are averaged.
    pub average: Average,
    /// Leaves out the components that less than this share of the runs have.
    pub min_support: f64,
    /// Rotates each run onto the mean, or onto any reference, in place of matching its components.
    pub rotation: Option<Rotation>,
}

impl<'a> ConsensusOptions<'a> {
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

    /// Sets [`reference`](Self::reference).
    #[must_use]
    pub fn with_reference(self, reference: impl Into<Option<Reference<'a>>>) -> Self {
        Self { reference: reference.into(), ..self }
    }

    /// Sets [`average`](Self::average).
    #[must_use]
    pub fn with_average(self, average: Average) -> Self {
        Self { average, ..self }
    }

    /// Sets [`min_support`](Self::min_support).
    #[must_use]
    pub fn with_min_support(self, min_support: f64) -> Self {
        Self { min_support, ..self }
    }

    /// Sets [`rotation`](Self::rotation).
    #[must_use]
    pub fn with_rotation(self, rotation: impl Into<Option<Rotation>>) -> Self {
        Self { rotation: rotation.into(), ..self }
    }

    pub(super) fn check(&self) -> Result<()> {
        self.matching.check_one_to_one()?;
        self.matching.rule()?;
        let fault = if !(0.0..=1.0).contains(&self.min_support) {
            format!("min_support is a share of the runs, from 0 to 1, not {}", self.min_support)
        } else if self.rotation.is_some() && self.matching.threshold.is_some() {
            "a rotation makes no pairs, so it takes no threshold".into()
        } else {
            return Ok(());
        };
        Err(Error::InvalidArgument(fault))
    }

    /// Whether each run takes the norms of the consensus.
    pub(super) fn rescales(&self) -> bool {
        self.scale.rescales(&self.matching, self.rotation)
    }
}

/// What sets the order and signs of a consensus. See [`ConsensusOptions::reference`].
#[derive(Clone, Debug)]
#[non_exhaustive]
pub enum Reference<'a> {
    /// The run with this index.
    Run(usize),
    /// A model that is not itself averaged.
    Model(Components<'a>),
}

/// How a consensus averages its runs. Both are taken entry by entry, over the runs that have a
/// component.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub enum Average {
    /// The arithmetic mean.
    #[default]
    Mean,
    /// The median, which a minority of bad components does not move. That of complex numbers is
    /// taken of their real and imaginary parts apart.
    Median,
}

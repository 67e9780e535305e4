//! What a caller can ask of a consensus.

use crate::error::{Error, Result};
use crate::input::Components;
use crate::matching::options::MatchOptions;

/// How [`consensus_with`](crate::Context::consensus_with) aligns and averages. The runs bring their own metric and skipped
/// modes.
#[derive(Clone, Default)]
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

impl ConsensusOptions<'_> {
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
        match self.scale {
            Scale::ByCriterion => !self.matching.criterion.is_distance() && self.rotation.is_none(),
            Scale::Shared => true,
            Scale::Kept => false,
        }
    }
}

/// See [`ConsensusOptions::scale`], and [`consensus_with`](crate::Context::consensus_with) for an example.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Scale {
    /// [`Kept`](Self::Kept) under a distance or a rotation, where magnitudes count, and otherwise
    /// [`Shared`](Self::Shared).
    #[default]
    ByCriterion,
    /// Each run takes the norms of the consensus.
    Shared,
    /// Each run keeps its magnitudes, and the mean is the plain one of the runs that have a
    /// component.
    Kept,
}

/// See [`ConsensusOptions::reference`].
#[derive(Clone, Debug)]
pub enum Reference<'a> {
    /// The run with this index.
    Run(usize),
    /// A model that is not itself averaged.
    Model(Components<'a>),
}

/// See [`ConsensusOptions::average`]. Both are taken entry by entry, over the runs that have a
/// component.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Average {
    /// The arithmetic mean.
    #[default]
    Mean,
    /// The median, which a minority of bad components does not move. That of complex numbers is
    /// taken of their real and imaginary parts apart.
    Median,
}

/// See [`ConsensusOptions::rotation`].
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Rotation {
    /// Any rotation or reflection of real matrices of one shape: generalised Procrustes analysis.
    Orthogonal,
}

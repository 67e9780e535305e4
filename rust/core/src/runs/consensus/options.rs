//! What a caller can ask of a consensus.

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
}

impl ConsensusOptions<'_> {
    /// Whether each run takes the norms of the consensus.
    pub(super) fn rescales(&self) -> bool {
        match self.scale {
            Scale::ByCriterion => !self.matching.criterion.is_distance(),
            Scale::Shared => true,
            Scale::Kept => false,
        }
    }
}

/// See [`ConsensusOptions::scale`], and [`consensus_with`](crate::Context::consensus_with) for an example.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Scale {
    /// [`Kept`](Self::Kept) under a distance, where magnitudes are what is compared, and otherwise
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

//! What many runs agree on.

use crate::error::Result;
use crate::input::{Components, OwnedComponents, check_holds, listed};
use crate::runs::consensus::{Consensus, ConsensusOptions};
use crate::runtime::context::Context;

/// Puts many runs in one order, and averages them.
///
/// If they have found distinct solutions, only the commonest is averaged. They may differ in rank.
/// For a stacked array of runs, pass its `outer_iter()`.
///
/// ```
/// use corrindex::{Consensus, ConsensusOptions, consensus};
/// use ndarray::array;
///
/// let runs = vec![array![[1.0, 0.0], [0.0, 1.0]], array![[0.0, -3.0], [2.0, 0.0]]];
/// let found: Consensus = consensus(&runs, &ConsensusOptions::default())?;
/// assert_eq!(found.mean, runs[0]);
/// assert_eq!(found.stability, [1.0, 1.0]);
/// # Ok::<(), corrindex::Error>(())
/// ```
///
/// # Errors
/// Those of [`pairwise`](crate::pairwise). Also if there is no run, if only some are CP models, if
/// one is streamed, or if `S` cannot [hold](OwnedComponents) the result; and if the reference does
/// not fit the runs, no component has the least support, or the runs cannot be rotated as asked.
pub fn consensus<'a, S: OwnedComponents>(
    runs: impl IntoIterator<Item = impl Into<Components<'a>>>,
    options: &ConsensusOptions,
) -> Result<Consensus<S>> {
    Context::new()?.consensus(runs, options)
}

impl Context<'_> {
    /// See [`consensus`].
    pub fn consensus<'a, S: OwnedComponents>(
        self,
        runs: impl IntoIterator<Item = impl Into<Components<'a>>>,
        options: &ConsensusOptions,
    ) -> Result<Consensus<S>> {
        let runs = listed(runs)?;
        for (at, run) in runs.iter().enumerate() {
            check_holds::<S>(run).map_err(|error| error.in_runs(at, at))?;
        }
        self.consensus_in_parts(&runs, options)?.into_sets(runs[0].mode_count())
    }
}

//! Following components along a sequence.

use crate::error::Result;
use crate::input::{Components, listed};
use crate::matching::options::MatchOptions;
use crate::runs::track::Tracks;
use crate::runtime::context::Context;

/// Follows components along a sequence of sets, such as windows, sessions or ranks.
///
/// Each step is matched with the one before, as by [`match_components`](crate::match_components). A
/// live component that has no partner there starts a new track.
///
/// ```
/// use corrindex::{MatchOptions, track};
/// use ndarray::array;
///
/// let steps = [array![[1.0], [1.0]], array![[0.0, 2.0], [1.0, 1.0]]];
/// let tracks = track(&steps, &MatchOptions::default())?;
/// assert_eq!(tracks.partners()?, array![[Some(0), None], [Some(1), Some(0)]]);
/// assert_eq!(tracks.parents, [None, Some(0)]);
/// # Ok::<(), corrindex::Error>(())
/// ```
///
/// # Errors
/// Those of [`match_components`](crate::match_components), within an
/// [`Error::InSteps`](crate::Error::InSteps); if there is no step or no live component, and for
/// [`ColumnMax`](crate::Method::ColumnMax).
pub fn track<'a>(
    steps: impl IntoIterator<Item = impl Into<Components<'a>>>,
    options: &MatchOptions,
) -> Result<Tracks> {
    Context::new()?.track(steps, options)
}

impl Context<'_> {
    /// See [`track`].
    pub fn track<'a>(
        self,
        steps: impl IntoIterator<Item = impl Into<Components<'a>>>,
        options: &MatchOptions,
    ) -> Result<Tracks> {
        self.track_listed(&listed(steps)?, options)
    }
}

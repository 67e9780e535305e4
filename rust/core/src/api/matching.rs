//! Which component goes with which.

use crate::error::Result;
use crate::input::{Components, check_shapes};
use crate::matching::match_product;
use crate::matching::options::MatchOptions;
use crate::matching::result::Match;
use crate::product::comparison::Comparison;
use crate::runtime::context::Context;

/// Pairs the components of two sets one to one. On large sets no `N × K` matrix of costs is stored,
/// except by [`Method::Auction`](crate::Method::Auction) and by a custom solver.
///
/// ```
/// use corrindex::{MatchOptions, match_components};
/// use ndarray::array;
///
/// let a = array![[1.0, 0.0], [0.0, 1.0]];
/// let b = array![[0.0, -2.0], [3.0, 0.0]];
/// let found = match_components(&a, &b, &MatchOptions::default())?;
/// assert_eq!((found.pairs[0].b, found.score), (1, 1.0));
/// # Ok::<(), corrindex::Error>(())
/// ```
///
/// # Errors
/// Those of [`corr_index`](crate::corr_index), and if the threshold is NaN.
pub fn match_components<'a>(
    a: impl Into<Components<'a>>,
    b: impl Into<Components<'a>>,
    options: &MatchOptions,
) -> Result<Match> {
    Context::new()?.match_components(a, b, options)
}

impl Context<'_> {
    /// See [`match_components`].
    pub fn match_components<'a>(
        self,
        a: impl Into<Components<'a>>,
        b: impl Into<Components<'a>>,
        options: &MatchOptions,
    ) -> Result<Match> {
        let (a, b) = (a.into(), b.into());
        check_shapes(&a, &b)?;
        let comparison = Comparison::new(self, &a, &b, options.criterion.zeros())?;
        match_product(
            self.phase(0.02, 1.0),
            comparison.product(options.sign).require_live()?,
            options,
        )
    }
}

//! Whether a match is better than chance.

use crate::error::Result;
use crate::input::Components;
use crate::runs::chance::{Chance, ChanceOptions};
use crate::runtime::context::Context;

/// Tests whether two sets match better than chance.
///
/// It matches them, and then matches them again after each of many [shuffles](crate::Null).
///
/// ```
/// use corrindex::{ChanceOptions, chance};
///
/// let a = ndarray::Array2::from_shape_fn((40, 8), |(i, j)| ((i * i * (j + 1)) % 17) as f64);
/// let found = chance(&a, &a, &ChanceOptions::default())?;
/// assert_eq!((found.p_value, found.adjusted), (0.01, 1.0));
/// # Ok::<(), corrindex::Error>(())
/// ```
///
/// # Errors
/// Those of [`match_components`](crate::match_components); if there are no draws, or rows are to
/// be shuffled and `b` is [streamed](Components::streamed).
pub fn chance<'a>(
    a: impl Into<Components<'a>>,
    b: impl Into<Components<'a>>,
    options: &ChanceOptions,
) -> Result<Chance> {
    Context::new()?.chance(a, b, options)
}

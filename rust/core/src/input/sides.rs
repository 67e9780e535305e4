//! A value for each of two sets.

/// One value for the first set of a call, and one for the second.
///
/// ```
/// use corrindex::{MatchOptions, Sides, match_components};
///
/// let (a, b) = (ndarray::array![[1.0], [0.0]], ndarray::Array2::<f64>::eye(2));
/// let found = match_components(&a, &b, &MatchOptions::default())?;
/// assert_eq!(found.unmatched, Sides { a: vec![], b: vec![1] });
/// # Ok::<(), corrindex::Error>(())
/// ```
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Sides<T> {
    /// That of the first set.
    pub a: T,
    /// That of the second set.
    pub b: T,
}

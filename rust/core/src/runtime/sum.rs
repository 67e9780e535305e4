//! Long sums.

/// The sum of `term` over `items`, by halves, so that its rounding error stays small.
pub(crate) fn sum_of<T>(items: &[T], term: &impl Fn(&T) -> f64) -> f64 {
    if items.len() <= 64 {
        return items.iter().fold(0.0, |sum, item| sum + term(item));
    }
    let (left, right) = items.split_at(items.len() / 2);
    sum_of(left, term) + sum_of(right, term)
}

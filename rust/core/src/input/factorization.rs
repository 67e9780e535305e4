//! Two factors that stand for their product.

use ndarray::ArrayView2;

use super::{Element, Matrix, with_view};
use crate::error::{Error, Place, Result};

/// The matrix `W @ H`, which is never stored.
///
/// ```
/// let (w, h) = (ndarray::array![[1.0], [2.0]], ndarray::array![[1.0, 0.0, 3.0]]);
/// assert_eq!(corrindex::Factorization::new(&w, &h).dim(), (2, 3));
/// ```
#[derive(Clone, Copy, Debug)]
pub struct Factorization<'a> {
    pub(crate) w: Matrix<'a>,
    pub(crate) h: Matrix<'a>,
}

impl<'a> Factorization<'a> {
    /// `w` has a column for each component, and `h` a row.
    pub fn new(w: impl Into<Matrix<'a>>, h: impl Into<Matrix<'a>>) -> Self {
        Self { w: w.into(), h: h.into() }
    }

    /// The numbers of rows and of columns of the product.
    pub fn dim(&self) -> (usize, usize) {
        (self.w.dim().0, self.h.dim().1)
    }

    pub(crate) fn rank(&self) -> usize {
        self.w.dim().1
    }

    pub(crate) fn is_complex(&self) -> bool {
        self.w.is_complex() || self.h.is_complex()
    }

    pub(crate) fn transposed(self) -> Self {
        Self { w: self.h.transposed(), h: self.w.transposed() }
    }

    /// Fails unless the factors are finite and can be multiplied. Errors call them by these names.
    pub(crate) fn check(&self, w_name: &'static str, h_name: &'static str) -> Result<()> {
        with_view!(self.w, |view| check_factor(view, Place::Argument(w_name)))?;
        with_view!(self.h, |view| check_factor(view, Place::Argument(h_name)))?;
        let (w, h) = (self.w.dim(), self.h.dim());
        if w.1 == h.0 {
            return Ok(());
        }
        let hint = if w.1 == h.1 { format!("; did you mean {h_name}.T?") } else { String::new() };
        Err(Error::InvalidArgument(format!("{w_name} {w:?} cannot multiply {h_name} {h:?}{hint}")))
    }
}

fn check_factor<T: Element>(factor: ArrayView2<T>, place: Place) -> Result<()> {
    if factor.is_empty() {
        return Err(Error::Empty { place, shape: factor.dim() });
    }
    // A fold goes in the order of memory and never stops early, so it is much quicker than a search.
    if factor.fold(true, |are_finite, value| are_finite & value.widen().is_finite()) {
        return Ok(());
    }
    match factor.indexed_iter().find(|(_, value)| !value.widen().is_finite()) {
        Some(((row, column), _)) => Err(Error::NotFinite { place, row, column }),
        None => Err(Error::InputChanged),
    }
}

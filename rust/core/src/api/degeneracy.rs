//! The sign of a CP model whose components cancel each other.

use ndarray::Array1;

use super::index::find_bests;
use super::nearest::Nearest;
use crate::error::Result;
use crate::input::Components;
use crate::product::similarity::Sign;
use crate::runtime::context::Context;
use crate::runtime::memory::collect;

/// The most negative correlation between two live components of a CP model. Near -1, two
/// components grow in opposite directions. With one component it is 1.
///
/// ```
/// use corrindex::{Components, Context};
/// use ndarray::array;
///
/// let (mode, weights) = (array![[2.0, 4.0], [0.0, 0.0]], array![1.0, -1.0]);
/// let model = Components::cp([&mode, &mode]).weighted(&weights);
/// assert_eq!(corrindex::degeneracy(model)?, -1.0);
/// # Ok::<(), corrindex::Error>(())
/// ```
///
/// # Errors
/// Those of [`corr_index`](crate::corr_index).
pub fn degeneracy<'a>(model: impl Into<Components<'a>>) -> Result<f64> {
    Context::new()?.degeneracy(model)
}

impl Context<'_> {
    /// See [`degeneracy`].
    pub fn degeneracy<'a>(self, model: impl Into<Components<'a>>) -> Result<f64> {
        let model = model.into();
        let weights = model.weight_values("A")?;
        let complex = Array1::from(collect(weights.iter().map(|&weight| -weight))?);
        let real = Array1::from(collect(complex.iter().map(|weight| weight.re))?);
        let negated = if model.is_complex() {
            model.without_weights().weighted(&complex)
        } else {
            model.without_weights().weighted(&real)
        };
        // The most negative correlation is the largest with the negated model. There a component
        // has -1 with itself, so it is its own partner only if it has no other.
        let nearest = Nearest::of(&find_bests(self, &model, &negated, Sign::Kept)?)?;
        let similarities = nearest.a_to_b.iter().flatten().map(|partner| partner.similarity);
        // Subtracting from zero keeps a zero from printing with a minus sign.
        Ok(0.0 - similarities.fold(-1.0, f64::max))
    }
}

//! The size of the difference between data and a model of it, entry by entry.

use ndarray::ArrayView2;
use num_complex::Complex64;

use crate::error::{Error, Place, Result};
use crate::input::Element;
use crate::runtime::context::Context;
use crate::runtime::memory::filled;
use crate::runtime::sum::sum_of;

/// How to measure a residual.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Residual {
    /// The root of the sum of squares.
    Frobenius,
    /// The sum of absolute values.
    L1,
    /// The beta-divergence: Itakura-Saito at 0, generalised Kullback-Leibler at 1, and half the
    /// sum of squares at 2. Except at 2, it needs non-negative numbers.
    Beta(f64),
}

impl Context<'_> {
    /// The size of `data - model`. `weights` multiply the residual or, for a divergence, its
    /// terms. A zero weight hides an entry, even a NaN.
    ///
    /// ```
    /// use corrindex::{Context, Residual};
    ///
    /// let (data, model) = (ndarray::array![[4.0, 5.0]], ndarray::array![[1.0, 1.0]]);
    /// assert_eq!(Context::new()?.residual_error(data.view(), model.view(), None, Residual::Frobenius)?, 5.0);
    /// # Ok::<(), corrindex::Error>(())
    /// ```
    ///
    /// # Errors
    /// If the shapes differ, a value that counts is not finite, or the measure is not defined for
    /// it.
    pub fn residual_error<T: Element>(
        self,
        data: ArrayView2<T>,
        model: ArrayView2<T>,
        weights: Option<ArrayView2<f64>>,
        measure: Residual,
    ) -> Result<f64> {
        let shape = data.dim();
        if data.is_empty() {
            return Err(Error::Empty { place: Place::Argument("X"), shape });
        }
        if model.dim() != shape || weights.is_some_and(|weights| weights.dim() != shape) {
            let message = format!("the model and the weights must have the shape of X, {shape:?}");
            return Err(Error::InvalidArgument(message));
        }
        let (mut terms, mut totals) = (filled(0.0, shape.1)?, filled(0.0, shape.0)?);
        for (row, total) in totals.iter_mut().enumerate() {
            for (column, term) in terms.iter_mut().enumerate() {
                if column % (1 << 16) == 0 {
                    self.check()?;
                }
                let at = (row, column);
                let weight = weights.map_or(1.0, |weights| weights[at]);
                *term = if weight == 0.0 {
                    0.0
                } else {
                    measure.term(data[at].widen(), model[at].widen(), weight, at)?
                };
            }
            *total = measure.total(&terms);
        }
        Ok(measure.total(&totals))
    }
}

impl Residual {
    #[inline]
    fn term(
        self,
        x: Complex64,
        y: Complex64,
        weight: f64,
        (row, column): (usize, usize),
    ) -> Result<f64> {
        for (name, is_finite) in
            [("weights", weight.is_finite()), ("X", x.is_finite()), ("W @ H", y.is_finite())]
        {
            if !is_finite {
                return Err(Error::NotFinite { place: Place::Argument(name), row, column });
            }
        }
        let distance = if x.im == y.im { (x.re - y.re).abs() } else { (x - y).norm() };
        match self {
            Self::Frobenius | Self::L1 => Ok(weight.abs() * distance),
            Self::Beta(2.0) if weight > 0.0 => Ok(weight * distance * distance / 2.0),
            Self::Beta(beta)
                if beta.is_finite()
                    && weight > 0.0
                    && x.re.min(y.re) >= 0.0
                    && (x.im, y.im) == (0.0, 0.0) =>
            {
                Ok(weight * divergence(x.re, y.re, beta))
            }
            Self::Beta(beta) => Err(Error::InvalidArgument(format!(
                "a divergence needs a finite beta and real, non-negative values, but beta is {beta} and \
                 at row {row}, column {column}, X is {x}, W @ H is {y} and the weight is {weight}"
            ))),
        }
    }

    fn total(self, terms: &[f64]) -> f64 {
        let largest = terms.iter().copied().fold(0.0, f64::max);
        if self == Self::Frobenius && largest > 0.0 && largest.is_finite() {
            largest * sum_of(terms, &|term| (term / largest).powi(2)).sqrt()
        } else {
            sum_of(terms, &|&term| term)
        }
    }
}

fn divergence(x: f64, y: f64, beta: f64) -> f64 {
    if x == y {
        return 0.0;
    } else if x == 0.0 {
        return if beta > 0.0 { y.powf(beta) / beta } else { f64::INFINITY };
    } else if y == 0.0 {
        return if beta > 1.0 { x.powf(beta) / (beta * (beta - 1.0)) } else { f64::INFINITY };
    }
    // In terms of the relative difference, which keeps the digits of a close fit.
    let change = (x - y) / y;
    let log_ratio = if change.abs() < 0.5 { change.ln_1p() } else { x.ln() - y.ln() };
    // Near 0 or 1 the usual formula divides a cancellation by beta's distance from there.
    let offset = if beta < 0.5 { beta } else { beta - 1.0 };
    let growth = if offset == 0.0 { log_ratio } else { (offset * log_ratio).exp_m1() / offset };
    let value = if (offset * log_ratio).abs() > 1.0 {
        (x.powf(beta) - y.powf(beta) - beta * (x - y) * y.powf(beta - 1.0)) / (beta * (beta - 1.0))
    } else if beta < 0.5 {
        y.powf(beta) * (growth - change) / (beta - 1.0)
    } else {
        y.powf(offset) * (x * growth - (x - y)) / beta
    };
    // Only overflow, as infinity minus infinity, can give NaN here.
    if value.is_nan() { f64::INFINITY } else { value.max(0.0) }
}

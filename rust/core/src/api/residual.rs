//! The size of the difference between data and a model of it, entry by entry.

use ndarray::ArrayView2;

use crate::error::{Error, Result};
use crate::input::{DataMatrix, Element, Factorization};
use crate::residual::{Entry, Fit, Position, Residual, Total};
use crate::runtime::context::{Context, spans};
use crate::tuning::MOST_WAITING_TERMS;

/// How [`residual_error`] measures. By default, by the Frobenius norm.
#[derive(Clone, Copy, Debug, Default)]
#[non_exhaustive]
pub struct ResidualOptions<'a> {
    /// The norm or the divergence.
    pub measure: Residual,
    /// They multiply the residual or, for a divergence, its terms. A zero weight hides an entry,
    /// even a NaN.
    pub weights: Option<DataMatrix<'a>>,
}

impl<'a> ResidualOptions<'a> {
    /// Sets [`measure`](Self::measure).
    #[must_use]
    pub fn with_measure(self, measure: Residual) -> Self {
        Self { measure, ..self }
    }

    /// Sets [`weights`](Self::weights).
    #[must_use]
    pub fn with_weights(self, weights: impl Into<DataMatrix<'a>>) -> Self {
        Self { weights: Some(weights.into()), ..self }
    }
}

/// The size of `data - W @ H`.
///
/// The product is computed a block at a time, on all threads, and is never stored. For real
/// numbers, the time follows the stored entries of sparse weights. Without weights it follows those
/// of sparse `data`, for the Frobenius norm and a beta of 2, and if no factor has a negative value,
/// for the L1 norm and a beta of 1.
///
/// ```
/// use corrindex::{Factorization, Residual, ResidualOptions, residual_error};
/// use ndarray::array;
///
/// let (data, w, h) = (array![[4.0, 6.0]], array![[1.0]], array![[1.0, 2.0]]);
/// let (model, options) = (Factorization::new(&w, &h), ResidualOptions::default());
/// assert_eq!(residual_error(&data, model, &options)?, 5.0);
/// assert_eq!(residual_error(&data, model, &options.with_measure(Residual::L1))?, 7.0);
/// # Ok::<(), corrindex::Error>(())
/// ```
///
/// # Errors
/// If the shapes do not fit, the weights are complex, a factor or a value that counts is not finite,
/// or the measure is not defined for it.
pub fn residual_error<'a>(
    data: impl Into<DataMatrix<'a>>,
    model: Factorization<'a>,
    options: &ResidualOptions<'a>,
) -> Result<f64> {
    Context::new()?.residual_error(data, model, options)
}

impl Context<'_> {
    /// See [`residual_error`].
    pub fn residual_error<'a>(
        self,
        data: impl Into<DataMatrix<'a>>,
        model: Factorization<'a>,
        options: &ResidualOptions<'a>,
    ) -> Result<f64> {
        let ResidualOptions { measure, weights } = *options;
        let data = data.into();
        model.check("W", "H")?;
        let (shape, model_shape) = (data.dim(), model.dim());
        let fault = match weights {
            _ if shape != model_shape => {
                format!("X has shape {shape:?}, but W @ H has shape {model_shape:?}")
            }
            Some(weights) if weights.dim() != shape => {
                format!("weights of shape {:?} do not fit X, {shape:?}", weights.dim())
            }
            Some(weights) if weights.is_complex() => "weights must be real".into(),
            _ => return Fit { data, model, weights, measure, is_transposed: false }.size(self),
        };
        Err(Error::InvalidArgument(fault))
    }

    /// The Frobenius norm of `data - model`, for two matrices of one shape.
    pub(super) fn distance_between_matrices<T: Element>(
        self,
        data: ArrayView2<T>,
        model: ArrayView2<T>,
    ) -> Result<f64> {
        let measure = Residual::Frobenius;
        let mut total = Total::new(measure);
        let mut pairs = data.indexed_iter().zip(&model);
        for span in spans(data.len(), MOST_WAITING_TERMS) {
            self.check()?;
            let entries = pairs.by_ref().take(span.len()).map(|(((row, column), x), y)| Entry {
                data: x.widen(),
                model: y.widen(),
                weight: 1.0,
                position: Position { row, column },
            });
            total.add(measure.size_of(entries)?);
        }
        Ok(total.value())
    }
}

//! The size of the difference between data and a model of it, entry by entry.

use ndarray::ArrayView2;

use crate::error::{Error, Place, Result};
use crate::input::{DataMatrix, Element, Factorization};
use crate::residual::{Entry, Fit, Position, Residual, Total};
use crate::runtime::context::{Context, spans};
use crate::tuning::MOST_WAITING_TERMS;

impl Context<'_> {
    /// The size of `data - W @ H`, as in [`residual_error`](Self::residual_error). The product is
    /// computed a block at a time, on all threads, and is never stored.
    ///
    /// For real numbers, the time follows the stored entries of sparse `weights`. Without weights it
    /// follows those of sparse `data`, for the Frobenius norm and a beta of 2, and if no factor has
    /// a negative value, for the L1 norm and a beta of 1.
    ///
    /// ```
    /// use corrindex::{Context, Factorization, Residual};
    /// use ndarray::array;
    ///
    /// let (data, w, h) = (array![[4.0, 6.0]], array![[1.0]], array![[1.0, 2.0]]);
    /// let model = Factorization::new(&w, &h);
    /// assert_eq!(Context::new()?.factorization_residual(&data, model, None, Residual::L1)?, 7.0);
    /// # Ok::<(), corrindex::Error>(())
    /// ```
    ///
    /// # Errors
    /// Those of [`residual_error`](Self::residual_error), and if a factor is not finite or the
    /// weights are complex.
    pub fn factorization_residual<'a>(
        self,
        data: impl Into<DataMatrix<'a>>,
        model: Factorization<'a>,
        weights: Option<DataMatrix<'a>>,
        measure: Residual,
    ) -> Result<f64> {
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
        let mut total = Total::new(measure);
        let mut pairs = data.indexed_iter().zip(&model);
        for span in spans(data.len(), MOST_WAITING_TERMS) {
            self.check()?;
            let entries = pairs.by_ref().take(span.len()).map(|(((row, column), x), y)| Entry {
                data: x.widen(),
                model: y.widen(),
                weight: weights.map_or(1.0, |weights| weights[[row, column]]),
                position: Position { row, column },
            });
            total.add(measure.size_of(entries)?);
        }
        Ok(total.value())
    }
}

//! How far a factorization is from the data, and from the true factors.

use ndarray::s;
use num_complex::Complex64;

use crate::align::{Alignment, Takes};
use crate::error::{Error, Result};
use crate::input::{Components, DataMatrix, Element, Factorization, Matrix, Number};
use crate::input::{column_major, with_view};
use crate::matching::match_product;
use crate::matching::options::MatchOptions;
use crate::matching::result::Match;
use crate::product::comparison::Comparison;
use crate::residual::distance_between;
use crate::runtime::context::Context;

/// What [`factorization_errors`] finds. The numbers are Frobenius norms.
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub struct FactorizationErrors {
    /// Of `X - W @ H`.
    pub residual: f64,
    /// Of `W0 @ H0 - W @ H`.
    pub clean_residual: f64,
    /// Of `W0 - W`, after alignment.
    pub w_error: f64,
    /// Of `H0 - H`, after alignment.
    pub h_error: f64,
    /// The pairs that were aligned. The true components are the first set.
    pub matching: Match,
}

/// Measures an `estimate` against the `data` and against the `truth`. If the ranks differ, the
/// components that are left over count in full.
///
/// ```
/// use corrindex::Factorization;
/// use ndarray::array;
///
/// let (w0, h0) = (array![[1.0], [0.0]], array![[2.0, 4.0]]);
/// let (w, h) = (array![[-2.0], [0.0]], array![[-1.0, -2.0]]);
/// let (estimate, truth) = (Factorization::new(&w, &h), Factorization::new(&w0, &h0));
/// let errors = corrindex::factorization_errors(&w0.dot(&h0), estimate, truth)?;
/// assert_eq!([errors.residual, errors.w_error, errors.h_error], [0.0; 3]);
/// # Ok::<(), corrindex::Error>(())
/// ```
///
/// # Errors
/// If the shapes do not fit, a value is not finite, or every component is zero.
pub fn factorization_errors<'a>(
    data: impl Into<DataMatrix<'a>>,
    estimate: Factorization<'a>,
    truth: Factorization<'a>,
) -> Result<FactorizationErrors> {
    Context::new()?.factorization_errors(data, estimate, truth)
}

impl Context<'_> {
    /// See [`factorization_errors`].
    pub fn factorization_errors<'a>(
        self,
        data: impl Into<DataMatrix<'a>>,
        estimate: Factorization<'a>,
        truth: Factorization<'a>,
    ) -> Result<FactorizationErrors> {
        let residual = self.residual_error(data, estimate, &Default::default())?;
        truth.check("W0", "H0")?;
        if truth.dim() != estimate.dim() {
            return Err(Error::InvalidArgument(format!(
                "W0 @ H0 has shape {:?}, but W @ H has shape {:?}",
                truth.dim(),
                estimate.dim()
            )));
        }
        let clean_residual = distance_between(self, truth, estimate)?;

        let [true_modes, found_modes] =
            [truth, estimate].map(|model| [model.w, model.h.transposed()]);
        let (a, b) = (Components::cp(true_modes), Components::cp(found_modes));
        let options = MatchOptions::default();
        let comparison = Comparison::new(self, &a, &b, options.criterion.zeros())?;
        let product = comparison.product(options.sign).require_live()?;
        let matching = match_product(self, product, &options)?;
        let takes = Takes { sign: true, norm: true };
        let alignment = Alignment::new(self, product, matching.sources()?, &b, takes)?;

        let error_of = |mode: usize| {
            let (wanted, found) = (true_modes[mode], found_modes[mode]);
            if truth.is_complex() || estimate.is_complex() {
                self.mode_error::<Complex64>(&alignment, mode, wanted, found)
            } else {
                self.mode_error::<f64>(&alignment, mode, wanted, found)
            }
        };
        let (w_error, h_error) = (error_of(0)?, error_of(1)?);
        Ok(FactorizationErrors { residual, clean_residual, w_error, h_error, matching })
    }

    /// The distance of a `found` mode, once aligned, from the `wanted` one padded with zeros.
    fn mode_error<T: Element>(
        self,
        alignment: &Alignment,
        mode: usize,
        wanted: Matrix,
        found: Matrix,
    ) -> Result<f64> {
        let (rows, rank) = wanted.dim();
        let zeros = || column_major(T::zeroed(), (rows, alignment.width()));
        let (mut padded, mut aligned) = (zeros()?, zeros()?);
        with_view!(wanted, |view| {
            let mut filled = padded.slice_mut(s![.., ..rank]);
            filled.zip_mut_with(&view, |out, value| *out = T::narrow(value.widen()));
        });
        alignment.apply(self, mode, found, aligned.view_mut())?;
        self.distance_between_matrices(padded.t(), aligned.t())
    }
}

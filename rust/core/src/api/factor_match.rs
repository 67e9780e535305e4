//! The factor match score, as TLViz defines it.

use ndarray::ArrayView2;
use num_complex::Complex64;

use super::assignment::Goal;
use crate::error::Result;
use crate::input::{Components, Sides, check_shapes};
use crate::matching::match_product;
use crate::matching::options::{MatchOptions, WeightPenalty};
use crate::product::comparison::Comparison;
use crate::product::magnitude::Magnitude;
use crate::product::set::{Set, Zeros};
use crate::product::similarity::Sign;
use crate::reduce::everything::write_correlations;
use crate::runtime::context::Context;
use crate::runtime::memory::{collect, filled_table};
use crate::runtime::sum::sum_of;

/// How [`factor_match`] scores a pair.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub struct FactorMatchOptions {
    /// Whether a pair's score is an absolute value or a real part.
    pub sign: Sign,
    /// The ratio is `1 - |wa - wb| / max(wa, wb)`, where `w` is a component's weight times its
    /// norms. A real weight keeps its sign there, and nowhere else.
    pub weight_penalty: WeightPenalty,
}

impl FactorMatchOptions {
    /// Sets [`sign`](Self::sign).
    #[must_use]
    pub fn with_sign(self, sign: Sign) -> Self {
        Self { sign, ..self }
    }

    /// Sets [`weight_penalty`](Self::weight_penalty).
    #[must_use]
    pub fn with_weight_penalty(self, weight_penalty: WeightPenalty) -> Self {
        Self { weight_penalty, ..self }
    }
}

/// What [`factor_match`] finds.
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub struct FactorMatch {
    /// The mean score of the pairs.
    pub score: f64,
    /// Components of the first set and of the second, in ascending order. They include every
    /// component of the smaller set.
    pub pairs: Vec<Sides<usize>>,
}

/// The factor match score of two CP models, as TLViz defines it.
///
/// Unlike the score of [`match_components`](crate::match_components), it is a mean over the
/// smaller rank, and dead components count. If there are any, or a weight that counts is not
/// positive, all `N × K` scores are stored.
///
/// ```
/// use corrindex::{Components, FactorMatchOptions, WeightPenalty, factor_match};
/// use ndarray::{Array2, array};
///
/// let (eye, weights) = (Array2::<f64>::eye(2), array![1.0, 2.0]);
/// let model = Components::cp([&eye, &eye]);
/// let options = FactorMatchOptions::default().with_weight_penalty(WeightPenalty::Ratio);
/// let found = factor_match(model.clone(), model.weighted(&weights), &options)?;
/// assert_eq!(found.score, 0.75);
/// # Ok::<(), corrindex::Error>(())
/// ```
///
/// # Errors
/// If the shapes do not fit, a value is not finite, or memory runs out.
pub fn factor_match<'a>(
    a: impl Into<Components<'a>>,
    b: impl Into<Components<'a>>,
    options: &FactorMatchOptions,
) -> Result<FactorMatch> {
    Context::new()?.factor_match(a, b, options)
}

impl Context<'_> {
    /// See [`factor_match`].
    pub fn factor_match<'a>(
        self,
        a: impl Into<Components<'a>>,
        b: impl Into<Components<'a>>,
        options: &FactorMatchOptions,
    ) -> Result<FactorMatch> {
        let (a, b, options) = (a.into(), b.into(), *options);
        match self.factor_match_if_ordinary(&a, &b, options)? {
            Some(found) => Ok(found),
            None => self.factor_match_from_table(&a, &b, options),
        }
    }

    /// With positive weights and no dead component, the pairs are those of an ordinary match, which
    /// is quicker. This is `None` for any other models.
    fn factor_match_if_ordinary(
        self,
        a: &Components,
        b: &Components,
        FactorMatchOptions { sign, weight_penalty }: FactorMatchOptions,
    ) -> Result<Option<FactorMatch>> {
        let (a, b) = if weight_penalty.applies() {
            let weights = [a.weight_values("A")?, b.weight_values("B")?];
            if !weights.iter().flatten().all(|weight| weight.re > 0.0 && weight.im == 0.0) {
                return Ok(None);
            }
            (a.clone(), b.clone())
        } else {
            (a.without_weights(), b.without_weights())
        };
        check_shapes(&a, &b)?;
        let comparison = Comparison::new(self, &a, &b, Zeros::Dead)?;
        let product = comparison.product(sign);
        if product.shape() != (a.count(), b.count()) {
            return Ok(None);
        }
        let options = MatchOptions { sign, weight_penalty, ..MatchOptions::default() };
        let pairs = match_product(self, product, &options)?.pairs;
        Ok(Some(FactorMatch {
            score: sum_of(&pairs, &|pair| pair.similarity) / pairs.len() as f64,
            pairs: collect(pairs.iter().map(|pair| Sides { a: pair.a, b: pair.b }))?,
        }))
    }

    fn factor_match_from_table(
        self,
        a: &Components,
        b: &Components,
        options: FactorMatchOptions,
    ) -> Result<FactorMatch> {
        let (modes_a, modes_b) = (a.without_weights(), b.without_weights());
        check_shapes(&modes_a, &modes_b)?;
        let comparison = Comparison::new(self, &modes_a, &modes_b, Zeros::Dead)?;
        let product = comparison.product(Sign::Kept);

        let shape = (a.count(), b.count());
        let mut scores = filled_table(0.0, shape.0, shape.1)?;
        if product.require_live().is_ok() {
            let score = |correlation| options.sign.similarity(correlation).clamp(-1.0, 1.0);
            write_correlations(self, product, &mut scores, score)?;
        }
        if options.weight_penalty.applies() {
            let of_rows = signed_magnitudes(a, product.rows, "A")?;
            let of_columns = signed_magnitudes(b, product.columns, "B")?;
            for (row, &first) in scores.chunks_mut(shape.1).zip(&of_rows) {
                self.check()?;
                for (score, &second) in row.iter_mut().zip(&of_columns) {
                    let penalised = *score * weight_penalty(first, second);
                    *score = options.sign.similarity(penalised.into());
                }
            }
        }

        let scores = ArrayView2::from_shape(shape, &scores).expect("the length is the shape's");
        let pairs = self.linear_sum_assignment(scores, Goal::Maximize)?;
        let score = sum_of(&pairs, &|&pair| scores[pair]) / pairs.len() as f64;
        Ok(FactorMatch { score, pairs: pairs.into_iter().map(|(a, b)| Sides { a, b }).collect() })
    }
}

/// A component's weight times its norms.
#[derive(Clone, Copy)]
struct SignedMagnitude {
    size: Magnitude,
    is_negative: bool,
}

/// `modes` describes the `model` without its weights, and errors call it by its `name`.
fn signed_magnitudes(
    model: &Components,
    modes: &Set,
    name: &'static str,
) -> Result<Vec<SignedMagnitude>> {
    let weights = model.weight_values(name)?;
    let has_real_weights = !model.parts(name).any(|p| p.is_weights() && p.matrix.is_complex());
    collect(weights.iter().enumerate().map(|(at, &weight)| {
        if modes.is_origin(at) || weight == Complex64::ZERO {
            return SignedMagnitude { size: Magnitude::ZERO, is_negative: false };
        }
        // The modulus of a complex weight can overflow, unlike that of its half.
        let modulus = match weight.norm() {
            f64::INFINITY => Magnitude::of_any((weight / 2.0).norm(), 1),
            modulus => Magnitude::of_any(modulus, 0),
        };
        let is_negative = has_real_weights && weight.re < 0.0;
        SignedMagnitude { size: modes.magnitude(at).times(modulus), is_negative }
    }))
}

/// `1 - |a - b| / max(a, b)`, from the ratio of the two so that nothing overflows. It is zero if
/// either is.
#[inline]
fn weight_penalty(a: SignedMagnitude, b: SignedMagnitude) -> f64 {
    if a.size.fraction == 0.0 || b.size.fraction == 0.0 {
        return 0.0;
    }
    let (a_over_b, b_over_a) = (a.size.over(b.size), b.size.over(a.size));
    match (a.is_negative, b.is_negative) {
        (false, false) => a_over_b.min(b_over_a),
        (true, true) => a_over_b.max(b_over_a),
        (true, false) => -a_over_b,
        (false, true) => -b_over_a,
    }
}

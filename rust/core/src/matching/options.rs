//! How a matching is to choose its pairs.

use std::fmt;

use ndarray::{ArrayBase, Ix2, ViewRepr};

use crate::assign::Method;
use crate::error::{Error, Result};
use crate::product::similarity::Sign;
use crate::reduce::cost::rule::{Criterion, Rule};

/// `ArrayView2<f64>`, spelled out. With that alias, rustc 1.95 crashes on `..options` in a closure.
type CostView<'a> = ArrayBase<ViewRepr<&'a f64>, Ix2, f64>;

type Solver<'a> = dyn Fn(CostView) -> Result<Vec<(usize, usize)>> + Sync + 'a;

/// How [`match_components`](crate::match_components) chooses pairs. The default is the largest
/// total `|C|`.
///
/// ```
/// use corrindex::{MatchOptions, Sign, match_components};
/// use ndarray::array;
///
/// let options = MatchOptions::default().with_sign(Sign::Kept).with_threshold(0.5);
/// let found = match_components(&array![[1.0]], &array![[-1.0]], &options)?;
/// assert!(found.pairs.is_empty());
/// # Ok::<(), corrindex::Error>(())
/// ```
#[derive(Clone, Copy, Default)]
#[non_exhaustive]
pub struct MatchOptions<'a> {
    /// How pairs are picked.
    pub method: Method,
    /// Whether similarity is the correlation's absolute value or its real part.
    pub sign: Sign,
    /// Whether pairs are chosen by similarity or by distance.
    pub criterion: Criterion,
    /// Forbids less similar pairs before solving, and lets components stay unmatched.
    pub threshold: Option<f64>,
    /// Whether components of unlike magnitudes are less similar.
    pub weight_penalty: WeightPenalty,
    /// Replaces `method`. It gets a matrix of finite costs, and must pair every line of their shorter side.
    pub solver: Option<&'a Solver<'a>>,
}

/// Whether the magnitudes of two components count in their similarity. A magnitude is a norm or,
/// in a CP model, a weight times the norms of its modes.
///
/// ```
/// use corrindex::{MatchOptions, WeightPenalty, match_components};
/// use ndarray::array;
///
/// let options = MatchOptions::default().with_weight_penalty(WeightPenalty::Ratio);
/// assert_eq!(match_components(&array![[1.0]], &array![[4.0]], &options)?.score, 0.25);
/// # Ok::<(), corrindex::Error>(())
/// ```
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub enum WeightPenalty {
    /// They do not.
    #[default]
    None,
    /// The similarity is multiplied by the ratio of the smaller magnitude to the larger.
    Ratio,
}

impl WeightPenalty {
    pub(crate) fn applies(self) -> bool {
        self != Self::None
    }
}

impl fmt::Debug for MatchOptions<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Self { method, sign, criterion, threshold, weight_penalty, solver } = self;
        f.debug_struct("MatchOptions")
            .field("method", method)
            .field("sign", sign)
            .field("criterion", criterion)
            .field("threshold", threshold)
            .field("weight_penalty", weight_penalty)
            .field("solver", &solver.map(|_| ..))
            .finish()
    }
}

impl<'a> MatchOptions<'a> {
    /// Sets [`method`](Self::method).
    #[must_use]
    pub fn with_method(self, method: Method) -> Self {
        Self { method, ..self }
    }

    /// Sets [`sign`](Self::sign).
    #[must_use]
    pub fn with_sign(self, sign: Sign) -> Self {
        Self { sign, ..self }
    }

    /// Sets [`criterion`](Self::criterion).
    #[must_use]
    pub fn with_criterion(self, criterion: Criterion) -> Self {
        Self { criterion, ..self }
    }

    /// Sets [`threshold`](Self::threshold).
    #[must_use]
    pub fn with_threshold(self, threshold: impl Into<Option<f64>>) -> Self {
        Self { threshold: threshold.into(), ..self }
    }

    /// Sets [`weight_penalty`](Self::weight_penalty).
    #[must_use]
    pub fn with_weight_penalty(self, weight_penalty: WeightPenalty) -> Self {
        Self { weight_penalty, ..self }
    }

    /// Sets [`solver`](Self::solver).
    ///
    /// ```
    /// use corrindex::{MatchOptions, match_components};
    /// use ndarray::{Array2, ArrayView2};
    ///
    /// let in_order = |costs: ArrayView2<f64>| Ok((0..costs.nrows()).map(|at| (at, at)).collect());
    /// let eye = Array2::<f64>::eye(2);
    /// let found = match_components(&eye, &eye, &MatchOptions::default().with_solver(&in_order))?;
    /// assert_eq!(found.score, 1.0);
    /// # Ok::<(), corrindex::Error>(())
    /// ```
    #[must_use]
    pub fn with_solver(self, solver: &'a Solver<'a>) -> Self {
        Self { solver: Some(solver), ..self }
    }

    pub(crate) fn rule(&self) -> Result<Rule> {
        let Self { sign, criterion, threshold, weight_penalty, .. } = *self;
        if threshold.is_some_and(f64::is_nan) {
            return Err(Error::InvalidArgument("the threshold must not be NaN".into()));
        }
        Ok(Rule { sign, criterion, threshold, weight_penalty: weight_penalty.applies() })
    }

    /// Whether a component is unlike its negative.
    pub(crate) fn keeps_signs(&self) -> bool {
        self.sign == Sign::Kept || self.criterion.is_distance()
    }

    pub(crate) fn check_one_to_one(&self) -> Result<()> {
        if self.method == Method::ColumnMax {
            return Err(Error::InvalidArgument(
                "aligning needs one-to-one pairs, which the column maximum does not give".into(),
            ));
        }
        Ok(())
    }
}

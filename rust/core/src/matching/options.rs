//! How a matching is to choose its pairs.

use ndarray::{ArrayBase, Ix2, ViewRepr};

use crate::assign::Method;
use crate::error::{Error, Result};
use crate::product::similarity::Sign;
use crate::reduce::cost::rule::{Criterion, Rule};

/// `ArrayView2<f64>`, spelled out. With that alias, rustc 1.95 crashes on `..options` in a closure.
type CostView<'a> = ArrayBase<ViewRepr<&'a f64>, Ix2, f64>;

/// How [`match_components`](crate::match_components) chooses pairs. The default is the largest total `|C|`.
#[derive(Clone, Copy, Default)]
pub struct MatchOptions<'a> {
    /// How pairs are picked.
    pub method: Method,
    /// Whether similarity is the correlation's absolute value or its real part.
    pub sign: Sign,
    /// Whether pairs are chosen by similarity or by distance.
    pub criterion: Criterion,
    /// Forbids less similar pairs before solving, and lets components stay unmatched.
    pub threshold: Option<f64>,
    /// Multiplies a pair's similarity by the ratio of its smaller to its larger magnitude.
    pub weight_penalty: bool,
    /// Replaces `method`. It gets a matrix of finite costs, and must pair every line of their shorter side.
    #[allow(clippy::type_complexity, reason = "an alias would hide the signature")]
    pub solver: Option<&'a (dyn Fn(CostView) -> Result<Vec<(usize, usize)>> + Sync)>,
}

impl MatchOptions<'_> {
    pub(crate) fn rule(&self) -> Result<Rule> {
        let Self { sign, criterion, threshold, weight_penalty, .. } = *self;
        if threshold.is_some_and(f64::is_nan) {
            return Err(Error::InvalidArgument("the threshold must not be NaN".into()));
        }
        Ok(Rule { sign, criterion, threshold, weight_penalty })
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

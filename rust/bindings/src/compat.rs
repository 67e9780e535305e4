//! The measures of other libraries, where they treat dead components or weights in their own way.

use corrindex::{FactorMatchOptions, Metric, Sides, Sign};
use pyo3::prelude::*;

use crate::arrays::Named;
use crate::call::run;
use crate::index::sign;
use crate::matching::penalty_of;
use crate::operand::Operand;

const COSINE: Named = Named(Metric::Cosine);

/// The index of two sets, or `None` if a component is dead.
#[pyfunction]
pub fn corr_index_if_all_live(py: Python, a: Operand, b: Operand) -> PyResult<Option<f64>> {
    let (left, right) = (a.components(COSINE)?, b.components(COSINE)?);
    let found =
        run(py, a.size() + b.size(), |context| context.nearest(left, right, Sign::Ignored))?;
    let are_all_live = found.a_to_b.iter().chain(&found.b_to_a).all(Option::is_some);
    Ok(are_all_live.then(|| found.mean_gap()))
}

/// TLViz's factor match score, and its pairs.
#[pyfunction]
pub fn factor_match(
    py: Python,
    a: Operand,
    b: Operand,
    signed: bool,
    weight_penalty: bool,
) -> PyResult<(f64, Vec<(usize, usize)>)> {
    let (left, right) = (a.components(COSINE)?, b.components(COSINE)?);
    let options = FactorMatchOptions::default()
        .with_sign(sign(signed))
        .with_weight_penalty(penalty_of(weight_penalty));
    let found =
        run(py, a.size() + b.size(), |context| context.factor_match(left, right, &options))?;
    // The tuples have the size of the pairs, so they take over their memory.
    Ok((found.score, found.pairs.into_iter().map(|Sides { a, b }| (a, b)).collect()))
}

//! A model as arrays of its own: the matrix, or the factor matrices and then any weights as one row.

use ndarray::{Array2, ArrayView2, ShapeBuilder};
use num_complex::Complex64;

use crate::error::Result;
use crate::input::{Components, Element, with_view};
use crate::matching::Alignment;
use crate::runtime::context::Context;
use crate::runtime::memory::{filled_table, try_collect};

pub(super) type Parts<T> = Vec<Array2<T>>;

/// Column by column in memory, so that a set can borrow it.
pub(super) fn matrix<T: Clone>(value: T, shape: (usize, usize)) -> Result<Array2<T>> {
    Ok(Array2::from_shape_vec(shape.f(), filled_table(value, shape.0, shape.1)?)
        .expect("the sizes agree"))
}

/// A copy that lies row by row, which is what callers expect of a result.
pub(super) fn row_major<T: Element>(part: &Array2<T>) -> Result<Array2<T>> {
    let values = filled_table(T::zeroed(), part.nrows(), part.ncols())?;
    let mut out = Array2::from_shape_vec(part.dim(), values).expect("the sizes agree");
    out.assign(part);
    Ok(out)
}

/// The parts of `run`, with weights exactly if `form` has them. Where a part `is_flat`, it gets
/// the rows of the form's, and constant columns of its own norms.
pub(super) fn in_form<T: Element>(
    run: &Components,
    form: &Components,
    is_flat: &[bool],
) -> Result<Parts<T>> {
    fn copy<T: Element>(view: ArrayView2<impl Element>) -> Result<Array2<T>> {
        let mut out = matrix(T::zeroed(), view.dim())?;
        out.zip_mut_with(&view, |out, value| *out = T::narrow(value.widen()));
        Ok(out)
    }
    let ones = (form.is_weighted() && !run.is_weighted())
        .then(|| matrix(T::narrow(Complex64::ONE), (1, run.count())));
    let copies = run.parts("").map(|part| with_view!(part.matrix.dense()?, |view| copy(view)));
    let mut parts = try_collect(copies.chain(ones))?;
    if run.is_weighted() && !form.is_weighted() {
        let weights: Array2<T> = parts.pop().expect("there are weights");
        let last = parts.last_mut().expect("there is a mode");
        last.zip_mut_with(&weights, |value, weight| {
            *value = T::narrow(value.widen() * weight.widen())
        });
    }
    for ((part, wanted), _) in
        parts.iter_mut().zip(form.parts("")).zip(is_flat).filter(|own| *own.1)
    {
        let mut flat = matrix(T::zeroed(), (wanted.matrix.dim().0, part.ncols()))?;
        for (mut out, own) in flat.columns_mut().into_iter().zip(part.columns()) {
            let norm = own.fold(0.0, |norm, x| x.widen().norm().hypot(norm));
            let value = norm / (out.len() as f64).sqrt();
            out.fill(T::narrow(value.into()));
        }
        *part = flat;
    }
    Ok(parts)
}

/// Some components of each of several models, side by side.
pub(super) fn chosen_columns<T: Element>(chosen: &[(&Parts<T>, &[usize])]) -> Result<Parts<T>> {
    let width = chosen.iter().map(|own| own.1.len()).sum();
    try_collect(chosen[0].0.iter().enumerate().map(|(part, first)| {
        let mut out = matrix(T::zeroed(), (first.nrows(), width))?;
        let columns =
            chosen.iter().flat_map(|(model, own)| own.iter().map(|&at| model[part].column(at)));
        out.columns_mut().into_iter().zip(columns).for_each(|(mut out, own)| out.assign(&own));
        Ok(out)
    }))
}

pub(super) fn aligned_parts<T: Element>(
    context: Context,
    run: &Components,
    alignment: &Alignment,
) -> Result<Parts<T>> {
    try_collect(run.parts("").enumerate().map(|(at, part)| {
        let mut out = matrix(T::zeroed(), (part.matrix.dim().0, alignment.width()))?;
        alignment.apply(context, at, part.matrix.dense()?, out.view_mut())?;
        Ok(out)
    }))
}

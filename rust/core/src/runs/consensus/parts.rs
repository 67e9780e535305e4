//! A model as arrays of its own: the matrix, or the factor matrices and then any weights as one row.

use ndarray::{Array2, ArrayView2, ShapeBuilder};
use num_complex::Complex64;

use crate::align::Alignment;
use crate::error::Result;
use crate::input::{Components, Element, with_view};
use crate::runtime::context::Context;
use crate::runtime::memory::{filled_table, reserve, try_collect};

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

/// The parts of `run`. Where a part `is_flat`, it gets the rows of the form's, and constant columns
/// of its own norms.
///
/// A CP model always gets weights. They hold each run's signs and magnitudes while it is averaged.
/// In a mode, those would cancel it or let the largest run decide its direction.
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
    let copies = run.parts("").map(|part| with_view!(part.matrix.dense()?, |view| copy(view)));
    let mut parts: Parts<T> = try_collect(copies)?;
    if let Some(mode) = mode_holding_weights(run) {
        let weights = take_out_weights(&mut parts[mode])?;
        reserve(&mut parts, 1)?;
        parts.push(weights);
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

/// For a CP model that has no weights, the mode that stands in for them.
fn mode_holding_weights(model: &Components) -> Option<usize> {
    model.leftover_part().filter(|_| !model.is_weighted())
}

/// Divides each column of `mode` by a power of two near its largest value, which is exact, and
/// returns those powers. Weights of one could overflow when runs of very unequal sizes are aligned.
fn take_out_weights<T: Element>(mode: &mut Array2<T>) -> Result<Array2<T>> {
    let mut weights = matrix(T::narrow(Complex64::ONE), (1, mode.ncols()))?;
    for (mut column, weight) in mode.columns_mut().into_iter().zip(&mut weights) {
        let values = column.iter().map(|value| value.widen());
        let largest = values.fold(0.0, |largest, z| z.re.abs().max(z.im.abs()).max(largest));
        if largest.is_normal() {
            // Clearing the fraction's bits leaves the power of two at or below the value.
            let power = f64::from_bits(largest.to_bits() & f64::INFINITY.to_bits());
            column.mapv_inplace(|value| T::narrow(value.widen() / power));
            *weight = T::narrow(power.into());
        }
    }
    Ok(weights)
}

/// Gives `parts` the form of a `model` again, if [`in_form`] has added weights to it.
pub(super) fn fold_added_weights<T: Element>(model: &Components, parts: &mut Parts<T>) {
    if let Some(mode) = mode_holding_weights(model) {
        let weights = parts.pop().expect("weights were added");
        parts[mode].zip_mut_with(&weights, |value, weight| {
            *value = T::narrow(value.widen() * weight.widen());
        });
    }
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

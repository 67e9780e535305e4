//! A model as matrices that it owns: the matrix, or the factor matrices and then any weights as one
//! row.

use crate::align::Alignment;
use crate::error::Result;
use crate::input::{Column, Components, Element, OwnedMatrix};
use crate::runtime::context::Context;
use crate::runtime::memory::{collect, filled, reserve, try_collect};

pub(super) type Parts<T> = Vec<OwnedMatrix<T>>;

/// The parts that all runs have while they are averaged: those of the leader, and weights.
///
/// A CP model always gets weights. They hold each run's signs and magnitudes. In a mode, those would
/// cancel it or let the largest run decide its direction.
pub(super) struct Form {
    /// For each part of the leader that is *flat*, its number of rows. A flat part is a skipped mode
    /// whose length differs between runs. It keeps only its norms, in constant columns.
    flat_heights: Vec<Option<usize>>,
}

impl Form {
    pub fn new(leader: &Components, runs: &[Components]) -> Result<Self> {
        let flat_heights = collect(leader.parts("").enumerate().map(|(at, part)| {
            let height = part.matrix.dim().0;
            let differs = |run: &Components| {
                run.parts("").nth(at).is_some_and(|other| other.matrix.dim().0 != height)
            };
            (!part.compared && runs.iter().any(differs)).then_some(height)
        }))?;
        Ok(Self { flat_heights })
    }

    /// Whether a skipped mode has lost its values, and with them each component's sign.
    pub fn has_flat_mode(&self) -> bool {
        self.flat_heights.iter().any(Option::is_some)
    }

    /// A copy of `model` in this form.
    pub fn parts_of<T: Element>(&self, model: &Components) -> Result<Parts<T>> {
        let mut parts = try_collect(model.parts("").map(|part| OwnedMatrix::copy_of(part.matrix)))?;
        if let Some(mode) = mode_holding_weights(model) {
            let weights = take_out_weights(&mut parts[mode])?;
            reserve(&mut parts, 1)?;
            parts.push(weights);
        }
        for (part, &flat_height) in parts.iter_mut().zip(&self.flat_heights) {
            let Some(height) = flat_height else { continue };
            let level = |column: Column<T>| {
                let norm = column.stored().fold(0.0, |norm, value| value.norm().hypot(norm));
                norm / (height as f64).sqrt()
            };
            *part =
                OwnedMatrix::with_constant_columns(height, &collect(part.columns().map(level))?)?;
        }
        Ok(parts)
    }
}

/// For a CP model that has no weights, the mode that stands in for them.
fn mode_holding_weights(model: &Components) -> Option<usize> {
    model.leftover_part().filter(|_| !model.is_weighted())
}

/// Divides each column of `mode` by a power of two near its largest value, which is exact, and
/// returns those powers. Weights of one could overflow when runs of very unequal sizes are aligned.
fn take_out_weights<T: Element>(mode: &mut OwnedMatrix<T>) -> Result<OwnedMatrix<T>> {
    let mut weights = filled(1.0, mode.width())?;
    for (at, weight) in weights.iter_mut().enumerate() {
        let values = mode.column(at).stored();
        let largest = values.fold(0.0, |largest, z| z.re.abs().max(z.im.abs()).max(largest));
        if largest.is_normal() {
            // Clearing the fraction's bits leaves the power of two at or below the value.
            let power = f64::from_bits(largest.to_bits() & f64::INFINITY.to_bits());
            mode.scale_column(at, |value| value / power);
            *weight = power;
        }
    }
    OwnedMatrix::with_constant_columns(1, &weights)
}

/// Gives `parts` the form of the `leader` again, if its [`Form`] has added weights to it.
pub(super) fn fold_added_weights<T: Element>(leader: &Components, parts: &mut Parts<T>) {
    if let Some(mode) = mode_holding_weights(leader) {
        let weights = parts.pop().expect("weights were added");
        for (at, weight) in weights.columns().map(|column| column.value(0)).enumerate() {
            parts[mode].scale_column(at, |value| value * weight);
        }
    }
}

/// Some components of each of several models, side by side.
pub(super) fn chosen_columns<T: Element>(chosen: &[(&Parts<T>, &[usize])]) -> Result<Parts<T>> {
    let (first_model, _) = chosen[0];
    try_collect(first_model.iter().enumerate().map(|(part, matrix)| {
        let mut columns = Vec::new();
        for (model, components) in chosen {
            reserve(&mut columns, components.len())?;
            columns.extend(components.iter().map(|&at| model[part].column(at)));
        }
        OwnedMatrix::from_columns(matrix.height(), &columns)
    }))
}

pub(super) fn aligned_parts<T: Element>(
    context: Context,
    run: &Components,
    alignment: &Alignment,
) -> Result<Parts<T>> {
    let parts = run.parts("").enumerate();
    try_collect(parts.map(|(at, part)| alignment.aligned(context, at, part.matrix)))
}

//! A residual from blocks of `W @ H`, each of which is measured while it is in cache.

use std::ops::Range;

use ndarray::s;
use num_complex::Complex64;

use super::stretch::Stretch;
use super::{Entry, Fit, Position, Residual, Total};
use crate::error::Result;
use crate::input::{DataMatrix, Factorization, Matrix, Number, with_view};
use crate::kernel::block::{Earlier, block_size, multiply_into};
use crate::kernel::pack::{Packing, pack_matrix};
use crate::kernel::prefetch::Upcoming;
use crate::kernel::simd::{DOUBLES, Doubles};
use crate::kernel::tile::Panels;
use crate::product::measure::SAFE_SQUARES;
use crate::runtime::context::{Context, spans};
use crate::runtime::memory::Buffer;
use crate::tuning::{RESIDUAL_BLOCK_COLUMNS, RESIDUAL_BLOCK_ROWS, RESIDUAL_STEPS_AT_ONCE};

/// The size of a fit's residual.
pub(super) fn size<'a>(context: Context, fit: Fit<'a>) -> Result<f64> {
    let factors = PackedFactors::new(context, fit.model)?;
    let is_real = !fit.data.is_complex() && !fit.model.is_complex();
    total_of_blocks(context, fit.model, fit.measure, |scratch: &mut Scratch<'a>, area| {
        let Scratch { sums, data, weights, upcoming } = scratch;
        if let DataMatrix::Dense(matrix) = fit.data {
            let steps = area.rows.len().div_ceil(DOUBLES) * area.columns.len().div_ceil(DOUBLES);
            upcoming.plan([area.of(matrix)], steps);
        }
        let block = factors.multiply(context, area, sums, upcoming)?;
        let mut total = Total::new(fit.measure);
        for row in area.rows.clone() {
            let columns = || area.columns.clone();
            let weights = fit.weights.map(|matrix| matrix.real_row(row, columns(), weights));
            total.add(if is_real {
                let data = fit.data.real_row(row, columns(), data);
                let position = |at| fit.position(row, area.columns.start + at);
                Stretch { data, model: block.real_row(row), weights }.size(
                    context.backend,
                    fit.measure,
                    position,
                )?
            } else if fit.measure.follows_distance()
                && let Some(size) = block
                    .distances_from(fit.data, row, data, weights)
                    .ordinary_size(context.backend, fit.measure)
            {
                size
            } else {
                fit.measure.size_of(columns().map(|column| Entry {
                    data: fit.data.value(row, column),
                    model: block.value(row, column),
                    weight: fit.weights.map_or(1.0, |matrix| matrix.value(row, column).re),
                    position: fit.position(row, column),
                }))?
            });
        }
        Ok(total.value())
    })
}

/// The Frobenius norm of the difference between two products of one shape.
pub(crate) fn distance_between(
    context: Context,
    truth: Factorization,
    estimate: Factorization,
) -> Result<f64> {
    let measure = Residual::Frobenius;
    let is_real = !truth.is_complex() && !estimate.is_complex();
    let true_factors = PackedFactors::new(context, truth)?;
    let found_factors = PackedFactors::new(context, estimate)?;
    total_of_blocks(context, estimate, measure, |sums: &mut [Buffer<Doubles>; 2], area| {
        let ([true_sums, found_sums], upcoming) = (sums, &mut Upcoming::default());
        let data = true_factors.multiply(context, area, true_sums, upcoming)?;
        let model = found_factors.multiply(context, area, found_sums, upcoming)?;
        let mut total = Total::new(measure);
        for row in area.rows.clone() {
            total.add(if is_real {
                let position = |at| Position { row, column: area.columns.start + at };
                Stretch { data: data.real_row(row), model: model.real_row(row), weights: None }
                    .size(context.backend, measure, position)?
            } else {
                measure.size_of(area.columns.clone().map(|column| Entry {
                    data: data.value(row, column),
                    model: model.value(row, column),
                    weight: 1.0,
                    position: Position { row, column },
                }))?
            });
        }
        Ok(total.value())
    })
}

/// Has the threads find the size of each block of a `model`, and adds those up in one order.
fn total_of_blocks<Space: Default>(
    context: Context,
    model: Factorization,
    measure: Residual,
    size_of: impl Fn(&mut Space, &Area) -> Result<f64> + Sync,
) -> Result<f64> {
    let (rows, columns) = model.dim();
    let across = columns.div_ceil(RESIDUAL_BLOCK_COLUMNS);
    let span = |at: usize, step: usize, end: usize| at * step..end.min((at + 1) * step);
    let blocks = rows.div_ceil(RESIDUAL_BLOCK_ROWS).saturating_mul(across);
    let areas = (0..blocks).map(|at| Area {
        rows: span(at / across, RESIDUAL_BLOCK_ROWS, rows),
        columns: span(at % across, RESIDUAL_BLOCK_COLUMNS, columns),
    });
    let per_entry = 0.5 + model.rank() as f64 / context.backend.rates().float64;
    let mut total = Total::new(measure);
    context.for_work(rows as f64 * columns as f64 * per_entry).fold_in_order(
        areas,
        |space, area| size_of(space, &area),
        |size| total.add(size),
    )?;
    Ok(total.value())
}

/// What a thread keeps from one block to the next.
#[derive(Default)]
struct Scratch<'a> {
    sums: Buffer<Doubles>,
    data: Vec<f64>,
    weights: Vec<f64>,
    upcoming: Upcoming<'a>,
}

/// The rows and the columns of one block. Both start at a multiple of 8.
struct Area {
    rows: Range<usize>,
    columns: Range<usize>,
}

impl Area {
    fn of<'a>(&self, matrix: Matrix<'a>) -> Matrix<'a> {
        with_view!(matrix, |view| view
            .slice_move(s![self.rows.clone(), self.columns.clone()])
            .into())
    }
}

/// The rows of `W` and the columns of `H`, in panels.
struct PackedFactors {
    w: Buffer<Doubles>,
    h: Buffer<Doubles>,
    /// The steps of each panel.
    length: usize,
    /// The lanes that a row of `W` takes: two if the product is complex.
    lanes_per_row: usize,
}

impl PackedFactors {
    fn new(context: Context, model: Factorization) -> Result<Self> {
        let (w_packing, h_packing) = Packing::of_product(model.is_complex());
        let ((rows, columns), length) = (model.dim(), model.rank() * h_packing.parts());
        let mut w = Buffer::new(w_packing.panels(rows), length)?;
        let mut h: Buffer<Doubles> = Buffer::new(h_packing.panels(columns), length)?;
        pack_matrix(context.backend, model.w.transposed(), w_packing, &mut w);
        pack_matrix(context.backend, model.h, h_packing, &mut h);
        if model.is_complex() {
            // The tile conjugates its rows. If the columns are conjugated too, so is the product.
            for imaginary_parts in h.iter_mut().skip(1).step_by(2) {
                *imaginary_parts = imaginary_parts.map(|part| -part);
            }
        }
        Ok(Self { w, h, length, lanes_per_row: w_packing.lanes() })
    }

    fn multiply<'s>(
        &self,
        context: Context,
        area: &'s Area,
        sums: &'s mut Buffer<Doubles>,
        upcoming: &mut Upcoming,
    ) -> Result<ModelBlock<'s>> {
        let row_lanes = area.rows.start * self.lanes_per_row..area.rows.end * self.lanes_per_row;
        let sums = sums.reuse(block_size(row_lanes.len(), area.columns.len()))?;
        for steps in spans(self.length, RESIDUAL_STEPS_AT_ONCE) {
            let panels = |vectors, lanes| self.panels(vectors, lanes, &steps);
            let (rows, columns) = (panels(&self.w, &row_lanes), panels(&self.h, &area.columns));
            let earlier = Earlier::at_step(steps.start);
            if earlier == Earlier::AddedTo {
                context.check()?;
            }
            multiply_into(context.backend, rows, columns, sums, earlier, upcoming);
        }
        Ok(ModelBlock { values: sums.as_flattened(), area, lanes_per_row: self.lanes_per_row })
    }

    fn panels<'v>(
        &self,
        vectors: &'v [Doubles],
        lanes: &Range<usize>,
        steps: &Range<usize>,
    ) -> Panels<'v, Doubles> {
        Panels {
            vectors: &vectors[lanes.start / DOUBLES * self.length + steps.start..],
            stride: self.length,
            length: steps.len(),
            width: lanes.len(),
        }
    }
}

/// An area of `W @ H`. A complex row has its real parts, and then its imaginary parts negated.
struct ModelBlock<'a> {
    values: &'a [f64],
    area: &'a Area,
    lanes_per_row: usize,
}

impl ModelBlock<'_> {
    fn part(&self, row: usize, part: usize) -> &[f64] {
        let line = (row - self.area.rows.start) * self.lanes_per_row + part;
        let width = self.area.columns.len();
        &self.values[line * width.next_multiple_of(DOUBLES)..][..width]
    }

    fn real_row(&self, row: usize) -> &[f64] {
        self.part(row, 0)
    }

    fn value(&self, row: usize, column: usize) -> Complex64 {
        let at = column - self.area.columns.start;
        let imaginary = if self.lanes_per_row == 2 { -self.part(row, 1)[at] } else { 0.0 };
        Complex64::new(self.real_row(row)[at], imaginary)
    }

    /// How far a `row` is from the `data`, as a real stretch that has the same size. Its values
    /// are written to `distances`.
    fn distances_from<'s>(
        &self,
        data: DataMatrix,
        row: usize,
        distances: &'s mut Vec<f64>,
        weights: Option<&'s [f64]>,
    ) -> Stretch<'s> {
        let (columns, zeros) = (self.area.columns.clone(), &ZEROS[..self.area.columns.len()]);
        let negated_imaginary = if self.lanes_per_row == 2 { self.part(row, 1) } else { zeros };
        let model = self.real_row(row).iter().zip(negated_imaginary);
        let distance =
            |(x, (&re, &im)): (Complex64, (&f64, &f64))| modulus(x - Complex64::new(re, -im));
        distances.clear();
        if let DataMatrix::Dense(matrix) = data {
            with_view!(matrix, |view| {
                let values = view.slice_move(s![row, columns]);
                let values = (0..values.len()).map(|at| values[at].widen());
                distances.extend(values.zip(model).map(distance));
            });
        } else {
            let values = columns.map(|column| data.value(row, column));
            distances.extend(values.zip(model).map(distance));
        }
        Stretch { data: distances, model: zeros, weights }
    }
}

static ZEROS: [f64; RESIDUAL_BLOCK_COLUMNS] = [0.0; RESIDUAL_BLOCK_COLUMNS];

/// Like `norm`, which is many times slower as it guards every square against leaving the range.
#[inline]
fn modulus(value: Complex64) -> f64 {
    let square = value.norm_sqr();
    if SAFE_SQUARES.contains(&square) { square.sqrt() } else { value.norm() }
}

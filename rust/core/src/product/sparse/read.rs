//! Finding, checking, centring and measuring the non-zeros of a matrix.

use std::ops::Range;

use num_complex::Complex64;

use super::columns::{Entries, PIECE, SparseColumns};
use crate::error::{Error, Result};
use crate::input::{CscMatrix, Metric, Number, Numbers, with_view};
use crate::kernel::simd::{DOUBLES, Doubles, Floats, Simd, dispatch, set_bits};
use crate::product::band::{Band, lanes_from};
use crate::product::centring::{Centre, rank};
use crate::product::magnitude::times_power_of_two;
use crate::product::measure::{Measure, SAFE_SQUARES};
use crate::product::reader::Reader;
use crate::runtime::context::spans;
use crate::runtime::memory::{Buffer, collect, filled, reserve};
use crate::tuning::MOST_VALUES_MEASURED_SINGLY;

/// One column's non-zeros.
#[derive(Default)]
struct ReadColumn {
    rows: Vec<u32>,
    values: Vec<f64>,
}

impl ReadColumn {
    #[inline(always)]
    fn push(&mut self, row: usize, parts: &[f64]) -> Result<()> {
        reserve(&mut self.rows, 1)?;
        reserve(&mut self.values, 2)?;
        self.rows.push(row as u32);
        parts.iter().for_each(|&part| self.values.push(part));
        Ok(())
    }

    /// Takes the non-zeros of column number `at` of a `matrix`. It must be empty.
    #[inline]
    fn copy(&mut self, matrix: CscMatrix, at: usize, parts: usize) -> Result<()> {
        let span = matrix.starts()[at]..matrix.starts()[at + 1];
        append(&mut self.rows, &matrix.indices()[span.clone()])?;
        reserve(&mut self.values, span.len() * parts)?;
        let mut has_zeros = false;
        with_view!(matrix.values(), |view| {
            let values = span.map(|place| {
                let value = view[place].widen();
                has_zeros |= value == Complex64::ZERO;
                value
            });
            match parts {
                1 => self.values.extend(values.map(|value| value.re)),
                _ => self.values.extend(values.flat_map(|value| [value.re, value.im])),
            }
        });
        if has_zeros {
            self.drop_zeros(parts);
        }
        Ok(())
    }

    fn drop_zeros(&mut self, parts: usize) {
        let mut kept = 0;
        for at in 0..self.rows.len() {
            let value = at * parts..(at + 1) * parts;
            if self.values[value.clone()].iter().any(|&part| part != 0.0) {
                self.rows[kept] = self.rows[at];
                self.values.copy_within(value, kept * parts);
                kept += 1;
            }
        }
        self.rows.truncate(kept);
        self.values.truncate(kept * parts);
    }

    /// Stores its zeros too.
    fn fill(&mut self, rows: usize, parts: usize) -> Result<()> {
        let mut values = filled(0.0, rows * parts)?;
        for (&row, value) in self.rows.iter().zip(self.values.chunks(parts)) {
            values[row as usize * parts..][..parts].copy_from_slice(value);
        }
        *self = Self { rows: collect(0..rows as u32)?, values };
        Ok(())
    }
}

/// What is known of one column, besides its non-zeros.
#[derive(Clone, Copy)]
struct Described {
    measure: Measure,
    centre: Centre,
    /// What is still to be taken off every row.
    offset: Complex64,
}

/// Some adjacent columns that have been read.
#[derive(Default)]
struct Stretch {
    entries: Entries,
    measures: Vec<Measure>,
    centres: Vec<Centre>,
    offsets: Vec<Complex64>,
}

impl Stretch {
    /// With room for some `columns`, and for `stored` entries that have this many `parts`.
    fn with_room_for(columns: usize, stored: usize, parts: usize) -> Result<Self> {
        let mut stretch = Self::default();
        reserve(&mut stretch.entries.starts, columns + 1)?;
        reserve(&mut stretch.entries.indices, stored)?;
        reserve(&mut stretch.entries.values, stored * parts)?;
        reserve(&mut stretch.measures, columns)?;
        reserve(&mut stretch.centres, columns)?;
        reserve(&mut stretch.offsets, columns)?;
        stretch.entries.starts.push(0);
        Ok(stretch)
    }

    #[inline]
    fn push(&mut self, column: &ReadColumn, described: Described) -> Result<()> {
        append(&mut self.entries.indices, &column.rows)?;
        append(&mut self.entries.values, &column.values)?;
        self.entries.starts.push(self.entries.indices.len());
        self.measures.push(described.measure);
        self.centres.push(described.centre);
        self.offsets.push(described.offset);
        Ok(())
    }

    fn extend(&mut self, more: &Self) -> Result<()> {
        let first = self.entries.indices.len();
        self.entries.starts.extend(more.entries.starts[1..].iter().map(|start| first + start));
        self.measures.extend(&more.measures);
        self.centres.extend(&more.centres);
        self.offsets.extend(&more.offsets);
        append(&mut self.entries.indices, &more.entries.indices)?;
        append(&mut self.entries.values, &more.entries.values)
    }
}

/// `numbers` must be in memory, with fewer than 2³² rows and columns.
pub(in crate::product) fn read_non_zeros(
    reader: &Reader,
    numbers: Numbers,
    metric: Metric,
) -> Result<(SparseColumns, Vec<Measure>)> {
    let (rows, count) = numbers.dim();
    let room_for = |columns: &Range<usize>| {
        let stored = match numbers {
            Numbers::Sparse(matrix) => {
                matrix.starts()[columns.end].saturating_sub(matrix.starts()[columns.start])
            }
            _ => 0,
        };
        Stretch::with_room_for(columns.len(), stored, reader.layout.parts())
    };
    let mut all = room_for(&(0..count))?;
    let nanoseconds = 60.0 * count as f64
        + match numbers {
            Numbers::Sparse(matrix) => 3.0 * matrix.stored() as f64,
            _ => 0.5 * rows as f64 * count as f64,
        };
    let read = |(columns, panel): &mut ([ReadColumn; DOUBLES], _), span: Range<usize>| {
        let mut stretch = room_for(&span)?;
        for first in span.step_by(DOUBLES) {
            let columns = &mut columns[..DOUBLES.min(count - first)];
            find_non_zeros(reader, numbers, first, columns, panel)?;
            for (at, column) in (first..).zip(columns) {
                let described = finish(reader, metric, column, at)?;
                stretch.push(column, described)?;
            }
        }
        Ok(stretch)
    };
    // Each job takes about a tenth of a millisecond.
    let width = DOUBLES * (1e5 * count as f64 / nanoseconds / DOUBLES as f64).ceil() as usize;
    let mut status = Ok(());
    reader.context.for_work(nanoseconds).fold_in_order(spans(count, width), read, |stretch| {
        if status.is_ok() {
            status = all.extend(&stretch);
        }
    })?;
    status?;
    let Stretch { entries, measures, centres, offsets } = all;
    let complex = reader.layout.parts() == 2;
    Ok((SparseColumns { rows, complex, entries, offsets, centres }, measures))
}

#[inline]
fn append<T: Copy>(all: &mut Vec<T>, more: &[T]) -> Result<()> {
    reserve(all, more.len()).map(|()| all.extend_from_slice(more))
}

/// Fills up to eight `columns`, from number `first` on.
fn find_non_zeros(
    reader: &Reader,
    numbers: Numbers,
    first: usize,
    columns: &mut [ReadColumn],
    panel: &mut Buffer<Doubles>,
) -> Result<()> {
    let ((rows, count), parts) = (numbers.dim(), reader.layout.parts());
    for (at, column) in (first..).zip(&mut *columns) {
        column.rows.clear();
        column.values.clear();
        if let Numbers::Sparse(matrix) = numbers {
            column.copy(matrix, at, parts)?;
        }
    }
    let Numbers::Dense(_) = numbers else { return Ok(()) };
    let (band, backend) = (Band::new(numbers, 0..rows)?, reader.context.backend);
    for span in spans(rows, 512) {
        reader.context.check()?;
        let panel = panel.reuse(span.len() * parts)?;
        band.pack(backend, span.start, &lanes_from(first, count), reader.layout, panel);
        dispatch!(backend, |simd| {
            for (row, steps) in span.clone().zip(panel.chunks_exact(parts)) {
                let sizes = simd.doubles(steps[0]).abs() + simd.doubles(steps[parts - 1]).abs();
                for lane in set_bits(!simd.double(0.0).at_least(sizes) & ((1 << columns.len()) - 1))
                {
                    columns[lane].push(row, &[steps[0][lane], steps[parts - 1][lane]][..parts])?;
                }
            }
            Ok(())
        })?;
    }
    Ok(())
}

/// Turns column number `at` into what is stored.
fn finish(
    reader: &Reader,
    metric: Metric,
    column: &mut ReadColumn,
    at: usize,
) -> Result<Described> {
    let parts = reader.layout.parts();
    let rows = reader.length / parts;
    // Ranks need no scaling, which could merge a column's smallest values.
    let fitted = match metric {
        Metric::Spearman => reader.fit(&mut collect(column.values.iter().copied())?, at),
        _ => measure_short(&column.values).map_or_else(|| reader.fit(&mut column.values, at), Ok),
    };
    let measure = fitted.map_err(|error| match error {
        Error::NotFinite { place, row, column: at } => {
            Error::NotFinite { place, row: column.rows[row] as usize, column: at }
        }
        _ => error,
    })?;
    let mut centre = Centre { exponent: measure.exponent, ..Centre::default() };
    if metric == Metric::Cosine {
        return Ok(Described { measure, centre, offset: Complex64::ZERO });
    }
    let is_full = 2 * column.rows.len() > rows;
    if is_full {
        column.fill(rows, parts)?;
    }
    let (values, zeros) = (&mut column.values[..], (rows - column.rows.len()) as f64);
    if metric == Metric::Spearman {
        rank_beside_zeros(values, parts, zeros)?;
    }
    if is_full {
        let origin = [values[0], if parts == 2 { values[1] } else { 0.0 }];
        values.iter_mut().zip(origin[..parts].iter().cycle()).for_each(|(x, origin)| *x -= origin);
        centre.origin = Complex64::new(origin[0], origin[1]);
        let spread = values.iter().fold(0.0, |largest, x| x.abs().max(largest));
        if spread > 0.0 && spread * spread < SAFE_SQUARES.start {
            let exponent = centre.exponent_for(spread);
            let unit = times_power_of_two(1.0, -exponent);
            values.iter_mut().for_each(|x| *x *= unit);
            (centre.origin, centre.exponent) = (centre.origin * unit, centre.exponent + exponent);
        }
    }
    let (mut mean, mut squares) = ([0.0; 2], 0.0);
    for (part, mean) in mean[..parts].iter_mut().enumerate() {
        *mean = sum_of_part(values, part, parts, |x| x) / rows as f64;
        squares += sum_of_part(values, part, parts, |x| (x - *mean).powi(2)) + zeros * mean.powi(2);
        if is_full {
            values[part..].iter_mut().step_by(parts).for_each(|x| *x -= *mean);
        }
    }
    centre.mean = Complex64::new(mean[0], mean[1]);
    let scale = if squares > 0.0 { squares.sqrt().recip() } else { 0.0 };
    let offset = if is_full { Complex64::ZERO } else { centre.mean };
    Ok(Described { measure: Measure { scale, ..measure }, centre, offset })
}

/// The measure of a few ordinary `values`, for which vectors would take longer to set up than they
/// save. It is `None` for any others.
#[inline]
fn measure_short(values: &[f64]) -> Option<Measure> {
    if values.len() > MOST_VALUES_MEASURED_SINGLY {
        return None;
    }
    let squares: f64 = values.iter().map(|x| x * x).sum();
    let norm = SAFE_SQUARES.contains(&squares).then(|| squares.sqrt())?;
    Some(Measure { scale: norm.recip(), norm, ..Measure::default() })
}

fn sum_of_part(values: &[f64], part: usize, parts: usize, term: impl Fn(f64) -> f64) -> f64 {
    let of_piece =
        |piece: &[f64]| piece[part..].iter().step_by(parts).map(|&x| term(x)).sum::<f64>();
    values.chunks(PIECE / 4).map(of_piece).sum()
}

/// Replaces `values` by their ranks among themselves and this many `zeros`, moved so that those of
/// the zeros would be zero.
fn rank_beside_zeros(values: &mut [f64], parts: usize, zeros: f64) -> Result<()> {
    let signs = collect(values.iter().step_by(parts).map(|x| x.signum()))?;
    let of_zeros = if zeros > 0.0 { -signs.iter().sum::<f64>() } else { 0.0 };
    rank(values, parts, &mut Vec::new())?;
    values.iter_mut().step_by(parts).zip(signs).for_each(|(x, sign)| *x += sign * zeros - of_zeros);
    Ok(())
}

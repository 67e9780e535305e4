//! Finding, checking, centring and measuring the non-zeros of a matrix.

use num_complex::Complex64;

use super::columns::{Entries, PIECE, SparseColumns};
use crate::error::{Error, Result};
use crate::input::{Metric, Numbers};
use crate::kernel::simd::{DOUBLES, Doubles, Floats, Simd, dispatch, set_bits};
use crate::product::band::{Band, lanes_from};
use crate::product::centring::{Centre, rank};
use crate::product::magnitude::times_power_of_two;
use crate::product::measure::{Measure, SAFE_SQUARES};
use crate::product::reader::Reader;
use crate::runtime::context::spans;
use crate::runtime::memory::{Buffer, collect, filled, reserve};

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
struct Stretch {
    entries: Entries,
    columns: Vec<Described>,
}

impl Stretch {
    fn with_room_for(columns: usize) -> Result<Self> {
        let mut stretch = Self { entries: Entries::default(), columns: Vec::new() };
        reserve(&mut stretch.entries.starts, columns + 1)?;
        reserve(&mut stretch.columns, columns)?;
        stretch.entries.starts.push(0);
        Ok(stretch)
    }

    fn push(&mut self, column: &ReadColumn, described: Described) -> Result<()> {
        append(&mut self.entries.indices, &column.rows)?;
        append(&mut self.entries.values, &column.values)?;
        self.entries.starts.push(self.entries.indices.len());
        self.columns.push(described);
        Ok(())
    }

    fn extend(&mut self, more: &Self) -> Result<()> {
        let first = self.entries.indices.len();
        self.entries.starts.extend(more.entries.starts[1..].iter().map(|start| first + start));
        self.columns.extend(&more.columns);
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
    let mut all = Stretch::with_room_for(count)?;
    let mut nanoseconds = 60.0 * count as f64;
    if let Numbers::Sparse(matrix) = numbers {
        reserve(&mut all.entries.indices, matrix.stored())?;
        reserve(&mut all.entries.values, matrix.stored() * reader.layout.parts())?;
        nanoseconds += 5.0 * matrix.stored() as f64;
    } else {
        nanoseconds += 0.5 * rows as f64 * count as f64;
    }
    let read = |(columns, panel): &mut ([ReadColumn; DOUBLES], _), span: std::ops::Range<usize>| {
        let mut stretch = Stretch::with_room_for(span.len())?;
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
    let columns = SparseColumns {
        rows,
        complex: reader.layout.parts() == 2,
        entries: all.entries,
        offsets: collect(all.columns.iter().map(|column| column.offset))?,
        centres: collect(all.columns.iter().map(|column| column.centre))?,
    };
    Ok((columns, collect(all.columns.iter().map(|column| column.measure))?))
}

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
            for (row, value) in
                matrix.entries(at, 0..rows).filter(|(_, value)| *value != Complex64::ZERO)
            {
                column.push(row, &[value.re, value.im][..parts])?;
            }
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
        _ => reader.fit(&mut column.values, at),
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

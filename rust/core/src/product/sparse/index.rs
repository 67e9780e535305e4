//! An index of one sparse set's rows. It multiplies that set with one component of another at a time,
//! by Gustavson's method.

use super::columns::{Entries, PIECE};
use super::set::SparseSet;
use super::sums::{GROUP, RowSums};
use crate::error::Result;
use crate::kernel::simd::prefetch;
use crate::runtime::context::{Context, Stage};
use crate::runtime::memory::{collect, filled, reserve};

/// Rows lie anywhere in memory, so they are fetched this many entries ahead.
const AHEAD: usize = 6;

pub(super) struct RowIndex {
    complex: bool,
    /// The non-zeros of the set's unit columns, row by row.
    by_rows: Entries,
    /// The rows that those are, if most rows are empty.
    used: Option<Vec<u32>>,
    /// For each group of components, their [shifts](SparseSet::shift).
    pub shifts: Vec<[[f64; GROUP]; 2]>,
}

impl RowIndex {
    pub fn new(context: Context, set: &SparseSet) -> Result<Self> {
        context.note(Stage::Sparse);
        let (other, groups) = (&set.columns, set.count().div_ceil(GROUP));
        let mut used = None;
        if other.rows > 4 * other.entries.indices.len() {
            let rows = used.insert(collect(other.entries.indices.iter().copied())?);
            rows.sort_unstable();
            rows.dedup();
        }
        let mut shifts = filled([[0.0; GROUP]; 2], groups)?;
        for at in 0..set.count() {
            let ([re, im], shift) = (&mut shifts[at / GROUP], set.shift(at));
            (re[at % GROUP], im[at % GROUP]) = (shift.re, shift.im);
        }
        let by_rows = transposed(context, set, used.as_deref())?;
        Ok(Self { complex: set.complex, by_rows, used, shifts })
    }

    pub fn groups(&self) -> usize {
        self.shifts.len()
    }

    /// About how long one core takes over one component of the `other` set.
    pub fn nanoseconds_for(&self, other: &SparseSet) -> f64 {
        let per_row = self.by_rows.indices.len() as f64 / self.by_rows.starts.len() as f64;
        100.0 + other.columns.mean_length() * (10.0 + 2.0 * per_row)
    }

    /// Where the set's entries in a row lie.
    #[inline(always)]
    fn span(&self, row: u32) -> std::ops::Range<usize> {
        match &self.used {
            Some(used) => used.binary_search(&row).map_or(0..0, |at| self.by_rows.span(at)),
            None => self.by_rows.span(row as usize),
        }
    }

    /// Adds to `sums` the products of this `component` of the `other` set.
    pub fn multiply(
        &self,
        context: Context,
        other: &SparseSet,
        component: usize,
        sums: &mut RowSums,
    ) -> Result<()> {
        let (entries, parts) = (&other.columns.entries, 1 + usize::from(self.complex));
        let span = entries.span(component);
        for (done, place) in span.clone().enumerate() {
            if done % PIECE == 0 && done > 0 {
                context.check()?;
                sums.set_aside()?;
            }
            // This looks past the end of the component, as the next one usually follows.
            self.fetch_after(&entries.indices[place..]);
            let row = self.span(entries.indices[place]);
            let values = &self.by_rows.values[row.start * parts..row.end * parts];
            sums.add(entries.value(place, self.complex), &self.by_rows.indices[row], values)?;
        }
        if span.len() > PIECE {
            sums.add_up_pieces()?;
        }
        Ok(())
    }

    #[inline(always)]
    fn fetch_after(&self, rows: &[u32]) {
        if self.used.is_some() {
            return;
        }
        rows.get(2 * AHEAD).inspect(|&&row| prefetch(&self.by_rows.starts[row as usize]));
        let Some(span) = rows.get(AHEAD).map(|&row| self.span(row)) else { return };
        let (indices, parts) = (&self.by_rows.indices, 1 + usize::from(self.complex));
        fetch_start(&indices[span.clone()]);
        fetch_start(&self.by_rows.values[span.start * parts..span.end * parts]);
    }
}

/// Starts to fetch the first entries of a row, with no loop whose end the CPU would have to guess.
#[inline(always)]
fn fetch_start<T>(row: &[T]) {
    let Some(last) = row.len().checked_sub(1) else { return };
    for at in (0..=32).step_by(64 / size_of::<T>()) {
        prefetch(&row[at.min(last)]);
    }
}

/// The entries of a set's unit columns row by row: all rows, or those that are `used`.
fn transposed(context: Context, set: &SparseSet, used: Option<&[u32]>) -> Result<Entries> {
    let columns = &set.columns;
    let (entries, parts) = (&columns.entries, 1 + usize::from(columns.complex));
    let place = |row: u32| {
        used.map_or(row as usize, |used| used.partition_point(|&used_row| used_row < row))
    };
    let mut starts = filled(0, used.map_or(columns.rows, <[u32]>::len) + 1)?;
    for rows in entries.indices.chunks(1 << 20) {
        context.check()?;
        rows.iter().for_each(|&row| starts[place(row) + 1] += 1);
    }
    (1..starts.len()).for_each(|at| starts[at] += starts[at - 1]);
    let (mut indices, mut values) =
        (filled(0, entries.indices.len())?, filled(0.0, entries.values.len())?);

    // Each job fills a stretch of rows that stays in cache, unless finding it in every column
    // would take longer.
    let count = columns.offsets.len();
    let size = (16 * count).max(1 << 16);
    let (mut jobs, mut rest, mut first) = (Vec::new(), (&mut indices[..], &mut values[..]), 0);
    while first + 1 < starts.len() {
        let end = starts.partition_point(|&start| start <= starts[first] + size).max(first + 2) - 1;
        let length = starts[end] - starts[first];
        let (job_indices, job_values) =
            (rest.0.split_off_mut(..length), rest.1.split_off_mut(..length * parts));
        reserve(&mut jobs, 1)?;
        jobs.push((first..end, job_indices.zip(job_values).expect("the lengths add up")));
        first = end;
    }
    let context = context.for_work(5.0 * entries.indices.len() as f64);
    context.for_each(jobs.into_iter(), |(): &mut (), (rows, (indices, values))| {
        let mut next =
            collect(starts[rows.clone()].iter().map(|start| start - starts[rows.start]))?;
        let [top, bottom] =
            [rows.start, rows.end - 1].map(|at| used.map_or(at as u32, |used| used[at]));
        for (column, measure) in set.measures(0).iter().enumerate() {
            let span = entries.span(column);
            let skipped = entries.indices[span.clone()].partition_point(|&row| row < top);
            for at in span.skip(skipped).take_while(|&at| entries.indices[at] <= bottom) {
                let slot = &mut next[place(entries.indices[at]) - rows.start];
                indices[*slot] = column as u32;
                (0..parts).for_each(|part| {
                    values[*slot * parts + part] = entries.values[at * parts + part] * measure.scale
                });
                *slot += 1;
            }
        }
        Ok(())
    })?;
    Ok(Entries { starts, indices, values })
}

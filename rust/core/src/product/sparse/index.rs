//! An index of one sparse set's rows. It multiplies that set with one component of another at a time,
//! by Gustavson's method.

use std::ops::Range;

use num_complex::Complex64;

use super::columns::PIECE;
use super::set::SparseSet;
use super::sums::{GROUP, Layout, RowSums};
use crate::error::Result;
use crate::kernel::simd::prefetch;
use crate::runtime::context::{Context, Stage};
use crate::runtime::memory::{Buffer, collect, filled, reserve};
use crate::tuning;

/// Rows lie anywhere in memory, so they are fetched this many entries ahead.
const AHEAD: usize = 8;

pub(super) struct RowIndex {
    complex: bool,
    /// The rows that are indexed, if most are empty. Otherwise all are.
    used: Option<Vec<u32>>,
    /// Where the entries of each of those rows start, and where those of the last one end.
    starts: Vec<usize>,
    /// The component of each entry. They ascend within a row.
    components: Buffer<u32>,
    /// The entries of the set's unit columns. There are two numbers for each, if they are complex.
    values: Buffer<f64>,
    /// The real and the imaginary parts of the components' [shifts](SparseSet::shift), in groups.
    pub shifts: [Vec<[f64; GROUP]>; 2],
}

impl RowIndex {
    pub fn new(context: Context, set: &SparseSet) -> Result<Self> {
        context.note(Stage::Sparse);
        let (entries, groups) = (&set.columns.entries, set.count().div_ceil(GROUP));
        let mut used = None;
        if set.columns.rows > 4 * entries.indices.len() {
            let rows = used.insert(collect(entries.indices.iter().copied())?);
            rows.sort_unstable();
            rows.dedup();
        }
        let mut re = filled([0.0; GROUP], groups)?;
        let mut im = filled([0.0; GROUP], if set.complex { groups } else { 0 })?;
        for at in 0..set.count() {
            let shift = set.shift(at);
            re.as_flattened_mut()[at] = shift.re;
            if set.complex {
                im.as_flattened_mut()[at] = shift.im;
            }
        }
        let mut index = Self {
            complex: set.complex,
            starts: row_starts(context, set, used.as_deref())?,
            used,
            components: Buffer::new(entries.indices.len(), 1)?,
            values: Buffer::new(entries.values.len(), 1)?,
            shifts: [re, im],
        };
        index.fill(context, set)?;
        Ok(index)
    }

    /// Writes the entries of the `set`, row by row.
    fn fill(&mut self, context: Context, set: &SparseSet) -> Result<()> {
        let (entries, parts) = (&set.columns.entries, 1 + usize::from(self.complex));
        let (starts, used, stored) = (&self.starts, self.used.as_deref(), entries.indices.len());
        let context = context.for_work(5.0 * stored as f64);
        // Each job fills a stretch of rows that stays in cache, unless finding it in every column
        // would take longer.
        let size = (16 * set.count()).max(1 << 16).min(stored / context.pieces_to_fill(1) + 1);
        let size = stored.div_ceil(stored.div_ceil(size).max(1));
        let (mut components, mut values) = (&mut self.components[..], &mut self.values[..]);
        let (mut jobs, mut first) = (Vec::new(), 0);
        while first + 1 < starts.len() {
            let end = starts.partition_point(|&start| start <= starts[first] + size);
            let end = end.min(starts.len() - 1);
            let length = starts[end] - starts[first];
            let room =
                components.split_off_mut(..length).zip(values.split_off_mut(..length * parts));
            reserve(&mut jobs, 1)?;
            jobs.push((first..end, room.expect("the lengths add up")));
            first = end;
        }
        context.for_each(jobs.into_iter(), |(): &mut (), (rows, (components, values))| {
            let mut next =
                collect(starts[rows.clone()].iter().map(|start| start - starts[rows.start]))?;
            let [top, bottom] =
                [rows.start, rows.end - 1].map(|at| used.map_or(at as u32, |used| used[at]));
            for (column, measure) in set.measures(0).iter().enumerate() {
                let (its_rows, its_values) = set.columns.stored(column);
                let mut at = its_rows.partition_point(|&row| row < top);
                while let Some(&row) = its_rows.get(at).filter(|&&row| row <= bottom) {
                    let slot = &mut next[place_among(used, row) - rows.start];
                    components[*slot] = column as u32;
                    values[*slot * parts] = its_values[at * parts] * measure.scale;
                    if parts == 2 {
                        values[*slot * 2 + 1] = its_values[at * 2 + 1] * measure.scale;
                    }
                    *slot += 1;
                    at += 1;
                }
            }
            Ok(())
        })
    }

    pub fn groups(&self) -> usize {
        self.shifts[0].len()
    }

    #[inline(always)]
    pub fn shift(&self, component: usize) -> Complex64 {
        let part = |part: usize| self.shifts[part].as_flattened()[component];
        Complex64::new(part(0), if self.complex { part(1) } else { 0.0 })
    }

    /// About how long one core takes over one component of the `other` set.
    pub fn nanoseconds_for(&self, other: &SparseSet) -> f64 {
        let per_row = self.components.len() as f64 / self.starts.len() as f64;
        300.0 + other.columns.mean_length() * (10.0 + 2.0 * per_row)
    }

    /// Where the set's entries in a row lie.
    #[inline(always)]
    fn span(&self, row: u32) -> Range<usize> {
        let place = match &self.used {
            Some(used) => used.binary_search(&row).ok(),
            None => Some(row as usize),
        };
        place.map_or(0..0, |place| self.starts[place]..self.starts[place + 1])
    }

    /// Makes `sums` those of this `component` of the `other` set. `spans` is working memory.
    pub fn multiply(
        &self,
        context: Context,
        other: &SparseSet,
        component: usize,
        spans: &mut Vec<Range<usize>>,
        sums: &mut RowSums,
    ) -> Result<()> {
        let (entries, parts) = (&other.columns.entries, 1 + usize::from(self.complex));
        let places = entries.span(component);
        spans.clear();
        reserve(spans, places.len())?;
        spans.extend(entries.indices[places.clone()].iter().map(|&row| self.span(row)));
        let products: usize = spans.iter().map(|span| span.end - span.start).sum();
        let pays = tuning::listing_sums_pays(products, self.groups() * GROUP);
        let layout =
            if context.choose(Stage::Touched, pays) { Layout::Listed } else { Layout::Full };
        sums.start(self.groups(), self.complex, layout)?;

        let (components, values) = (&self.components[..], &self.values[..]);
        for (done, (place, span)) in places.zip(spans.iter()).enumerate() {
            if done % PIECE == 0 && done > 0 {
                context.check()?;
                sums.set_aside()?;
            }
            // This looks past the end of the component, as the next one usually follows.
            if let (None, Some(&[near, .., far])) =
                (&self.used, entries.indices.get(place + AHEAD..place + 4 * AHEAD))
            {
                prefetch(&self.starts[far as usize]);
                let near = self.span(near);
                fetch_start(&components[near.clone()]);
                fetch_start(&values[near.start * parts..near.end * parts]);
            }
            let row = &values[span.start * parts..span.end * parts];
            sums.add(entries.value(place, self.complex), &components[span.clone()], row);
        }
        if spans.len() > PIECE {
            sums.add_up_pieces()?;
        }
        Ok(())
    }
}

/// Starts to fetch the first entries of a row, with no loop whose end the CPU would have to guess.
#[inline(always)]
fn fetch_start<T>(row: &[T]) {
    const ENTRIES: usize = 32;
    const CACHE_LINE: usize = 64;
    let Some(last) = row.len().checked_sub(1) else { return };
    let per_line = CACHE_LINE / size_of::<T>();
    for line in 0..ENTRIES / per_line + 1 {
        prefetch(&row[last.min(line * per_line)]);
    }
}

/// The place of a `row` among those that are `used`, or among all.
#[inline(always)]
fn place_among(used: Option<&[u32]>, row: u32) -> usize {
    used.map_or(row as usize, |used| used.partition_point(|&used_row| used_row < row))
}

/// Where the entries of each row of a `set` start: all rows, or those that are `used`.
fn row_starts(context: Context, set: &SparseSet, used: Option<&[u32]>) -> Result<Vec<usize>> {
    let mut starts = filled(0, used.map_or(set.columns.rows, <[u32]>::len) + 1)?;
    for rows in set.columns.entries.indices.chunks(1 << 20) {
        context.check()?;
        rows.iter().for_each(|&row| starts[place_among(used, row) + 1] += 1);
    }
    let mut total = 0;
    for start in &mut starts {
        total += *start;
        *start = total;
    }
    Ok(starts)
}

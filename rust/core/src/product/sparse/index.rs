//! An index of one sparse set's rows. It multiplies that set with one component of another at a time,
//! by Gustavson's method.

use num_complex::Complex64;

use super::columns::{Entries, PIECE};
use super::set::SparseSet;
use crate::error::Result;
use crate::kernel::prefetch::fetch;
use crate::kernel::simd::{DOUBLES, Floats, Simd, Vector, largest, prefetch};
use crate::product::similarity::Sign;
use crate::runtime::context::{Context, Stage};
use crate::runtime::memory::{collect, filled, reserve};

/// The components of the indexed set are taken in groups of this many.
pub(super) const GROUP: usize = 32;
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

/// The products of one component with all of the other set. A thread reuses it.
#[derive(Default)]
pub(super) struct RowSums {
    /// The real parts, and then any imaginary ones.
    values: [Vec<f64>; 2],
    /// The sums of the earlier pieces of a long component.
    earlier: [Vec<f64>; 2],
    /// The groups in which a sum may not be zero, in ascending order.
    pub touched: Vec<usize>,
    is_touched: Vec<bool>,
    scale: f64,
    pub shift: Complex64,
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

    /// Makes `sums` those of this `component` of the `other` set.
    pub fn multiply(
        &self,
        context: Context,
        other: &SparseSet,
        component: usize,
        sums: &mut RowSums,
    ) -> Result<()> {
        let (columns, groups) = (&other.columns, self.groups());
        let (span, parts) = (columns.entries.span(component), 1 + usize::from(self.complex));
        sums.clear(groups, parts)?;
        sums.scale = other.measures(0)[component].scale;
        sums.shift = other.shift(component);
        let rows = &columns.entries.indices[span.clone()];
        for (at, &row) in rows.iter().enumerate() {
            if at % PIECE == 0 && at > 0 {
                context.check()?;
                sums.set_aside(parts)?;
            }
            self.fetch_after(&rows[at..]);
            let (value, theirs) =
                (columns.entries.value(span.start + at, self.complex), self.span(row));
            let indices = &self.by_rows.indices[theirs.clone()];
            let values = &self.by_rows.values[theirs.start * parts..theirs.end * parts];
            sums.touch(indices);
            let [re, im] = &mut sums.values;
            if self.complex {
                for (&column, &[x, y]) in indices.iter().zip(values.as_chunks().0) {
                    re[column as usize] += value.re * x + value.im * y;
                    im[column as usize] += value.re * y - value.im * x;
                }
            } else {
                let re = &mut re[..];
                indices
                    .iter()
                    .zip(values)
                    .for_each(|(&column, x)| re[column as usize] += value.re * x);
            }
        }
        if rows.len() > PIECE {
            sums.set_aside(parts)?;
            std::mem::swap(&mut sums.values, &mut sums.earlier);
        }
        sums.touched.sort_unstable();
        Ok(())
    }

    #[inline(always)]
    fn fetch_after(&self, rows: &[u32]) {
        if self.used.is_none() {
            rows.get(2 * AHEAD).inspect(|&&row| prefetch(&self.by_rows.starts[row as usize]));
            if let Some(span) = rows.get(AHEAD).map(|&row| self.span(row)) {
                let span = span.start..span.end.min(span.start + 48);
                fetch(&self.by_rows.indices[span.clone()]);
                fetch(
                    &self.by_rows.values[span.start << usize::from(self.complex)..][..span.len()],
                );
            }
        }
    }

    /// The real and the imaginary parts of the correlations with one group.
    #[inline(always)]
    pub fn correlations(&self, sums: &RowSums, group: usize) -> [[f64; GROUP]; 2] {
        let ([x, y], shift) = (&self.shifts[group], sums.shift);
        let mut out = [[0.0; GROUP]; 2];
        let re: &[f64; GROUP] = &sums.values[0].as_chunks().0[group];
        for at in 0..GROUP {
            out[0][at] = re[at] * sums.scale - shift.re * x[at];
        }
        if self.complex {
            let im: &[f64; GROUP] = &sums.values[1].as_chunks().0[group];
            for at in 0..GROUP {
                out[0][at] -= shift.im * y[at];
                out[1][at] = im[at] * sums.scale - (shift.re * y[at] - shift.im * x[at]);
            }
        }
        out
    }

    /// The largest similarity that a component of one group would have if there were no shifts, or
    /// zero if that is more. It reads only the sums, and so is much quicker than the correlations.
    #[inline(always)]
    pub fn largest_unshifted<S: Simd>(
        &self,
        simd: S,
        sums: &RowSums,
        group: usize,
        sign: Sign,
    ) -> f64 {
        let (scale, mut highest) = (simd.double(sums.scale), simd.double(0.0));
        let panels = |part: usize| sums.values[part][group * GROUP..][..GROUP].as_chunks().0;
        for panel in 0..GROUP / DOUBLES {
            let re = simd.doubles(panels(0)[panel]) * scale;
            highest = highest.max(match sign {
                Sign::Kept => re,
                Sign::Ignored if self.complex => {
                    let im = simd.doubles(panels(1)[panel]) * scale;
                    (re * re + im * im).sqrt()
                }
                Sign::Ignored => re.abs(),
            });
        }
        largest(highest.lanes())
    }
}

impl RowSums {
    fn clear(&mut self, groups: usize, parts: usize) -> Result<()> {
        if self.is_touched.is_empty() {
            self.is_touched = filled(false, groups)?;
            reserve(&mut self.touched, groups)?;
            for values in &mut self.values[..parts] {
                *values = filled(0.0, groups * GROUP)?;
            }
        }
        if self.touched.len() == groups {
            self.touched.clear();
            self.is_touched.fill(false);
            self.values[..parts].iter_mut().for_each(|sums| sums.fill(0.0));
        }
        for group in self.touched.drain(..) {
            self.is_touched[group] = false;
            self.values[..parts]
                .iter_mut()
                .for_each(|sums| sums[group * GROUP..][..GROUP].fill(0.0));
        }
        Ok(())
    }

    #[inline(always)]
    fn touch(&mut self, components: &[u32]) {
        let groups = self.is_touched.len();
        if self.touched.len() == groups {
            return;
        }
        for group in components.iter().map(|&at| at as usize / GROUP) {
            if !std::mem::replace(&mut self.is_touched[group], true) {
                self.touched.push(group);
            }
        }
        // From here on, looking at every group is quicker than keeping track.
        if 4 * self.touched.len() > groups {
            self.touched.clear();
            self.touched.extend(0..groups);
        }
    }

    /// Moves the sums so far into the earlier ones.
    fn set_aside(&mut self, parts: usize) -> Result<()> {
        for (values, earlier) in self.values[..parts].iter_mut().zip(&mut self.earlier) {
            if earlier.is_empty() {
                *earlier = filled(0.0, values.len())?;
            }
            let (values, earlier) =
                (values.as_chunks_mut::<GROUP>().0, earlier.as_chunks_mut::<GROUP>().0);
            for &group in &self.touched {
                let latest = std::mem::take(&mut values[group]);
                earlier[group].iter_mut().zip(latest).for_each(|(sum, more)| *sum += more);
            }
        }
        Ok(())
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

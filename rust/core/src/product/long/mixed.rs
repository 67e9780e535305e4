//! The product of a sparse set with a dense one, both real and both long.
//!
//! Each non-zero adds a multiple of one dense row to its column's sums. The sparse side's means can
//! be left out, as the dense columns are then centred, and add up to zero.

use std::array::from_fn;
use std::ops::Range;

use super::columns::{CentredBand, MOST_PANELS};
use super::set::LongSet;
use crate::error::Result;
use crate::kernel::simd::{DOUBLES, Doubles, Floats, Simd, Vector, dispatch};
use crate::product::band::lanes_from;
use crate::product::measure::Measure;
use crate::product::set::Set;
use crate::product::sparse::columns::{PIECE, SparseColumns};
use crate::runtime::context::{Context, Stage, spans};
use crate::runtime::memory::{Buffer, collect, filled, reserve};

/// The dense columns are taken in groups of this many panels, whose sums stay in registers.
const PANELS: usize = MOST_PANELS;
const GROUP: usize = PANELS * DOUBLES;

type GroupSums = [Doubles; PANELS];

pub(super) struct MixedProduct<'a> {
    /// For each group of dense columns in turn, the sums of every sparse column.
    sums: Buffer<GroupSums>,
    sparse_measures: &'a [Measure],
    are_rows_sparse: bool,
}

impl<'a> MixedProduct<'a> {
    /// The product of these rows and columns, or `None` unless one side has kept its non-zeros.
    pub fn of(context: Context, [rows, columns]: [&'a LongSet; 2]) -> Result<Option<Self>> {
        let are_rows_sparse = rows.non_zeros.is_some();
        let (sparse, dense) = if are_rows_sparse { (rows, columns) } else { (columns, rows) };
        let Some(non_zeros) = &sparse.non_zeros else { return Ok(None) };
        context.note(Stage::Mixed);
        let (count, groups) = (sparse.count(), dense.count().div_ceil(GROUP));
        let (mut sums, mut entries) = (Buffer::new(groups, count)?, BandEntries::new(count)?);
        sums.fill([[0.0; DOUBLES]; PANELS]);
        // Every job packs its group, so the sparse columns are split only if groups are few.
        let width = count.div_ceil(context.pieces_to_fill(groups));
        for rows in dense.columns.spans() {
            entries.take(non_zeros, rows.clone())?;
            let band = dense.columns.band(rows.clone())?;
            let jobs = sums.chunks_mut(count).enumerate().flat_map(|(group, sums)| {
                spans(count, width).zip(sums.chunks_mut(width)).map(move |piece| (group, piece))
            });
            let work = groups * (GROUP * rows.len() + 3 * entries.values.len() + count);
            context.for_work(work as f64).for_each(
                collect(jobs)?.into_iter(),
                |panels: &mut Buffer<Doubles>, (group, (columns, sums))| {
                    let panels = panels.reuse(PANELS * rows.len())?;
                    pack(context, &band, dense, group, panels);
                    for (span, sums) in spans(columns.len(), 256).zip(sums.chunks_mut(256)) {
                        context.check()?;
                        let first = columns.start + span.start;
                        dispatch!(context.backend, |simd| entries.add(simd, first, panels, sums));
                    }
                    Ok(())
                },
            )?;
            context.report(rows.end, dense.length())?;
        }
        Ok(Some(Self { sums, sparse_measures: sparse.measures(0), are_rows_sparse }))
    }

    #[inline(always)]
    pub fn correlation(&self, row: usize, column: usize) -> f64 {
        let (sparse, dense) = if self.are_rows_sparse { (row, column) } else { (column, row) };
        let sums = self.sums[dense / GROUP * self.sparse_measures.len() + sparse].as_flattened();
        sums[dense % GROUP] * self.sparse_measures[sparse].scale
    }
}

fn pack(context: Context, band: &CentredBand, set: &Set, group: usize, panels: &mut [Doubles]) {
    let lanes: [_; PANELS] = from_fn(|at| lanes_from(group * GROUP + at * DOUBLES, set.count()));
    band.pack(context.backend, 0, &lanes, |at| set.measures(0)[at].scale, panels);
}

/// The non-zeros of one band, side by side, as every group reads them all.
struct BandEntries {
    /// Each with its row in the band.
    values: Vec<(usize, f64)>,
    starts: Vec<usize>,
    /// How many of each column's entries the bands so far have had.
    taken: Vec<usize>,
}

impl BandEntries {
    fn new(count: usize) -> Result<Self> {
        Ok(Self { values: Vec::new(), starts: filled(0, count + 1)?, taken: filled(0, count)? })
    }

    /// Moves on to the next band, which has these `rows`.
    fn take(&mut self, columns: &SparseColumns, rows: Range<usize>) -> Result<()> {
        self.values.clear();
        for (column, taken) in self.taken.iter_mut().enumerate() {
            let (indices, values) = columns.stored(column);
            let is_inside = |&&row: &&u32| (row as usize) < rows.end;
            let span = *taken..*taken + indices[*taken..].iter().take_while(is_inside).count();
            *taken = span.end;
            reserve(&mut self.values, span.len())?;
            self.values.extend(span.map(|at| (indices[at] as usize - rows.start, values[at])));
            self.starts[column + 1] = self.values.len();
        }
        Ok(())
    }

    /// Adds to `sums` the products of the columns from `first` on with the `panels`.
    #[inline(always)]
    fn add<S: Simd>(&self, simd: S, first: usize, panels: &[Doubles], sums: &mut [GroupSums]) {
        let height = panels.len() / PANELS;
        for (ends, sums) in self.starts[first..].windows(2).zip(sums) {
            for piece in self.values[ends[0]..ends[1]].chunks(PIECE) {
                let mut piece_sums = [simd.double(0.0); PANELS];
                for &(row, value) in piece {
                    for at in 0..PANELS {
                        let step = simd.doubles(panels[at * height + row]);
                        piece_sums[at] = step.mul_add(simd.double(value), piece_sums[at]);
                    }
                }
                for at in 0..PANELS {
                    sums[at] = (simd.doubles(sums[at]) + piece_sums[at]).lanes();
                }
            }
        }
    }
}

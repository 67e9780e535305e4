//! Lower bounds on whole rows of gaps, for a matching that does not store them.

use ndarray::{ArrayViewMut2, Axis};

use super::bound::Form;
use super::quantise::{MOST_LENGTH, Precision, Quantised, Role};
use super::rotation::Rotation;
use super::scan::{Scan, Tile, TileSink};
use crate::error::Result;
use crate::kernel::simd::{Backend, Floats, SINGLES, Simd, Vector, dispatch};
use crate::runtime::context::{Context, spans};
use crate::sets::set::SetPair;

/// The columns of one thread's job.
const JOB_WIDTH: usize = 24 * SINGLES;

/// The live columns, quantised once.
pub(crate) struct Floors<'a> {
    sets: SetPair<'a>,
    rotation: Rotation,
    columns: Quantised,
}

impl<'a> Floors<'a> {
    /// Whether bounds come much faster than the gaps themselves.
    pub fn pay_off(backend: Backend, sets: SetPair) -> bool {
        sets.rows.length() >= 24 && backend.rates().int16 > backend.rates().float64
    }

    /// `None` if these sets cannot be screened.
    pub fn new(context: Context, sets: SetPair<'a>) -> Result<Option<Self>> {
        if sets.rows.modes.len() > 1 || sets.rows.length() > MOST_LENGTH {
            return Ok(None);
        }
        let rotation = Rotation::new(context.backend, sets, &sets.rows.live, &sets.columns.live)?;
        // Bytes are twice as fast, but their margin makes lists many times longer.
        let source = (&sets.columns.modes[0], &sets.columns.live[..]);
        let columns = Quantised::new(context, &rotation, source, Precision::Int16, Role::Columns)?;
        Ok(Some(Self { sets, rotation, columns }))
    }

    /// Fills each row of `out` with bounds on the gaps of one of `rows` to the live columns.
    pub fn fill(
        &self,
        context: Context,
        rows: &[usize],
        mut out: ArrayViewMut2<f64>,
    ) -> Result<()> {
        let source = (&self.sets.rows.modes[0], rows);
        let quantised =
            Quantised::new(context, &self.rotation, source, Precision::Int16, Role::Rows)?;
        let form = Form::of(&self.rotation);
        let scan = Scan {
            likely_error: 1.0,
            form,
            rows: &quantised,
            columns: &self.columns,
            prefix: None,
            is_triangle: false,
            all_pairs: 1.0,
        };
        let work = (rows.len() + 16) as f64
            * out.ncols() as f64
            * (0.5 + self.rotation.length() as f64 / 160.0);
        let jobs = spans(out.ncols(), JOB_WIDTH).zip(out.axis_chunks_iter_mut(Axis(1), JOB_WIDTH));
        context.for_work(work).for_each(jobs, |(): &mut (), (components, mut out)| {
            let out = out.rows_mut().into_iter();
            let mut sink =
                FloorRows(out.map(|row| row.into_slice().expect("rows are contiguous")).collect());
            let block = scan.block(0..rows.len(), components);
            dispatch!(context.backend, |simd| block.multiply(simd, &mut sink));
            Ok(())
        })
    }
}

/// Where each row of a block has its bounds written.
struct FloorRows<'a>(Vec<&'a mut [f64]>);

impl TileSink for FloorRows<'_> {
    #[inline(always)]
    fn take<S: Simd, const LANES: usize>(&mut self, tile: Tile<S, LANES>) {
        for (at, out) in self.0.iter_mut().skip(tile.row).take(tile.rows()).enumerate() {
            let pairs = tile.intervals(at);
            let uppers = (pairs.centre + pairs.margin).min(tile.simd.single(0.0)).lanes();
            let (floors, out) =
                (uppers.map(|upper| -f64::from(upper)), &mut out[tile.panel * SINGLES..]);
            match out.first_chunk_mut() {
                Some(whole) => *whole = floors,
                None => out.copy_from_slice(&floors[..out.len()]),
            }
        }
    }
}

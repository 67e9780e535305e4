//! Lower bounds on whole rows of gaps, for a matching that does not store them.

use ndarray::{ArrayViewMut2, Axis};

use super::bound::{Form, intervals};
use super::frame::Frame;
use super::quantise::{MOST_DEPTH, Precision, Quantised, Role, Window};
use crate::context::{Context, spans};
use crate::correlate::Sides;
use crate::correlate::tile::Sink;
use crate::error::Result;
use crate::simd::{Backend, Floats, SINGLES, Simd, Vector, dispatch};

/// The columns of one thread's job.
const JOB_WIDTH: usize = 24 * SINGLES;

/// The live columns, quantised once.
pub(crate) struct Floors<'a> {
    sides: Sides<'a>,
    frame: Frame,
    columns: Quantised,
}

impl<'a> Floors<'a> {
    /// Whether bounds come much faster than the gaps themselves.
    pub fn pay_off(backend: Backend, sides: Sides) -> bool {
        sides.rows.depth() >= 24 && backend.rates().int16 > backend.rates().float64
    }

    /// `None` if these sets cannot be screened.
    pub fn new(context: Context, sides: Sides<'a>) -> Result<Option<Self>> {
        if sides.rows.modes.len() > 1 || sides.rows.depth() > MOST_DEPTH {
            return Ok(None);
        }
        let frame = Frame::new(context.backend, sides, &sides.rows.live, &sides.columns.live)?;
        // Bytes are twice as fast, but their margin makes lists many times longer.
        let source = (&sides.columns.modes[0], &sides.columns.live[..]);
        let columns = Quantised::new(context, &frame, source, Precision::Int16, Role::Columns)?;
        Ok(Some(Self { sides, frame, columns }))
    }

    /// Fills each row of `out` with bounds on the gaps of one of `rows` to the live columns.
    pub fn fill(
        &self,
        context: Context,
        rows: &[usize],
        mut out: ArrayViewMut2<f64>,
    ) -> Result<()> {
        let source = (&self.sides.rows.modes[0], rows);
        let quantised = Quantised::new(context, &self.frame, source, Precision::Int16, Role::Rows)?;
        let (form, left) = (Form::of(&self.frame), quantised.window(0..rows.len(), None));
        let work = (rows.len() + 16) as f64
            * out.ncols() as f64
            * (0.5 + self.frame.depth() as f64 / 160.0);
        let jobs = spans(out.ncols(), JOB_WIDTH).zip(out.axis_chunks_iter_mut(Axis(1), JOB_WIDTH));
        context.for_work(work).for_each(jobs, |(): &mut (), (lines, mut out)| {
            let right = self.columns.window(lines, None);
            let out = out
                .rows_mut()
                .into_iter()
                .map(|row| row.into_slice().expect("rows are contiguous"));
            let mut sink = Store { form, rows: left, columns: right, out: out.collect() };
            dispatch!(context.backend, |simd| left.multiply(simd, right, &mut sink));
            Ok(())
        })
    }
}

struct Store<'a> {
    form: Form,
    rows: Window<'a>,
    columns: Window<'a>,
    out: Vec<&'a mut [f64]>,
}

impl<S: Simd> Sink<S, S::I32> for Store<'_> {
    #[inline(always)]
    fn take<const ROWS: usize>(
        &mut self,
        simd: S,
        first: usize,
        panel: usize,
        sums: [S::I32; ROWS],
    ) {
        let (terms, lanes) = (self.rows.terms(first / SINGLES), self.form.lanes());
        for (at, out) in self.out.iter_mut().skip(first / lanes).take(ROWS / lanes).enumerate() {
            let row = (terms, first % SINGLES + at * lanes);
            let pairs =
                intervals(simd, self.form, row, self.columns.terms(panel), &sums[at * lanes..]);
            let uppers = (pairs.centre + pairs.margin).min(simd.single(0.0)).lanes();
            let (floors, out) =
                (uppers.map(|upper| -f64::from(upper)), &mut out[panel * SINGLES..]);
            match out.first_chunk_mut() {
                Some(whole) => *whole = floors,
                None => out.copy_from_slice(&floors[..out.len()]),
            }
        }
    }
}

//! [`Direct`] on each half of the first matrix, so that two threads can share a short product.

use ndarray::Axis;

use super::direct::Direct;
use crate::error::Result;
use crate::input::{Matrix, with_view};
use crate::kernel::simd::DOUBLES;
use crate::runtime::context::{Context, Stage, spans};
use crate::search::plan;
use crate::sets::best::{Best, Bests, Sign, TIE};

/// Working memory that a caller can keep.
#[derive(Default)]
pub(crate) struct Halves([Half; 2]);

#[derive(Default)]
struct Half {
    direct: Direct,
    bests: Bests,
    is_found: bool,
}

impl Halves {
    /// As [`Direct::search`].
    pub fn search(
        &mut self,
        context: Context,
        (a, b): (Matrix, Matrix),
        sign: Sign,
        bests: &mut Bests,
    ) -> Result<bool> {
        let ((length, count), others) = (a.dim(), b.dim().1);
        let nanoseconds = (count * others) as f64 * (length + 16) as f64 / 40.0;
        if !plan::splits_in_halves(context, a.dim(), nanoseconds) {
            return self.0[0].direct.search(context, (a, b), sign, bests);
        }
        context.note(Stage::Halves);
        let middle = count.div_ceil(2).next_multiple_of(DOUBLES);
        let parts = spans(count, middle);
        let halves = &mut self.0[..parts.len()];
        context.for_work(nanoseconds).for_each(
            halves.iter_mut().zip(parts),
            |(): &mut (), (half, columns)| {
                let part =
                    with_view!(a, |view| view.slice_axis_move(Axis(1), columns.into()).into());
                let context = context.with_threads(1);
                half.is_found = half.direct.search(context, (part, b), sign, &mut half.bests)?;
                Ok(())
            },
        )?;

        bests.rows.clear();
        bests.columns.clear();
        bests.columns.resize(others, Best::NONE);
        for half in &*halves {
            let found = bests.columns.iter_mut().zip(&half.bests.columns);
            for (best, &other) in found.filter(|(_, other)| other.is_some()) {
                best.offer_within(Best { partner: bests.rows.len() + other.partner, ..other }, TIE);
            }
            bests.rows.extend(&half.bests.rows);
        }
        Ok(halves.iter().all(|half| half.is_found))
    }
}

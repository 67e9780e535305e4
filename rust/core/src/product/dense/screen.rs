//! Screened sweeps over contiguous columns.

use super::pair::DensePair;
use crate::error::Result;
use crate::product::reduction::{Order, Sweep};
use crate::product::schedule::{Cuts, for_each_block, shuffled_if_spread};
use crate::product::screen::blocks::BlockShape;
use crate::product::screen::bound::Form;
use crate::product::screen::precision::Precision;
use crate::product::screen::quantise::Quantised;
use crate::product::screen::reduction::{IntervalBlock, ScreenedReduction};
use crate::product::screen::rotation::Rotation;
use crate::product::screen::sample::sample_first;
use crate::product::screen::scan::Scan;
use crate::product::side::Side;
use crate::runtime::context::Context;
use crate::tuning::LEAST_COMPONENTS_TO_FREE_SCREEN;

/// What one screened sweep leaves for the next.
pub(super) struct DenseScreen {
    rotation: Rotation,
    /// Each side, once a sweep has needed all of it.
    whole: [Option<Quantised>; 2],
}

impl DenseScreen {
    pub fn new(context: Context, sets: DensePair) -> Result<Self> {
        let samples = [sample_first(&sets.rows.live)?, sample_first(&sets.columns.live)?];
        let samples = [&samples[0][..], &samples[1][..]];
        let rotation =
            Rotation::new(context.backend, [sets.rows, sets.columns], samples, sets.sign)?;
        Ok(Self { rotation, whole: [None, None] })
    }

    /// Hands `reduction` the intervals of every block. `sets` must be those that it was made for.
    pub fn reduce<R: ScreenedReduction>(
        &mut self,
        context: Context,
        sets: DensePair,
        precision: Precision,
        reduction: &R,
        sweep: Sweep<R::Kept>,
    ) -> Result<()> {
        context.note(precision.stage());
        shuffled_if_spread(sweep, |sweep| {
            let subsets = [
                self.quantise(context, sets, Side::Rows, sweep.rows, precision)?,
                self.quantise(context, sets, Side::Columns, sweep.columns, precision)?,
            ];
            let [rows, columns] = [0, 1].map(|side| {
                subsets[side].as_ref().or(self.whole[side].as_ref()).expect("it was just made")
            });
            let scan = Scan::whole(Form::of(&self.rotation), rows, columns);
            let shape = BlockShape::even(&scan.size());
            let context = context.for_work(shape.nanoseconds);
            let cuts = Cuts {
                height: shape.height(),
                width: shape.width(),
                columns: 0..sweep.columns.len(),
                is_shuffled: sweep.order == Order::Spread,
            };
            for_each_block(context, sweep, cuts, |(): &mut (), job| {
                let intervals = scan.block(job.rows.clone(), job.columns.clone());
                let block = IntervalBlock { at: job.at, intervals };
                job.finish(context, |kept| reduction.take(context, &block, kept))
            })
        })?;
        if sets.rows.live.len().min(sets.columns.live.len()) >= LEAST_COMPONENTS_TO_FREE_SCREEN {
            self.whole = [None, None];
        }
        Ok(())
    }

    /// Quantises some `components` of one side. If they are all the live ones, they are kept in
    /// `whole` instead of being returned.
    fn quantise(
        &mut self,
        context: Context,
        sets: DensePair,
        side: Side,
        components: &[usize],
        precision: Precision,
    ) -> Result<Option<Quantised>> {
        let set = if side == Side::Rows { sets.rows } else { sets.columns };
        let quantise =
            || Quantised::new(context, &self.rotation, set, components, precision, side, &[]);
        if components.len() < set.live.len() {
            return quantise().map(Some);
        }
        let whole = &mut self.whole[side as usize];
        whole.take_if(|kept| kept.precision != precision || kept.components != components);
        if whole.is_none() {
            *whole = Some(quantise()?);
        }
        Ok(None)
    }
}

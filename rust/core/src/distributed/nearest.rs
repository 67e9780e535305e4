//! Best partners, merged from those within each pair of blocks.

use super::messages::Request;
use super::waves::{BlockPair, Exchange};
use super::{Cluster, Layout};
use crate::api::{Nearest, index_of};
use crate::error::{Error, Result};
use crate::product::similarity::Sign;
use crate::reduce::best::{Best, Bests};
use crate::runtime::context::{Context, Stage};
use crate::runtime::memory::{collect, filled};
use crate::search::UNWANTED;
use crate::search::screen::hint::likely_largest_gap;
use crate::tuning::SAMPLE;

impl Cluster<'_> {
    /// See [`corr_index`](crate::corr_index).
    ///
    /// # Errors
    /// Those of the workers, and if every component is zero.
    pub fn corr_index(&self, context: Context) -> Result<f64> {
        Ok(index_of(&self.bests(context, Sign::Ignored)?))
    }

    /// See [`nearest`](crate::nearest).
    ///
    /// # Errors
    /// Those of [`corr_index`](Self::corr_index).
    pub fn nearest(&self, context: Context, sign: Sign) -> Result<Nearest> {
        Nearest::of(&self.bests(context, sign)?)
    }

    /// Most pairs of blocks hold few best partners, and are searched far more quickly if they know
    /// that those are close. So a sample gives a limit that nearly every best partner is within,
    /// and the components that find none are searched again without it.
    pub(super) fn bests(&self, context: Context, sign: Sign) -> Result<Bests> {
        let [rows, columns] = [0, 1].map(|side| self.layouts[side].count());
        let bests = [filled(Best::NONE, rows)?, filled(Best::NONE, columns)?];
        let limits = [filled(UNWANTED, rows)?, filled(UNWANTED, columns)?];
        let mut search =
            BestsExchange { layouts: &self.layouts, sign, bests, limits, is_live: false };

        let mut guesses = [f64::INFINITY; 2];
        let is_large = rows.min(columns) > 32 * SAMPLE && self.all_pairs()?.len() > 1;
        if context.choose(Stage::Sample, is_large) {
            context.note(Stage::Sample);
            for (layout, limits) in self.layouts.iter().zip(&mut search.limits) {
                let block = &mut limits[layout.span(layout.blocks() / 2)];
                let step = block.len().div_ceil(SAMPLE);
                block.iter_mut().step_by(step).for_each(|limit| *limit = f64::INFINITY);
            }
            self.search(context.phase(0.0, 0.05), &mut search)?;
            for (guess, bests) in guesses.iter_mut().zip(&search.bests) {
                *guess = likely_largest_gap(collect(
                    bests.iter().filter(|best| best.is_some()).map(|best| best.gap),
                )?);
            }
        }
        search.limits.iter_mut().zip(guesses).for_each(|(limits, guess)| limits.fill(guess));
        self.search(context.phase(0.05, 0.95), &mut search)?;

        for ((limits, bests), guess) in search.limits.iter_mut().zip(&search.bests).zip(guesses) {
            for (limit, best) in limits.iter_mut().zip(bests) {
                *limit = if limit_of(best) > guess { f64::INFINITY } else { UNWANTED };
            }
        }
        if search.limits.iter().flatten().any(|&limit| limit != UNWANTED) {
            context.note(Stage::Retry);
            self.search(context.phase(0.95, 1.0), &mut search)?;
        }
        let [rows, columns] = search.bests;
        if search.is_live { Ok(Bests { rows, columns }) } else { Err(Error::AllDead) }
    }

    /// Sweeps the pairs of blocks in which some component wants a partner.
    fn search(&self, context: Context, search: &mut BestsExchange) -> Result<()> {
        let wants = |side: usize| {
            let layout = &self.layouts[side];
            let wants = |block| {
                search.limits[side][layout.span(block)].iter().any(|&limit| limit != UNWANTED)
            };
            collect((0..layout.blocks()).map(wants))
        };
        let (left, right, mut pairs) = (wants(0)?, wants(1)?, self.all_pairs()?);
        pairs.retain(|&[a, b]| left[a] || right[b]);
        self.sweep(context, pairs, search)
    }
}

/// The largest gap that could replace `best`, by being tied with it.
fn limit_of(best: &Best) -> f64 {
    best.gap + 2.0 * best.tie()
}

struct BestsExchange<'a> {
    layouts: &'a [Layout; 2],
    sign: Sign,
    bests: [Vec<Best>; 2],
    limits: [Vec<f64>; 2],
    /// Whether any block has had a live component.
    is_live: bool,
}

impl Exchange for BestsExchange<'_> {
    type Reply = Option<Bests>;

    /// Unless a sample has set limits, or few components want partners.
    fn hands_on(&self) -> bool {
        self.limits.iter().any(|side| side.iter().all(|&limit| limit == f64::INFINITY))
    }

    fn request(&mut self, blocks: BlockPair) -> Result<Request> {
        let limits = |side: usize| {
            let span = self.layouts[side].span(blocks[side]);
            let known = self.limits[side][span.clone()].iter().zip(&self.bests[side][span]);
            collect(known.map(|(limit, best)| limit.min(limit_of(best))))
        };
        Ok(Request::Nearest { sign: self.sign, limits: [limits(0)?, limits(1)?] })
    }

    fn merge(&mut self, blocks: BlockPair, reply: Option<Bests>) -> Result<()> {
        let Some(Bests { rows, columns }) = reply else { return Ok(()) };
        self.is_live = true;
        for (side, found) in [rows, columns].into_iter().enumerate() {
            let first = self.layouts[1 - side].edges[blocks[1 - side]];
            let bests = &mut self.bests[side][self.layouts[side].span(blocks[side])];
            for (best, found) in bests.iter_mut().zip(found).filter(|(_, found)| found.is_some()) {
                best.offer(Best { partner: first + found.partner, ..found });
            }
        }
        Ok(())
    }
}

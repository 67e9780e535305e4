//! The visit of a component that has a sum for every partner. Most groups of those are ruled out by
//! their largest sum.

use super::{Visit, VisitScratch};
use crate::error::Result;
use crate::kernel::simd::{DOUBLES, Floats, Simd, Vector, dispatch, largest};
use crate::product::reduction::Reduction;
use crate::product::sparse::sums::{GROUP, RowSums};

impl<R: Reduction> Visit<'_, R> {
    pub(super) fn scan_groups(&mut self, sums: &RowSums, scratch: &mut VisitScratch) -> Result<()> {
        self.context.check()?;
        let (groups, scaling) = (self.sweep.index.groups(), self.scaling);
        let unshifted = scratch.unshifted.reuse(groups.div_ceil(DOUBLES))?;
        unshifted.as_flattened_mut()[groups..].fill(0.0);
        dispatch!(self.context.backend, |simd| {
            for (group, out) in unshifted.as_flattened_mut()[..groups].iter_mut().enumerate() {
                let (sums, mut highest) = (sums.group(group), simd.double(0.0));
                for panel in 0..GROUP / DOUBLES {
                    highest = highest.max(scaling.unshifted(simd, sums, panel));
                }
                *out = largest(highest.lanes());
            }
            self.find_floor(simd, unshifted, &mut scratch.maxima)
        })?;

        let (unshifted, block) = (unshifted.as_flattened(), &mut scratch.block);
        for mut groups in self.stretches() {
            while let Some(group) = self.next_promising(&mut groups, unshifted) {
                let count = dispatch!(self.context.backend, |_simd| {
                    self.choose_in_group(group, sums.group(group), block)
                });
                self.hand_over(block, count)?;
            }
        }
        Ok(())
    }

    /// The next of the `groups` whose largest `unshifted` similarity does not rule it out.
    #[inline(always)]
    fn next_promising(
        &self,
        groups: &mut std::ops::Range<usize>,
        unshifted: &[f64],
    ) -> Option<usize> {
        let (wants, scaling, tree) = (self.wants(), self.scaling, &self.partners.tree);
        let (most_added, highest_price) = (scaling.most_added(tree.root()), tree.root().price);
        groups.find(|&group| {
            // The bounds over all partners are at hand, and usually enough.
            wants(unshifted[group] + most_added, highest_price) && {
                let bounds = tree.leaf(group);
                wants(unshifted[group] + scaling.most_added(bounds), bounds.price)
            }
        })
    }
}

//! The reduction that looks at each member's *rivals*: the centres of all the slots but its own.

use std::marker::PhantomData;

use num_complex::Complex64;

use crate::error::Result;
use crate::product::Product;
use crate::product::reduction::{Kept, PairBlock, Reduction, Sweep};
use crate::runtime::context::Context;

/// A component that meets its rivals, and what it keeps of them.
pub(super) struct Contender<State> {
    pub slot: usize,
    pub state: State,
}

/// Calls `meet` with the state of each of the `contenders`, one of its rivals among the `slots`, and
/// their correlation. The contenders are these `components` of the rows of the `product`.
pub(super) fn meet_rivals<State: Send>(
    context: Context,
    product: Product,
    components: &[usize],
    slots: &[usize],
    contenders: &mut [Contender<State>],
    meet: impl Fn(&mut State, usize, Complex64) -> Result<()> + Sync,
) -> Result<()> {
    if components.is_empty() || slots.is_empty() {
        return Ok(());
    }
    let sweep = Sweep::new(components, slots, Kept::for_rows(contenders));
    product.reduce(context, &Rivals { meet, state: PhantomData }, sweep)
}

struct Rivals<State, Meet> {
    meet: Meet,
    state: PhantomData<fn() -> State>,
}

impl<State: Send, Meet> Reduction for Rivals<State, Meet>
where
    Meet: Fn(&mut State, usize, Complex64) -> Result<()> + Sync,
{
    type Kept = Contender<State>;

    fn take(&self, _: Context, block: &PairBlock, kept: Kept<Self::Kept>) -> Result<()> {
        for (row, contender) in kept.rows.iter_mut().enumerate() {
            for (column, &slot) in block.at.columns.iter().enumerate() {
                if slot != contender.slot {
                    (self.meet)(&mut contender.state, slot, block.correlation(row, column))?;
                }
            }
        }
        Ok(())
    }
}

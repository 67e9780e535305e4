//! Best partners among subsets of contiguous columns, from their `f64` product.

use super::subsets::Subsets;
use crate::error::Result;
use crate::product::dense::pair::DensePair;
use crate::product::reduction::Sweep;
use crate::reduce::best::{Best, Bests};
use crate::reduce::maxima::find_maxima;
use crate::runtime::context::Context;
use crate::runtime::memory::collect;

/// As [`find_maxima`].
pub(super) fn maxima_among(
    context: Context,
    sets: DensePair,
    rows: &[usize],
    columns: &[usize],
) -> Result<Bests> {
    // Threads share the rows, so those should be the larger side.
    if rows.len() < columns.len() {
        return maxima_among(context, sets.flipped(), columns, rows).map(Bests::flipped);
    }
    find_maxima(sets.sign, rows, columns, |maxima, sweep| {
        sets.reduce(context, maxima, Sweep { share: sweep.pairs() / sets.pairs(), ..sweep })
    })
}

/// Writes into `bests` what the product finds for the `open` components, among `all`.
pub(super) fn multiply_open(
    context: Context,
    sets: DensePair,
    all: &Subsets,
    open: &Subsets,
    bests: &mut Bests,
) -> Result<()> {
    let found = if open.need_whole_product(all) {
        let whole = maxima_among(context, sets, &all.rows, &all.columns)?;
        let pick = |open: &[usize], all: &[usize], found: &[Best]| {
            let mut open = open.iter().peekable();
            let picked =
                all.iter().zip(found).filter(|(component, _)| open.next_if_eq(component).is_some());
            collect(picked.map(|(_, &best)| best))
        };
        Bests {
            rows: pick(&open.rows, &all.rows, &whole.rows)?,
            columns: pick(&open.columns, &all.columns, &whole.columns)?,
        }
    } else {
        Bests {
            rows: maxima_among(context, sets, &open.rows, &all.columns)?.rows,
            columns: maxima_among(context, sets, &all.rows, &open.columns)?.columns,
        }
    };
    bests.record(open.as_slices(), found);
    Ok(())
}

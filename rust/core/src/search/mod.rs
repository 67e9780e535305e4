//! The search: each component's most similar partners in the other set, found exactly.
//!
//! A component is *dead* if it is zero, and else *live*. It is *open* until its best partner has been
//! proved. Reducing the whole product always gives the answer, so everything here only saves time.
//!
//! Every screen keeps one contract. It lists a few *candidates* for a component, with a *cutoff*
//! that all the other partners are under, and computes the candidates in `f64`. If the best of them
//! reaches the cutoff, it is proved. Otherwise the component stays open for the next step.
//!
//! [`best_partners`] and [`neighbors()`] are the places to start reading. A batch of tiny matrices
//! skips all this, and goes to [`across`].

pub(crate) mod across;
mod degenerate;
mod exact;
mod intervals;
mod neighbors;
mod rescore;
pub(crate) mod screen;
mod staged;
mod subsets;
#[cfg(test)]
mod tests;
mod within;

pub(crate) use neighbors::neighbors;
use screen::choice::Purpose;
#[cfg(feature = "distributed")]
pub(crate) use within::{UNWANTED, search_within};

use crate::error::{Error, Result};
use crate::product::similarity::SMALL_GAP;
use crate::product::{Product, Shortcut};
use crate::reduce::best::Bests;
use crate::reduce::maxima::find_maxima;
use crate::reduce::partner_lists::PartnerLists;
use crate::reduce::partners::{Query, Ranked, find_partners};
use crate::runtime::context::Context;
use crate::runtime::memory::try_collect;

/// The best partner of every row and every column, by its index in its set. Dead components, and
/// those that face only dead ones, get [`Best::NONE`](crate::reduce::best::Best::NONE).
pub(crate) fn best_partners(context: Context, product: Product) -> Result<Bests> {
    let (rows, columns) = (&product.rows.live[..], &product.columns.live[..]);
    if rows.is_empty() || columns.is_empty() {
        return Bests::none(product.rows.count(), product.columns.count());
    }
    let mut rough = None;
    if product.is_cheap(context) {
        let found = find_maxima(product.sign(), rows, columns, |maxima, sweep| {
            product.reduce(context, maxima, sweep)
        })?;
        let bests = by_index(product, found)?;
        if bests.rows.iter().all(|best| best.gap >= SMALL_GAP) {
            return Ok(bests);
        }
        rough = Some(bests);
    }
    match (product.shortcut(context)?, rough) {
        (Shortcut::Subsets(sets), Some(rough)) => return staged::finish(context, sets, rough),
        (Shortcut::Subsets(sets), None) => return staged::search(context, sets, Purpose::Speed),
        (Shortcut::Intervals(screen), _) => {
            let wanted = [rows, columns];
            if let Some([of_rows, of_columns]) =
                intervals::search(context, product, screen, Query::BEST_PARTNER, wanted)?
            {
                let partners = [PartnerLists::of(of_rows)?, PartnerLists::of(of_columns)?];
                return first_partners(product, partners);
            }
        }
        (Shortcut::None, _) => {}
    }
    let of_rows = find_partners(context.phase(0.1, 0.55), product, rows, Query::BEST_PARTNER)?;
    product.release();
    let of_columns =
        find_partners(context.phase(0.55, 1.0), product.flipped(), columns, Query::BEST_PARTNER)?;
    first_partners(product, [of_rows, of_columns])
}

/// The first of the partners that were found for each live row and each live column.
fn first_partners(product: Product, [rows, columns]: [PartnerLists; 2]) -> Result<Bests> {
    // Only a NaN leaves a component without a partner, and there was none when it was measured.
    let first =
        |partners: &[Ranked]| partners.first().map(|first| first.best).ok_or(Error::InputChanged);
    let found = Bests {
        rows: try_collect(rows.iter().map(first))?,
        columns: try_collect(columns.iter().map(first))?,
    };
    by_index(product, found)
}

/// Puts what was `found` for the live components at their indices in the sets.
fn by_index(product: Product, found: Bests) -> Result<Bests> {
    let counts = (product.rows.count(), product.columns.count());
    if product.shape() == counts {
        return Ok(found);
    }
    let mut bests = Bests::none(counts.0, counts.1)?;
    bests.record((&product.rows.live, &product.columns.live), found);
    Ok(bests)
}

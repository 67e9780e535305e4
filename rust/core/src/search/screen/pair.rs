//! The two sides of a screen.

use crate::error::Result;
use crate::product::dense::pair::DensePair;
use crate::product::screen::bound::Form;
use crate::product::screen::precision::Precision;
use crate::product::screen::quantise::{MOST_PREFIXES, Quantised};
use crate::product::screen::rotation::Rotation;
use crate::product::screen::sample::sample_first;
use crate::product::screen::scan::Scan;
use crate::product::side::Side;
use crate::runtime::context::Context;
use crate::search::subsets::Subsets;
use crate::tuning;

/// A search may stop a product after 1/16 of the length, after 1/12, and so on.
const PREFIXES: &[usize; MOST_PREFIXES] = &[16, 12, 8, 6, 4, 3, 2];

/// Both sides, quantised in one rotation.
pub(crate) struct QuantisedPair<'a> {
    pub sets: DensePair<'a>,
    pub all: &'a Subsets,
    rotation: Rotation,
    pub rows: Quantised,
    pub columns: Quantised,
}

impl<'a> QuantisedPair<'a> {
    pub fn new(
        context: Context,
        sets: DensePair<'a>,
        all: &'a Subsets,
        precision: Precision,
    ) -> Result<Self> {
        let (rows, columns) = (sample_first(&all.rows)?, sample_first(&all.columns)?);
        let rotation = Rotation::new(
            context.backend,
            [sets.rows, sets.columns],
            [&rows, &columns],
            sets.sign,
        )?;
        let quantise = |set, components, side| {
            Quantised::new(context, &rotation, set, components, precision, side, PREFIXES)
        };
        let rows = quantise(sets.rows, &rows, Side::Rows)?;
        let columns = quantise(sets.columns, &columns, Side::Columns)?;
        Ok(Self { sets, all, rotation, rows, columns })
    }

    pub fn precision(&self) -> Precision {
        self.rows.precision
    }

    /// The whole product, down to the cut `prefix` or else the whole length.
    pub fn scan(&self, prefix: Option<usize>) -> Scan<'_> {
        let (form, Self { rows, columns, sets, .. }) = (Form::of(&self.rotation), self);
        // Only bytes are rotated, and the bound on a suffix is no rounding error.
        let errors_cancel = self.precision().is_bytes() && prefix.is_none();
        let likely_error =
            if errors_cancel { tuning::likely_error_in_bytes(sets.rows.length()) } else { 1.0 };
        Scan {
            form,
            rows,
            columns,
            prefix,
            likely_error,
            is_triangle: false,
            all_pairs: sets.pairs(),
        }
    }

    pub fn operand(&self, side: Side) -> &Quantised {
        if side == Side::Rows { &self.rows } else { &self.columns }
    }

    /// Quantises some components of one side anew.
    pub fn subset(&self, context: Context, side: Side, components: &[usize]) -> Result<Quantised> {
        let set = self.seen_from(side).rows;
        Quantised::new(context, &self.rotation, set, components, self.precision(), side, PREFIXES)
    }

    pub fn seen_from(&self, side: Side) -> DensePair<'a> {
        if side == Side::Rows { self.sets } else { self.sets.flipped() }
    }
}

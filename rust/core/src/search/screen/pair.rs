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
    /// As in [`Quantised::new`].
    prefixes: &'static [usize],
    pub rows: Quantised,
    pub columns: Quantised,
}

impl<'a> QuantisedPair<'a> {
    /// Each side starts with its sample, and a product may stop at a prefix.
    pub fn new(
        context: Context,
        sets: DensePair<'a>,
        all: &'a Subsets,
        precision: Precision,
    ) -> Result<Self> {
        Self::of_first_rows(context, sets, all, precision, all.rows.len())
    }

    /// Like [`new`](Self::new), but it leaves out any rows after the first `count`.
    pub(super) fn of_first_rows(
        context: Context,
        sets: DensePair<'a>,
        all: &'a Subsets,
        precision: Precision,
        count: usize,
    ) -> Result<Self> {
        let (mut rows, columns) = (sample_first(&all.rows)?, sample_first(&all.columns)?);
        rows.truncate(count);
        Self::in_order(context, sets, all, [&rows, &columns], precision, PREFIXES)
    }

    /// This is quicker on small sets, whose products always have the whole length.
    pub fn without_prefixes(
        context: Context,
        sets: DensePair<'a>,
        all: &'a Subsets,
        precision: Precision,
    ) -> Result<Self> {
        Self::in_order(context, sets, all, [&all.rows, &all.columns], precision, &[])
    }

    /// Quantises these `rows` and `columns`, in their order.
    fn in_order(
        context: Context,
        sets: DensePair<'a>,
        all: &'a Subsets,
        [rows, columns]: [&[usize]; 2],
        precision: Precision,
        prefixes: &'static [usize],
    ) -> Result<Self> {
        let samples = [sample_first(&all.rows)?, sample_first(&all.columns)?];
        let samples = [&samples[0][..], &samples[1][..]];
        let rotation =
            Rotation::new(context.backend, [sets.rows, sets.columns], samples, sets.sign)?;
        let quantise = |set, components, side| {
            Quantised::new(context, &rotation, set, components, precision, side, prefixes)
        };
        let rows = quantise(sets.rows, rows, Side::Rows)?;
        let columns = quantise(sets.columns, columns, Side::Columns)?;
        Ok(Self { sets, all, rotation, prefixes, rows, columns })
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
        let Self { rotation, prefixes, .. } = self;
        Quantised::new(context, rotation, set, components, self.precision(), side, prefixes)
    }

    pub fn seen_from(&self, side: Side) -> DensePair<'a> {
        if side == Side::Rows { self.sets } else { self.sets.flipped() }
    }
}

//! The two sides of a screen.

use super::bound::Form;
use super::quantise::{Precision, Quantised, Role};
use super::rotation::Rotation;
use super::sample::sample_first;
use super::scan::Scan;
use crate::error::Result;
use crate::runtime::context::Context;
use crate::search::plan;
use crate::sets::set::{SetPair, Subsets};

/// A search may stop a product after 1/16 of the length, after 1/12, and so on.
const PREFIXES: &[usize] = &[16, 12, 8, 6, 4, 3, 2];

/// Both sides, quantised in one rotation.
pub(crate) struct QuantisedPair<'a> {
    pub sets: SetPair<'a>,
    pub all: &'a Subsets,
    rotation: Rotation,
    pub rows: Quantised,
    pub columns: Quantised,
}

impl<'a> QuantisedPair<'a> {
    pub fn new(
        context: Context,
        sets: SetPair<'a>,
        all: &'a Subsets,
        precision: Precision,
    ) -> Result<Self> {
        let (rows, columns) = (sample_first(&all.rows)?, sample_first(&all.columns)?);
        let rotation = Rotation::new(context.backend, sets, &rows, &columns)?;
        let quantise =
            |source, role| Quantised::new(context, &rotation, source, precision, role, PREFIXES);
        let rows = quantise((&sets.rows.modes[0], &rows), Role::Rows)?;
        let columns = quantise((&sets.columns.modes[0], &columns), Role::Columns)?;
        Ok(Self { sets, all, rotation, rows, columns })
    }

    pub fn precision(&self) -> Precision {
        self.rows.precision
    }

    /// The whole product, down to the cut `prefix` or else the whole length.
    pub fn scan(&self, prefix: Option<usize>) -> Scan<'_> {
        let (form, Self { rows, columns, sets, .. }) = (Form::of(&self.rotation), self);
        let likely_error = plan::likely_error(self, prefix);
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

    pub fn operand(&self, role: Role) -> &Quantised {
        if role == Role::Rows { &self.rows } else { &self.columns }
    }

    /// Quantises some components of one side anew.
    pub fn subset(&self, context: Context, role: Role, components: &[usize]) -> Result<Quantised> {
        let source = (&self.seen_from(role).rows.modes[0], components);
        Quantised::new(context, &self.rotation, source, self.precision(), role, PREFIXES)
    }

    pub fn seen_from(&self, role: Role) -> SetPair<'a> {
        if role == Role::Rows { self.sets } else { self.sets.flipped() }
    }
}

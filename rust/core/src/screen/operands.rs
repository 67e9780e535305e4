//! The two sides of a screen.

use super::bound::Form;
use super::frame::Frame;
use super::quantise::{Precision, Quantised, Role};
use super::sample::sample_first;
use crate::context::Context;
use crate::correlate::{Lines, Sides};
use crate::error::Result;

/// Both sides, quantised in one frame.
pub(super) struct Operands<'a> {
    pub sides: Sides<'a>,
    pub all: &'a Lines,
    pub frame: Frame,
    pub rows: Quantised,
    pub columns: Quantised,
}

impl<'a> Operands<'a> {
    pub fn new(
        context: Context,
        sides: Sides<'a>,
        all: &'a Lines,
        precision: Precision,
    ) -> Result<Self> {
        let (rows, columns) = (sample_first(&all.rows)?, sample_first(&all.columns)?);
        let frame = Frame::new(context.backend, sides, &rows, &columns)?;
        let quantise = |source, role| Quantised::new(context, &frame, source, precision, role);
        let rows = quantise((&sides.rows.modes[0], &rows), Role::Rows)?;
        let columns = quantise((&sides.columns.modes[0], &columns), Role::Columns)?;
        Ok(Self { sides, all, frame, rows, columns })
    }

    pub fn precision(&self) -> Precision {
        self.rows.precision
    }

    pub fn form(&self) -> Form {
        Form::of(&self.frame)
    }

    pub fn operand(&self, role: Role) -> &Quantised {
        if role == Role::Rows { &self.rows } else { &self.columns }
    }

    /// Quantises some lines of one side anew.
    pub fn subset(&self, context: Context, role: Role, lines: &[usize]) -> Result<Quantised> {
        let source = (&self.seen_from(role).rows.modes[0], lines);
        Quantised::new(context.aside(), &self.frame, source, self.precision(), role)
    }

    pub fn seen_from(&self, role: Role) -> Sides<'a> {
        if role == Role::Rows { self.sides } else { self.sides.flipped() }
    }
}

//! The partners that a query wants, out of pairs in `f64`.

use num_complex::Complex64;

use crate::error::Result;
use crate::runtime::memory::reserve;
use crate::search::Query;
use crate::search::rescore::{Ranked, rank};
use crate::sets::best::{Best, RANKABLE_GAP, ROUNDING_GAP, TIE};

/// One row's partners so far. They arrive by ascending index, so a later one loses any tie.
pub(crate) struct Partners {
    pub found: Vec<Ranked>,
    query: Query,
    /// A pair whose gap in the product is larger than this is not wanted.
    pub limit: f64,
}

impl Partners {
    pub fn new(query: Query) -> Self {
        Self { found: Vec::new(), query, limit: query.largest_gap + Self::ROUNDING }
    }

    /// More than the product's error in a gap.
    const ROUNDING: f64 = 1e-13;

    pub fn offer(&mut self, best: Best, correlation: Complex64) -> Result<()> {
        if best.gap <= self.query.largest_gap {
            reserve(&mut self.found, 1)?;
            self.found.push(Ranked { best, correlation });
            if self.found.len() / 2 >= self.query.count {
                self.trim();
            }
        }
        Ok(())
    }

    pub fn trim(&mut self) {
        rank(&mut self.found, self.query.count);
        if let Some(last) = self.found.get(self.query.count - 1) {
            self.limit = match last.best.gap {
                // Nothing beats a copy.
                ..=ROUNDING_GAP => f64::NEG_INFINITY,
                // The product cannot rank these, so each that may be closer is computed exactly.
                gap @ ..RANKABLE_GAP => gap + Self::ROUNDING,
                gap => gap - TIE / 2.0,
            };
        }
    }
}

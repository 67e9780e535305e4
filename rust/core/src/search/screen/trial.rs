//! Trying a precision on a sample, before all the work of quantising is done.

use super::pair::QuantisedPair;
use crate::error::Result;
use crate::product::dense::pair::DensePair;
use crate::product::screen::precision::Precision;
use crate::product::screen::sample::sample_first;
use crate::product::side::Side;
use crate::reduce::best::Best;
use crate::reduce::partners::{Query, Ranked};
use crate::runtime::context::Context;
use crate::search::rescore::Outcome;
use crate::search::subsets::Subsets;
use crate::tuning::SAMPLE;

/// All the columns, but only a sample of the rows. That shows whether a precision suits the sets,
/// in half the time that quantising both would take.
pub(super) struct Trial<'a>(QuantisedPair<'a>);

impl<'a> Trial<'a> {
    pub fn new(
        context: Context,
        sets: DensePair<'a>,
        all: &'a Subsets,
        precision: Precision,
    ) -> Result<Self> {
        QuantisedPair::of_first_rows(context, sets, all, precision, SAMPLE).map(Self)
    }

    pub fn precision(&self) -> Precision {
        self.0.precision()
    }

    /// As [`QuantisedPair::sample`], for the `open` rows.
    pub fn sample_rows(&self, context: Context, open: &[usize]) -> Result<Vec<Outcome<Best>>> {
        self.0.sample(context, Side::Rows, open)
    }

    /// As [`QuantisedPair::neighbors`], for the sample of the rows.
    pub fn sample_neighbors(
        &self,
        context: Context,
        query: Query,
        limits: &[f64],
    ) -> Result<Vec<Outcome<Vec<Ranked>>>> {
        self.0.neighbors(context, &self.0.rows, query, limits, None)
    }

    /// Quantises all the rows, which gives what [`QuantisedPair::new`] would.
    pub fn complete(self, context: Context) -> Result<QuantisedPair<'a>> {
        let mut pair = self.0;
        pair.rows = pair.subset(context, Side::Rows, &sample_first(&pair.all.rows)?)?;
        Ok(pair)
    }
}

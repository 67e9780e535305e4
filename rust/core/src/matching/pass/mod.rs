//! A pass: one sweep over some rows and columns of a matrix of costs that is never stored.
//!
//! Each row and each column comes with a *dual*, and a pair's *slack* is its cost minus both. A
//! pass gives each a [`Shortlist`] of the partners of least slack, with a bound on all the others.
//! In integers it knows only a lower bound on each slack, and lists that instead.

mod by_rows;
mod exact;
mod local;
mod screened;
mod shortlist;
mod waves;

pub(crate) use local::Local;
pub(crate) use shortlist::Shortlist;

use num_complex::Complex64;
use serde::{Deserialize, Serialize};

use super::stored::StoredCosts;
use crate::assign::{Minima, Ties};
use crate::error::Result;
use crate::runtime::context::Context;
use crate::runtime::memory::collect;
use crate::search::screen::quantise::Precision;

/// A row or a column of a pass.
#[derive(Clone, Copy, Serialize, Deserialize)]
pub(crate) struct Member {
    pub index: usize,
    pub dual: f64,
    /// Only lower slacks are listed.
    pub ceiling: f64,
}

impl Member {
    /// One that wants a list.
    pub fn listed(index: usize, dual: f64) -> Self {
        Self { index, dual, ceiling: f64::INFINITY }
    }

    /// One that is only there for the lists of the other side.
    pub fn unlisted(index: usize, dual: f64) -> Self {
        Self { index, dual, ceiling: f64::NEG_INFINITY }
    }

    pub fn wants_list(&self) -> bool {
        self.ceiling > f64::NEG_INFINITY
    }
}

#[derive(Clone, Serialize, Deserialize)]
pub(crate) struct Pass {
    /// The rows and the columns, each in ascending order.
    pub sides: [Vec<Member>; 2],
    /// The most partners in a list.
    pub length: usize,
    /// `None` for `f64`.
    pub precision: Option<Precision>,
    pub ties: Ties,
}

impl Pass {
    /// Whether partners are met in random order. Sets are often sorted, and then bounds would fall
    /// late. But an exact pass that is to list the lowest of tied partners must meet them first.
    pub fn is_shuffled(&self) -> bool {
        self.ties == Ties::Spread || self.precision.is_some()
    }

    pub fn pairs(&self) -> f64 {
        self.sides[0].len() as f64 * self.sides[1].len() as f64
    }

    /// An empty list for each row and for each column.
    pub fn empty_lists(&self) -> Result<Lists> {
        let of = |side: &[Member]| collect(side.iter().map(|own| Shortlist::under(own.ceiling)));
        Ok([of(&self.sides[0])?, of(&self.sides[1])?])
    }
}

/// The lists of a pass's rows and of its columns, in their order.
pub(crate) type Lists = [Vec<Shortlist>; 2];

/// What a match says of a pair.
#[derive(Clone, Copy, Default, Serialize, Deserialize)]
pub(crate) struct Reported {
    /// One minus the similarity.
    pub gap: f64,
    pub correlation: Complex64,
    /// Zero unless costs are distances.
    pub distance: f64,
}

/// How the components of a [`Source`] are held.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Holding {
    /// With this many real numbers in each.
    Contiguous(usize),
    Long,
    Sparse,
    OnWorkers,
}

/// Where costs come from: this process, or workers that hold the components. Rows and columns are
/// numbered among the live components.
pub(crate) trait Source: Sync {
    fn shape(&self) -> (usize, usize);

    fn holding(&self) -> Holding;

    /// Whether costs are distances, and a few points lie so far out that they could hide the rest.
    fn has_outliers(&self) -> Result<bool>;

    /// The precisions in which a pass is possible and quicker than in the next, coarsest first.
    fn precisions(&self) -> &[Precision];

    /// The minima, if they are quicker to find than lists are.
    fn minima(&self, context: Context) -> Result<Option<Minima>>;

    /// The finished lists of a pass.
    fn list(&self, context: Context, pass: &Pass) -> Result<Lists>;

    /// The exact costs of these pairs, which are quickest in the order of their rows.
    fn costs(&self, context: Context, pairs: &[(usize, usize)]) -> Result<Vec<f64>>;

    fn reported(&self, context: Context, pairs: &[(usize, usize)]) -> Result<Vec<Reported>>;

    /// All the costs.
    fn matrix(&self, context: Context) -> Result<StoredCosts>;
}

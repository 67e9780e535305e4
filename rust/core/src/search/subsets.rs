//! The components that a step of the search works on.

use crate::error::Result;
use crate::reduce::best::Bests;
use crate::runtime::memory::collect;

/// Some rows and some columns, by their indices in their sets.
#[derive(Default)]
pub(crate) struct Subsets {
    pub rows: Vec<usize>,
    pub columns: Vec<usize>,
}

impl Subsets {
    pub fn copy_of((rows, columns): (&[usize], &[usize])) -> Result<Self> {
        Ok(Self {
            rows: collect(rows.iter().copied())?,
            columns: collect(columns.iter().copied())?,
        })
    }

    pub fn as_slices(&self) -> (&[usize], &[usize]) {
        (&self.rows, &self.columns)
    }

    pub fn try_clone(&self) -> Result<Self> {
        Self::copy_of(self.as_slices())
    }

    /// Keeps those that have no partner yet.
    pub fn retain_open(&mut self, bests: &Bests) {
        self.rows.retain(|&row| !bests.rows[row].is_some());
        self.columns.retain(|&column| !bests.columns[column].is_some());
    }

    pub fn is_empty(&self) -> bool {
        self.rows.is_empty() && self.columns.is_empty()
    }

    /// The work to search these components among `all`, one side after the other, as a share of the
    /// whole product.
    pub fn share_of(&self, all: &Self) -> f64 {
        self.rows.len() as f64 / all.rows.len() as f64
            + self.columns.len() as f64 / all.columns.len() as f64
    }

    /// Whether one product of `all` rows and columns, which serves both directions, is less work than
    /// one for these rows and another for these columns.
    pub fn need_whole_product(&self, all: &Self) -> bool {
        self.share_of(all) >= 1.0
    }
}

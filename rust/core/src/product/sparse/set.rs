//! A set of sparse columns.

use num_complex::Complex64;

use super::columns::SparseColumns;
use super::read::read_non_zeros;
use crate::error::Result;
use crate::input::Components;
use crate::product::reader::Reader;
use crate::product::set::{Reading, Set};
use crate::runtime::context::Context;

/// One matrix in memory. It dereferences to the [`Set`] that describes it.
pub(in crate::product) struct SparseSet {
    set: Set,
    pub(super) columns: SparseColumns,
}

impl SparseSet {
    pub fn new(context: Context, matrix: &Components, reading: Reading) -> Result<Self> {
        let part = matrix.parts(reading.name).next().expect("the shapes have been checked");
        let reader = Reader::new(context, &part, reading.complex, matrix.metric)?;
        let (columns, measures) = read_non_zeros(&reader, part.matrix, matrix.metric)?;
        Ok(Self { set: Set::new(context, matrix, reading, measures)?, columns })
    }

    /// A component's offset, as a share of its norm. Two components that have no row in common have
    /// the correlation `-s̄t`, for shifts `s` and `t`.
    pub(super) fn shift(&self, at: usize) -> Complex64 {
        self.columns.offsets[at] * (self.measures(0)[at].scale * (self.columns.rows as f64).sqrt())
    }
}

impl std::ops::Deref for SparseSet {
    type Target = Set;

    fn deref(&self) -> &Set {
        &self.set
    }
}

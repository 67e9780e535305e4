//! A component's best partner, and the one rule that decides between two candidates.

use bytemuck::{Pod, Zeroable};

use crate::error::Result;
use crate::kernel::simd::Backend;
use crate::product::dense::pair::DensePair;
use crate::product::similarity::{RANKABLE_GAP, ROUNDING_GAP, TIE};
use crate::runtime::memory::filled;

#[derive(Clone, Copy, Debug, PartialEq, Pod, Zeroable)]
#[cfg_attr(feature = "distributed", derive(serde::Serialize, serde::Deserialize))]
#[repr(C)]
pub(crate) struct Best {
    pub partner: usize,
    /// One minus the similarity.
    pub gap: f64,
}

impl Best {
    pub const NONE: Self = Self { partner: usize::MAX, gap: f64::INFINITY };

    /// `column` as a candidate for the best partner of `row`.
    pub fn candidate(backend: Backend, sets: DensePair, row: usize, column: usize) -> Self {
        Self { partner: column, gap: sets.gap(backend, row, column) }
    }

    /// Like [`candidate`](Self::candidate). `known` may hold the exact best partners of the
    /// columns, which saves computing a mutual pair twice.
    pub fn recall(
        backend: Backend,
        sets: DensePair,
        (row, column): (usize, usize),
        known: &[Self],
    ) -> Self {
        match known.get(column) {
            Some(mutual) if mutual.partner == row => Self { partner: column, gap: mutual.gap },
            _ => Self::candidate(backend, sets, row, column),
        }
    }

    pub fn is_some(&self) -> bool {
        self.partner != usize::MAX
    }

    /// The distance between the two unit columns, once their signs agree.
    pub fn distance(&self) -> f64 {
        (2.0 * self.gap.max(0.0)).sqrt()
    }

    /// Takes `other` if it is clearly closer, or tied and has the lower index.
    #[inline]
    pub fn offer(&mut self, other: Self) {
        self.offer_within(other, other.tie());
    }

    /// How close another gap must be to this one to tie with it.
    #[inline]
    pub fn tie(&self) -> f64 {
        if self.gap < RANKABLE_GAP { f64::EPSILON * self.distance() + ROUNDING_GAP } else { TIE }
    }

    /// Like [`offer`](Self::offer), where gaps within `tie` of each other are tied.
    #[inline]
    pub fn offer_within(&mut self, other: Self, tie: f64) {
        let margin = if other.partner < self.partner { tie } else { -tie };
        if other.gap <= self.gap + margin {
            *self = other;
        }
    }
}

/// The best partners of the rows and of the columns of a correlation matrix.
#[derive(Default)]
#[cfg_attr(feature = "distributed", derive(serde::Serialize, serde::Deserialize))]
pub(crate) struct Bests {
    pub rows: Vec<Best>,
    pub columns: Vec<Best>,
}

impl Bests {
    pub fn none(rows: usize, columns: usize) -> Result<Self> {
        Ok(Self { rows: filled(Best::NONE, rows)?, columns: filled(Best::NONE, columns)? })
    }

    /// Stores `found`, which is in the order of these rows and columns.
    pub fn record(&mut self, (rows, columns): (&[usize], &[usize]), found: Self) {
        rows.iter().zip(found.rows).for_each(|(&component, best)| self.rows[component] = best);
        columns
            .iter()
            .zip(found.columns)
            .for_each(|(&component, best)| self.columns[component] = best);
    }

    pub fn flipped(self) -> Self {
        Self { rows: self.columns, columns: self.rows }
    }
}

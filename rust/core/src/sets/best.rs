//! A column's best partner, and the one rule that decides between two candidates.

use num_complex::Complex64;
use serde::{Deserialize, Serialize};

use crate::error::Result;
use crate::runtime::memory::filled;

/// Similarities this close count as tied: rounding could order them either way.
pub(crate) const TIE: f64 = 1e-14;
/// A pair exactly at a threshold must count, whichever way its similarity was rounded. In long
/// components of equal entries, rounding errors all point one way and add up to more than a tie.
pub(crate) const THRESHOLD_SLACK: f64 = 5.0 * TIE;

/// Below this, `1 - similarity` has lost too many digits, and a gap is computed from distances.
pub(crate) const SMALL_GAP: f64 = 1e-6;

/// Above this, [`TIE`] is negligible beside a gap, so dot products can tell the best partner.
pub(crate) const RANKABLE_GAP: f64 = 1e-9;

/// Columns with this gap or less are copies: a few roundings of each coordinate would leave it.
pub(crate) const ROUNDING_GAP: f64 = 1e-30;

/// Whether a column is the same as its negative.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub enum Sign {
    /// Similarity is the absolute value of the correlation.
    #[default]
    Ignored,
    /// Similarity is the real part of the correlation.
    Kept,
}

impl Sign {
    /// `|z| - Re z`, by which keeping the sign lowers a similarity, without the cancellation.
    pub(crate) fn cost_of_phase(z: Complex64) -> f64 {
        if z.re > 0.0 { z.im * z.im / (z.norm() + z.re) } else { z.norm() - z.re }
    }

    pub(crate) fn similarity(self, correlation: Complex64) -> f64 {
        match self {
            Self::Kept => correlation.re,
            Self::Ignored if correlation.im == 0.0 => correlation.re.abs(),
            Self::Ignored => correlation.norm_sqr().sqrt(),
        }
    }
}

/// All that is known of one pair, whether signs count or not.
#[derive(Clone, Copy)]
pub(crate) struct Compared {
    pub correlation: Complex64,
    /// One minus its absolute value, accurate near zero.
    pub gap: f64,
}

impl Compared {
    /// Right unless its gap is under [`SMALL_GAP`].
    #[inline]
    pub fn rough(correlation: Complex64) -> Self {
        Self { correlation, gap: 1.0 - Sign::Ignored.similarity(correlation) }
    }

    #[inline]
    pub fn gap_under(self, sign: Sign) -> f64 {
        match (1.0 - sign.similarity(self.correlation), sign) {
            (rough @ SMALL_GAP.., _) => rough,
            (_, Sign::Ignored) => self.gap,
            (_, Sign::Kept) => self.gap + Sign::cost_of_phase(self.correlation),
        }
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub(crate) struct Best {
    pub partner: usize,
    /// One minus the similarity.
    pub gap: f64,
}

impl Best {
    pub const NONE: Self = Self { partner: usize::MAX, gap: f64::INFINITY };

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
#[derive(Default, Serialize, Deserialize)]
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

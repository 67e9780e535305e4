//! From a correlation to a similarity, and how far rounding lets one be trusted.
//!
//! A pair's *gap* is one minus its similarity. A pair is *close* if its gap, whatever the sign, is
//! under [`SMALL_GAP`].

use num_complex::Complex64;

use crate::kernel::dot::Remainder;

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
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[cfg_attr(feature = "distributed", derive(serde::Serialize, serde::Deserialize))]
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

    #[inline]
    pub(crate) fn similarity(self, correlation: Complex64) -> f64 {
        match self {
            Self::Kept => correlation.re,
            Self::Ignored if correlation.im == 0.0 => correlation.re.abs(),
            Self::Ignored => correlation.norm_sqr().sqrt(),
        }
    }
}

/// All that is known of one pair, whether signs count or not.
#[derive(Clone, Copy, Default)]
pub(crate) struct Compared {
    pub correlation: Complex64,
    /// One minus its absolute value, accurate near zero.
    pub gap: f64,
}

impl Compared {
    /// This is right unless the pair [is close](Self::is_close).
    #[inline]
    pub fn rough(correlation: Complex64) -> Self {
        Self { correlation, gap: 1.0 - Sign::Ignored.similarity(correlation) }
    }

    /// Whether a product has too few digits for its gap.
    #[inline]
    pub fn is_close(self) -> bool {
        self.gap < SMALL_GAP
    }

    /// The same pair, seen from its other component.
    pub fn flipped(self) -> Self {
        Self { correlation: self.correlation.conj(), ..self }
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

/// The gap of two nearly parallel columns, with its relative accuracy. `residual` is that of the
/// second by the multiple of the first that their `cosine` gives, and `scales` are one over their
/// norms.
pub(crate) fn gap_from_residual(residual: Remainder, scales: [f64; 2], cosine: Complex64) -> f64 {
    // Rounding in `cosine` leaves a little of the first column in the residual. The sine is the rest.
    let whole = residual.squares * scales[1] * scales[1];
    let sine_squared = whole - (residual.along * (scales[0] * scales[1])).norm_sqr();
    if sine_squared > 1e-12 * whole {
        sine_squared / (1.0 + Sign::Ignored.similarity(cosine))
    } else {
        0.0
    }
}

//! The interval that holds a similarity, given the integer dot product of two columns.
//!
//! Write unit columns as `a = α r + x` and `b = β r + y`, with `x` and `y` orthogonal to the shared
//! direction `r`, and `g = 1 - α`. Then `aᴴb - 1 = xᴴy - g β - (1 - β)`. Cut `x` and `y` into a
//! prefix, which is multiplied, and a suffix, which is not. Let `x̂` be the quantised prefix, `p` a
//! bound on `‖x̂ - prefix‖`, `m` one on both their norms, and `t` one on the suffix's; likewise
//! `ŷ`, `q`, `n` and `u`. The integer product gives `x̂ᴴŷ` exactly, and by Cauchy-Schwarz
//!
//! ```text
//! |xᴴy - x̂ᴴŷ| = |(prefix - x̂)ᴴprefix' + x̂ᴴ(prefix' - ŷ) + suffixᴴsuffix'| ≤ p n + m q + t u.
//! ```
//!
//! Taking the modulus or the real part of `aᴴb` does not widen that. Rounding is covered thus:
//! - in `f64`, splitting moves `x` by at most `ε`, which `p` and `t` include, and so `g` by at
//!   most `2 ε (‖x‖ + ε)`, which the slack includes. An error in `α` moves `x` along `r`, which
//!   counts only squared: far less than the slack, or else the split is repeated to remove it;
//! - in `f32`, rotating and scaling move `x` by under 32 rounding errors of `‖x‖`, and the
//!   product by a few of `m n`; `p` and `t` include 64;
//! - every other term here is at most a few times `g + (1 - β)`, as `‖x‖² ≤ 2 g`, and the slack
//!   includes some 600 rounding errors of that. It also covers the width of a tie.
//!
//! All values are similarities minus one, so that those of close columns keep their digits.

use std::array::from_fn;

use bytemuck::{Pod, Zeroable};

use super::rotation::{Rotation, Split};
use crate::kernel::simd::{Floats, SINGLES, Simd, Singles, Vector, Words};
use crate::product::similarity::{RANKABLE_GAP, Sign, TIE};

/// A pair's gap is at most four times the larger `g`, so this much of `g` covers a tie.
const SLACK: f64 = 4.0 * TIE / RANKABLE_GAP;

/// What the bound needs to know about the lanes of one panel, at one length.
#[derive(Clone, Copy, Pod, Zeroable)]
#[repr(C, align(64))]
pub(crate) struct BoundTerms {
    /// The value of one integer step.
    scale: Singles,
    /// `α`.
    along: Singles,
    /// `g`.
    gap: Singles,
    /// `m`.
    norm: Singles,
    /// `p`.
    error: Singles,
    /// `t`.
    suffix: Singles,
    slack: Singles,
    /// Cancels what the tile adds besides the dot product, such as the bias of the rows' bytes.
    pub start: Words,
}

/// Squared norms, in integer steps, of a stretch of quantised length and of its rounding errors.
#[derive(Clone, Copy, Default)]
pub(crate) struct StretchSquares {
    pub values: Singles,
    pub errors: Singles,
}

impl StretchSquares {
    #[inline(always)]
    pub fn join(self, other: Self) -> Self {
        Self {
            values: from_fn(|lane| self.values[lane] + other.values[lane]),
            errors: from_fn(|lane| self.errors[lane] + other.errors[lane]),
        }
    }
}

/// `ε`: more than the few roundings of each coordinate in a split, and than the width of a tie.
pub(crate) const SPLITTING_ERROR: f64 = 2e-15;

/// The terms of one panel that are the same at every length.
pub(crate) struct PanelTerms {
    scale: Singles,
    along: Singles,
    gap: Singles,
    slack: Singles,
    /// What `p` and `t` allow for rounding.
    rounding: Singles,
    /// A little more than `scale`, as the squares were summed in `f32`, and the margin will be.
    unit: Singles,
}

impl PanelTerms {
    #[inline(always)]
    pub fn new<S: Simd>(simd: S, length: usize, splits: &[Split; SINGLES], scale: Singles) -> Self {
        let epsilon = SPLITTING_ERROR;
        let unit =
            simd.singles(scale) * simd.single(1.0 + (length + 16) as f32 * f32::EPSILON / 2.0);
        let zeros = [0.0; SINGLES];
        let mut terms = Self {
            scale,
            along: zeros,
            gap: zeros,
            slack: zeros,
            rounding: zeros,
            unit: unit.lanes(),
        };
        for (lane, &Split { along, rest }) in splits.iter().enumerate() {
            // `1 - α` would lose the digits of a small gap.
            let gap = rest * rest / (1.0 + along.abs()) - 2.0 * along.min(0.0);
            terms.along[lane] = along as f32;
            terms.gap[lane] = gap as f32;
            terms.slack[lane] = (SLACK * gap + 2.0 * epsilon * (rest + epsilon)) as f32;
            terms.rounding[lane] = (epsilon + 32.0 * f64::from(f32::EPSILON) * rest) as f32;
        }
        terms
    }

    /// All the terms for a product that stops between this prefix and suffix.
    #[inline(always)]
    pub fn at_cut<S: Simd>(
        &self,
        simd: S,
        [prefix, suffix]: [StretchSquares; 2],
        start: Words,
    ) -> BoundTerms {
        let Self { scale, along, gap, slack, .. } = *self;
        let (unit, rounding) = (simd.singles(self.unit), simd.singles(self.rounding));
        let error = simd.singles(prefix.errors).sqrt().mul_add(unit, rounding);
        let suffix = simd.singles(suffix.values).sqrt() + simd.singles(suffix.errors).sqrt();
        BoundTerms {
            scale,
            along,
            gap,
            norm: simd.singles(prefix.values).sqrt().mul_add(unit, error).lanes(),
            error: error.lanes(),
            suffix: suffix.mul_add(unit, rounding).lanes(),
            slack,
            start,
        }
    }
}

/// The largest of each term over many rows: a quick test that rules out most of a tile.
pub(crate) struct Envelope {
    along: f32,
    norm: f32,
    error: f32,
    suffix: f32,
    slack: f32,
}

impl Envelope {
    #[inline(always)]
    pub fn of<'a, S: Simd>(simd: S, rows: impl Iterator<Item = &'a BoundTerms>) -> Self {
        let mut largest = [simd.single(0.0); 5];
        for row in rows {
            let terms = [row.along, row.norm, row.error, row.suffix, row.slack];
            for at in 0..5 {
                largest[at] = largest[at].max(simd.singles(terms[at]).abs());
            }
        }
        let [along, norm, error, suffix, slack] =
            largest.map(|x| x.lanes().into_iter().fold(0.0, f32::max));
        Self { along, norm, error, suffix, slack }
    }

    /// The [`largest_sums`] sum under which no row's interval with these columns reaches `cutoffs`.
    #[inline(always)]
    pub fn tile_cutoffs<S: Simd>(&self, simd: S, columns: &BoundTerms, cutoffs: S::F32) -> S::F32 {
        // The interval's top is at most `|x̂ᴴŷ| + |α β| - 1` plus the margin, and rounding.
        let mut reach = simd.singles(columns.slack) + simd.single(self.slack + 1e-5 - 1.0);
        let products = [
            (self.along, columns.along),
            (self.error, columns.norm),
            (self.norm, columns.error),
            (self.suffix, columns.suffix),
        ];
        for (row, column) in products {
            reach = simd.single(row).mul_add(simd.singles(column).abs(), reach);
        }
        (cutoffs - reach) / simd.singles(columns.scale)
    }
}

/// For each column, the largest size of its sums with the rows from `lane` on, in their scales.
#[inline(always)]
pub(crate) fn largest_sums<S: Simd, const ROWS: usize>(
    simd: S,
    form: Form,
    (rows, lane): (&BoundTerms, usize),
    sums: &[S::I32; ROWS],
) -> S::F32 {
    let mut largest = simd.single(0.0);
    for at in 0..ROWS / 2 {
        let x = to_singles(simd, sums[2 * at]) * simd.single(rows.scale[lane + 2 * at]);
        let y = to_singles(simd, sums[2 * at + 1]) * simd.single(rows.scale[lane + 2 * at + 1]);
        largest = largest.max(match form {
            Form::Modulus => x.mul_add(x, y * y),
            Form::RealPart | Form::Absolute => x.abs().max(y.abs()),
        });
    }
    if form == Form::Modulus { largest.sqrt() } else { largest }
}

/// How a correlation becomes a similarity.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Form {
    RealPart,
    Absolute,
    /// Each row has two lanes, whose sums are the real and the imaginary part.
    Modulus,
}

impl Form {
    /// Lanes for each row.
    #[inline(always)]
    pub fn lanes(self) -> usize {
        if self == Self::Modulus { 2 } else { 1 }
    }

    pub fn of(rotation: &Rotation) -> Self {
        match rotation.sign {
            Sign::Kept => Self::RealPart,
            Sign::Ignored if rotation.complex => Self::Modulus,
            Sign::Ignored => Self::Absolute,
        }
    }
}

/// The similarities minus one of a row with a panel lie within `margin` of `centre`.
#[derive(Clone, Copy)]
pub(crate) struct Interval<V> {
    pub centre: V,
    pub margin: V,
}

/// The intervals for the row in lane `lane` of `rows`. `sums` starts with that lane's.
#[inline(always)]
pub(crate) fn intervals<S: Simd>(
    simd: S,
    form: Form,
    (rows, lane): (&BoundTerms, usize),
    columns: &BoundTerms,
    sums: &[S::I32],
) -> Interval<S::F32> {
    macro_rules! row {
        ($term:ident) => {
            simd.single(rows.$term[lane])
        };
    }
    macro_rules! column {
        ($term:ident) => {
            simd.singles(columns.$term)
        };
    }
    let (one, two) = (simd.single(1.0), simd.single(2.0));
    let shared = row!(gap).mul_add(column!(along), column!(gap));
    let re = to_singles(simd, sums[0]) * row!(scale) * column!(scale) - shared;
    let centre = match form {
        Form::RealPart => re,
        Form::Absolute => re.max(simd.single(-2.0) - re),
        Form::Modulus => {
            let im = to_singles(simd, sums[1]) * row!(scale) * column!(scale);
            let modulus = (re + one).mul_add(re + one, im * im).sqrt();
            re.mul_add(re + two, im * im) / (modulus + one)
        }
    };
    let margin = row!(suffix).mul_add(column!(suffix), row!(slack) + column!(slack));
    let margin = row!(error).mul_add(column!(norm), row!(norm).mul_add(column!(error), margin));
    Interval { centre, margin }
}

#[inline(always)]
fn to_singles<S: Simd>(simd: S, sums: S::I32) -> S::F32 {
    let sums = sums.lanes();
    simd.singles(from_fn(|lane| sums[lane] as f32))
}

//! The integers that a screen can use, and the ways to multiply them.

use super::winograd;
use crate::kernel::simd::Backend;
use crate::runtime::context::Stage;
use crate::tuning::{LEAST_LENGTH_FOR_WINOGRAD, WINOGRAD_GAIN};

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
#[cfg_attr(feature = "distributed", derive(serde::Serialize, serde::Deserialize))]
pub(crate) enum Precision {
    /// Bytes with a bit to spare, for [`winograd`]. On a CPU that does not gain by that, it is `Int8`.
    Int7,
    Int8,
    Int16,
}

impl Precision {
    pub const COARSEST_FIRST: [Self; 3] = [Self::Int7, Self::Int8, Self::Int16];

    pub fn bits(self) -> u32 {
        match self {
            Self::Int7 => 7,
            Self::Int8 => 8,
            Self::Int16 => 16,
        }
    }

    pub fn finer(self) -> Option<Self> {
        Self::COARSEST_FIRST.into_iter().find(|&other| other > self)
    }

    pub fn is_bytes(self) -> bool {
        self != Self::Int16
    }

    /// The multiplications per nanosecond in columns of this `length`.
    pub fn rate(self, backend: Backend, length: usize) -> f64 {
        let rates = backend.rates();
        let plain = if self.is_bytes() { rates.int8 } else { rates.int16 };
        match Multiplication::of(backend, self, length) {
            Multiplication::Plain => plain,
            Multiplication::Winograd => WINOGRAD_GAIN * plain,
        }
    }

    pub fn stage(self) -> Stage {
        match self {
            Self::Int7 => Stage::Int7,
            Self::Int8 => Stage::Int8,
            Self::Int16 => Stage::Int16,
        }
    }

    pub(super) fn per_word(self) -> usize {
        if self.is_bytes() { 4 } else { 2 }
    }
}

/// How the tile multiplies.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Multiplication {
    Plain,
    Winograd,
}

impl Multiplication {
    /// For columns of this `length`. The spare bit costs 16-bit integers next to nothing, as it is
    /// their norm that limits them.
    pub fn of(backend: Backend, precision: Precision, length: usize) -> Self {
        let has_spare_bit = match precision {
            Precision::Int7 => true,
            Precision::Int8 => false,
            Precision::Int16 => length >= LEAST_LENGTH_FOR_WINOGRAD,
        };
        if has_spare_bit && backend.suits_winograd() { Self::Winograd } else { Self::Plain }
    }

    /// The words that one step of the tile takes, of which every length is a multiple.
    pub(super) fn words_per_step(self) -> usize {
        match self {
            Self::Plain => 1,
            Self::Winograd => winograd::WORDS,
        }
    }
}

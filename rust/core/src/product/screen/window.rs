//! Some panels of quantised columns, and their product with others.

use super::bound::BoundTerms;
use super::precision::{Multiplication, Precision};
use super::segments;
use super::winograd::Winograd;
use crate::kernel::simd::{SINGLES, Simd, Words};
use crate::kernel::tile::{Arithmetic, Panels, Sink, multiply};

/// Some whole panels of a [`Quantised`](super::quantise::Quantised), down to one of its cuts.
#[derive(Clone, Copy)]
pub(crate) struct Window<'a> {
    pub(super) panels: Panels<'a, Words>,
    /// Those of each panel lie `cuts` apart.
    pub(super) terms: &'a [BoundTerms],
    pub(super) cuts: usize,
    /// For each panel, what the sums of each of its `segments` start from.
    pub(super) starts: &'a [Words],
    pub(super) segments: usize,
    pub(super) precision: Precision,
    pub(super) multiplication: Multiplication,
}

impl<'a> Window<'a> {
    pub fn panels(&self) -> usize {
        self.panels.width.div_ceil(SINGLES)
    }

    #[inline(always)]
    pub fn terms(&self, panel: usize) -> &'a BoundTerms {
        &self.terms[panel * self.cuts]
    }

    /// Sends `sink` the products of these components, as the rows, with the `columns`.
    #[inline(always)]
    pub fn multiply<S: Simd>(self, simd: S, columns: Self, sink: &mut impl Sink<S, S::I32>) {
        if self.precision.is_bytes() {
            self.multiply_integers::<S, 4>(simd, columns, sink)
        } else {
            self.multiply_integers::<S, 2>(simd, columns, sink)
        }
    }

    #[inline(always)]
    fn multiply_integers<S: Simd, const PER_WORD: usize>(
        self,
        simd: S,
        columns: Self,
        sink: &mut impl Sink<S, S::I32>,
    ) {
        if S::SUITS_WINOGRAD && self.multiplication == Multiplication::Winograd {
            Winograd::<PER_WORD> { rows: self, columns }.multiply(simd, sink)
        } else {
            multiply(simd, &Integers::<PER_WORD>(columns), self.panels, columns.panels, sink)
        }
    }
}

/// `PER_WORD` integers in each lane, for a product with these columns.
struct Integers<'a, const PER_WORD: usize>(Window<'a>);

impl<S: Simd, const PER_WORD: usize> Arithmetic<S> for Integers<'_, PER_WORD> {
    const LANES: usize = SINGLES;
    type Lanes = Words;
    type Factor = S::I32;
    type Sum = S::I32;

    const COLUMNS_COME_FROM_MEMORY: bool = true;
    const SEGMENT: Option<usize> =
        if PER_WORD == 4 && S::ROW_BYTES.sums_in_halves { Some(segments::STEPS) } else { None };

    #[inline(always)]
    fn start(&self, simd: S, panel: usize, segment: usize) -> S::I32 {
        let Window { panels, starts, segments, .. } = self.0;
        // The last segment ends where the window does, so its start is among the window's terms.
        let is_last = <Self as Arithmetic<S>>::SEGMENT
            .is_none_or(|steps| (segment + 1) * steps >= panels.length);
        simd.words(if is_last {
            self.0.terms(panel).start
        } else {
            starts[panel * segments + segment]
        })
    }

    #[inline(always)]
    fn widen(simd: S, total: Option<S::I32>, sum: S::I32) -> S::I32 {
        let ones = simd.words([0x0001_0001; SINGLES]);
        simd.dot_i16(total.unwrap_or(simd.words([0; SINGLES])), sum, ones)
    }

    #[inline(always)]
    fn load(simd: S, lanes: &Words) -> S::I32 {
        simd.words(*lanes)
    }

    #[inline(always)]
    fn broadcast(simd: S, lanes: &Words, lane: usize) -> S::I32 {
        simd.words([lanes[lane]; SINGLES])
    }

    #[inline(always)]
    fn step(simd: S, sum: S::I32, row: S::I32, column: S::I32) -> S::I32 {
        if PER_WORD == 4 { simd.dot_i8(sum, row, column) } else { simd.dot_i16(sum, row, column) }
    }
}

//! Exact integer products that trade a third of the multiplications for additions.
//!
//! Some CPUs have vector units that can add but cannot multiply, and the plain tile leaves those
//! idle. S. Winograd's identity ("A new algorithm for inner product", 1968) gives them work:
//!
//! ```text
//! a₀ b₀ + a₁ b₁ = (a₀ + b₁)(a₁ + b₀) - a₀ a₁ - b₀ b₁
//! ```
//!
//! A step takes three words of a row `a` and of a column `b`. It uses the identity for the first two
//! and multiplies the third as usual, which makes two additions and two multiplications. With the
//! bias `c` that the instruction wants of its first operand, which is zero in 16 bits, each integer
//! of a word adds
//!
//! ```text
//! f(a, b) = (c + a₀ + b₁)(a₁ + b₀) + (c + a₂) b₂ = a·b + f(a, 0) + f(0, b).
//! ```
//!
//! The result is the exact integer `a·b`, so the screen's bound holds as it stands:
//!
//! 1. No integer is beyond its [`limit`], which leaves a bit to spare, so neither sum of two wraps.
//! 2. `f(a, 0)` belongs to the row alone and `f(0, b)` to the column alone. [`prepare`] adds each up
//!    once, and a tile's sums start from minus both.
//! 3. Sums may wrap on the way, but they end as `a·b` modulo 2³², and that fits.

use super::bound::BoundTerms;
use super::window::Window;
use crate::kernel::simd::{SINGLES, Simd, Vector, Words};
use crate::kernel::tile::{Arithmetic, Panels, Sink, multiply};
use crate::product::side::Side;

/// The words in a step.
pub(super) const WORDS: usize = 3;

/// The largest size of an integer, if a word holds this many. The sum of two must still fit.
pub(super) const fn limit(per_word: usize) -> i32 {
    (1 << (32 / per_word - 2)) - 1
}

type Step = [Words; WORDS];

/// The product of two operands that have been [`prepare`]d, with `PER_WORD` integers in each lane.
pub(super) struct Winograd<'a, const PER_WORD: usize> {
    pub rows: Window<'a>,
    pub columns: Window<'a>,
}

impl<const PER_WORD: usize> Winograd<'_, PER_WORD> {
    #[inline(always)]
    pub fn multiply<S: Simd>(&self, simd: S, sink: &mut impl Sink<S, S::I32>) {
        multiply(simd, self, in_steps(self.rows.panels), in_steps(self.columns.panels), sink);
    }
}

#[inline(always)]
fn in_steps(Panels { vectors, stride, length, width }: Panels<Words>) -> Panels<Step> {
    Panels { vectors: vectors.as_chunks().0, stride: stride / WORDS, length: length / WORDS, width }
}

impl<S: Simd, const PER_WORD: usize> Arithmetic<S> for Winograd<'_, PER_WORD> {
    const LANES: usize = SINGLES;
    type Lanes = Step;
    type Factor = [S::I32; WORDS];
    type Sum = S::I32;

    const MOST_PANELS: usize = 2;
    const COLUMNS_COME_FROM_MEMORY: bool = true;

    #[inline(always)]
    fn start(&self, simd: S, panel: usize, _segment: usize) -> S::I32 {
        simd.words(self.columns.terms(panel).start)
    }

    #[inline(always)]
    fn start_of_row(&self, simd: S, row: usize, start: S::I32) -> S::I32 {
        let of_row = self.rows.terms(row / SINGLES).start[row % SINGLES];
        simd.add_i32(start, simd.words([of_row; SINGLES]))
    }

    #[inline(always)]
    fn load(simd: S, lanes: &Step) -> Self::Factor {
        load(simd, lanes)
    }

    #[inline(always)]
    fn broadcast(simd: S, [first, second, third]: &Step, lane: usize) -> Self::Factor {
        load(simd, &[[first[lane]; SINGLES], [second[lane]; SINGLES], [third[lane]; SINGLES]])
    }

    #[inline(always)]
    fn step(simd: S, sum: S::I32, row: Self::Factor, column: Self::Factor) -> S::I32 {
        step::<S, PER_WORD>(simd, sum, row, column)
    }
}

#[inline(always)]
fn load<S: Simd>(simd: S, &[first, second, third]: &Step) -> [S::I32; WORDS] {
    [simd.words(first), simd.words(second), simd.words(third)]
}

/// Adds `f(a, b)` to `sum`. The row `a` has its bias already.
#[inline(always)]
fn step<S: Simd, const PER_WORD: usize>(
    simd: S,
    sum: S::I32,
    a: [S::I32; WORDS],
    b: [S::I32; WORDS],
) -> S::I32 {
    if PER_WORD == 4 {
        let sum = simd.dot_i8(sum, simd.add_i8(a[0], b[1]), simd.add_i8(a[1], b[0]));
        simd.dot_i8(sum, a[2], b[2])
    } else {
        let sum = simd.dot_i16(sum, simd.add_i16(a[0], b[1]), simd.add_i16(a[1], b[0]));
        simd.dot_i16(sum, a[2], b[2])
    }
}

/// Readies a panel of signed integers for one `side` of a product. It gives rows their bias, and sets
/// what the sums start from in the `terms` of each of the `cuts`.
#[inline(always)]
pub(super) fn prepare<S: Simd, const PER_WORD: usize>(
    simd: S,
    side: Side,
    words: &mut [Words],
    cuts: &[usize],
    terms: &mut [BoundTerms],
) {
    let zero = simd.words([0; SINGLES]);
    let bias = if PER_WORD == 4 { S::ROW_BYTES.bias as u8 } else { 0 };
    let bias = simd.words([i32::from_ne_bytes([bias; 4]); SINGLES]);
    let (zero_row, zero_column) = ([bias, zero, bias], [zero; WORDS]);
    let (mut done, mut sum) = (0, zero);
    for (&cut, terms) in cuts.iter().zip(terms) {
        for lanes in words[done..cut].as_chunks_mut().0 {
            let [first, second, third] = load(simd, lanes);
            sum = match side {
                Side::Columns => step::<S, PER_WORD>(simd, sum, zero_row, [first, second, third]),
                Side::Rows => {
                    let row = [simd.add_i8(first, bias), second, simd.add_i8(third, bias)];
                    *lanes = [row[0].lanes(), row[1].lanes(), row[2].lanes()];
                    step::<S, PER_WORD>(simd, sum, row, zero_column)
                }
            };
        }
        terms.start = sum.lanes().map(i32::wrapping_neg);
        done = cut;
    }
}

#[cfg(test)]
mod tests {
    use std::array::from_fn;

    use bytemuck::Zeroable;
    use ndarray::Array2;
    use proptest::prelude::*;

    use super::*;
    use crate::kernel::simd::{Backend, dispatch};
    use crate::product::screen::precision::{Multiplication, Precision};
    use crate::testing::seeded;

    /// Whole panels of integers, one component in each column, ready for one side of a product.
    struct Operand {
        words: Vec<Words>,
        terms: Vec<BoundTerms>,
        length: usize,
        precision: Precision,
    }

    impl Operand {
        fn new<S: Simd, const PER_WORD: usize>(
            simd: S,
            side: Side,
            integers: &Array2<i32>,
        ) -> Self {
            let (length, panels) = (integers.nrows() / PER_WORD, integers.ncols() / SINGLES);
            let word = |at: usize, lane: usize| {
                let (first, component) = (at % length * PER_WORD, at / length * SINGLES + lane);
                let bits = 32 / PER_WORD;
                let shifted =
                    |at| (integers[[first + at, component]] & ((1 << bits) - 1)) << (at * bits);
                (0..PER_WORD).fold(0, |word, at| word | shifted(at))
            };
            let mut words: Vec<Words> =
                (0..panels * length).map(|at| from_fn(|lane| word(at, lane))).collect();
            let mut terms = vec![BoundTerms::zeroed(); panels];
            for (words, terms) in words.chunks_mut(length).zip(terms.chunks_mut(1)) {
                prepare::<S, PER_WORD>(simd, side, words, &[length], terms);
            }
            let precision = if PER_WORD == 4 { Precision::Int7 } else { Precision::Int16 };
            Self { words, terms, length, precision }
        }

        fn window(&self) -> Window<'_> {
            let (length, width) = (self.length, self.terms.len() * SINGLES);
            let panels = Panels { vectors: &self.words, stride: length, length, width };
            Window {
                panels,
                terms: &self.terms,
                cuts: 1,
                starts: &[],
                segments: 0,
                precision: self.precision,
                multiplication: Multiplication::Winograd,
            }
        }
    }

    impl<S: Simd> Sink<S, S::I32> for Array2<i32> {
        fn take<const ROWS: usize>(
            &mut self,
            _: S,
            row: usize,
            panel: usize,
            sums: [S::I32; ROWS],
        ) {
            for (at, sums) in sums.into_iter().enumerate() {
                for (lane, sum) in sums.lanes().into_iter().enumerate() {
                    self[[row + at, panel * SINGLES + lane]] = sum;
                }
            }
        }
    }

    /// `None` on a back end whose sums are too narrow for the identity.
    fn product<S: Simd, const PER_WORD: usize>(
        simd: S,
        a: &Array2<i32>,
        b: &Array2<i32>,
    ) -> Option<Array2<i32>> {
        if PER_WORD == 4 && S::ROW_BYTES.sums_in_halves {
            return None;
        }
        let rows = Operand::new::<S, PER_WORD>(simd, Side::Rows, a);
        let columns = Operand::new::<S, PER_WORD>(simd, Side::Columns, b);
        let mut sums = Array2::from_elem((a.ncols(), b.ncols()), i32::MIN);
        Winograd::<PER_WORD> { rows: rows.window(), columns: columns.window() }
            .multiply(simd, &mut sums);
        Some(sums)
    }

    fn check<const PER_WORD: usize>(a: &Array2<i32>, b: &Array2<i32>) {
        // Only its low 32 bits count, as the quantiser keeps a finished product within those.
        let expected = a.mapv(i64::from).t().dot(&b.mapv(i64::from)).mapv(|sum| sum as i32);
        let products = Backend::available().filter_map(|backend| {
            Some((backend, dispatch!(backend, |simd| product::<_, PER_WORD>(simd, a, b))?))
        });
        let checked = products.inspect(|(backend, sums)| assert_eq!(sums, expected, "{backend:?}"));
        assert!(checked.count() > 0);
    }

    proptest! {
        #![proptest_config(seeded(60))]

        /// The ends of the range are where a sum of two integers would wrap.
        #[test]
        fn the_product_is_exact_at_the_ends_of_the_range(
            seed: u64,
            steps in 1..20usize,
            panels in [1..3usize, 1..6usize],
        ) {
            let mut rng = fastrand::Rng::with_seed(seed);
            let mut draw = |per_word: usize, panels: usize| {
                let end = limit(per_word);
                Array2::from_shape_simple_fn((steps * WORDS * per_word, panels * SINGLES), || {
                    [-end, end, rng.i32(-end..=end)][rng.usize(..3)]
                })
            };
            check::<4>(&draw(4, panels[0]), &draw(4, panels[1]));
            check::<2>(&draw(2, panels[0]), &draw(2, panels[1]));
        }
    }

    #[test]
    fn sums_that_wrap_on_the_way_come_out_right() {
        let shape = (40_000 * WORDS * 4, SINGLES);
        let ends = Array2::from_shape_fn(shape, |(_, lane)| [limit(4), -limit(4)][lane % 2]);
        check::<4>(&ends, &ends);
    }
}

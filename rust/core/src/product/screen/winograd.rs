//! Exact byte products that trade a third of the multiplications for additions.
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
//! bias `c` that the instruction wants of its first operand, each byte of a step adds
//!
//! ```text
//! f(a, b) = (c + a₀ + b₁)(a₁ + b₀) + (c + a₂) b₂ = a·b + f(a, 0) + f(0, b).
//! ```
//!
//! The result is the exact integer `a·b`, so the screen's bound holds as it stands:
//!
//! 1. No integer is beyond [`LIMIT`], so both sums lie in `-126..=126`, and neither byte wraps.
//! 2. `f(a, 0)` belongs to the row alone and `f(0, b)` to the column alone. [`prepare`] adds each up
//!    once, and a tile's sums start from minus both.
//! 3. Sums may wrap on the way, but they end as `a·b` modulo 2³², and that fits.

use super::bound::BoundTerms;
use super::quantise::Window;
use crate::kernel::simd::{SINGLES, Simd, Vector, Words};
use crate::kernel::tile::{Arithmetic, Panels, Sink, multiply};
use crate::product::side::Side;

/// The words in a step.
pub(super) const WORDS: usize = 3;
/// The largest size of an integer. The sum of two must fit a byte.
pub(super) const LIMIT: i32 = 63;

type Step = [Words; WORDS];

/// The product of two operands that have been [`prepare`]d.
pub(super) struct Winograd<'a> {
    pub rows: Window<'a>,
    pub columns: Window<'a>,
}

impl Winograd<'_> {
    #[inline(always)]
    pub fn multiply<S: Simd>(&self, simd: S, sink: &mut impl Sink<S, S::I32>) {
        multiply(simd, self, in_steps(self.rows.panels), in_steps(self.columns.panels), sink);
    }
}

#[inline(always)]
fn in_steps(Panels { vectors, stride, length, width }: Panels<Words>) -> Panels<Step> {
    Panels { vectors: vectors.as_chunks().0, stride: stride / WORDS, length: length / WORDS, width }
}

impl<S: Simd> Arithmetic<S> for Winograd<'_> {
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
        step(simd, sum, row, column)
    }
}

#[inline(always)]
fn load<S: Simd>(simd: S, &[first, second, third]: &Step) -> [S::I32; WORDS] {
    [simd.words(first), simd.words(second), simd.words(third)]
}

/// Adds `f(a, b)` to `sum`. The row `a` has its bias already.
#[inline(always)]
fn step<S: Simd>(simd: S, sum: S::I32, a: [S::I32; WORDS], b: [S::I32; WORDS]) -> S::I32 {
    let sum = simd.dot_i8(sum, simd.add_i8(a[0], b[1]), simd.add_i8(a[1], b[0]));
    simd.dot_i8(sum, a[2], b[2])
}

/// Readies a panel of signed bytes for one `side` of a product. It gives rows their bias, and sets
/// what the sums start from in the `terms` of each of the `cuts`.
#[inline(always)]
pub(super) fn prepare<S: Simd>(
    simd: S,
    side: Side,
    words: &mut [Words],
    cuts: &[usize],
    terms: &mut [BoundTerms],
) {
    let zero = simd.words([0; SINGLES]);
    let bias = simd.words([i32::from_ne_bytes([S::ROW_BYTES.bias as u8; 4]); SINGLES]);
    let (zero_row, zero_column) = ([bias, zero, bias], [zero; WORDS]);
    let (mut done, mut sum) = (0, zero);
    for (&cut, terms) in cuts.iter().zip(terms) {
        for lanes in words[done..cut].as_chunks_mut().0 {
            let [first, second, third] = load(simd, lanes);
            sum = match side {
                Side::Columns => step(simd, sum, zero_row, [first, second, third]),
                Side::Rows => {
                    let row = [simd.add_i8(first, bias), second, simd.add_i8(third, bias)];
                    *lanes = [row[0].lanes(), row[1].lanes(), row[2].lanes()];
                    step(simd, sum, row, zero_column)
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
    use crate::testing::seeded;

    /// Whole panels of integers, one component in each column, ready for one side of a product.
    struct Operand {
        words: Vec<Words>,
        terms: Vec<BoundTerms>,
        length: usize,
    }

    impl Operand {
        fn new<S: Simd>(simd: S, side: Side, integers: &Array2<i32>) -> Self {
            let (length, panels) = (integers.nrows() / 4, integers.ncols() / SINGLES);
            let word = |at: usize, lane: usize| {
                let (first, component) = (at % length * 4, at / length * SINGLES + lane);
                i32::from_ne_bytes(from_fn(|byte| integers[[first + byte, component]] as u8))
            };
            let mut words: Vec<Words> =
                (0..panels * length).map(|at| from_fn(|lane| word(at, lane))).collect();
            let mut terms = vec![BoundTerms::zeroed(); panels];
            for (words, terms) in words.chunks_mut(length).zip(terms.chunks_mut(1)) {
                prepare(simd, side, words, &[length], terms);
            }
            Self { words, terms, length }
        }

        fn window(&self) -> Window<'_> {
            let (length, width) = (self.length, self.terms.len() * SINGLES);
            let panels = Panels { vectors: &self.words, stride: length, length, width };
            Window::of_seven_bits(panels, &self.terms)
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
    fn product<S: Simd>(simd: S, a: &Array2<i32>, b: &Array2<i32>) -> Option<Array2<i32>> {
        if S::ROW_BYTES.sums_in_halves {
            return None;
        }
        let rows = Operand::new(simd, Side::Rows, a);
        let columns = Operand::new(simd, Side::Columns, b);
        let mut sums = Array2::from_elem((a.ncols(), b.ncols()), i32::MIN);
        Winograd { rows: rows.window(), columns: columns.window() }.multiply(simd, &mut sums);
        Some(sums)
    }

    fn check(a: &Array2<i32>, b: &Array2<i32>) {
        let expected = a.t().dot(b);
        let products = Backend::available()
            .filter_map(|backend| Some((backend, dispatch!(backend, |simd| product(simd, a, b))?)));
        let checked = products.inspect(|(backend, sums)| assert_eq!(sums, expected, "{backend:?}"));
        assert!(checked.count() > 0);
    }

    proptest! {
        #![proptest_config(seeded(60))]

        /// The ends of the range are where a sum of two bytes would wrap.
        #[test]
        fn the_product_is_exact_at_the_ends_of_the_range(
            seed: u64,
            steps in 1..20usize,
            panels in [1..3usize, 1..6usize],
        ) {
            let mut rng = fastrand::Rng::with_seed(seed);
            let [a, b] = panels.map(|panels| {
                Array2::from_shape_simple_fn((steps * WORDS * 4, panels * SINGLES), || {
                    [-LIMIT, LIMIT, rng.i32(-LIMIT..=LIMIT)][rng.usize(..3)]
                })
            });
            check(&a, &b);
        }
    }

    #[test]
    fn sums_that_wrap_on_the_way_come_out_right() {
        let shape = (40_000 * WORDS * 4, SINGLES);
        let ends = Array2::from_shape_fn(shape, |(_, lane)| [LIMIT, -LIMIT][lane % 2]);
        check(&ends, &ends);
    }
}

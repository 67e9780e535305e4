//! No similarity ever falls outside its interval.

use proptest::prelude::*;

use super::pair::QuantisedPair;
use super::*;
use crate::kernel::simd::{Backend, SINGLES, Simd, Vector, dispatch};
use crate::kernel::tile::Sink;
use crate::product::dense::set::DenseSet;
use crate::product::screen::bound::{Form, intervals};
use crate::product::screen::precision::{Multiplication, Precision};
use crate::product::screen::window::Window;
use crate::product::set::{Reading, Zeros};
use crate::product::similarity::Sign;
use crate::testing::{Generator, Kind, Oracle, Owned, Probe, seeded};
use crate::tuning::LEAST_LENGTH_FOR_WINOGRAD;

/// Collects `(row, column, lower, upper)` for every pair.
struct AllIntervals<'a> {
    form: Form,
    rows: Window<'a>,
    columns: Window<'a>,
    found: Vec<(usize, usize, f32, f32)>,
}

impl<S: Simd> Sink<S, S::I32> for AllIntervals<'_> {
    fn take<const ROWS: usize>(
        &mut self,
        simd: S,
        first: usize,
        panel: usize,
        sums: [S::I32; ROWS],
    ) {
        let lanes = self.form.lanes();
        for at in (0..ROWS).step_by(lanes) {
            let row = (self.rows.terms((first + at) / SINGLES), (first + at) % SINGLES);
            let pairs = intervals(simd, self.form, row, self.columns.terms(panel), &sums[at..]);
            let (lower, upper) = (pairs.centre - pairs.margin, pairs.centre + pairs.margin);
            let ends = lower.lanes().into_iter().zip(upper.lanes()).enumerate();
            let row = (first + at) / lanes;
            self.found.extend(
                ends.map(|(lane, (lower, upper))| (row, panel * SINGLES + lane, lower, upper)),
            );
        }
    }
}

/// Checks every pair at every cut, and returns the widest interval at the whole length.
fn check_bounds(
    seed: u64,
    kind: Kind,
    length: usize,
    complex: bool,
    sign: Sign,
    precision: Precision,
) -> f32 {
    let (a, b) = Generator::new(seed, complex).pair(kind, length, (11, 19));
    let (a, b) = ([a], [b]);
    let oracle = Oracle::new(&a, &b, sign);
    let (a, b, probe) = (Owned::all(&a), Owned::all(&b), Probe::default());
    let mut widest = 0f32;
    for backend in Backend::available() {
        let context = probe.context(backend);
        let (a, b) = (Owned::components(&a), Owned::components(&b));
        let [reading_a, reading_b] = Reading::of_pair(&a, &b, Zeros::Dead);
        let rows = DenseSet::new(context, &a, reading_a).unwrap();
        let columns = DenseSet::new(context, &b, reading_b).unwrap();
        let sets = DensePair { rows: &rows, columns: &columns, sign };
        let all = Subsets { rows: rows.live.clone(), columns: columns.live.clone() };
        if all.columns.is_empty() {
            continue;
        }
        let quantised = QuantisedPair::new(context, sets, &all, precision).unwrap();
        let is_long = rows.length() >= LEAST_LENGTH_FOR_WINOGRAD;
        let spares_a_bit = precision == Precision::Int7 || precision == Precision::Int16 && is_long;
        let uses_winograd = quantised.rows.multiplication == Multiplication::Winograd;
        assert_eq!(uses_winograd, spares_a_bit && backend.suits_winograd());
        for prefix in (0..quantised.rows.cuts.len() - 1).map(Some).chain([None]) {
            let rows = quantised.rows.window(0..all.rows.len(), prefix);
            let columns = quantised.columns.window(0..all.columns.len(), prefix);
            let mut sink =
                AllIntervals { form: quantised.scan(None).form, rows, columns, found: Vec::new() };
            dispatch!(backend, |simd| rows.multiply(simd, columns, &mut sink));
            sink.found
                .retain(|&(row, column, ..)| row < all.rows.len() && column < all.columns.len());
            assert_eq!(sink.found.len(), all.rows.len() * all.columns.len());
            for (row, column, lower, upper) in sink.found {
                let exact = -oracle.gaps[[all.rows[row], all.columns[column]]];
                assert!(
                    (lower.into()..=upper.into()).contains(&exact),
                    "{exact:e} ∉ {lower:e}..{upper:e}"
                );
                widest = widest.max(if prefix.is_none() { upper - lower } else { 0.0 });
            }
        }
    }
    widest
}

proptest! {
    #![proptest_config(seeded(400))]

    #[test]
    fn every_similarity_is_within_its_interval(
        seed: u64,
        kind in prop::sample::select(&Kind::ALL),
        length in prop_oneof![1..6usize, 1..100usize, 500..1300usize],
        complex: bool,
        sign in prop::sample::select(&[Sign::Ignored, Sign::Kept]),
        precision in prop::sample::select(&Precision::COARSEST_FIRST),
    ) {
        check_bounds(seed, kind, length, complex, sign, precision);
    }
}

#[test]
fn sums_that_wrap_on_the_way_come_out_right() {
    for precision in Precision::COARSEST_FIRST {
        check_bounds(0, Kind::NoisyCopy, 150_000, false, Sign::Ignored, precision);
    }
}

/// An interval of infinite width would pass every other test.
#[test]
fn intervals_are_narrow_whatever_the_data() {
    let widest = |kind, precision| check_bounds(0, kind, 768, false, Sign::Ignored, precision);
    // An interval spans four rounding errors, each `1 / (63 √12)` of the largest coordinate, and no
    // coordinate here is beyond five standard deviations.
    assert!(widest(Kind::Unrelated, Precision::Int7) < 4.0 * 5.0 / (63.0 * 12f32.sqrt()));
    assert!(widest(Kind::Unrelated, Precision::Int8) < 0.07);
    assert!(widest(Kind::HugeCoordinate, Precision::Int8) < 0.07);
    assert!(widest(Kind::Unrelated, Precision::Int16) < 0.001);
    assert!(widest(Kind::Collinear, Precision::Int8) < 1e-10);
}

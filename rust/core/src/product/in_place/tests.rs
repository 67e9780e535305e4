//! Every call on the product of one read, against the oracle.

use ndarray::{Array2, s};
use num_complex::Complex64;
use proptest::prelude::*;

use crate::kernel::simd::Backend;
use crate::matching::tests::check_certificate;
use crate::product::comparison::Comparison;
use crate::product::multiply::Detail;
use crate::product::set::Zeros;
use crate::runtime::context::Context;
use crate::runtime::context::Stage::{self, *};
use crate::testing::{Generator, Input, Kind, Oracle, Owned, Probe, seeded, transformed};
use crate::{ChanceOptions, Components, MatchOptions, Metric, NeighborOptions, Sign};

/// The stages that would show that the columns had been copied, or multiplied a second time.
const COPYING: [Stage; 3] = [Packed, Int8, Int16];

fn oracle_of(a: &[Input], b: &[Input], metric: Metric, sign: Sign) -> Oracle {
    let [a, b] = [a, b].map(|modes| Vec::from_iter(modes.iter().map(|x| transformed(x, metric))));
    Oracle::new(&a, &b, sign)
}

/// Checks `correlation`, `match` and `neighbors`, with the relative accuracy of tiny gaps.
fn check_calls(context: Context, [a, b]: [&Components; 2], sign: Sign, oracle: &Oracle) {
    let mut correlations = vec![Complex64::ZERO; oracle.gaps.len()];
    context.correlation_into(a.clone(), b.clone(), &mut correlations).unwrap();
    for (found, expected) in correlations.iter().zip(&oracle.correlations) {
        assert!((found - expected).norm() < 1e-14, "{found}, not {expected}");
    }

    let options = MatchOptions { sign, ..Default::default() };
    let matched = context.match_components(a.clone(), b.clone(), &options).unwrap();
    check_certificate(&matched, &oracle.gaps);
    for pair in matched.pairs {
        let expected = oracle.gaps[[pair.a, pair.b]];
        assert!((pair.gap - expected).abs() <= Oracle::tolerance(expected), "{pair:?}");
    }

    let options = NeighborOptions { k: Some(2), sign, ..Default::default() };
    let neighbors = context.neighbors(a.clone(), b.clone(), &options).unwrap();
    assert_eq!(neighbors.len(), 2 * a.count());
    for (found, gaps) in neighbors.chunks(2).zip(oracle.gaps.rows()) {
        let mut least = gaps.to_vec();
        least.sort_by(f64::total_cmp);
        for (neighbor, least) in found.iter().zip(least) {
            assert!(gaps[neighbor.b] - least <= Oracle::tolerance(least), "{neighbor:?}");
        }
    }
}

proptest! {
    #![proptest_config(seeded(60))]

    #[test]
    fn every_call_keeps_tiny_errors_and_large_means(
        seed: u64,
        kind in prop::sample::select(&[Kind::Unrelated, Kind::NoisyCopy, Kind::AlmostExactCopy, Kind::HugeCoordinate]),
        lengths in prop_oneof![
            prop::collection::vec(4..300usize, 1),
            prop::collection::vec(8200..9000usize, 1),
            prop::collection::vec(4..90usize, 3),
        ],
        counts in (2..12usize, 2..12usize),
        mean in prop::sample::select(&[None, Some(0.0), Some(1e9)]),
        sign in prop::sample::select(&[Sign::Ignored, Sign::Kept]),
        complex: bool,
    ) {
        let metric = if mean.is_some() { Metric::Pearson } else { Metric::Cosine };
        let (generator, mean) = (&mut Generator::new(seed, complex), mean.unwrap_or(0.0));
        let (a, b): (Vec<_>, Vec<_>) = lengths
            .iter()
            .map(|&length| generator.pair(kind, length, counts))
            .map(|(a, b)| (a + mean, b - mean))
            .unzip();
        let oracle = oracle_of(&a, &b, metric, sign);
        let (a, b) = (Owned::all(&a), Owned::all(&b));
        let [a, b] = [&a, &b].map(|modes| Owned::components(modes).with_metric(metric));
        for backend in Backend::available() {
            let probe = Probe::default();
            check_calls(probe.context(backend), [&a, &b], sign, &oracle);
            prop_assert!(probe.ran(InPlace));
        }
    }
}

#[test]
fn no_call_copies_ordinary_columns() {
    for (length, count, sharing) in [(40_000, 9, Stretches), (150, 120, Halves)] {
        let (a, b) = Generator::new(0, false).pair(Kind::NoisyCopy, length, (count, count));
        let oracle = Oracle::new(std::slice::from_ref(&a), std::slice::from_ref(&b), Sign::Ignored);
        let (a, b) = (a.mapv(|x| x.re), b.mapv(|x| x.re));
        for backend in Backend::available() {
            let probe = Probe::default();
            let context = probe.context(backend);
            check_calls(context, [&(&a).into(), &(&b).into()], Sign::Ignored, &oracle);
            let alignment =
                context.alignment(&a, &b, &MatchOptions::default(), Default::default()).unwrap();
            let mut aligned = Array2::<f64>::zeros(a.dim());
            alignment.apply(context, 0, &b, aligned.view_mut()).unwrap();
            assert!((aligned - &a).iter().all(|difference| difference.abs() < 0.5));
            let options = ChanceOptions { draws: 3, ..Default::default() };
            assert_eq!(context.chance(&a, &b, &options).unwrap().p_value, 0.25);

            assert!(probe.ran(InPlace) && probe.ran(sharing));
            assert!(!COPYING.iter().any(|&stage| probe.ran(stage)), "{length} x {count}");
        }
    }
}

#[test]
fn a_mean_far_from_its_estimate_is_read_again() {
    let (mut a, b) = Generator::new(0, false).pair(Kind::NoisyCopy, 1600, (4, 4));
    // These are the very rows from which the means are estimated.
    a.slice_mut(s![..;100, ..]).map_inplace(|x| *x += 1e6);
    let (a, b) = ([a], [b]);
    let oracle = oracle_of(&a, &b, Metric::Pearson, Sign::Ignored);
    let (a, b) = (Owned::all(&a), Owned::all(&b));
    let [a, b] = [&a, &b].map(|side| Owned::components(side).with_metric(Metric::Pearson));
    for backend in Backend::available() {
        let probe = Probe::default();
        check_calls(probe.context(backend), [&a, &b], Sign::Ignored, &oracle);
        assert!(probe.ran(Recentred));
    }
}

#[test]
fn a_set_is_not_read_again_for_being_close_to_itself() {
    for length in [50, 9000] {
        let (distinct, _) = Generator::new(0, false).pair(Kind::Unrelated, length, (6, 6));
        let mut with_copy = distinct.clone();
        with_copy.column_mut(4).assign(&distinct.column(1));
        for (set, has_copy) in [(distinct, false), (with_copy, true)] {
            let (context, set) = (Context::new().unwrap(), Components::from(&set));
            let comparison = Comparison::new(context, &set, &set, Zeros::Dead).unwrap();
            let product = comparison.product(Sign::Ignored);
            let refiner = product.refiner(context, Detail::GapsOffDiagonal).unwrap();
            assert_eq!(refiner.close.is_some(), has_copy, "{length} rows");
        }
    }
}

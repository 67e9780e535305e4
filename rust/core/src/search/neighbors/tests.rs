//! Every path to neighbors, on every back end, against the oracle.

use ndarray::s;
use proptest::prelude::*;

use crate::kernel::simd::Backend;
use crate::runtime::context::Stage::{self, *};
use crate::testing::{Generator, Input, Kind, Oracle, Owned, Probe, seeded, transformed};
use crate::{Direction, Error, Metric, Neighbor, NeighborOptions, Sign};

/// The stages that each path forces on. It forces the other optional ones off.
const PATHS: [&[Stage]; 14] = [
    &[],
    &[Int8],
    &[Int16],
    &[Int8, Int16],
    &[Int8, Prefix],
    &[Sparse],
    &[Sparse, Touched],
    &[Long, ShortBands],
    &[Long, ShortBands, Int8],
    &[Long, Int16, Retry],
    &[InPlace],
    &[InPlace, Long, ShortBands],
    &[Int7],
    &[Int7, Prefix, Int8],
];

fn check_row(found: &[Neighbor], row: usize, oracle: &Oracle, options: NeighborOptions) {
    let gaps = oracle.gaps.row(row);
    let mut sorted: Vec<_> = gaps.iter().copied().filter(|gap| gap.is_finite()).collect();
    sorted.sort_by(f64::total_cmp);
    let count_within = |slack: f64| {
        let is_within = |&&gap: &&f64| options.threshold.is_none_or(|t| gap <= 1.0 - t + slack);
        sorted.iter().filter(is_within).count().min(options.k.unwrap_or(usize::MAX))
    };
    assert!((count_within(-1e-13)..=count_within(1e-13)).contains(&found.len()), "row {row}");
    for (place, (pair, &expected)) in found.iter().zip(&sorted).enumerate() {
        let chosen = gaps[pair.b];
        assert!(
            (chosen - expected).abs() <= Oracle::tolerance(expected),
            "{pair:?}: {chosen:e}, not {expected:e}"
        );
        assert!((pair.similarity - (1.0 - chosen)).abs() < 1e-13, "{pair:?}");
        assert!((pair.correlation - oracle.correlations[[row, pair.b]]).norm() < 1e-13, "{pair:?}");
        let is_listed_before = |other: usize| found[..place].iter().any(|pair| pair.b == other);
        assert!(!is_listed_before(pair.b), "{pair:?} twice");
        assert!(
            (0..pair.b)
                .all(|other| gaps[other] != chosen || chosen < 1e-9 || is_listed_before(other)),
            "{pair:?} won a tie"
        );
    }
}

/// Checks these paths on all back ends, and that each ran `stages`.
fn check(
    a: &[Input],
    b: Option<&[Input]>,
    options: NeighborOptions,
    paths: &[&[Stage]],
    stages: &[Stage],
) {
    check_under(Metric::Cosine, a, b, options, paths, stages);
}

/// Like [`check`], under any metric.
fn check_under(
    metric: Metric,
    a: &[Input],
    b: Option<&[Input]>,
    options: NeighborOptions,
    paths: &[&[Stage]],
    stages: &[Stage],
) {
    let [left, right] = [a, b.unwrap_or(a)]
        .map(|modes| modes.iter().map(|mode| transformed(mode, metric)).collect::<Vec<_>>());
    let mut oracle = Oracle::new(&left, &right, options.sign);
    if b.is_none() {
        oracle.gaps.diag_mut().fill(f64::INFINITY);
    }
    let (a, b) = (Owned::all(a), b.map(Owned::all));
    for backend in Backend::available() {
        for &path in paths {
            let probe =
                Probe::forcing(path, &[InPlace, Int7, Int8, Int16, Prefix, Sparse, Touched]);
            let (a, b) = (Owned::components(&a), b.as_deref().map(Owned::components));
            let (a, b) = (a.with_metric(metric), b.map(|b| b.with_metric(metric)));
            let found = probe.context(backend).find_neighbors(a, b, options).unwrap();
            assert!(found.is_sorted_by_key(|pair| pair.a));
            for row in 0..oracle.gaps.nrows() {
                let [start, end] =
                    [row, row + 1].map(|row| found.partition_point(|pair| pair.a < row));
                check_row(&found[start..end], row, &oracle, options);
            }
            for &stage in stages {
                assert!(probe.ran(stage), "{backend:?} {path:?} did not run {stage:?}");
            }
        }
    }
}

fn best(k: usize) -> NeighborOptions {
    NeighborOptions { k: Some(k), ..Default::default() }
}

fn above(threshold: f64) -> NeighborOptions {
    NeighborOptions { threshold: Some(threshold), ..Default::default() }
}

fn any_options() -> impl Strategy<Value = NeighborOptions> {
    let threshold = prop::sample::select(&[-1.0, 0.0, 0.3, 0.5, 0.9, 0.999_999, 1.0]);
    let limits = prop_oneof![
        (1..70usize).prop_map(best),
        (1..4usize).prop_map(best),
        threshold.clone().prop_map(above),
        (1..9usize, threshold)
            .prop_map(|(k, threshold)| NeighborOptions { k: Some(k), ..above(threshold) }),
    ];
    (limits, prop::sample::select(&[Sign::Ignored, Sign::Kept]))
        .prop_map(|(limits, sign)| NeighborOptions { sign, ..limits })
}

/// Both ways to keep the sums of a sparse product.
const SPARSE_PATHS: [&[Stage]; 2] = [&[Sparse], &[Sparse, Touched]];

/// Columns in which about one value in `sparsity` is not zero.
fn thin(generator: &mut Generator, length: usize, count: usize, sparsity: usize) -> Input {
    let noise = generator.noise(length, count);
    noise.mapv(|value| if generator.rng.usize(..sparsity) == 0 { value } else { 0.0.into() })
}

proptest! {
    #![proptest_config(seeded(150))]

    #[test]
    fn very_sparse_columns_agree_with_the_oracle(
        seed: u64,
        (length, sparsity) in (8..60usize, 3..30usize),
        counts in (2..12usize, 2..400usize),
        metric in prop::sample::select(&[Metric::Cosine, Metric::Pearson]),
        (complex, is_one_set) in any::<(bool, bool)>(),
        options in any_options(),
    ) {
        let generator = &mut Generator::new(seed, complex);
        let a = thin(generator, length, counts.0, sparsity);
        let mut b = thin(generator, length, counts.1.min(if is_one_set { 90 } else { 400 }), sparsity);
        // Once it is centred, this one is dead, and yet every column shares a row with it.
        b.column_mut(0).fill(1.0.into());
        b[[0, 1]] = 1.0.into();
        let (a, b) = if is_one_set { ([b], None) } else { ([a], Some([b])) };
        check_under(metric, &a, b.as_ref().map(|b| &b[..]), options, &SPARSE_PATHS, &[Sparse]);
    }
}

proptest! {
    #![proptest_config(seeded(300))]

    #[test]
    fn every_path_agrees_with_the_oracle(
        seed: u64,
        kind in prop::sample::select([&Kind::ALL[..], &Kind::NEAR_DUPLICATES].concat()),
        length in prop_oneof![1..10usize, 1..90usize],
        counts in (2..60usize, 2..60usize),
        (complex, is_one_set, has_dead) in any::<(bool, bool, bool)>(),
        options in any_options(),
    ) {
        let (mut a, mut b) = Generator::new(seed, complex).pair(kind, length, counts);
        if has_dead {
            a.slice_mut(s![.., 1..;3]).fill(0.0.into());
            b.slice_mut(s![.., ..;4]).fill(0.0.into());
        }
        check(&[a], (!is_one_set).then_some(&[b]), options, &PATHS, &[]);
    }

    #[test]
    fn cp_models_agree_with_the_oracle(
        seed: u64,
        kind in prop::sample::select(&[Kind::Unrelated, Kind::Duplicates, Kind::AlmostExactCopy]),
        lengths in prop::collection::vec(2..12usize, 2..4),
        counts in (1..30usize, 1..30usize),
        (complex, is_one_set) in any::<(bool, bool)>(),
        options in any_options(),
    ) {
        let mode = |&length| Generator::new(seed, complex).pair(kind, length, counts);
        let (a, b): (Vec<_>, Vec<_>) = lengths.iter().map(mode).unzip();
        check(&a, (!is_one_set).then_some(&b), options, &[&[]], &[Packed]);
        check(&a, Some(&b), options, &[&[InPlace]], &[InPlace]);
    }

    #[test]
    fn mutual_pairs_are_those_found_both_ways(seed: u64, k in 1..6usize, is_one_set: bool) {
        let (a, b) = Generator::new(seed, true).pair(Kind::HalfShared, 9, (20, 30));
        let find = |a: &Input, b: &Input, direction| {
            let options = best(k).with_direction(direction);
            let found = if is_one_set { crate::neighbors_within(a, &options) } else { crate::neighbors(a, b, &options) };
            found.unwrap().iter().map(|pair| (pair.a, pair.b)).collect::<Vec<_>>()
        };
        let (mut forth, back) = (find(&a, &b, Direction::OneWay), find(if is_one_set { &a } else { &b }, &a, Direction::OneWay));
        forth.retain(|&(a, b)| back.contains(&(b, a)));
        prop_assert!(!forth.is_empty());
        prop_assert_eq!(find(&a, &b, Direction::Mutual), forth);
    }
}

#[test]
fn every_path_agrees_with_the_oracle_across_blocks() {
    for (at, kind) in Kind::ALL.into_iter().enumerate() {
        let options = [best(10), above(0.45), best(1)][at % 3];
        let (a, b) = Generator::new(7, at % 4 == 0).pair(kind, 40, (90, 1700));
        check(&[a], Some(std::slice::from_ref(&b)), options, &PATHS[3..4], &[Int8]);
        let one_set = [b.slice(s![.., ..600]).to_owned()];
        check(&one_set, None, options, &PATHS[3..4], &[Triangle]);
        check(&one_set, None, options, &PATHS[..1], &[Packed, Triangle]);
    }
}

#[test]
fn each_stage_really_runs_and_is_right() {
    let cases: [(Kind, _, &[Stage], &[Stage]); 6] = [
        (Kind::Unrelated, best(3), &[], &[Packed]),
        (Kind::Unrelated, best(3), &[Int7], &[Int7, Candidates]),
        (Kind::Unrelated, best(3), &[Int8], &[Int8, Candidates]),
        (Kind::Unrelated, best(3), &[Int16], &[Int16, Candidates]),
        (Kind::NoisyCopy, above(0.9), &[Int8, Prefix], &[Int8, Prefix]),
        (Kind::Collapsed, best(3), &[Int8, Int16], &[Int8, Int16, Packed]),
    ];
    for (kind, options, path, stages) in cases {
        for complex in [false, true] {
            let (a, b) = Generator::new(7, complex).pair(kind, 256, (100, 300));
            check(&[a], Some(&[b]), options, &[path], stages);
        }
    }
}

#[test]
fn each_sparse_stage_really_runs_and_is_right() {
    for complex in [false, true] {
        let generator = &mut Generator::new(7, complex);
        let (a, b) = ([thin(generator, 60, 8, 12)], [thin(generator, 60, 2500, 12)]);
        for (metric, k) in [(Metric::Cosine, 3), (Metric::Pearson, 3), (Metric::Cosine, 60)] {
            check_under(metric, &a, Some(&b), best(k), &SPARSE_PATHS[..1], &[Floor]);
            check_under(metric, &a, Some(&b), best(k), &SPARSE_PATHS[1..], &[Touched, Floor]);
        }
        // The sums of these long columns go in several pieces.
        let (a, b) = ([thin(generator, 5000, 3, 2)], [thin(generator, 5000, 70, 900)]);
        check(&a, Some(&b), best(3), &SPARSE_PATHS[1..], &[Touched]);
        check(&a, Some(&b), best(3), &SPARSE_PATHS[..1], &[Sparse]);
    }
}

#[test]
fn of_the_many_sparse_partners_that_tie_the_first_are_kept() {
    // Each column has two ones, so a pair's similarity is 0, 1/2 or 1.
    let has_one = |row: usize, column: usize| row == column * 7 % 11 || row == 11 + column % 97;
    let set =
        Input::from_shape_fn((108, 400), |(row, column)| f64::from(has_one(row, column)).into());
    for k in [1, 4, 20] {
        check(std::slice::from_ref(&set), None, best(k), &SPARSE_PATHS[1..], &[Floor, FirstTied]);
    }
}

#[test]
fn the_screen_alone_proves_the_neighbors_of_ordinary_data() {
    let (a, b) = Generator::new(0, false).pair(Kind::HalfShared, 96, (600, 600));
    let (a, b) = (Owned::all(&[a]), Owned::all(&[b]));
    for backend in Backend::available() {
        for (options, b) in [(best(10), Some(&b)), (above(0.3), Some(&b)), (best(10), None)] {
            let probe = Probe::forcing(&[Int8], &[Int16]);
            let b = b.map(|b| Owned::components(b));
            probe.context(backend).find_neighbors(Owned::components(&a), b, options).unwrap();
            assert!(probe.ran(Int8) && !probe.ran(Packed), "{backend:?} {options:?}");
        }
    }
}

#[test]
fn bad_options_are_errors() {
    let a = ndarray::Array2::<f64>::eye(2);
    for options in [best(0), above(f64::NAN)] {
        assert!(matches!(crate::neighbors_within(&a, &options), Err(Error::InvalidArgument(_))));
    }
}

//! Every path, on every back end, against the oracle.

mod choices;
mod inputs;

use ndarray::{Array2, ShapeBuilder, s};
use num_complex::{Complex32, Complex64};
use proptest::prelude::*;

use super::best_partners;
use crate::kernel::simd::Backend;
use crate::product::comparison::Comparison;
use crate::product::set::Zeros;
use crate::reduce::best::Best;
use crate::runtime::context::Stage::{self, Halves, *};
use crate::testing::{Generator, Input, Kind, Oracle, Owned, Probe, seeded};
use crate::{Components, Context, Matrix, Metric, Sign};

/// The stages that each path forces on. It forces the other optional ones off.
const PATHS: [&[Stage]; 18] = [
    &[InPlace],
    &[],
    &[Int8],
    &[Int8, Prefix],
    &[Int16],
    &[Int16, Sample, Prefix],
    &[Clusters],
    &[Int16, TopTwo],
    &[Sparse],
    &[Long, ShortBands],
    &[Long, ShortBands, Int8],
    &[Long, Int16],
    &[Long, Int8, Retry],
    &[Mixed, ShortBands],
    &[InPlace, Halves],
    &[Int7],
    &[Int7, Prefix],
    &[Int7, TopTwo, LongerLists],
];

fn probe(on: &[Stage]) -> Probe {
    Probe::forcing(
        on,
        &[
            InPlace,
            Halves,
            Sparse,
            Mixed,
            Long,
            Int7,
            Int8,
            Int16,
            TopTwo,
            Prefix,
            LongerLists,
            Clusters,
        ],
    )
}

fn check_side(found: &[Best], gaps: ndarray::ArrayView2<f64>) {
    for (component, (best, gaps)) in found.iter().zip(gaps.rows()).enumerate() {
        let least = gaps.iter().copied().fold(f64::INFINITY, f64::min);
        assert_eq!(best.is_some(), least.is_finite(), "component {component}");
        if best.is_some() {
            let (tolerance, chosen) = (Oracle::tolerance(least), gaps[best.partner]);
            assert!(
                (best.gap - least).abs() <= tolerance,
                "component {component}: {best:?}, not {least:e}"
            );
            assert!(
                chosen - least <= tolerance,
                "component {component}: {best:?} has gap {chosen:e}, not {least:e}"
            );
            let is_tied = |&gap: &f64| gap <= chosen + if chosen > 1e-9 { 2e-15 } else { 0.0 };
            let first = gaps.iter().position(is_tied).unwrap();
            assert!(
                first == best.partner || chosen < 1e-9,
                "component {component}: {first} ties with {best:?}"
            );
        }
    }
}

fn check(
    context: Context,
    a: &Components,
    b: &Components,
    sign: Sign,
    oracle: &Oracle,
) -> Vec<usize> {
    let comparison = Comparison::new(context, a, b, Zeros::Dead).unwrap();
    let bests = best_partners(context, comparison.product(sign)).unwrap();
    check_side(&bests.rows, oracle.gaps.view());
    check_side(&bests.columns, oracle.gaps.t());
    bests.rows.iter().chain(&bests.columns).map(|best| best.partner).collect()
}

/// Checks these paths on all back ends, and that each ran `stages`. All must pick the same
/// partners.
fn check_paths(a: &[Input], b: &[Input], sign: Sign, paths: &[&[Stage]], stages: &[Stage]) {
    let oracle = Oracle::new(a, b, sign);
    let (a, b) = (Owned::all(a), Owned::all(b));
    let (a, b) = (Owned::components(&a), Owned::components(&b));
    let mut expected = None;
    for backend in Backend::available() {
        for &path in paths {
            let probe = probe(path);
            let partners = check(probe.context(backend), &a, &b, sign, &oracle);
            assert_eq!(
                expected.get_or_insert_with(|| partners.clone()),
                &partners,
                "{backend:?} {path:?}"
            );
            for &stage in stages {
                assert!(probe.ran(stage), "{backend:?} {path:?} did not run {stage:?}");
            }
        }
    }
}

fn pair(
    kind: Kind,
    length: usize,
    counts: (usize, usize),
    complex: bool,
) -> ([Input; 1], [Input; 1]) {
    let (a, b) = Generator::new(7, complex).pair(kind, length, counts);
    ([a], [b])
}

proptest! {
    #![proptest_config(seeded(300))]

    #[test]
    fn every_path_agrees_with_the_oracle_at_ragged_sizes(
        seed: u64,
        kind in prop::sample::select(&Kind::ALL),
        length in prop_oneof![1..10usize, 1..90usize],
        counts in (1..60usize, 1..60usize),
        complex: bool,
        sign in prop::sample::select(&[Sign::Ignored, Sign::Kept]),
    ) {
        let (a, b) = Generator::new(seed, complex).pair(kind, length, counts);
        check_paths(&[a], &[b], sign, &PATHS, &[]);
    }

    #[test]
    fn near_duplicates_agree_with_the_oracle(
        seed: u64,
        kind in prop::sample::select(&Kind::NEAR_DUPLICATES),
        length in 12..90usize,
        counts in (1..70usize, 50..70usize),
        complex: bool,
        sign in prop::sample::select(&[Sign::Ignored, Sign::Kept]),
    ) {
        let (a, b) = Generator::new(seed, complex).pair(kind, length, counts);
        let (a, b) = ([a], [b]);
        let (oracle, a, b) = (Oracle::new(&a, &b, sign), Owned::all(&a), Owned::all(&b));
        for backend in Backend::available() {
            let probe = Probe::forcing(&[], &[InPlace]);
            check(probe.context(backend), &Owned::components(&a), &Owned::components(&b), sign, &oracle);
            prop_assert!(probe.ran(NearDuplicates) || sign == Sign::Kept || matches!(kind, Kind::NestedGroups));
        }
    }

    #[test]
    fn cp_models_agree_with_the_oracle(
        seed: u64,
        lengths in prop::collection::vec(1..12usize, 2..4),
        counts in (1..30usize, 1..30usize),
        noise in prop::sample::select(&[1.0, 0.1, 1e-10]),
        complex: bool,
        sign in prop::sample::select(&[Sign::Ignored, Sign::Kept]),
    ) {
        // Only the first mode is ever complex, and the second is never one-dimensional.
        let mode = |(at, length): (usize, &usize)| {
            let mut generator = Generator::new(seed ^ at as u64, complex && at == 0);
            let a = generator.noise(length + at, counts.0);
            let picks: Vec<_> = (0..counts.1).map(|j| j * 7 % counts.0).collect();
            let b = a.select(ndarray::Axis(1), &picks) + generator.noise(length + at, counts.1).mapv(|x| x * noise);
            (a, b)
        };
        let (a, b): (Vec<_>, Vec<_>) = lengths.iter().enumerate().map(mode).unzip();
        check_paths(&a, &b, sign, &[&[]], &[Packed]);
        check_paths(&a, &b, sign, &[&[InPlace]], &[InPlace]);
    }
}

#[test]
fn every_path_agrees_with_the_oracle_across_blocks() {
    for (at, kind) in Kind::ALL.into_iter().enumerate() {
        let (a, b) = pair(kind, 70, if at % 2 == 0 { (90, 1700) } else { (700, 210) }, at % 3 == 0);
        check_paths(&a, &b, Sign::Ignored, &PATHS[1..8], &[]);
        // These do not magnify near duplicates, and so count a few more of them as tied.
        check_paths(&a, &b, Sign::Ignored, &PATHS[8..13], &[]);
        check_paths(&a, &b, Sign::Ignored, &PATHS[13..14], &[]);
    }
}

#[test]
fn every_path_agrees_with_the_oracle_on_long_columns() {
    for (kind, length) in
        [(Kind::CloseRunnerUp, 1100), (Kind::AlmostExactCopy, 9000), (Kind::Unrelated, 200_000)]
    {
        let (a, b) = pair(kind, length, (5, 3), length == 1100);
        check_paths(&a, &b, Sign::Ignored, &PATHS[..5], &[]);
        check_paths(&a, &b, Sign::Ignored, &PATHS[7..9], &[]);
        check_paths(&a, &b, Sign::Ignored, &[&[Long], &[Long, Int8], &[Long, Int16]], &[Long]);
    }
}

#[test]
fn each_stage_really_runs_and_is_right() {
    let cases: [(Kind, _, _, &[Stage], &[Stage]); 14] = [
        (Kind::Unrelated, 20, (5, 5), &[InPlace], &[InPlace]),
        (Kind::Unrelated, 30_000, (3, 9), &[InPlace], &[InPlace, Stretches]),
        (Kind::Unrelated, 20, (50, 50), &[], &[Packed]),
        (Kind::Duplicates, 20, (50, 50), &[], &[Duplicates]),
        (Kind::AlmostExactCopy, 20, (50, 50), &[], &[NearZero]),
        (Kind::Unrelated, 20, (50, 50), &[InPlace, Halves], &[Halves]),
        (Kind::Sparse, 20, (50, 50), &[Sparse], &[Sparse]),
        (Kind::Unrelated, 20, (50, 50), &[Int16], &[Int16, Candidates]),
        (Kind::CloseRunnerUp, 20, (50, 50), &[Int16, TopTwo], &[TopTwo, Candidates]),
        (Kind::NoisyCopy, 256, (100, 100), &[Int8, Prefix], &[Int8, Prefix]),
        (Kind::NoisyCopy, 256, (200, 190), &[Int8, Prefix], &[Prefix, Retry]),
        (Kind::Unrelated, 100, (50, 50), &[Int7], &[Int7, Candidates]),
        (Kind::NoisyCopy, 256, (100, 100), &[Int7, Prefix], &[Int7, Prefix]),
        (Kind::Clusters, 64, (300, 300), &[Clusters, Int8], &[Int8, Clusters]),
    ];
    for (kind, length, counts, path, stages) in cases {
        for complex in [false, true] {
            let (a, b) = pair(kind, length, counts, complex);
            check_paths(&a, &b, Sign::Ignored, &[path], stages);
        }
    }
}

#[test]
fn the_screen_needs_no_dense_product_on_awkward_data() {
    for kind in [Kind::Unrelated, Kind::HalfShared, Kind::CloseRunnerUp, Kind::Collinear] {
        let (a, b) = pair(kind, 96, (600, 600), false);
        let (a, b) = (Owned::all(&a), Owned::all(&b));
        for backend in Backend::available() {
            let probe = probe(&[Int8]);
            probe
                .context(backend)
                .corr_index(Owned::components(&a), Owned::components(&b))
                .unwrap();
            assert!(probe.ran(Int8) && !probe.ran(Packed), "{kind:?} on {backend:?}");
        }
    }
}

#[test]
fn the_top_two_alone_prove_clear_partners() {
    for complex in [false, true] {
        let mut generator = Generator::new(0, complex);
        let a = generator.noise(40, 75);
        let (a, b) = (Owned::all(&[generator.copies(&a, 75, 0.1)]), Owned::all(&[a]));
        for backend in Backend::available() {
            let probe = probe(&[Int16, TopTwo]);
            probe
                .context(backend)
                .corr_index(Owned::components(&a), Owned::components(&b))
                .unwrap();
            assert!(
                probe.ran(TopTwo) && !probe.ran(Candidates) && !probe.ran(Packed),
                "{backend:?}"
            );
        }
    }
}

#[test]
fn exact_ties_among_near_duplicates_go_to_the_lowest_index() {
    let a = Array2::from_shape_fn((21, 1), |(i, _)| f64::from(i == 0));
    let b = Array2::from_shape_fn((21, 20), |(i, j)| {
        if i == 0 { 1.0 } else { f64::from(i == j + 1) * 2f64.powi(-42) }
    });
    for backend in Backend::available() {
        let probe = probe(&[]);
        let found = probe.context(backend).nearest(&a, &b, Sign::Ignored).unwrap();
        assert_eq!(
            (found.a_to_b[0].unwrap().index, probe.ran(NearDuplicates)),
            (0, true),
            "{backend:?}"
        );
    }
}

#[test]
fn components_with_many_close_partners_step_down_to_a_finer_product() {
    for (noise, last) in [(0.1, Int16), (1e-4, Packed)] {
        let generator = &mut Generator::new(0, false);
        let centres = generator.noise(40, 3);
        let [a, b] = [0, 1].map(|_| [generator.copies(&centres, 300, noise)]);
        check_paths(&a, &b, Sign::Ignored, &[&[Int8, Int16]], &[Int16, last]);
    }
}

#[test]
fn longer_lists_settle_one_small_cluster_without_a_finer_product() {
    let generator = &mut Generator::new(0, false);
    let (centre, mut a) = (generator.noise(64, 1), generator.noise(64, 2000));
    let mut b = generator.copies(&a, 2000, 0.1);
    a.slice_mut(s![.., ..5]).assign(&generator.copies(&centre, 5, 0.05));
    b.slice_mut(s![.., ..90]).assign(&generator.copies(&centre, 90, 0.05));
    let (a, b) = ([a], [b]);
    let oracle = Oracle::new(&a, &b, Sign::Ignored);
    let (a, b) = (Owned::all(&a), Owned::all(&b));
    for backend in Backend::available() {
        let probe = Probe::forcing(&[Int8], &[Int7, Int16, TopTwo, Prefix]);
        let context = probe.context(backend);
        check(context, &Owned::components(&a), &Owned::components(&b), Sign::Ignored, &oracle);
        assert!(probe.ran(LongerLists) && !probe.ran(Packed), "{backend:?}");
    }
}

#[test]
fn no_bit_depends_on_the_thread_count() {
    let large = [1, 5, 7, 8].map(|path| (80, (900, 1700), path));
    let shapes = [(40_000, (20, 20), 0), (150, (100, 100), 9)].into_iter().chain(large);
    for (kind, (length, counts, path)) in Kind::ALL.into_iter().zip(shapes.cycle()) {
        let (a, b) = pair(kind, length, counts, false);
        let (a, b, probe) = (Owned::all(&a), Owned::all(&b), probe(PATHS[path]));
        let found = [1, 2, 7].map(|threads| {
            let context = probe.context(Backend::selected().unwrap()).with_threads(threads);
            context.nearest(Owned::components(&a), Owned::components(&b), Sign::Ignored).unwrap()
        });
        assert!(found[0] == found[1] && found[0] == found[2], "{kind:?}");
    }
}

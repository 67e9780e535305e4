//! Every path, on every back end, against the oracle.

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
fn each_shortcut_runs_unasked_on_the_input_that_needs_it() {
    let mut generator = Generator::new(0, false);
    let one_hot = Input::from_shape_fn((400, 300), |(i, j)| f64::from(i == j * 7 % 400).into());
    let cases = [
        (generator.pair(Kind::Unrelated, 150, (100, 100)), Halves, Some(Packed)),
        ((one_hot.clone(), one_hot), Sparse, Some(Packed)),
        (generator.pair(Kind::NoisyCopy, 9000, (3, 4)), InPlace, Some(Packed)),
        (generator.pair(Kind::LastDigits, 50, (300, 300)), NearDuplicates, None),
        (generator.pair(Kind::Collapsed, 20, (100, 100)), Clusters, None),
        (generator.pair(Kind::Collinear, 50, (100, 100)), Resolution, None),
        (generator.pair(Kind::Collinear, 24, (40, 30_000)), Int16, None),
    ];
    for ((a, b), stage, avoided) in cases {
        let (a, b, probe) = ([a], [b], Probe::default());
        let oracle = Oracle::new(&a, &b, Sign::Ignored);
        let (a, b) = (Owned::all(&a), Owned::all(&b));
        let context = probe.context(Backend::selected().unwrap());
        check(context, &Owned::components(&a), &Owned::components(&b), Sign::Ignored, &oracle);
        assert!(probe.ran(stage) && !avoided.is_some_and(|stage| probe.ran(stage)), "{stage:?}");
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
fn a_few_hundred_columns_are_screened_for_best_partners_alone() {
    let (a, b) = pair(Kind::NoisyCopy, 220, (220, 220), false);
    let (a, b) = (Owned::all(&a), Owned::all(&b));
    let (a, b) = (Owned::components(&a), Owned::components(&b));
    for backend in Backend::available() {
        let (for_index, for_anything) = (Probe::default(), Probe::default());
        for_index.context(backend).corr_index(a.clone(), b.clone()).unwrap();
        Comparison::new(for_anything.context(backend), &a, &b, Zeros::Dead).unwrap();
        let is_fast = backend.rates().int16 >= 3.0 * backend.rates().float64;
        assert!(for_index.ran(InPlace) != is_fast && for_anything.ran(InPlace), "{backend:?}");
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
fn seven_bits_run_unasked_only_where_they_are_fast_and_partners_stand_out() {
    let backend = Backend::selected().unwrap();
    let is_fast = backend.suits_winograd();
    for (kind, suits) in [(Kind::NoisyCopy, true), (Kind::Unrelated, false)] {
        let (a, b) = pair(kind, 512, (5000, 5000), false);
        let (a, b, probe) = (Owned::all(&a), Owned::all(&b), Probe::default());
        probe.context(backend).corr_index(Owned::components(&a), Owned::components(&b)).unwrap();
        assert_eq!(probe.ran(Int7), is_fast && suits, "{kind:?}");
    }
}

#[test]
fn large_input_is_screened_unasked_where_bytes_are_fast() {
    let (a, b) = pair(Kind::NoisyCopy, 256, (1500, 1500), false);
    let (a, b) = (Owned::all(&a), Owned::all(&b));
    for backend in Backend::available() {
        let probe = Probe::default();
        probe.context(backend).corr_index(Owned::components(&a), Owned::components(&b)).unwrap();
        let is_fast = backend.rates().int8 > 1.5 * backend.rates().float64;
        let is_screened = probe.ran(Int7) || probe.ran(Int8) || probe.ran(Int16);
        assert_eq!((is_screened, probe.ran(Packed)), (is_fast, !is_fast), "{backend:?}");
    }
}

#[test]
fn every_layout_and_element_type_is_read_alike() {
    for (length, counts) in [(3, (2, 5)), (37, (19, 11)), (300, (9, 17))] {
        let round = |x: Complex64| Complex64::new((x.re as f32).into(), (x.im as f32).into());
        let a = Generator::new(1, false).noise(length, counts.0).mapv(round);
        let b = Generator::new(2, true).noise(length, counts.1).mapv(round);
        macro_rules! layouts {
            ($input:expr, $convert:expr) => {{
                let (rows, columns) = $input.dim();
                let converted = $input.mapv($convert);
                let mut wide = Array2::zeros((rows, 2 * columns + 1));
                let mut tall = Array2::zeros((rows + 1, columns).f());
                let (mut strided, mut fortran) = (wide.clone(), Array2::zeros((rows, columns).f()));
                wide.slice_mut(s![.., ..columns]).assign(&converted);
                tall.slice_mut(s![1.., ..]).assign(&converted);
                strided.slice_mut(s![..;-1, 1..;2]).assign(&converted);
                fortran.assign(&converted);
                [
                    wide.slice_move(s![.., ..columns]),
                    tall.slice_move(s![1.., ..]),
                    strided.slice_move(s![..;-1, 1..;2]),
                    fortran,
                    converted,
                ]
            }};
        }
        let (single, double) = (layouts!(a, |x| x.re as f32), layouts!(a, |x| x.re));
        let complex_single = layouts!(b, |x| Complex32::new(x.re as f32, x.im as f32));
        let complex_double = layouts!(b, |x| x);
        let reals: Vec<Matrix> =
            single.iter().map(Into::into).chain(double.iter().map(Into::into)).collect();
        let complexes: Vec<Matrix> = complex_single
            .iter()
            .map(Into::into)
            .chain(complex_double.iter().map(Into::into))
            .collect();
        for (x, left) in [(&a, &reals), (&b, &complexes)] {
            for (y, right) in [(&a, &reals), (&b, &complexes)] {
                let oracle =
                    Oracle::new(std::slice::from_ref(x), std::slice::from_ref(y), Sign::Ignored);
                for backend in Backend::available() {
                    for (&left, &right) in left.iter().zip(right.iter().cycle().skip(3)) {
                        for path in &PATHS[..3] {
                            check(
                                probe(path).context(backend),
                                &left.into(),
                                &right.into(),
                                Sign::Ignored,
                                &oracle,
                            );
                        }
                    }
                }
            }
        }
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

#[test]
fn batches_agree_with_their_items() {
    for (length, widths, is_across) in [(8, (4, 4), true), (3, (1, 7), true), (70, (9, 11), false)]
    {
        let mut generator = Generator::new(3, false);
        let mut stack = |width| {
            let values = generator.noise(2 * 13 * length, width).mapv(|x| x.re);
            values.into_shape_with_order(vec![2, 13, length, width]).unwrap()
        };
        let (mut a, mut b) = (stack(widths.0), stack(widths.1));
        // Three items that need more care than the lanes give.
        b.slice_mut(s![0, 3, .., 0]).fill(0.0);
        a.slice_mut(s![1, 5, .., 0]).mapv_inplace(|x| x * 1e200);
        b.slice_mut(s![1, 12, .., 1]).assign(&a.slice(s![1, 12, .., 0]));
        for backend in Backend::available() {
            for a in [a.view(), a.slice(s![.., .., ..;-1, ..]).into_dyn()] {
                let probe = Probe::default();
                let context = probe.context(backend);
                let indices = context.corr_index_batch(a.view(), &b, Metric::Cosine).unwrap();
                assert_eq!(probe.ran(Across), is_across);
                for (i, j) in ndarray::indices((2, 13)) {
                    let item =
                        context.corr_index(a.slice(s![i, j, .., ..]), b.slice(s![i, j, .., ..]));
                    assert!((indices[[i, j]] - item.unwrap()).abs() < 1e-15);
                }
            }
        }
    }
}

#[test]
fn centred_and_ranked_columns_take_the_fast_paths() {
    let (a, b) = Generator::new(5, false).pair(Kind::SmallIntegers, 45, (70, 50));
    let ranks = |x: &Input| {
        let below = |(i, j): (usize, usize)| {
            x.column(j)
                .iter()
                .map(|y| (x[[i, j]].re.total_cmp(&y.re) as i8 * i8::from(x[[i, j]] != *y)) as f64)
                .sum::<f64>()
        };
        Array2::from_shape_fn(x.dim(), |at| Complex64::from(below(at)))
    };
    let centred = |x: &Input| x - x.sum_axis(ndarray::Axis(0)).mapv(|sum| sum / 45.0);
    for (metric, x, y) in
        [(Metric::Pearson, centred(&a), centred(&b)), (Metric::Spearman, ranks(&a), ranks(&b))]
    {
        let oracle = Oracle::new(&[x], &[y], Sign::Ignored);
        let reals = [&a, &b].map(|x| x.mapv(|z| z.re as f32 + 1e6));
        let [a, b] = reals.each_ref().map(|x| Components::from(x).with_metric(metric));
        // Ranks depend on a whole column, so they cannot be found in the product's one read.
        let exact = if metric == Metric::Pearson { InPlace } else { Packed };
        for (backend, stage) in
            Backend::available().flat_map(|backend| [(backend, exact), (backend, Int8)])
        {
            let probe = probe(&[stage]);
            check(probe.context(backend), &a, &b, Sign::Ignored, &oracle);
            assert!(probe.ran(stage));
        }
    }
}

#[test]
fn packed_runs_agree_with_single_calls() {
    for (kind, complex) in Kind::ALL.into_iter().zip([false, true].into_iter().cycle()) {
        let (a, b) = Generator::new(1, complex).pair(kind, 21, (19, 7));
        let (c, d) = Generator::new(2, false).pair(kind, 21, (3, 200));
        let runs = [a, b, c, d].map(|run| Owned::all(&[run]));
        let runs = runs.each_ref().map(|run| Owned::components(run));
        let pairs: Vec<_> = ndarray::indices((4, 4)).into_iter().collect();
        for backend in Backend::available() {
            let probe = Probe::default();
            let context = probe.context(backend);
            for (&(i, j), index) in
                pairs.iter().zip(context.measure_pairs(&runs, &pairs, &Default::default()).unwrap())
            {
                let expected = context.corr_index(runs[i].clone(), runs[j].clone()).unwrap();
                assert!((index - expected).abs() <= Oracle::tolerance(expected), "{kind:?}");
            }
            assert!(probe.ran(PackedRuns));

            let probe = Probe::default();
            let context = probe.context(backend);
            let options = crate::PairwiseOptions::default().with_measure(crate::Pairwise::Score);
            let scores = context.measure_pairs(&runs, &pairs, &options).unwrap();
            for (&(i, j), score) in pairs.iter().zip(scores) {
                let found =
                    context.match_components(runs[i].clone(), runs[j].clone(), &Default::default());
                assert!((score - found.unwrap().score).abs() < 1e-14, "{kind:?}");
            }
            assert!(probe.ran(PackedRuns));
        }
    }
}

//! Matching with and without a stored matrix, against the oracle.

use ndarray::Array2;
use proptest::prelude::*;

use crate::kernel::simd::Backend;
use crate::runtime::context::Stage::{self, *};
use crate::testing::{
    GREEDY_METHODS, Generator, Input, Kind, Oracle, Owned, Probe, greedy_pairs, least_total, seeded,
};
use crate::{Criterion, Match, MatchOptions, Method, Sides, Sign, WeightPenalty};

const CHOICES: &[Stage] =
    &[InPlace, Passes, Int8, Int16, ListsOfOne, Restart, Minima, Plateau, Lists, Sparse];
const PATHS: [&[Stage]; 17] = [
    &[],
    &[Passes],
    &[Passes, Int8, Minima],
    &[Passes, Int16, Plateau],
    &[Passes, ListsOfOne, Lists, Restart],
    &[Passes, ListsOfOne, Minima, Sparse],
    &[Passes, ListsOfOne, Int8, Int16, Lists],
    &[Passes, ListsOfOne, Int8, Plateau, Lists, Restart],
    &[Sparse],
    &[Passes, Sparse, Plateau],
    &[Mixed, ShortBands],
    &[Long, ShortBands],
    &[Passes, Long, ShortBands, Int8, Int16],
    &[Passes, Long, ListsOfOne],
    &[InPlace],
    &[InPlace, Passes],
    &[InPlace, Long, ShortBands],
];

fn run(
    a: &[Input],
    b: &[Input],
    options: &MatchOptions,
    backend: Backend,
    path: &[Stage],
) -> (Match, Probe) {
    let probe = Probe::forcing(path, CHOICES);
    let (a, b) = (Owned::all(a), Owned::all(b));
    let found = probe.context(backend).match_components(
        Owned::components(&a),
        Owned::components(&b),
        options,
    );
    (found.unwrap(), probe)
}

fn every_path() -> impl Iterator<Item = (Backend, &'static [Stage])> {
    Backend::available().flat_map(|backend| PATHS.map(|path| (backend, path)))
}

pub(crate) fn check_certificate(found: &Match, gaps: &Array2<f64>) {
    let Sides { a: u, b: v } = found.duals.as_ref().unwrap();
    for ((i, j), gap) in gaps.indexed_iter() {
        assert!(u[i] + v[j] >= 1.0 - gap - 1e-12, "{i}, {j}");
    }
    let total: f64 = found.pairs.iter().map(|pair| 1.0 - gaps[[pair.a, pair.b]]).sum();
    assert!((u.iter().chain(v).sum::<f64>() - total).abs() < 1e-10);
    let live = [u.len() - found.dead.a.len(), v.len() - found.dead.b.len()];
    assert_eq!(found.pairs.len(), live[0].min(live[1]));
    assert!(if live[0] > live[1] { u } else { v }.iter().all(|&dual| dual >= 0.0));
}

/// The costs of every pair by definition; infinite if it is dead or forbidden.
fn costs_by_definition(a: &Input, b: &Input, options: &MatchOptions) -> Array2<f64> {
    let gaps = Oracle::new(std::slice::from_ref(a), std::slice::from_ref(b), options.sign).gaps;
    let norm = |column: ndarray::Array1<num_complex::Complex64>| {
        column.mapv(|x| x.norm_sqr()).sum().sqrt()
    };
    Array2::from_shape_fn(gaps.dim(), |(i, j)| {
        let (x, y) = (norm(a.column(i).to_owned()), norm(b.column(j).to_owned()));
        let similarity = (1.0 - gaps[[i, j]])
            * if options.weight_penalty.applies() { 1.0 - (x - y).abs() / x.max(y) } else { 1.0 };
        match options.threshold {
            Some(threshold) if similarity < threshold => f64::INFINITY,
            _ => match options.criterion {
                Criterion::Similarity => 1.0 - similarity,
                Criterion::Distance => norm(&a.column(i) - &b.column(j)),
                Criterion::SquaredDistance => norm(&a.column(i) - &b.column(j)).powi(2),
            },
        }
    })
}

proptest! {
    #![proptest_config(seeded(100))]

    #[test]
    fn every_path_is_certified_by_its_duals(
        seed: u64,
        kind in prop::sample::select(&Kind::ALL),
        lengths in prop_oneof![4 => prop::collection::vec(1..40usize, 1), 1 => prop::collection::vec(4..9usize, 3)],
        counts in prop_oneof![(1..70usize, 1..70usize), (1..70usize).prop_map(|n| (n, n))],
        complex: bool,
        sign in prop::sample::select(&[Sign::Ignored, Sign::Kept]),
    ) {
        let generator = &mut Generator::new(seed, complex);
        let (a, b): (Vec<_>, Vec<_>) = lengths.iter().map(|&length| generator.pair(kind, length, counts)).unzip();
        let gaps = Oracle::new(&a, &b, sign).gaps;
        for (backend, path) in every_path() {
            let (found, _) = run(&a, &b, &MatchOptions { sign, ..Default::default() }, backend, path);
            check_certificate(&found, &gaps);
            for pair in found.pairs {
                let expected = gaps[[pair.a, pair.b]];
                prop_assert!((pair.gap - expected).abs() <= Oracle::tolerance(expected));
            }
        }
    }

    #[test]
    fn every_option_and_method_keeps_its_definition(
        seed: u64,
        length in 3..12usize,
        counts in (1..9usize, 1..9usize),
        complex: bool,
        weight_penalty in prop::sample::select(&[WeightPenalty::None, WeightPenalty::Ratio]),
        criterion in prop::sample::select(&[Criterion::Similarity, Criterion::Distance, Criterion::SquaredDistance]),
        sign in prop::sample::select(&[Sign::Ignored, Sign::Kept]),
        threshold in prop::option::of(0.0..0.7),
    ) {
        let (a, b) = Generator::new(seed, complex).pair(Kind::Unrelated, length, counts);
        let options = MatchOptions { sign, criterion, threshold, weight_penalty, ..Default::default() };
        let costs = costs_by_definition(&a, &b, &options);
        let exit = threshold.map_or(f64::INFINITY, |_| if criterion.is_distance() { 200.0 } else { 1.0 });
        let least = least_total(if counts.0 <= counts.1 { costs.view() } else { costs.t() }, exit);
        let (a, b) = ([a], [b]);
        for (backend, path) in every_path() {
            let pairs = |method| -> Vec<_> {
                let options = MatchOptions { method, ..options };
                let (found, _) = run(&a, &b, &options, backend, path);
                found.pairs.iter().map(|pair| (pair.a, pair.b)).collect()
            };
            for (method, tolerance) in [(Method::Optimal, 1e-12), (Method::Auction, 1e-2)] {
                let pairs = pairs(method);
                let exits: f64 = (pairs.len()..counts.0.min(counts.1)).map(|_| exit).sum();
                let total = pairs.iter().map(|&pair| costs[pair]).sum::<f64>() + exits;
                prop_assert!((total - least).abs() < tolerance, "{method:?} {path:?}");
            }
            for method in GREEDY_METHODS {
                prop_assert_eq!(pairs(method), greedy_pairs(costs.view(), method), "{:?} {:?}", method, path);
            }
        }
    }
}

#[test]
fn each_stage_of_the_passes_really_runs() {
    let (a, b) = Generator::new(1, false).pair(Kind::HalfShared, 30, (300, 310));
    let (a, b) = ([a], [b]);
    let gaps = Oracle::new(&a, &b, Sign::Ignored).gaps;
    let stages: [&[Stage]; 17] = [
        &[Stored],
        &[Packed],
        &[Int8, Minima],
        &[Int16],
        &[Rescan, Restart, FromColumns],
        &[Rescan, Minima, Sparse],
        &[Rescan, Int8, Int16],
        &[Rescan, Plateau],
        &[Stored, Sparse],
        &[Sparse, Plateau],
        &[Stored, Mixed],
        &[Stored, Long],
        &[Long, Int8],
        &[Long, Packed, Rescan],
        &[InPlace, Stored],
        &[InPlace, Passes],
        &[InPlace, Long, Stored],
    ];
    for backend in Backend::available() {
        for (path, stages) in PATHS.into_iter().zip(stages) {
            let (found, probe) = run(&a, &b, &MatchOptions::default(), backend, path);
            check_certificate(&found, &gaps);
            assert_eq!(probe.ran(Stored), !path.contains(&Passes));
            assert!(stages.iter().all(|&stage| probe.ran(stage)), "{path:?}");
        }
    }
}

#[test]
fn rows_that_share_nothing_with_the_free_columns_are_paired_on_the_plateau() {
    let mut rng = fastrand::Rng::with_seed(1);
    let [a, b] = [90, 100].map(|count| {
        let hot = Vec::from_iter((0..count).map(|_| rng.usize(..40)));
        Input::from_shape_fn((40, count), |(row, at)| f64::from(hot[at] == row).into())
    });
    let gaps = Oracle::new(std::slice::from_ref(&a), std::slice::from_ref(&b), Sign::Ignored).gaps;
    for backend in Backend::available() {
        let probe = Probe::forcing(&[Passes], &[]);
        let found = probe.context(backend).match_components(&a, &b, &MatchOptions::default());
        check_certificate(&found.unwrap(), &gaps);
        assert!(probe.ran(Plateau) && !probe.ran(Stored));
    }
}

#[test]
fn a_copy_with_near_duplicates_has_no_error() {
    let generator = &mut Generator::new(1, false);
    let (a, _) = generator.pair(Kind::AlmostExactCopy, 30, (40, 40));
    let (b, a) = ([generator.copies(&a, 40, 0.0)], [a]);
    for (backend, path) in every_path() {
        assert!(run(&a, &b, &MatchOptions::default(), backend, path).0.error < 1e-28, "{path:?}");
    }
}

#[test]
fn dear_pairs_of_an_early_round_do_not_blur_a_tiny_optimum() {
    // Lists of one leave some of these close columns with no partner, and so with a distant one.
    let mut was_refined = false;
    for seed in 15..20 {
        let generator = &mut Generator::new(seed, false);
        let centres = generator.noise(30, 4);
        let [a, b] = [0, 1].map(|_| [generator.copies(&centres, 60, 1e-7)]);
        let gaps = Oracle::new(&a, &b, Sign::Ignored).gaps;
        let least = crate::linear_sum_assignment(gaps.view(), crate::Goal::Minimize).unwrap();
        let least: f64 = least.into_iter().map(|pair| gaps[pair]).sum();
        for (backend, path) in every_path() {
            let (found, probe) = run(&a, &b, &Default::default(), backend, path);
            assert!((found.error / least - 1.0).abs() < 1e-7, "{seed}: {} {least}", found.error);
            was_refined |= probe.ran(Refined);
        }
    }
    assert!(was_refined);
}

#[test]
fn a_matrix_that_fits_is_stored_only_if_ties_make_passes_dear() {
    let kinds = [(Kind::NoisyCopy, false), (Kind::Clusters, true)];
    for ((kind, is_stored), count) in kinds.into_iter().flat_map(|kind| [(kind, 300), (kind, 1024)])
    {
        let (a, b) = Generator::new(1, false).pair(kind, 256, (count, count));
        let (a, b, probe) = (a.mapv(|x| x.re), b.mapv(|x| x.re), Probe::forcing(&[], &[]));
        let found = probe.context(Backend::selected().unwrap()).match_components(
            &a,
            &b,
            &MatchOptions::default(),
        );
        let (a, b) = (a.mapv(Into::into), b.mapv(Into::into));
        check_certificate(&found.unwrap(), &Oracle::new(&[a], &[b], Sign::Ignored).gaps);
        assert_eq!((probe.ran(Passes), probe.ran(Stored)), (!is_stored, is_stored));
    }
}

/// The distance of each pair that was `found`, by its definition.
fn distances_by_definition(a: &Input, b: &Input, found: &Match) -> Vec<f64> {
    let squares = |i, j| (&a.column(i) - &b.column(j)).mapv(|x| x.norm_sqr()).sum();
    found.pairs.iter().map(|pair| squares(pair.a, pair.b).sqrt()).collect()
}

#[test]
fn identical_long_columns_are_compared_once() {
    let (mut a, mut b) = Generator::new(0, false).pair(Kind::Unrelated, 9000, (60, 60));
    let repeated = a.column(0).to_owned().insert_axis(ndarray::Axis(1));
    for side in [&mut a, &mut b] {
        side.slice_mut(ndarray::s![.., ..30]).assign(&repeated);
        side.slice_mut(ndarray::s![.., 30..50]).fill(0.0.into());
    }
    // This pair has the norm of the repeated columns, and is all but identical to them.
    a.swap([0, 7], [1, 7]);
    b.swap([0, 9], [1, 9]);
    let options = MatchOptions { criterion: Criterion::SquaredDistance, ..Default::default() };
    let costs = costs_by_definition(&a, &b, &options);
    let least = crate::linear_sum_assignment(costs.view(), crate::Goal::Minimize).unwrap();
    let least: f64 = least.into_iter().map(|pair| costs[pair]).sum();
    let sides = ([a.clone()], [b.clone()]);
    for backend in Backend::available() {
        let (found, probe) = run(&sides.0, &sides.1, &options, backend, &[InPlace]);
        let total: f64 = distances_by_definition(&a, &b, &found).iter().map(|x| x * x).sum();
        assert!((total / least - 1.0).abs() < 1e-12, "{total}, not {least}");
        assert!(found.pairs.iter().any(|pair| (pair.a, pair.b) == (7, 9)));
        assert!(probe.ran(Identical));
    }
}

#[test]
fn a_far_point_neither_stores_the_costs_nor_blurs_the_others() {
    let criteria = [Criterion::Distance, Criterion::SquaredDistance];
    for (seed, criterion) in criteria.into_iter().enumerate() {
        let (mut a, b) = Generator::new(seed as u64, false).pair(Kind::Unrelated, 6, (80, 80));
        a.column_mut(0).map_inplace(|x| *x *= 1e9);
        let options = MatchOptions { criterion, ..Default::default() };
        let costs = costs_by_definition(&a, &b, &options);
        let (a, b) = ([a], [b]);
        for backend in Backend::available() {
            let (found, probe) = run(&a, &b, &options, backend, &[Passes]);
            assert!(probe.ran(WithoutOutliers) && !probe.ran(Stored));

            // The far point must have its nearest partner or one that rounding cannot tell from it,
            // and the others the best of what that leaves.
            let taken = found.pairs[0].b;
            let nearest = costs.row(0).fold(f64::INFINITY, |least, &cost| least.min(cost));
            assert!(costs[[0, taken]] - nearest <= 100.0 + 1e-15 * nearest);
            let left = Vec::from_iter((0..80).filter(|&column| column != taken));
            let rest = costs.slice(ndarray::s![1.., ..]).select(ndarray::Axis(1), &left);
            let least = crate::linear_sum_assignment(rest.view(), crate::Goal::Minimize).unwrap();
            let least: f64 = least.into_iter().map(|pair| rest[pair]).sum();
            let total: f64 = found.pairs[1..].iter().map(|pair| costs[[pair.a, pair.b]]).sum();
            assert!((total / least - 1.0).abs() < 1e-12, "{total}, not {least}");
        }
    }
}

#[test]
fn rows_that_a_small_sample_misses_are_still_matched_exactly() {
    let generator = &mut Generator::new(1, false);
    let (mut a, b) = generator.pair(Kind::NoisyCopy, 256, (300, 300));
    // The sample takes every 38th row, so it sees none of these unrelated ones.
    a.slice_mut(ndarray::s![.., 1..31]).assign(&generator.noise(256, 30));
    let (a, b) = ([a], [b]);
    let gaps = Oracle::new(&a, &b, Sign::Ignored).gaps;
    let (a, b) = (Owned::all(&a), Owned::all(&b));
    for backend in Backend::available() {
        let probe = Probe::forcing(&[Int16], &[]);
        let [a, b] = [&a, &b].map(|side| Owned::components(side));
        let found = probe.context(backend).match_components(a, b, &MatchOptions::default());
        check_certificate(&found.unwrap(), &gaps);
        assert!(probe.ran(Minima) && probe.ran(Packed) && !probe.ran(Stored));
    }
}

//! Every path of the solver, on every back end, against brute force and its own certificate.

mod changing;

use ndarray::{Array2, ArrayView2};
use proptest::prelude::*;

use super::*;
use crate::kernel::simd::Backend;
use crate::runtime::context::Stage::{self, *};
use crate::testing::{GREEDY_METHODS, Probe, greedy_pairs, least_total, seeded};
use crate::{Absent, AssignmentOptions, Error, Goal, Sparse};

const PATHS: [&[Stage]; 15] = [
    &[],
    &[Lists],
    &[Lists, ListsOfOne],
    &[Lists, Restart],
    &[Lists, ListsOfOne, Restart],
    &[Tiny],
    &[Plateau],
    &[Plateau, Lists, ListsOfOne],
    &[Tied, Lists, Restart],
    &[SampledPrices, Crowded],
    &[SampledPrices, Crowded, Lists, ListsOfOne],
    &[SampledPrices, Restart],
    &[SampledPrices, Restart, Lists],
    &[Dummies],
    &[Lists, ShortSearches],
];

fn probe(on: &[Stage]) -> Probe {
    Probe::forcing(
        on,
        &[
            Lists,
            ListsOfOne,
            Restart,
            Tiny,
            Plateau,
            Tied,
            SampledPrices,
            Crowded,
            Dummies,
            ShortSearches,
        ],
    )
}

/// Kinds of costs that make other solvers hang or go wrong. The last has forbidden pairs.
const KINDS: usize = 18;

fn costs(kind: usize, seed: u64, shape: (usize, usize)) -> Array2<f64> {
    let mut rng = fastrand::Rng::with_seed(seed);
    let points: Vec<[f64; 2]> = (0..shape.0 + shape.1).map(|_| [rng.f64(), rng.f64()]).collect();
    Array2::from_shape_fn(shape, |(i, j)| {
        let (p, q, x) = (points[i], points[shape.0 + j], rng.f64());
        match kind {
            0 => x,
            1 => (3.0 * x).floor(),
            2 => (i * j) as f64,
            3 => (p[0] - q[0]).hypot(p[1] - q[1]),
            4 => p[0] + q[0],
            5 => (3.0 * q[0]).floor() + 1e-12 * (4.0 * x).floor(),
            6 => 1e12 * (2.0 * q[0]).floor() + (5.0 * x).floor(),
            7 => points[(i % 3) * j % points.len()][0] + 1e-7 * x,
            8 => 2f64.powi(52) + (9.0 * x).floor(),
            9 => 10f64.powi(rng.i32(-20..20)),
            10 => {
                if rng.f64() < 0.7 {
                    1e9
                } else {
                    x
                }
            }
            11 => (2.0 * x - 1.0) * 1.7e308,
            12 => 1e-300 * x,
            13 => 2.5,
            14 => (p[0] - q[0]).hypot(p[1] - q[1]).min(0.2),
            // A plateau with costs on both sides of it.
            15 => {
                if (0.1..0.8).contains(&x) {
                    0.1
                } else {
                    x
                }
            }
            16 => (p[0] - q[0] + 1.0).powi(2) + (p[1] - q[1]).powi(2),
            _ => {
                if rng.f64() < 0.6 {
                    f64::INFINITY
                } else {
                    x - 0.5
                }
            }
        }
    })
}

/// Sums of these cannot overflow, and order as those of `costs` do.
fn shrunk(costs: &Array2<f64>) -> Array2<f64> {
    let is_huge = costs.iter().any(|cost| cost.is_finite() && cost.abs() > 1e295);
    costs * if is_huge { 2f64.powi(-44) } else { 1.0 }
}

/// The total of pairs that must be a complete matching, and the rounding it is allowed.
fn total(costs: ArrayView2<f64>, pairs: &[(usize, usize)]) -> (f64, f64) {
    assert_eq!(pairs.len(), costs.nrows().min(costs.ncols()));
    assert!(pairs.windows(2).all(|two| two[0].0 < two[1].0));
    let columns: std::collections::HashSet<_> = pairs.iter().map(|pair| pair.1).collect();
    assert_eq!(columns.len(), pairs.len());
    let size: f64 = pairs.iter().map(|&pair| costs[pair].abs()).sum();
    (pairs.iter().map(|&pair| costs[pair]).sum(), 4.0 * f64::EPSILON * size)
}

/// Solves, checks that the duals prove the answer, and returns its total and rounding.
fn certified(context: Context, costs: &Array2<f64>) -> (f64, f64) {
    let table = Table::new(context, costs.view(), 1.0, false).unwrap();
    let solution = solve(context, &table, Method::Optimal, f64::INFINITY).unwrap();
    let (pairs, costs) = (solution.pairs(false).unwrap(), shrunk(costs));
    let (Duals { rows, columns }, (total, rounding)) =
        (solution.duals.unwrap(), total(costs.view(), &pairs));
    for ((i, j), cost) in costs.indexed_iter() {
        let slack = cost - rows[i] - columns[j];
        let is_pair = solution.choices[i].column == j;
        assert!(
            slack >= -16.0 * rounding && (!is_pair || slack <= 16.0 * rounding),
            "{slack:e} at {i}, {j}"
        );
    }
    if !costs.is_square() {
        let is_free = |j: usize| pairs.iter().all(|pair| pair.1 != j);
        assert!(columns.iter().enumerate().all(|(j, &v)| v == 0.0 || v < 0.0 && !is_free(j)));
    }
    (total, rounding)
}

proptest! {
    #![proptest_config(seeded(1500))]

    #[test]
    fn every_path_finds_the_brute_force_optimum(
        seed: u64,
        kind in 0..KINDS,
        shape in prop_oneof![(1..11usize, 1..11usize), (1..11usize).prop_map(|n| (n, n))],
        goal in prop::sample::select(&[Goal::Minimize, Goal::Maximize]),
    ) {
        let costs = costs(kind, seed, shape);
        let (given, costs) = (&costs * f64::from(goal as i8), shrunk(&costs));
        let least = least_total(if shape.0 <= shape.1 { costs.view() } else { costs.t() }, f64::INFINITY);
        for (backend, path) in Backend::available().flat_map(|backend| PATHS.map(|path| (backend, path))) {
            match probe(path).context(backend).linear_sum_assignment(given.view(), goal) {
                Ok(pairs) => {
                    let (total, rounding) = total(costs.view(), &pairs);
                    prop_assert!(total - least <= rounding, "{backend:?} {path:?}: {total} > {least}");
                }
                Err(error) => prop_assert_eq!((error, least), (Error::Infeasible, f64::INFINITY)),
            }
        }
    }

    #[test]
    fn rows_that_may_stay_unmatched_find_the_brute_force_optimum(
        seed: u64,
        kind in prop::sample::select(&[0, 1, 3, 10, 14, 15, KINDS - 1]),
        shape in (1..7usize, 6..10usize),
        exit in prop::sample::select(&[0.0, 0.2, 1.0]),
    ) {
        let costs = costs(kind, seed, shape);
        for path in PATHS {
            let probe = probe(path);
            let context = probe.context(Backend::selected().unwrap());
            let pairs = context.linear_sum_assignment(&costs, AssignmentOptions::default().with_limit(exit)).unwrap();
            prop_assert!(pairs.iter().all(|&pair| costs[pair] < exit));
            let total = pairs.iter().map(|&pair| costs[pair] - exit).sum::<f64>() + exit * shape.0 as f64;
            prop_assert!((total - least_total(costs.view(), exit)).abs() < 1e-14, "{path:?}");
        }
    }
}

proptest! {
    #![proptest_config(seeded(150))]

    #[test]
    fn every_path_is_certified_by_its_duals(
        seed: u64,
        kind in 0..KINDS,
        rows in 30..150usize,
        extra in prop_oneof![Just(0), 0..40usize],
    ) {
        let costs = costs(kind, seed, (rows, rows + extra));
        let (least, _) = certified(probe(&[]).context(Backend::named("portable").unwrap()), &costs);
        for (backend, path) in Backend::available().flat_map(|backend| PATHS.map(|path| (backend, path))) {
            let (total, rounding) = certified(probe(path).context(backend), &costs);
            prop_assert!((total - least).abs() <= 4.0 * rounding, "{backend:?} {path:?}");
        }
    }

    #[test]
    fn the_tiny_solver_takes_all_that_fits_it(seed: u64, kind in 0..KINDS, shape in (12..68usize, 12..68usize)) {
        let costs = costs(kind, seed, shape);
        let wide = if shape.0 <= shape.1 { costs.clone() } else { costs.t().to_owned() };
        let general = probe(&[]).context(Backend::named("portable").unwrap()).linear_sum_assignment(wide.view(), Goal::Minimize);
        for backend in Backend::available() {
            let probe = Probe::default();
            let found = probe.context(backend).linear_sum_assignment(costs.view(), Goal::Minimize);
            prop_assert_eq!(found.is_ok(), general.is_ok());
            let fits = found.is_ok() && wide.ncols() <= 64 && shrunk(&costs) == costs;
            // It leaves costs of very different sizes to the solver that can refine them.
            prop_assert!(probe.ran(Tiny) || !fits || [5, 6, 7, 9].contains(&kind));
            if let Ok(pairs) = found {
                let (total, rounding) = total(shrunk(&costs).view(), &pairs);
                prop_assert!((total - certified(probe.context(backend), &wide).0).abs() <= 4.0 * rounding);
            }
        }
    }

    #[test]
    fn the_other_methods_keep_their_definitions(seed: u64, kind in 0..KINDS - 1, shape in (1..70usize, 1..70usize)) {
        let costs = costs(kind, seed, shape);
        let (similarity, small) = (-&costs, shrunk(&costs));
        let sum = |pairs: &[(usize, usize)]| pairs.iter().map(|&pair| small[pair]).sum::<f64>();
        let range = small.fold(f64::MIN, |a, &b| a.max(b)) - small.fold(f64::MAX, |a, &b| a.min(b));
        for (backend, path) in Backend::available().flat_map(|backend| [(backend, PATHS[0]), (backend, PATHS[2])]) {
            let probe = probe(path);
            let assign = |method| probe.context(backend).assign(similarity.view(), method).unwrap();
            let (least, rounding) = total(small.view(), &assign(Method::Optimal));
            for method in GREEDY_METHODS {
                prop_assert_eq!(assign(method), greedy_pairs(costs.view(), method), "{:?}", method);
                prop_assert!(method == Method::ColumnMax || sum(&assign(method)) >= least - 4.0 * rounding);
            }
            let allowed = 1e-6 * shape.0.min(shape.1) as f64 * range + 4.0 * rounding;
            prop_assert!(total(small.view(), &assign(Method::Auction)).0 <= least + allowed);
        }
    }
}

/// Small integers, in which some rows and columns, or some scattered cells, have one huge value.
/// Returns them, and the same costs with 10,000 for that value, which have the same optimum.
fn with_placeholders(seed: u64, shape: (usize, usize), huge: f64) -> [Array2<f64>; 2] {
    let mut rng = fastrand::Rng::with_seed(seed);
    let [of_rows, of_columns, of_cells] =
        [0.4, 0.4, 0.9].map(|most| most * f64::from(rng.u8(..3)) / 2.0);
    let rows: Vec<_> = (0..shape.0).map(|_| rng.f64() < of_rows).collect();
    let columns: Vec<_> = (0..shape.1).map(|_| rng.f64() < of_columns).collect();
    let values = [2, 100][rng.usize(..2)];
    let modest = Array2::from_shape_fn(shape, |(i, j)| {
        let is_huge = rows[i] || columns[j] || rng.f64() < of_cells;
        if is_huge { 1e4 * huge.signum() } else { f64::from(rng.i32(0..values) - values / 2) }
    });
    [modest.mapv(|cost| if cost.abs() == 1e4 { huge } else { cost }), modest]
}

proptest! {
    #![proptest_config(seeded(600))]

    #[test]
    fn huge_placeholders_do_not_hide_the_other_costs(
        seed: u64,
        shape in prop_oneof![(1..45usize, 1..45usize), (1..45usize).prop_map(|n| (n, n))],
        size in prop::sample::select(&[1e15, 1e18, 1e30, f32::MAX as f64, 1e200, f64::MAX]),
        sign in prop::sample::select(&[1.0, -1.0]),
    ) {
        let [costs, modest] = with_placeholders(seed, shape, sign * size);
        let wide = if shape.0 <= shape.1 { modest.clone() } else { modest.t().to_owned() };
        let least = certified(Context::new().unwrap(), &wide).0;
        for (backend, path) in Backend::available().flat_map(|backend| PATHS.map(|path| (backend, path))) {
            let pairs = probe(path).context(backend).linear_sum_assignment(costs.view(), Goal::Minimize);
            prop_assert_eq!(total(modest.view(), &pairs.unwrap()).0, least, "{:?} {:?}", backend, path);
        }
    }

    #[test]
    fn integers_of_any_size_are_exact(seed: u64, rows in 1..7usize, extra in 0..3usize) {
        let mut rng = fastrand::Rng::with_seed(seed);
        let levels = [i64::MIN, rng.i64(..) / 2, 0, 1 << 53, i64::MAX - 9];
        let costs = Array2::from_shape_simple_fn((rows, rows + extra), || levels[rng.usize(..5)] + rng.i64(0..9));
        fn least(costs: &Array2<i64>, sign: i128, row: usize, taken: u32) -> i128 {
            let free = (0..costs.ncols()).filter(|at| row < costs.nrows() && taken >> at & 1 == 0);
            let total = |at| sign * i128::from(costs[[row, at]]) + least(costs, sign, row + 1, taken | 1 << at);
            free.map(total).min().unwrap_or(0)
        }
        for (goal, view) in [(Goal::Minimize, costs.view()), (Goal::Maximize, costs.t())] {
            let pairs = Context::new().unwrap().linear_sum_assignment(view, goal).unwrap();
            let total: i128 = pairs.iter().map(|&pair| i128::from(view[pair])).sum();
            prop_assert_eq!(goal as i128 * total, least(&costs, goal as i128, 0, 0));
        }
    }
}

#[test]
fn only_costs_that_need_it_are_refined() {
    for kind in [0, 1, 2, 3, 13] {
        let (probe, mut costs) = (Probe::default(), costs(kind, 1, (300, 300)));
        let context = probe.context(Backend::selected().unwrap());
        context.linear_sum_assignment(costs.view(), Goal::Minimize).unwrap();
        assert!(!probe.ran(Refined));
        costs.column_mut(7).fill(1e30);
        context.linear_sum_assignment(costs.view(), Goal::Minimize).unwrap();
        assert!(probe.ran(Refined));
    }
}

#[test]
fn each_stage_runs_unasked_on_the_costs_that_need_it() {
    let cases: [(usize, _, &[Stage], &[Stage]); 8] = [
        (0, (70, 70), &[DenseScan], &[Lists, Plateau, Tied, SampledPrices]),
        (0, (600, 600), &[Lists], &[Restart, DenseScan, SampledPrices]),
        (1, (600, 600), &[Tied, Lists], &[Plateau]),
        (2, (400, 400), &[Crowded, SampledPrices, DenseScan], &[Lists]),
        (3, (2000, 2000), &[Lists, Rescan, SampledPrices], &[Crowded]),
        (14, (600, 600), &[Plateau, Lists], &[DenseScan, Tied]),
        (15, (600, 600), &[Plateau], &[]),
        (16, (400, 600), &[Crowded, SampledPrices, Padded], &[]),
    ];
    for (kind, shape, ran, not_run) in cases {
        let probe = Probe::default();
        certified(probe.context(Backend::selected().unwrap()), &costs(kind, 1, shape));
        assert!(ran.iter().all(|&stage| probe.ran(stage)), "kind {kind}");
        assert!(!not_run.iter().any(|&stage| probe.ran(stage)), "kind {kind}");
    }
}

#[test]
fn forced_paths_really_run() {
    let cases: [(usize, _, &[Stage]); 7] = [
        (4, (40, 40), &[Lists, Rescan, Restart]),
        (4, (40, 43), &[Lists, Rescan, Restart, Padded]),
        (6, (9, 9), &[Plateau, DenseScan]),
        (8, (9, 9), &[Tied, Lists, FewestChoicesFirst]),
        (9, (9, 9), &[Crowded, SampledPrices, DenseScan]),
        (10, (9, 20), &[Crowded, SampledPrices, Lists, Padded]),
        (11, (9, 9), &[SampledPrices, DenseScan]),
    ];
    for (path, shape, ran) in cases {
        let probe = probe(PATHS[path]);
        certified(probe.context(Backend::selected().unwrap()), &costs(16, 1, shape));
        assert!(ran.iter().all(|&stage| probe.ran(stage)), "{:?}", PATHS[path]);
        assert_eq!(probe.ran(Padded), ran.contains(&Padded));
    }
}

#[test]
fn a_huge_plateau_needs_no_refining() {
    for size in [30, 300] {
        let gated =
            |outside| costs(3, 1, (size, size)).mapv(|d| if d < 0.05 { d } else { outside });
        let (probe, modest) = (Probe::default(), gated(100.0));
        let pairs = probe
            .context(Backend::selected().unwrap())
            .linear_sum_assignment(gated(1e30).view(), Goal::Minimize);
        let (least, rounding) = certified(Context::new().unwrap(), &modest);
        assert!(total(modest.view(), &pairs.unwrap()).0 - least <= rounding);
        assert!(probe.ran(if size == 30 { Tiny } else { Plateau }) && !probe.ran(Refined));
    }
}

#[test]
fn dummy_rows_and_columns_are_set_aside() {
    let real = costs(0, 1, (70, 100));
    let least = certified(Context::new().unwrap(), &real).0;
    let mut padded = Array2::from_elem((100, 100), 1e30);
    padded.slice_mut(ndarray::s![..70, ..]).assign(&real);
    for (costs, is_transposed) in
        [(padded.clone(), false), (padded.t().as_standard_layout().into_owned(), true)]
    {
        let probe = Probe::default();
        let pairs = probe
            .context(Backend::selected().unwrap())
            .linear_sum_assignment(costs.view(), Goal::Minimize)
            .unwrap();
        total(costs.view(), &pairs);
        let pairs = pairs.into_iter().map(|(i, j)| if is_transposed { (j, i) } else { (i, j) });
        assert!((pairs.filter_map(|pair| real.get(pair)).sum::<f64>() - least).abs() < 1e-14);
        assert!(probe.ran(Dummies) && !probe.ran(Refined));
    }
}

#[test]
fn a_constant_matrix_gives_the_identity() {
    for shape in [(5, 5), (4, 9), (9, 4), (500, 500), (400, 900), (900, 400)] {
        let pairs = crate::linear_sum_assignment(Array2::<f64>::ones(shape).view(), Goal::Minimize)
            .unwrap();
        assert!(pairs.into_iter().eq((0..shape.0.min(shape.1)).map(|at| (at, at))), "{shape:?}");
    }
}

#[test]
fn the_pairs_do_not_depend_on_the_thread_count() {
    // Whole numbers, so that many assignments are optimal.
    for (kind, scale) in [(1, 1.0), (14, 50.0), (16, 300.0)] {
        let costs = costs(kind, 1, (1600, 1600)).mapv(|cost| (cost * scale).round());
        let solve = |threads| {
            let context = Context::new().unwrap().with_threads(threads);
            context.linear_sum_assignment(costs.view(), Goal::Minimize)
        };
        assert_eq!(solve(1), solve(5));
    }
}

/// The entries of `costs` that differ from `absent`, in random order.
fn entries(costs: &Array2<f64>, absent: f64) -> Vec<(usize, usize, f64)> {
    let given = costs.indexed_iter().filter(|(_, cost)| **cost != absent);
    let mut entries: Vec<_> = given.map(|((row, column), &cost)| (row, column, cost)).collect();
    fastrand::Rng::with_seed(0).shuffle(&mut entries);
    entries
}

proptest! {
    #![proptest_config(seeded(400))]

    #[test]
    fn a_sparse_matrix_has_the_optimum_of_its_dense_form(
        seed: u64,
        kind in 0..KINDS - 1,
        shape in prop_oneof![(1..9usize, 1..9usize), (1..100usize, 1..100usize), (1..100usize).prop_map(|n| (n, n))],
        density in prop::sample::select(&[0.03, 0.2, 0.6, 0.95]),
        absent in prop::sample::select(&[Absent::Forbidden, Absent::Zero]),
        sign in prop::sample::select(&[1.0, -1.0]),
    ) {
        let (mut rng, filler) = (fastrand::Rng::with_seed(!seed), if absent == Absent::Zero { 0.0 } else { f64::INFINITY });
        let costs = costs(kind, seed, shape).mapv(|cost| if rng.f64() < density { sign * cost } else { filler });
        let sum = |pairs: Vec<_>| total(shrunk(&costs).view(), &pairs);
        let expected = probe(&[]).context(Backend::named("portable").unwrap()).linear_sum_assignment(costs.view(), Goal::Minimize).map(sum);
        let matrix = Sparse { shape, entries: &entries(&costs, filler), absent };
        for (backend, path) in Backend::available().flat_map(|backend| PATHS.map(|path| (backend, path))) {
            match (probe(path).context(backend).sparse_assignment(matrix, Goal::Minimize).map(sum), &expected) {
                (Ok((found, rounding)), Ok((least, _))) => prop_assert!((found - least).abs() <= 4.0 * rounding, "{backend:?} {path:?}"),
                (found, _) => prop_assert_eq!(&found, &expected),
            }
        }
    }

    #[test]
    fn a_limit_acts_as_a_cap_even_beside_huge_placeholders(
        seed: u64,
        shape in (1..45usize, 1..45usize),
        size in prop::sample::select(&[1e15, 1e30, f64::MAX, -1e18, f64::MIN]),
        limit in prop::sample::select(&[-7.5, 0.0, 20.0]),
    ) {
        let [costs, modest] = with_placeholders(seed, shape, size);
        let gains = modest.mapv(|cost| (cost - limit).min(0.0));
        let least = total(gains.view(), &crate::linear_sum_assignment(gains.view(), Goal::Minimize).unwrap()).0;
        for path in PATHS {
            let pairs = probe(path).context(Backend::selected().unwrap()).linear_sum_assignment(&costs, AssignmentOptions::default().with_limit(limit)).unwrap();
            prop_assert!(pairs.iter().all(|&pair| costs[pair] < limit));
            prop_assert_eq!(pairs.iter().map(|&pair| gains[pair]).sum::<f64>(), least, "{:?}", path);
        }
    }

    #[test]
    fn huge_entries_of_a_sparse_matrix_hide_no_others(
        seed: u64,
        shape in (1..45usize, 1..45usize),
        size in prop::sample::select(&[1e15, 1e30, -1e18, f64::MIN]),
    ) {
        let mut rng = fastrand::Rng::with_seed(!seed);
        let kept = Array2::from_shape_simple_fn(shape, || f64::from(rng.u8(..4) == 0));
        let [costs, modest] = with_placeholders(seed, shape, size).map(|costs| costs * &kept);
        let least = total(modest.view(), &crate::linear_sum_assignment(modest.view(), Goal::Minimize).unwrap()).0;
        let matrix = Sparse { shape, entries: &entries(&costs, 0.0), absent: Absent::Zero };
        prop_assert_eq!(total(modest.view(), &crate::sparse_assignment(matrix, Goal::Minimize).unwrap()).0, least);
    }
}

#[test]
fn sparse_entries_are_checked_and_added_up() {
    let solve = |entries: &[_]| {
        let matrix = Sparse { shape: (1, 2), entries, absent: Absent::Forbidden };
        crate::sparse_assignment(matrix, Goal::Minimize)
    };
    assert_eq!(solve(&[(0, 0, 2.0), (0, 1, 3.0), (0, 0, 2.0)]), Ok(vec![(0, 1)]));
    assert_eq!(solve(&[(0, 0, f64::INFINITY)]), Err(Error::Infeasible));
    assert!(matches!(solve(&[(0, 2, 1.0)]), Err(Error::InvalidArgument(_))));
    assert!(matches!(solve(&[(0, 1, f64::NAN)]), Err(Error::InvalidCost { column: 1, .. })));
}

/// The same costs by rows, by columns, and with gaps between them.
fn layouts<T: Clone>(costs: &Array2<T>) -> [Array2<T>; 3] {
    let by_columns = costs.t().as_standard_layout().into_owned().reversed_axes();
    let doubled = Array2::from_shape_fn((costs.nrows(), 2 * costs.ncols()), |(i, j)| {
        costs[[i, j / 2]].clone()
    });
    [costs.clone(), by_columns, doubled.slice_move(ndarray::s![.., ..;2])]
}

proptest! {
    #![proptest_config(seeded(150))]

    #[test]
    fn a_survey_finds_the_first_minima_in_any_layout(
        seed: u64,
        kind in prop::sample::select(&[0, 1, KINDS - 1]),
        shape in prop_oneof![20 => (1..40usize, 1..40usize), 1 => (550..600usize, 990..1000usize)],
        sign in prop::sample::select(&[1.0, -1.0]),
    ) {
        let costs = costs(kind, seed, shape).mapv(|cost| f64::from(cost as f32));
        let cheapest = |row: ndarray::ArrayView1<f64>| {
            let edges = row.iter().enumerate().map(|(column, &cost)| Edge { column, cost });
            edges.fold(Edge::NONE, |best, edge| if edge.cost < best.cost { edge } else { best })
        };
        let rows = Vec::from_iter(costs.rows().into_iter().map(cheapest));
        let columns = Vec::from_iter(costs.columns().into_iter().map(|column| cheapest(column).cost));
        for given in layouts(&costs.mapv(|cost| (sign * cost) as f32)) {
            for backend in Backend::available() {
                let context = Context::new().unwrap().with_backend(backend);
                let table = Table::new(context, given.view(), sign, false).unwrap();
                prop_assert_eq!((&table.minima().rows, &table.minima().columns), (&rows, &columns));
            }
        }
    }

    #[test]
    fn float32_has_the_optimum_of_its_widened_copy_on_every_path(
        seed: u64,
        kind in prop::sample::select(&[0, 1, 2, 3, 4, 7, 10, 14, 15, 16]),
        shape in prop_oneof![3 => (1..20usize, 1..20usize), 1 => (1..140usize, 1..140usize)],
        limit in prop::option::of(0.0..1.0),
    ) {
        let narrow = costs(kind, seed, shape).mapv(|cost| cost as f32);
        let capped = narrow.mapv(|cost| f64::from(cost).min(limit.unwrap_or(f64::INFINITY)));
        let wide = if shape.0 <= shape.1 { capped.clone() } else { capped.t().to_owned() };
        let (least, rounding) = certified(Context::new().unwrap(), &wide);
        for given in layouts(&narrow) {
            for (backend, path) in Backend::available().flat_map(|backend| PATHS.map(|path| (backend, path))) {
                let batch = probe(path).context(backend).linear_sum_assignment_batch(&[given.view()], AssignmentOptions::default().with_limit(limit));
                let pairs = &batch.unwrap()[0];
                prop_assert!(pairs.iter().all(|&pair| limit.is_none_or(|limit| capped[pair] < limit)));
                let exits = (wide.nrows() - pairs.len()) as f64 * limit.unwrap_or(0.0);
                let total = pairs.iter().map(|&pair| capped[pair]).sum::<f64>() + exits;
                prop_assert!((total - least).abs() <= 16.0 * rounding, "{backend:?} {path:?}: {total} {least}");
            }
        }
    }
}

/// Each row has a clear partner on the diagonal, but every hundredth would rather have its neighbor's.
fn with_few_rivals(shape: (usize, usize)) -> Array2<f64> {
    let mut costs = costs(0, 1, shape) + 1.0;
    costs.diag_mut().fill(0.2);
    for row in (1..shape.0).step_by(100) {
        (costs[[row, row - 1]], costs[[row - 1, row]]) = (0.1, 0.9);
    }
    costs
}

#[test]
fn a_few_rivals_need_neither_lists_nor_a_copy() {
    for shape in [(600, 600), (600, 700)] {
        for given in &layouts(&with_few_rivals(shape))[..2] {
            let probe = Probe::default();
            let context = probe.context(Backend::selected().unwrap());
            let pairs = context.linear_sum_assignment(given.view(), Goal::Minimize).unwrap();
            assert!(pairs.into_iter().eq((0..600).map(|at| (at, at))));
            assert!(probe.ran(ShortSearches) && !probe.ran(Lists) && !probe.ran(Copied));
        }
    }
}

#[test]
fn a_long_search_goes_on_over_lists() {
    // The last row wants the first column, and every other row must move along to make room.
    let mut costs = costs(0, 1, (600, 601)) + 10.0;
    for row in 0..599 {
        (costs[[row, row]], costs[[row, row + 1]]) = (0.0, 1e-3);
    }
    costs[[599, 0]] = 0.0;
    let probe = Probe::default();
    let (total, _) = certified(probe.context(Backend::selected().unwrap()), &costs);
    assert!((total - 0.599).abs() < 1e-12 && probe.ran(ShortSearches) && probe.ran(Lists));
}

#[test]
fn a_limit_does_not_keep_a_matrix_from_the_tiny_solver() {
    for side in [3, 20, 64, 100, 128] {
        for limit in [0.5, 1e30, f64::INFINITY] {
            let (probe, costs) = (Probe::default(), with_few_rivals((side, side)));
            let context = probe.context(Backend::selected().unwrap());
            let pairs = context
                .linear_sum_assignment(&costs, AssignmentOptions::default().with_limit(limit))
                .unwrap();
            assert!(pairs.into_iter().eq((0..side).map(|at| (at, at))) && probe.ran(Tiny));
        }
    }
}

proptest! {
    #![proptest_config(seeded(300))]

    #[test]
    fn lanes_give_the_pairs_of_single_calls(seed: u32, shape in (1..11usize, 1..11usize), goal in prop::sample::select(&[Goal::Minimize, Goal::Maximize])) {
        let all = (0..2 * KINDS).map(|at| costs(at % KINDS, u64::from(seed) + at as u64, shape) * f64::from(goal as i8));
        let solved = all.filter_map(|costs| Some((crate::linear_sum_assignment(costs.view(), goal).ok()?, costs)));
        let (expected, matrices): (Vec<_>, Vec<_>) = solved.unzip();
        let (stack, expected) = (stacked(&matrices), expected.concat());
        for backend in Backend::available() {
            let probe = Probe::default();
            prop_assert_eq!(&probe.context(backend).stacked_assignment(stack.view(), goal).unwrap(), &expected);
            prop_assert!(probe.ran(Across));
        }
    }
}

fn stacked(matrices: &[Array2<f64>]) -> ndarray::Array3<f64> {
    ndarray::stack(ndarray::Axis(0), &Vec::from_iter(matrices.iter().map(|one| one.view())))
        .unwrap()
}

#[test]
fn lanes_settle_clear_optima_without_a_search() {
    for shape in [(8, 8), (3, 10), (10, 4), (1, 1)] {
        let matrices = Vec::from_iter((0..16).map(|seed| costs(0, seed, shape)));
        let probe = Probe::default();
        let context = probe.context(Backend::selected().unwrap());
        let found = context.stacked_assignment(stacked(&matrices).view(), Goal::Minimize).unwrap();
        for (costs, pairs) in matrices.iter().zip(found.chunks(shape.0.min(shape.1))) {
            let wide = if shape.0 <= shape.1 { costs.view() } else { costs.t() };
            let (total, rounding) = total(costs.view(), pairs);
            assert!(total - least_total(wide, f64::INFINITY) <= rounding);
        }
        assert!(probe.ran(Across) && !probe.ran(Tiny));
    }
}

#[test]
fn long_searches_under_a_limit_start_again_on_capped_costs() {
    for (shape, limit) in [((400, 400), 2.0), ((400, 400), 0.9), ((400, 600), 1.0)] {
        let (probe, costs) = (Probe::default(), costs(16, 1, shape));
        let context = probe.context(Backend::selected().unwrap());
        let table = Table::new(context, costs.view(), 1.0, false).unwrap();
        let solution = solve(context, &table, Method::Optimal, limit).unwrap();
        assert!(probe.ran(Stage::Capped), "{shape:?} {limit}");
        // The duals are feasible, and sum to the total, which proves it the least.
        let Duals { rows, columns } = solution.duals.unwrap();
        assert!(
            rows.iter().all(|&dual| dual <= limit + 1e-12)
                && columns.iter().all(|&price| price <= 0.0)
        );
        assert!(costs.indexed_iter().all(|((i, j), cost)| cost - rows[i] - columns[j] > -1e-12));
        let paid =
            |(row, edge): (usize, &Edge)| costs.get((row, edge.column)).map_or(limit, |&cost| cost);
        let total: f64 = solution.choices.iter().enumerate().map(paid).sum();
        assert!((rows.iter().chain(&columns).sum::<f64>() - total).abs() < 1e-10);
    }
}

//! All the steps together, with each choice between them forced in turn.

use super::*;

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
        let (least, _) = certified(probe(&[]).context(plainest_backend()), &costs);
        for (backend, path) in Backend::available().flat_map(|backend| PATHS.map(|path| (backend, path))) {
            let (total, rounding) = certified(probe(path).context(backend), &costs);
            prop_assert!((total - least).abs() <= 4.0 * rounding, "{backend:?} {path:?}");
        }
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

//! Step 1: the solver for tiny matrices.

use super::*;

proptest! {
    #![proptest_config(seeded(150))]

    #[test]
    fn the_tiny_solver_takes_all_that_fits_it(seed: u64, kind in 0..KINDS, shape in (12..68usize, 12..68usize)) {
        let costs = costs(kind, seed, shape);
        let wide = if shape.0 <= shape.1 { costs.clone() } else { costs.t().to_owned() };
        let general = probe(&[]).context(plainest_backend()).linear_sum_assignment(wide.view(), Goal::Minimize);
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
}

#[test]
fn a_limit_does_not_keep_a_matrix_from_the_tiny_solver() {
    for side in [3, 20, 64, 100, 128] {
        for limit in [0.5, 1e30, f64::INFINITY] {
            let (probe, costs) = (Probe::default(), with_few_rivals((side, side)));
            let context = probe.context(Backend::selected().unwrap());
            let pairs = context
                .linear_sum_assignment(costs.view(), AssignmentOptions::default().with_limit(limit))
                .unwrap();
            assert!(pairs.into_iter().eq((0..side).map(|at| (at, at))) && probe.ran(Tiny));
        }
    }
}

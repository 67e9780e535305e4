//! Step 6: rows that may stay unmatched.

use super::*;

proptest! {
    #![proptest_config(seeded(1500))]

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
            let pairs = context.linear_sum_assignment(costs.view(), AssignmentOptions::default().with_limit(exit)).unwrap();
            prop_assert!(pairs.iter().all(|&pair| costs[pair] < exit));
            let total = pairs.iter().map(|&pair| costs[pair] - exit).sum::<f64>() + exit * shape.0 as f64;
            prop_assert!((total - least_total(costs.view(), exit)).abs() < 1e-14, "{path:?}");
        }
    }
}

proptest! {
    #![proptest_config(seeded(400))]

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
            let pairs = probe(path).context(Backend::selected().unwrap()).linear_sum_assignment(costs.view(), AssignmentOptions::default().with_limit(limit)).unwrap();
            prop_assert!(pairs.iter().all(|&pair| costs[pair] < limit));
            prop_assert_eq!(pairs.iter().map(|&pair| gains[pair]).sum::<f64>(), least, "{:?}", path);
        }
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

#[test]
fn costs_are_capped_at_once_only_if_most_are_under_the_limit() {
    let costs = costs(0, 1, (200, 200));
    assert!(solves_under_limit(&costs, 0.9).ran(Stage::Capped));
    assert!(!solves_under_limit(&costs, 0.02).ran(Stage::Capped));
}

#[test]
fn a_limit_at_a_huge_placeholder_needs_no_refining() {
    let costs =
        costs(3, 1, (300, 300)).mapv(|distance| if distance < 0.05 { distance } else { 1e9 });
    assert!(!solves_under_limit(&costs, 1e9).ran(Refined));
}

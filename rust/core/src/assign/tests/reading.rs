//! Step 2: reading costs of either type, in any layout.

use super::*;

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

proptest! {
    #![proptest_config(seeded(300))]

    #[test]
    fn a_survey_finds_the_sizes_wherever_the_costs_stop_being_positive(
        seed: u64,
        shape in (1..20usize, 1..40usize),
        odd in prop::sample::select(&[0.5, 0.0, -1e-9, -7.0, f64::INFINITY]),
    ) {
        let (mut costs, mut rng) = (costs(0, seed, shape), fastrand::Rng::with_seed(seed));
        costs[[rng.usize(..shape.0), rng.usize(..shape.1)]] = odd;
        let sizes = || costs.iter().map(|cost| cost.abs());
        let smallest = sizes().filter(|&size| size > 0.0).fold(f64::INFINITY, f64::min);
        let largest = sizes().filter(|size| size.is_finite()).fold(0.0, f64::max);
        for backend in Backend::available() {
            let context = Context::new().unwrap().with_backend(backend);
            let table = Table::new(context, costs.view(), 1.0, false).unwrap();
            prop_assert_eq!((table.smallest(), table.forbids_pairs()), (smallest, odd.is_infinite()));
            // Only a limit above the largest cost is dropped.
            prop_assert!(table.exit(Some(largest)).is_finite());
            prop_assert_eq!(table.exit(Some(largest.next_up())).is_finite(), odd.is_infinite());
        }
    }

    #[test]
    fn a_row_prefers_its_first_cheapest_column(
        seed: u64,
        kind in prop::sample::select(&[0, 1, KINDS - 1]),
        columns in 1..70usize,
    ) {
        let values = costs(kind, seed, (1, columns)).row(0).to_vec();
        let prices = costs(1, !seed, (1, columns)).row(0).to_vec();
        let mut ranked = Vec::from_iter((0..columns).map(|at| (values[at] - prices[at], at)));
        ranked.sort_by(|a, b| a.0.total_cmp(&b.0));
        let (least, column) = ranked[0];
        let best = if least.is_finite() { Edge { column, cost: values[column] } } else { Edge::NONE };
        let second = ranked.get(1).map_or(f64::INFINITY, |next| next.0);
        for backend in Backend::available() {
            let found = Row { values: &values, factor: 1.0 }.preference(backend, &prices);
            prop_assert_eq!((found.best, found.least, found.second), (best, least, second));
        }
    }
}

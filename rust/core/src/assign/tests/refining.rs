//! Step 9: huge costs, and integers that floats cannot hold.

use super::*;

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

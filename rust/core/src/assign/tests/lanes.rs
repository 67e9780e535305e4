//! Stacks of very small matrices.

use super::*;

fn stacked(matrices: &[Array2<f64>]) -> ndarray::Array3<f64> {
    ndarray::stack(ndarray::Axis(0), &Vec::from_iter(matrices.iter().map(|one| one.view())))
        .unwrap()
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

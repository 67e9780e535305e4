//! Costs of which only some are stored.

use super::*;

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
        let expected = probe(&[]).context(plainest_backend()).linear_sum_assignment(costs.view(), Goal::Minimize).map(sum);
        let matrix = Sparse { shape, entries: &entries(&costs, filler), absent };
        for (backend, path) in Backend::available().flat_map(|backend| PATHS.map(|path| (backend, path))) {
            match (probe(path).context(backend).sparse_assignment(matrix, Goal::Minimize).map(sum), &expected) {
                (Ok((found, rounding)), Ok((least, _))) => prop_assert!((found - least).abs() <= 4.0 * rounding, "{backend:?} {path:?}"),
                (found, _) => prop_assert_eq!(&found, &expected),
            }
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

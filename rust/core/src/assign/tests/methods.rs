//! The greedy methods and the auction.

use super::*;

proptest! {
    #![proptest_config(seeded(150))]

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

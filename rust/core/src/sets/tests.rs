//! The stored correlation matrix against the oracle. The maxima are tested through `search`.

use num_complex::Complex64;
use proptest::prelude::*;

use super::best::Sign;
use crate::kernel::simd::Backend;
use crate::testing::{Generator, Kind, Oracle, Owned, Probe, seeded};

proptest! {
    #![proptest_config(seeded(150))]

    #[test]
    fn every_entry_agrees_with_the_oracle(
        seed: u64,
        kind in prop::sample::select(&[Kind::Unrelated, Kind::Sparse, Kind::MixedScales]),
        lengths in prop::collection::vec(prop_oneof![9 => 1..30usize, 1 => 1020..1030usize], 1..3),
        counts in prop_oneof![(1..30usize, 1..30usize), (1..4usize, 190..210usize), (26..30usize, 190..200usize)],
        complex: bool,
    ) {
        let generator = &mut Generator::new(seed, complex);
        let (a, b): (Vec<_>, Vec<_>) = lengths.iter().map(|&length| generator.pair(kind, length, counts)).unzip();
        let expected = Oracle::new(&a, &b, Sign::Ignored).correlations;
        let (a, b, probe) = (Owned::all(&a), Owned::all(&b), Probe::default());
        for backend in Backend::available() {
            let mut found = vec![Complex64::new(9.0, 9.0); expected.len()];
            probe.context(backend).correlation_into(Owned::components(&a), Owned::components(&b), &mut found).unwrap();
            prop_assert!(found.iter().zip(&expected).all(|(x, y)| (x - y).norm() < 1e-14), "{backend:?}");
        }
    }
}

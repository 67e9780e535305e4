//! Every storage against the oracle, on dense, sparse and streamed input. The tests of the searches
//! and the matchings force these paths too.

use std::ops::Range;
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};

use ndarray::{Array1, Axis, s};
use num_complex::Complex64;
use proptest::prelude::*;

use crate::kernel::simd::Backend;
use crate::matching::tests::check_certificate;
use crate::runtime::context::Stage::{self, *};
use crate::testing::{Generator, Input, Kind, Oracle, Owned, Probe, seeded, transformed};
use crate::{
    ChunkedCorrelation, Components, Correlations, CscMatrix, Metric, NeighborOptions, Result,
    RowSource, Sign,
};

const CHOICES: &[Stage] = &[InPlace, Sparse, Mixed, Long, Int8, Int16, Passes, Touched];
const PATHS: [&[Stage]; 12] = [
    &[],
    &[Sparse],
    &[Sparse, Passes],
    &[Mixed],
    &[Mixed, ShortBands, Passes],
    &[Long],
    &[Long, ShortBands],
    &[Long, ShortBands, Int8, Passes],
    &[InPlace],
    &[InPlace, Long, ShortBands],
    &[Sparse, Touched],
    &[Sparse, Touched, Passes],
];

/// One matrix in every form that a caller can give it.
#[derive(Debug)]
struct Forms {
    input: Input,
    is_complex: bool,
    starts: Vec<usize>,
    indices: Vec<u32>,
    values: (Array1<f64>, Array1<Complex64>),
    rows_read: AtomicUsize,
}

impl Forms {
    fn new(input: &Input) -> Self {
        // Every seventh zero is stored.
        let stored = || {
            input
                .t()
                .into_iter()
                .enumerate()
                .filter(|(at, z)| **z != Complex64::ZERO || at % 7 == 0)
        };
        let start = |column: usize| stored().filter(|(at, _)| *at < column * input.nrows()).count();
        Self {
            input: input.clone(),
            is_complex: input.iter().any(|z| z.im != 0.0),
            starts: (0..=input.ncols()).map(start).collect(),
            indices: stored().map(|(at, _)| (at % input.nrows()) as u32).collect(),
            values: (stored().map(|(_, z)| z.re).collect(), stored().map(|(_, z)| *z).collect()),
            rows_read: 0.into(),
        }
    }

    fn sparse(&self) -> Components<'_> {
        let values = if self.is_complex {
            crate::View::from(&self.values.1)
        } else {
            (&self.values.0).into()
        };
        CscMatrix::new(self.input.nrows(), &self.starts, &self.indices, values).unwrap().into()
    }
}

impl RowSource for Forms {
    fn shape(&self) -> (usize, usize) {
        self.input.dim()
    }

    fn is_complex(&self) -> bool {
        self.is_complex
    }

    fn read(&self, rows: Range<usize>, out: &mut [f64]) -> Result<()> {
        self.rows_read.fetch_add(rows.len(), Relaxed);
        let (band, parts) = (self.input.slice(s![rows, ..]), 1 + usize::from(self.is_complex));
        out.chunks_mut(parts)
            .zip(band)
            .for_each(|(out, z)| out.copy_from_slice(&[z.re, z.im][..parts]));
        Ok(())
    }
}

/// Columns of every density, of which some are empty, constant or nearly constant.
fn awkward(
    seed: u64,
    kind: Kind,
    (length, counts): (usize, (usize, usize)),
    complex: bool,
) -> [Input; 2] {
    let generator = &mut Generator::new(seed, complex);
    let (a, b) = generator.pair(kind, length, counts);
    [a, b].map(|mut side| {
        for mut column in side.columns_mut().into_iter().skip(1) {
            match generator.rng.usize(..12) {
                0 => column.fill(0.0.into()),
                1 => column.fill(0.1.into()),
                2 => column += Complex64::from(1e9),
                3..=5 => {}
                sparsity => column
                    .iter_mut()
                    .filter(|_| generator.rng.usize(..sparsity) > 0)
                    .for_each(|x| *x = 0.0.into()),
            }
        }
        side.slice_mut(s![..2, 0]).assign(&ndarray::array![1.0.into(), Complex64::ZERO]);
        side
    })
}

proptest! {
    #![proptest_config(seeded(120))]

    #[test]
    fn every_form_and_metric_agrees_with_the_oracle(
        seed: u64,
        kind in prop::sample::select(&[Kind::Unrelated, Kind::NoisyCopy, Kind::AlmostExactCopy, Kind::SmallIntegers, Kind::Duplicates, Kind::MixedScales]),
        shape in (2..50usize, prop_oneof![4 => (1..30usize, 1..30usize), 1 => (1..9usize, 130..300usize)]),
        metric in prop::sample::select(&[Metric::Cosine, Metric::Pearson, Metric::Spearman]),
        sign in prop::sample::select(&[Sign::Ignored, Sign::Kept]),
        complex: bool,
    ) {
        let sides = awkward(seed, kind, shape, complex && metric != Metric::Spearman);
        let [left, right] = sides.each_ref().map(|side| [transformed(side, metric)]);
        let oracle = Oracle::new(&left, &right, sign);
        let (forms, dense) = (sides.each_ref().map(Forms::new), Owned::all(&sides));
        let form = |side: usize, kind: usize| {
            let all = [Owned::components(&dense[side..=side]), forms[side].sparse(), Components::streamed(&forms[side])];
            all[kind].clone().with_metric(metric)
        };
        let paths = Backend::available().flat_map(|backend| PATHS.map(|path| (backend, path)));
        for ((backend, path), kinds) in paths.zip([(1, 1), (0, 1), (1, 1), (0, 0), (2, 1), (1, 0), (0, 2)].into_iter().cycle()) {
            let (probe, a, b) = (Probe::forcing(path, CHOICES), form(0, kinds.0), form(1, kinds.1));
            let context = probe.context(backend);
            let mut found = vec![Complex64::ZERO; oracle.gaps.len()];
            context.correlation_into(a.clone(), b.clone(), &mut found).unwrap();
            prop_assert!(found.iter().zip(&oracle.correlations).all(|(x, y)| (x - y).norm() < 1e-14), "{path:?}");

            let nearest = context.nearest(a.clone(), b.clone(), sign).unwrap();
            for (partners, axis) in [(nearest.a_to_b, Axis(0)), (nearest.b_to_a, Axis(1))] {
                for (partner, gaps) in partners.iter().zip(oracle.gaps.axis_iter(axis)) {
                    let least = gaps.fold(f64::INFINITY, |least, &gap| least.min(gap));
                    prop_assert_eq!(partner.is_some(), least.is_finite());
                    let Some(partner) = partner else { continue };
                    let error = (partner.gap - least).abs().max(gaps[partner.index] - least);
                    prop_assert!(error <= Oracle::tolerance(least), "{path:?}: {partner:?}, not {least:e}");
                    prop_assert!(least < 1e-9 || gaps.iter().position(|&gap| gap <= least + 2e-15) >= Some(partner.index));
                }
            }
            let options = crate::MatchOptions { sign, ..Default::default() };
            check_certificate(&context.match_components(a, b, &options).unwrap(), &oracle.gaps);
        }
    }

    #[test]
    fn chunks_give_the_correlations_of_all_their_rows(
        seed: u64,
        kind in prop::sample::select(&[Kind::NoisyCopy, Kind::SmallIntegers, Kind::MixedScales]),
        shape in (2..60usize, (1..20usize, 1..20usize)),
        cuts in prop::collection::vec(0..60usize, 0..6),
        metric in prop::sample::select(&[Metric::Cosine, Metric::Pearson]),
        complex: bool,
    ) {
        let sides = awkward(seed, kind, shape, complex);
        let [left, right] = sides.each_ref().map(|side| [transformed(side, metric)]);
        let expected = Oracle::new(&left, &right, Sign::Kept).correlations;
        let mut edges = [vec![0, shape.0], cuts.iter().map(|cut| cut % shape.0).collect()].concat();
        edges.sort_unstable();
        for backend in Backend::available() {
            let mut sums = ChunkedCorrelation::new(metric).unwrap();
            for (at, rows) in edges.windows(2).enumerate() {
                let [a, b] = sides.each_ref().map(|side| Forms::new(&side.slice(s![rows[0]..rows[1], ..]).to_owned()));
                let probe = Probe::forcing(PATHS[1 + at % 7], CHOICES);
                sums.add(probe.context(backend), a.sparse(), b.sparse()).unwrap();
            }
            let found = match sums.finish().unwrap() {
                Correlations::Real(found) => found.mapv(Complex64::from),
                Correlations::Complex(found) => found,
            };
            prop_assert!(found.iter().zip(&expected).all(|(x, y)| (x - y).norm() < 1e-14));
        }
    }
}

#[test]
fn long_sets_are_screened_and_read_three_times() {
    for kind in [Kind::HalfShared, Kind::AlmostExactCopy] {
        let (a, b) = Generator::new(0, false).pair(kind, 5000, (40, 100));
        let (a, b) = (Forms::new(&a), Forms::new(&b));
        for (backend, (path, reads)) in
            Backend::available().zip([(&[Int8][..], 3), (&[Int16, Retry], 4)].into_iter().cycle())
        {
            let probe = Probe::forcing(path, &[Int8]);
            let sides = [&a, &b].map(|side| Components::streamed(side));
            let options = NeighborOptions { k: Some(1), ..Default::default() };
            probe.context(backend).neighbors(&sides[0], &sides[1], &options).unwrap();
            assert!(
                path.iter().all(|&stage| probe.ran(stage)) && !probe.ran(Packed),
                "{kind:?} {path:?}"
            );
            assert_eq!(a.rows_read.swap(0, Relaxed), reads * 5000, "{kind:?} {path:?}");
        }
    }
}

#[test]
fn a_sparse_set_multiplies_only_its_non_zeros_with_a_dense_one() {
    let generator = &mut Generator::new(0, false);
    let (mut a, b) = generator.pair(Kind::Unrelated, 9000, (300, 70));
    // The first column stays full, so that its sums go in several pieces.
    a.slice_mut(s![.., 1..]).map_inplace(|x| *x *= f64::from(generator.rng.usize(..500) == 0));
    let [left, right] = [&a, &b].map(|side| [transformed(side, Metric::Pearson)]);
    let expected = Oracle::new(&left, &right, Sign::Kept).correlations;
    let (a, b) = (Forms::new(&a), Forms::new(&b));
    for backend in Backend::available() {
        let (probe, mut found) = (Probe::forcing(&[Mixed], &[]), vec![0.0; expected.len()]);
        let [left, right] =
            [a.sparse(), Components::streamed(&b)].map(|side| side.with_metric(Metric::Pearson));
        probe.context(backend).correlation_into(left, right, &mut found).unwrap();
        assert!(probe.ran(Mixed) && !probe.ran(Packed), "{backend:?}");
        assert!(found.iter().zip(&expected).all(|(x, y)| (x - y).norm() < 1e-14));
        assert_eq!(b.rows_read.swap(0, Relaxed), 2 * 9000);
    }
}

#[test]
fn a_sparse_matrix_is_checked() {
    let values = ndarray::array![1.0, 2.0];
    let cases: [(usize, &[usize], &[u32]); 7] = [
        (3, &[0, 2], &[1, 1]),
        (3, &[0, 2], &[2, 1]),
        (2, &[0, 2], &[1, 2]),
        (3, &[0, 3], &[1, 2]),
        (3, &[2, 0], &[1, 2]),
        (3, &[], &[1, 2]),
        (3, &[0, 1], &[1]),
    ];
    for (rows, starts, indices) in cases {
        assert!(CscMatrix::new(rows, starts, indices, &values).is_err(), "{starts:?} {indices:?}");
    }
}

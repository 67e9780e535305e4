//! Every storage, and sparse runs, against the consensus of contiguous dense ones.

use ndarray::Array2;
use num_complex::Complex64;
use proptest::prelude::*;

use crate::input::{Column, OwnedCsc};
use crate::kernel::simd::Backend;
use crate::runtime::context::Stage::{self, *};
use crate::testing::{Generator, Input, Probe, seeded};
use crate::{
    Components, Consensus, ConsensusOptions, Criterion, MatchOptions, Metric, OwnedMatrix,
    Reference, Scale, Sign,
};

const CHOICES: &[Stage] = &[InPlace, Sparse, Long, ByMode];
const PATHS: [&[Stage]; 4] =
    [&[], &[Sparse, ByMode], &[Long, ShortBands], &[InPlace, Long, ShortBands]];

fn sparse(input: &Input) -> OwnedMatrix<f64> {
    let mut matrix = OwnedCsc::with_room(input.nrows(), 0).unwrap();
    for column in input.columns() {
        matrix.push_column(column.iter().map(|value| value.re).enumerate()).unwrap();
    }
    OwnedMatrix::Sparse(matrix)
}

fn dense(input: &Input) -> OwnedMatrix<f64> {
    OwnedMatrix::Dense(input.mapv(|value| value.re))
}

/// Runs of mixed ranks, whose columns lie around the same few, with zeros in different rows.
fn noisy_runs(seed: u64, modes: usize) -> Vec<Vec<Input>> {
    let generator = &mut Generator::new(seed, false);
    let truth: Vec<_> = (0..modes).map(|_| generator.noise(40, 4)).collect();
    let mut run = |rank: usize| {
        let mut order = [0, 1, 2, 3];
        generator.rng.shuffle(&mut order);
        let mut mode = |truth: &Input| {
            let noisy = truth + generator.noise(40, 4).mapv(|value| value * 0.1);
            let scaled = noisy * generator.noise(1, 4);
            Array2::from_shape_fn((40, rank), |(row, at)| {
                let is_used = (row + order[at]) % 3 == 0 && generator.rng.usize(..8) > 0;
                if is_used || row == 0 { scaled[[row, order[at]]] } else { Complex64::ZERO }
            })
        };
        truth.iter().map(&mut mode).collect()
    };
    [4, 3, 4, 2, 4].map(&mut run).into()
}

fn model(modes: &[OwnedMatrix<f64>], metric: Metric) -> Components<'_> {
    let model = if let [matrix] = modes { matrix.into() } else { Components::cp(modes) };
    model.with_metric(metric)
}

fn assert_close(found: &[OwnedMatrix<f64>], expected: &[OwnedMatrix<f64>]) {
    let values = |matrix: &OwnedMatrix<f64>| {
        let of_column = |column: Column<f64>| -> Vec<_> {
            (0..column.length).map(|row| column.value(row).re).collect()
        };
        matrix.columns().flat_map(of_column).collect::<Vec<_>>()
    };
    for (found, expected) in found.iter().zip(expected) {
        assert_eq!(found.shape(), expected.shape());
        for (found, expected) in values(found).into_iter().zip(values(expected)) {
            assert!(
                (found - expected).abs() < 1e-10 * (1.0 + expected.abs()),
                "{found} {expected}"
            );
        }
    }
}

proptest! {
    #![proptest_config(seeded(60))]

    #[test]
    fn every_storage_gives_the_dense_consensus(
        seed: u64,
        modes in 1..3usize,
        metric in prop::sample::select(&[Metric::Cosine, Metric::Pearson, Metric::Spearman]),
        scale in prop::sample::select(&[Scale::Shared, Scale::Kept]),
        sign in prop::sample::select(&[Sign::Ignored, Sign::Kept]),
        by_distance: bool,
        has_reference: bool,
    ) {
        let criterion = match by_distance && metric == Metric::Cosine {
            true => Criterion::SquaredDistance,
            false => Criterion::Similarity,
        };
        let options = ConsensusOptions {
            matching: MatchOptions { sign, criterion, ..Default::default() },
            scale,
            reference: has_reference.then_some(Reference::Run(1)),
        };
        let runs = noisy_runs(seed, modes);
        let consensus = |form: fn(&Input) -> OwnedMatrix<f64>, path: &[Stage]| -> Consensus<f64> {
            let runs: Vec<Vec<_>> = runs.iter().map(|run| run.iter().map(form).collect()).collect();
            let models: Vec<_> = runs.iter().map(|run| model(run, metric)).collect();
            let probe = Probe::forcing(path, CHOICES);
            probe.context(Backend::selected().unwrap()).consensus_with(&models, &options).unwrap()
        };
        let expected = consensus(dense, &[]);
        for path in PATHS {
            for (form, is_dense) in [(dense as fn(&Input) -> _, true), (sparse, false)] {
                let found = consensus(form, path);
                prop_assert_eq!(found.medoid, expected.medoid);
                let mut parts = found.aligned.iter().flatten().chain(&found.mean);
                prop_assert!(parts.all(|part| part.as_dense().is_some() == is_dense));
                assert_close(&found.mean, &expected.mean);
                assert_close(&found.aligned.concat(), &expected.aligned.concat());
                let errors = &found.similarities - &expected.similarities;
                prop_assert!(errors.iter().all(|error| error.abs() < 1e-12));
            }
        }
    }
}

#[test]
fn the_rounds_reach_the_product_that_reads_once() {
    let runs = [0, 1, 2].map(|seed| dense(&Generator::new(seed, false).noise(10_000, 3)));
    // With a reference there is no table of all pairs, so only the rounds multiply.
    let options = ConsensusOptions { reference: Some(Reference::Run(0)), ..Default::default() };
    let probe = Probe::default();
    let context = probe.context(Backend::selected().unwrap());
    context.consensus_with::<f64>(&runs.each_ref().map(Into::into), &options).unwrap();
    assert!(probe.ran(InPlace) && !probe.ran(Packed));
}

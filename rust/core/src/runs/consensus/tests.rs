//! Every storage, and sparse runs, against the consensus of contiguous dense ones.

use ndarray::{Array2, Axis};
use num_complex::Complex64;
use proptest::prelude::*;

use crate::input::OwnedCsc;
use crate::input::Parts;
use crate::kernel::simd::Backend;
use crate::runtime::context::Stage::{self, *};
use crate::testing::{Generator, Input, Probe, seeded};
use crate::{
    Average, Components, Consensus, ConsensusOptions, Context, Criterion, MatchOptions, Method,
    Metric, OwnedMatrix, Pairwise, PairwiseOptions, Reference, Scale, Sign, WeightPenalty,
};

const CHOICES: &[Stage] = &[InPlace, Sparse, Long, ByMode, TinyRuns];
const PATHS: [&[Stage]; 4] =
    [&[], &[Sparse, ByMode], &[Long, ShortBands], &[InPlace, Long, ShortBands, TinyRuns]];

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
        let entries = ndarray::indices(matrix.shape()).into_iter();
        entries.map(|(row, column)| matrix.numbers().value(row, column).re).collect::<Vec<_>>()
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
        average in prop::sample::select(&[Average::Mean, Average::Median]),
        is_thin: bool,
    ) {
        let criterion = match by_distance && metric == Metric::Cosine {
            true => Criterion::SquaredDistance,
            false => Criterion::Similarity,
        };
        let options = ConsensusOptions {
            matching: MatchOptions { sign, criterion, ..Default::default() },
            scale,
            reference: has_reference.then_some(Reference::Run(1)),
            average,
            ..Default::default()
        };
        let mut runs = noisy_runs(seed, modes);
        // With rows of zeros below them, sparse runs are too thin to be worked on as dense ones.
        for mode in runs.iter_mut().flatten().filter(|_| is_thin) {
            mode.append(Axis(0), Array2::zeros((200, mode.ncols())).view()).unwrap();
        }
        let consensus = |form: fn(&Input) -> OwnedMatrix<f64>, path: &[Stage]| -> Consensus<Parts<f64>> {
            let runs: Vec<Vec<_>> = runs.iter().map(|run| run.iter().map(form).collect()).collect();
            let models: Vec<_> = runs.iter().map(|run| model(run, metric)).collect();
            let probe = Probe::forcing(path, CHOICES);
            probe.context(Backend::selected().unwrap()).consensus_in_parts(&models, &options).unwrap()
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
    context.consensus_in_parts::<f64>(&runs.each_ref().map(Into::into), &options).unwrap();
    assert!(probe.ran(InPlace) && !probe.ran(Packed));
}

/// Copies of one matrix, with this much `noise`.
fn copies(count: usize, shape: (usize, usize), noise: f64) -> Vec<OwnedMatrix<f64>> {
    let generator = &mut Generator::new(0, false);
    let truth = generator.noise(shape.0, shape.1);
    let mut copy = || dense(&(&truth + generator.noise(shape.0, shape.1).mapv(|x| x * noise)));
    (0..count).map(|_| copy()).collect()
}

/// The consensus of some `runs`, and the stages that found it.
fn probed(runs: &[OwnedMatrix<f64>], options: &ConsensusOptions) -> (Consensus<Parts<f64>>, Probe) {
    let (models, probe): (Vec<Components>, _) =
        (runs.iter().map(Into::into).collect(), Probe::default());
    let found = probe.context(Backend::selected().unwrap()).consensus_in_parts(&models, options);
    (found.unwrap(), probe)
}

#[test]
fn runs_that_agree_are_never_matched_with_each_other() {
    let runs = copies(20, (60, 5), 0.05);
    let (found, probe) = probed(&runs, &Default::default());
    let shortcuts_missed = [LeftOut, Pivots, MedoidCandidates, MatchedWithMean, TinyRuns];
    assert!(shortcuts_missed.iter().all(|&stage| !probe.ran(stage)));

    let models: Vec<Components> = runs.iter().map(Into::into).collect();
    let total_score = |run: usize| -> f64 {
        let pairs: Vec<_> = (0..runs.len()).map(|other| (run, other)).collect();
        let options = PairwiseOptions::default().with_measure(Pairwise::Score);
        Context::new().unwrap().measure_pairs(&models, &pairs, &options).unwrap().iter().sum()
    };
    assert!((0..runs.len()).all(|run| total_score(run) <= total_score(found.medoid)));
}

#[test]
fn noisy_runs_are_taken_out_and_end_in_their_match_with_the_mean() {
    let runs = copies(30, (8, 4), 2.0);
    let (found, probe) = probed(&runs, &Default::default());
    assert!([TinyRuns, LeftOut, Pivots, MedoidCandidates].iter().all(|&stage| probe.ran(stage)));
    assert!(found.has_converged && !probe.ran(MatchedWithMean));
    for (run, alignment) in runs.iter().zip(&found.alignments) {
        let matched = crate::match_components(&found.mean[0], run, &Default::default()).unwrap();
        assert_eq!(matched.sources().unwrap(), alignment.sources());
    }
}

#[test]
fn other_methods_and_the_weight_penalty_choose_the_pairs() {
    let runs = copies(9, (8, 4), 0.7);
    for metric in [Metric::Cosine, Metric::Pearson] {
        for matching in [
            MatchOptions { method: Method::GreedyGlobal, ..Default::default() },
            MatchOptions { weight_penalty: WeightPenalty::Ratio, ..Default::default() },
        ] {
            let models: Vec<_> = runs.chunks(1).map(|run| model(run, metric)).collect();
            let options = ConsensusOptions { matching, ..Default::default() };
            let found =
                Context::new().unwrap().consensus_in_parts::<f64>(&models, &options).unwrap();
            assert!(found.has_converged);
            for (run, alignment) in models.iter().zip(&found.alignments) {
                let matched =
                    crate::match_components(model(&found.mean, metric), run.clone(), &matching);
                assert_eq!(matched.unwrap().sources().unwrap(), alignment.sources());
            }
        }
    }
}

proptest! {
    #![proptest_config(seeded(40))]

    #[test]
    fn small_totals_make_the_moves_that_a_product_does(
        count in 3..20usize,
        sign in prop::sample::select(&[Sign::Ignored, Sign::Kept]),
        threshold in prop::sample::select(&[None, Some(0.4)]),
    ) {
        let runs = copies(count, (11, 4), 2.0);
        let models: Vec<Components> = runs.iter().map(Into::into).collect();
        let matching = MatchOptions { sign, threshold, ..Default::default() };
        let options = ConsensusOptions { matching, ..Default::default() };
        let [expected, found] = [&[][..], &[SmallTotals]].map(|path| {
            let probe = Probe::forcing(path, &[SmallTotals]);
            let context = probe.context(Backend::selected().unwrap());
            let found: Consensus<Parts<f64>> = context.consensus_in_parts(&models, &options).unwrap();
            assert_eq!(probe.ran(SmallTotals), !path.is_empty());
            found
        });
        assert_close(&found.mean, &expected.mean);
        assert_close(&found.aligned.concat(), &expected.aligned.concat());
    }
}

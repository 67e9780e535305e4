//! The jobs as a user calls them: what they accept, what they return, and what they refuse.

use ndarray::{Array1, Array2, Array3, ArrayD, Axis, array, s};
use num_complex::Complex64;
use proptest::prelude::*;

use crate::runtime::context::Stage;
use crate::testing::{Generator, Input, Kind, Oracle, Probe, least_total, seeded};
use crate::*;

fn real_noise(generator: &mut Generator, rows: usize, columns: usize) -> Array2<f64> {
    generator.noise(rows, columns).mapv(|z| z.re)
}

fn real_stack(generator: &mut Generator, shape: (usize, usize, usize)) -> Array3<f64> {
    let values = real_noise(generator, shape.0 * shape.1, shape.2);
    Array3::from_shape_vec(shape, values.iter().copied().collect()).unwrap()
}

fn is_close<'a>(
    found: impl IntoIterator<Item = &'a f64>,
    expected: impl IntoIterator<Item = &'a f64>,
) -> bool {
    let (found, expected) = (Vec::from_iter(found), Vec::from_iter(expected));
    found.len() == expected.len() && found.iter().zip(expected).all(|(&x, y)| (x - y).abs() < 1e-12)
}

fn fault<T: std::fmt::Debug>(result: Result<T>) -> String {
    result.unwrap_err().to_string()
}

/// The columns of `b` in the order of a match, each with the phase and any norm of its partner.
fn aligned_by_definition(a: &Input, b: &Input, found: &Match, scale: Scale) -> Input {
    let norm = |set: &Input, at| set.column(at).mapv(|z| z.norm_sqr()).sum().sqrt();
    let mut aligned = Input::zeros((b.nrows(), a.ncols()));
    for pair in &found.pairs {
        let product = b.column(pair.b).mapv(|z| z.conj()).dot(&a.column(pair.a));
        let ratio = if scale == Scale::Kept { 1.0 } else { norm(a, pair.a) / norm(b, pair.b) };
        let factor = product / product.norm() * ratio;
        aligned.column_mut(pair.a).assign(&b.column(pair.b).mapv(|z| z * factor));
    }
    aligned.append(Axis(1), b.select(Axis(1), &found.unmatched.b).view()).unwrap();
    aligned
}

proptest! {
    #![proptest_config(seeded(40))]

    #[test]
    fn align_and_apply_follow_the_match(
        seed: u64,
        complex: bool,
        counts in (1..7usize, 1..7usize),
        threshold in prop::option::of(0.0..0.6),
        scale in prop::sample::select(&[Scale::ByCriterion, Scale::Kept]),
    ) {
        let (a, b) = Generator::new(seed, complex).pair(Kind::Unrelated, 9, counts);
        let matching = MatchOptions::default().with_threshold(threshold);
        let found = match_components(&a, &b, &matching).unwrap();
        let oracle = Oracle::new(std::slice::from_ref(&a), std::slice::from_ref(&b), Sign::Ignored);
        for pair in &found.pairs {
            prop_assert!((pair.correlation - oracle.correlations[[pair.a, pair.b]]).norm() < 1e-13);
            prop_assert!((pair.similarity - pair.correlation.norm()).abs() < 1e-13);
            prop_assert_eq!(pair.distance, None);
        }
        let are_close = |x: &Input, y: &Input| {
            x.dim() == y.dim() && x.iter().zip(y).all(|(x, y)| (x - y).norm() <= 1e-12 * y.norm())
        };

        let options = AlignOptions::default().with_matching(matching).with_scale(scale);
        let aligned: Input = align(&a, &b, &options).unwrap();
        prop_assert!(are_close(&aligned, &aligned_by_definition(&a, &b, &found, scale)));
        let applied = found.apply(&b, Flip::WithComponent).unwrap();
        prop_assert!(are_close(&applied, &aligned_by_definition(&a, &b, &found, Scale::Kept)));

        let numbers = Array1::from_iter((1..=counts.1).map(|number| number as f64));
        let expected = found.sources().unwrap().into_iter().map(|at| at.map_or(0.0, |at| numbers[at]));
        prop_assert_eq!(found.apply(&numbers, Flip::Never).unwrap(), Array1::from_iter(expected));
    }

    #[test]
    fn each_item_of_a_batch_is_the_single_call(
        seed: u64,
        count in 0..10usize,
        widths in (1..5usize, 1..5usize),
        threshold in prop::option::of(0.0..0.6),
    ) {
        let generator = &mut Generator::new(seed, false);
        let [a, b] = [widths.0, widths.1].map(|width| real_stack(generator, (count, 6, width)));
        let (metric, matching) = (Metric::Pearson, MatchOptions::default().with_threshold(threshold));
        let options = AlignOptions::default().with_matching(matching);
        let correlations = correlation_batch::<f64>(&a, &b, metric).unwrap();
        let aligned = align_batch::<f64>(&a, &b, metric, &options).unwrap();
        let applied = match_batch(&a, &b, metric, &matching).unwrap().apply(&b, Flip::WithComponent).unwrap();
        prop_assert_eq!(correlations.shape(), [count, widths.0, widths.1]);
        prop_assert_eq!(aligned.shape(), applied.shape());

        for item in 0..count {
            let values = b.index_axis(Axis(0), item);
            let [a, b] = [&a, &b].map(|set| Components::from(set.index_axis(Axis(0), item)).with_metric(metric));
            prop_assert!(is_close(correlations.index_axis(Axis(0), item), &correlation::<f64>(&a, &b).unwrap()));
            let one: Array2<f64> = align(&a, &b, &options).unwrap();
            prop_assert!(is_close(aligned.slice(s![item, .., ..one.ncols()]), &one));
            prop_assert!(aligned.slice(s![item, .., one.ncols()..]).iter().all(|&x| x == 0.0));
            let one = match_components(a, b, &matching).unwrap().apply(values, Flip::WithComponent).unwrap();
            prop_assert_eq!(applied.slice(s![item, .., ..one.ncols()]), one);
        }
    }

    #[test]
    fn costs_of_every_type_and_form_have_the_least_total(
        seed: u64,
        shape in (0..12usize, 0..6usize, 0..6usize),
        limit in prop::option::of(Just(20.5)),
    ) {
        let mut rng = fastrand::Rng::with_seed(seed);
        let stack = Array3::from_shape_simple_fn(shape, || rng.i32(0..50));
        let (floats, list) = (stack.mapv(f64::from), Vec::from_iter(stack.outer_iter()));
        let options = AssignmentOptions::default().with_limit(limit);
        let solutions = [
            linear_sum_assignment_batch(&stack, options),
            linear_sum_assignment_batch(&list, options),
            linear_sum_assignment_batch(floats.view(), options),
            linear_sum_assignment_batch(&stack.mapv(|cost| cost as f32), options),
            linear_sum_assignment_batch(&stack.mapv(|cost| cost as u32), options),
        ];
        for found in solutions.map(Result::unwrap) {
            prop_assert_eq!(found.len(), shape.0);
            for (pairs, costs) in found.iter().zip(floats.outer_iter()) {
                let wide = if shape.1 > shape.2 { costs.t() } else { costs };
                let left_out = (wide.nrows() - pairs.len()) as f64;
                let total = pairs.iter().map(|&pair| costs[pair]).sum::<f64>() + left_out * limit.unwrap_or(1e9);
                prop_assert_eq!(total, least_total(wide, limit.unwrap_or(f64::INFINITY)));
            }
        }
    }
}

#[test]
fn a_stack_of_floats_is_solved_in_lanes() {
    let stack = real_stack(&mut Generator::new(0, false), (16, 4, 4));
    let probe = Probe::default();
    let context = probe.context(Backend::selected().unwrap());
    context.linear_sum_assignment_batch(&stack, Goal::Minimize).unwrap();
    assert!(probe.ran(Stage::Across));
}

#[test]
fn sparse_costs_may_be_of_any_type_and_large_integers_are_exact() {
    fn solve<T: Cost>(cheap: T, dear: T) -> Vec<(usize, usize)> {
        let entries = &[(0, 0, dear), (0, 1, cheap), (0, 2, dear)];
        let matrix = Sparse { shape: (1, 3), entries, absent: Absent::Forbidden };
        sparse_assignment(matrix, Goal::Minimize).unwrap()
    }
    for pairs in [solve(1f32, 2.0), solve(-2, -1), solve(1u32, 2), solve(u64::MAX - 1, u64::MAX)] {
        assert_eq!(pairs, [(0, 1)]);
    }
}

#[test]
fn pairwise_holds_the_single_calls_for_runs_of_any_rank() {
    let generator = &mut Generator::new(0, false);
    let runs = [3, 4, 2, 4].map(|rank| real_noise(generator, 7, rank));
    let matching = MatchOptions::default().with_sign(Sign::Kept);
    let by_score = PairwiseOptions::default().with_measure(Pairwise::Score).with_matching(matching);
    let indices = Array2::from_shape_fn((4, 4), |(a, b)| corr_index(&runs[a], &runs[b]).unwrap());
    let scores = Array2::from_shape_fn((4, 4), |(a, b)| {
        match_components(&runs[a], &runs[b], &matching).unwrap().score
    });
    assert!(is_close(&pairwise(&runs, &PairwiseOptions::default()).unwrap(), &indices));
    assert!(is_close(&pairwise(&runs, &by_score).unwrap(), &scores));
    assert_eq!(pairwise(&runs[..0], &by_score).unwrap().dim(), (0, 0));

    let by_distance = MatchOptions::default().with_criterion(Criterion::Distance);
    let index_by_distance = PairwiseOptions::default().with_matching(by_distance);
    assert!(fault(pairwise(&runs, &index_by_distance)).contains("needs Pairwise::Score"));
}

#[test]
fn a_consensus_applies_to_each_run_what_it_did_to_that_run() {
    let generator = &mut Generator::new(0, false);
    let stack = real_stack(generator, (5, 8, 3));
    let unscaled = ConsensusOptions::default().with_scale(Scale::Kept);
    let of_mixed_ranks = [2, 3, 3, 1].map(|rank| real_noise(generator, 8, rank));
    for (runs, options) in [
        (Vec::from_iter(of_mixed_ranks.iter().map(|run| run.view())), unscaled.clone()),
        (Vec::from_iter(stack.outer_iter()), unscaled.with_rotation(Rotation::Orthogonal)),
    ] {
        let found: Consensus = consensus(&runs, &options).unwrap();
        for (at, run) in runs.iter().enumerate() {
            assert!(is_close(
                &found.apply(at, run, Flip::WithComponent).unwrap(),
                &found.aligned[at]
            ));
            assert_eq!(found.partners.row(at).iter().flatten().count(), run.ncols());
            let imaginary = run.mapv(|x| Complex64::new(0.0, x));
            let applied = found.apply(at, &imaginary, Flip::WithComponent).unwrap();
            assert!(is_close(&applied.mapv(|z| z.im), &found.aligned[at]));
        }
        assert!(fault(found.apply(9, &array![1.0], Flip::Never)).contains("run 9 is not among"));
        let too_many = Array1::<f64>::ones(4);
        assert!(fault(found.apply(1, &too_many, Flip::WithComponent)).contains("the 3 components"));
        assert_eq!(found.apply(1, &runs[1], Flip::Never).is_err(), options.rotation.is_some());
    }
}

#[test]
fn an_interval_counts_only_the_runs_that_have_a_component() {
    let runs =
        [array![[1.0, 0.0], [0.0, 5.0]], array![[0.0, -3.0], [7.0, 0.0]], array![[2.0], [0.0]]];
    let options =
        ConsensusOptions::default().with_scale(Scale::Kept).with_reference(Reference::Run(0));
    let found: Consensus = consensus(&runs, &options).unwrap();
    let whole = found.interval(1.0).unwrap();
    assert_eq!((whole.low, whole.high), (runs[0].clone(), array![[3.0, 0.0], [0.0, 7.0]]));
    assert!(fault(found.interval(f64::NAN)).contains("from 0 to 1"));
}

#[test]
fn cp_models_come_back_as_models_that_can_be_passed_on() {
    let generator = &mut Generator::new(0, false);
    let (shared, weights) = (real_noise(generator, 6, 2), array![2.0, -3.0]);
    let of_subjects = [4, 5].map(|length| real_noise(generator, length, 2));
    let runs = [
        Components::cp([&shared, &of_subjects[0]]).weighted(&weights).skipping(1),
        Components::cp([&shared, &of_subjects[1]]).skipping(1),
    ];
    let found: Consensus<OwnedCp<f64>> = consensus(&runs, &ConsensusOptions::default()).unwrap();
    let tracks = track(&runs, &MatchOptions::default()).unwrap();
    let steps: Vec<OwnedCp<f64>> = tracks.aligned(&runs, TrackColumns::All).unwrap();
    for models in [&found.aligned, &steps] {
        assert!(models.iter().map(|model| model.weights.is_some()).eq([true, false]));
        for (model, run) in models.iter().zip(&runs) {
            assert_eq!(model.factors.len(), 2);
            assert!(corr_index(Components::from(model).skipping(1), run).unwrap() < 1e-28);
        }
    }
    // The skipped mode differs in length, so this fails unless the consensus remembers it.
    assert_eq!(found.interval(0.9).unwrap().low.factors.len(), 2);
}

#[test]
fn a_type_that_cannot_hold_the_result_is_refused() {
    let (dense, values, options) = (array![[2.0]], array![2.0], AlignOptions::default());
    let sparse = CscMatrix::new(1, &[0, 1], &[0], &values).unwrap();
    let (model, complex) = (Components::cp([&dense]), array![[Complex64::I]]);
    assert!(fault(align::<Array2<f64>>(&dense, sparse, &options)).contains("an OwnedCsc"));
    assert!(fault(align::<OwnedCsc<f64>>(sparse, &dense, &options)).contains("an Array2"));
    assert!(fault(align::<OwnedMatrix<f64>>(&model, &model, &options)).contains("an OwnedCp"));
    let mixed = [Components::from(&dense), sparse.into()];
    assert!(fault(consensus::<Array2<f64>>(&mixed, &Default::default())).contains("run 1"));
    consensus::<OwnedMatrix<f64>>(&mixed, &Default::default()).unwrap();
    assert_eq!(
        fault(consensus::<Array2<f64>>(&mixed[..0], &Default::default())),
        "there are no runs"
    );

    let (real_items, complex_items) = (Array3::<f64>::ones((1, 1, 1)), array![[[Complex64::I]]]);
    let found = match_components(&complex, &dense, &MatchOptions::default()).unwrap();
    for message in [
        fault(align::<Array2<f64>>(&complex, &dense, &options)),
        fault(align::<Array2<f64>>(&dense, &complex, &options)),
        fault(align_batch::<f64>(&complex_items, &real_items, Metric::Cosine, &options)),
        fault(found.apply(&dense, Flip::WithComponent)),
    ] {
        assert_eq!(message, "complex input needs a complex result");
    }
    assert_eq!(found.apply(&dense, Flip::Never).unwrap(), dense);
}

#[test]
fn values_of_any_shape_are_applied_along_their_last_axis_or_refused() {
    let (a, b) = (Array2::<f64>::eye(2), array![[0.0, -2.0], [4.0, 0.0]]);
    let found = match_components(&a, &b, &MatchOptions::default()).unwrap();
    let values = real_stack(&mut Generator::new(0, false), (2, 3, 4)).reversed_axes();
    assert_eq!(found.apply(&values, Flip::Never).unwrap(), values.slice(s![.., .., ..;-1]));
    assert_eq!(found.apply(&Array2::<f64>::zeros((0, 2)), Flip::Never).unwrap().dim(), (0, 2));
    for shape in [&[][..], &[3], &[2, 1]] {
        assert!(
            fault(found.apply(&ArrayD::<f64>::zeros(shape), Flip::Never)).contains("last axis")
        );
    }

    let found = match_batch(&values, &values, Metric::Cosine, &MatchOptions::default()).unwrap();
    assert_eq!(
        found.apply(&Array3::<f64>::zeros((4, 0, 2)), Flip::Never).unwrap().dim(),
        (4, 0, 2)
    );
    for shape in [&[4, 2][..], &[3, 1, 2], &[4, 1, 3], &[4, 1, 1, 2]] {
        assert!(found.apply(&ArrayD::<f64>::zeros(shape), Flip::Never).is_err());
    }
}

#[test]
fn a_rotation_is_that_of_procrustes_and_refuses_what_it_would_ignore() {
    let generator = &mut Generator::new(0, false);
    let [a, b] = [0, 1].map(|_| real_stack(generator, (3, 7, 4)));
    let options = AlignOptions::default().with_rotation(Rotation::Orthogonal);
    let all = align_batch::<f64>(&a, &b, Metric::Cosine, &options).unwrap();
    for ((a, b), of_batch) in a.outer_iter().zip(b.outer_iter()).zip(all.outer_iter()) {
        let expected = b.dot(&orthogonal_procrustes(a, b).unwrap());
        assert!(is_close(&align::<Array2<f64>>(a, b, &options).unwrap(), &expected));
        assert!(is_close(of_batch, &expected));
    }

    let shorter = a.slice(s![.., ..6, ..]);
    assert!(
        fault(align_batch::<f64>(shorter, &b, Metric::Cosine, &options)).contains("row counts")
    );
    assert!(fault(align_batch::<f64>(&a, &b, Metric::Pearson, &options)).contains("centre"));
    let with_threshold = options.with_matching(MatchOptions::default().with_threshold(0.5));
    assert!(
        fault(align_batch::<f64>(&a, &b, Metric::Cosine, &with_threshold)).contains("no pairs")
    );
}

#[test]
fn options_and_results_can_be_printed_and_cross_threads() {
    fn is_shareable<T: Clone + std::fmt::Debug + Send + Sync>() {}
    is_shareable::<(MatchOptions, AlignOptions, ChanceOptions, ConsensusOptions, PairwiseOptions)>(
    );
    is_shareable::<(NeighborOptions, ResidualOptions, AssignmentOptions, Context, Components)>();
    is_shareable::<(Match, Matches, Nearest, Chance, Consensus, Tracks, ChunkedCorrelation, Error)>(
    );

    let solver = |_: ndarray::ArrayView2<f64>| Ok(Vec::new());
    let printed = format!("{:?}", MatchOptions::default().with_threshold(0.5).with_solver(&solver));
    assert!(printed.contains("threshold: Some(0.5)") && printed.contains("solver: Some(..)"));
}

//! Every form of input reaches the same search.

use super::*;

#[test]
fn every_layout_and_element_type_is_read_alike() {
    for (length, counts) in [(3, (2, 5)), (37, (19, 11)), (300, (9, 17))] {
        let round = |x: Complex64| Complex64::new((x.re as f32).into(), (x.im as f32).into());
        let a = Generator::new(1, false).noise(length, counts.0).mapv(round);
        let b = Generator::new(2, true).noise(length, counts.1).mapv(round);
        macro_rules! layouts {
            ($input:expr, $convert:expr) => {{
                let (rows, columns) = $input.dim();
                let converted = $input.mapv($convert);
                let mut wide = Array2::zeros((rows, 2 * columns + 1));
                let mut tall = Array2::zeros((rows + 1, columns).f());
                let (mut strided, mut fortran) = (wide.clone(), Array2::zeros((rows, columns).f()));
                wide.slice_mut(s![.., ..columns]).assign(&converted);
                tall.slice_mut(s![1.., ..]).assign(&converted);
                strided.slice_mut(s![..;-1, 1..;2]).assign(&converted);
                fortran.assign(&converted);
                [
                    wide.slice_move(s![.., ..columns]),
                    tall.slice_move(s![1.., ..]),
                    strided.slice_move(s![..;-1, 1..;2]),
                    fortran,
                    converted,
                ]
            }};
        }
        let (single, double) = (layouts!(a, |x| x.re as f32), layouts!(a, |x| x.re));
        let complex_single = layouts!(b, |x| Complex32::new(x.re as f32, x.im as f32));
        let complex_double = layouts!(b, |x| x);
        let reals: Vec<Matrix> =
            single.iter().map(Into::into).chain(double.iter().map(Into::into)).collect();
        let complexes: Vec<Matrix> = complex_single
            .iter()
            .map(Into::into)
            .chain(complex_double.iter().map(Into::into))
            .collect();
        for (x, left) in [(&a, &reals), (&b, &complexes)] {
            for (y, right) in [(&a, &reals), (&b, &complexes)] {
                let oracle =
                    Oracle::new(std::slice::from_ref(x), std::slice::from_ref(y), Sign::Ignored);
                for backend in Backend::available() {
                    for (&left, &right) in left.iter().zip(right.iter().cycle().skip(3)) {
                        for path in &PATHS[..3] {
                            check(
                                probe(path).context(backend),
                                &left.into(),
                                &right.into(),
                                Sign::Ignored,
                                &oracle,
                            );
                        }
                    }
                }
            }
        }
    }
}

#[test]
fn batches_agree_with_their_items() {
    for (length, widths, is_across) in [(8, (4, 4), true), (3, (1, 7), true), (70, (9, 11), false)]
    {
        let mut generator = Generator::new(3, false);
        let mut stack = |width| {
            let values = generator.noise(2 * 13 * length, width).mapv(|x| x.re);
            values.into_shape_with_order(vec![2, 13, length, width]).unwrap()
        };
        let (mut a, mut b) = (stack(widths.0), stack(widths.1));
        // Three items that need more care than the lanes give.
        b.slice_mut(s![0, 3, .., 0]).fill(0.0);
        a.slice_mut(s![1, 5, .., 0]).mapv_inplace(|x| x * 1e200);
        b.slice_mut(s![1, 12, .., 1]).assign(&a.slice(s![1, 12, .., 0]));
        for backend in Backend::available() {
            for a in [a.view(), a.slice(s![.., .., ..;-1, ..]).into_dyn()] {
                let probe = Probe::default();
                let context = probe.context(backend);
                let indices = context.corr_index_batch(a.view(), &b, Metric::Cosine).unwrap();
                assert_eq!(probe.ran(Across), is_across);
                for (i, j) in ndarray::indices((2, 13)) {
                    let item =
                        context.corr_index(a.slice(s![i, j, .., ..]), b.slice(s![i, j, .., ..]));
                    assert!((indices[[i, j]] - item.unwrap()).abs() < 1e-15);
                }
            }
        }
    }
}

#[test]
fn centred_and_ranked_columns_take_the_fast_paths() {
    let (a, b) = Generator::new(5, false).pair(Kind::SmallIntegers, 45, (70, 50));
    let ranks = |x: &Input| {
        let below = |(i, j): (usize, usize)| {
            x.column(j)
                .iter()
                .map(|y| (x[[i, j]].re.total_cmp(&y.re) as i8 * i8::from(x[[i, j]] != *y)) as f64)
                .sum::<f64>()
        };
        Array2::from_shape_fn(x.dim(), |at| Complex64::from(below(at)))
    };
    let centred = |x: &Input| x - x.sum_axis(ndarray::Axis(0)).mapv(|sum| sum / 45.0);
    for (metric, x, y) in
        [(Metric::Pearson, centred(&a), centred(&b)), (Metric::Spearman, ranks(&a), ranks(&b))]
    {
        let oracle = Oracle::new(&[x], &[y], Sign::Ignored);
        let reals = [&a, &b].map(|x| x.mapv(|z| z.re as f32 + 1e6));
        let [a, b] = reals.each_ref().map(|x| Components::from(x).with_metric(metric));
        // Ranks depend on a whole column, so they cannot be found in the product's one read.
        let exact = if metric == Metric::Pearson { InPlace } else { Packed };
        for (backend, stage) in
            Backend::available().flat_map(|backend| [(backend, exact), (backend, Int8)])
        {
            let probe = probe(&[stage]);
            check(probe.context(backend), &a, &b, Sign::Ignored, &oracle);
            assert!(probe.ran(stage));
        }
    }
}

#[test]
fn packed_runs_agree_with_single_calls() {
    for (kind, complex) in Kind::ALL.into_iter().zip([false, true].into_iter().cycle()) {
        let (a, b) = Generator::new(1, complex).pair(kind, 21, (19, 7));
        let (c, d) = Generator::new(2, false).pair(kind, 21, (3, 200));
        let runs = [a, b, c, d].map(|run| Owned::all(&[run]));
        let runs = runs.each_ref().map(|run| Owned::components(run));
        let pairs: Vec<_> = ndarray::indices((4, 4)).into_iter().collect();
        for backend in Backend::available() {
            let probe = Probe::default();
            let context = probe.context(backend);
            for (&(i, j), index) in
                pairs.iter().zip(context.measure_pairs(&runs, &pairs, &Default::default()).unwrap())
            {
                let expected = context.corr_index(runs[i].clone(), runs[j].clone()).unwrap();
                assert!((index - expected).abs() <= Oracle::tolerance(expected), "{kind:?}");
            }
            assert!(probe.ran(PackedRuns));

            let probe = Probe::default();
            let context = probe.context(backend);
            let options = crate::PairwiseOptions::default().with_measure(crate::Pairwise::Score);
            let scores = context.measure_pairs(&runs, &pairs, &options).unwrap();
            for (&(i, j), score) in pairs.iter().zip(scores) {
                let found =
                    context.match_components(runs[i].clone(), runs[j].clone(), &Default::default());
                assert!((score - found.unwrap().score).abs() < 1e-14, "{kind:?}");
            }
            assert!(probe.ran(PackedRuns));
        }
    }
}

//! Which path a search takes when none is forced.

use super::*;

#[test]
fn each_shortcut_runs_unasked_on_the_input_that_needs_it() {
    let mut generator = Generator::new(0, false);
    let one_hot = Input::from_shape_fn((400, 300), |(i, j)| f64::from(i == j * 7 % 400).into());
    let cases = [
        (generator.pair(Kind::Unrelated, 150, (100, 100)), Halves, Some(Packed)),
        ((one_hot.clone(), one_hot), Sparse, Some(Packed)),
        (generator.pair(Kind::NoisyCopy, 9000, (3, 4)), InPlace, Some(Packed)),
        (generator.pair(Kind::LastDigits, 50, (300, 300)), NearDuplicates, None),
        (generator.pair(Kind::Collapsed, 20, (100, 100)), Clusters, None),
        (generator.pair(Kind::Collinear, 50, (100, 100)), Resolution, None),
        (generator.pair(Kind::Collinear, 24, (40, 30_000)), Int16, None),
    ];
    for ((a, b), stage, avoided) in cases {
        let (a, b, probe) = ([a], [b], Probe::default());
        let oracle = Oracle::new(&a, &b, Sign::Ignored);
        let (a, b) = (Owned::all(&a), Owned::all(&b));
        let context = probe.context(Backend::selected().unwrap());
        check(context, &Owned::components(&a), &Owned::components(&b), Sign::Ignored, &oracle);
        assert!(probe.ran(stage) && !avoided.is_some_and(|stage| probe.ran(stage)), "{stage:?}");
    }
}

#[test]
fn a_few_hundred_columns_are_screened_for_best_partners_alone() {
    let (a, b) = pair(Kind::NoisyCopy, 220, (220, 220), false);
    let (a, b) = (Owned::all(&a), Owned::all(&b));
    let (a, b) = (Owned::components(&a), Owned::components(&b));
    for backend in Backend::available() {
        let (for_index, for_anything) = (Probe::default(), Probe::default());
        for_index.context(backend).corr_index(a.clone(), b.clone()).unwrap();
        Comparison::new(for_anything.context(backend), &a, &b, Zeros::Dead).unwrap();
        let is_fast = backend.rates().int16 >= 3.0 * backend.rates().float64;
        assert!(for_index.ran(InPlace) != is_fast && for_anything.ran(InPlace), "{backend:?}");
    }
}

#[test]
fn seven_bits_run_unasked_only_where_they_are_fast_and_partners_stand_out() {
    let backend = Backend::selected().unwrap();
    let is_fast = backend.suits_winograd();
    for (kind, suits) in [(Kind::NoisyCopy, true), (Kind::Unrelated, false)] {
        let (a, b) = pair(kind, 512, (5000, 5000), false);
        let (a, b, probe) = (Owned::all(&a), Owned::all(&b), Probe::default());
        probe.context(backend).corr_index(Owned::components(&a), Owned::components(&b)).unwrap();
        assert_eq!(probe.ran(Int7), is_fast && suits, "{kind:?}");
    }
}

#[test]
fn seven_bits_give_way_to_eight_where_a_sample_has_many_candidates() {
    let backend = Backend::selected().unwrap();
    let (a, b) = pair(Kind::Unrelated, 512, (5000, 5000), false);
    let (a, b) = (Owned::all(&a), Owned::all(&b));
    let [unasked, exact] = [Probe::default(), probe(&[])];
    let [found, expected] = [&unasked, &exact].map(|probe| {
        let context = probe.context(backend);
        context.corr_index(Owned::components(&a), Owned::components(&b)).unwrap()
    });
    assert!((found - expected).abs() < 1e-15 && exact.ran(Packed));
    assert!(unasked.ran(Int8) || !backend.suits_winograd());
}

#[test]
fn large_input_is_screened_unasked_where_bytes_are_fast() {
    let (a, b) = pair(Kind::NoisyCopy, 256, (1500, 1500), false);
    let (a, b) = (Owned::all(&a), Owned::all(&b));
    for backend in Backend::available() {
        let probe = Probe::default();
        probe.context(backend).corr_index(Owned::components(&a), Owned::components(&b)).unwrap();
        let is_fast = backend.rates().int8 > 1.5 * backend.rates().float64;
        let is_screened = probe.ran(Int7) || probe.ran(Int8) || probe.ran(Int16);
        assert_eq!((is_screened, probe.ran(Packed)), (is_fast, !is_fast), "{backend:?}");
    }
}

#[test]
fn close_copies_of_a_thousand_columns_stop_at_a_prefix_in_bytes() {
    let backend = Backend::selected().unwrap();
    let mut generator = Generator::new(0, false);
    let a = generator.noise(768, 1024);
    let (b, a) = (Owned::all(&[generator.copies(&a, 1024, 0.1)]), Owned::all(&[a]));
    let probe = Probe::default();
    probe.context(backend).corr_index(Owned::components(&a), Owned::components(&b)).unwrap();
    let is_fast = backend.rates().int8 > 1.5 * backend.rates().float64.max(backend.rates().int16);
    assert!(!is_fast || probe.ran(Int8) && probe.ran(Prefix), "{backend:?}");
}

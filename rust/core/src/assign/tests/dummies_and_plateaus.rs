//! Steps 3 and 5: lines of one value, and costs of which most have one value.

use super::*;

#[test]
fn dummy_rows_and_columns_are_set_aside() {
    let real = costs(0, 1, (140, 200));
    let least = certified(Context::new().unwrap(), &real).0;
    let mut padded = Array2::from_elem((200, 200), 1e30);
    padded.slice_mut(ndarray::s![..140, ..]).assign(&real);
    for (costs, is_transposed) in
        [(padded.clone(), false), (padded.t().as_standard_layout().into_owned(), true)]
    {
        let probe = Probe::default();
        let pairs = probe
            .context(Backend::selected().unwrap())
            .linear_sum_assignment(costs.view(), Goal::Minimize)
            .unwrap();
        total(costs.view(), &pairs);
        let pairs = pairs.into_iter().map(|(i, j)| if is_transposed { (j, i) } else { (i, j) });
        assert!((pairs.filter_map(|pair| real.get(pair)).sum::<f64>() - least).abs() < 1e-14);
        assert!(probe.ran(Dummies) && !probe.ran(Refined));
    }
}

#[test]
fn dummies_are_set_aside_under_any_limit() {
    let mut padded = costs(0, 1, (150, 150));
    padded.slice_mut(ndarray::s![..25, ..]).fill(0.4);
    padded.slice_mut(ndarray::s![25..50, ..]).fill(1e5);
    for costs in [padded.clone(), padded.t().as_standard_layout().into_owned()] {
        for limit in [0.3, 0.4, 0.7, 1e5, 2e5] {
            assert!(solves_under_limit(&costs, limit).ran(Dummies), "{limit}");
        }
    }
}

#[test]
fn a_huge_plateau_needs_no_refining() {
    for size in [30, 300] {
        let gated =
            |outside| costs(3, 1, (size, size)).mapv(|d| if d < 0.05 { d } else { outside });
        let (probe, modest) = (Probe::default(), gated(100.0));
        let pairs = probe
            .context(Backend::selected().unwrap())
            .linear_sum_assignment(gated(1e30).view(), Goal::Minimize);
        let (least, rounding) = certified(Context::new().unwrap(), &modest);
        assert!(total(modest.view(), &pairs.unwrap()).0 - least <= rounding);
        assert!(probe.ran(if size == 30 { Tiny } else { Plateau }) && !probe.ran(Refined));
    }
}

#[test]
fn a_leftover_row_is_offered_other_columns_when_one_is_above_the_plateau() {
    let mut choices = [Edge::NONE, Edge { column: 1, cost: 0.0 }, Edge::NONE, Edge::NONE];
    let cost = |&(row, column): &(usize, usize)| (row != column && row != 3).then_some(1.0);
    pair_leftovers(&mut choices, 5, |pairs| Ok(pairs.iter().map(cost).collect())).unwrap();
    assert_eq!(choices.map(|edge| edge.is_some()), [true, true, true, false]);
    let [first, kept, third, _] = choices.map(|edge| edge.column);
    assert!(kept == 1 && ![0, 1, third].contains(&first) && ![1, 2].contains(&third));
}

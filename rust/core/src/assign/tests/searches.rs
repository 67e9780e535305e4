//! Steps 7 and 8: the choice of a start, and the searches from it.

use std::sync::atomic::{AtomicUsize, Ordering};

use super::*;
use crate::assign::costs::{Minima, SolverRates};

#[test]
fn each_stage_runs_unasked_on_the_costs_that_need_it() {
    let cases: [(usize, _, &[Stage], &[Stage]); 8] = [
        (0, (70, 70), &[RowBids], &[Lists, Plateau, Tied, SampledPrices]),
        (0, (600, 600), &[Lists], &[Restart, DenseScan, SampledPrices]),
        (1, (600, 600), &[Tied, Lists], &[Plateau]),
        (2, (400, 400), &[Crowded, SampledPrices, DenseScan], &[Lists]),
        (3, (2000, 2000), &[Lists, Rescan, SampledPrices], &[Crowded]),
        (14, (600, 600), &[Plateau, Lists], &[DenseScan, Tied]),
        (15, (600, 600), &[Plateau], &[]),
        (16, (400, 600), &[Crowded, SampledPrices, Padded], &[]),
    ];
    for (kind, shape, ran, not_run) in cases {
        let probe = Probe::default();
        certified(probe.context(Backend::selected().unwrap()), &costs(kind, 1, shape));
        assert!(ran.iter().all(|&stage| probe.ran(stage)), "kind {kind}");
        assert!(!not_run.iter().any(|&stage| probe.ran(stage)), "kind {kind}");
    }
}

#[test]
fn a_few_rivals_need_neither_lists_nor_a_copy() {
    for shape in [(600, 600), (600, 700)] {
        for given in &layouts(&with_few_rivals(shape))[..2] {
            let probe = Probe::default();
            let context = probe.context(Backend::selected().unwrap());
            let pairs = context.linear_sum_assignment(given.view(), Goal::Minimize).unwrap();
            assert!(pairs.into_iter().eq((0..600).map(|at| (at, at))));
            assert!(probe.ran(ShortSearches) && !probe.ran(Lists) && !probe.ran(Copied));
        }
    }
}

#[test]
fn a_long_search_goes_on_over_lists() {
    // The last row wants the first column, and every other row must move along to make room.
    let mut costs = costs(0, 1, (600, 601)) + 10.0;
    for row in 0..599 {
        (costs[[row, row]], costs[[row, row + 1]]) = (0.0, 1e-3);
    }
    costs[[599, 0]] = 0.0;
    let probe = Probe::default();
    let (total, _) = certified(probe.context(Backend::selected().unwrap()), &costs);
    assert!((total - 0.599).abs() < 1e-12 && probe.ran(ShortSearches) && probe.ran(Lists));
}

/// Counts the rows that are read.
struct Counted<'a> {
    table: Table<'a>,
    reads: AtomicUsize,
}

impl Costs for Counted<'_> {
    type Value = f64;

    fn shape(&self) -> (usize, usize) {
        self.table.shape()
    }

    fn rates(&self) -> SolverRates {
        self.table.rates()
    }

    fn minima(&self) -> &Minima {
        self.table.minima()
    }

    fn entry(&self, context: Context, row: usize, column: usize) -> f64 {
        self.table.entry(context, row, column)
    }

    fn row<'r>(
        &'r self,
        context: Context,
        row: usize,
        buffer: &'r mut Vec<f64>,
    ) -> Result<Row<'r>> {
        self.reads.fetch_add(1, Ordering::Relaxed);
        self.table.row(context, row, buffer)
    }
}

#[test]
fn sorted_rows_do_not_make_the_searches_long() {
    let (side, context) = (400, Context::new().unwrap());
    let hilbert = Array2::from_shape_fn((side, side), |(i, j)| 1.0 / (1 + i + j) as f64);
    let table = Table::new(context, hilbert.view(), 1.0, false).unwrap();
    let counted = Counted { table, reads: AtomicUsize::new(0) };
    let solution = solve(context, &counted, Method::Optimal, f64::INFINITY).unwrap();
    assert!(solution.choices.iter().map(|edge| edge.column).eq((0..side).rev()));
    // In their own order, the rows take about half of `side` reads each.
    assert!(counted.reads.into_inner() < 25 * side);
}

//! Costs that another thread spoils after they have been checked.

use std::ops::Range;
use std::sync::atomic::{AtomicUsize, Ordering};

use ndarray::Array2;
use proptest::prelude::*;

use super::{KINDS, PATHS, costs, probe};
use crate::assign::costs::{Costs, Minima, Row, SolverRates};
use crate::assign::{Method, Table, solve, solve_floats};
use crate::error::{Error, Result};
use crate::kernel::simd::Backend;
use crate::runtime::context::Context;
use crate::testing::{GREEDY_METHODS, seeded};

/// Far more than any solver needs for these sizes, so a hang fails instead of running for ever.
const MOST_READS: usize = 1_000_000;

struct Changing<'a> {
    checked: &'a Table<'a>,
    spoilt: &'a Array2<f64>,
    /// The reads, by their numbers, that see the `spoilt` costs.
    spoilt_reads: Range<usize>,
    reads: AtomicUsize,
}

impl Costs for Changing<'_> {
    type Value = f64;

    fn shape(&self) -> (usize, usize) {
        self.checked.shape()
    }

    fn rates(&self) -> SolverRates {
        self.checked.rates()
    }

    fn minima(&self) -> &Minima {
        self.checked.minima()
    }

    fn entry(&self, context: Context, row: usize, column: usize) -> f64 {
        self.row(context, row, &mut Vec::new()).unwrap().edge(column).cost
    }

    fn row<'r>(
        &'r self,
        context: Context,
        row: usize,
        buffer: &'r mut Vec<f64>,
    ) -> Result<Row<'r>> {
        let read = self.reads.fetch_add(1, Ordering::Relaxed);
        assert!(read < MOST_READS, "the solver does not end");
        let checked = self.checked.row(context, row, buffer)?;
        if !self.spoilt_reads.contains(&read) {
            return Ok(checked);
        }
        Ok(Row { values: self.spoilt.row(row).to_slice().unwrap(), ..checked })
    }
}

proptest! {
    #![proptest_config(seeded(300))]

    #[test]
    fn every_path_ends_with_pairs_or_an_ordinary_error(
        seed: u64,
        kind in 0..KINDS,
        rows in 2..40usize,
        spare_columns in prop::sample::select(&[0, 0, 1, 30]),
        share in prop::sample::select(&[0.01, 0.2, 1.0]),
        value in prop::sample::select(&[f64::NAN, -f64::NAN, f64::INFINITY, f64::NEG_INFINITY]),
        first_read in 0..200usize,
        duration in prop::sample::select(&[1, 30, MOST_READS]),
        limit in prop::option::weighted(0.2, 0.0..1.0),
    ) {
        let clean = costs(kind, seed, (rows, rows + spare_columns));
        let mut rng = fastrand::Rng::with_seed(seed);
        let spoilt = clean.mapv(|cost| if rng.f64() < share { value } else { cost });
        for (backend, path) in Backend::available().flat_map(|one| PATHS.map(|path| (one, path))) {
            let probe = probe(path);
            let context = probe.context(backend);
            let checked = &Table::new(context, clean.view(), 1.0, false).unwrap();
            let exit = checked.exit(limit);
            let changing = || Changing {
                checked,
                spoilt: &spoilt,
                spoilt_reads: first_read..first_read + duration,
                reads: AtomicUsize::new(0),
            };
            let mut outcomes = vec![solve_floats(context, &changing(), exit, checked.smallest())];
            if path.len() <= 1 {
                for method in GREEDY_METHODS.into_iter().chain([Method::Auction]) {
                    outcomes.push(solve(context, &changing(), method, exit));
                }
            }
            for outcome in outcomes {
                match outcome {
                    Ok(solution) => {
                        let pairs = solution.pairs(false).unwrap();
                        prop_assert!(pairs.iter().all(|&pair| clean.get(pair).is_some()));
                    }
                    Err(error) => prop_assert!(matches!(error, Error::InputChanged | Error::Infeasible)),
                }
            }
        }
    }
}

//! The jobs on a given matrix of gains. Each side gets it in its own type, made beforehand.

use corrindex::ndarray::Array2;
use corrindex::{Absent, Context, Goal, Method, Sparse};
use fastrand::Rng;
use pathfinding::kuhn_munkres::kuhn_munkres;

use crate::baseline::{PATHFINDING, integer_gains};
use crate::data::{noise, shuffled_order};
use crate::table::Table;

const ENTRIES_PER_ROW: usize = 5;

pub fn run(table: &mut Table) {
    for count in [10, 1000] {
        dense(table, count);
        sparse(table, count);
    }
}

pub fn columns_of(pairs: Vec<(usize, usize)>) -> Vec<usize> {
    pairs.into_iter().map(|(_, column)| column).collect()
}

fn dense(table: &mut Table, count: usize) {
    let gains = &noise(&mut Rng::with_seed(0), (count, count));
    let (integers, size) = (&integer_gains(gains), &format!("{count} x {count}"));

    let job =
        |context: Context| context.linear_sum_assignment(gains, Goal::Maximize).map(columns_of);
    table.compare(("linear_sum_assignment", size), job, PATHFINDING, || kuhn_munkres(integers).1);

    let job = |context: Context| context.assign(gains, Method::GreedyGlobal).map(columns_of);
    table.compare(("assign, greedily", size), job, "the standard sort", || best_pair_first(gains));
}

/// Each row's partner, when the best remaining pair is always taken.
fn best_pair_first(gains: &Array2<f64>) -> Vec<usize> {
    let mut pairs = Vec::from_iter(gains.indexed_iter().map(|(pair, &gain)| (gain, pair)));
    pairs.sort_unstable_by(|one, other| other.0.total_cmp(&one.0));
    let (mut partners, mut is_taken) = (vec![None; gains.nrows()], vec![false; gains.ncols()]);
    for (_, (row, column)) in pairs {
        if partners[row].is_none() && !is_taken[column] {
            partners[row] = Some(column);
            is_taken[column] = true;
        }
    }
    partners.into_iter().flatten().collect()
}

/// `pathfinding` has no solver for sparse matrices, so there an absent pair has a ruinous gain.
fn sparse(table: &mut Table, count: usize) {
    let rng = &mut Rng::with_seed(0);
    let mut entries = Vec::new();
    for row in 0..count {
        // The diagonal ensures that there is a full matching.
        let others = shuffled_order(rng, count).into_iter().filter(|&column| column != row);
        let columns = others.take(ENTRIES_PER_ROW - 1).chain([row]);
        entries.extend(columns.map(|column| (row, column, rng.f64())));
    }
    let mut gains = Array2::from_elem((count, count), -(count as f64));
    entries.iter().for_each(|&(row, column, gain)| gains[[row, column]] = gain);
    let integers = &integer_gains(&gains);

    let matrix = Sparse { shape: (count, count), entries: &entries, absent: Absent::Forbidden };
    let job = |context: Context| context.sparse_assignment(matrix, Goal::Maximize).map(columns_of);
    let size = &format!("{count} rows of {ENTRIES_PER_ROW}");
    table.compare(("sparse_assignment", size), job, "pathfinding, dense", || {
        kuhn_munkres(integers).1
    });
}

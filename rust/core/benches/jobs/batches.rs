//! The jobs on stacks of small matrices. Each baseline is a loop over the items.

use corrindex::ndarray::Array2;
use corrindex::{AlignOptions, Context, Goal, MatchOptions, Method, Metric, MixingIndex};
use fastrand::Rng;
use pathfinding::kuhn_munkres::kuhn_munkres;

use crate::assignment::columns_of;
use crate::baseline::{self, BOTH, NDARRAY, PATHFINDING, cosines, integer_gains};
use crate::data::{noise, noisy_copy, stacked};
use crate::table::Table;

const LENGTH: usize = 20;
const WIDTH: usize = 5;

pub fn run(table: &mut Table) {
    for count in [16, 10_000] {
        pairs_of_sets(table, count);
        square_matrices(table, count);
    }
}

fn pairs_of_sets(table: &mut Table, count: usize) {
    let rng = &mut Rng::with_seed(0);
    let firsts = Vec::from_iter((0..count).map(|_| noise(rng, (LENGTH, WIDTH))));
    let seconds = Vec::from_iter(firsts.iter().map(|first| noisy_copy(rng, first)));
    let (a, b, metric) = (&stacked(&firsts), &stacked(&seconds), Metric::Cosine);
    let size = &format!("{count} of {LENGTH} x {WIDTH}");
    let items = || firsts.iter().zip(&seconds);
    let all_cosines = || items().map(|(a, b)| cosines(a, b));

    let job = |context: Context| context.correlation_batch::<f64>(a, b, metric);
    table.compare(("correlation_batch", size), job, NDARRAY, || Vec::from_iter(all_cosines()));

    let job = |context: Context| context.corr_index_batch(a, b, metric);
    table.compare(("corr_index_batch", size), job, NDARRAY, || {
        Vec::from_iter(all_cosines().map(|cosines| baseline::index_of(&cosines)))
    });

    let job = |context: Context| {
        context.match_batch(a, b, metric, &MatchOptions::default()).map(|found| found.scores)
    };
    table.compare(("match_batch", size), job, BOTH, || {
        Vec::from_iter(all_cosines().map(|cosines| baseline::score(&cosines)))
    });

    let job = |context: Context| context.align_batch::<f64>(a, b, metric, &AlignOptions::default());
    table.compare(("align_batch", size), job, BOTH, || {
        Vec::from_iter(items().map(|(a, b)| baseline::aligned(a, b)))
    });
}

fn square_matrices(table: &mut Table, count: usize) {
    let rng = &mut Rng::with_seed(0);
    let matrices: Vec<Array2<f64>> = (0..count).map(|_| noise(rng, (WIDTH, WIDTH))).collect();
    let integers = Vec::from_iter(matrices.iter().map(|gains| integer_gains(gains)));
    let (stack, size) = (&stacked(&matrices), &format!("{count} of {WIDTH} x {WIDTH}"));
    let solve_each = || Vec::from_iter(integers.iter().map(|gains| kuhn_munkres(gains).1));

    let job = |context: Context| {
        let found = context.linear_sum_assignment_batch(stack, Goal::Maximize)?;
        Ok(Vec::from_iter(found.into_iter().map(columns_of)))
    };
    table.compare(("linear_sum_assignment_batch", size), job, PATHFINDING, solve_each);

    let job = |context: Context| context.assign_batch(stack, Method::Optimal).map(columns_of);
    table.compare(("assign_batch", size), job, PATHFINDING, solve_each);

    let job = |context: Context| context.mixing_index_batch(stack, MixingIndex::Amari);
    table.compare(("mixing_index_batch", size), job, NDARRAY, || {
        Vec::from_iter(matrices.iter().map(|matrix| baseline::amari_index(matrix)))
    });
}

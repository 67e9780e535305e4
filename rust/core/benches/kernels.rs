//! The crate on its own. `compare.py` times it beside other libraries.
#![allow(missing_docs, reason = "criterion's macros make undocumented items")]

use std::time::Duration;

use corrindex::ndarray::{Array2, Array3, Axis};
use corrindex::{Absent, Context, Goal, MatchOptions, Method, Metric, NeighborOptions, Sparse};
use criterion::{Criterion, criterion_group, criterion_main};
use fastrand::Rng;

fn noise(rng: &mut Rng, rows: usize, columns: usize) -> Array2<f64> {
    Array2::from_shape_simple_fn((rows, columns), || rng.f64() + rng.f64() - 1.0)
}

/// A matrix, and its columns shuffled and moved by `distance` times their length.
fn pair(rng: &mut Rng, (rows, columns): (usize, usize), distance: f64) -> [Array2<f64>; 2] {
    let (a, mut order) = (noise(rng, rows, columns), Vec::from_iter(0..columns));
    rng.shuffle(&mut order);
    [distance * noise(rng, rows, columns) + a.select(Axis(1), &order), a]
}

fn index(criterion: &mut Criterion) {
    let (rng, mut group) = (&mut Rng::with_seed(0), criterion.benchmark_group("corr_index"));
    let workloads = [
        ("tiny", (20, 5), 0.3),
        ("paper", (150, 100), 1.2),
        ("tall", (100_000, 32), 0.3),
        ("wide", (32, 8192), 0.3),
        ("large", (768, 8192), 0.3),
        ("unrelated", (768, 8192), 1e3),
    ];
    for (name, shape, distance) in workloads {
        let [a, b] = pair(rng, shape, distance);
        group.bench_function(name, |bench| bench.iter(|| corrindex::corr_index(&a, &b).unwrap()));
    }
    let [a, b] =
        [0, 1].map(|_| Array3::from_shape_simple_fn((20_000, 8, 4), || rng.f64()).into_dyn());
    let context = Context::new().unwrap();
    group.bench_function("batch", |bench| {
        bench.iter(|| context.corr_index_batch(&a, &b, Metric::Cosine).unwrap())
    });
}

fn neighbors(criterion: &mut Criterion) {
    let [a, b] = pair(&mut Rng::with_seed(0), (768, 8192), 1e3);
    let options = NeighborOptions { k: Some(10), ..Default::default() };
    for (name, b) in [("neighbors/two_sets", Some(&b)), ("neighbors/one_set", None)] {
        let search = || corrindex::neighbors(&a, b.map(Into::into), options).unwrap();
        criterion.bench_function(name, |bench| bench.iter(search));
    }
}

fn assignment(criterion: &mut Criterion) {
    let (rng, mut group) = (&mut Rng::with_seed(0), criterion.benchmark_group("assign"));
    for size in [100, 2000] {
        let similarity = noise(rng, size, size);
        for method in [
            Method::Optimal,
            Method::Greedy,
            Method::GreedyReverse,
            Method::GreedyGlobal,
            Method::ColumnMax,
            Method::Auction,
        ] {
            let solve = || corrindex::assign(similarity.view(), method).unwrap();
            group.bench_function(format!("{method:?}/{size}"), |bench| bench.iter(solve));
        }
    }
}

/// Costs that each need a start of their own.
fn structured_costs(criterion: &mut Criterion) {
    let (rng, mut group) =
        (&mut Rng::with_seed(0), criterion.benchmark_group("linear_sum_assignment"));
    let [from, to] = [0, 1].map(|_| noise(rng, 2000, 2));
    let squared = |shift: f64| {
        let square = |i, j, axis| (from[[i, axis]] - to[[j, axis]] - shift).powi(2);
        Array2::from_shape_fn((2000, 2000), |(i, j)| square(i, j, 0) + square(i, j, 1))
    };
    for (name, cost) in [("shifted", squared(2.0)), ("gated", squared(0.0).mapv(|d| d.min(1e-3)))] {
        let solve = || corrindex::linear_sum_assignment(cost.view(), Goal::Minimize).unwrap();
        group.bench_function(name, |bench| bench.iter(solve));
    }
    let entry = |at: usize| {
        (at / 10, if at.is_multiple_of(10) { at / 10 } else { rng.usize(..30_000) }, rng.f64())
    };
    let entries = &Vec::from_iter((0..300_000).map(entry));
    let graph = Sparse { shape: (30_000, 30_000), entries, absent: Absent::Forbidden };
    let solve = || corrindex::sparse_assignment(graph, Goal::Minimize).unwrap();
    group.bench_function("sparse", |bench| bench.iter(solve));
}

fn matching(criterion: &mut Criterion) {
    let (rng, mut group) = (&mut Rng::with_seed(0), criterion.benchmark_group("match"));
    let workloads =
        [("paper", (150, 100), 1.2), ("tall", (250_000, 32), 1.0), ("unrelated", (768, 4096), 1e3)];
    for (name, shape, distance) in workloads {
        let [a, b] = pair(rng, shape, distance);
        let solve = || corrindex::match_components(&a, &b, &MatchOptions::default()).unwrap();
        group.bench_function(name, |bench| bench.iter(solve));
    }
}

criterion_group! {
    name = benches;
    config = Criterion::default()
        .sample_size(10)
        .warm_up_time(Duration::from_millis(300))
        .measurement_time(Duration::from_secs(2));
    targets = index, neighbors, assignment, structured_costs, matching
}
criterion_main!(benches);

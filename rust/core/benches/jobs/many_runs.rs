//! The jobs on a list of matrices.

use corrindex::ndarray::{Array1, Array2, Axis};
use corrindex::{Consensus, ConsensusOptions, Context, MatchOptions, Pairwise, PairwiseOptions};
use fastrand::Rng;

use crate::baseline::{self, BOTH, norms, unit_columns};
use crate::data::{noise, noisy_copy};
use crate::table::Table;

pub fn run(table: &mut Table) {
    for (count, shape) in [(10, (50, 8)), (30, (1000, 50))] {
        let rng = &mut Rng::with_seed(0);
        let truth = noise(rng, shape);
        let runs = &Vec::from_iter((0..count).map(|_| noisy_copy(rng, &truth)));
        let size = &format!("{count} of {} x {}", shape.0, shape.1);

        let options = PairwiseOptions::default().with_measure(Pairwise::Score);
        let job = |context: Context| context.pairwise(runs, &options);
        table.compare(("pairwise", size), job, BOTH, || pairwise_scores(runs));

        // The two sides order the components differently.
        let job = |context: Context| {
            let found: Consensus = context.consensus(runs, &ConsensusOptions::default())?;
            Ok(ascending(found.stability))
        };
        table.compare(("consensus", size), job, BOTH, || ascending(stability(runs)));

        let job = |context: Context| {
            let tracks = context.track(runs, &MatchOptions::default())?;
            Ok(Vec::from_iter(tracks.members.iter().flatten().map(|member| member.component)))
        };
        table.compare(("track", size), job, BOTH, || tracks(runs));
    }
}

fn ascending(mut values: Vec<f64>) -> Vec<f64> {
    values.sort_by(f64::total_cmp);
    values
}

fn unit_runs(runs: &[Array2<f64>]) -> Vec<Array2<f64>> {
    runs.iter().map(|run| unit_columns(run)).collect()
}

fn pairwise_scores(runs: &[Array2<f64>]) -> Array2<f64> {
    let (runs, mut scores) = (unit_runs(runs), Array2::eye(runs.len()));
    for (later, b) in runs.iter().enumerate() {
        for (earlier, a) in runs[..later].iter().enumerate() {
            scores[[earlier, later]] = baseline::score(&a.t().dot(b));
            scores[[later, earlier]] = scores[[earlier, later]];
        }
    }
    scores
}

/// Aligns the runs with the first, and then with their mean. It looks for no groups and no medoid.
fn stability(runs: &[Array2<f64>]) -> Vec<f64> {
    let mut runs = unit_runs(runs);
    let mut total = runs[0].clone();
    for _ in 0..2 {
        let target = unit_columns(&total);
        total.fill(0.0);
        for run in &mut runs {
            *run = baseline::rearranged(&target, run, &baseline::partners(&target.t().dot(run)));
            total += &*run;
        }
    }
    let mut sums = Array1::<f64>::zeros(total.ncols());
    for run in &runs {
        let others = &total - run;
        sums += &((&others * run).sum_axis(Axis(0)) / norms(&others));
    }
    (sums / runs.len() as f64).to_vec()
}

/// For each step, which of its components each track is.
fn tracks(steps: &[Array2<f64>]) -> Vec<Vec<usize>> {
    let mut tracks = vec![Vec::from_iter(0..steps[0].ncols())];
    for (before, pair) in unit_runs(steps).windows(2).enumerate() {
        let partners = baseline::partners(&pair[0].t().dot(&pair[1]));
        tracks.push(tracks[before].iter().map(|&component| partners[component]).collect());
    }
    tracks
}

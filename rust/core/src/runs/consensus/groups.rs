//! Telling distinct solutions apart.
//!
//! A *group* is the runs that are far closer to one of them, its *pivot*, than any other run is.
//! Each pivot costs one match for every run, and few are tried, so no table of all pairs is made.
//! The runs are split only if groups that chance would not make hold a good share of them. A cloud
//! of bootstraps or posterior draws has no such group, even if some draws repeat.
//!
//! The constants here say what counts as a distinct solution. Unlike those of `tuning`, they change
//! results.

use std::cmp::Reverse;

use super::runs::Runs;
use super::survey::Survey;
use crate::error::Result;
use crate::matching::match_product;
use crate::matching::options::MatchOptions;
use crate::product::comparison::Comparison;
use crate::runtime::context::{Context, Stage};
use crate::runtime::memory::{collect, filled, reserve};

/// Two runs are one solution unless some pair of their components has at least this gap.
const LEAST_DISTINCT_GAP: f64 = 0.1;
/// A run is *unlike* a pivot if some pair of their components has at least this gap. Resampling
/// seldom changes a component so much, so a group that stops short of such a run needs less proof.
const LEAST_UNLIKE_GAP: f64 = 0.6;

/// What it takes for some runs to count as a group.
struct Standard {
    /// The mean gap from the pivot to any run outside is at least this many times that to any within.
    separation: f64,
    /// A few runs may lie close together by chance. So a group is *convincing* only if its
    /// separation, to the power of its runs beside the pivot, reaches this.
    evidence: f64,
    /// A convincing group also has at least this share of the runs.
    share_of_a_group: f64,
    /// The runs are split if convincing groups hold at least this share of them.
    share_in_groups: f64,
}

const USUAL: Standard = Standard {
    separation: 10.0,
    evidence: 1000.0,
    share_of_a_group: 0.1,
    share_in_groups: 1.0 / 3.0,
};
/// For a group whose next run is unlike its pivot. Fits that have not quite converged are that loose.
const BESIDE_UNLIKE_RUNS: Standard =
    Standard { separation: 3.0, evidence: 30.0, share_of_a_group: 0.0, share_in_groups: 0.25 };
/// That standard needs this share of the runs outside the group, as a cloud has a few outliers too.
const LEAST_SHARE_OUTSIDE: f64 = 0.2;

/// The search gives up once this many pivots have had no convincing group. Pivots are tried from
/// the centre outwards, and a repeated solution draws the centre towards itself.
const MOST_FAILURES: usize = 3;
/// Of more runs than this, a sample is searched first. It is also the most pivots that are tried.
const SAMPLE_SIZE: usize = 100;

/// For each run, its group. Groups are numbered from the largest down. The `survey` is of all runs.
pub(super) fn find_groups(context: Context, runs: &Runs, survey: &Survey) -> Result<Vec<usize>> {
    let mut labels = filled(0, runs.count())?;
    // Two members are at most twice as far apart as one is from its centre, and gaps are squares.
    // But a threshold keeps the components that differ out of each other's slots.
    if 4.0 * survey.widest_gap() < LEAST_DISTINCT_GAP && runs.matching().threshold.is_none() {
        return Ok(labels);
    }
    let mut places = collect(0..runs.count())?;
    let centrality = |place: usize| survey.of_runs[place].centrality;
    places.sort_by(|&a, &b| centrality(b).total_cmp(&centrality(a)));
    let by_centrality = places.iter().map(|&place| runs.order[place]);
    let all = collect(by_centrality.filter(|&at| !runs.each[at].live.is_empty()))?;
    if all.len() < 3 {
        return Ok(labels);
    }

    context.note(Stage::Pivots);
    let search = Search { runs, squared_spacing: survey.squared_spacing };
    if all.len() > SAMPLE_SIZE {
        let sample = collect((0..SAMPLE_SIZE).map(|at| all[at * all.len() / SAMPLE_SIZE]))?;
        if search.split(context, &sample)?.is_none() {
            return Ok(labels);
        }
    }
    let Some(mut groups) = search.split(context, &all)? else { return Ok(labels) };
    // The sort is stable, so of equally large groups the more central one comes first.
    groups.sort_by_key(|group| Reverse(group.len()));
    // A run with no live component has found none of the solutions.
    labels.fill(groups.len());
    for (label, group) in groups.iter().enumerate() {
        group.iter().for_each(|&at| labels[at] = label);
    }
    Ok(labels)
}

struct Search<'a> {
    runs: &'a Runs<'a>,
    squared_spacing: f64,
}

/// How far a run is from a pivot, over the pairs of their own match. A component that only one of
/// them has does not count, so runs of different ranks can be one solution.
#[derive(Clone, Copy)]
struct Neighbor {
    run: usize,
    mean_gap: f64,
    widest_gap: f64,
}

/// The runs nearest to a pivot that form its group.
struct Cut {
    size: usize,
    /// The standard by which it is convincing, if it is.
    convincing_by: Option<&'static Standard>,
}

impl Search<'_> {
    /// The groups of the `chosen` runs, which come from the centre outwards, unless they are one.
    fn split(&self, context: Context, chosen: &[usize]) -> Result<Option<Vec<Vec<usize>>>> {
        let mut is_grouped = filled(false, self.runs.count())?;
        let mut groups: Vec<Vec<usize>> = Vec::new();
        // The runs in convincing groups, each of which counts for more under a lower standard.
        let (mut votes, mut failures) = (0.0, 0);
        // A threshold says that runs may have unlike components, and keeps those apart by itself.
        let has_threshold = self.runs.matching().threshold.is_some();
        let unlike_gap = if has_threshold { f64::INFINITY } else { LEAST_UNLIKE_GAP };
        let is_split = |votes: f64| votes >= chosen.len() as f64;
        for &pivot in chosen {
            if is_grouped[pivot] {
                continue;
            }
            reserve(&mut groups, 1)?;
            if groups.len() >= SAMPLE_SIZE {
                is_grouped[pivot] = true;
                groups.push(vec![pivot]);
                continue;
            }
            let neighbors = self.neighbors(context, pivot, chosen)?;
            let Cut { size, convincing_by } = cut(&neighbors, &is_grouped, unlike_gap);
            let near = neighbors[..size].iter().map(|neighbor| neighbor.run);
            let group = collect(near.filter(|&at| !is_grouped[at]))?;
            group.iter().for_each(|&at| is_grouped[at] = true);
            match convincing_by {
                Some(standard) => votes += group.len() as f64 / standard.share_in_groups,
                None => failures += 1,
            }
            if failures >= MOST_FAILURES && !is_split(votes) {
                return Ok(None);
            }
            groups.push(group);
        }
        Ok((is_split(votes) && groups.len() > 1).then_some(groups))
    }

    /// The `chosen` runs in the order of their mean gaps from the `pivot`, which comes first.
    fn neighbors(&self, context: Context, pivot: usize, chosen: &[usize]) -> Result<Vec<Neighbor>> {
        let runs = self.runs;
        let MatchOptions { sign, criterion, .. } = *runs.matching();
        let options = MatchOptions { sign, criterion, ..Default::default() };
        let (first, unit) = (runs.each[pivot].comparable(runs.form)?, runs.distance_unit().value());
        let mut neighbors = runs.map(context, chosen, |context, run| {
            if run == pivot {
                return Ok(Neighbor { run, mean_gap: 0.0, widest_gap: 0.0 });
            }
            let second = runs.each[run].comparable(runs.form)?;
            let comparison = Comparison::new(context, &first, &second, runs.zeros())?;
            let found = match_product(context, comparison.product(sign), &options)?;
            let gaps = found.pairs.iter().map(|pair| match pair.distance {
                Some(distance) => {
                    (distance / unit).powi(2) / self.squared_spacing.max(f64::MIN_POSITIVE)
                }
                None => pair.gap,
            });
            let mean_gap = gaps.clone().sum::<f64>() / found.pairs.len().max(1) as f64;
            Ok(Neighbor { run, mean_gap, widest_gap: gaps.fold(0.0, f64::max) })
        })?;
        neighbors.sort_by(|a, b| {
            a.mean_gap.total_cmp(&b.mean_gap).then((a.run != pivot).cmp(&(b.run != pivot)))
        });
        Ok(neighbors)
    }
}

/// The smallest convincing group among a pivot's `neighbors`, or else the largest group.
fn cut(neighbors: &[Neighbor], is_grouped: &[bool], unlike_gap: f64) -> Cut {
    let mut largest = Cut { size: 1, convincing_by: None };
    let (mut free, mut has_reached_a_group) = (1, false);
    for (size, pair) in (1..).zip(neighbors.windows(2)) {
        let (inside, outside) = (pair[0], pair[1]);
        let separation = outside.mean_gap / inside.mean_gap;
        // A run of a lower rank can be a part of two solutions, and stays in the first that took it.
        has_reached_a_group |= is_grouped[inside.run] && inside.widest_gap >= LEAST_DISTINCT_GAP;
        if has_reached_a_group {
            break;
        }
        let count = neighbors.len() as f64;
        let is_beside_unlike_runs =
            outside.widest_gap >= unlike_gap && count - size as f64 >= LEAST_SHARE_OUTSIDE * count;
        let standard = if is_beside_unlike_runs { &BESIDE_UNLIKE_RUNS } else { &USUAL };
        if outside.widest_gap >= LEAST_DISTINCT_GAP && separation >= standard.separation {
            let is_convincing = separation.powi(free - 1) >= standard.evidence
                && f64::from(free) >= standard.share_of_a_group * count;
            largest = Cut { size, convincing_by: is_convincing.then_some(standard) };
            if is_convincing {
                break;
            }
        }
        free += i32::from(!is_grouped[outside.run]);
    }
    largest
}

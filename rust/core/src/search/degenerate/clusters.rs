//! Components in tight clusters, whose intervals all overlap until each cluster is screened alone.

use super::near_zero;
use super::pivot::is_proved_within;
use crate::error::Result;
use crate::product::dense::pair::DensePair;
use crate::reduce::best::{Best, Bests};
use crate::runtime::context::{Context, Stage};
use crate::runtime::memory::{collect, filled, reserve};
use crate::search::exact::{maxima_among, multiply_open};
use crate::search::screen::choice::Purpose;
use crate::search::screen::screen;
use crate::search::subsets::Subsets;
use crate::tuning::{self, LEAST_CLUSTER, MOST_CLUSTERS};

/// A cluster is every component within this distance of one member, its pivot.
const RADIUS: f64 = 0.3;

/// Writes into `bests` the best partner of each `open` component that provably has it in its own
/// cluster, and returns the rest.
pub(crate) fn search(
    context: Context,
    sets: DensePair,
    all: &Subsets,
    open: Subsets,
    purpose: Purpose,
    bests: &mut Bests,
) -> Result<Subsets> {
    if !seeks_clusters(context, sets, open.rows.len().min(all.columns.len()), purpose) {
        return Ok(open);
    }
    let Some(pivots) = choose_pivots(context, sets, &open.rows)? else { return Ok(open) };
    context.note(Stage::Clusters);
    let homes = Bests {
        rows: homes(context, DensePair { columns: sets.rows, ..sets }, &all.rows, &pivots)?,
        columns: homes(context, sets.flipped(), &all.columns, &pivots)?,
    };
    let members = |components: &[usize], homes: &[Best], pivot| {
        collect(components.iter().copied().filter(|&component| homes[component].partner == pivot))
    };
    let within = |components: &Subsets, pivot| -> Result<Subsets> {
        let rows = members(&components.rows, &homes.rows, pivot)?;
        Ok(Subsets { rows, columns: members(&components.columns, &homes.columns, pivot)? })
    };
    for &pivot in &pivots {
        let (cluster, open) = (within(all, pivot)?, within(&open, pivot)?);
        if !cluster.rows.is_empty() && !cluster.columns.is_empty() {
            let open = screen(context, sets, &cluster, open, Purpose::Resolution, bests)?;
            multiply_open(context, sets, &cluster, &open, bests)?;
            near_zero::refine(context, sets, cluster.as_slices(), open.as_slices(), bests)?;
        }
    }

    let unproved = |open: Vec<usize>, homes: &[Best], bests: &mut [Best]| {
        let is_open = |&component: &usize| {
            !is_proved_within(RADIUS, homes[component].distance(), bests[component])
        };
        let open = collect(open.into_iter().filter(is_open))?;
        open.iter().for_each(|&component| bests[component] = Best::NONE);
        Ok(open)
    };
    Ok(Subsets {
        rows: unproved(open.rows, &homes.rows, &mut bests.rows)?,
        columns: unproved(open.columns, &homes.columns, &mut bests.columns)?,
    })
}

/// Whether to look for clusters among this many `open` components.
fn seeks_clusters(context: Context, sets: DensePair, open: usize, purpose: Purpose) -> bool {
    let pays = tuning::clusters_pay(open, sets.rows.length())
        || purpose == Purpose::Resolution && open >= LEAST_CLUSTER;
    open > 0 && context.choose(Stage::Clusters, pays && sets.rows.compared_modes() == 1)
}

/// Rows so far apart that no component is in two clusters, or `None` if too few of a sample lie
/// close to one.
fn choose_pivots(context: Context, sets: DensePair, rows: &[usize]) -> Result<Option<Vec<usize>>> {
    let among_rows = DensePair { columns: sets.rows, ..sets };
    let draws = (rows.len() / LEAST_CLUSTER).clamp(8, MOST_CLUSTERS);
    let (mut rng, mut pivots, mut repeats) = (fastrand::Rng::with_seed(0), Vec::new(), 0);
    for _ in 0..draws {
        context.check()?;
        let row = rows[rng.usize(..rows.len())];
        let distance =
            |&pivot: &usize| Best::candidate(context.backend, among_rows, row, pivot).distance();
        match pivots.iter().map(distance).find(|&distance| distance <= 2.01 * RADIUS) {
            Some(distance) => repeats += usize::from(distance < RADIUS / 2.0),
            None => {
                reserve(&mut pivots, 1)?;
                pivots.push(row);
            }
        }
    }
    pivots.sort_unstable();
    Ok((pivots.len() > 1 && repeats >= draws / 8).then_some(pivots))
}

/// By index in its set, each component's pivot and the gap to it, if it is in a cluster.
fn homes(
    context: Context,
    sets: DensePair,
    components: &[usize],
    pivots: &[usize],
) -> Result<Vec<Best>> {
    let mut homes = filled(Best::NONE, sets.rows.count())?;
    for (&component, nearest) in
        components.iter().zip(maxima_among(context, sets, components, pivots)?.rows)
    {
        if nearest.distance() <= RADIUS {
            homes[component] = nearest;
        }
    }
    Ok(homes)
}

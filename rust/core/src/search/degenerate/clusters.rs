//! Components in tight clusters, whose intervals all overlap until each cluster is screened alone.

use crate::error::Result;
use crate::runtime::context::{Context, Stage};
use crate::runtime::memory::{collect, filled, reserve};
use crate::search::degenerate::{is_proved_within, near_zero};
use crate::search::dense::dense_bests;
use crate::search::multiply;
use crate::search::plan::{self, Goal, LEAST_CLUSTER, MOST_CLUSTERS};
use crate::search::screen::screen;
use crate::sets::best::{Best, Bests};
use crate::sets::set::{SetPair, Subsets};

/// A cluster is every component within this distance of one member, its pivot.
const RADIUS: f64 = 0.3;

/// Writes into `bests` the best partner of each `open` component that provably has it in its own
/// cluster, and returns the rest.
pub(crate) fn search(
    context: Context,
    sets: SetPair,
    all: &Subsets,
    open: Subsets,
    goal: Goal,
    bests: &mut Bests,
) -> Result<Subsets> {
    if !plan::seeks_clusters(context, sets, open.rows.len().min(all.columns.len()), goal) {
        return Ok(open);
    }
    let Some(pivots) = choose_pivots(context, sets, &open.rows)? else { return Ok(open) };
    context.note(Stage::Clusters);
    let homes = Bests {
        rows: homes(context, SetPair { columns: sets.rows, ..sets }, &all.rows, &pivots)?,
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
            let open = screen(context, sets, &cluster, open, Goal::Resolution, bests)?;
            multiply(context, sets, &cluster, &open, bests)?;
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

/// Rows so far apart that no component is in two clusters, or `None` if too few of a sample lie
/// close to one.
fn choose_pivots(context: Context, sets: SetPair, rows: &[usize]) -> Result<Option<Vec<usize>>> {
    let among_rows = SetPair { columns: sets.rows, ..sets };
    let draws = (rows.len() / LEAST_CLUSTER).clamp(8, MOST_CLUSTERS);
    let (mut rng, mut pivots, mut repeats) = (fastrand::Rng::with_seed(0), Vec::new(), 0);
    for _ in 0..draws {
        context.check()?;
        let row = rows[rng.usize(..rows.len())];
        let distance =
            |&pivot: &usize| among_rows.candidate(context.backend, row, pivot).distance();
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
    sets: SetPair,
    components: &[usize],
    pivots: &[usize],
) -> Result<Vec<Best>> {
    let mut homes = filled(Best::NONE, sets.rows.count())?;
    for (&component, nearest) in
        components.iter().zip(dense_bests(context, sets, components, pivots)?.rows)
    {
        if nearest.distance() <= RADIUS {
            homes[component] = nearest;
        }
    }
    Ok(homes)
}

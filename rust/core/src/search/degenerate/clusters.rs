//! Components in tight clusters, which crowd the screen until each cluster is screened alone.

use crate::error::Result;
use crate::runtime::context::{Context, Stage};
use crate::runtime::memory::{collect, filled, reserve};
use crate::search::dense::dense_bests;
use crate::search::screen::screen;
use crate::search::settle_densely;
use crate::sets::best::{Best, Bests, RANKABLE_GAP};
use crate::sets::set::{SetPair, Subsets};

/// A cluster is every component within this distance of its pivot.
const RADIUS: f64 = 0.3;
/// A smaller cluster does not crowd the screen.
const LEAST_SIZE: usize = 32;
const MOST_PIVOTS: usize = 256;

/// Settles the `open` components whose best partner is provably in their own cluster, and returns the
/// rest.
pub(crate) fn settle(
    context: Context,
    sets: SetPair,
    all: &Subsets,
    open: Subsets,
    bests: &mut Bests,
) -> Result<Subsets> {
    let count = open.rows.len().min(all.columns.len());
    let is_possible = count >= LEAST_SIZE && sets.rows.modes.len() == 1;
    if open.rows.is_empty() || !context.choose(Stage::Clusters, is_possible) {
        return Ok(open);
    }
    // On less, the dense product is quicker, unless it cannot tell a cluster's members apart.
    let is_large =
        context.choose(Stage::Clusters, count >= 16 * LEAST_SIZE && sets.rows.length() >= 64);
    let spread = if is_large { RADIUS / 2.0 } else { (2.0 * RANKABLE_GAP).sqrt() };
    let Some(pivots) = choose_pivots(context, sets, &open.rows, spread)? else { return Ok(open) };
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
            let open = screen(context, sets, (&cluster, open), true, bests)?;
            settle_densely(context, sets, &cluster, &open, bests)?;
        }
    }

    // By the triangle inequality, a closer partner would be in the cluster as well.
    let unsettled = |open: Vec<usize>, homes: &[Best], bests: &mut [Best]| {
        let is_open = |&component: &usize| {
            homes[component].distance() + bests[component].distance() > 0.99 * RADIUS
        };
        let open = collect(open.into_iter().filter(is_open))?;
        open.iter().for_each(|&component| bests[component] = Best::NONE);
        Ok(open)
    };
    Ok(Subsets {
        rows: unsettled(open.rows, &homes.rows, &mut bests.rows)?,
        columns: unsettled(open.columns, &homes.columns, &mut bests.columns)?,
    })
}

/// Rows so far apart that no component is in two clusters, or `None` if too few of a sample lie
/// within `spread` of one.
fn choose_pivots(
    context: Context,
    sets: SetPair,
    rows: &[usize],
    spread: f64,
) -> Result<Option<Vec<usize>>> {
    let among_rows = SetPair { columns: sets.rows, ..sets };
    let draws = (rows.len() / LEAST_SIZE).clamp(8, MOST_PIVOTS);
    let (mut rng, mut pivots, mut repeats) = (fastrand::Rng::with_seed(0), Vec::new(), 0);
    for _ in 0..draws {
        context.check()?;
        let row = rows[rng.usize(..rows.len())];
        let distance =
            |&pivot: &usize| among_rows.candidate(context.backend, row, pivot).distance();
        match pivots.iter().map(distance).find(|&distance| distance <= 2.01 * RADIUS) {
            Some(distance) => repeats += usize::from(distance < spread),
            None => {
                reserve(&mut pivots, 1)?;
                pivots.push(row);
            }
        }
    }
    pivots.sort_unstable();
    Ok(((pivots.len() > 1 || spread < RADIUS / 2.0) && repeats >= draws / 8).then_some(pivots))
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

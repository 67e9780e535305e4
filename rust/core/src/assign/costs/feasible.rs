//! Whether every row of a graph can be matched, by Hopcroft and Karp's method.
//!
//! The solver would find that out too, but only after matching most rows at the least cost.

use super::Costs;
use super::graph::Graph;
use crate::assign::state::NO_ROW;
use crate::error::{Error, Result};
use crate::runtime::context::Context;
use crate::runtime::memory::{collect, filled, reserve};

const UNREACHED: usize = usize::MAX;

/// Fails unless every row can have a column of its own.
pub(crate) fn check_feasible(context: Context, graph: &Graph) -> Result<()> {
    let is_feasible = !graph.forbids_absent() || leftovers(context, graph)?[0].is_empty();
    if is_feasible { Ok(()) } else { Err(Error::Infeasible) }
}

/// The rows, and the columns, that some largest matching leaves out.
pub(crate) fn leftovers(context: Context, graph: &Graph) -> Result<[Vec<usize>; 2]> {
    let (rows, columns) = graph.shape();
    let (mut owners, mut free) = (filled(NO_ROW, columns)?, collect(0..rows)?);
    let (mut depths, mut queue, mut path) = (filled(UNREACHED, rows)?, Vec::new(), Vec::new());
    reserve(&mut queue, rows)?;
    reserve(&mut path, rows)?;
    while !free.is_empty() {
        context.check()?;
        // How many steps each row is from a free one, along paths that could shift the matching.
        depths.fill(UNREACHED);
        queue.clone_from(&free);
        free.iter().for_each(|&row| depths[row] = 0);
        let mut next = 0;
        while let Some(&row) = queue.get(next) {
            for owner in graph.neighbors(row).iter().map(|&column| owners[column]) {
                if owner != NO_ROW && depths[owner] == UNREACHED {
                    depths[owner] = depths[row] + 1;
                    queue.push(owner);
                }
            }
            next += 1;
        }
        let before = free.len();
        free.retain(|&root| !augment(graph, root, &mut depths, &mut owners, &mut path));
        if free.len() == before {
            break;
        }
    }
    Ok([free, collect((0..columns).filter(|&column| owners[column] == NO_ROW))?])
}

/// Seeks a free column along ever deeper rows, and shifts the matching along the path to it. `path`
/// holds each of its rows, with how many of that row's columns have been tried.
fn augment(
    graph: &Graph,
    root: usize,
    depths: &mut [usize],
    owners: &mut [usize],
    path: &mut Vec<(usize, usize)>,
) -> bool {
    path.push((root, 0));
    while let Some((row, tried)) = path.last_mut() {
        let Some(&column) = graph.neighbors(*row).get(*tried) else {
            path.pop();
            continue;
        };
        *tried += 1;
        let owner = owners[column];
        if owner == NO_ROW {
            path.drain(..).for_each(|(row, tried)| owners[graph.neighbors(row)[tried - 1]] = row);
            return true;
        } else if depths[owner] == path.len() {
            // No row is visited twice in a phase.
            depths[owner] = UNREACHED;
            path.push((owner, 0));
        }
    }
    false
}

//! Comparing sets whose components are spread over several processes or machines. This module
//! needs the feature `distributed`.
//!
//! Each set is cut into [`Block`]s of components, which stay with the [`Workers`]. A [`Cluster`]
//! sends them [`Task`]s, each about one block of either set, and merges the replies. It runs the
//! same algorithms as a call in memory, but sees only candidates, bounds and prices.
//!
//! Requests and replies are bytes, so any transport will do. Here the workers are a loop:
//!
//! ```
//! use corrindex::distributed::{Block, Cluster, Layout, Task, Workers};
//! use corrindex::{Context, MatchOptions, Result, Sides};
//! use ndarray::{Array2, s};
//!
//! struct Loop(Vec<Block>, Vec<Block>);
//!
//! impl Workers for Loop {
//!     fn run(&self, tasks: Vec<Task>) -> Result<Vec<Vec<u8>>> {
//!         let context = Context::new()?;
//!         tasks.iter().map(|task| self.0[task.a].answer(context, &self.1[task.b], &task.request)).collect()
//!     }
//! }
//!
//! let (context, a) = (Context::new()?, Array2::<f64>::eye(4));
//! let b = a.slice(s![.., ..;-1]).to_owned();
//! let blocks = |set: &Array2<f64>| -> Result<Vec<Block>> {
//!     let halves = [set.slice(s![.., ..2]), set.slice(s![.., 2..])];
//!     halves.into_iter().map(|half| Block::new(context, half, "a block", &Default::default())).collect()
//! };
//! let layout = Layout { edges: vec![0, 2, 4], strip: 2 };
//! let workers = Loop(blocks(&a)?, blocks(&b)?);
//! let cluster = Cluster::new(&workers, Sides { a: layout.clone(), b: layout }, 1)?;
//! assert_eq!(cluster.corr_index(context)?, 0.0);
//! assert_eq!(cluster.match_components(context, &MatchOptions::default())?.pairs[0].b, 3);
//! # Ok::<(), corrindex::Error>(())
//! ```

mod block;
mod matching;
mod messages;
mod nearest;
mod neighbors;
#[cfg(test)]
mod tests;
mod waves;

use std::fmt;

pub use block::{Arithmetic, Block, BlockOptions};

use crate::error::{Error, Result};
use crate::input::Sides;

/// A question about one block of each set.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Task {
    /// The block of the first set.
    pub a: usize,
    /// The block of the second set.
    pub b: usize,
    /// What to pass to [`Block::answer`].
    pub request: Vec<u8>,
}

/// Whatever holds the blocks.
pub trait Workers: Sync {
    /// The [answer](Block::answer) to each of `tasks`, which can all run at once. They lie within
    /// one [strip](Layout::strip) of each set.
    ///
    /// # Errors
    /// Any error ends the call that asked.
    fn run(&self, tasks: Vec<Task>) -> Result<Vec<Vec<u8>>>;
}

/// How one set is cut.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Layout {
    /// Where each block starts, and where the last one ends.
    pub edges: Vec<usize>,
    /// How many blocks the workers hold at once. All the tasks between two such strips of blocks
    /// come one after the other.
    pub strip: usize,
}

impl Layout {
    fn blocks(&self) -> usize {
        self.edges.len() - 1
    }

    fn count(&self) -> usize {
        self.edges[self.blocks()]
    }

    fn span(&self, block: usize) -> std::ops::Range<usize> {
        self.edges[block]..self.edges[block + 1]
    }
}

/// Two sets on some workers. See [the module](self) for an example.
pub struct Cluster<'a> {
    workers: &'a dyn Workers,
    layouts: [Layout; 2],
    slots: usize,
}

impl fmt::Debug for Cluster<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Cluster")
            .field("layouts", &self.layouts)
            .field("slots", &self.slots)
            .finish_non_exhaustive()
    }
}

impl<'a> Cluster<'a> {
    /// For `workers` that can run `slots` tasks at once.
    ///
    /// # Errors
    /// If a layout's edges do not rise from zero, or it has no block.
    pub fn new(workers: &'a dyn Workers, layouts: Sides<Layout>, slots: usize) -> Result<Self> {
        let layouts = [layouts.a, layouts.b];
        let is_valid = |Layout { edges, strip }: &Layout| {
            edges.len() > 1 && edges[0] == 0 && edges.is_sorted_by(|a, b| a < b) && *strip > 0
        };
        if !layouts.iter().all(is_valid) {
            return Err(Error::InvalidArgument(
                "each set needs edges that rise from 0, and strips of at least one block".into(),
            ));
        }
        Ok(Self { workers, layouts, slots: slots.max(1) })
    }
}

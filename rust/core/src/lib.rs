#![doc = include_str!("../README.md")]

mod api;
mod assign;
pub mod distributed;
mod error;
mod input;
mod kernel;
mod matching;
mod runtime;
mod search;
mod sets;
#[cfg(test)]
mod testing;

pub use api::*;
pub use assign::Method;
pub use error::{Error, Place, Result};
pub use input::{
    Batch, Components, CscMatrix, Element, Matrix, Metric, RowSource, View, check_shapes,
};
pub use kernel::simd::Backend;
pub use matching::{
    Alignment, Chance, ChanceOptions, Consensus, ConsensusOptions, Criterion, Match, MatchOptions,
    Pair, Reference, match_components,
};
pub use runtime::context::{Context, Monitor, num_threads, set_num_threads};
pub use sets::best::Sign;
pub use {ndarray, num_complex};

#![doc = include_str!("../README.md")]

mod align;
mod api;
mod assign;
pub mod distributed;
mod error;
mod input;
mod kernel;
mod matching;
mod product;
mod reduce;
mod residual;
mod runs;
mod runtime;
mod search;
#[cfg(test)]
mod testing;
mod tuning;

pub use align::Alignment;
pub use api::*;
pub use assign::Method;
pub use error::{Error, Place, Result};
pub use input::{
    Batch, Components, CscMatrix, DataMatrix, Element, FactorMatrix, Factorization, Matrix, Metric,
    OwnedCsc, OwnedMatrix, RowSource, View, check_shapes,
};
pub use kernel::simd::Backend;
pub use matching::batch::Matches;
pub use matching::options::MatchOptions;
pub use matching::result::{Match, Pair};
pub use product::similarity::Sign;
pub use reduce::cost::rule::Criterion;
pub use residual::Residual;
pub use runs::chance::{Chance, ChanceOptions, Null};
pub use runs::consensus::{Average, Consensus, ConsensusOptions, Reference, Rotation, Scale};
pub use runs::track::{Member, TrackColumns, Tracks};
pub use runtime::context::{Context, Monitor, num_threads, set_num_threads};
pub use {ndarray, num_complex};

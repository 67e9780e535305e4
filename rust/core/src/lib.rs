#![doc = include_str!("../README.md")]
#![warn(missing_debug_implementations)]
// A few steps of the search serve only `distributed`. A build with it finds code that is truly dead.
#![cfg_attr(not(feature = "distributed"), allow(dead_code))]

mod align;
mod api;
mod assign;
#[cfg(feature = "distributed")]
pub mod distributed;
mod error;
mod input;
mod kernel;
mod matching;
#[doc(hidden)]
pub mod plumbing;
mod product;
mod reduce;
mod residual;
mod runs;
mod runtime;
mod search;
#[cfg(test)]
mod testing;
mod tuning;

pub use align::apply::Flip;
pub use align::options::{AlignOptions, Rotation, Scale};
pub use api::*;
pub use assign::Method;
pub use error::{Error, Place, Result};
pub use input::{
    Batch, Components, CscMatrix, DataMatrix, Element, FactorMatrix, Factorization, Matrix, Metric,
    OwnedComponents, OwnedCp, OwnedCsc, OwnedMatrix, RowSource, Sides, View,
};
pub use kernel::simd::Backend;
pub use matching::batch::Matches;
pub use matching::options::{MatchOptions, WeightPenalty};
pub use matching::result::{Match, Pair};
pub use product::similarity::Sign;
pub use reduce::cost::rule::Criterion;
pub use residual::Residual;
pub use runs::chance::{Chance, ChanceOptions, Null};
pub use runs::consensus::{Average, Consensus, ConsensusOptions, Interval, Reference};
pub use runs::track::{Member, TrackColumns, Tracks};
pub use runtime::context::{Context, Monitor, num_threads, set_num_threads};
pub use {ndarray, num_complex};

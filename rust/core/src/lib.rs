#![doc = include_str!("../README.md")]

mod assign;
mod batch;
mod context;
mod correlate;
mod error;
mod input;
mod matching;
mod measures;
mod memory;
mod screen;
mod search;
mod simd;
mod sum;
#[cfg(test)]
mod testing;

pub use assign::Method;
pub use context::{Context, Monitor, num_threads, set_num_threads};
pub use correlate::Sign;
pub use error::{Error, Place, Result};
pub use input::{Batch, Components, Element, Matrix, Metric, View};
pub use matching::{Alignment, Consensus, Match, MatchOptions, Pair, match_components};
pub use measures::*;
pub use simd::Backend;
pub use {ndarray, num_complex};

//! Are two sets of components the same, up to order, scale and sign, and which goes with which?
//!
//! Components are the columns of [`ndarray`] matrices of `f32`, `f64` or complex numbers, in any
//! layout, or the terms of a CP model ([`Components`]). Every result is that of the `f64`
//! definition, whatever the element type, the CPU or the thread count.
//!
//! ```
//! use ndarray::array;
//!
//! let reference = array![[1.0, 0.0], [0.0, 1.0], [1.0, 1.0]];
//! let estimate = array![[0.0, 2.0], [-3.0, 0.0], [-3.0, 2.0]];
//! assert_eq!(corrindex::corr_index(&reference, &estimate)?, 0.0);
//! # Ok::<(), corrindex::Error>(())
//! ```
//!
//! A [`Context`] sets the threads and the back end of a call, and can watch or stop it.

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
pub use matching::{Alignment, Match, MatchOptions, Pair, match_components};
pub use measures::*;
pub use simd::Backend;
pub use {ndarray, num_complex};

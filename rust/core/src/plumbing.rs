//! What a binding to another language needs, and a Rust program does not.
//!
//! A binding writes results into arrays that its host has allocated, chooses their types at run
//! time, and leaves linear systems to the host's solver. So it takes in steps what a job of this crate
//! does in one call. Those steps are the hidden methods of [`Context`](crate::Context) and of the
//! results, and their types are here. Any of them may change in any release.

pub use crate::align::Alignment;
pub use crate::api::mixing::{ColumnScale, ProbedSystem};
pub use crate::input::{Parts, check_shapes};

//! Everything that can go wrong.

use std::fmt;

/// The result of a call into this crate.
pub type Result<T> = std::result::Result<T, Error>;

/// Why a call gave no answer. Each message names the cause.
#[derive(Clone, Debug, PartialEq, thiserror::Error)]
#[non_exhaustive]
#[allow(missing_docs, reason = "the messages document the fields")]
pub enum Error {
    #[error("{place} has a NaN or infinite value at row {row}, column {column}")]
    NotFinite { place: Place, row: usize, column: usize },

    #[error("{place} needs at least one row and one column, but has shape {shape:?}")]
    Empty { place: Place, shape: (usize, usize) },

    #[error(
        "{place} has shape {a:?} and B has {b:?}, but their row counts must agree{}",
        transpose_hint(*a, *b)
    )]
    RowMismatch { place: Place, a: (usize, usize), b: (usize, usize) },

    #[error("A has {a} modes and B has {b}, but they must have the same number")]
    ModeMismatch { a: usize, b: usize },

    #[error("{place} has {found} components, but its first mode has {expected}")]
    RankMismatch { place: Place, found: usize, expected: usize },

    #[error("no mode is left to compare")]
    NoModes,

    #[error(
        "every component given is zero (or constant, where means are removed), so there is nothing to compare"
    )]
    AllDead,

    #[error("matrix contains invalid numeric entries: {value} at row {row}, column {column}")]
    InvalidCost { value: f64, row: usize, column: usize },

    #[error("cost matrix is infeasible: no full matching exists without a forbidden pair")]
    Infeasible,

    #[error("an input changed during the call: another thread or process must be writing to it")]
    InputChanged,

    #[error("{0}")]
    InvalidArgument(String),

    #[error("in batch item {index:?}: {source}")]
    InBatch { index: Vec<usize>, source: Box<Error> },

    #[error("in chunk {index}: {source}")]
    InChunk { index: usize, source: Box<Error> },

    #[error("with {}run {b} as B: {source}", if a == b { String::new() } else { format!("run {a} as A and ") })]
    InRuns { a: usize, b: usize, source: Box<Error> },

    #[error("with {}the step at position {b} as B: {source}", if a == b { String::new() } else { format!("the step at position {a} as A and ") })]
    InSteps { a: usize, b: usize, source: Box<Error> },

    #[error("there is no back end {name:?} on this CPU; CORRINDEX_SIMD can be one of: {available}")]
    UnknownBackend { name: String, available: String },

    #[error("cannot allocate {:.3} GB", *bytes as f64 / 1e9)]
    OutOfMemory { bytes: u128 },

    #[error("cannot allocate {:.3} GB for the pairs: set a smaller k, or a higher threshold", *bytes as f64 / 1e9)]
    TooManyPairs { bytes: u128 },

    #[error("the call was interrupted")]
    Interrupted,
}

impl Error {
    /// Wraps an error that is the input's fault in one that says which input.
    pub(crate) fn within(self, wrap: impl FnOnce(Box<Self>) -> Self) -> Self {
        match self {
            Self::Interrupted | Self::OutOfMemory { .. } => self,
            _ => wrap(Box::new(self)),
        }
    }

    pub(crate) fn in_runs(self, a: usize, b: usize) -> Self {
        self.within(|source| Self::InRuns { a, b, source })
    }
}

fn transpose_hint(a: (usize, usize), b: (usize, usize)) -> &'static str {
    if a.1 == b.1 {
        "; components are columns, so if yours are rows, pass A.T and B.T"
    } else if a.0 == b.1 {
        "; components are columns, so did you mean B.T?"
    } else if a.1 == b.0 {
        "; components are columns, so did you mean A.T?"
    } else {
        ""
    }
}

/// The array that an [`Error`] is about.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Place {
    /// The argument with this name.
    Argument(&'static str),
    /// One factor matrix of a CP model.
    Mode(&'static str, usize),
    /// The weights of a CP model, seen as one row.
    Weights(&'static str),
}

impl fmt::Display for Place {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Argument(name) => write!(f, "{name}"),
            Self::Mode(name, mode) => write!(f, "mode {mode} of {name}"),
            Self::Weights(name) => write!(f, "the weight vector of {name}"),
        }
    }
}

//! How long costs take to read. These estimates choose between exact paths, so a poor one costs only
//! time.

/// What it takes to read some costs. This is all that the solver knows of where they come from.
#[derive(Clone, Copy)]
pub(crate) struct SolverRates {
    /// The nanoseconds to list one row.
    pub listing: f64,
    /// The nanoseconds to scan one whole row.
    pub scanning: f64,
    /// The length of a row's first list.
    pub length: usize,
    /// The mean length beyond which lists are not worth their memory.
    pub room: usize,
}

impl SolverRates {
    /// Those of a matrix in memory, with this many columns.
    pub fn of_table(columns: usize) -> Self {
        Self {
            listing: 1000.0 + 0.5 * columns as f64,
            scanning: 30.0 + 0.3 * columns as f64,
            length: 32,
            room: (columns / 8).max(96),
        }
    }

    /// Those of a sparse matrix with this many columns, and this many entries in a typical row.
    pub fn of_graph(columns: usize, entries: usize) -> Self {
        Self {
            listing: 100.0 + 3.0 * entries as f64,
            scanning: 200.0 + 0.4 * columns as f64 + entries as f64,
            length: 32,
            room: 96 + 4 * entries,
        }
    }

    /// Whether a whole row comes as quickly as a list of it.
    pub fn has_cheap_rows(&self) -> bool {
        self.scanning <= self.listing
    }
}

//! Single costs, and short lists of them.

/// A column, and what it costs some row.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) struct Edge {
    pub column: usize,
    pub cost: f64,
}

impl Edge {
    pub const NONE: Self = Self { column: usize::MAX, cost: f64::INFINITY };

    pub fn is_some(&self) -> bool {
        self.column != usize::MAX
    }
}

/// A row's cheapest columns, by *reduced* cost: the cost minus the column's price.
///
/// Prices only fall, so `bound` stays true for as long as the list is kept.
#[derive(Clone)]
pub(crate) struct List {
    pub edges: Vec<Edge>,
    /// No other column's reduced cost is lower.
    pub bound: f64,
}

impl List {
    /// Says nothing about its row.
    pub const UNKNOWN: Self = Self { edges: Vec::new(), bound: f64::NEG_INFINITY };

    /// The least reduced cost of a listed column.
    pub fn least(&self, prices: &[f64]) -> f64 {
        self.edges.iter().map(|edge| edge.cost - prices[edge.column]).fold(f64::INFINITY, f64::min)
    }
}

/// A row's cheapest column at some prices, and by how much the row prefers it.
#[derive(Clone, Copy)]
pub(crate) struct Preference {
    pub best: Edge,
    /// The reduced cost of that column.
    pub least: f64,
    /// No other column's reduced cost is lower.
    pub second: f64,
}

/// Asks for a list of about `length` columns.
#[derive(Clone, Copy)]
pub(crate) struct ListRequest {
    pub row: usize,
    pub length: usize,
    /// No column with this reduced cost, or a higher one, is wanted. It may be finite only if no
    /// price is above zero.
    pub ceiling: f64,
}

/// Which columns a list takes when too many are tied.
#[derive(Clone, Copy, PartialEq, Eq)]
#[cfg_attr(feature = "distributed", derive(serde::Serialize, serde::Deserialize))]
pub(crate) enum Ties {
    /// The first.
    Lowest,
    /// Those from the row's place on the diagonal, so that rows do not all list the same ones.
    Spread,
}

/// The cheapest column of each row, and the least cost in each column.
pub(crate) struct Minima {
    pub rows: Vec<Edge>,
    pub columns: Vec<f64>,
}

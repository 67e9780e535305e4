//! The ways to pair rows with columns.

/// A way to pair rows with columns.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub enum Method {
    /// The best total, by Jonker and Volgenant's shortest augmenting paths.
    #[default]
    Optimal,
    /// Columns from left to right, each taking its best free row.
    Greedy,
    /// Columns from right to left, each taking its best free row.
    GreedyReverse,
    /// The best remaining pair first.
    GreedyGlobal,
    /// Each column takes its best row, so rows may repeat.
    ColumnMax,
    /// Bertsekas's auction: within `1e-6 n (max - min)` of the best total.
    Auction,
}

impl Method {
    /// How many pairs it picks in a matrix of this shape with no forbidden pair.
    ///
    /// ```
    /// assert_eq!(corrindex::Method::Optimal.pair_count((2, 5)), 2);
    /// assert_eq!(corrindex::Method::ColumnMax.pair_count((2, 5)), 5);
    /// ```
    pub fn pair_count(self, (rows, columns): (usize, usize)) -> usize {
        if self == Self::ColumnMax && rows > 0 { columns } else { rows.min(columns) }
    }

    /// Whether to solve the transpose of a matrix of this shape: the solvers' rows choose.
    pub(crate) fn transposes(self, (rows, columns): (usize, usize)) -> bool {
        match self {
            Self::Optimal | Self::Auction => rows > columns,
            Self::Greedy | Self::GreedyReverse | Self::ColumnMax => true,
            Self::GreedyGlobal => false,
        }
    }
}

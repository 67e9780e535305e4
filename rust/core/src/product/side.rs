//! The two sides of a product.

/// The first set's components are the rows of the matrix of correlations, and the second's are its
/// columns.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Side {
    Rows,
    Columns,
}

impl Side {
    pub const BOTH: [Self; 2] = [Self::Rows, Self::Columns];

    pub fn other(self) -> Self {
        if self == Self::Rows { Self::Columns } else { Self::Rows }
    }

    /// The row and the column of a `component` of this side and its `partner`.
    #[inline(always)]
    pub fn pair(self, component: usize, partner: usize) -> (usize, usize) {
        if self == Self::Rows { (component, partner) } else { (partner, component) }
    }
}

//! Assignment on a matrix of which only some entries are given.

use super::assignment::{EXACT_INTEGERS, Goal};
use super::cost::Cost;
use crate::assign::{Costs, Graph, Method, check_feasible, solve_floats, solve_integers};
use crate::error::{Error, Place, Result};
use crate::runtime::context::Context;

/// What a pair without an entry means.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Absent {
    /// It cannot be made, as in a graph that has no such edge.
    Forbidden,
    /// Its value is zero.
    Zero,
}

/// A sparse matrix, by coordinates.
#[derive(Clone, Copy, Debug)]
pub struct Sparse<'a, T = f64> {
    /// The counts of rows and of columns.
    pub shape: (usize, usize),
    /// `(row, column, value)`, in any order. The values of one pair are added up.
    pub entries: &'a [(usize, usize, T)],
    /// What the other pairs mean.
    pub absent: Absent,
}

impl<T: Copy> Sparse<'_, T> {
    /// Whether the solver takes the transpose.
    fn transposes(&self) -> bool {
        Method::Optimal.transposes(self.shape)
    }

    /// The graph of each entry's `cost`, with no more rows than columns.
    fn graph(&self, context: Context, absent: Absent, cost: impl Fn(T) -> f64) -> Result<Graph> {
        let (rows, columns) = self.shape;
        if let Some((row, column, _)) = self.entries.iter().find(|e| e.0 >= rows || e.1 >= columns)
        {
            return Err(Error::InvalidArgument(format!(
                "the entry at row {row}, column {column} is outside a matrix of shape {:?}",
                self.shape
            )));
        }
        let orient = |row, column| if self.transposes() { (column, row) } else { (row, column) };
        let entries = self.entries.iter().map(|&(row, column, value)| {
            let (row, column) = orient(row, column);
            (row, column, cost(value))
        });
        let absent = if absent == Absent::Zero { 0.0 } else { f64::INFINITY };
        Graph::new(context, orient(rows, columns), entries, absent)
    }
}

/// [`linear_sum_assignment`](crate::linear_sum_assignment) for a sparse matrix.
///
/// Memory stays in proportion to the entries, rows and columns. Integers are solved exactly, even
/// where `f64` cannot hold them, if no pair has more than one entry.
///
/// ```
/// use corrindex::{Absent, Goal, Sparse, sparse_assignment};
///
/// let entries = &[(0, 0, 1.0), (1, 0, 2.0), (1, 1, 3.0)];
/// let graph = Sparse { shape: (2, 2), entries, absent: Absent::Forbidden };
/// assert_eq!(sparse_assignment(graph, Goal::Minimize)?, [(0, 0), (1, 1)]);
/// let matrix = Sparse { absent: Absent::Zero, ..graph };
/// assert_eq!(sparse_assignment(matrix, Goal::Minimize)?, [(0, 1), (1, 0)]);
/// # Ok::<(), corrindex::Error>(())
/// ```
///
/// # Errors
/// If an entry lies outside the shape or is not finite, and [`Error::Infeasible`]. Where absent
/// pairs are forbidden, an infinity of the unwanted sign counts as absent.
pub fn sparse_assignment<T: Cost>(matrix: Sparse<T>, goal: Goal) -> Result<Vec<(usize, usize)>> {
    Context::new()?.sparse_assignment(matrix, goal)
}

impl Context<'_> {
    /// See [`sparse_assignment`].
    pub fn sparse_assignment<T: Cost>(
        self,
        matrix: Sparse<T>,
        goal: Goal,
    ) -> Result<Vec<(usize, usize)>> {
        T::solve_sparse(self, matrix, goal)
    }

    pub(super) fn solve_sparse_floats<T: Copy + Into<f64>>(
        self,
        matrix: Sparse<T>,
        goal: Goal,
    ) -> Result<Vec<(usize, usize)>> {
        let entries =
            matrix.entries.iter().map(|&(row, column, value)| (row, column, value.into()));
        for (row, column, value) in entries.filter(|entry| !entry.2.is_finite()) {
            if matrix.absent == Absent::Zero {
                return Err(Error::NotFinite { place: Place::Argument("S"), row, column });
            } else if value * goal.sign() != f64::INFINITY {
                return Err(Error::InvalidCost { value, row, column });
            }
        }
        let graph = matrix.graph(self, matrix.absent, |value| value.into() * goal.sign())?;
        check_feasible(self, &graph)?;
        solve_floats(self, &graph, f64::INFINITY, graph.smallest())?.pairs(matrix.transposes())
    }

    pub(super) fn solve_sparse_integers<T: Copy + Into<i128>>(
        self,
        matrix: Sparse<T>,
        goal: Goal,
    ) -> Result<Vec<(usize, usize)>> {
        let cost = |value: T| value.into() * goal as i128;
        let graph = matrix.graph(self, matrix.absent, |value| cost(value) as f64)?;
        check_feasible(self, &graph)?;
        if matrix.entries.iter().all(|entry| cost(entry.2).unsigned_abs() < EXACT_INTEGERS) {
            solve_floats(self, &graph, f64::INFINITY, graph.smallest())
        } else {
            let lost = |value| (cost(value) - cost(value) as f64 as i128) as f64;
            let (lost, context) =
                (matrix.graph(self, Absent::Zero, lost)?, self.without_progress());
            solve_integers(self, &graph, f64::INFINITY, &|row, column| {
                lost.entry(context, row, column)
            })
        }?
        .pairs(matrix.transposes())
    }
}

//! Distances between points of which a few are a million times as long as most.
//!
//! The pairs of such a far point have huge costs, which can make the prices huge too. The rounding
//! errors of those would then hide the costs of the ordinary points. So once the far points have
//! their partners, the others are matched again among themselves.

use super::allowances::Allowances;
use super::effort::Effort;
use super::pricing;
use super::source::Source;
use crate::assign::{Edge, HARMLESS_RATIO, Minima};
use crate::error::Result;
use crate::product::multiply::Advice;
use crate::product::screen::precision::Precision;
use crate::reduce::cost::rule::Rule;
use crate::reduce::least_slack::pass::{Member, Pass, Shortlists};
use crate::runtime::context::{Context, Stage};
use crate::runtime::memory::{collect, filled};

/// The size beyond which a point is far, if any of these rows and columns is.
pub(super) fn far_size([rows, columns]: &[Vec<f64>; 2]) -> Result<Option<f64>> {
    let mut sizes = collect(rows.iter().chain(columns).copied().filter(|&size| size > 0.0))?;
    let Some(last) = sizes.len().checked_sub(1) else { return Ok(None) };
    let limit = HARMLESS_RATIO * *sizes.select_nth_unstable_by(last / 2, f64::total_cmp).1;
    // Sizes are shares of the longest.
    Ok((limit < 1.0).then_some(limit))
}

/// Makes the `choices` of the ordinary rows optimal at their own scale, and keeps the far points' pairs.
pub(super) fn match_ordinary_points_again(
    context: Context,
    source: &dyn Source,
    rule: Rule,
    sizes: &[Vec<f64>; 2],
    far_size: f64,
    choices: &mut [Edge],
) -> Result<()> {
    let is_far = |side: usize, at: usize| sizes[side][at] > far_size;
    let is_settled =
        |row: usize| is_far(0, row) || choices[row].is_some() && is_far(1, choices[row].column);
    let rows = collect((0..choices.len()).filter(|&row| !is_settled(row)))?;
    if rows.is_empty() {
        return Ok(());
    }
    context.note(Stage::WithoutOutliers);
    let mut is_taken = filled(false, sizes[1].len())?;
    for row in (0..choices.len()).filter(|&row| is_settled(row) && choices[row].is_some()) {
        is_taken[choices[row].column] = true;
    }
    // The solver needs as many columns as rows. So under a threshold, which leaves rows unmatched,
    // some free far columns may have to stay. They cost more than staying unmatched does.
    let mut columns = collect((0..is_taken.len()).filter(|&column| !is_taken[column]))?;
    let ordinary_columns = columns.iter().filter(|&&column| !is_far(1, column)).count();
    columns.sort_by_key(|&column| is_far(1, column));
    columns.truncate(ordinary_columns.max(rows.len()));
    columns.sort_unstable();

    let row_sizes = collect(rows.iter().map(|&row| sizes[0][row]))?;
    let ordinary_sizes = sizes.iter().flatten().copied().filter(|&size| size <= far_size);
    let allowances = Allowances::new(rule, &row_sizes, ordinary_sizes.fold(0.0, f64::max));
    let rest = Submatrix { whole: source, sides: [rows, columns] };
    let state = pricing::solve(context, &rest, allowances, Effort::new(context, &rest)?)?;
    let [rows, columns] = &rest.sides;
    for (&row, edge) in rows.iter().zip(state.into_solution()?.choices) {
        choices[row] =
            if edge.is_some() { Edge { column: columns[edge.column], ..edge } } else { edge };
    }
    Ok(())
}

/// Some rows and columns of a source.
struct Submatrix<'a> {
    whole: &'a dyn Source,
    /// Their numbers in the whole, in ascending order.
    sides: [Vec<usize>; 2],
}

impl Source for Submatrix<'_> {
    fn shape(&self) -> (usize, usize) {
        (self.sides[0].len(), self.sides[1].len())
    }

    fn advice(&self) -> Advice {
        self.whole.advice()
    }

    fn screens(&self) -> &[Precision] {
        self.whole.screens()
    }

    fn minima(&self, _: Context) -> Result<Option<Minima>> {
        Ok(None)
    }

    fn list(&self, context: Context, pass: &Pass) -> Result<Shortlists> {
        let in_whole = |side: usize| {
            let members = pass.sides[side].iter();
            collect(
                members.map(|member| Member { index: self.sides[side][member.index], ..*member }),
            )
        };
        let mut lists =
            self.whole.list(context, &Pass { sides: [in_whole(0)?, in_whole(1)?], ..*pass })?;
        for (lists, partners) in lists.iter_mut().zip(self.sides.iter().rev()) {
            let place = |partner: usize| partners.partition_point(|&other| other < partner);
            lists.iter_mut().for_each(|list| list.renumber(place));
        }
        Ok(lists)
    }

    fn costs(&self, context: Context, pairs: &[(usize, usize)]) -> Result<Vec<f64>> {
        let in_whole =
            pairs.iter().map(|&(row, column)| (self.sides[0][row], self.sides[1][column]));
        self.whole.costs(context, &collect(in_whole)?)
    }
}

//! Many components that differ only in their last few digits.
//!
//! Rounding hides their differences from any product. But magnifying a group about one of its
//! members multiplies all distances by one factor, so the best partners stay the same.

use num_complex::Complex64;

use super::keys::ByKey;
use super::pivot::is_proved_within;
use crate::error::{Error, Result};
use crate::input::Components;
use crate::product::dense::columns::column_major;
use crate::product::dense::pair::DensePair;
use crate::product::dense::set::DenseSet;
use crate::product::set::{Reading, Zeros};
use crate::product::similarity::Sign;
use crate::reduce::best::{Best, Bests};
use crate::runtime::context::{Context, Stage};
use crate::runtime::memory::{Buffer, collect, filled};
use crate::tuning::LEAST_NEAR_DUPLICATES;

/// A group is every component within this distance of its pivot.
const RADIUS: f64 = 1e-10;
/// What a group's radius becomes: wide enough for the screen, and too flat for the sphere's
/// curvature to break a tie.
const MAGNIFIED_RADIUS: f64 = 1e-6;
/// Tried for each run of close keys, which may hold a group and its negative, or none.
const MOST_PIVOTS: usize = 4;

/// Finds the best partners within a group that has been magnified.
type Search<'a> = &'a dyn Fn(Context, DensePair) -> Result<Bests>;

/// Writes into `bests` the best partners of the components that are in groups.
pub(crate) fn search(
    context: Context,
    sets: DensePair,
    [rows, columns]: [&ByKey; 2],
    search_magnified: Search,
    bests: &mut Bests,
) -> Result<()> {
    if sets.rows.compared_modes() > 1 {
        return Ok(());
    }
    let among_columns = DensePair { rows: sets.columns, ..sets };
    for run in columns.runs(RADIUS / 10.0).filter(|run| run.len() >= LEAST_NEAR_DUPLICATES) {
        let mut is_tried = filled(false, run.len())?;
        for _ in 0..MOST_PIVOTS {
            let Some(at) = is_tried.iter().position(|&is_tried| !is_tried) else { break };
            let (key, pivot) = run[at];
            let columns =
                GroupSide::find(context, among_columns, pivot, columns.near(key, RADIUS))?;
            for (is_tried, (_, component)) in is_tried.iter_mut().zip(run) {
                *is_tried |= columns.components.binary_search(component).is_ok();
            }
            if columns.components.len() >= LEAST_NEAR_DUPLICATES {
                let rows = GroupSide::find(context, sets, pivot, rows.near(key, RADIUS))?;
                search_group(context, sets, pivot, [rows, columns], search_magnified, bests)?;
            }
        }
    }
    Ok(())
}

/// The components of one side that are in a group, in ascending order.
struct GroupSide {
    components: Vec<usize>,
    /// From the pivot.
    distances: Vec<f64>,
}

impl GroupSide {
    fn find(
        context: Context,
        sets: DensePair,
        pivot: usize,
        rows: &[(f64, usize)],
    ) -> Result<Self> {
        let mut members =
            context.map(rows, 2.0 * sets.gap_nanoseconds(), |(): &mut (), &(_, row)| {
                Ok((row, Best::candidate(context.backend, sets, row, pivot).distance()))
            })?;
        members.retain(|&(_, distance)| distance <= RADIUS);
        members.sort_unstable_by_key(|&(row, _)| row);
        Ok(Self {
            components: collect(members.iter().map(|member| member.0))?,
            distances: collect(members.iter().map(|member| member.1))?,
        })
    }

    /// The unit columns, each moved `factor` times as far from the pivot.
    fn magnified(
        &self,
        context: Context,
        sets: DensePair,
        pivot: usize,
        factor: f64,
    ) -> Result<Buffer<f64>> {
        let length = sets.rows.length();
        let mut centre = filled(0.0, length)?;
        sets.columns.write_unit(0, pivot, Complex64::ONE, &mut centre);
        let mut values = Buffer::new(length, self.components.len())?;
        let context = context.for_work(2.0 * values.len() as f64);
        let groups = values.chunks_mut(16 * length).zip(self.components.chunks(16));
        context.for_each(groups, |(): &mut (), (values, components)| {
            for (column, &component) in values.chunks_mut(length).zip(components) {
                let turn = sets.correlation(context.backend, component, pivot);
                let phase =
                    if sets.sign == Sign::Kept { Complex64::ONE } else { turn / turn.norm() };
                sets.rows.write_unit(0, component, phase, column);
                column.iter_mut().zip(&centre).for_each(|(x, c)| *x = c + factor * (*x - c));
            }
            Ok(())
        })?;
        Ok(values)
    }

    /// Takes the partners that were `found` among `others`, by their places there.
    fn record(
        &self,
        context: Context,
        sets: DensePair,
        found: &[Best],
        others: &Self,
        bests: &mut [Best],
    ) -> Result<()> {
        let pairs = collect(self.components.iter().zip(found))?;
        let exact = context.map(
            &pairs,
            2.0 * sets.gap_nanoseconds(),
            |(): &mut (), &(&component, found)| {
                let partner = others.components.get(found.partner).ok_or(Error::InputChanged)?;
                Ok(Best::candidate(context.backend, sets, component, *partner))
            },
        )?;
        for ((&component, distance), best) in self.components.iter().zip(&self.distances).zip(exact)
        {
            if is_proved_within(RADIUS, *distance, best) {
                bests[component] = best;
            }
        }
        Ok(())
    }
}

fn search_group(
    context: Context,
    sets: DensePair,
    pivot: usize,
    [rows, columns]: [GroupSide; 2],
    search_magnified: Search,
    bests: &mut Bests,
) -> Result<()> {
    if rows.components.is_empty() {
        return Ok(());
    }
    context.note(Stage::NearDuplicates);
    let radius = rows.distances.iter().chain(&columns.distances).fold(1e-15, |a, &b| b.max(a));
    let (factor, among_columns) =
        (MAGNIFIED_RADIUS / radius, DensePair { rows: sets.columns, ..sets });
    let values = [
        rows.magnified(context, sets, pivot, factor)?,
        columns.magnified(context, among_columns, pivot, factor)?,
    ];
    let [a, b] = values.each_ref().map(|values| {
        Components::from(column_major(values, sets.rows.length(), sets.rows.complex))
    });
    let context = context.without_progress();
    let readings = Reading::of_pair(&a, &b, Zeros::Dead);
    let (a, b) =
        (DenseSet::new(context, &a, readings[0])?, DenseSet::new(context, &b, readings[1])?);
    let found = search_magnified(context, DensePair { rows: &a, columns: &b, sign: sets.sign })?;
    rows.record(context, sets, &found.rows, &columns, &mut bests.rows)?;
    columns.record(context, sets.flipped(), &found.columns, &rows, &mut bests.columns)
}

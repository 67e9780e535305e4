//! A pass over the `f64` product.

use std::array::from_fn;

use super::waves::{Part, for_each_block};
use super::{Lists, Pass};
use crate::error::Result;
use crate::kernel::block::Block;
use crate::kernel::simd::{DOUBLES, Doubles, Floats, Simd, Vector, dispatch, set_bits};
use crate::matching::objective::{GRAIN_SHIFT, Objective};
use crate::matching::plan::packed_width;
use crate::runtime::context::{Context, Stage, spans};
use crate::runtime::memory::collect;
use crate::sets::packed::{BLOCK_PANELS, Packed, Strip, product_nanoseconds, strip_height};

/// Fills `lists`.
pub(super) fn list(
    context: Context,
    objective: &Objective,
    pass: &Pass,
    [row_lists, column_lists]: &mut Lists,
) -> Result<()> {
    let (sets, [rows, columns]) = (objective.sets, &pass.sides);
    let work = product_nanoseconds(context.backend, sets.rows, rows.len(), columns.len());
    context.note(Stage::Dense);
    let (context, height) = (context.for_work(work), strip_height(sets.rows, rows.len()));
    let width = packed_width(sets.rows.length());
    for span in spans(columns.len(), width) {
        let components =
            collect(columns[span.clone()].iter().map(|own| sets.columns.live[own.index]))?;
        let packed = Packed::columns(context, sets.columns, &components)?;
        let visit = |(strip, loaded): &mut (Strip, Option<usize>), mut rows: Part, band: Part| {
            if loaded.replace(rows.start) != Some(rows.start) {
                let components = collect(rows.members.iter().map(|own| sets.rows.live[own.index]))?;
                strip.load(context, sets.rows, &components)?;
            }
            for span in spans(band.members.len(), BLOCK_PANELS * DOUBLES) {
                let panels =
                    (band.start + span.start) / DOUBLES..(band.start + span.end).div_ceil(DOUBLES);
                let block = strip.correlate(context, &packed, panels)?;
                for (panel, first) in block.panels().zip(span.step_by(DOUBLES)) {
                    let own = first..band.members.len().min(first + DOUBLES);
                    let lists = band.lists.get_mut(own.clone()).unwrap_or_default();
                    let columns = Part { start: first, members: &band.members[own], lists, ..band };
                    let parts = (&mut rows, columns);
                    dispatch!(context.backend, |simd| {
                        offer_panel(simd, context, objective, panel, parts)
                    })?;
                }
            }
            Ok(())
        };
        for_each_block(context, pass, (height, row_lists), (span, column_lists), visit)?;
    }
    Ok(())
}

/// Offers the pairs of `rows` with up to eight `columns`, whose correlations are in `panel`.
#[inline(always)]
fn offer_panel<S: Simd>(
    simd: S,
    context: Context,
    objective: &Objective,
    panel: &[Doubles],
    (rows, columns): (&mut Part, Part),
) -> Result<()> {
    let member = |lane: usize| columns.members[lane.min(columns.members.len() - 1)];
    let (indices, prices): ([usize; DOUBLES], Doubles) =
        (from_fn(|lane| member(lane).index), from_fn(|lane| member(lane).dual));
    let mut bounds: Doubles =
        from_fn(|lane| columns.lists.get(lane).map_or(f64::NEG_INFINITY, |list| list.bound));
    let (complex, small) = (objective.sets.rows.complex, objective.least_rankable_cost());
    let shift = simd.double(if objective.is_distance() { 0.0 } else { GRAIN_SHIFT });
    for (at, (row, list)) in rows.members.iter().zip(&mut *rows.lists).enumerate() {
        let costs = objective.costs_of_correlations(simd, (row.index, &indices), |lane| {
            Block::entry(panel, at, lane, complex)
        });
        // The product cannot rank the smallest costs, so they count as zero until they are wanted.
        let costs = costs.if_less(simd.double(small), simd.double(0.0), (costs + shift) - shift);
        let slacks = costs - simd.doubles(prices) - simd.double(row.dual);
        let unwanted = slacks.at_least(simd.doubles(bounds).max(simd.double(list.bound)));
        let costs = costs.lanes();
        for lane in set_bits(!unwanted & ((1 << columns.members.len()) - 1)) {
            let (column, mut cost) = (indices[lane], costs[lane]);
            if cost == 0.0 {
                context.check()?;
                cost = objective.rounded(objective.exact_cost(context, (row.index, column))?);
            }
            let slack = cost - prices[lane] - row.dual;
            list.offer(column, slack, rows.length)?;
            if let Some(list) = columns.lists.get_mut(lane) {
                list.offer(row.index, slack, columns.length)?;
                bounds[lane] = list.bound;
            }
        }
    }
    Ok(())
}

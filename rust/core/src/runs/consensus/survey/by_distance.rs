//! The survey of points. It depends only on their differences, and so not on where the origin is.

use num_complex::Complex64;

use super::{RunSurvey, Standing, Survey, silhouette};
use crate::error::Result;
use crate::input::Components;
use crate::product::Product;
use crate::product::comparison::Comparison;
use crate::product::magnitude::Magnitude;
use crate::product::set::{Set, Zeros};
use crate::product::similarity::Sign;
use crate::runs::consensus::centres::Centres;
use crate::runs::consensus::pairing::{Member, Pairing};
use crate::runs::consensus::rivals::{Contender, meet_rivals};
use crate::runs::consensus::runs::Runs;
use crate::runtime::context::Context;
use crate::runtime::memory::{collect, filled, reserve};

/// A squared distance that is made from two norms and a cosine is right to this share of the sum of
/// their squares, however long the columns are.
const ROUGH_ERROR: f64 = 1e-12;
/// Points differ by rounding alone if their distance is under this share of the longest.
const ROUNDING_DISTANCE: f64 = 8.0 * f64::EPSILON;

pub(super) fn survey(
    context: Context,
    runs: &Runs,
    pairing: &Pairing,
    centres: &Centres,
    counted: &[usize],
) -> Result<Survey> {
    let (slots, counts) = (centres.components(runs)?, &centres.counts);
    let used_slots = collect((0..pairing.width).filter(|&slot| counts[slot] > 0))?;
    let ruler = Ruler { slots: &slots, used_slots: &used_slots, unit: runs.distance_unit() };
    let members_of = |at: usize| collect(pairing.of_runs[at].members());

    let to_centres = runs.map(context, counted, |context, at| {
        ruler.to_own_centres(context, &*runs.each[at].comparable(runs.form)?, &members_of(at)?)
    })?;
    let mut variances = filled(0.0, pairing.width)?;
    for (&at, squares) in counted.iter().zip(&to_centres) {
        for (Member { slot, .. }, square) in pairing.of_runs[at].members().zip(squares) {
            variances[slot] += square / counts[slot] as f64;
        }
    }
    let spacings = ruler.squared_spacings(context, &variances)?;
    let to_rivals = runs.map(context, counted, |context, at| {
        let run = runs.each[at].comparable(runs.form)?;
        ruler.to_nearest_rivals(context, &run, &members_of(at)?, &variances)
    })?;

    let noise = ROUNDING_DISTANCE * ROUNDING_DISTANCE;
    let as_gap = |square: f64, spacing: f64| if square > noise { square / spacing } else { 0.0 };
    let squared_spacing =
        used_slots.iter().map(|&slot| spacings[slot]).sum::<f64>() / used_slots.len().max(1) as f64;
    let mut of_runs = Vec::new();
    reserve(&mut of_runs, counted.len())?;
    for ((&at, to_centres), to_rivals) in counted.iter().zip(to_centres).zip(to_rivals) {
        let members = pairing.of_runs[at].members().zip(&to_centres).zip(to_rivals);
        let members = collect(members.map(|((Member { slot, .. }, &square), to_rival)| {
            if counts[slot] == 1 {
                return Standing { similarity: 0.0, silhouette: 0.0 };
            }
            // The mean of the others lies this many times as far away as the centre.
            let stretch = counts[slot] as f64 / (counts[slot] - 1) as f64;
            Standing {
                similarity: (1.0 - as_gap(stretch * stretch * square, spacings[slot])).max(-1.0),
                silhouette: silhouette(stretch * (square + variances[slot]), to_rival, noise),
            }
        }))?;
        of_runs.push(RunSurvey {
            centrality: -to_centres.iter().sum::<f64>() / members.len().max(1) as f64,
            widest_gap: as_gap(to_centres.iter().copied().fold(0.0, f64::max), squared_spacing),
            nearest_rival: 1.0,
            may_move: true,
            members,
        });
    }
    Ok(Survey { of_runs, squared_spacing })
}

/// Measures squared distances from the centres.
struct Ruler<'a> {
    slots: &'a Components<'a>,
    used_slots: &'a [usize],
    unit: Magnitude,
}

/// The rivals of one point that may be the nearest, for all that the product can tell.
struct Candidates {
    /// The point's norm.
    norm: f64,
    /// The nearest rival is no further than this.
    limit: f64,
    /// Each slot, with the least that it may be away.
    slots: Vec<(usize, f64)>,
}

impl Ruler<'_> {
    fn norm(&self, set: &Set, at: usize) -> f64 {
        set.magnitude(at).over(self.unit)
    }

    /// The squared distance of each of the `members` of a `model` from its own centre.
    fn to_own_centres(
        &self,
        context: Context,
        model: &Components,
        members: &[Member],
    ) -> Result<Vec<f64>> {
        let comparison = Comparison::new(context, model, self.slots, Zeros::Points)?;
        let pairs = collect(members.iter().map(|member| (member.component, member.slot)))?;
        self.exact_squares(context, comparison.product(Sign::Kept), &pairs)
    }

    /// For each of the `members` of a `model`, its least mean squared distance from the members of
    /// another slot, which have these `variances`. It is infinite if there is no other.
    fn to_nearest_rivals(
        &self,
        context: Context,
        model: &Components,
        members: &[Member],
        variances: &[f64],
    ) -> Result<Vec<f64>> {
        let comparison = Comparison::new(context, model, self.slots, Zeros::Points)?;
        let product = comparison.product(Sign::Kept);
        let norms = collect((0..variances.len()).map(|slot| self.norm(product.columns, slot)))?;
        let mut contenders = collect(members.iter().map(|&Member { component, slot }| {
            let norm = self.norm(product.rows, component);
            Contender { slot, state: Candidates { norm, limit: f64::INFINITY, slots: Vec::new() } }
        }))?;
        let meet = |point: &mut Candidates, slot: usize, cosine: Complex64| {
            let squares = point.norm * point.norm + norms[slot] * norms[slot];
            let rough = squares - 2.0 * point.norm * norms[slot] * cosine.re + variances[slot];
            let error = ROUGH_ERROR * squares;
            if rough - error < point.limit {
                point.limit = point.limit.min(rough + error);
                reserve(&mut point.slots, 1)?;
                point.slots.push((slot, rough - error));
            }
            Ok(())
        };
        let components = collect(members.iter().map(|member| member.component))?;
        meet_rivals(context, product, &components, self.used_slots, &mut contenders, meet)?;

        let mut pairs = Vec::new();
        for (&component, Contender { state: point, .. }) in components.iter().zip(&mut contenders) {
            point.slots.retain(|&(_, least)| least <= point.limit);
            reserve(&mut pairs, point.slots.len())?;
            pairs.extend(point.slots.iter().map(|&(slot, _)| (component, slot)));
        }
        let mut squares = self.exact_squares(context, product, &pairs)?.into_iter();
        collect(contenders.iter().map(|contender| {
            let rivals = contender.state.slots.iter().zip(&mut squares);
            rivals
                .map(|(&(slot, _), square)| square + variances[slot])
                .fold(f64::INFINITY, f64::min)
        }))
    }

    /// For each slot, the squared distance of its centre from the nearest other one. A lone slot is
    /// compared with a point like its members that lies at right angles to them.
    fn squared_spacings(&self, context: Context, variances: &[f64]) -> Result<Vec<f64>> {
        let mut spacings = filled(0.0, variances.len())?;
        if let &[slot] = self.used_slots {
            let comparison = Comparison::new(context, self.slots, self.slots, Zeros::Points)?;
            let norm = self.norm(comparison.product(Sign::Kept).rows, slot);
            spacings[slot] = 2.0 * (norm * norm + variances[slot]);
            return Ok(spacings);
        }
        let centres =
            collect(self.used_slots.iter().map(|&slot| Member { component: slot, slot }))?;
        let squares = self.to_nearest_rivals(context, self.slots, &centres, &spacings)?;
        self.used_slots.iter().zip(squares).for_each(|(&slot, square)| spacings[slot] = square);
        Ok(spacings)
    }

    /// The squared distance of each of `pairs`, which keeps its digits however close they are.
    fn exact_squares(
        &self,
        context: Context,
        product: Product,
        pairs: &[(usize, usize)],
    ) -> Result<Vec<f64>> {
        if product.rows.is_plain() {
            let distances = product.distances(context, pairs)?;
            return collect(distances.iter().map(|distance| distance.over(self.unit).powi(2)));
        }
        let compared = product.compare(context, pairs)?;
        collect(pairs.iter().zip(compared).map(|(&(row, column), compared)| {
            let (a, b) = (self.norm(product.rows, row), self.norm(product.columns, column));
            (a - b).powi(2) + 2.0 * a * b * compared.gap_under(Sign::Kept)
        }))
    }
}

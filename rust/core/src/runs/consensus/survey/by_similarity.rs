//! The survey of unit members.

use num_complex::Complex64;

use super::{RunSurvey, Standing, Survey, gain, silhouette};
use crate::error::Result;
use crate::input::Components;
use crate::product::Product;
use crate::product::comparison::Comparison;
use crate::product::similarity::TIE;
use crate::runs::consensus::centres::Centres;
use crate::runs::consensus::pairing::{Member, NEGLIGIBLE_TURN_GAIN, Pairing, Placement};
use crate::runs::consensus::rivals::{Contender, meet_rivals};
use crate::runs::consensus::run::Run;
use crate::runs::consensus::runs::Runs;
use crate::runtime::context::{Context, Stage};
use crate::runtime::memory::{collect, filled};

/// If the other members' total has a smaller square than this, it has lost digits to cancellation.
const LEAST_ACCURATE_SQUARE: f64 = 0.25;

pub(super) fn survey(
    context: Context,
    runs: &Runs,
    pairing: &Pairing,
    centres: &Centres,
    counted: &[usize],
) -> Result<Survey> {
    let slots = centres.components(runs)?;
    let used_slots = collect((0..pairing.width).filter(|&slot| centres.counts[slot] > 0))?;
    let surveyor = Surveyor { runs, centres, slots: &slots, used_slots: &used_slots };
    let of_runs = runs.map(context, counted, |context, at| {
        surveyor.survey_run(context, &runs.each[at], &pairing.of_runs[at])
    })?;
    Ok(Survey { of_runs, squared_spacing: 1.0 })
}

struct Surveyor<'a> {
    runs: &'a Runs<'a>,
    centres: &'a Centres,
    slots: &'a Components<'a>,
    used_slots: &'a [usize],
}

/// How a turned member stands to the centre of the other members of its slot.
#[derive(Clone, Copy)]
struct ToOthers {
    correlation: Complex64,
    /// The length of that centre.
    length: f64,
    /// The member's correlation with the centre that includes it.
    with_centre: Complex64,
    /// Whether another turn in some mode would bring it closer.
    may_turn: bool,
}

/// What a member keeps of its rivals.
struct Nearest {
    similarity: f64,
    /// The highest mean similarity to a slot's members.
    mean_similarity: f64,
}

impl Surveyor<'_> {
    fn survey_run(&self, context: Context, run: &Run, placement: &Placement) -> Result<RunSurvey> {
        let (runs, centres, sign) = (self.runs, self.centres, self.runs.sign());
        let comparable = run.comparable(runs.form)?;
        let comparison = Comparison::new(context, &comparable, self.slots, runs.zeros())?;
        let product = comparison.product(sign);
        let pairs = collect(placement.members().map(|member| (member.component, member.slot)))?;
        let to_others = self.to_others(context, product, run, placement, &pairs)?;

        let lengths = (0..centres.counts.len()).map(|slot| centres.length(product.columns, slot));
        let lengths = collect(lengths)?;
        let none = || Nearest { similarity: -1.0, mean_similarity: f64::NEG_INFINITY };
        let mut nearest =
            collect(pairs.iter().map(|&(_, slot)| Contender { slot, state: none() }))?;
        let components = collect(pairs.iter().map(|&(component, _)| component))?;
        let meet = |nearest: &mut Nearest, slot: usize, correlation: Complex64| {
            let similarity = sign.similarity(correlation);
            nearest.similarity = nearest.similarity.max(similarity);
            nearest.mean_similarity = nearest.mean_similarity.max(similarity * lengths[slot]);
            Ok(())
        };
        meet_rivals(context, product, &components, self.used_slots, &mut nearest, meet)?;

        let totals =
            self.used_slots.iter().map(|&slot| centres.counts[slot] as f64 * lengths[slot]);
        let shortest_total = totals.fold(f64::INFINITY, f64::min);
        let gaps = to_others.iter().map(|others| 1.0 - sign.similarity(others.with_centre));
        let widest_gap = gaps.fold(0.0, f64::max);
        let mut found = RunSurvey {
            members: filled(Standing { similarity: 0.0, silhouette: 0.0 }, pairs.len())?,
            centrality: 0.0,
            widest_gap,
            nearest_rival: -1.0,
            may_move: false,
        };
        for ((standing, others), nearest) in found.members.iter_mut().zip(to_others).zip(nearest) {
            let other_count = centres.counts[nearest.slot] - 1;
            // Adding zero takes the sign off a zero.
            let similarity = sign.similarity(others.correlation).clamp(-1.0, 1.0) + 0.0;
            let mean_similarity = similarity * others.length;
            if other_count > 0 {
                let nearest_gap = 1.0 - nearest.state.mean_similarity;
                let silhouette = silhouette(1.0 - mean_similarity, nearest_gap, TIE);
                *standing = Standing { similarity, silhouette };
            }
            found.centrality += mean_similarity * other_count as f64 / pairs.len() as f64;
            found.nearest_rival = found.nearest_rival.max(nearest.state.similarity);
            // Under a threshold, a member that is alone adds nothing to its slot.
            let present_gain = match other_count {
                0 => 0.0,
                _ => gain(similarity, others.length * other_count as f64),
            };
            found.may_move |= others.may_turn
                || present_gain <= most_gain(nearest.state.similarity, shortest_total, widest_gap);
        }
        Ok(found)
    }

    /// For each of the `pairs` of a member and its slot, which are a row and a column of `product`.
    fn to_others(
        &self,
        context: Context,
        product: Product,
        run: &Run,
        placement: &Placement,
        pairs: &[(usize, usize)],
    ) -> Result<Vec<ToOthers>> {
        let (runs, centres, one) = (self.runs, self.centres, Complex64::ONE);
        let start = ToOthers { correlation: one, length: 1.0, with_centre: one, may_turn: false };
        let mut all = filled(start, pairs.len())?;
        let mut exact = None;
        for mode in 0..runs.form.modes {
            let cosines = product.mode_correlations(context, mode, pairs)?;
            for (at, (&(component, slot), cosine)) in pairs.iter().zip(cosines).enumerate() {
                let count = centres.counts[slot] as f64;
                let turn = placement.turns(component)[mode].conj();
                let total = count * centres.length_in_mode(product.columns, mode, slot);
                // The member is a unit vector, which is taken out of its slot's total.
                let along = turn * cosine * total - 1.0;
                let square = total * total - 2.0 * along.re - 1.0;
                let rest = if count == 1.0 {
                    Rest::default()
                } else if square >= LEAST_ACCURATE_SQUARE && !product.columns.is_origin(slot) {
                    Rest { cosine: along / square.sqrt(), length: square.sqrt() / (count - 1.0) }
                } else {
                    let exact = match &exact {
                        Some(exact) => exact,
                        None => exact.insert(self.exact_rests(context, run, placement, pairs)?),
                    };
                    let Rest { cosine, length } = exact[mode * pairs.len() + at];
                    Rest { cosine: turn * cosine, length }
                };
                all[at].include(rest, turn * cosine);
                let turn_gain = rest.cosine.norm_sqr().sqrt() - rest.cosine.re;
                all[at].may_turn |= runs.are_turned() && turn_gain > NEGLIGIBLE_TURN_GAIN;
            }
        }
        if let Some(weights) = centres.parts.get(runs.form.modes) {
            for (others, Member { component, slot }) in all.iter_mut().zip(placement.members()) {
                let (part, count) = (runs.form.modes, centres.counts[slot] as f64);
                let factor = runs.factor(run, part, component, placement.turns(component));
                let weight = factor.times(run.part(part).value(0, component));
                let centre = weights.numbers().value(0, slot);
                let rest = weight.conj() * (centre * count - weight) / (count - 1.0).max(1.0);
                others
                    .include(Rest::of_number(rest), Rest::of_number(weight.conj() * centre).cosine);
            }
        }
        Ok(all)
    }

    /// For each mode and each of the `pairs`, the centre of the others, from a sum of its own.
    fn exact_rests(
        &self,
        context: Context,
        run: &Run,
        placement: &Placement,
        pairs: &[(usize, usize)],
    ) -> Result<Vec<Rest>> {
        context.note(Stage::LeftOut);
        let runs = self.runs;
        let others = self.centres.without(context, runs, run, placement)?;
        let (comparable, slots) = (run.comparable(runs.form)?, others.components(runs)?);
        let mut rests = filled(Rest::default(), runs.form.modes * pairs.len())?;
        for (mode, rests) in rests.chunks_mut(pairs.len()).enumerate() {
            // Each mode is compared alone, as a part that has cancelled would hide the others.
            let (columns, centres) = (comparable.mode(mode), slots.mode(mode));
            let comparison = Comparison::new(context, &columns, &centres, runs.zeros())?;
            let product = comparison.product(runs.sign());
            let cosines = product.mode_correlations(context, 0, pairs)?;
            for ((rest, &(_, slot)), cosine) in rests.iter_mut().zip(pairs).zip(cosines) {
                let length = others.length_in_mode(product.columns, 0, slot);
                if length > 0.0 {
                    *rest = Rest { cosine, length };
                }
            }
        }
        Ok(rests)
    }
}

/// In one part, the centre of a slot's other members: its cosine with the member, and its length.
#[derive(Clone, Copy, Default)]
struct Rest {
    cosine: Complex64,
    length: f64,
}

impl Rest {
    /// For a part of one row, from the `product` of the member with that centre.
    fn of_number(product: Complex64) -> Self {
        let length = product.norm();
        if length > TIE { Self { cosine: product / length, length } } else { Self::default() }
    }
}

impl ToOthers {
    /// Takes in one more part.
    fn include(&mut self, rest: Rest, with_centre: Complex64) {
        self.correlation *= rest.cosine;
        self.length *= rest.length;
        self.with_centre *= with_centre;
    }
}

/// The most that a unit vector could add to the norm of a total, once another of its run has been
/// taken out. Before that, the total has at least this `norm`, at most this `similarity` to the
/// vector, and at most this `gap` to the other.
fn most_gain(similarity: f64, norm: f64, gap: f64) -> f64 {
    if norm <= 1.0 {
        return f64::INFINITY;
    }
    // Taking the other out shortens the total by at most one, and moves it sideways by a sine.
    let sine = (2.0 * gap).sqrt().min(1.0);
    gain((similarity.max(0.0) + sine / (norm - 1.0)).min(1.0), norm - 1.0)
}

//! Whether and how to screen, decided by screening a few lines first.

use super::quantise::{MOST_DEPTH, Precision, Role};
use super::round::{Guess, Operands};
use super::sample::{SAMPLE, sample_first};
use super::shortlist::Verdict;
use super::sift::count_hits;
use crate::context::{Context, Stage};
use crate::correlate::{Lines, Sides, dense_nanoseconds};
use crate::error::Result;
use crate::input::Matrix;
use crate::simd::Backend;

/// In longer columns, too many runners-up are within the margin of the leader.
const MOST_DEPTH_FOR_LEADERS: usize = 1024;

pub(super) struct Plan<'a> {
    pub operands: Operands<'a>,
    pub guess: Guess,
    /// Whether to start with the leaders, and keep shortlists only for the lines that they leave.
    pub has_leaders: bool,
}

/// The estimated times of the ways to settle the open lines, in nanoseconds on one core.
struct Costs<'a> {
    backend: Backend,
    sides: Sides<'a>,
    all: &'a Lines,
    open: &'a Lines,
}

impl Costs<'_> {
    fn share(&self) -> f64 {
        self.open.share_of(self.all).min(1.0)
    }

    /// In a larger product, the bars of shortlists soon rule out whole tiles.
    fn suits_leaders(&self) -> bool {
        let entries = self.all.rows.len().saturating_mul(self.all.columns.len());
        self.share() == 1.0
            && self.sides.rows.depth() <= MOST_DEPTH_FOR_LEADERS
            && entries <= 1 << 23
    }

    fn dense(&self) -> f64 {
        let shape = (self.all.rows.len(), self.all.columns.len());
        self.share() * dense_nanoseconds(self.backend, self.sides, shape)
    }

    fn quantising(&self) -> f64 {
        let lanes =
            (self.all.rows.len() << usize::from(self.sides.rows.complex)) + self.all.columns.len();
        20_000.0 + lanes as f64 * (40.0 + 0.5 * self.sides.rows.depth() as f64)
    }

    fn sifting(&self, precision: Precision) -> f64 {
        let rates = self.backend.rates();
        let rate = if precision == Precision::Int8 { rates.int8 } else { rates.int16 };
        let entries =
            (self.all.rows.len() << usize::from(self.sides.rows.complex)) * self.all.columns.len();
        self.share()
            * entries as f64
            * (self.sides.rows.depth() as f64 / rate + 6.0 / rates.float64)
    }

    /// With as many candidates as unrelated columns have. Similarities crowd closer together as
    /// columns get longer, while the margin of bytes stays the same.
    fn expected(&self, precision: Precision) -> f64 {
        let lines = (self.open.rows.len() + self.open.columns.len()) as f64;
        let depth = self.sides.rows.depth() as f64;
        let (candidates, listing) = match precision {
            Precision::Int8 => (1.0 + depth.sqrt() / 7.0, 500.0),
            Precision::Int16 => (1.0, 0.0),
        };
        let rescoring = lines * (listing + candidates * self.sides.gap_nanoseconds() / 2.0);
        self.quantising() + self.sifting(precision) + rescoring
    }

    /// With as many candidates and crowded lines as in the samples, once quantised.
    fn as_sampled(&self, precision: Precision, samples: &[Vec<Verdict>; 2]) -> f64 {
        let (mut total, mut crowded) = (self.sifting(precision), 0.0);
        let sides = [(&self.open.rows, &self.all.rows), (&self.open.columns, &self.all.columns)];
        for (sample, (open, all)) in samples.iter().zip(sides) {
            let stands_for = open.len() as f64 / sample.len() as f64;
            for verdict in sample {
                let rescoring = f64::from(verdict.rescored) * self.sides.gap_nanoseconds();
                total += stands_for * (60.0 * f64::from(verdict.listed) + rescoring);
                crowded += if verdict.is_settled() { 0.0 } else { stands_for / all.len() as f64 };
            }
        }
        let finer = if precision == Precision::Int8 { 0.5 } else { 1.0 };
        total + crowded.min(1.0) / self.share() * finer * self.dense()
    }
}

/// Whether a screen is worth a copy of matrices that are small enough to be multiplied in place.
pub(crate) fn beats_direct(backend: Backend, a: Matrix, b: Matrix) -> bool {
    a.dim().1.min(b.dim().1) >= 192
        && (384..=MOST_DEPTH_FOR_LEADERS).contains(&a.dim().0)
        && backend.rates().int16 >= 3.0 * backend.rates().float64
}

/// The cheapest screen finer than `tried`, or `None` if the dense product is cheaper still.
pub(super) fn plan<'a>(
    context: Context,
    sides: Sides<'a>,
    (all, open): (&'a Lines, &Lines),
    tried: Option<Precision>,
    insist: bool,
) -> Result<Option<Plan<'a>>> {
    let is_possible = sides.rows.modes.len() == 1
        && sides.rows.depth() <= MOST_DEPTH
        && u32::try_from(sides.rows.count().max(sides.columns.count())).is_ok();
    if open.is_empty() || !is_possible {
        return Ok(None);
    }
    let costs = Costs { backend: context.backend, sides, all, open };
    let mut to_beat = if insist && tried.is_none() { f64::INFINITY } else { 0.9 * costs.dense() };
    let mut cheapest = None;
    // On few lines a pilot would cost more than the rare failure of the finer screen. Where
    // leaders fail, they cost only their product; shortlists of ties cost far more.
    let most_unpiloted = if costs.suits_leaders() { 32 * SAMPLE } else { 6 * SAMPLE };
    let is_large = all.rows.len().min(all.columns.len()) > most_unpiloted;
    for precision in [Precision::Int8, Precision::Int16] {
        let expected = costs.expected(precision);
        let is_promising = expected < to_beat && expected <= 1.1 * costs.expected(Precision::Int16);
        if Some(precision) <= tried || !context.choose(precision.stage(), is_promising) {
            continue;
        }
        let operands = Operands::new(context, sides, all, precision)?;
        if cheapest.is_none()
            && !context.choose(Stage::Pilot, precision == Precision::Int8 || is_large)
        {
            let has_leaders = context.choose(Stage::Leaders, costs.suits_leaders());
            return Ok(Some(Plan { operands, guess: Guess::NONE, has_leaders }));
        }
        let samples = samples(context, &operands, open)?;
        let cost = costs.as_sampled(precision, &samples);
        if context.choose(precision.stage(), cost < to_beat) {
            (to_beat, cheapest) = (cost, Some((operands, samples)));
        }
    }
    Ok(cheapest.map(|(operands, samples)| {
        let guess = guess(context, &operands, &samples);
        let is_alone = |verdict: &&Verdict| verdict.is_settled() && verdict.rescored == 1;
        let mostly_alone =
            |sample: &Vec<_>| 8 * sample.iter().filter(is_alone).count() >= 7 * sample.len();
        let pays =
            guess.head.is_none() && costs.suits_leaders() && samples.iter().all(mostly_alone);
        Plan { operands, guess, has_leaders: context.choose(Stage::Leaders, pays) }
    }))
}

/// Whether shortlists will settle the `open` lines sooner than the dense product.
pub(super) fn is_worth_listing(
    context: Context,
    operands: &Operands,
    open: &Lines,
) -> Result<bool> {
    if open.rows.len().max(open.columns.len()) <= 2 * SAMPLE {
        return Ok(true);
    }
    let costs = Costs { backend: context.backend, sides: operands.sides, all: operands.all, open };
    Ok(costs.as_sampled(operands.precision(), &samples(context, operands, open)?) < costs.dense())
}

fn samples(context: Context, operands: &Operands, open: &Lines) -> Result<[Vec<Verdict>; 2]> {
    Ok([
        sample(context, operands, Role::Rows, &open.rows)?,
        sample(context, operands, Role::Columns, &open.columns)?,
    ])
}

/// The verdicts on a few of the `open` lines, from the largest gap to the smallest.
fn sample(
    context: Context,
    operands: &Operands,
    role: Role,
    open: &[usize],
) -> Result<Vec<Verdict>> {
    let count = open.len().min(SAMPLE);
    let part = operands.subset(context, role, &sample_first(open)?[..count])?;
    let side = operands.sift_one(context, role, &part, count, Guess::NONE)?;
    let mut verdicts: Vec<_> =
        operands.verdicts(context, role, side, &[])?.into_iter().map(|(_, v)| v).collect();
    verdicts.sort_by(|a, b| b.best.gap.total_cmp(&a.best.gap));
    Ok(verdicts)
}

fn guess(context: Context, operands: &Operands, samples: &[Vec<Verdict>; 2]) -> Guess {
    // A little under the lowest best similarity, once the lowest `outliers` are set aside.
    let bars = |outliers: usize| {
        samples.each_ref().map(|sample| {
            // A shortlist of nothing but ties is trimmed to nothing, and so has no best.
            let sample = &sample[sample.partition_point(|verdict| !verdict.best.is_some())..];
            let kept = &sample[outliers * sample.len() / SAMPLE..];
            kept.first().map_or(f32::NEG_INFINITY, |lowest| {
                let spread = lowest.best.gap - kept[kept.len() / 2].best.gap;
                (-(lowest.best.gap + spread / 2.0) as f32).next_down()
            })
        })
    };
    let plain = Guess { bars: bars(0), head: None };
    if !context.choose(Stage::Head, true) {
        return plain;
    }
    let (rows, columns) = (&operands.rows, &operands.columns);
    let count = rows.lines.len().min(SAMPLE);
    let (mut cheapest, mut to_beat, mut shortest) = (plain, 0.8, 0);
    // From the highest bars on, as lower ones need at least as much depth. A failure shows at once.
    for outliers in [8, 4, 2, 0] {
        let (bars, most) = (bars(outliers), 2 * count);
        let sampled = bars.into_iter().zip(samples).filter(|(_, sample)| !sample.is_empty());
        let lowest = sampled.fold(0.0, |lowest, (bar, _)| bar.min(lowest));
        let prunes = |&head: &usize| {
            let test = (head, lowest);
            count_hits(context.backend, operands.form(), (rows, count), columns, test, most) <= most
        };
        let Some(head) = (shortest..rows.cuts.len() - 1).find(prunes) else { break };
        shortest = head;
        // Outliers on both sides need a second round, at the whole depth.
        let depth = rows.steps_to(Some(head)) as f64 / rows.steps_to(None) as f64;
        let cost = depth + 2.0 * outliers as f64 / SAMPLE as f64;
        if cost < to_beat {
            (cheapest, to_beat) = (Guess { bars, head: Some(head) }, cost);
        }
    }
    cheapest
}

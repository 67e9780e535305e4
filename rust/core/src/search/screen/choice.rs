//! Whether to screen, in which precision, and with which hint.
//!
//! All paths are exact, so a wrong choice here costs only time. `CORRINDEX_EXPLAIN=1` prints the
//! choices as they are made.

use super::estimates::Estimates;
use super::hint::{Hint, shortest_prefix};
use super::pair::QuantisedPair;
use super::trial::Trial;
use crate::error::Result;
use crate::product::dense::pair::DensePair;
use crate::product::screen::precision::Precision;
use crate::product::side::Side;
use crate::reduce::best::Best;
use crate::reduce::partners::Query;
use crate::reduce::screened::candidates::cutoff_for;
use crate::runtime::context::{Context, Stage};
use crate::runtime::memory::collect;
use crate::search::rescore::Outcome;
use crate::search::subsets::Subsets;
use crate::tuning::{
    self, MOST_LENGTH_FOR_TOP_TWO, MOST_PAIRS_FOR_TOP_TWO, RESCORINGS_PER_QUANTISING, SAMPLE,
};

/// Why a set is screened.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Purpose {
    /// To save time, so only if it is quicker than the `f64` product.
    Speed,
    /// To rank partners that are too close for that product, so whatever it costs.
    Resolution,
}

/// A screen that is ready to scan.
pub(crate) struct Screening<'a> {
    pub quantised: QuantisedPair<'a>,
    /// The cut at which its product can stop, if not at the whole length.
    pub prefix: Option<usize>,
}

/// How to screen for best partners.
pub(crate) struct ScreenPlan<'a> {
    pub quantised: QuantisedPair<'a>,
    pub hint: Hint,
    /// Whether candidate lists are kept only for the components that the top two leave open.
    pub starts_with_top_two: bool,
}

/// A screen, what it found for a sample of each side, and the time that this suggests for the rest.
struct Sampled<'a> {
    quantised: QuantisedPair<'a>,
    samples: [Vec<Outcome<Best>>; 2],
    cost: f64,
}

/// What a sample shows of one precision.
#[allow(clippy::large_enum_variant, reason = "a search has one at a time")]
enum Verdict<'a> {
    Ready(Sampled<'a>),
    /// The next finer screen should be quicker.
    Outdone,
    /// The `f64` product should be quicker.
    TooSlow,
}

/// The cheapest screen that may succeed where the one `tried` has not, or `None` if the `f64` product is cheaper still.
pub(crate) fn screen_for_best_partners<'a>(
    context: Context,
    sets: DensePair<'a>,
    all: &'a Subsets,
    open: &Subsets,
    mut tried: Option<Precision>,
    purpose: Purpose,
) -> Result<Option<ScreenPlan<'a>>> {
    if open.is_empty() || !sets.can_screen() {
        return Ok(None);
    }
    let estimates = Estimates { backend: context.backend, sets, all, open };
    let must_screen = purpose == Purpose::Resolution && tried.is_none();
    let to_beat = if must_screen { f64::INFINITY } else { 0.9 * estimates.dense() };
    let suits_top_two = open.need_whole_product(all)
        && sets.rows.length() <= MOST_LENGTH_FOR_TOP_TWO
        && all.rows.len().saturating_mul(all.columns.len()) <= MOST_PAIRS_FOR_TOP_TWO;
    // On few components a sample costs more than the rare failure of the 16-bit screen. A failure
    // of the top two costs only their product, but lists full of ties cost far more.
    let is_large =
        all.rows.len().min(all.columns.len()) > SAMPLE * if suits_top_two { 32 } else { 6 };
    let mut latest = None;
    for precision in Precision::COARSEST_FIRST {
        let is_promising =
            estimates.expected(precision, 1) < to_beat && estimates.rivals_the_next(precision, 1);
        let beats_latest = match &latest {
            Some(Verdict::Ready(ready)) => estimates.outdoes(precision, 1, ready.cost),
            _ => true,
        };
        // Where 7 bits have failed, 8 are likely to fail as well.
        let is_worth_trying = tried.is_none_or(|tried| tried.is_bytes() && !precision.is_bytes());
        if !is_worth_trying || !context.choose(precision.stage(), is_promising && beats_latest) {
            continue;
        }
        // Taking the coarser screen frees it, so that the finer one can have its memory.
        let has_rival = matches!(latest.take(), Some(Verdict::Ready(_) | Verdict::Outdone));
        if !has_rival && !context.choose(Stage::Sample, precision.is_bytes() || is_large) {
            let quantised = QuantisedPair::without_prefixes(context, sets, all, precision)?;
            let starts_with_top_two = context.choose(Stage::TopTwo, suits_top_two);
            return Ok(Some(ScreenPlan { quantised, hint: Hint::NONE, starts_with_top_two }));
        }
        let trial = Trial::new(context, sets, all, precision)?;
        latest = Some(judge(context, trial, &estimates, to_beat)?);
        if matches!(latest, Some(Verdict::TooSlow)) {
            tried = Some(precision);
        }
    }
    let Some(Verdict::Ready(Sampled { quantised, samples, .. })) = latest else { return Ok(None) };
    let hint = Hint::new(context, &quantised, &samples)?;
    let is_alone = |outcome: &&Outcome<Best>| outcome.is_proved && outcome.rescored == 1;
    let mostly_alone =
        |sample: &Vec<_>| 8 * sample.iter().filter(is_alone).count() >= 7 * sample.len();
    let pays = hint.prefix.is_none() && suits_top_two && samples.iter().all(mostly_alone);
    Ok(Some(ScreenPlan {
        quantised,
        hint,
        starts_with_top_two: context.choose(Stage::TopTwo, pays),
    }))
}

/// Samples a `trial`'s rows and then, unless they alone rule it out, its columns.
fn judge<'a>(
    context: Context,
    trial: Trial<'a>,
    estimates: &Estimates,
    to_beat: f64,
) -> Result<Verdict<'a>> {
    let (precision, open) = (trial.precision(), estimates.open);
    let of_rows = trial.sample_rows(context, &open.rows)?;
    let least_cost = estimates.as_sampled(precision, [&of_rows, &[]]);
    let is_outdone = estimates.finer_outdoes(precision, 1, least_cost);
    if !context.choose(precision.stage(), least_cost < to_beat && !is_outdone) {
        estimates.explain(context, precision, least_cost);
        return Ok(if least_cost < to_beat { Verdict::Outdone } else { Verdict::TooSlow });
    }
    let quantised = trial.complete(context)?;
    let of_columns = quantised.sample(context, Side::Columns, &open.columns)?;
    let cost = estimates.as_sampled(precision, [&of_rows, &of_columns]);
    estimates.explain(context, precision, cost);
    if !context.choose(precision.stage(), cost < to_beat) {
        return Ok(Verdict::TooSlow);
    }
    Ok(Verdict::Ready(Sampled { quantised, samples: [of_rows, of_columns], cost }))
}

/// The 8-bit screen, with any prefix at which its product can stop, for partners within `limits`; or
/// `None` if the usual search would be as quick.
pub(crate) fn screen_within<'a>(
    context: Context,
    sets: DensePair<'a>,
    all: &'a Subsets,
    open: &Subsets,
    limits: [&[f64]; 2],
) -> Result<Option<Screening<'a>>> {
    let largest = limits.into_iter().flatten().copied().fold(f64::NEG_INFINITY, f64::max);
    let estimates = Estimates { backend: context.backend, sets, all, open };
    let pays =
        open.need_whole_product(all) && estimates.expected(Precision::Int8, 1) < estimates.dense();
    if !sets.can_screen() || !context.choose(Stage::Within, pays && largest < f64::INFINITY) {
        return Ok(None);
    }
    let quantised = QuantisedPair::new(context, sets, all, Precision::Int8)?;
    let prefix = shortest_prefix(context, &quantised, 0, cutoff_for(largest), 2)?;
    Ok(Some(Screening { quantised, prefix }))
}

/// Whether the components that the top two left `open` get candidate lists.
pub(crate) fn lists_the_rest(
    context: Context,
    quantised: &QuantisedPair,
    open: &Subsets,
    purpose: Purpose,
) -> Result<bool> {
    if open.is_empty()
        || purpose == Purpose::Resolution
        || open.rows.len().max(open.columns.len()) <= 2 * SAMPLE
    {
        return Ok(!open.is_empty());
    }
    let estimates =
        Estimates { backend: context.backend, sets: quantised.sets, all: quantised.all, open };
    let of_rows = quantised.sample(context, Side::Rows, &open.rows)?;
    let of_columns = quantised.sample(context, Side::Columns, &open.columns)?;
    Ok(estimates.as_sampled(quantised.precision(), [&of_rows, &of_columns]) < estimates.dense())
}

/// The capacity of lists for the `open` components, if they are so few that rescoring much longer
/// lists is quicker than quantising everything for a finer screen.
pub(crate) fn longer_lists(context: Context, all: &Subsets, open: &Subsets) -> Option<usize> {
    let [everything, wanting] =
        [all, open].map(|subsets| subsets.rows.len() + subsets.columns.len());
    let capacity = (RESCORINGS_PER_QUANTISING * everything).checked_div(wanting)?;
    let usual = tuning::list_capacity(1, all.rows.len().max(all.columns.len()));
    context.choose(Stage::LongerLists, capacity >= 2 * usual).then_some(capacity)
}

/// A screen at this `precision` for the neighbors of `all`'s rows, with any prefix at which its
/// product can stop; or `None` if the `f64` product is cheaper.
pub(crate) fn screen_for_neighbors<'a>(
    context: Context,
    sets: DensePair<'a>,
    all: &'a Subsets,
    query: Query,
    limits: &[f64],
    precision: Precision,
) -> Result<Option<Screening<'a>>> {
    let open = &Subsets { rows: collect(all.rows.iter().copied())?, columns: Vec::new() };
    let estimates = Estimates { backend: context.backend, sets, all, open };
    let wanted = if query.has_threshold() { 1 } else { query.count };
    let dense = estimates.dense_for_neighbors();
    let is_promising = estimates.expected(precision, wanted) < dense
        && estimates.rivals_the_next(precision, wanted);
    if all.rows.is_empty() || !sets.can_screen() || !context.choose(precision.stage(), is_promising)
    {
        return Ok(None);
    }
    let trial = Trial::new(context, sets, all, precision)?;
    let sample = trial.sample_neighbors(context, query, limits)?;
    let listed = sample.iter().map(|outcome| outcome.listed).sum::<usize>().div_ceil(sample.len());
    let unproved =
        sample.iter().filter(|outcome| !outcome.is_proved).count() as f64 / sample.len() as f64;
    // An open row then takes the product for neighbors, which is slower than that for best partners.
    let cost = estimates.as_sampled(precision, [&sample, &[]])
        + unproved * (dense - estimates.dense()).max(0.0);
    estimates.explain(context, precision, cost);
    let finer_is_quicker = estimates.finer_outdoes(precision, wanted, cost);
    if !context.choose(precision.stage(), cost < dense && !finer_is_quicker) {
        return Ok(None);
    }
    let quantised = trial.complete(context)?;
    // A few more pairs to rescore cost less than a longer prefix does (`threshold`).
    let most = 2 * listed + 4;
    let loosest = query.within(limits.iter().copied().reduce(f64::max).as_slice(), 0);
    let prefix = if loosest.has_threshold() {
        shortest_prefix(context, &quantised, 0, loosest.cutoff(), most)?
    } else {
        None
    };
    Ok(Some(Screening { quantised, prefix }))
}

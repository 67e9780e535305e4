//! The planner: every choice between the search's paths, and every constant that tunes one.
//!
//! All paths are exact, so a wrong choice here costs only time. No choice depends on the number of
//! threads. `CORRINDEX_EXPLAIN=1` prints the choices as they are made. Each constant names a
//! workload of `scripts/bench` on which a change to it shows.

pub(crate) mod blocks;
mod costs;
pub(crate) mod hint;

use costs::Estimates;
use hint::{Hint, shortest_prefix};

use super::Query;
use super::collect::candidates::{Limits, cutoff_for};
use super::rescore::Outcome;
use super::screen::pair::QuantisedPair;
use super::screen::quantise::{MOST_LENGTH, Precision, Role};
use super::screen::sample::sample_first;
use crate::error::Result;
use crate::input::Matrix;
use crate::kernel::pack::Layout;
use crate::kernel::simd::DOUBLES;
use crate::runtime::context::{Context, Stage};
use crate::runtime::memory::collect;
use crate::sets::best::Best;
use crate::sets::packed::strip_height;
use crate::sets::set::{Set, SetPair, Subsets};

/// The most entries of a product that is computed in place and kept whole (`middle_f32`).
const MOST_ENTRIES_IN_PLACE: usize = 1 << 16;
/// The components of each side that are sampled (`large`).
pub(crate) const SAMPLE: usize = 32;
/// Only the top two are kept for up to this many pairs. Beyond that, candidate lists are faster,
/// because their cutoffs rise enough to skip most tiles (`square_f32`, `wide`).
const MOST_PAIRS_FOR_TOP_TWO: usize = 1 << 23;
/// In longer components, too many runners-up are within the margin of the best (`square_f32`).
const MOST_LENGTH_FOR_TOP_TWO: usize = 1024;
/// A prefix is used only if it leaves less than this share of the work (`half_shared`).
const PREFIX_MUST_BEAT: f64 = 0.8;
/// The words of a block's rows: under half of a core's second-level cache (`unrelated`).
const BLOCK_WORDS: usize = 96 * 1024;
/// The columns of a block, which stream past its rows (`unrelated`).
const BLOCK_WIDTH: usize = 1536;
/// Taking a lock for each candidate would cost more than listing it (`half_shared`).
pub(crate) const LISTS_PER_LOCK: usize = 256;
/// Passing a value down a sorted list this short is quicker than one mispredicted branch (`gpt2`).
pub(crate) const MOST_WITHOUT_BRANCHES: usize = 32;
/// So many neighbors take 9 GB at the very worst. Beyond that, a sample predicts the result's size.
pub(crate) const MOST_PAIRS_UNCHECKED: usize = 1 << 26;
/// Fewer near duplicates are quickly compared pair by pair (`last_digits`).
pub(crate) const LEAST_NEAR_DUPLICATES: usize = 12;
/// A smaller cluster does not overflow the candidate lists (`clustered`).
pub(crate) const LEAST_CLUSTER: usize = 32;
/// Each cluster costs one more product with every component (`clustered`).
pub(crate) const MOST_CLUSTERS: usize = 256;
/// Screening a component costs about as much as comparing this many pairs one by one (`collapsed`).
const MOST_PAIR_BY_PAIR: usize = 4;
/// The components of each side from which those comparisons are counted.
pub(crate) const UNRANKED_SAMPLE: usize = 4;

/// Why a set is screened.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Goal {
    /// To save time, so only if it is quicker than the `f64` product.
    Speed,
    /// To rank partners that are too close for that product, so whatever it costs.
    Resolution,
}

/// Whether the items of a batch are so small that each should take one lane of a vector (`batch`).
pub(crate) fn takes_lanes(length: usize, (n, k): (usize, usize)) -> bool {
    length.saturating_mul(n.saturating_add(k)) <= 1024 && length * n * k <= 4096
}

/// Whether to multiply two matrices where they lie, rather than prepare copies (`tall`).
pub(crate) fn multiplies_in_place(context: Context, a: Matrix, b: Matrix) -> bool {
    let ((length, n), k) = (a.dim(), b.dim().1);
    let (rows, columns) = Layout::of_product(a.is_complex() || b.is_complex());
    let entries =
        rows.panels(n).saturating_mul(columns.panels(k)).saturating_mul(DOUBLES * DOUBLES);
    let suits_screen = n.min(k) >= 192 && (384..=MOST_LENGTH_FOR_TOP_TWO).contains(&length) && {
        let rates = context.backend.rates();
        rates.int16 >= 3.0 * rates.float64
    };
    context.choose(Stage::Direct, entries <= MOST_ENTRIES_IN_PLACE && !suits_screen)
}

/// Whether threads share such a product by halves of the first matrix (`paper`). Longer components
/// are better cut into bands, which reads the second matrix only once.
pub(crate) fn splits_in_halves(
    context: Context,
    (length, count): (usize, usize),
    nanoseconds: f64,
) -> bool {
    let pays = nanoseconds > 30_000.0 && count >= 8 * DOUBLES && length <= 4 * count;
    context.choose(Stage::Halves, pays)
}

/// The precisions in which to screen long sets, the coarsest first (`activations`).
pub(crate) fn long_precisions(context: Context, sets: SetPair) -> Vec<Precision> {
    let (rates, shorter) = (context.backend.rates(), sets.rows.count().min(sets.columns.count()));
    // Quantising, and one more read for the candidates, take as long as this many partners do.
    let pays = |rate: f64| shorter as f64 * (1.0 / rates.float64 - 1.0 / rate) > 5.0;
    let all = [(Precision::Int8, rates.int8), (Precision::Int16, rates.int16)];
    let is_chosen = |&(own, rate): &(Precision, f64)| {
        !sets.rows.complex && !sets.is_mixed() && context.choose(own.stage(), pays(rate))
    };
    all.into_iter().filter(is_chosen).map(|(own, _)| own).collect()
}

/// Like [`likely_error`], for long sets. Their bands may differ so much in weight that only one
/// counts (`activations`).
pub(crate) fn likely_error_in_bands(context: Context) -> f32 {
    // A test makes every first cutoff too high.
    if context.choose(Stage::Retry, false) { -1.0 } else { 0.1 }
}

/// The most candidates of long `sets` that are quicker to rescore than a finer product is.
pub(crate) fn most_long_candidates(sets: SetPair, precision: Precision) -> f64 {
    let components = (sets.rows.count() + sets.columns.count()) as f64;
    2.0 * components + sets.pairs() / if precision == Precision::Int8 { 16.0 } else { 6.0 }
}

/// Whether to search this many `components` again for [`Goal::Resolution`], rather than make this
/// many `comparisons` of the pairs that the `f64` product could not rank.
pub(crate) fn needs_resolution(sets: SetPair, comparisons: usize, components: usize) -> bool {
    can_screen(sets) && comparisons > components * MOST_PAIR_BY_PAIR
}

/// Whether one product of `all` rows and columns, which serves both directions, is less work than
/// one for the `open` rows and another for the `open` columns.
pub(crate) fn multiplies_whole(open: &Subsets, all: &Subsets) -> bool {
    open.share_of(all) >= 1.0
}

/// Whether the `f64` product of one set with itself, which takes each pair once, is less work than
/// that of the `open` rows alone.
pub(crate) fn multiplies_triangle(open: &Subsets) -> bool {
    2 * open.rows.len() > open.columns.len()
}

/// The side of the square blocks in which the `f64` product compares one set of `count` components
/// with itself. Smaller ones keep more threads busy, and larger ones are packed less often.
pub(crate) fn triangle_side(set: &Set, count: usize) -> usize {
    strip_height(set, count).next_multiple_of(DOUBLES).min(32 * DOUBLES)
}

/// Whether to look for clusters among this many open components.
pub(crate) fn seeks_clusters(context: Context, sets: SetPair, open: usize, goal: Goal) -> bool {
    // On less, the `f64` product is quicker.
    let is_large = open >= 16 * LEAST_CLUSTER && sets.rows.length() >= 64;
    let pays = is_large || goal == Goal::Resolution && open >= LEAST_CLUSTER;
    open > 0 && context.choose(Stage::Clusters, pays && sets.rows.modes.len() == 1)
}

/// The limits of a list, for this many `wanted` partners out of `others`. Beyond its capacity, a
/// finer product is cheaper than rescoring (`gpt2`).
pub(crate) fn limits(wanted: usize, others: usize) -> Limits {
    let capacity = (others / 32).clamp(24, 128).saturating_add((wanted - 1).saturating_mul(6));
    Limits { wanted, capacity }
}

/// The least room that a full list of this `length` gains. One for several partners soon holds
/// dozens, and growing it by small steps would be slow (`gpt2`).
pub(crate) fn list_growth(wanted: usize, length: usize) -> usize {
    if wanted == 1 { 1 } else { 64usize.saturating_sub(length).max(16) }
}

/// See [`Scan::likely_error`](super::screen::scan::Scan::likely_error) (`gpt2`). A margin allows
/// for rounding errors that all point one way. After a rotation they point anywhere, and this is
/// some seven standard deviations of their sum.
pub(crate) fn likely_error(quantised: &QuantisedPair, prefix: Option<usize>) -> f32 {
    let is_random = quantised.precision() == Precision::Int8 && prefix.is_none();
    if is_random { (5.0 / (quantised.sets.rows.length() as f32).sqrt()).min(1.0) } else { 1.0 }
}

pub(crate) fn can_screen(sets: SetPair) -> bool {
    sets.rows.modes.len() == 1
        && sets.rows.length() <= MOST_LENGTH
        && u32::try_from(sets.rows.count().max(sets.columns.count())).is_ok()
}

/// How to screen for best partners.
pub(crate) struct ScreenPlan<'a> {
    pub quantised: QuantisedPair<'a>,
    pub hint: Hint,
    /// Whether candidate lists are kept only for the components that the top two leave open.
    pub starts_with_top_two: bool,
}

/// The cheapest screen finer than `tried`, or `None` if the `f64` product is cheaper still.
pub(crate) fn screen<'a>(
    context: Context,
    sets: SetPair<'a>,
    all: &'a Subsets,
    open: &Subsets,
    tried: Option<Precision>,
    goal: Goal,
) -> Result<Option<ScreenPlan<'a>>> {
    if open.is_empty() || !can_screen(sets) {
        return Ok(None);
    }
    let estimates = Estimates { backend: context.backend, sets, all, open };
    let must_screen = goal == Goal::Resolution && tried.is_none();
    let mut to_beat = if must_screen { f64::INFINITY } else { 0.9 * estimates.dense() };
    let suits_top_two = multiplies_whole(open, all)
        && sets.rows.length() <= MOST_LENGTH_FOR_TOP_TWO
        && all.rows.len().saturating_mul(all.columns.len()) <= MOST_PAIRS_FOR_TOP_TWO;
    // On few components a sample costs more than the rare failure of the 16-bit screen. A failure
    // of the top two costs only their product, but lists full of ties cost far more.
    let is_large =
        all.rows.len().min(all.columns.len()) > SAMPLE * if suits_top_two { 32 } else { 6 };
    let mut cheapest = None;
    for precision in [Precision::Int8, Precision::Int16] {
        let expected = estimates.expected(precision, 1);
        let is_promising =
            expected < to_beat && expected <= 1.1 * estimates.expected(Precision::Int16, 1);
        if Some(precision) <= tried || !context.choose(precision.stage(), is_promising) {
            continue;
        }
        let quantised = QuantisedPair::new(context, sets, all, precision)?;
        if cheapest.is_none()
            && !context.choose(Stage::Sample, precision == Precision::Int8 || is_large)
        {
            let starts_with_top_two = context.choose(Stage::TopTwo, suits_top_two);
            return Ok(Some(ScreenPlan { quantised, hint: Hint::NONE, starts_with_top_two }));
        }
        let samples = samples(context, &quantised, open)?;
        let cost = estimates.as_sampled(precision, &samples);
        estimates.explain(context, precision, cost);
        if context.choose(precision.stage(), cost < to_beat) {
            (to_beat, cheapest) = (cost, Some((quantised, samples)));
        }
    }
    let Some((quantised, samples)) = cheapest else { return Ok(None) };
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

/// The 8-bit screen, with any prefix at which its product can stop, for partners within `limits`; or
/// `None` if the usual search would be as quick.
pub(crate) fn screen_within<'a>(
    context: Context,
    sets: SetPair<'a>,
    all: &'a Subsets,
    open: &Subsets,
    limits: [&[f64]; 2],
) -> Result<Option<(QuantisedPair<'a>, Option<usize>)>> {
    let largest = limits.into_iter().flatten().copied().fold(f64::NEG_INFINITY, f64::max);
    let estimates = Estimates { backend: context.backend, sets, all, open };
    let pays =
        multiplies_whole(open, all) && estimates.expected(Precision::Int8, 1) < estimates.dense();
    if !can_screen(sets) || !context.choose(Stage::Within, pays && largest < f64::INFINITY) {
        return Ok(None);
    }
    let quantised = QuantisedPair::new(context, sets, all, Precision::Int8)?;
    let prefix = shortest_prefix(context, &quantised, 0, cutoff_for(largest), 2)?;
    Ok(Some((quantised, prefix)))
}

/// Whether so many components are still `open` that a new search of `all`, which sets duplicates
/// aside, is better than one of these alone.
pub(crate) fn searches_whole_again(open: &Subsets, all: &Subsets) -> bool {
    open.share_of(all) > 0.5
}

/// Whether the components that the top two left `open` get candidate lists.
pub(crate) fn lists_the_rest(
    context: Context,
    quantised: &QuantisedPair,
    open: &Subsets,
    goal: Goal,
) -> Result<bool> {
    if open.is_empty()
        || goal == Goal::Resolution
        || open.rows.len().max(open.columns.len()) <= 2 * SAMPLE
    {
        return Ok(!open.is_empty());
    }
    let estimates =
        Estimates { backend: context.backend, sets: quantised.sets, all: quantised.all, open };
    Ok(estimates.as_sampled(quantised.precision(), &samples(context, quantised, open)?)
        < estimates.dense())
}

/// The outcomes for a few `open` components of each side, from the largest gap to the smallest.
fn samples(
    context: Context,
    quantised: &QuantisedPair,
    open: &Subsets,
) -> Result<[Vec<Outcome<Best>>; 2]> {
    let sample = |role, open: &[usize]| {
        let chosen = &sample_first(open)?[..open.len().min(SAMPLE)];
        let outcomes = quantised.search_some(context, role, chosen, Hint::NONE, &[])?;
        let mut outcomes = collect(outcomes.into_iter().map(|(_, outcome)| outcome))?;
        outcomes.sort_by(|a, b| b.found.gap.total_cmp(&a.found.gap));
        Ok(outcomes)
    };
    Ok([sample(Role::Rows, &open.rows)?, sample(Role::Columns, &open.columns)?])
}

/// A screen at this `precision` for the neighbors of `all`'s rows, with any prefix at which its
/// product can stop; or `None` if the `f64` product is cheaper.
pub(crate) fn screen_for_neighbors<'a>(
    context: Context,
    sets: SetPair<'a>,
    all: &'a Subsets,
    (query, limits): (Query, &[f64]),
    precision: Precision,
) -> Result<Option<(QuantisedPair<'a>, Option<usize>)>> {
    let open = &Subsets { rows: collect(all.rows.iter().copied())?, columns: Vec::new() };
    let estimates = Estimates { backend: context.backend, sets, all, open };
    let wanted = if query.has_threshold() { 1 } else { query.count };
    let dense = estimates.dense_for_neighbors();
    let is_promising = estimates.expected(precision, wanted) < dense;
    if all.rows.is_empty() || !can_screen(sets) || !context.choose(precision.stage(), is_promising)
    {
        return Ok(None);
    }
    let quantised = QuantisedPair::new(context, sets, all, precision)?;
    let chosen = &quantised.rows.components[..all.rows.len().min(SAMPLE)];
    let sample = quantised.neighbors(
        context,
        &quantised.subset(context, Role::Rows, chosen)?,
        (query, limits),
        None,
    )?;
    let listed = sample.iter().map(|outcome| outcome.listed).sum::<usize>().div_ceil(sample.len());
    let unproved =
        sample.iter().filter(|outcome| !outcome.is_proved).count() as f64 / sample.len() as f64;
    // An open row then takes the product for neighbors, which is slower than that for best partners.
    let cost = estimates.as_sampled(precision, &[sample, Vec::new()])
        + unproved * (dense - estimates.dense()).max(0.0);
    estimates.explain(context, precision, cost);
    if !context.choose(precision.stage(), cost < dense) {
        return Ok(None);
    }
    // A few more pairs to rescore cost less than a longer prefix does (`threshold`).
    let most = 2 * listed + 4;
    let loosest = query.within(limits.iter().copied().reduce(f64::max).as_slice(), 0);
    let prefix = if loosest.has_threshold() {
        shortest_prefix(context, &quantised, 0, loosest.cutoff(), most)?
    } else {
        None
    };
    Ok(Some((quantised, prefix)))
}

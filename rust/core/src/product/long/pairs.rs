//! Chosen pairs of long columns in `f64`, all in one read.

use std::array::from_fn;
use std::ops::Range;
use std::sync::Mutex;

use num_complex::Complex64;

use super::columns::CentredBand;
use super::set::LongSet;
use crate::error::Result;
use crate::kernel::dot::{distance, dot, residual};
use crate::kernel::pack::unpack_columns;
use crate::kernel::prefetch::fetch;
use crate::kernel::simd::{Backend, DOUBLES, Doubles, Simd, dispatch};
use crate::product::magnitude::Magnitude;
use crate::product::measure::CommonUnit;
use crate::product::similarity::{Compared, SMALL_GAP};
use crate::runtime::context::{Context, lock, spans};
use crate::runtime::memory::{Buffer, collect, filled};
use crate::tuning::NUMBERS_COPIED_AT_ONCE;

/// The correlation of each of `pairs`, and its gap near zero. It is quicker where the `largest` that
/// a pair's absolute correlation can be shows that it is not close.
pub(super) fn compare_pairs(
    context: Context,
    sets: [&LongSet; 2],
    pairs: &[(usize, usize)],
    largest: impl Fn((usize, usize)) -> f64,
) -> Result<Vec<Compared>> {
    // A pair that starts with a large residual counts as not close, so only its product is summed.
    let residual = |pair| if largest(pair) < 1.0 - 2.0 * SMALL_GAP { 1.0 } else { 0.0 };
    let mut fits =
        collect(pairs.iter().map(|&pair| Fit { residual: residual(pair), ..Fit::default() }))?;
    // Columns are copied with norms from 1 to 2. Scaling by a power of two rounds no value.
    let power_of_two = |scale: f64| 2.0 * f64::from_bits(scale.to_bits() >> 52 << 52);
    sum_over_rows(context, sets, pairs, power_of_two, &mut fits)?;

    let rest_of_scale = |side: usize, at: usize| {
        let scale = sets[side].measures(0)[at].scale;
        if scale > 0.0 { scale / power_of_two(scale) } else { 0.0 }
    };
    collect(fits.iter().zip(pairs).map(|(fit, &(row, column))| {
        let (row_scale, column_scale) = (rest_of_scale(0, row), rest_of_scale(1, column));
        let rough = Compared::rough(fit.product * (row_scale * column_scale));
        let small_gap = fit.residual * column_scale * column_scale / (2.0 - rough.gap);
        let has_direction = row_scale > 0.0 && column_scale > 0.0;
        if fit.is_close() && has_direction { Compared { gap: small_gap, ..rough } } else { rough }
    }))
}

/// The distance of each of `pairs`, from the differences of its columns.
pub(super) fn distances(
    context: Context,
    sets: [&LongSet; 2],
    pairs: &[(usize, usize)],
) -> Result<Vec<Magnitude>> {
    let unit = |&(row, column): &(usize, usize)| {
        CommonUnit::of([&sets[0].measures(0)[row], &sets[1].measures(0)[column]])
    };
    let mut distances =
        collect(pairs.iter().map(|pair| Distance { units: unit(pair).factors, norm: 0.0 }))?;
    sum_over_rows(context, sets, pairs, |_| 1.0, &mut distances)?;
    let with_unit =
        |(distance, pair): (&Distance, _)| Magnitude::of_any(distance.norm, unit(pair).exponent);
    collect(distances.iter().zip(pairs).map(with_unit))
}

/// Something that is known of a pair of columns, and that can be added up over stretches of rows.
trait PairSum: Copy + Send + Sync {
    /// The same for one more stretch, in which the columns are `a` and `b`.
    fn over<S: Simd>(&self, simd: S, a: &[f64], b: &[f64], complex: bool) -> Self;

    fn merge(&mut self, more: &Self);
}

/// Adds all the rows of each of `pairs` to its total. A column is first multiplied by what
/// `factor_for_scale` makes of its scale.
fn sum_over_rows<T: PairSum>(
    context: Context,
    sets: [&LongSet; 2],
    pairs: &[(usize, usize)],
    factor_for_scale: impl Fn(f64) -> f64,
    totals: &mut [T],
) -> Result<()> {
    if pairs.is_empty() {
        return Ok(());
    }
    let (complex, long) = (sets[0].complex, &sets[0].columns);
    let wanted = [
        Wanted::new(sets[0], pairs.iter().map(|pair| pair.0), &factor_for_scale)?,
        Wanted::new(sets[1], pairs.iter().map(|pair| pair.1), &factor_for_scale)?,
    ];
    let width = wanted[0].components.len() + wanted[1].components.len();
    let fitting_cache = NUMBERS_COPIED_AT_ONCE / width / long.layout.parts();
    let height = fitting_cache.clamp(96, 2048).next_multiple_of(DOUBLES);
    // Fresh memory would cost as much as the work on it.
    let spare = Mutex::new(Vec::<[Buffer<f64>; 2]>::new());
    for rows in long.spans() {
        let bands = [long.band(rows.clone())?, sets[1].columns.band(rows.clone())?];
        let before_band = collect(totals.iter().copied())?;
        let sum_stretch = |panel: &mut Buffer<Doubles>, stretch: Range<usize>| {
            let length = stretch.len() * long.layout.parts();
            let mut copies = lock(&spare).pop().unwrap_or_default();
            let ([first, second], panel) = (&mut copies, panel.reuse(length)?);
            let first = wanted[0].copy(context.backend, &bands[0], stretch.start, panel, first)?;
            let second =
                wanted[1].copy(context.backend, &bands[1], stretch.start, panel, second)?;
            let row = |at: usize| &first[wanted[0].places[at] * length..][..length];
            let column = |at: usize| &second[wanted[1].places[at] * length..][..length];
            let mut sums = collect(before_band.iter().copied())?;
            for (span, sums) in spans(pairs.len(), 1 << 14).zip(sums.chunks_mut(1 << 14)) {
                context.check()?;
                dispatch!(context.backend, |simd| for (at, sum) in span.zip(sums) {
                    pairs.get(at + 2).inspect(|next| fetch(column(next.1)));
                    *sum = sum.over(simd, row(pairs[at].0), column(pairs[at].1), complex);
                });
            }
            lock(&spare).push(copies);
            Ok(sums)
        };
        let merge =
            |sums: Vec<T>| totals.iter_mut().zip(&sums).for_each(|(total, more)| total.merge(more));
        let work = rows.len() as f64 * (width as f64 + 0.2 * pairs.len() as f64);
        context.for_work(work).fold_in_order(spans(rows.len(), height), sum_stretch, merge)?;
        context.report(rows.end, long.numbers.dim().0)?;
    }
    Ok(())
}

/// The columns of one side that are in some pair.
struct Wanted {
    components: Vec<usize>,
    /// For every column of the set, its place among those.
    places: Vec<usize>,
    /// For every column of the set, what it is multiplied by.
    factors: Vec<f64>,
}

impl Wanted {
    fn new(
        set: &LongSet,
        wanted: impl Iterator<Item = usize>,
        factor_for_scale: impl Fn(f64) -> f64,
    ) -> Result<Self> {
        let mut is_wanted = filled(false, set.count())?;
        wanted.for_each(|at| is_wanted[at] = true);
        // Where many are wanted, adjacent columns are quicker to read than only those.
        let takes_all = 2 * is_wanted.iter().filter(|&&is_wanted| is_wanted).count() > set.count();
        let components = collect((0..set.count()).filter(|&at| takes_all || is_wanted[at]))?;
        let mut places = filled(0, set.count())?;
        components.iter().enumerate().for_each(|(place, &at)| places[at] = place);
        let factors =
            collect(set.measures(0).iter().map(|measure| factor_for_scale(measure.scale)))?;
        Ok(Self { components, places, factors })
    }

    /// The columns one after the other, as many rows of them as fill `panel`, from row `first` on.
    fn copy<'a>(
        &self,
        backend: Backend,
        band: &CentredBand,
        first: usize,
        panel: &mut [Doubles],
        values: &'a mut Buffer<f64>,
    ) -> Result<&'a [f64]> {
        let (length, values) = (panel.len(), values.reuse(self.components.len() * panel.len())?);
        for (columns, out) in
            self.components.chunks(DOUBLES).zip(values.chunks_mut(DOUBLES * length))
        {
            let lanes = from_fn(|lane| columns[lane.min(columns.len() - 1)]);
            band.pack(backend, first, &[lanes], |at| self.factors[at], panel);
            dispatch!(backend, |simd| unpack_columns(simd, panel, out, length));
        }
        Ok(values)
    }
}

/// The distance between two columns, each times its unit, over some rows.
#[derive(Clone, Copy)]
struct Distance {
    units: [f64; 2],
    norm: f64,
}

impl PairSum for Distance {
    #[inline(always)]
    fn over<S: Simd>(&self, simd: S, a: &[f64], b: &[f64], _: bool) -> Self {
        Self { norm: distance(simd, a, b, self.units), ..*self }
    }

    fn merge(&mut self, more: &Self) {
        self.norm = self.norm.hypot(more.norm);
    }
}

/// The least-squares fit of `b` by a multiple of `a`, over some rows. For unit columns, the
/// residual ends as the squared sine of their angle, with the digits that the cosine loses.
#[derive(Clone, Copy, Default)]
struct Fit {
    /// `aᴴb`.
    product: Complex64,
    /// What rounding has lost of that. Bands are many, and their errors may all point one way.
    lost: Complex64,
    /// `aᴴa`, the multiple and the squared residual. They stop once the pair is not close.
    squares: f64,
    multiple: Complex64,
    residual: f64,
}

impl Fit {
    fn is_close(&self) -> bool {
        self.residual < 16.0 * SMALL_GAP
    }
}

impl PairSum for Fit {
    #[inline(always)]
    fn over<S: Simd>(&self, simd: S, a: &[f64], b: &[f64], complex: bool) -> Self {
        let only_product = Self { product: dot(simd, a, b, complex), ..Self::default() };
        if !self.is_close() {
            return only_product;
        }
        let squares = dot(simd, a, a, false).re;
        if squares < 1e-200 {
            return Self { residual: dot(simd, b, b, false).re, ..only_product };
        }
        // Rounding in the first multiple leaves a little of `a` in the residual.
        let multiple = only_product.product / squares;
        let rest = residual(simd, a, b, multiple, complex);
        let residual = (rest.squares - rest.along.norm_sqr() / squares).max(0.0);
        Self { squares, multiple: multiple + rest.along / squares, residual, ..only_product }
    }

    #[inline]
    fn merge(&mut self, more: &Self) {
        let (before, term) = (self.product, more.product + self.lost);
        self.product += term;
        self.lost = term - (self.product - before);
        self.residual += more.residual;
        if more.squares > 0.0 {
            let (change, share) =
                (more.multiple - self.multiple, more.squares / (self.squares + more.squares));
            self.residual += change.norm_sqr() * self.squares * share;
            self.multiple += change * share;
            self.squares += more.squares;
        }
    }
}

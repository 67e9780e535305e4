//! Chosen pairs of long columns in `f64`, all in one read.

use std::array::from_fn;
use std::ops::Range;
use std::sync::Mutex;

use num_complex::Complex64;

use super::CentredBand;
use crate::error::Result;
use crate::kernel::dot::{dot, residual};
use crate::kernel::pack::unpack_columns;
use crate::kernel::prefetch::fetch;
use crate::kernel::simd::{Backend, DOUBLES, Doubles, Simd, dispatch};
use crate::runtime::context::{Context, lock, spans};
use crate::runtime::memory::{Buffer, collect, filled};
use crate::sets::best::{Compared, SMALL_GAP};
use crate::sets::set::{Set, SetPair};

/// The numbers that a thread copies at once, which should stay in the last-level cache.
const NUMBERS_AT_ONCE: usize = 1 << 19;

/// The correlation of each of `pairs`, and its gap near zero.
pub(crate) fn compare_pairs(
    context: Context,
    sets: SetPair,
    pairs: &[(usize, usize)],
) -> Result<Vec<Compared>> {
    compare_pairs_knowing(context, sets, pairs, |_| 1.0)
}

/// Like [`compare_pairs`], and quicker where the `largest` that a pair's absolute correlation can
/// be shows that it is not close.
pub(crate) fn compare_pairs_knowing(
    context: Context,
    sets: SetPair,
    pairs: &[(usize, usize)],
    largest: impl Fn((usize, usize)) -> f64,
) -> Result<Vec<Compared>> {
    if pairs.is_empty() {
        return Ok(Vec::new());
    }
    let (complex, long) = (sets.rows.complex, sets.rows.long());
    let a = Wanted::new(sets.rows, pairs.iter().map(|pair| pair.0))?;
    let b = Wanted::new(sets.columns, pairs.iter().map(|pair| pair.1))?;
    let width = a.components.len() + b.components.len();
    let height =
        (NUMBERS_AT_ONCE / width / long.layout.parts()).clamp(96, 2048).next_multiple_of(DOUBLES);
    // A pair that starts with a large residual counts as not close, so only its product is summed.
    let residual = |pair| if largest(pair) < 1.0 - 2.0 * SMALL_GAP { 1.0 } else { 0.0 };
    let mut fits =
        collect(pairs.iter().map(|&pair| Fit { residual: residual(pair), ..Fit::default() }))?;
    // Fresh memory would cost as much as the work on it.
    let spare = Mutex::new(Vec::<[Buffer<f64>; 2]>::new());
    for rows in long.spans() {
        let bands = (long.band(rows.clone())?, sets.columns.long().band(rows.clone())?);
        let is_close = collect(fits.iter().map(Fit::is_close))?;
        let fit_rows = |panel: &mut Buffer<Doubles>, span: Range<usize>| {
            let (length, mut copies) =
                (span.len() * long.layout.parts(), lock(&spare).pop().unwrap_or_default());
            let ([left, right], panel) = (&mut copies, panel.reuse(length)?);
            let left = a.copy(context.backend, (&bands.0, span.start), panel, left)?;
            let right = b.copy(context.backend, (&bands.1, span.start), panel, right)?;
            let column = |at: usize| &right[b.places[at] * length..][..length];
            let mut found = filled(Fit::default(), pairs.len())?;
            for (span, found) in spans(pairs.len(), 1 << 14).zip(found.chunks_mut(1 << 14)) {
                context.check()?;
                dispatch!(context.backend, |simd| for (at, fit) in span.zip(found) {
                    pairs.get(at + 2).inspect(|next| fetch(column(next.1)));
                    let row = &left[a.places[pairs[at].0] * length..][..length];
                    *fit = Fit::of(simd, (row, column(pairs[at].1)), complex, is_close[at]);
                });
            }
            lock(&spare).push(copies);
            Ok(found)
        };
        let merge =
            |found: Vec<Fit>| fits.iter_mut().zip(&found).for_each(|(fit, more)| fit.merge(more));
        let work = rows.len() as f64 * (width as f64 + 0.2 * pairs.len() as f64);
        context.for_work(work).fold_in_order(spans(rows.len(), height), fit_rows, merge)?;
        context.report(rows.end, long.numbers.dim().0)?;
    }
    let compared = |(fit, &(row, column)): (&Fit, &(usize, usize))| {
        let (a_scale, b_scale) = (a.scales[row].1, b.scales[column].1);
        let rough = Compared::rough(fit.product * (a_scale * b_scale));
        let small = fit.residual * b_scale * b_scale / (2.0 - rough.gap);
        if fit.is_close() { Compared { gap: small, ..rough } } else { rough }
    };
    collect(fits.iter().zip(pairs).map(compared))
}

/// The columns of one side that are in some pair. They are copied with norms from 1 to 2.
struct Wanted {
    /// Those of every column.
    scales: Vec<(f64, f64)>,
    components: Vec<usize>,
    /// Each component's place among those.
    places: Vec<usize>,
}

impl Wanted {
    fn new(set: &Set, wanted: impl Iterator<Item = usize>) -> Result<Self> {
        let mut is_wanted = filled(false, set.count())?;
        wanted.for_each(|at| is_wanted[at] = true);
        // Where many are wanted, adjacent columns are quicker to read than only those.
        let takes_all = 2 * is_wanted.iter().filter(|&&own| own).count() > set.count();
        let components = collect((0..set.count()).filter(|&at| takes_all || is_wanted[at]))?;
        let mut places = filled(0, set.count())?;
        components.iter().enumerate().for_each(|(place, &at)| places[at] = place);
        let scales = collect((0..set.count()).map(|at| Self::scales(set, at)))?;
        Ok(Self { scales, components, places })
    }

    /// A column's scale as a power of two, which rounds no value, and the rest of it.
    fn scales(set: &Set, at: usize) -> (f64, f64) {
        let scale = set.modes[0].measures[at].scale;
        let power = 2.0 * f64::from_bits(scale.to_bits() >> 52 << 52);
        (power, if scale > 0.0 { scale / power } else { 0.0 })
    }

    /// The columns one after the other, as many rows of them as fill `panel`, from row `first` on.
    fn copy<'a>(
        &self,
        backend: Backend,
        (band, first): (&CentredBand, usize),
        panel: &mut [Doubles],
        values: &'a mut Buffer<f64>,
    ) -> Result<&'a [f64]> {
        let (length, values) = (panel.len(), values.reuse(self.components.len() * panel.len())?);
        for (own, out) in self.components.chunks(DOUBLES).zip(values.chunks_mut(DOUBLES * length)) {
            let lanes = from_fn(|lane| own[lane.min(own.len() - 1)]);
            band.pack(backend, (first, &[lanes]), |at| self.scales[at].0, panel);
            dispatch!(backend, |simd| unpack_columns(simd, panel, out, length));
        }
        Ok(values)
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

    #[inline(always)]
    fn of<S: Simd>(simd: S, (a, b): (&[f64], &[f64]), complex: bool, may_be_close: bool) -> Self {
        let only_product = Self { product: dot(simd, a, b, complex), ..Self::default() };
        if !may_be_close {
            return only_product;
        }
        let squares = dot(simd, a, a, false).re;
        if squares < 1e-200 {
            return Self { residual: dot(simd, b, b, false).re, ..only_product };
        }
        // Rounding in the first multiple leaves a little of `a` in the residual.
        let multiple = only_product.product / squares;
        let (whole, along) = residual(simd, a, b, (multiple, complex));
        let residual = (whole - along.norm_sqr() / squares).max(0.0);
        Self { squares, multiple: multiple + along / squares, residual, ..only_product }
    }

    /// Takes in the fit over `more` rows.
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

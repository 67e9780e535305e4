//! Unit columns as panels of small integers.

use std::array::from_fn;
use std::ops::Range;

use super::bound::{BoundTerms, PanelTerms, SPLITTING_ERROR, StretchSquares};
use super::precision::{Multiplication, Precision};
use super::rotation::{Rotation, Split};
use super::segments;
use super::window::Window;
use super::winograd;
use crate::error::Result;
use crate::kernel::simd::{
    Backend, DOUBLES, Doubles, Floats, SINGLES, Simd, Singles, Vector, Words, dispatch,
};
use crate::kernel::tile::Panels;
use crate::product::packed::Packable;
use crate::product::side::Side;
use crate::runtime::context::Context;
use crate::runtime::memory::{Buffer, collect};

/// The longest column for which the bound's allowances for rounding hold.
pub(crate) const MOST_LENGTH: usize = 1 << 21;

/// The most cuts before the whole length.
pub(crate) const MOST_PREFIXES: usize = 7;

/// With rounding, a quantised column's norm stays under the root of `i32::MAX`. Sums may wrap on
/// the way, but a finished dot product is then exact.
const LARGEST_NORM: f32 = 45_000.0;

/// Spare lanes repeat the last component.
pub(crate) struct Quantised {
    words: Buffer<Words>,
    /// For each panel, one for each of `cuts`.
    terms: Buffer<BoundTerms>,
    /// For each panel, what each segment's sums start from, if the back end has segments.
    starts: Buffer<Words>,
    /// The lengths, in words, at which a product can stop. The last is the whole length.
    pub cuts: Vec<usize>,
    pub components: Vec<usize>,
    pub precision: Precision,
    pub multiplication: Multiplication,
    /// Lanes for each component.
    pub lanes: usize,
}

impl Quantised {
    /// A product can stop early after 1/n of the length, for each n in `prefixes`. Each takes memory,
    /// so a product that never stops early passes none.
    pub fn new(
        context: Context,
        rotation: &Rotation,
        columns: &dyn Packable,
        components: &[usize],
        precision: Precision,
        side: Side,
        prefixes: &[usize],
    ) -> Result<Self> {
        let lanes = if side == Side::Rows { rotation.parts() } else { 1 };
        let multiplication = Multiplication::of(context.backend, precision, rotation.length());
        let unit = multiplication.words_per_step();
        let steps = rotation.length().div_ceil(precision.per_word()).next_multiple_of(unit);
        // The tile's epilogue takes as long as eight steps, and a prefix makes it longer. So neither
        // a shorter prefix nor one that leaves out as little saves anything.
        let prefixes = prefixes.iter().map(|part| steps / part / unit * unit);
        let cuts: Vec<_> =
            prefixes.filter(|&prefix| prefix >= 8 && steps - prefix > 8).chain([steps]).collect();
        let per_panel = SINGLES / lanes;
        let panels = components.len().div_ceil(per_panel);
        let mut words = Buffer::new(steps, panels)?;
        let mut terms = Buffer::new(cuts.len(), panels)?;

        let segments = steps.div_ceil(segments::STEPS);
        let mut starts = Buffer::new(segments, panels)?;

        let quantiser =
            Quantiser { rotation, columns, cuts: &cuts, precision, multiplication, side, lanes };
        // Adjacent panels of long columns share cache lines, so one thread takes several.
        let group = 2048usize.div_ceil(rotation.length()).max((panels / 32).min(6));
        let outputs = words
            .chunks_mut(group * steps)
            .zip(terms.chunks_mut(group * cuts.len()))
            .zip(starts.chunks_mut(group * segments));
        let groups = components.chunks(group * per_panel).zip(outputs);
        let context = context.for_work(12.0 * panels as f64 * rotation.length() as f64);
        context.for_each(groups, |scratch, (components, ((words, terms), starts))| {
            let outputs = words
                .chunks_mut(steps)
                .zip(terms.chunks_mut(cuts.len()))
                .zip(starts.chunks_mut(segments));
            for (components, ((words, terms), starts)) in components.chunks(per_panel).zip(outputs)
            {
                quantiser.fill(context.backend, components, scratch, (words, terms, starts))?;
            }
            Ok(())
        })?;
        Ok(Self {
            words,
            terms,
            starts,
            cuts,
            components: collect(components.iter().copied())?,
            precision,
            multiplication,
            lanes,
        })
    }

    /// The words down to the cut `prefix`, or else the whole length.
    pub fn steps_to(&self, prefix: Option<usize>) -> usize {
        self.cuts[prefix.unwrap_or(self.cuts.len() - 1)]
    }

    /// These components, which start a panel, down to the cut `prefix` or else the whole length.
    pub fn window(&self, components: Range<usize>, prefix: Option<usize>) -> Window<'_> {
        let (panel, cut) =
            (components.start * self.lanes / SINGLES, prefix.unwrap_or(self.cuts.len() - 1));
        let segments = self.steps_to(None).div_ceil(segments::STEPS);
        Window {
            starts: &self.starts[panel * segments..],
            segments,
            panels: Panels {
                vectors: &self.words[panel * self.steps_to(None)..],
                stride: self.steps_to(None),
                length: self.cuts[cut],
                width: components.len() * self.lanes,
            },
            terms: &self.terms[panel * self.cuts.len() + cut..],
            cuts: self.cuts.len(),
            precision: self.precision,
            multiplication: self.multiplication,
        }
    }
}

struct Quantiser<'a> {
    rotation: &'a Rotation,
    columns: &'a dyn Packable,
    cuts: &'a [usize],
    precision: Precision,
    multiplication: Multiplication,
    side: Side,
    lanes: usize,
}

impl Quantiser<'_> {
    /// Fills one panel.
    fn fill(
        &self,
        backend: Backend,
        components: &[usize],
        (wide, narrow): &mut (Buffer<Doubles>, Buffer<Singles>),
        (words, terms, starts): (&mut [Words], &mut [BoundTerms], &mut [Words]),
    ) -> Result<()> {
        let length = self.rotation.length();
        let wide = wide.reuse(length)?;
        let narrow = narrow.reuse(words.len() * self.precision.per_word())?;
        narrow[length..].fill([0.0; SINGLES]);
        let component = |lane: usize| components[(lane / self.lanes).min(components.len() - 1)];
        let mut splits = [Split::default(); SINGLES];
        // One half of the lanes at a time stays in the first-level cache.
        for (half, splits) in splits.as_chunks_mut::<DOUBLES>().0.iter_mut().enumerate() {
            let lanes = from_fn(|lane| component(half * DOUBLES + lane));
            self.columns.pack_lanes(backend, 0, &[lanes], wide);
            *splits = dispatch!(backend, |simd| self.rotation.split(simd, wide, narrow, half));
        }
        if self.lanes == 2 {
            dispatch!(backend, |_simd| turn_odd_singles(narrow));
        }
        dispatch!(backend, |simd| match self.precision {
            Precision::Int7 | Precision::Int8 => {
                self.rotation.rotate(simd, narrow);
                self.round::<_, 4>(simd, narrow, &splits, words, terms);
                self.set_starts::<_, 4>(simd, words, terms, starts);
            }
            // Here the norm limits the scale before any one coordinate does.
            Precision::Int16 => {
                self.round::<_, 2>(simd, narrow, &splits, words, terms);
                self.set_starts::<_, 2>(simd, words, terms, starts);
            }
        });
        Ok(())
    }

    /// Sets what the sums start from, where that is more than the rows' bias over the whole length.
    #[inline(always)]
    fn set_starts<S: Simd, const PER_WORD: usize>(
        &self,
        simd: S,
        words: &mut [Words],
        terms: &mut [BoundTerms],
        starts: &mut [Words],
    ) {
        if S::SUITS_WINOGRAD && self.multiplication == Multiplication::Winograd {
            winograd::prepare::<S, PER_WORD>(simd, self.side, words, self.cuts, terms);
        } else if PER_WORD == 4 && S::ROW_BYTES.sums_in_halves && self.side == Side::Columns {
            for (start, segment) in starts.iter_mut().zip(words.chunks(segments::STEPS)) {
                *start = segments::start(simd, segment);
            }
            for (terms, &cut) in terms.iter_mut().zip(self.cuts) {
                let last = (cut - 1) / segments::STEPS * segments::STEPS;
                terms.start = segments::start(simd, &words[last..cut]);
            }
        }
    }

    #[inline(always)]
    fn round<S: Simd, const PER_WORD: usize>(
        &self,
        simd: S,
        values: &[Singles],
        splits: &[Split; SINGLES],
        words: &mut [Words],
        terms: &mut [BoundTerms],
    ) {
        /// Adding this rounds a small `f32` to an integer, and leaves that in the low bits.
        const SHIFT: f32 = 12_582_912.0;
        let row_bias = if PER_WORD == 4 { S::ROW_BYTES.bias } else { 0 };
        let (limit, bias) = match self.side {
            _ if S::SUITS_WINOGRAD && self.multiplication == Multiplication::Winograd => {
                (winograd::limit(PER_WORD), 0)
            }
            Side::Rows if PER_WORD == 4 => (S::ROW_BYTES.limit, row_bias),
            _ => ((1 << (32 / PER_WORD - 1)) - 1, 0),
        };
        let epsilon = SPLITTING_ERROR;
        // Several chains hide each other's latency, here and below.
        let (values_of_words, bits) = (values.as_chunks::<PER_WORD>().0, 32 / PER_WORD);
        let mut largest = [simd.single(epsilon as f32); PER_WORD];
        for steps in values_of_words {
            for at in 0..PER_WORD {
                largest[at] = largest[at].max(simd.singles(steps[at]).abs());
            }
        }
        let largest =
            largest[0].max(largest[1]).max(largest[PER_WORD - 2].max(largest[PER_WORD - 1]));
        let rest = simd.singles(from_fn(|lane| (splits[lane].rest + epsilon) as f32));
        let mut factor =
            (simd.single(limit as f32) / largest).min(simd.single(LARGEST_NORM) / rest);
        if PER_WORD == 4 && S::ROW_BYTES.sums_in_halves {
            factor = factor.min(segments::largest_factor(simd, values));
        }
        let scale = (simd.single(1.0) / factor).lanes();

        let mut stretches = [(StretchSquares::default(), [0; SINGLES]); MOST_PREFIXES + 1];
        let (mut first, mut total) = (0, [0i32; SINGLES]);
        for (&cut, stretch) in self.cuts.iter().zip(&mut stretches) {
            let (mut squares, mut errors) = (simd.single(0.0), simd.single(0.0));
            for (word, steps) in words[first..cut].iter_mut().zip(&values_of_words[first..cut]) {
                let mut packed = [0; SINGLES];
                let (mut word_squares, mut word_errors) = (simd.single(0.0), simd.single(0.0));
                for (at, step) in steps.iter().enumerate() {
                    let exact = simd.singles(*step) * factor;
                    let shifted = exact + simd.single(SHIFT);
                    let rounded = shifted - simd.single(SHIFT);
                    word_squares = rounded.mul_add(rounded, word_squares);
                    word_errors = (exact - rounded).mul_add(exact - rounded, word_errors);
                    let shifted = shifted.lanes();
                    for lane in 0..SINGLES {
                        let integer = shifted[lane].to_bits().wrapping_sub(SHIFT.to_bits()) as i32;
                        total[lane] = total[lane].wrapping_add(integer);
                        packed[lane] |=
                            (integer.wrapping_add(bias) & ((1 << bits) - 1)) << (at * bits);
                    }
                }
                *word = packed;
                (squares, errors) = (squares + word_squares, errors + word_errors);
            }
            let start = total.map(|total| total.wrapping_mul(-row_bias));
            (*stretch, first) =
                ((StretchSquares { values: squares.lanes(), errors: errors.lanes() }, start), cut);
        }

        let stretches = &stretches[..self.cuts.len()];
        let whole = PanelTerms::new(simd, self.rotation.length(), splits, scale);
        for (cut, terms) in terms.iter_mut().enumerate() {
            let mut parts = [StretchSquares::default(); 2];
            for (at, (stretch, _)) in stretches.iter().enumerate() {
                parts[usize::from(at > cut)] = parts[usize::from(at > cut)].join(*stretch);
            }
            *terms = whole.at_cut(simd, parts, stretches[cut].1);
        }
    }
}

/// As [`turn_odd_lanes`](crate::kernel::pack::turn_odd_lanes), for a panel of `f32`.
#[inline(always)]
fn turn_odd_singles(steps: &mut [Singles]) {
    for [re, im] in steps.as_chunks_mut().0 {
        let (x, y) = (*re, *im);
        *re = from_fn(|lane| if lane % 2 == 0 { x[lane] } else { -y[lane] });
        *im = from_fn(|lane| if lane % 2 == 0 { y[lane] } else { x[lane] });
    }
}

//! The second set in the order, signs and scales of the first.

use ndarray::{ArrayView2, ArrayViewMut2, Axis};
use num_complex::Complex64;

use super::{MatchOptions, match_sets, prepare};
use crate::error::{Error, Place, Result};
use crate::input::batch_pair::{BatchPair, for_each_range};
use crate::input::{Batch, Components, Element, Matrix, Metric, check_shapes, with_view};
use crate::runtime::context::Context;
use crate::runtime::memory::{collect, filled, filled_table};
use crate::sets::best::Sign;
use crate::sets::long::pairs::compare_pairs;
use crate::sets::magnitude::{Magnitude, times_power_of_two};
use crate::sets::set::{Comparison, Set, SetPair};

/// A multiplier that may be beyond the range of `f64`.
#[derive(Clone, Copy, Debug)]
pub(super) struct Factor {
    fraction: Complex64,
    exponent: i32,
}

impl Factor {
    pub const ONE: Self = Self::turning(Complex64::ONE);

    pub const fn turning(phase: Complex64) -> Self {
        Self { fraction: phase, exponent: 0 }
    }

    /// The sign or phase that makes a component's `cosine` with its partner positive.
    pub fn undoing(cosine: Complex64) -> Complex64 {
        if cosine.norm() > 0.0 { cosine.conj() / cosine.norm() } else { Complex64::ONE }
    }

    pub fn new(phase: Complex64, wanted: Magnitude, own: Magnitude) -> Self {
        Self {
            fraction: phase * (wanted.fraction / own.fraction),
            exponent: wanted.exponent - own.exponent,
        }
    }

    fn over(self, other: Self) -> Self {
        Self { fraction: self.fraction / other.fraction, exponent: self.exponent - other.exponent }
    }

    pub fn times(self, value: Complex64) -> Complex64 {
        // Growing first saves the digits of a subnormal value; shrinking last, those of the result.
        let shift = |z: Complex64, by| {
            Complex64::new(times_power_of_two(z.re, by), times_power_of_two(z.im, by))
        };
        let first = self.exponent / 2;
        shift(shift(value, first) * self.fraction, self.exponent - first)
    }
}

/// How to rearrange the second set so that it lines up with the first.
///
/// Each component of the first set faces its partner, or zeros if it has none. The second set's
/// unmatched components follow. A CP model keeps representing the same tensor: what its modes
/// gain is taken out of its weights or, if it has none, out of its last skipped mode, or else its
/// last mode.
///
/// ```
/// use corrindex::{Context, MatchOptions};
/// use ndarray::{Array2, array};
///
/// let (a, b) = (array![[1.0, 0.0], [0.0, 1.0]], array![[0.0, -2.0], [4.0, 0.0]]);
/// let alignment = Context::new()?.alignment(&a, &b, &MatchOptions::default(), true)?;
/// let mut aligned = Array2::<f64>::zeros((2, alignment.width()));
/// alignment.apply(Context::new()?, 0, &b, aligned.view_mut())?;
/// assert_eq!(aligned, a);
/// # Ok::<(), corrindex::Error>(())
/// ```
#[derive(Clone, Debug, Default)]
pub struct Alignment {
    sources: Vec<Option<usize>>,
    /// For each mode and then the weights, one for each source.
    factors: Vec<Factor>,
    /// The part of a CP model that makes up for what the others gain.
    takes_leftover: Option<usize>,
    /// The number by which errors call the first aligned component.
    first: usize,
}

impl Alignment {
    pub(super) fn of_matrix(sources: Vec<Option<usize>>, factors: Vec<Factor>) -> Self {
        Self { sources, factors, ..Self::default() }
    }

    /// The number of aligned components.
    pub fn width(&self) -> usize {
        self.sources.len()
    }

    /// For each aligned component, its index in the second set.
    pub fn sources(&self) -> &[Option<usize>] {
        &self.sources
    }

    /// The sign or phase that aligned component `at` of `model` gains in the parts that its
    /// correlations depend on: the compared modes and the weights.
    pub(super) fn gained_phase(&self, model: &Components, at: usize) -> Complex64 {
        let mut phase = Complex64::ONE;
        for (part, factors) in model.parts("").zip(self.factors.chunks(self.width())) {
            if part.compared || matches!(part.place, Place::Weights(_)) {
                phase *= Factor::undoing(factors[at].fraction).conj();
            }
        }
        phase
    }

    /// Puts at the end whichever of the second set's `count` components it has left out as zero.
    /// They may not be zero in rows that were not compared.
    ///
    /// ```
    /// let (a, b) = (ndarray::array![[1.0]], ndarray::array![[0.0, 2.0]]);
    /// let alignment = corrindex::Context::new()?.alignment(&a, &b, &Default::default(), true)?;
    /// assert_eq!(alignment.keeping_all(2)?.sources(), [Some(1), Some(0)]);
    /// # Ok::<(), corrindex::Error>(())
    /// ```
    ///
    /// # Errors
    /// If memory runs out.
    pub fn keeping_all(&self, count: usize) -> Result<Self> {
        let mut is_kept = filled(false, count)?;
        self.sources.iter().flatten().filter(|&&at| at < count).for_each(|&at| is_kept[at] = true);
        let rest = (0..count).filter(|&at| !is_kept[at]);
        let sources = collect(self.sources.iter().copied().chain(rest.map(Some)))?;
        let parts = self.factors.chunks(self.width().max(1));
        let mut factors = filled_table(Factor::ONE, parts.len(), sources.len())?;
        factors
            .chunks_mut(sources.len().max(1))
            .zip(parts)
            .for_each(|(new, old)| new[..old.len()].copy_from_slice(old));
        Ok(Self { sources, factors, ..*self })
    }

    /// Writes the aligned `matrix` into the first [`width`](Self::width) columns of `out`. It is
    /// mode `part` of the second set; the weights, as one row, come after the last mode.
    ///
    /// # Errors
    /// If the shapes do not fit, or an aligned value is too large or too small for `T`.
    pub fn apply<'a, T: Element>(
        &self,
        context: Context,
        part: usize,
        matrix: impl Into<Matrix<'a>>,
        out: ArrayViewMut2<T>,
    ) -> Result<()> {
        let (matrix, factors) = (matrix.into(), self.factors.chunks(self.width().max(1)).nth(part));
        let (rows, columns) = matrix.dim();
        let fits = out.nrows() == rows
            && out.ncols() >= self.width()
            && self.sources.iter().all(|&at| at < Some(columns));
        match factors {
            Some(factors) if fits => with_view!(matrix, |view| {
                if self.takes_leftover == Some(part) {
                    self.check_underflow::<T>(factors, view)?;
                }
                self.write(context, factors, view, out)
            }),
            _ => Err(Error::InvalidArgument(
                "the matrix or the result does not fit the alignment".into(),
            )),
        }
    }

    /// Fails if a component would shrink out of the range of `T`, and so out of the tensor.
    fn check_underflow<T: Element>(
        &self,
        factors: &[Factor],
        matrix: ArrayView2<impl Element>,
    ) -> Result<()> {
        let least =
            if size_of::<T::Real>() == 4 { f32::MIN_POSITIVE.into() } else { f64::MIN_POSITIVE };
        for (at, (source, factor)) in self.sources.iter().zip(factors).enumerate() {
            if let Some(source) = source.filter(|_| factor.exponent < -1)
                && matrix.column(source).iter().all(|x| factor.times(x.widen()).norm() < least)
            {
                return Err(Error::InvalidArgument(format!(
                    "aligned component {} is too small for its number type",
                    self.first + at
                )));
            }
        }
        Ok(())
    }

    fn write<T: Element>(
        &self,
        context: Context,
        factors: &[Factor],
        matrix: ArrayView2<impl Element>,
        mut out: ArrayViewMut2<T>,
    ) -> Result<()> {
        let is_plain = factors.iter().all(|factor| factor.exponent.abs() < 500);
        let plain = collect(factors.iter().map(|factor| factor.times(Complex64::ONE)))?;
        let height = (1usize << 16).div_ceil(self.width()).max(8);
        let context = context.without_progress().for_work(2.0 * out.len() as f64);
        let bands =
            matrix.axis_chunks_iter(Axis(0), height).zip(out.axis_chunks_iter_mut(Axis(0), height));
        context.for_each(bands, |(): &mut (), (band, mut out)| {
            for (values, out) in band.rows().into_iter().zip(out.rows_mut()) {
                for (at, (source, slot)) in self.sources.iter().zip(out).enumerate() {
                    let value = source.map_or(Complex64::ZERO, |source| values[source].widen());
                    *slot = T::narrow(if is_plain {
                        value * plain[at]
                    } else {
                        factors[at].times(value)
                    });
                    if !slot.widen().is_finite() {
                        return Err(Error::InvalidArgument(format!(
                            "aligned component {} is too large for its number type",
                            self.first + at
                        )));
                    }
                }
            }
            Ok(())
        })
    }
}

impl Context<'_> {
    /// Matches two sets, and says how to give each component of `b` its partner's place, sign or
    /// phase and, with `scale`, norm. Where signs count, as under [`Sign::Kept`] or a distance,
    /// they stay as they are. See [`Alignment`] for an example.
    ///
    /// # Errors
    /// Those of [`match_components`](crate::match_components), and for [`ColumnMax`](crate::Method::ColumnMax).
    pub fn alignment<'a>(
        self,
        a: impl Into<Components<'a>>,
        b: impl Into<Components<'a>>,
        options: &MatchOptions,
        scale: bool,
    ) -> Result<Alignment> {
        options.check_one_to_one()?;
        let estimate = b.into();
        let sets = prepare(self, &a.into(), &estimate, options)?;
        let found = match_sets(self.phase(0.02, 1.0), &sets.a, &sets.b, options)?;
        self.with_factors(
            found.sources()?,
            [&sets.a, &sets.b],
            &estimate,
            options.keeps_signs(),
            scale,
        )
    }

    /// The [`alignment`](Self::alignment) of two sets in which each component faces its partner
    /// already, or zeros. They are the components from number `first` on of larger sets.
    ///
    /// ```
    /// let (context, a) = (corrindex::Context::new()?, ndarray::array![[1.0, 0.0], [0.0, 2.0]]);
    /// let (b, mut out) = (-3.0 * &a, ndarray::Array2::<f64>::zeros((2, 2)));
    /// let alignment = context.alignment_in_order(&a, &b, &Default::default(), true, 0)?;
    /// alignment.apply(context, 0, &b, out.view_mut())?;
    /// assert_eq!(out, a);
    /// # Ok::<(), corrindex::Error>(())
    /// ```
    ///
    /// # Errors
    /// If the shapes differ, or a value is not finite.
    pub fn alignment_in_order<'a>(
        self,
        a: impl Into<Components<'a>>,
        b: impl Into<Components<'a>>,
        options: &MatchOptions,
        scale: bool,
        first: usize,
    ) -> Result<Alignment> {
        let (a, b) = (a.into(), b.into());
        check_shapes(&a, &b)?;
        if a.count() != b.count() {
            return Err(Error::InvalidArgument("A and B must have as many components".into()));
        }
        let (sets, sources) = (Comparison::read(self, &a, &b)?, collect((0..b.count()).map(Some))?);
        Ok(Alignment {
            first,
            ..self.with_factors(sources, [&sets.a, &sets.b], &b, options.keeps_signs(), scale)?
        })
    }

    /// The alignment of the `estimate` that has these `sources`. `b` is its set.
    pub(super) fn with_factors(
        self,
        sources: Vec<Option<usize>>,
        [a, b]: [&Set; 2],
        estimate: &Components,
        keeps_signs: bool,
        scale: bool,
    ) -> Result<Alignment> {
        let parts = collect(estimate.parts("B").map(|part| part.compared))?;
        let mut factors = filled_table(Factor::ONE, parts.len(), sources.len())?;
        let takes_leftover = estimate.leftover_part();
        let compared = (0..parts.len()).filter(|&part| parts[part]);
        for (part, (left, right)) in compared.zip(a.modes_as_given().zip(b.modes_as_given())) {
            if Some(part) == takes_leftover {
                continue;
            }
            // The origin has no norm to give, and none to change.
            let pairs = sources[..a.count()].iter().enumerate().filter_map(|(i, &j)| Some((i, j?)));
            let pairs = collect(pairs.filter(|&(i, j)| !a.is_origin(i) && !b.is_origin(j)))?;
            let sets = SetPair { rows: a, columns: b, sign: Sign::Ignored };
            let long = (a.is_long() && !keeps_signs)
                .then(|| compare_pairs(self, sets, &pairs))
                .transpose()?;
            for (at, &(i, j)) in pairs.iter().enumerate() {
                self.check()?;
                let phase = match &long {
                    _ if keeps_signs => Complex64::ONE,
                    Some(compared) => Factor::undoing(compared[at].correlation),
                    None => Factor::undoing(left.cosine(self.backend, i, right, j)),
                };
                let own = right.magnitude(j);
                let factor = Factor::new(phase, if scale { left.magnitude(i) } else { own }, own);
                factors[part * sources.len() + i] = factor;
                if let Some(last) = takes_leftover {
                    let leftover = &mut factors[last * sources.len() + i];
                    *leftover = leftover.over(factor);
                }
            }
        }
        Ok(Alignment { sources, factors, takes_leftover, first: 0 })
    }

    /// The [`alignment`](Self::alignment) of each pair of matrices in two stacks, in turn.
    ///
    /// ```
    /// let stack = ndarray::Array3::<f64>::ones((3, 4, 1)).into_dyn();
    /// let all = corrindex::Context::new()?.alignment_batch(&stack, &stack, Default::default(), &Default::default(), true)?;
    /// assert_eq!(all[2].sources(), [Some(0)]);
    /// # Ok::<(), corrindex::Error>(())
    /// ```
    pub fn alignment_batch<'a>(
        self,
        a: impl Into<Batch<'a>>,
        b: impl Into<Batch<'a>>,
        metric: Metric,
        options: &MatchOptions,
        scale: bool,
    ) -> Result<Vec<Alignment>> {
        let pairs = BatchPair::new(a.into(), b.into(), metric)?;
        let mut alignments = filled(Alignment::default(), pairs.count())?;
        pairs.for_each_item(self, &mut alignments, |context, [a, b], out| {
            context.alignment(a, b, options, scale).map(|alignment| out[0] = alignment)
        })?;
        Ok(alignments)
    }

    /// Applies each of `alignments` to its matrix of `b`. `out` takes the results in turn, row by
    /// row, all equally wide.
    ///
    /// ```
    /// let (context, b) = (corrindex::Context::new()?, ndarray::Array3::<f64>::ones((3, 1, 1)).into_dyn());
    /// let (all, mut out) = (context.alignment_batch(&-&b, &b, Default::default(), &Default::default(), true)?, [0.0; 3]);
    /// context.apply_batch(&all, &b, &mut out)?;
    /// assert_eq!(out, [-1.0; 3]);
    /// # Ok::<(), corrindex::Error>(())
    /// ```
    pub fn apply_batch<'a, T: Element>(
        self,
        alignments: &[Alignment],
        b: impl Into<Batch<'a>>,
        out: &mut [T],
    ) -> Result<()> {
        let batch = b.into();
        let (stack, (rows, columns)) = batch.split_shape()?;
        if stack.iter().product::<usize>() != alignments.len()
            || !out.len().is_multiple_of(alignments.len() * rows)
        {
            return Err(Error::InvalidArgument(
                "the stack or the result does not fit the alignments".into(),
            ));
        }
        let work = (alignments.len(), 300.0 + 2.0 * rows as f64 * columns as f64);
        for_each_range(self, work, out, |(): &mut (), context, items, out| {
            let shares = out.chunks_mut(out.len() / items.len());
            items.clone().zip(batch.items(items)).zip(shares).try_for_each(
                |((item, matrix), out)| {
                    let out = ArrayViewMut2::from_shape((rows, out.len() / rows), out)
                        .expect("checked above");
                    alignments[item]
                        .apply(context, 0, matrix, out)
                        .map_err(|error| batch.blame(item, error))
                },
            )
        })
    }
}

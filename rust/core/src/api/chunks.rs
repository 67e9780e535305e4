//! The correlation matrix of rows that come in chunks.

use std::fmt;

use ndarray::Array2;
use num_complex::Complex64;

use crate::error::{Error, Result};
use crate::input::{Components, Element, Metric, Sides, check_shapes};
use crate::kernel::simd::dispatch;
use crate::product::Product;
use crate::product::centring::Centre;
use crate::product::comparison::Comparison;
use crate::product::magnitude::times_power_of_two;
use crate::product::measure::Measure;
use crate::product::similarity::Sign;
use crate::reduce::everything::add_correlations;
use crate::runtime::context::Context;
use crate::runtime::memory::{collect, filled, filled_table};

/// A correlation matrix, which is complex if any of its input was.
#[derive(Clone, Debug, PartialEq)]
#[allow(missing_docs, reason = "each variant is named after its element type")]
pub enum Correlations {
    Real(Array2<f64>),
    Complex(Array2<Complex64>),
}

/// The [`correlation`](crate::correlation) of two matrices whose rows are given a chunk at a time.
/// It keeps only the result so far, and a large mean costs it no accuracy.
///
/// ```
/// use corrindex::{ChunkedCorrelation, Context, Correlations, Metric};
/// use ndarray::array;
///
/// let mut sums = ChunkedCorrelation::new(Metric::Pearson)?;
/// sums.add(Context::new()?, &array![[1.0], [2.0]], &array![[2.0], [1.0]])?;
/// sums.add(Context::new()?, &array![[3.0], [4.0]], &array![[4.0], [3.0]])?;
/// let Correlations::Real(c) = sums.finish()? else { unreachable!() };
/// assert!((c[[0, 0]] - 0.6).abs() < 1e-15);
/// # Ok::<(), corrindex::Error>(())
/// ```
#[derive(Clone)]
pub struct ChunkedCorrelation {
    metric: Metric,
    chunks: usize,
    rows: usize,
    /// Over the rows so far. `None` until a chunk has given the widths.
    found: Option<(Correlations, [Vec<RunningMoments>; 2])>,
}

impl fmt::Debug for ChunkedCorrelation {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("ChunkedCorrelation")
            .field("metric", &self.metric)
            .field("chunks", &self.chunks)
            .field("rows", &self.rows)
            .finish_non_exhaustive()
    }
}

impl ChunkedCorrelation {
    /// No rows yet.
    ///
    /// # Errors
    /// For [`Metric::Spearman`], as ranks depend on all the rows.
    pub fn new(metric: Metric) -> Result<Self> {
        if metric == Metric::Spearman {
            return Err(Error::InvalidArgument(
                "ranks depend on all the rows, so chunks take only the cosine and Pearson's metric"
                    .into(),
            ));
        }
        Ok(Self { metric, chunks: 0, rows: 0, found: None })
    }

    /// Adds the next rows of both matrices, which may be dense or sparse, and may be none.
    ///
    /// # Errors
    /// An [`Error::InChunk`], if the shapes do not fit or a value is not finite. After any other
    /// error, the rows so far are lost.
    pub fn add<'a>(
        &mut self,
        context: Context,
        a: impl Into<Components<'a>>,
        b: impl Into<Components<'a>>,
    ) -> Result<()> {
        let (a, b, index) =
            (a.into().with_metric(self.metric), b.into().with_metric(self.metric), self.chunks);
        self.chunks += 1;
        let read = self.read(context, &a, &b);
        let Some((comparison, rows)) =
            read.map_err(|error| error.within(|source| Error::InChunk { index, source }))?
        else {
            return Ok(());
        };
        let product = comparison.product(Sign::Kept);
        let (mut matrix, mut moments) = match self.found.take() {
            Some(found) => found,
            None => {
                let none = |count| filled(RunningMoments::default(), count);
                (
                    Correlations::Real(table(0.0, a.count(), b.count())?),
                    [none(a.count())?, none(b.count())?],
                )
            }
        };
        if let (Correlations::Real(real), true) = (&matrix, product.rows.complex) {
            let mut complex = table(Complex64::ZERO, a.count(), b.count())?;
            complex.zip_mut_with(real, |z, &x| z.re = x);
            matrix = Correlations::Complex(complex);
        }
        let before = std::mem::take(&mut self.rows);
        let centres = product.centres().expect("the comparison keeps its centres");
        let measures = [product.rows.measures(0), product.columns.measures(0)];
        let mut merge = |side: usize| {
            let new = centres[side]
                .iter()
                .zip(measures[side])
                .map(|(&centre, measure)| RunningMoments::of(centre, measure));
            collect(
                moments[side]
                    .iter_mut()
                    .zip(new)
                    .map(|(so_far, new)| so_far.merge(new, (before, rows))),
            )
        };
        let weights = [merge(0)?, merge(1)?];
        match &mut matrix {
            Correlations::Real(matrix) => update(context, product, &weights, before, matrix),
            Correlations::Complex(matrix) => update(context, product, &weights, before, matrix),
        }?;
        (self.found, self.rows) = (Some((matrix, moments)), before + rows);
        Ok(())
    }

    /// The checked chunk and its rows, if it has any.
    fn read<'a>(
        &self,
        context: Context,
        a: &Components<'a>,
        b: &Components<'a>,
    ) -> Result<Option<(Comparison<'a>, usize)>> {
        let (Some(left), Some(right)) = (a.as_matrix(), b.as_matrix()) else {
            return Err(Error::InvalidArgument("a chunk is two matrices, not CP models".into()));
        };
        if left.dim().0 == 0 && right.dim().0 == 0 {
            return Ok(None);
        }
        let earlier = self.found.iter().flat_map(|found| &found.1);
        for ((name, count), earlier) in
            [("A", a.count()), ("B", b.count())].into_iter().zip(earlier)
        {
            if count != earlier.len() {
                let message = format!(
                    "{name} has {count} columns, but earlier chunks have {}",
                    earlier.len()
                );
                return Err(Error::InvalidArgument(message));
            }
        }
        check_shapes(a, b)?;
        Ok(Some((Comparison::keeping_centres(context, a, b)?, left.dim().0)))
    }

    /// The columns of each matrix that are zero in all the rows so far or, under
    /// [`Metric::Pearson`], constant. See [`corr_index`](Self::corr_index) for an example.
    ///
    /// # Errors
    /// If there were no rows, or every column is dead.
    pub fn dead(&self) -> Result<Sides<Vec<usize>>> {
        let (_, moments) = self.so_far()?;
        let dead =
            |side: &[RunningMoments]| collect((0..side.len()).filter(|&at| side[at].is_dead()));
        Ok(Sides { a: dead(&moments[0])?, b: dead(&moments[1])? })
    }

    /// The [`corr_index`](crate::corr_index) of the rows so far. Like that, it leaves out dead
    /// columns, which the correlations alone cannot tell from orthogonal ones.
    ///
    /// ```
    /// use corrindex::{ChunkedCorrelation, Context, Metric};
    ///
    /// let (context, a) = (Context::new()?, ndarray::array![[2.0, 0.0]]);
    /// let mut sums = ChunkedCorrelation::new(Metric::Cosine)?;
    /// sums.add(context, &a, &a)?;
    /// assert_eq!((sums.corr_index(context)?, sums.dead()?.a), (0.0, vec![1]));
    /// # Ok::<(), corrindex::Error>(())
    /// ```
    ///
    /// # Errors
    /// If there were no rows, or every column is dead.
    pub fn corr_index(&self, context: Context) -> Result<f64> {
        let dead = self.dead()?;
        let dead = Sides { a: &dead.a[..], b: &dead.b[..] };
        match &self.so_far()?.0 {
            Correlations::Real(matrix) => context.corr_index_without_dead(matrix, dead),
            Correlations::Complex(matrix) => context.corr_index_without_dead(matrix, dead),
        }
    }

    /// What has been found, if there is something to compare.
    fn so_far(&self) -> Result<&(Correlations, [Vec<RunningMoments>; 2])> {
        let no_rows = || Error::InvalidArgument("the chunks have no rows".into());
        let found = self.found.as_ref().ok_or_else(no_rows)?;
        if found.1.iter().flatten().all(RunningMoments::is_dead) {
            Err(Error::AllDead)
        } else {
            Ok(found)
        }
    }

    /// The correlations over all the rows, with zeros for dead columns.
    ///
    /// # Errors
    /// If there were no rows, or every column is dead.
    pub fn finish(self) -> Result<Correlations> {
        self.so_far()?;
        let (mut matrix, _) = self.found.expect("there were rows");
        // Rounding can carry a correlation just past one, where an arc cosine would be NaN.
        match &mut matrix {
            Correlations::Real(matrix) => matrix.mapv_inplace(|c| c.clamp(-1.0, 1.0)),
            Correlations::Complex(matrix) => matrix.map_inplace(|c| c.re = c.re.clamp(-1.0, 1.0)),
        }
        Ok(matrix)
    }
}

fn table<T: Clone>(value: T, rows: usize, columns: usize) -> Result<Array2<T>> {
    Ok(Array2::from_shape_vec((rows, columns), filled_table(value, rows, columns)?)
        .expect("the sizes agree"))
}

/// The mean and the centred norm of a column over some rows, in the units of its centre.
#[derive(Clone, Copy, Default)]
struct RunningMoments {
    centre: Centre,
    norm: f64,
}

/// As shares of a column's new norm: those of its earlier rows, of its new rows, and of the
/// difference between their means (Chan, Golub and LeVeque's update).
#[derive(Clone, Copy)]
struct Weights {
    earlier: f64,
    new: f64,
    between: Complex64,
}

impl RunningMoments {
    fn is_dead(&self) -> bool {
        self.norm == 0.0
    }

    fn of(centre: Centre, measure: &Measure) -> Self {
        Self { centre, norm: if measure.scale > 0.0 { measure.scale.recip() } else { 0.0 } }
    }

    /// `None` if the column is zero, which suits any unit.
    fn exponent(&self) -> Option<i32> {
        (self.norm > 0.0 || self.centre.origin != Complex64::ZERO).then_some(self.centre.exponent)
    }

    fn in_units_of(self, exponent: i32) -> Self {
        let scaled = |x| times_power_of_two(x, self.centre.exponent - exponent);
        let [origin, mean] = [self.centre.origin, self.centre.mean]
            .map(|z| Complex64::new(scaled(z.re), scaled(z.im)));
        Self { centre: Centre { exponent, origin, mean }, norm: scaled(self.norm) }
    }

    /// Takes in the moments of `more` rows, after this many `before`.
    fn merge(&mut self, new: Self, (before, more): (usize, usize)) -> Weights {
        if before == 0 {
            *self = new;
            return Weights { earlier: 0.0, new: 1.0, between: Complex64::ZERO };
        }
        let exponent = self.exponent().max(new.exponent()).unwrap_or(0);
        let (old, new) = (self.in_units_of(exponent), new.in_units_of(exponent));
        let step = (new.centre.origin - old.centre.origin) + (new.centre.mean - old.centre.mean);
        let share = more as f64 / (before + more) as f64;
        let between = step * (before as f64 * share).sqrt();
        let mut norm = old.norm.hypot(new.norm);
        // Under the cosine nothing is centred, and `hypot` is slow.
        if between != Complex64::ZERO {
            norm = norm.hypot(between.norm());
        }
        *self =
            Self { centre: Centre { mean: old.centre.mean + step * share, ..old.centre }, norm };
        let norm = if norm > 0.0 { norm } else { 1.0 };
        Weights { earlier: old.norm / norm, new: new.norm / norm, between: between / norm }
    }
}

/// Turns the correlations of the earlier rows into their share of those of all the rows.
fn carry<T: Element>(
    context: Context,
    [rows, columns]: &[Vec<Weights>; 2],
    entries: &mut [T],
) -> Result<()> {
    // Vectors can load these only if they lie side by side.
    let earlier = collect(columns.iter().map(|column| column.earlier))?;
    let between = collect(columns.iter().map(|column| T::narrow(column.between)))?;
    let jobs = entries.chunks_mut(columns.len()).zip(rows);
    context.for_work(0.5 * (rows.len() * columns.len()) as f64).for_each(
        jobs,
        |(): &mut (), (entries, row)| {
            // Going through `T` tells the compiler if there is no imaginary part.
            let of_row = T::narrow(row.between.conj()).widen();
            dispatch!(context.backend, |_simd| {
                for ((entry, earlier), between) in entries.iter_mut().zip(&earlier).zip(&between) {
                    *entry = T::narrow(
                        entry.widen() * (row.earlier * earlier) + of_row * between.widen(),
                    );
                }
            });
            Ok(())
        },
    )
}

/// Adds a chunk's `product` to the `matrix`, which has the correlations of the rows `before` it.
fn update<T: Element>(
    context: Context,
    product: Product,
    weights: &[Vec<Weights>; 2],
    before: usize,
    matrix: &mut Array2<T>,
) -> Result<()> {
    let entries = matrix.as_slice_mut().expect("the matrix lies row by row");
    if before > 0 {
        carry(context, weights, entries)?;
    }
    let [rows, columns] =
        weights.each_ref().map(|side| collect(side.iter().map(|share| share.new)));
    add_correlations(context, product, [&rows?, &columns?], entries)
}

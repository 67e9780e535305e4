//! The correlation matrix of rows that come in chunks.

use ndarray::{Array2, ArrayViewMut2};
use num_complex::Complex64;

use crate::error::{Error, Result};
use crate::input::{Components, Element, Metric, check_shapes};
use crate::runtime::context::Context;
use crate::runtime::memory::{collect, filled, filled_table};
use crate::sets::best::Sign;
use crate::sets::long::product::add_correlation;
use crate::sets::magnitude::times_power_of_two;
use crate::sets::metric::Centre;
use crate::sets::set::{Comparison, Set};
use crate::sets::storage::Storage;
use crate::sets::store::store_correlation;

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
pub struct ChunkedCorrelation {
    metric: Metric,
    chunks: usize,
    rows: usize,
    /// Over the rows so far. `None` until a chunk has given the widths.
    found: Option<(Correlations, [Vec<Moments>; 2])>,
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
        let Some((sets, rows)) =
            read.map_err(|error| error.within(|source| Error::InChunk { index, source }))?
        else {
            return Ok(());
        };
        let (mut matrix, mut moments) = match self.found.take() {
            Some(found) => found,
            None => {
                let none = |count| filled(Moments::default(), count);
                (
                    Correlations::Real(table(0.0, a.count(), b.count())?),
                    [none(a.count())?, none(b.count())?],
                )
            }
        };
        if let (Correlations::Real(real), true) = (&matrix, sets.a.complex) {
            let mut complex = table(Complex64::ZERO, a.count(), b.count())?;
            complex.zip_mut_with(real, |z, &x| z.re = x);
            matrix = Correlations::Complex(complex);
        }
        let before = std::mem::take(&mut self.rows);
        let merge = |own: &mut [Moments], set: &Set| {
            collect(
                own.iter_mut()
                    .enumerate()
                    .map(|(at, own)| own.merge(Moments::of(set, at), (before, rows))),
            )
        };
        let weights = [merge(&mut moments[0], &sets.a)?, merge(&mut moments[1], &sets.b)?];
        match &mut matrix {
            Correlations::Real(matrix) => update(context, &sets, &weights, matrix.view_mut()),
            Correlations::Complex(matrix) => update(context, &sets, &weights, matrix.view_mut()),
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
        let storage = match Storage::of_pair(context, a, b) {
            [Storage::Contiguous, _] => [Storage::long(context, a.count() + b.count()); 2],
            others => others,
        };
        Ok(Some((Comparison::stored_as(storage, context, a, b)?, left.dim().0)))
    }

    /// The correlations over all the rows, with zeros for dead columns.
    ///
    /// # Errors
    /// If there were no rows, or every column is dead.
    pub fn finish(self) -> Result<Correlations> {
        let (mut matrix, moments) =
            self.found.ok_or(Error::InvalidArgument("the chunks have no rows".into()))?;
        if moments.iter().flatten().all(|own| own.norm == 0.0) {
            return Err(Error::AllDead);
        }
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
struct Moments {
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

impl Moments {
    fn of(set: &Set, at: usize) -> Self {
        let centres = if set.is_long() { &set.long().centres } else { &set.sparse().centres };
        let scale = set.modes[0].measures[at].scale;
        Self { centre: centres[at], norm: if scale > 0.0 { scale.recip() } else { 0.0 } }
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
        let norm = old.norm.hypot(new.norm).hypot(between.norm());
        *self =
            Self { centre: Centre { mean: old.centre.mean + step * share, ..old.centre }, norm };
        let norm = if norm > 0.0 { norm } else { 1.0 };
        Weights { earlier: old.norm / norm, new: new.norm / norm, between: between / norm }
    }
}

/// Turns the correlations of the earlier rows into those of all, with a chunk's `sets`.
fn update<T: Element>(
    context: Context,
    sets: &Comparison,
    weights: &[Vec<Weights>; 2],
    mut out: ArrayViewMut2<T>,
) -> Result<()> {
    let carried = |a: &Weights, b: &Weights, old: T| {
        old.widen() * (a.earlier * b.earlier) + a.between.conj() * b.between
    };
    let [rows, columns] = weights;
    if sets.a.is_sparse() {
        let all = collect(0..rows.len().max(columns.len()))?;
        let entry = |i: usize, j: usize, c: Complex64, old| {
            T::narrow(carried(&rows[i], &columns[j], old) + c * (rows[i].new * columns[j].new))
        };
        return store_correlation(
            context,
            (&sets.a, &all[..rows.len()]),
            (&sets.b, &all[..columns.len()]),
            out,
            entry,
        );
    }
    context.for_work(out.len() as f64).for_each(
        out.outer_iter_mut().zip(rows),
        |(): &mut (), (row, a)| {
            let slots = row.into_slice().expect("rows are contiguous");
            slots
                .iter_mut()
                .zip(columns)
                .for_each(|(slot, b)| *slot = T::narrow(carried(a, b, *slot)));
            Ok(())
        },
    )?;
    add_correlation(context, sets.sets(Sign::Kept), |side, at| weights[side][at].new, out)
}

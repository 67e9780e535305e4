//! A set of components: one matrix, or the factor matrices of a CP model.

use ndarray::{Axis, Ix1};
use num_complex::Complex64;

use super::{
    CscMatrix, Element, FactorMatrix, Matrix, Number, Numbers, OwnedCsc, OwnedMatrix, RowSource,
    View, with_view,
};
use crate::error::{Error, Place, Result};
use crate::runtime::memory::{collect, filled, reserve};

/// The columns of a matrix, or the rank-one terms of a CP model.
///
/// A reference to an `ndarray` matrix converts into this, and so do a view, a [`CscMatrix`] and a
/// reference to any [result](super::OwnedComponents). The correlation of two CP models is the
/// element-wise product of their modes' correlations and their weights' signs.
///
/// ```
/// use corrindex::{Components, corr_index};
/// use ndarray::{Array2, array};
///
/// let eye = Array2::<f64>::eye(2);
/// let (flipped, swapped) = (-&eye, array![[0.0, 1.0], [1.0, 0.0]]);
/// let reference = Components::cp([&eye, &eye, &eye]);
/// let estimate = Components::cp([&flipped, &eye, &swapped]);
/// assert_eq!(corr_index(&reference, &estimate)?, 1.0);
/// assert_eq!(corr_index(reference.skipping(2), estimate.skipping(2))?, 0.0);
/// # Ok::<(), corrindex::Error>(())
/// ```
#[derive(Clone, Debug)]
pub struct Components<'a> {
    modes: Vec<Numbers<'a>>,
    /// One row, so that it can be measured like a mode.
    weights: Option<Matrix<'a>>,
    skipped: Vec<usize>,
    is_cp: bool,
    /// If this matrix was taken out of a CP model, its number there, by which errors call it.
    mode_number: Option<usize>,
    pub(crate) metric: Metric,
}

/// What the correlation of two columns means.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub enum Metric {
    /// Their cosine.
    #[default]
    Cosine,
    /// Their cosine once each has its mean taken off. A constant column is dead.
    Pearson,
    /// Pearson's correlation of their ranks, with mean ranks for ties. Only for real columns.
    Spearman,
}

/// One of the arrays that make up [`Components`].
pub(crate) struct Part<'a> {
    pub matrix: Numbers<'a>,
    pub place: Place,
    pub compared: bool,
}

impl Part<'_> {
    pub fn is_weights(&self) -> bool {
        matches!(self.place, Place::Weights(_))
    }
}

impl<'a> Components<'a> {
    /// The CP model with these factor matrices, each of which may be dense or sparse.
    pub fn cp(factors: impl IntoIterator<Item = impl Into<FactorMatrix<'a>>>) -> Self {
        let modes = factors.into_iter().map(|factor| factor.into().0).collect();
        Self::new(modes, true)
    }

    /// The columns of a matrix that is read band by band. See [`RowSource`] for an example.
    pub fn streamed(source: &'a dyn RowSource) -> Self {
        Self::new(vec![Numbers::Streamed(source)], false)
    }

    fn new(modes: Vec<Numbers<'a>>, is_cp: bool) -> Self {
        Self {
            modes,
            weights: None,
            skipped: Vec::new(),
            is_cp,
            mode_number: None,
            metric: Metric::Cosine,
        }
    }

    /// Gives each component a weight. Its sign or phase is a factor of the component's
    /// correlations, and a zero weight makes the component dead.
    ///
    /// ```
    /// use corrindex::{Components, correlation};
    /// use ndarray::array;
    ///
    /// let (mode, negated, weights) = (array![[2.0]], array![[-2.0]], array![-1.0]);
    /// let same_tensor = Components::cp([&negated, &mode]).weighted(&weights);
    /// assert_eq!(correlation::<f64>(Components::cp([&mode, &mode]), same_tensor)?, array![[1.0]]);
    /// # Ok::<(), corrindex::Error>(())
    /// ```
    #[must_use]
    pub fn weighted(self, weights: impl Into<View<'a, Ix1>>) -> Self {
        let row = with_view!(weights.into(), |view| view.insert_axis(Axis(0)).into());
        Self { weights: Some(row), is_cp: true, ..self }
    }

    /// Leaves a mode out of the correlation. It may then differ in length between two models.
    #[must_use]
    pub fn skipping(mut self, mode: usize) -> Self {
        self.skipped.push(mode);
        self
    }

    /// Sets the metric, which two sets must share to be compared.
    ///
    /// ```
    /// use corrindex::{Components, Metric, corr_index};
    ///
    /// let [a, b] = &[ndarray::array![[1.0], [2.0], [3.0]], ndarray::array![[9.0], [5.0], [-70.0]]];
    /// let ranked = |x| Components::from(x).with_metric(Metric::Spearman);
    /// assert_eq!(corr_index(ranked(a), ranked(b))?, 0.0);
    /// # Ok::<(), corrindex::Error>(())
    /// ```
    #[must_use]
    pub fn with_metric(self, metric: Metric) -> Self {
        Self { metric, ..self }
    }

    /// The number of components, dead ones included.
    pub fn count(&self) -> usize {
        self.modes.first().map_or(0, |matrix| matrix.dim().1)
    }

    /// The number of factor matrices, which is one for a matrix.
    pub(crate) fn mode_count(&self) -> usize {
        self.modes.len()
    }

    /// The modes that are left out of the correlation.
    pub(crate) fn skipped_modes(&self) -> &[usize] {
        &self.skipped
    }

    /// The matrix, if that is all there is.
    pub(crate) fn as_matrix(&self) -> Option<Numbers<'a>> {
        (!self.is_cp).then(|| self.modes[0])
    }

    /// One mode, as a matrix of its own.
    pub(crate) fn mode(&self, at: usize) -> Self {
        let mode_number = self.is_cp.then_some(at);
        Self { mode_number, metric: self.metric, ..Self::new(vec![self.modes[at]], false) }
    }

    pub(crate) fn parts(&self, name: &'static str) -> impl Iterator<Item = Part<'a>> {
        let modes = self.modes.iter().enumerate().map(move |(mode, &matrix)| Part {
            matrix,
            place: match self.is_cp.then_some(mode).or(self.mode_number) {
                Some(number) => Place::Mode(name, number),
                None => Place::Argument(name),
            },
            compared: !self.skipped.contains(&mode),
        });
        let place = Place::Weights(name);
        modes.chain(self.weights.map(|matrix| Part {
            matrix: Numbers::Dense(matrix),
            place,
            compared: false,
        }))
    }

    /// A CP model if it has `weights`, which are one row, and otherwise its one mode as a matrix.
    pub(crate) fn of_modes(modes: Vec<Numbers<'a>>, weights: Option<Matrix<'a>>) -> Self {
        Self { weights, ..Self::new(modes, weights.is_some()) }
    }

    /// A model of the same form, whose modes and then weights are `parts`. Weights are dense.
    pub(crate) fn with_parts<'p>(&self, mut parts: Vec<Numbers<'p>>) -> Result<Components<'p>> {
        let weights = parts.split_off(self.modes.len()).pop().map(Numbers::dense).transpose()?;
        let (skipped, metric) = (self.skipped.clone(), self.metric);
        Ok(Components { weights, skipped, metric, ..Components::new(parts, self.is_cp) })
    }

    /// The same model, with other numbers in the modes that are compared.
    pub(crate) fn with_compared(&self, new: impl Iterator<Item = Numbers<'a>>) -> Self {
        let mut model = self.clone();
        let compared =
            model.modes.iter_mut().enumerate().filter(|(at, _)| !self.skipped.contains(at));
        compared.zip(new).for_each(|((_, mode), new)| *mode = new);
        model
    }

    /// The part of a CP model that makes up for what alignment gives the others: its weights, or
    /// else its last skipped mode, or else its last mode.
    pub(crate) fn leftover_part(&self) -> Option<usize> {
        let last_mode = self.skipped.iter().copied().max().unwrap_or(self.modes.len() - 1);
        self.is_cp.then_some(if self.is_weighted() { self.modes.len() } else { last_mode })
    }

    pub(crate) fn without_weights(&self) -> Self {
        Self { weights: None, ..self.clone() }
    }

    /// Each component's weight, which is one if there are none. Errors call the set by its `name`.
    pub(crate) fn weight_values(&self, name: &'static str) -> Result<Vec<Complex64>> {
        self.check(name)?;
        let Some(weights) = self.weights else { return filled(Complex64::ONE, self.count()) };
        let values = with_view!(weights, |row| collect(row.iter().map(|weight| weight.widen())))?;
        match values.iter().position(|weight| !weight.is_finite()) {
            Some(column) => Err(Error::NotFinite { place: Place::Weights(name), row: 0, column }),
            None => Ok(values),
        }
    }

    pub(crate) fn is_weighted(&self) -> bool {
        self.weights.is_some()
    }

    /// Whether its correlations are complex.
    pub(crate) fn is_complex(&self) -> bool {
        self.parts("").any(|part| part.compared && part.matrix.is_complex())
            || self.weights.is_some_and(|weights| weights.is_complex())
    }

    /// Whether any of its numbers are complex, even in a mode that is skipped.
    pub(crate) fn has_complex_part(&self) -> bool {
        self.parts("").any(|part| part.matrix.is_complex())
    }

    pub(crate) fn check(&self, name: &'static str) -> Result<()> {
        if let Some(mode) = self.skipped.iter().find(|&&mode| mode >= self.modes.len()) {
            let modes = self.modes.len();
            let message = format!("cannot skip mode {mode}: {name} has {modes} modes");
            return Err(Error::InvalidArgument(message));
        }
        for Part { matrix, place, .. } in self.parts(name) {
            let shape = matrix.dim();
            check_not_empty(place, shape)?;
            if shape.1 != self.count() {
                return Err(Error::RankMismatch { place, found: shape.1, expected: self.count() });
            }
        }
        self.parts(name).any(|part| part.compared).then_some(()).ok_or(Error::NoModes)
    }
}

impl<'a, M: Into<Matrix<'a>>> From<M> for Components<'a> {
    fn from(matrix: M) -> Self {
        Self::new(vec![Numbers::Dense(matrix.into())], false)
    }
}

impl<'a> From<CscMatrix<'a>> for Components<'a> {
    fn from(matrix: CscMatrix<'a>) -> Self {
        Self::new(vec![Numbers::Sparse(matrix)], false)
    }
}

impl<'a, T: Element> From<&'a OwnedMatrix<T>> for Components<'a> {
    fn from(matrix: &'a OwnedMatrix<T>) -> Self {
        Self::new(vec![matrix.numbers()], false)
    }
}

impl<'a> From<&CscMatrix<'a>> for Components<'a> {
    fn from(matrix: &CscMatrix<'a>) -> Self {
        Self::from(*matrix)
    }
}

impl<'a, T: Element> From<&'a OwnedCsc<T>> for Components<'a> {
    fn from(matrix: &'a OwnedCsc<T>) -> Self {
        Self::from(matrix.view())
    }
}

impl<'a> From<&Components<'a>> for Components<'a> {
    fn from(set: &Components<'a>) -> Self {
        set.clone()
    }
}

/// Many `sets`, such as runs or steps, in one list.
pub(crate) fn listed<'a>(
    sets: impl IntoIterator<Item = impl Into<Components<'a>>>,
) -> Result<Vec<Components<'a>>> {
    // The caller's iterator may not know its length, so the list grows as it goes.
    let mut list = Vec::new();
    for set in sets {
        reserve(&mut list, 1)?;
        list.push(set.into());
    }
    Ok(list)
}

/// Fails unless the shapes of two sets allow them to be compared. It reads no value.
///
/// ```
/// let (a, b) = (ndarray::Array2::<f64>::eye(2), ndarray::Array2::<f64>::eye(3));
/// assert!(corrindex::plumbing::check_shapes(&(&a).into(), &(&b).into()).is_err());
/// ```
///
/// # Errors
/// If a matrix is empty, or the sets differ in their modes, rows or metric.
pub fn check_shapes(a: &Components, b: &Components) -> Result<()> {
    if a.modes.len() != b.modes.len() {
        return Err(Error::ModeMismatch { a: a.modes.len(), b: b.modes.len() });
    }
    if a.metric != b.metric {
        return Err(Error::InvalidArgument("A and B must have the same metric".into()));
    }
    a.check("A")?;
    b.check("B")?;
    for (left, right) in a.parts("A").zip(b.parts("B")) {
        if left.compared != right.compared {
            return Err(Error::InvalidArgument("A and B must skip the same modes".into()));
        }
        if left.compared {
            check_rows(left.place, left.matrix.dim(), right.matrix.dim())?;
        }
    }
    Ok(())
}

/// Fails unless matrices of these shapes can be compared.
pub(crate) fn check_matrices(a: (usize, usize), b: (usize, usize)) -> Result<()> {
    check_not_empty(Place::Argument("A"), a)?;
    check_not_empty(Place::Argument("B"), b)?;
    check_rows(Place::Argument("A"), a, b)
}

fn check_not_empty(place: Place, shape: (usize, usize)) -> Result<()> {
    if shape.0 == 0 || shape.1 == 0 { Err(Error::Empty { place, shape }) } else { Ok(()) }
}

fn check_rows(place: Place, a: (usize, usize), b: (usize, usize)) -> Result<()> {
    if a.0 == b.0 { Ok(()) } else { Err(Error::RowMismatch { place, a, b }) }
}

//! Matrices and models that a consensus makes for its own use, always in double precision.

use num_complex::Complex64;

use super::combine::Combination;
use crate::error::{Error, Result};
use crate::input::{Components, Element, Metric, Numbers, OwnedMatrix, Part, row_major};
use crate::product::directions::{sparse_unit_columns, unit_columns};
use crate::runtime::context::Context;
use crate::runtime::memory::collect;

/// Whether the numbers of a consensus are real or complex.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Field {
    Real,
    Complex,
}

pub(super) enum WorkingMatrix {
    Real(OwnedMatrix<f64>),
    Complex(OwnedMatrix<Complex64>),
}

impl Field {
    pub fn of<T: Element>() -> Self {
        if T::PARTS == 2 { Self::Complex } else { Self::Real }
    }

    pub fn compute(self, context: Context, combination: &Combination) -> Result<WorkingMatrix> {
        match self {
            Self::Real => combination.compute(context).map(WorkingMatrix::Real),
            Self::Complex => combination.compute(context).map(WorkingMatrix::Complex),
        }
    }

    /// A dense copy of a `matrix`.
    pub fn expanded(self, context: Context, matrix: Numbers) -> Result<WorkingMatrix> {
        let mut copy = Combination::copy_of(matrix)?;
        copy.is_sparse = false;
        self.compute(context, &copy)
    }

    /// See [`unit_columns`], and for a result that `is_sparse`, [`sparse_unit_columns`].
    pub fn unit_columns(
        self,
        context: Context,
        part: &Part,
        metric: Metric,
        is_sparse: bool,
    ) -> Result<WorkingMatrix> {
        Ok(match (self, is_sparse) {
            (Self::Real, false) => WorkingMatrix::Real(unit_columns(context, part, metric)?),
            (Self::Real, true) => WorkingMatrix::Real(sparse_unit_columns(context, part, metric)?),
            (Self::Complex, false) => WorkingMatrix::Complex(unit_columns(context, part, metric)?),
            (Self::Complex, true) => {
                WorkingMatrix::Complex(sparse_unit_columns(context, part, metric)?)
            }
        })
    }

    /// A matrix of this many `rows`, each of which holds the `values`.
    pub fn repeated(self, rows: usize, values: &[Complex64]) -> Result<WorkingMatrix> {
        fn typed<T: Element>(rows: usize, values: &[Complex64]) -> Result<OwnedMatrix<T>> {
            let mut array = row_major(T::zeroed(), (rows, values.len()))?;
            let entries = array.iter_mut().zip(values.iter().cycle());
            entries.for_each(|(entry, &value)| *entry = T::narrow(value));
            Ok(OwnedMatrix::Dense(array))
        }
        match self {
            Self::Real => typed(rows, values).map(WorkingMatrix::Real),
            Self::Complex => typed(rows, values).map(WorkingMatrix::Complex),
        }
    }
}

impl WorkingMatrix {
    pub fn numbers(&self) -> Numbers<'_> {
        match self {
            Self::Real(matrix) => matrix.numbers(),
            Self::Complex(matrix) => matrix.numbers(),
        }
    }

    /// A copy for the caller. It fails if a value is beyond the range of `T`.
    pub fn to_result<T: Element>(&self, context: Context) -> Result<OwnedMatrix<T>> {
        let matrix = Combination::copy_of(self.numbers())?.compute::<T>(context)?;
        let values = match &matrix {
            OwnedMatrix::Dense(array) => array.as_slice().expect("it lies row by row"),
            OwnedMatrix::Sparse(matrix) => matrix.values(),
        };
        if values.iter().fold(true, |are_finite, value| are_finite & value.widen().is_finite()) {
            return Ok(matrix);
        }
        Err(Self::too_large())
    }

    pub fn too_large() -> Error {
        Error::InvalidArgument("the average is too large for its number type".into())
    }
}

/// What all the models that a consensus compares have in common.
///
/// Their *parts* are the compared modes and then, unless they are matrices, one row of weights.
#[derive(Clone, Copy)]
pub(super) struct Form {
    pub field: Field,
    /// The number of compared modes.
    pub modes: usize,
    pub has_weights: bool,
    /// Pearson's if sparse columns are still to be centred, and otherwise the cosine.
    pub metric: Metric,
}

impl Form {
    pub fn parts(self) -> usize {
        self.modes + usize::from(self.has_weights)
    }

    /// The model that has these `parts`.
    pub fn components(self, parts: &[WorkingMatrix]) -> Result<Components<'_>> {
        let modes = collect(parts[..self.modes].iter().map(WorkingMatrix::numbers))?;
        let weights = parts.get(self.modes).map(|row| row.numbers().dense()).transpose()?;
        Ok(Components::of_modes(modes, weights).with_metric(self.metric))
    }
}

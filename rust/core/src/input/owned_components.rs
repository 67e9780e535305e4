//! The types in which a call can return a set of components.

use ndarray::{Array1, Array2, Axis};

use super::{Components, Element, Numbers, OwnedCsc, OwnedMatrix};
use crate::error::{Error, Result};

/// A set as its parts: the matrix, or else the factor matrices and then any weights, as one row.
pub type Parts<T> = Vec<OwnedMatrix<T>>;

/// A type in which a call can return a set of components. The caller chooses it, as with
/// [`Iterator::collect`], and a reference to it can be passed to the next call.
///
/// | Type               | Holds the result for    |
/// |--------------------|-------------------------|
/// | [`Array2<T>`]      | A dense matrix          |
/// | [`OwnedCsc<T>`]    | A sparse matrix         |
/// | [`OwnedMatrix<T>`] | A matrix of either kind |
/// | [`OwnedCp<T>`]     | A CP model              |
///
/// `T` is any [`Element`], and must be complex if an input is. A type that cannot hold the result
/// gives an error which names one that can.
///
/// ```
/// use corrindex::{AlignOptions, OwnedCp, align};
/// use ndarray::{Array2, array};
///
/// let (a, options) = (array![[1.0], [2.0]], AlignOptions::default());
/// let rounded: Array2<f32> = align(&a, &a, &options)?;
/// assert_eq!(rounded, array![[1.0], [2.0]]);
/// assert!(align::<OwnedCp<f64>>(&a, &a, &options).is_err());
/// # Ok::<(), corrindex::Error>(())
/// ```
pub trait OwnedComponents: sealed::FromParts {}

impl<S: sealed::FromParts> OwnedComponents for S {}

use sealed::{Form, FromParts};

mod sealed {
    use super::*;

    /// How a set is held.
    #[derive(Clone, Copy, Debug, PartialEq, Eq)]
    pub enum Form {
        Dense,
        Sparse,
        Cp,
    }

    pub trait FromParts: Sized {
        type Element: Element;
        /// Those that this type can hold.
        const FORMS: &[Form];

        /// The set that has these `parts`, of which this many are `modes`.
        fn from_parts(parts: Parts<Self::Element>, modes: usize) -> Result<Self>;

        fn components(&self) -> Components<'_>;
    }
}

/// Fails unless `S` can hold a result that has the form of this `set`.
pub(crate) fn check_holds<S: OwnedComponents>(set: &Components) -> Result<()> {
    let form = match set.as_matrix() {
        Some(Numbers::Dense(_)) => Form::Dense,
        Some(Numbers::Sparse(_)) => Form::Sparse,
        Some(Numbers::Streamed(_)) => {
            let message = "this call needs matrices that are in memory";
            return Err(Error::InvalidArgument(message.into()));
        }
        None => Form::Cp,
    };
    if S::FORMS.contains(&form) { Ok(()) } else { Err(wrong_type_for(form)) }
}

fn wrong_type_for(form: Form) -> Error {
    let message = match form {
        Form::Dense => "the result is a dense matrix, so ask for an Array2 or an OwnedMatrix",
        Form::Sparse => "the result is a sparse matrix, so ask for an OwnedCsc or an OwnedMatrix",
        Form::Cp => "the result is a CP model, so ask for an OwnedCp",
    };
    Error::InvalidArgument(message.into())
}

/// A CP model that owns its numbers. A reference to it converts into [`Components`].
///
/// ```
/// use corrindex::{AlignOptions, Components, OwnedCp, align, corr_index};
/// use ndarray::array;
///
/// let (mode, doubled, weights) = (array![[1.0], [0.0]], array![[-2.0], [0.0]], array![3.0]);
/// let reference = Components::cp([&mode, &mode]);
/// let estimate = Components::cp([&doubled, &mode]).weighted(&weights);
/// let aligned: OwnedCp<f64> = align(&reference, estimate, &AlignOptions::default())?;
/// assert_eq!(aligned.factors[0].as_dense(), Some(&mode));
/// assert_eq!(aligned.weights, Some(array![-6.0]));
/// assert_eq!(corr_index(&aligned, reference)?, 0.0);
/// # Ok::<(), corrindex::Error>(())
/// ```
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub struct OwnedCp<T> {
    /// One matrix for each mode, with a column for each component.
    pub factors: Vec<OwnedMatrix<T>>,
    /// One for each component, if the model has any.
    pub weights: Option<Array1<T>>,
}

impl<'a, T: Element> From<&'a OwnedCp<T>> for Components<'a> {
    fn from(model: &'a OwnedCp<T>) -> Self {
        let modes = Self::cp(&model.factors);
        match &model.weights {
            Some(weights) => modes.weighted(weights),
            None => modes,
        }
    }
}

impl<T: Element> FromParts for OwnedCp<T> {
    type Element = T;
    const FORMS: &[Form] = &[Form::Cp];

    fn from_parts(mut parts: Parts<T>, modes: usize) -> Result<Self> {
        let weights = parts
            .drain(modes..)
            .next()
            .map(|row| row.into_dense().expect("weights are dense").index_axis_move(Axis(0), 0));
        Ok(Self { factors: parts, weights })
    }

    fn components(&self) -> Components<'_> {
        self.into()
    }
}

impl<T: Element> FromParts for OwnedMatrix<T> {
    type Element = T;
    const FORMS: &[Form] = &[Form::Dense, Form::Sparse];

    fn from_parts(parts: Parts<T>, _modes: usize) -> Result<Self> {
        let [matrix] = parts.try_into().map_err(|_| wrong_type_for(Form::Cp))?;
        Ok(matrix)
    }

    fn components(&self) -> Components<'_> {
        self.into()
    }
}

impl<T: Element> FromParts for Array2<T> {
    type Element = T;
    const FORMS: &[Form] = &[Form::Dense];

    fn from_parts(parts: Parts<T>, modes: usize) -> Result<Self> {
        match OwnedMatrix::from_parts(parts, modes)? {
            OwnedMatrix::Dense(array) => Ok(array),
            OwnedMatrix::Sparse(_) => Err(wrong_type_for(Form::Sparse)),
        }
    }

    fn components(&self) -> Components<'_> {
        self.into()
    }
}

impl<T: Element> FromParts for OwnedCsc<T> {
    type Element = T;
    const FORMS: &[Form] = &[Form::Sparse];

    fn from_parts(parts: Parts<T>, modes: usize) -> Result<Self> {
        match OwnedMatrix::from_parts(parts, modes)? {
            OwnedMatrix::Sparse(matrix) => Ok(matrix),
            OwnedMatrix::Dense(_) => Err(wrong_type_for(Form::Dense)),
        }
    }

    fn components(&self) -> Components<'_> {
        self.into()
    }
}

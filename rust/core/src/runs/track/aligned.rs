//! Writing each step in the order and signs of the tracks.

use ndarray::{Array2, ShapeBuilder};

use super::Tracks;
use super::link::length_of;
use crate::align::Alignment;
use crate::error::{Error, Result};
use crate::input::batch_pair::for_each_range;
use crate::input::{Components, Element, Numbers, OwnedCsc, OwnedMatrix, with_view};
use crate::runtime::context::Context;
use crate::runtime::memory::{filled, filled_table, try_collect};
use crate::tuning::aligning_nanoseconds;

/// Which tracks have a column in a step of [`Tracks::aligned`].
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum TrackColumns {
    /// Every track, with zeros where it is absent.
    #[default]
    All,
    /// The step's [members](Tracks::members). Among many short tracks, that takes far less memory.
    Present,
}

impl Tracks {
    /// The `steps` that were tracked, each with its components in the order of the tracks and at
    /// their own scale. Each has the sign or phase that continues its track, unless signs count.
    ///
    /// A step is given as its parts: the matrix, or else the factor matrices and then any weights,
    /// as one row. A sparse part stays sparse, and each term of a CP model stays what it was.
    ///
    /// ```
    /// use corrindex::{Context, TrackColumns};
    /// use ndarray::array;
    ///
    /// let steps = [array![[1.0], [0.0]], array![[0.0, -2.0], [3.0, 0.0]]];
    /// let (context, steps) = (Context::new()?, steps.each_ref().map(Into::into));
    /// let tracks = context.track(&steps, &Default::default())?;
    /// let aligned = tracks.aligned::<f64>(context, &steps, TrackColumns::All)?;
    /// assert_eq!(aligned[0][0].as_dense(), Some(&array![[1.0, 0.0], [0.0, 0.0]]));
    /// assert_eq!(aligned[1][0].as_dense(), Some(&array![[2.0, 0.0], [0.0, 3.0]]));
    /// # Ok::<(), corrindex::Error>(())
    /// ```
    ///
    /// # Errors
    /// If the steps do not fit the tracks, if one is streamed, if one is complex and `T` is not, or
    /// if a value is too large for `T`.
    pub fn aligned<T: Element>(
        &self,
        context: Context,
        steps: &[Components],
        columns: TrackColumns,
    ) -> Result<Vec<Vec<OwnedMatrix<T>>>> {
        self.check_steps::<T>(steps)?;
        let width_of = |step: &Components| match columns {
            TrackColumns::All => self.count(),
            TrackColumns::Present => step.count(),
        };
        let values: f64 = steps.iter().map(|step| length_of(step) * width_of(step) as f64).sum();
        let work = (steps.len(), aligning_nanoseconds(values / steps.len() as f64));
        let mut aligned = filled(Vec::new(), steps.len())?;
        let context = context.without_progress();
        for_each_range(context, work, &mut aligned, |(): &mut (), context, positions, aligned| {
            for (at, parts) in positions.zip(aligned) {
                *parts = self.aligned_step(context, at, &steps[at], columns).map_err(|error| {
                    error.within(|source| Error::InSteps { a: at, b: at, source })
                })?;
            }
            Ok(())
        })?;
        Ok(aligned)
    }

    fn check_steps<T: Element>(&self, steps: &[Components]) -> Result<()> {
        let is_complex = |step: &Components| step.parts("").any(|part| part.matrix.is_complex());
        let fits = |(step, alignment): (&Components, &Alignment)| alignment.has_parts_of(step);
        let fault = if steps.len() != self.alignments.len()
            || !steps.iter().zip(&self.alignments).all(fits)
        {
            "these are not the steps that were tracked"
        } else if T::PARTS == 1 && steps.iter().any(is_complex) {
            "a step is complex, so the aligned steps need a complex type"
        } else {
            return Ok(());
        };
        Err(Error::InvalidArgument(fault.into()))
    }

    fn aligned_step<T: Element>(
        &self,
        context: Context,
        at: usize,
        step: &Components,
        columns: TrackColumns,
    ) -> Result<Vec<OwnedMatrix<T>>> {
        let spread;
        let mut alignment = &self.alignments[at];
        if columns == TrackColumns::All && alignment.width() < self.count() {
            let tracks = self.members[at].iter().map(|member| member.track);
            spread = alignment.spread(step, tracks, self.count())?;
            alignment = &spread;
        }
        let parts = step.parts("").enumerate();
        try_collect(parts.map(|(part, given)| aligned_part(context, alignment, part, given.matrix)))
    }
}

/// The aligned `matrix`. A dense one lies by rows or by columns as it did, which is quickest to write.
fn aligned_part<T: Element>(
    context: Context,
    alignment: &Alignment,
    part: usize,
    matrix: Numbers,
) -> Result<OwnedMatrix<T>> {
    let shape = (matrix.dim().0, alignment.width());
    // A step whose components are all dead has no member.
    if alignment.width() == 0 {
        return Ok(match matrix {
            Numbers::Sparse(_) => OwnedMatrix::Sparse(OwnedCsc::with_room(shape.0, 0)?),
            _ => OwnedMatrix::Dense(Array2::from_elem(shape, T::zeroed())),
        });
    }
    if let Numbers::Sparse(matrix) = matrix {
        return alignment.apply_sparse(context, part, matrix).map(OwnedMatrix::Sparse);
    }
    let matrix = matrix.dense()?;
    let lies_by_columns = with_view!(matrix, |view| !view.is_standard_layout());
    let zeros = filled_table(T::zeroed(), shape.0, shape.1)?;
    let mut out =
        Array2::from_shape_vec(shape.set_f(lies_by_columns), zeros).expect("the sizes agree");
    alignment.apply(context, part, matrix, out.view_mut())?;
    Ok(OwnedMatrix::Dense(out))
}

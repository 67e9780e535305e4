//! Writing each step in the order and signs of the tracks.

use std::borrow::Cow;

use ndarray::ArrayViewMut3;

use super::Tracks;
use super::link::length_of;
use crate::align::Alignment;
use crate::error::{Error, Result};
use crate::input::batch_pair::{Items, for_each_range};
use crate::input::{
    Components, Element, Numbers, OwnedComponents, OwnedCsc, OwnedMatrix, Parts, check_holds,
    listed, row_major,
};
use crate::runtime::context::Context;
use crate::runtime::memory::{collect, filled, try_collect};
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
    /// Each term of a CP model stays what it was.
    ///
    /// ```
    /// use corrindex::{MatchOptions, TrackColumns, track};
    /// use ndarray::{Array2, array};
    ///
    /// let steps = [array![[1.0], [0.0]], array![[0.0, -2.0], [3.0, 0.0]]];
    /// let tracks = track(&steps, &MatchOptions::default())?;
    /// let aligned: Vec<Array2<f64>> = tracks.aligned(&steps, TrackColumns::All)?;
    /// assert_eq!(aligned, [array![[1.0, 0.0], [0.0, 0.0]], array![[2.0, 0.0], [0.0, 3.0]]]);
    /// # Ok::<(), corrindex::Error>(())
    /// ```
    ///
    /// # Errors
    /// If the steps do not fit the tracks, if one is streamed, or if `S` cannot
    /// [hold](OwnedComponents) one or its values.
    pub fn aligned<'a, S: OwnedComponents>(
        &self,
        steps: impl IntoIterator<Item = impl Into<Components<'a>>>,
        columns: TrackColumns,
    ) -> Result<Vec<S>> {
        let steps = listed(steps)?;
        steps.iter().try_for_each(check_holds::<S>)?;
        let aligned = self.aligned_parts(Context::new()?, &steps, columns)?.into_iter().zip(&steps);
        try_collect(aligned.map(|(parts, step)| S::from_parts(parts, step.mode_count())))
    }

    /// Like [`aligned`](Self::aligned), with each step given as its parts, whatever its form.
    #[doc(hidden)]
    pub fn aligned_parts<T: Element>(
        &self,
        context: Context,
        steps: &[Components],
        columns: TrackColumns,
    ) -> Result<Vec<Parts<T>>> {
        let mut aligned = filled(Vec::new(), steps.len())?;
        self.align_each::<T, _>(
            context,
            steps,
            columns,
            &mut aligned,
            |context, step, alignment, out| {
                let parts = step.parts("").enumerate();
                *out =
                    try_collect(parts.map(|(part, given)| {
                        aligned_part(context, alignment, part, given.matrix)
                    }))?;
                Ok(())
            },
        )?;
        Ok(aligned)
    }

    /// Like [`aligned`](Self::aligned), for dense matrices. Each is written into the first columns of
    /// its matrix in a `stack`. One large array is much quicker to come by than many small ones.
    ///
    /// ```
    /// use corrindex::{Context, TrackColumns};
    /// use ndarray::{Array3, array};
    ///
    /// let steps = [array![[1.0]], array![[-2.0]]];
    /// let (context, steps) = (Context::new()?, steps.each_ref().map(Into::into));
    /// let tracks = context.track_listed(&steps, &Default::default())?;
    /// let mut stack = Array3::<f64>::zeros((2, 1, tracks.count()));
    /// tracks.write_aligned(context, &steps, TrackColumns::All, stack.view_mut())?;
    /// assert_eq!(stack, array![[[1.0]], [[2.0]]]);
    /// # Ok::<(), corrindex::Error>(())
    /// ```
    ///
    /// # Errors
    /// Those of [`aligned`](Self::aligned), and unless the steps are dense matrices that fit the stack.
    #[doc(hidden)]
    pub fn write_aligned<T: Element>(
        &self,
        context: Context,
        steps: &[Components],
        columns: TrackColumns,
        mut stack: ArrayViewMut3<T>,
    ) -> Result<()> {
        let mut matrices = collect(stack.outer_iter_mut())?;
        self.align_each::<T, _>(
            context,
            steps,
            columns,
            &mut matrices,
            |context, step, alignment, out| {
                let Some(Numbers::Dense(matrix)) = step.as_matrix() else {
                    return Err(Error::InvalidArgument(
                        "only dense matrices can be stacked".into(),
                    ));
                };
                match alignment.width() {
                    0 => Ok(()),
                    _ => alignment.apply(context, 0, matrix, out.view_mut()),
                }
            },
        )
    }

    /// Has threads `write` each of the `steps`, with its alignment, into its one of the `outputs`.
    fn align_each<T: Element, Output: Send>(
        &self,
        context: Context,
        steps: &[Components],
        columns: TrackColumns,
        outputs: &mut [Output],
        write: impl Fn(Context, &Components, &Alignment, &mut Output) -> Result<()> + Sync,
    ) -> Result<()> {
        self.check_steps::<T>(steps, outputs.len())?;
        let width_of = |step: &Components| match columns {
            TrackColumns::All => self.count(),
            TrackColumns::Present => step.count(),
        };
        let values: f64 = steps.iter().map(|step| length_of(step) * width_of(step) as f64).sum();
        let work = Items {
            count: steps.len(),
            nanoseconds_each: aligning_nanoseconds(values / steps.len() as f64),
        };
        let context = context.without_progress();
        for_each_range(context, work, outputs, |(): &mut (), context, positions, outputs| {
            for (at, out) in positions.zip(outputs) {
                let alignment = self.alignment_of(at, &steps[at], columns)?;
                write(context, &steps[at], &alignment, out).map_err(|error| {
                    error.within(|source| Error::InSteps { a: at, b: at, source })
                })?;
            }
            Ok(())
        })
    }

    fn check_steps<T: Element>(&self, steps: &[Components], outputs: usize) -> Result<()> {
        let fits = |(step, alignment): (&Components, &Alignment)| alignment.has_parts_of(step);
        let fault = if steps.len() != self.alignments.len()
            || !steps.iter().zip(&self.alignments).all(fits)
        {
            "these are not the steps that were tracked"
        } else if outputs != steps.len() {
            "the stack must have one matrix for each step"
        } else if T::PARTS == 1 && steps.iter().any(Components::has_complex_part) {
            "a step is complex, so the aligned steps need a complex type"
        } else {
            return Ok(());
        };
        Err(Error::InvalidArgument(fault.into()))
    }

    /// The alignment of the `step` at a position.
    fn alignment_of(
        &self,
        at: usize,
        step: &Components,
        columns: TrackColumns,
    ) -> Result<Cow<'_, Alignment>> {
        let of_members = &self.alignments[at];
        if columns == TrackColumns::Present || of_members.width() == self.count() {
            return Ok(Cow::Borrowed(of_members));
        }
        let tracks = self.members[at].iter().map(|member| member.track);
        of_members.spread(step, tracks, self.count()).map(Cow::Owned)
    }
}

/// The aligned `matrix`, which has no column if its step has no member.
fn aligned_part<T: Element>(
    context: Context,
    alignment: &Alignment,
    part: usize,
    matrix: Numbers,
) -> Result<OwnedMatrix<T>> {
    let rows = matrix.dim().0;
    match matrix {
        _ if alignment.width() > 0 => alignment.aligned(context, part, matrix),
        Numbers::Sparse(_) => OwnedCsc::with_room(rows, 0).map(OwnedMatrix::Sparse),
        _ => row_major(T::zeroed(), (rows, 0)).map(OwnedMatrix::Dense),
    }
}

//! Putting what travels with the components, such as weights or time courses, in their new order.

use ndarray::{Array, Array2, ArrayView, ArrayView2, Axis, Dimension};
use num_complex::Complex64;

use super::Alignment;
use crate::error::{Error, Result};
use crate::input::{Batch, Element, check_result_type, row_major};
use crate::matching::batch::Matches;
use crate::matching::result::Match;
use crate::runtime::context::Context;
use crate::runtime::memory::{collect, filled_table, try_collect};

/// Whether values that travel with a component change sign when it does. See [`Match::apply`] for
/// an example.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Flip {
    /// They take its sign or phase, as time courses should.
    #[default]
    WithComponent,
    /// They are only reordered, as variances should be.
    Never,
}

impl Match {
    /// Puts `values` in the order that [`align`](crate::align) gives the second set. Their last axis
    /// counts the components of that set. Zeros face a component that has no partner, and no scale
    /// is applied.
    ///
    /// ```
    /// use corrindex::{Flip, MatchOptions, match_components};
    /// use ndarray::{Array2, array};
    ///
    /// let (a, b) = (Array2::<f64>::eye(2), array![[0.0, -2.0], [4.0, 0.0]]);
    /// let found = match_components(&a, &b, &MatchOptions::default())?;
    /// assert_eq!(found.apply(&array![[7.0, 8.0]], Flip::WithComponent)?, array![[-8.0, 7.0]]);
    /// assert_eq!(found.apply(&array![0.1, 0.9], Flip::Never)?, array![0.9, 0.1]);
    /// # Ok::<(), corrindex::Error>(())
    /// ```
    ///
    /// # Errors
    /// If the pairs are not one to one, the last axis does not fit, or a phase is complex and `T`
    /// is not.
    pub fn apply<'a, T: Element, D: Dimension>(
        &self,
        values: impl Into<ArrayView<'a, T, D>>,
        flip: Flip,
    ) -> Result<Array<T, D>> {
        rearranged(values.into(), self.counts().b, &self.sources()?, &self.phases()?, flip)
    }
}

impl Matches {
    /// [`Match::apply`] for each item. `values` has the axes of the stack, then rows, and then one
    /// column for each component of the second set. Zeros pad every item to the same width.
    ///
    /// ```
    /// use corrindex::{Flip, MatchOptions, Metric, match_batch};
    /// use ndarray::array;
    ///
    /// let (a, b) = (array![[[1.0, 0.0], [0.0, 1.0]]], array![[[0.0, -2.0], [4.0, 0.0]]]);
    /// let found = match_batch(&a, &b, Metric::Cosine, &MatchOptions::default())?;
    /// assert_eq!(found.apply(&array![[[7.0, 8.0]]], Flip::WithComponent)?, array![[[-8.0, 7.0]]]);
    /// # Ok::<(), corrindex::Error>(())
    /// ```
    ///
    /// # Errors
    /// If the shape does not fit, or a phase is complex and `T` is not.
    pub fn apply<'a, T: Element, D: Dimension>(
        &self,
        values: impl Into<ArrayView<'a, T, D>>,
        flip: Flip,
    ) -> Result<Array<T, D>> {
        let values = values.into();
        let mut shape = values.raw_dim();
        let (batch, last) = (Batch::from(values.into_dyn()), Axis(self.scores.ndim()));
        let (stack, (rows, _)) = batch.split_shape()?;
        if stack != self.scores.shape() {
            return Err(Error::InvalidArgument(format!(
                "the values have a stack of shape {stack:?}, but the matches have {:?}",
                self.scores.shape()
            )));
        }
        check_last_axis(batch.shape(), self.left_over.len_of(last))?;

        let (sources, phases) = (self.sources()?, self.phases()?);
        let items = sources.lanes(last).into_iter().zip(phases.lanes(last));
        let alignments =
            try_collect(items.map(|(sources, phases)| layout::<T>(sources, phases, flip)))?;
        let width = sources.len_of(last);
        let mut entries = filled_table(T::zeroed(), alignments.len() * rows, width)?;
        Context::new()?.apply_batch(&alignments, batch, &mut entries)?;
        set_last_axis(&mut shape, width);
        Ok(Array::from_shape_vec(shape, entries).expect("the length is the shape's"))
    }
}

impl Alignment {
    fn applied_to<T: Element>(&self, matrix: ArrayView2<T>) -> Result<Array2<T>> {
        let mut out = row_major(T::zeroed(), (matrix.nrows(), self.width()))?;
        if !out.is_empty() {
            self.apply(Context::new()?, 0, matrix, out.view_mut())?;
        }
        Ok(out)
    }
}

/// The `values` of `count` components, in the order of `sources` and with any `phases`.
pub(crate) fn rearranged<'p, T: Element, D: Dimension>(
    values: ArrayView<T, D>,
    count: usize,
    sources: &[Option<usize>],
    phases: impl IntoIterator<Item = &'p Complex64>,
    flip: Flip,
) -> Result<Array<T, D>> {
    let alignment = layout::<T>(sources, phases, flip)?;
    map_last_axis(values, count, |matrix| alignment.applied_to(matrix))
}

/// The alignment that has these `sources` and, if they are to `flip`, these `phases`.
fn layout<'s, 'p, T: Element>(
    sources: impl IntoIterator<Item = &'s Option<usize>>,
    phases: impl IntoIterator<Item = &'p Complex64>,
    flip: Flip,
) -> Result<Alignment> {
    let columns = collect(sources.into_iter().zip(phases).map(|(&source, &phase)| match flip {
        Flip::WithComponent => (source, phase),
        Flip::Never => (source, Complex64::ONE),
    }))?;
    check_result_type::<T>(columns.iter().any(|(_, phase)| phase.im != 0.0))?;
    Alignment::of_layout(columns.iter().copied())
}

/// What `transform` makes of the `values` of `count` components, with all their axes but the last
/// taken as the rows of one matrix.
pub(crate) fn map_last_axis<T: Element, D: Dimension>(
    values: ArrayView<T, D>,
    count: usize,
    transform: impl FnOnce(ArrayView2<T>) -> Result<Array2<T>>,
) -> Result<Array<T, D>> {
    check_last_axis(values.shape(), count)?;
    let matrix = values.to_shape((values.len() / count, count)).expect("the sizes agree");
    let (result, mut shape) = (transform(matrix.view())?, values.raw_dim());
    set_last_axis(&mut shape, result.ncols());
    Ok(result.into_shape_with_order(shape).expect("the result lies row by row"))
}

fn check_last_axis(shape: &[usize], count: usize) -> Result<()> {
    if count > 0 && shape.last() == Some(&count) {
        return Ok(());
    }
    Err(Error::InvalidArgument(format!(
        "the values have shape {shape:?}, but their last axis must count the {count} components"
    )))
}

fn set_last_axis(shape: &mut impl Dimension, length: usize) {
    let last = shape.ndim() - 1;
    shape[last] = length;
}

//! Putting what travels with a run's components in the order of the consensus.

use ndarray::{Array, Array2, ArrayView, ArrayView2, Dimension};
use num_complex::Complex64;

use super::Consensus;
use crate::align::apply::{Flip, map_last_axis, rearranged};
use crate::error::{Error, Result};
use crate::input::{Element, row_major};

impl<S> Consensus<S> {
    /// [`Match::apply`](crate::Match::apply) for the weights or time courses of one `run`. The last
    /// axis of `values` counts the components of that run. Under a rotation, they are rotated as it was.
    ///
    /// ```
    /// use corrindex::{Consensus, ConsensusOptions, Flip, consensus};
    /// use ndarray::array;
    ///
    /// let runs = [array![[1.0, 0.0], [0.0, 1.0]], array![[0.0, -3.0], [2.0, 0.0]]];
    /// let found: Consensus = consensus(&runs, &ConsensusOptions::default())?;
    /// assert_eq!(found.apply(1, &array![30.0, 40.0], Flip::WithComponent)?, array![-40.0, 30.0]);
    /// # Ok::<(), corrindex::Error>(())
    /// ```
    ///
    /// # Errors
    /// If there is no such run, the last axis does not fit, or a phase is complex and `T` is not;
    /// and for [`Flip::Never`] under a rotation.
    pub fn apply<'a, T: Element, D: Dimension>(
        &self,
        run: usize,
        values: impl Into<ArrayView<'a, T, D>>,
        flip: Flip,
    ) -> Result<Array<T, D>> {
        let Some(&rank) = self.ranks.get(run) else {
            let message = format!("run {run} is not among the {} runs", self.ranks.len());
            return Err(Error::InvalidArgument(message));
        };
        match (self.rotations.get(run), flip) {
            (None, _) => {
                let sources = self.alignments[run].sources();
                rearranged(values.into(), rank, sources, self.phases.row(run), flip)
            }
            (Some(rotation), Flip::WithComponent) => {
                map_last_axis(values.into(), rank, |matrix| times_rotation(matrix, rotation))
            }
            (Some(_), Flip::Never) => Err(Error::InvalidArgument(
                "a rotation mixes the components, so Flip::Never has no order to give".into(),
            )),
        }
    }
}

/// Unlike a run, the `matrix` may be complex or have missing values, which are passed on.
fn times_rotation<T: Element>(matrix: ArrayView2<T>, rotation: &Array2<f64>) -> Result<Array2<T>> {
    let rotated =
        |part: fn(Complex64) -> f64| matrix.mapv(|value| part(value.widen())).dot(rotation);
    let mut result = row_major(T::zeroed(), matrix.dim())?;
    result.zip_mut_with(&rotated(|z| z.re), |out, &re| *out = T::narrow(re.into()));
    if T::PARTS == 2 {
        result.zip_mut_with(&rotated(|z| z.im), |out, &im| {
            *out = T::narrow(Complex64::new(out.widen().re, im));
        });
    }
    Ok(result)
}

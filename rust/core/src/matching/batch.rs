//! What the matchings of a batch find, in one array for each field.

use ndarray::{ArrayD, Axis};
use num_complex::Complex64;

use super::result::Match;
use crate::align::factor::Factor;
use crate::error::Result;
use crate::runtime::memory::{collect, filled_table};

/// What [`match_batch`](crate::Context::match_batch) finds for sets of `N` and `K` components.
///
/// Every array starts with the axes of the stack.
#[derive(Clone, Debug, PartialEq)]
pub struct Matches {
    /// For each of the `N` components, its partner in the second set.
    pub partners: ArrayD<Option<usize>>,
    /// For each of the `N` components, the similarity to its partner, or zero.
    pub similarities: ArrayD<f64>,
    /// For each of the `N` components, the correlation with its partner, or zero.
    pub correlations: ArrayD<Complex64>,
    /// Each item's [score](Match::score).
    pub scores: ArrayD<f64>,
    /// The components of the second set that follow the partners in an item's
    /// [sources](Match::sources), padded to `K` places.
    pub left_over: ArrayD<Option<usize>>,
}

/// One item's share of [`Matches`].
pub(crate) struct Item<'a> {
    partners: &'a mut [Option<usize>],
    similarities: &'a mut [f64],
    correlations: &'a mut [Complex64],
    left_over: &'a mut [Option<usize>],
    /// It is NaN until the item has been matched.
    score: &'a mut f64,
}

impl Matches {
    /// Room for a `stack` of matchings of `n` components with `k`.
    pub(crate) fn blank(stack: &[usize], (n, k): (usize, usize)) -> Result<Self> {
        Ok(Self {
            partners: filled_stack(None, stack, &[n])?,
            similarities: filled_stack(0.0, stack, &[n])?,
            correlations: filled_stack(Complex64::ZERO, stack, &[n])?,
            scores: filled_stack(f64::NAN, stack, &[])?,
            left_over: filled_stack(None, stack, &[k])?,
        })
    }

    /// The share of each item, of [blank](Self::blank) matchings of `n` components with `k`.
    pub(crate) fn items(&mut self, (n, k): (usize, usize)) -> Result<Vec<Item<'_>>> {
        let shares = flat(&mut self.partners)
            .chunks_mut(n)
            .zip(flat(&mut self.similarities).chunks_mut(n))
            .zip(flat(&mut self.correlations).chunks_mut(n))
            .zip(flat(&mut self.left_over).chunks_mut(k))
            .zip(flat(&mut self.scores));
        collect(shares.map(|((((partners, similarities), correlations), left_over), score)| Item {
            partners,
            similarities,
            correlations,
            left_over,
            score,
        }))
    }

    /// For each of the `N` components, the sign or phase that makes its partner's correlation
    /// positive, as in [`Match::phases`]. They come item after item.
    ///
    /// ```
    /// let stack = ndarray::Array3::<f64>::ones((2, 3, 1)).into_dyn();
    /// let context = corrindex::Context::new()?;
    /// let found = context.match_batch(&stack, &-&stack, Default::default(), &Default::default())?;
    /// assert!(found.phases().all(|phase| phase.re == -1.0));
    /// # Ok::<(), corrindex::Error>(())
    /// ```
    pub fn phases(&self) -> impl ExactSizeIterator<Item = Complex64> {
        self.correlations.iter().map(|&correlation| Factor::undoing(correlation))
    }

    /// Adds each item's dead components to those [left over](Self::left_over), as
    /// [`Match::keeping_all`] does.
    ///
    /// ```
    /// let (a, b) = (ndarray::array![[[1.0]]].into_dyn(), ndarray::array![[[0.0, 2.0]]].into_dyn());
    /// let context = corrindex::Context::new()?;
    /// let found = context.match_batch(&a, &b, Default::default(), &Default::default())?;
    /// assert_eq!(found.keeping_all()?.left_over[[0, 0]], Some(0));
    /// # Ok::<(), corrindex::Error>(())
    /// ```
    ///
    /// # Errors
    /// If memory runs out.
    pub fn keeping_all(mut self) -> Result<Self> {
        let last = Axis(self.scores.ndim());
        let mut is_kept = filled_table(false, 1, self.left_over.len_of(last))?;
        let items = self.partners.lanes(last).into_iter().zip(self.left_over.lanes_mut(last));
        for (partners, mut left_over) in items {
            is_kept.fill(false);
            partners.iter().chain(&left_over).flatten().for_each(|&at| is_kept[at] = true);
            let dead = (0..is_kept.len()).filter(|&at| !is_kept[at]);
            let free_places = left_over.iter_mut().filter(|place| place.is_none());
            free_places.zip(dead).for_each(|(place, at)| *place = Some(at));
        }
        Ok(self)
    }
}

impl Item<'_> {
    pub fn is_matched(&self) -> bool {
        !self.score.is_nan()
    }

    /// Records what a single call has `found`.
    pub fn copy_from(&mut self, found: &Match) {
        for (pair, &correlation) in found.pairs.iter().zip(&found.correlations) {
            self.set_pair((pair.a, pair.b), pair.similarity(), correlation);
        }
        self.finish(found.score, found.left_over());
    }

    pub fn set_pair(&mut self, (a, b): (usize, usize), similarity: f64, correlation: Complex64) {
        self.partners[a] = Some(b);
        self.similarities[a] = similarity;
        self.correlations[a] = correlation;
    }

    pub fn finish(&mut self, score: f64, left_over: impl Iterator<Item = usize>) {
        self.left_over.iter_mut().zip(left_over).for_each(|(place, at)| *place = Some(at));
        *self.score = score;
    }
}

/// An array that holds this `value` in every place of every `item` of a `stack`.
fn filled_stack<T: Copy>(value: T, stack: &[usize], item: &[usize]) -> Result<ArrayD<T>> {
    let values = filled_table(value, stack.iter().product(), item.iter().product())?;
    Ok(ArrayD::from_shape_vec([stack, item].concat(), values).expect("the length is the shape's"))
}

fn flat<T>(array: &mut ArrayD<T>) -> &mut [T] {
    array.as_slice_mut().expect("a new array lies in one piece")
}

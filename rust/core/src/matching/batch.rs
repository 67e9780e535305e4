//! What the matchings of a batch find, in one array for each field.

use ndarray::{ArrayD, ArrayViewD, Axis};
use num_complex::Complex64;

use super::result::Match;
use crate::align::factor::Factor;
use crate::error::Result;
use crate::runtime::memory::{collect, filled_table};

/// What [`match_batch`](crate::match_batch) finds for sets of `N` and `K` components.
///
/// Every array starts with the axes of the stack.
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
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

    /// Each item's [`Match::sources`], padded with `None` to the width of the widest.
    ///
    /// ```
    /// let (a, b) = (ndarray::array![[[0.0], [1.0]]], ndarray::array![[[1.0, 0.0], [0.0, -1.0]]]);
    /// let found = corrindex::match_batch(&a, &b, Default::default(), &Default::default())?;
    /// assert_eq!(found.sources()?, ndarray::array![[Some(1), Some(0)]].into_dyn());
    /// # Ok::<(), corrindex::Error>(())
    /// ```
    ///
    /// # Errors
    /// If memory runs out.
    pub fn sources(&self) -> Result<ArrayD<Option<usize>>> {
        let (last, count) = self.partners_axis();
        let left_over = self.kept_left_over();
        let mut sources = filled_stack(None, self.scores.shape(), &[self.width()])?;
        let (mut faced, mut following) = sources.view_mut().split_at(last, count);
        faced.assign(&self.partners);
        following.assign(&left_over);
        Ok(sources)
    }

    /// Each item's [`Match::phases`], for each of the [`sources`](Self::sources).
    ///
    /// ```
    /// let stack = ndarray::Array3::<f64>::ones((2, 3, 1));
    /// let found = corrindex::match_batch(&stack, &-&stack, Default::default(), &Default::default())?;
    /// assert!(found.phases()?.iter().all(|phase| phase.re == -1.0));
    /// # Ok::<(), corrindex::Error>(())
    /// ```
    ///
    /// # Errors
    /// If memory runs out.
    pub fn phases(&self) -> Result<ArrayD<Complex64>> {
        let (last, count) = self.partners_axis();
        let mut phases = filled_stack(Complex64::ONE, self.scores.shape(), &[self.width()])?;
        let (mut faced, _) = phases.view_mut().split_at(last, count);
        faced.zip_mut_with(&self.correlations, |phase, &cosine| *phase = Factor::undoing(cosine));
        Ok(phases)
    }

    /// The axis that follows those of the stack, and its length in `partners`.
    fn partners_axis(&self) -> (Axis, usize) {
        let last = Axis(self.scores.ndim());
        (last, self.partners.len_of(last))
    }

    /// The places of `left_over` that any item uses.
    fn kept_left_over(&self) -> ArrayViewD<'_, Option<usize>> {
        let (last, _) = self.partners_axis();
        let places = self.left_over.axis_iter(last);
        let used = places.take_while(|place| place.iter().any(Option::is_some)).count();
        self.left_over.slice_axis(last, (..used).into())
    }

    fn width(&self) -> usize {
        let (last, count) = self.partners_axis();
        count + self.kept_left_over().len_of(last)
    }

    /// Adds each item's dead components to those [left over](Self::left_over), as
    /// [`Match::keeping_all`] does.
    ///
    /// ```
    /// let (a, b) = (ndarray::array![[[1.0]]], ndarray::array![[[0.0, 2.0]]]);
    /// let found = corrindex::match_batch(&a, &b, Default::default(), &Default::default())?;
    /// assert_eq!(found.keeping_all()?.left_over[[0, 0]], Some(0));
    /// # Ok::<(), corrindex::Error>(())
    /// ```
    ///
    /// # Errors
    /// If memory runs out.
    #[doc(hidden)]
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
        for pair in &found.pairs {
            self.set_pair((pair.a, pair.b), pair.similarity, pair.correlation);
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

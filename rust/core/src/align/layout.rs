//! Using a match: its permutation, and the layout of what travels with the components.

use super::Alignment;
use super::factor::Factor;
use crate::error::{Error, Result};
use crate::matching::result::Match;
use crate::runtime::memory::{collect, filled};

impl Match {
    /// The number of components of the first (`side` 0) or the second set, if no pair repeats one.
    fn count(&self, side: usize) -> usize {
        self.pairs.len() + self.unmatched[side].len() + self.dead[side].len()
    }

    fn check_one_to_one(&self) -> Result<()> {
        if self.pairs.windows(2).any(|two| two[0].a == two[1].a) {
            return Err(Error::InvalidArgument("the pairs are not one to one".into()));
        }
        Ok(())
    }

    /// For each component of the first set its partner, and then the second set's unmatched and
    /// constant components.
    pub(crate) fn sources(&self) -> Result<Vec<Option<usize>>> {
        self.check_one_to_one()?;
        let extras = self.unmatched[1].iter().chain(&self.constant).copied().map(Some);
        let mut sources = collect(std::iter::repeat_n(None, self.count(0)).chain(extras))?;
        self.pairs.iter().for_each(|pair| sources[pair.a] = Some(pair.b));
        Ok(sources)
    }

    /// All the indices of the second set, each in the place of its partner. The dead and unmatched
    /// ones fill the other places in order.
    ///
    /// ```
    /// use ndarray::{Array2, array};
    ///
    /// let a = Array2::from_diag(&array![0.0, 1.0, 1.0]);
    /// let found = corrindex::match_components(&a, &Array2::<f64>::eye(3), &Default::default())?;
    /// assert_eq!(found.permutation()?, [0, 1, 2]);
    /// # Ok::<(), corrindex::Error>(())
    /// ```
    ///
    /// # Errors
    /// Unless the sets have as many components, and the pairs are one to one.
    pub fn permutation(&self) -> Result<Vec<usize>> {
        let (sources, [n, k]) = (self.sources()?, [0, 1].map(|side| self.count(side)));
        if n != k {
            let message =
                format!("a permutation needs equal counts, but A has {n} components and B has {k}");
            return Err(Error::InvalidArgument(message));
        }
        let mut rest = collect(self.unmatched[1].iter().chain(&self.dead[1]).copied())?;
        rest.sort_unstable_by(|a, b| b.cmp(a));
        collect(sources[..n].iter().filter_map(|source| source.or_else(|| rest.pop())))
    }

    /// How to lay out any matrix that has a column for each component of the second set, as
    /// [`alignment`](crate::Context::alignment) lays out that set. With `flip`, each column also
    /// takes the sign or phase that makes its pair's correlation positive.
    ///
    /// ```
    /// use ndarray::{Array2, array};
    ///
    /// let (a, b) = (Array2::<f64>::eye(2), array![[0.0, -2.0], [4.0, 0.0]]);
    /// let (found, mut out) = (corrindex::match_components(&a, &b, &Default::default())?, Array2::<f64>::zeros((1, 2)));
    /// found.alignment(true)?.apply(corrindex::Context::new()?, 0, &array![[7.0, 8.0]], out.view_mut())?;
    /// assert_eq!(out, array![[-8.0, 7.0]]);
    /// # Ok::<(), corrindex::Error>(())
    /// ```
    ///
    /// # Errors
    /// Unless the pairs are one to one.
    pub fn alignment(&self, flip: bool) -> Result<Alignment> {
        let sources = self.sources()?;
        let mut factors = filled(Factor::ONE, sources.len())?;
        for (pair, &correlation) in self.pairs.iter().zip(&self.correlations).filter(|_| flip) {
            factors[pair.a] = Factor::turning(Factor::undoing(correlation));
        }
        Ok(Alignment { sources, factors, ..Alignment::default() })
    }
}

//! Using a match: its permutation, and the layout of what travels with the components.

use num_complex::Complex64;

use super::Alignment;
use super::factor::Factor;
use crate::error::{Error, Result};
use crate::input::Sides;
use crate::matching::result::Match;
use crate::runtime::memory::{collect, filled};

impl Match {
    fn check_one_to_one(&self) -> Result<()> {
        if self.pairs.windows(2).any(|two| two[0].a == two[1].a) {
            return Err(Error::InvalidArgument("the pairs are not one to one".into()));
        }
        Ok(())
    }

    /// The components of the second set that have no partner, and yet are kept when it is aligned.
    pub(crate) fn left_over(&self) -> impl Iterator<Item = usize> {
        self.unmatched.b.iter().chain(&self.constant).copied()
    }

    /// For each component of the first set its partner, and then the second set's unmatched and
    /// constant components. This is the order in which that set is aligned.
    ///
    /// ```
    /// let (a, b) = (ndarray::array![[0.0], [1.0]], ndarray::Array2::<f64>::eye(2));
    /// let found = corrindex::match_components(&a, &b, &Default::default())?;
    /// assert_eq!(found.sources()?, [Some(1), Some(0)]);
    /// # Ok::<(), corrindex::Error>(())
    /// ```
    ///
    /// # Errors
    /// Unless the pairs are one to one.
    pub fn sources(&self) -> Result<Vec<Option<usize>>> {
        self.check_one_to_one()?;
        let faced = std::iter::repeat_n(None, self.counts().a);
        let mut sources = collect(faced.chain(self.left_over().map(Some)))?;
        self.pairs.iter().for_each(|pair| sources[pair.a] = Some(pair.b));
        Ok(sources)
    }

    /// For each of the [`sources`](Self::sources), the sign or phase that makes its pair's
    /// correlation positive. It is one where there is no pair.
    ///
    /// ```
    /// let (a, b) = (ndarray::array![[1.0]], ndarray::array![[-2.0]]);
    /// assert_eq!(corrindex::match_components(&a, &b, &Default::default())?.phases()?[0].re, -1.0);
    /// # Ok::<(), corrindex::Error>(())
    /// ```
    ///
    /// # Errors
    /// Unless the pairs are one to one.
    pub fn phases(&self) -> Result<Vec<Complex64>> {
        self.check_one_to_one()?;
        let mut phases = filled(Complex64::ONE, self.counts().a + self.left_over().count())?;
        for pair in &self.pairs {
            phases[pair.a] = Factor::undoing(pair.correlation);
        }
        Ok(phases)
    }

    /// Treats every dead component of the second set as [`constant`](Self::constant), so that it
    /// is among the [`sources`](Self::sources). It may not be zero in rows that were not compared.
    ///
    /// ```
    /// let (a, b) = (ndarray::array![[1.0]], ndarray::array![[0.0, 2.0]]);
    /// let found = corrindex::match_components(&a, &b, &Default::default())?;
    /// assert_eq!(found.keeping_all()?.sources()?, [Some(1), Some(0)]);
    /// # Ok::<(), corrindex::Error>(())
    /// ```
    ///
    /// # Errors
    /// If memory runs out.
    #[doc(hidden)]
    pub fn keeping_all(self) -> Result<Self> {
        let mut sorted = collect(self.constant.iter().copied())?;
        sorted.sort_unstable();
        let zeros = self.dead.b.iter().filter(|at| sorted.binary_search(at).is_err());
        let constant = collect(self.constant.iter().chain(zeros).copied())?;
        Ok(Self { constant, ..self })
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
        let (sources, Sides { a: n, b: k }) = (self.sources()?, self.counts());
        if n != k {
            let message =
                format!("a permutation needs equal counts, but A has {n} components and B has {k}");
            return Err(Error::InvalidArgument(message));
        }
        let mut rest = collect(self.unmatched.b.iter().chain(&self.dead.b).copied())?;
        rest.sort_unstable_by(|a, b| b.cmp(a));
        collect(sources[..n].iter().filter_map(|source| source.or_else(|| rest.pop())))
    }
}

impl Alignment {
    /// The alignment that makes each column from a source, or from zeros, and a sign or phase. It
    /// serves what [`Match::sources`] and [`Match::phases`] gave, after they have been stored or
    /// renumbered, and each item of [`Matches`](crate::Matches).
    ///
    /// ```
    /// use ndarray::{Array2, array};
    ///
    /// let layout = [(Some(1), (-1.0).into()), (None, 1.0.into())];
    /// let (context, mut out) = (corrindex::Context::new()?, Array2::<f64>::ones((1, 2)));
    /// corrindex::plumbing::Alignment::of_layout(layout)?.apply(context, 0, &array![[7.0, 8.0]], out.view_mut())?;
    /// assert_eq!(out, array![[-8.0, 0.0]]);
    /// # Ok::<(), corrindex::Error>(())
    /// ```
    ///
    /// # Errors
    /// If memory runs out.
    pub fn of_layout(
        columns: impl IntoIterator<Item = (Option<usize>, Complex64), IntoIter: Clone>,
    ) -> Result<Self> {
        let columns = columns.into_iter();
        let sources = collect(columns.clone().map(|(source, _)| source))?;
        let factors = collect(columns.map(|(_, phase)| Factor::turning(phase)))?;
        Ok(Self { sources, factors, ..Self::default() })
    }
}

//! Indices of how far a matrix is from a scaled permutation.

use ndarray::{Array2, ArrayView1, ArrayView2};

use super::Goal;
use crate::error::{Error, Place, Result};
use crate::input::{Element, Matrix, with_view};
use crate::runtime::context::Context;
use crate::runtime::memory::collect;

/// With `P = |S|`, and "both ways" the sum over rows plus the same sum over columns.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum MixingIndex {
    /// Both ways of `sum(P) / max(P) - 1`.
    Amari,
    /// Both ways of `sum(P²) / max(P²) - 1`.
    MoreauMacchi,
    /// Both ways of `(sum(P) - 1)² + |sum(P²) - 1|`.
    Comon,
    /// `sqrt((N - t) / (N - 1))`, where `t` is the best assignment's total in `P²` once its rows
    /// are scaled to sum to one.
    MinimumDistance,
}

impl Context<'_> {
    /// An index of `s`, which is `pinv(A) B`, or an unmixing matrix times the mixing matrix.
    ///
    /// ```
    /// use corrindex::{Context, MixingIndex};
    ///
    /// let s = ndarray::array![[1.0, 0.5], [0.0, 1.0]];
    /// assert_eq!(Context::new()?.mixing_index(&s, MixingIndex::Amari)?, 1.0);
    /// # Ok::<(), corrindex::Error>(())
    /// ```
    ///
    /// # Errors
    /// If `s` is empty, is not finite or has a zero row or column, or if the minimum distance
    /// index is asked of a rectangle.
    pub fn mixing_index<'a>(self, s: impl Into<Matrix<'a>>, index: MixingIndex) -> Result<f64> {
        let p = with_view!(s.into(), |view| moduli(view))?;
        let lines = || p.rows().into_iter().chain(p.columns());
        if lines().any(|line| line.iter().all(|&x| x == 0.0)) {
            let message = "S has a zero row or column, so this index means nothing; use corr_index";
            return Err(Error::InvalidArgument(message.into()));
        }
        let term = |line: ArrayView1<f64>| match index {
            MixingIndex::Amari => beside(line, peak(line), 1),
            MixingIndex::MoreauMacchi => beside(line, peak(line), 2),
            _ => (line.sum() - 1.0).powi(2) + (line.dot(&line) - 1.0).abs(),
        };
        match index {
            MixingIndex::MinimumDistance => self.minimum_distance(p),
            _ => lines().map(|line| self.check().map(|()| term(line))).sum(),
        }
    }

    fn minimum_distance(self, mut p: Array2<f64>) -> Result<f64> {
        if !p.is_square() {
            let message = format!("this index needs a square S, not {:?}; use corr_index", p.dim());
            return Err(Error::InvalidArgument(message));
        }
        for mut row in p.rows_mut() {
            row /= row[peak(row.view())];
            let total = row.dot(&row);
            row.mapv_inplace(|x| x * x / total);
        }
        // Summing what the assignment leaves out keeps the digits of a small index.
        self.linear_sum_assignment(p.view(), Goal::Maximize)?
            .into_iter()
            .for_each(|pair| p[pair] = 0.0);
        Ok((p.sum() / (p.nrows() - 1).max(1) as f64).sqrt())
    }
}

fn moduli<T: Element>(s: ArrayView2<T>) -> Result<Array2<f64>> {
    let place = Place::Argument("S");
    if s.is_empty() {
        return Err(Error::Empty { place, shape: s.dim() });
    }
    let values = collect(s.iter().map(|x| x.widen().norm()))?;
    match values.iter().position(|x| !x.is_finite()) {
        Some(at) => Err(Error::NotFinite { place, row: at / s.ncols(), column: at % s.ncols() }),
        None => Ok(Array2::from_shape_vec(s.dim(), values).expect("the sizes agree")),
    }
}

fn peak(line: ArrayView1<f64>) -> usize {
    (0..line.len()).fold(0, |best, at| if line[at] > line[best] { at } else { best })
}

/// The sum of the other entries' powers, relative to the peak's.
fn beside(line: ArrayView1<f64>, peak: usize, power: i32) -> f64 {
    let others = line.iter().enumerate().filter(|&(at, _)| at != peak);
    others.fold(0.0, |sum, (_, x)| sum + (x / line[peak]).powi(power))
}

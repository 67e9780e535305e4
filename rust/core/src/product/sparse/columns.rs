//! Columns that keep only their non-zeros.
//!
//! Centring would fill a column. So its mean is kept apart, as an *offset* to be taken off every
//! row, and the product of two centred columns is `aᴴb - M ōp` for offsets `o` and `p`. That loses
//! no digits while at least half of a column is zero. A fuller column is centred and stored whole.

use std::cmp::Ordering;

use num_complex::Complex64;

use crate::kernel::dot::Remainder;
use crate::product::centring::Centre;

/// Longer sums go in pieces of this many terms, which keeps their rounding error small.
pub(in crate::product) const PIECE: usize = 1024;

pub(in crate::product) struct SparseColumns {
    pub(super) rows: usize,
    pub(super) complex: bool,
    pub(super) entries: Entries,
    pub(super) offsets: Vec<Complex64>,
    pub centres: Vec<Centre>,
}

/// The non-zeros of some columns, or of some rows.
#[derive(Default)]
pub(super) struct Entries {
    pub starts: Vec<usize>,
    /// Ascending within each.
    pub indices: Vec<u32>,
    /// Two for each index, if they are complex.
    pub values: Vec<f64>,
}

impl Entries {
    #[inline(always)]
    pub fn span(&self, at: usize) -> std::ops::Range<usize> {
        self.starts[at]..self.starts[at + 1]
    }

    #[inline(always)]
    pub fn value(&self, place: usize, complex: bool) -> Complex64 {
        match complex {
            true => Complex64::new(self.values[2 * place], self.values[2 * place + 1]),
            false => self.values[place].into(),
        }
    }
}

impl SparseColumns {
    /// The product of column `i` with column `j` of `other`, both centred.
    pub fn dot(&self, i: usize, other: &Self, j: usize) -> Complex64 {
        let (ours, theirs) = (self.entries.span(i), other.entries.span(j));
        if ours.len() > theirs.len() {
            return other.dot(j, self, i).conj();
        }
        let (mut place, mut total) = (theirs.start, Complex64::ZERO);
        let is_far_longer = theirs.len() > 16 * ours.len();
        for first in ours.clone().step_by(PIECE) {
            let mut sum = Complex64::ZERO;
            for at in first..ours.end.min(first + PIECE) {
                let (row, rest) =
                    (self.entries.indices[at], &other.entries.indices[place..theirs.end]);
                let skipped = match is_far_longer {
                    true => rest.partition_point(|&theirs| theirs < row),
                    false => rest.iter().take_while(|&&theirs| theirs < row).count(),
                };
                place += skipped;
                if rest.get(skipped) == Some(&row) {
                    sum += self.entries.value(at, self.complex).conj()
                        * other.entries.value(place, self.complex);
                }
            }
            total += sum;
        }
        total - self.offsets[i].conj() * other.offsets[j] * self.rows as f64
    }

    /// The distance between column `i` and column `j` of `other`, each times its unit. They must not
    /// be centred.
    pub fn distance(&self, other: &Self, (i, j): (usize, usize), units: [f64; 2]) -> f64 {
        let differences = self.zip(i, other, j).map(|(a, b)| a * units[0] - b * units[1]);
        let sizes = differences.flat_map(|difference| [difference.re.abs(), difference.im.abs()]);
        // The sizes are taken relative to the largest, as their squares could underflow.
        let largest = sizes.clone().fold(f64::MIN_POSITIVE, f64::max);
        largest * sizes.map(|size| (size / largest).powi(2)).sum::<f64>().sqrt()
    }

    /// The residual `b - factor a`, where `a` is column `i` and `b` is column `j` of `other`, both
    /// centred.
    pub fn residual(&self, other: &Self, (i, j): (usize, usize), factor: Complex64) -> Remainder {
        let (a_offset, b_offset) = (self.offsets[i], other.offsets[j]);
        // Fused, as the rounding of a product could be as large as the residual.
        let minus = |b: Complex64, a: Complex64| {
            let re = factor.im.mul_add(a.im, (-factor.re).mul_add(a.re, b.re));
            Complex64::new(re, (-factor.im).mul_add(a.re, (-factor.re).mul_add(a.im, b.im)))
        };
        let terms = |a: Complex64, b: Complex64| {
            let rest = minus(b, a) - minus(b_offset, a_offset);
            (rest.norm_sqr(), (a - a_offset).conj() * rest)
        };
        let (mut squares, mut along, mut zeros) = (0.0, Complex64::ZERO, self.rows as f64);
        for (a, b) in self.zip(i, other, j) {
            let (square, product) = terms(a, b);
            (squares, along, zeros) = (squares + square, along + product, zeros - 1.0);
        }
        let (square, product) = terms(Complex64::ZERO, Complex64::ZERO);
        Remainder { squares: squares + zeros * square, along: along + zeros * product }
    }

    /// The stored values of column `i` and of column `j` of `other`, in each row where either has one.
    fn zip(
        &self,
        i: usize,
        other: &Self,
        j: usize,
    ) -> impl Iterator<Item = (Complex64, Complex64)> + Clone {
        let (mut left, mut right) = (self.entries.span(i), other.entries.span(j));
        std::iter::from_fn(move || {
            let order = match (left.is_empty(), right.is_empty()) {
                (true, true) => return None,
                (false, true) => Ordering::Less,
                (true, false) => Ordering::Greater,
                _ => self.entries.indices[left.start].cmp(&other.entries.indices[right.start]),
            };
            let take = |columns: &Self, span: &mut std::ops::Range<usize>, is_next: bool| {
                let place = is_next.then(|| span.next()).flatten();
                place.map_or(Complex64::ZERO, |place| columns.entries.value(place, columns.complex))
            };
            Some((take(self, &mut left, order.is_le()), take(other, &mut right, order.is_ge())))
        })
    }

    /// The rows and the values that a column stores.
    #[inline]
    pub fn stored(&self, at: usize) -> (&[u32], &[f64]) {
        let (span, parts) = (self.entries.span(at), 1 + usize::from(self.complex));
        let values = &self.entries.values[span.start * parts..span.end * parts];
        (&self.entries.indices[span], values)
    }

    /// The mean number of stored values in a column.
    pub fn mean_length(&self) -> f64 {
        self.entries.indices.len() as f64 / self.offsets.len() as f64
    }
}

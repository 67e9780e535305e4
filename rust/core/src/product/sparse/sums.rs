//! The sums of one component's products with its partners.
//!
//! A very sparse component *touches* few partners, by sharing a row with them. Those are then listed
//! as they are met, and only they have sums. For a component with many products, it is quicker to
//! keep a sum for every partner, and to scan them all in vectors.

use num_complex::Complex64;

use crate::error::Result;
use crate::kernel::simd::set_bits;
use crate::runtime::memory::filled;

/// Sums are read in groups of this many.
pub(super) const GROUP: usize = 32;

/// The real and the imaginary parts of the sums of a group.
pub(super) type Group<'a> = [&'a [f64; GROUP]; 2];

/// Which partners have sums.
#[derive(Clone, Copy, Default, PartialEq, Eq)]
pub(super) enum Layout {
    /// The touched ones, in the order in which they were met.
    #[default]
    Listed,
    /// All, in their own order.
    Full,
}

/// A thread reuses it for one component after another.
#[derive(Default)]
pub(super) struct RowSums {
    complex: bool,
    layout: Layout,
    /// The number of sums in use. All the others are zero.
    count: usize,
    /// The real parts, and then any imaginary ones.
    values: [Vec<f64>; 2],
    /// The sums of the earlier pieces of a long component.
    earlier: [Vec<f64>; 2],
    /// The partner of each listed sum.
    touched: Vec<u32>,
    /// A touched partner's mark is `first_mark` plus the place of its sum. The marks of earlier
    /// components are all lower, so they need no clearing.
    marks: Vec<u32>,
    first_mark: u32,
}

impl RowSums {
    /// Makes sums of zero, for this many `groups` of partners.
    #[inline]
    pub fn start(&mut self, groups: usize, complex: bool, layout: Layout) -> Result<()> {
        let partners = groups * GROUP;
        for values in &mut self.values[..1 + usize::from(complex)] {
            if values.is_empty() {
                *values = filled(0.0, partners)?;
            }
            values[..self.count].fill(0.0);
        }
        if self.layout == Layout::Listed {
            self.first_mark += self.count as u32;
        }
        let has_marks_left = u32::try_from(self.first_mark as usize + partners).is_ok();
        if layout == Layout::Listed && (self.marks.is_empty() || !has_marks_left) {
            (self.touched, self.marks) = (filled(0, partners)?, filled(0, partners)?);
            self.first_mark = 1;
        }
        self.count = if layout == Layout::Listed { 0 } else { partners };
        (self.complex, self.layout) = (complex, layout);
        Ok(())
    }

    /// Adds the conjugate of `factor` times each of the `values` to the sum of its partner.
    #[inline(always)]
    pub fn add(&mut self, factor: Complex64, partners: &[u32], values: &[f64]) {
        let (sums, complex) = (&mut self.values, self.complex);
        if self.layout == Layout::Full {
            return add_at(sums, complex, factor, partners.iter().map(|&at| at as usize), values);
        }
        let (marks, touched) = (&mut self.marks[..], &mut self.touched[..]);
        let (first_mark, mut count) = (self.first_mark, self.count);
        let place_of = |&partner: &u32| {
            let mark = &mut marks[partner as usize];
            if *mark >= first_mark {
                return (*mark - first_mark) as usize;
            }
            (*mark, touched[count]) = (first_mark + count as u32, partner);
            count += 1;
            count - 1
        };
        add_at(sums, complex, factor, partners.iter().map(place_of), values);
        self.count = count;
    }

    /// Ends a piece of a long component, by moving the sums so far into the earlier ones.
    pub fn set_aside(&mut self) -> Result<()> {
        let parts = 1 + usize::from(self.complex);
        for (values, earlier) in self.values[..parts].iter_mut().zip(&mut self.earlier) {
            if earlier.is_empty() {
                *earlier = filled(0.0, values.len())?;
            }
            let latest = values[..self.count].iter_mut().map(std::mem::take);
            earlier.iter_mut().zip(latest).for_each(|(sum, more)| *sum += more);
        }
        Ok(())
    }

    /// Ends the last piece of a long component.
    pub fn add_up_pieces(&mut self) -> Result<()> {
        self.set_aside()?;
        std::mem::swap(&mut self.values, &mut self.earlier);
        Ok(())
    }

    #[inline(always)]
    pub fn layout(&self) -> Layout {
        self.layout
    }

    /// The number of sums.
    #[inline(always)]
    pub fn count(&self) -> usize {
        self.count
    }

    /// The partners of the listed sums, in whole groups. The spare lanes hold no meaning.
    #[inline(always)]
    pub fn touched(&self) -> &[[u32; GROUP]] {
        &self.touched.as_chunks().0[..self.count.div_ceil(GROUP)]
    }

    /// The sum in some place.
    #[inline(always)]
    pub fn at(&self, place: usize) -> Complex64 {
        let imaginary = if self.complex { self.values[1][place] } else { 0.0 };
        Complex64::new(self.values[0][place], imaginary)
    }

    /// A group of the sums, as they lie. Any spare lanes are zeros.
    #[inline(always)]
    pub fn group(&self, group: usize) -> Group<'_> {
        let part = |part: usize| &self.values[part].as_chunks().0[group];
        [part(0), if self.complex { part(1) } else { &[0.0; GROUP] }]
    }

    /// The listed sums of a group of partners, with zeros for the untouched ones.
    #[inline(always)]
    pub fn gather(&self, group: usize) -> [[f64; GROUP]; 2] {
        let marks: &[u32; GROUP] = &self.marks.as_chunks().0[group];
        let [mut re, mut im] = [[0.0; GROUP]; 2];
        for lane in set_bits(lanes_where(|lane| marks[lane] >= self.first_mark)) {
            let sum = self.at((marks[lane] - self.first_mark) as usize);
            (re[lane], im[lane]) = (sum.re, sum.im);
        }
        [re, im]
    }
}

/// A mask of the lanes of a group that pass a `test`. It is compiled to vector instructions.
#[inline(always)]
pub(super) fn lanes_where(test: impl Fn(usize) -> bool) -> u32 {
    let mut mask = 0;
    for lane in 0..GROUP {
        mask |= u32::from(test(lane)) << lane;
    }
    mask
}

/// Adds the conjugate of `factor` times each of the `values` to the sum in its place.
#[inline(always)]
fn add_at(
    sums: &mut [Vec<f64>; 2],
    complex: bool,
    factor: Complex64,
    places: impl Iterator<Item = usize>,
    values: &[f64],
) {
    let [re, im] = sums;
    let (re, im) = (&mut re[..], &mut im[..]);
    if complex {
        for (place, &[x, y]) in places.zip(values.as_chunks().0) {
            re[place] += factor.re * x + factor.im * y;
            im[place] += factor.re * y - factor.im * x;
        }
    } else {
        for (place, x) in places.zip(values) {
            re[place] += factor.re * x;
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn old_marks_do_not_count_once_the_marks_start_again() {
        let mut sums = RowSums::default();
        sums.start(1, false, Layout::Listed).unwrap();
        sums.first_mark = u32::MAX - 40;
        for partner in (0..GROUP as u32 - 1).cycle().take(100) {
            sums.start(1, false, Layout::Listed).unwrap();
            sums.add(2.0.into(), &[partner, partner + 1], &[1.0, 2.0]);
            sums.add(3.0.into(), &[partner + 1], &[1.0]);
            let mut expected = [0.0; GROUP];
            expected[partner as usize..][..2].copy_from_slice(&[2.0, 7.0]);
            assert_eq!((sums.count(), sums.gather(0)[0]), (2, expected));
        }
        assert!(sums.first_mark < 200);
    }
}

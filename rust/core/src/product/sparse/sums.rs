//! The sums of one component's products with all of its partners.
//!
//! Every partner has a sum, but a very sparse component touches few of them. So the touched ones are
//! listed, and only those are read and cleared. Once they are many, the list is given up, as
//! scanning all the sums in vectors is then quicker.

use num_complex::Complex64;

use crate::error::Result;
use crate::kernel::simd::{DOUBLES, Floats, Simd, Vector, largest};
use crate::product::similarity::Sign;
use crate::runtime::memory::{filled, reserve};

/// Partners are scanned in groups of this many.
pub(super) const GROUP: usize = 32;

/// A thread reuses it for one component after another.
#[derive(Default)]
pub(super) struct RowSums {
    complex: bool,
    /// The real parts, and then any imaginary ones.
    values: [Vec<f64>; 2],
    /// The sums of the earlier pieces of a long component.
    earlier: [Vec<f64>; 2],
    state: State,
    /// The partner of each product so far, so a partner may be here several times.
    touched: Vec<u32>,
    most_touched: usize,
    /// How many of the `touched` belong to the earlier pieces.
    touched_earlier: usize,
    /// What was [taken](Self::take_touched) for each of the `touched`.
    taken: Vec<Complex64>,
}

/// Which of the sums may not be zero.
#[derive(Clone, Copy, Default, PartialEq, Eq)]
enum State {
    #[default]
    None,
    Touched,
    Any,
}

impl RowSums {
    /// Makes sums of zero for this many `groups`. It will list up to `most_touched` products.
    #[inline]
    pub fn start(&mut self, groups: usize, complex: bool, most_touched: usize) -> Result<()> {
        for values in &mut self.values[..1 + usize::from(complex)] {
            match self.state {
                State::None if values.is_empty() => *values = filled(0.0, groups * GROUP)?,
                State::None => {}
                State::Touched => self.touched.iter().for_each(|&at| values[at as usize] = 0.0),
                State::Any => values.fill(0.0),
            }
        }
        self.touched.clear();
        self.touched_earlier = 0;
        (self.state, self.complex, self.most_touched) = (State::Touched, complex, most_touched);
        Ok(())
    }

    /// Adds the conjugate of `factor` times each of the `values` to the sum of its partner.
    #[inline(always)]
    pub fn add(&mut self, factor: Complex64, partners: &[u32], values: &[f64]) -> Result<()> {
        if self.state == State::Touched {
            if self.touched.len() + partners.len() <= self.most_touched {
                reserve(&mut self.touched, partners.len())?;
                self.touched.extend_from_slice(partners);
            } else {
                self.state = State::Any;
            }
        }
        let [re, im] = self.values.each_mut().map(Vec::as_mut_slice);
        if self.complex {
            for (&partner, &[x, y]) in partners.iter().zip(values.as_chunks().0) {
                re[partner as usize] += factor.re * x + factor.im * y;
                im[partner as usize] += factor.re * y - factor.im * x;
            }
        } else {
            for (&partner, x) in partners.iter().zip(values) {
                re[partner as usize] += factor.re * x;
            }
        }
        Ok(())
    }

    /// Ends a piece of a long component, by moving the sums so far into the earlier ones.
    pub fn set_aside(&mut self) -> Result<()> {
        for (values, earlier) in self.values.iter_mut().zip(&mut self.earlier) {
            if values.is_empty() {
                continue;
            }
            if earlier.is_empty() {
                *earlier = filled(0.0, values.len())?;
            }
            if self.state == State::Touched {
                for &partner in &self.touched[self.touched_earlier..] {
                    earlier[partner as usize] += std::mem::take(&mut values[partner as usize]);
                }
            } else {
                earlier.iter_mut().zip(values).for_each(|(sum, more)| *sum += std::mem::take(more));
            }
        }
        self.touched_earlier = self.touched.len();
        Ok(())
    }

    /// Ends the last piece of a long component.
    pub fn add_up_pieces(&mut self) -> Result<()> {
        self.set_aside()?;
        std::mem::swap(&mut self.values, &mut self.earlier);
        Ok(())
    }

    /// Whether there is a list of the touched sums.
    #[inline]
    pub fn is_listed(&self) -> bool {
        self.state != State::Any
    }

    /// The partner of each product, if they [are listed](Self::is_listed).
    #[inline]
    pub fn touched(&self) -> &[u32] {
        &self.touched
    }

    /// The sum that was [taken](Self::take_touched) for each of the [touched](Self::touched).
    #[inline]
    pub fn taken(&self) -> &[Complex64] {
        &self.taken[..self.touched.len()]
    }

    /// Takes out the listed sums, and leaves zeros. A partner that is listed several times therefore
    /// gets its sum in the first place, and zero in the others.
    #[inline(always)]
    pub fn take_touched(&mut self) -> Result<()> {
        if let Some(missing) = self.touched.len().checked_sub(self.taken.len()) {
            reserve(&mut self.taken, missing)?;
            self.taken.resize(self.touched.len(), Complex64::ZERO);
        }
        let [re, im] = self.values.each_mut().map(Vec::as_mut_slice);
        for (&partner, sum) in self.touched.iter().zip(&mut self.taken) {
            sum.re = std::mem::take(&mut re[partner as usize]);
        }
        if self.complex {
            for (&partner, sum) in self.touched.iter().zip(&mut self.taken) {
                sum.im = std::mem::take(&mut im[partner as usize]);
            }
        }
        self.state = State::None;
        Ok(())
    }

    /// Undoes [`take_touched`](Self::take_touched), so that whole groups can be read.
    pub fn put_back(&mut self) {
        let [re, im] = &mut self.values;
        for (&partner, sum) in self.touched.iter().zip(&self.taken) {
            re[partner as usize] += sum.re;
            if self.complex {
                im[partner as usize] += sum.im;
            }
        }
        self.state = State::Touched;
    }

    /// The real and the imaginary parts of the sums of one group.
    #[inline(always)]
    pub fn group(&self, group: usize) -> [&[f64; GROUP]; 2] {
        let part = |part: usize| &self.values[part].as_chunks().0[group];
        [part(0), if self.complex { part(1) } else { &[0.0; GROUP] }]
    }

    /// The largest similarity that a partner in one group would have if its sum were multiplied by
    /// `scale` and there were no shifts, or zero if that is more.
    #[inline(always)]
    pub fn largest_unshifted<S: Simd>(&self, simd: S, group: usize, scale: f64, sign: Sign) -> f64 {
        let (scale, mut highest) = (simd.double(scale), simd.double(0.0));
        let [re, im] = self.group(group);
        for panel in 0..GROUP / DOUBLES {
            let re = simd.doubles(re.as_chunks().0[panel]) * scale;
            highest = highest.max(match sign {
                Sign::Kept => re,
                Sign::Ignored if self.complex => {
                    let im = simd.doubles(im.as_chunks().0[panel]) * scale;
                    (re * re + im * im).sqrt()
                }
                Sign::Ignored => re.abs(),
            });
        }
        largest(highest.lanes())
    }
}

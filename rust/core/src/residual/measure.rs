//! What each entry adds to a residual, for any values, and how those terms are added up.

use num_complex::Complex64;

use crate::error::{Error, Place, Result};
use crate::runtime::sum::sum_of;
use crate::tuning::MOST_WAITING_TERMS;

/// How to measure a residual.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
#[non_exhaustive]
pub enum Residual {
    /// The root of the sum of squares.
    #[default]
    Frobenius,
    /// The sum of absolute values.
    L1,
    /// The beta-divergence: Itakura-Saito at 0, generalised Kullback-Leibler at 1, and half the
    /// sum of squares at 2. Except at 2, it needs non-negative numbers.
    Beta(f64),
}

/// Where an entry is in the caller's data.
#[derive(Clone, Copy)]
pub(crate) struct Position {
    pub row: usize,
    pub column: usize,
}

/// One entry of the data, with the model's value for it.
#[derive(Clone, Copy)]
pub(crate) struct Entry {
    pub data: Complex64,
    pub model: Complex64,
    pub weight: f64,
    pub position: Position,
}

impl Residual {
    /// Whether an entry counts only by how far the model is from the data there.
    pub(super) fn follows_distance(self) -> bool {
        matches!(self, Self::Frobenius | Self::L1 | Self::Beta(2.0))
    }

    /// The size of the residual at these `entries`, at any scale.
    pub(crate) fn size_of(self, entries: impl Iterator<Item = Entry>) -> Result<f64> {
        let mut total = Total::new(self);
        for entry in entries.filter(|entry| entry.weight != 0.0) {
            total.add(self.term(entry)?);
        }
        Ok(total.value())
    }

    #[inline]
    fn term(self, entry: Entry) -> Result<f64> {
        let Entry { data: x, model: y, weight, position: Position { row, column } } = entry;
        for (name, is_finite) in
            [("weights", weight.is_finite()), ("X", x.is_finite()), ("W @ H", y.is_finite())]
        {
            if !is_finite {
                return Err(Error::NotFinite { place: Place::Argument(name), row, column });
            }
        }
        let distance = if x.im == y.im { (x.re - y.re).abs() } else { (x - y).norm() };
        match self {
            Self::Frobenius | Self::L1 => Ok(weight.abs() * distance),
            Self::Beta(2.0) if weight > 0.0 => Ok(weight * distance * distance / 2.0),
            Self::Beta(beta)
                if beta.is_finite()
                    && weight > 0.0
                    && x.re.min(y.re) >= 0.0
                    && (x.im, y.im) == (0.0, 0.0) =>
            {
                Ok(weight * divergence(x.re, y.re, beta))
            }
            Self::Beta(beta) => Err(Error::InvalidArgument(format!(
                "a divergence needs a finite beta and real, non-negative values, but beta is {beta} and \
                 at row {row}, column {column}, X is {x}, W @ H is {y} and the weight is {weight}"
            ))),
        }
    }
}

/// The size of a residual, from the sizes of its parts.
pub(crate) struct Total {
    measure: Residual,
    parts: Vec<f64>,
}

impl Total {
    pub fn new(measure: Residual) -> Self {
        Self { measure, parts: Vec::new() }
    }

    #[inline]
    pub fn add(&mut self, part: f64) {
        if self.parts.len() == MOST_WAITING_TERMS {
            self.parts[0] = self.value();
            self.parts.truncate(1);
        }
        self.parts.push(part);
    }

    pub fn value(&self) -> f64 {
        let largest = self.parts.iter().copied().fold(0.0, f64::max);
        if self.measure == Residual::Frobenius && largest > 0.0 && largest.is_finite() {
            // Dividing first keeps the squares in range.
            largest * sum_of(&self.parts, &|part| (part / largest).powi(2)).sqrt()
        } else {
            sum_of(&self.parts, &|&part| part)
        }
    }
}

/// `value * base^exponent`, which may be in range even if the power alone is not.
fn times_power(value: f64, base: f64, exponent: f64) -> f64 {
    let power = base.powf(exponent);
    if power.is_normal() {
        value * power
    } else {
        (value.abs().ln() + exponent * base.ln()).exp().copysign(value)
    }
}

fn divergence(x: f64, y: f64, beta: f64) -> f64 {
    if x == y {
        return 0.0;
    } else if x == 0.0 {
        return if beta > 0.0 { y.powf(beta) / beta } else { f64::INFINITY };
    } else if y == 0.0 {
        return if beta > 1.0 { x.powf(beta) / (beta * (beta - 1.0)) } else { f64::INFINITY };
    }
    // In terms of the relative difference, which keeps the digits of a close fit.
    let change = (x - y) / y;
    let log_ratio = if change.abs() < 0.5 { change.ln_1p() } else { x.ln() - y.ln() };
    // Near 0 or 1 the usual formula divides a cancellation by beta's distance from there.
    let offset = if beta < 0.5 { beta } else { beta - 1.0 };
    let growth = if offset == 0.0 { log_ratio } else { (offset * log_ratio).exp_m1() / offset };
    let value = if (offset * log_ratio).abs() > 1.0 {
        let linear_part = times_power(x - y, y, beta - 1.0);
        (x.powf(beta) - y.powf(beta) - beta * linear_part) / (beta * (beta - 1.0))
    } else if beta < 0.5 {
        y.powf(beta) * (growth - change) / (beta - 1.0)
    } else {
        y.powf(offset) * (x * growth - (x - y)) / beta
    };
    // Only overflow, as infinity minus infinity, can give NaN here.
    if value.is_nan() { f64::INFINITY } else { value.max(0.0) }
}

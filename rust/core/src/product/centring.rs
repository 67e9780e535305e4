//! What is done to a column before its cosines are taken.

use num_complex::Complex64;

use crate::error::Result;
use crate::input::Metric;
use crate::runtime::memory::reserve;

/// How a column is centred without being changed: it is divided by two to the power `exponent`, and
/// then `origin` and `mean` are taken off in turn. One of its own values as the origin removes any
/// large offset exactly.
#[derive(Clone, Copy, Default)]
pub(crate) struct Centre {
    pub exponent: i32,
    pub origin: Complex64,
    pub mean: Complex64,
}

impl Centre {
    /// The power of two that brings into range a column whose values are up to `spread` from its
    /// origin. They can be far smaller than that, in the imaginary part of a constant real one.
    pub fn exponent_for(&self, spread: f64) -> i32 {
        let origin = self.origin.l1_norm().min(f64::MAX).log2();
        let wanted =
            if spread > 0.0 { spread.min(f64::MAX).log2().max(origin - 900.0) } else { origin };
        (wanted as i32).clamp(-1000, 1000)
    }
}

/// Turns a column into the one whose cosines are the correlations of `metric`. A constant column
/// becomes zeros. `parts` is 2 if real and imaginary parts alternate.
pub(crate) fn transform(
    metric: Metric,
    column: &mut [f64],
    parts: usize,
    order: &mut Vec<(f64, usize)>,
) -> Result<()> {
    match metric {
        Metric::Cosine => {}
        Metric::Pearson => (0..parts).for_each(|part| centre(column, part, parts)),
        // Only a real column is ranked, but it may have been given imaginary parts of zero.
        Metric::Spearman => rank(column, parts, order)?,
    }
    Ok(())
}

fn centre(column: &mut [f64], part: usize, parts: usize) {
    // Taking off the first value is exact for a constant column, and removes any large offset
    // before the sum can lose digits to it.
    let (first, count) = (column[part], (column.len() / parts) as f64);
    let piece_sum =
        |piece: &[f64]| piece[part..].iter().step_by(parts).map(|x| x - first).sum::<f64>();
    let mean = column.chunks(256).map(piece_sum).sum::<f64>() / count;
    column[part..].iter_mut().step_by(parts).for_each(|x| *x = (*x - first) - mean);
}

/// Replaces each value by its centred rank; tied values share their mean rank.
pub(super) fn rank(column: &mut [f64], parts: usize, order: &mut Vec<(f64, usize)>) -> Result<()> {
    order.clear();
    reserve(order, column.len() / parts)?;
    order.extend(column.iter().copied().zip(0..).step_by(parts));
    order.sort_unstable_by(|a, b| a.0.total_cmp(&b.0));
    let mut below = 0;
    for tied in order.chunk_by(|a, b| a.0 == b.0) {
        let above = order.len() - below - tied.len();
        tied.iter().for_each(|&(_, at)| column[at] = below as f64 - above as f64);
        below += tied.len();
    }
    Ok(())
}

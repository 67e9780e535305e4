//! The few lines that stand for a whole side.

use crate::error::Result;
use crate::memory::collect;

/// Lines in a sample.
pub(super) const SAMPLE: usize = 32;

/// `lines`, with an evenly spread sample of them moved to the front.
pub(super) fn sample_first(lines: &[usize]) -> Result<Vec<usize>> {
    let mut lines = collect(lines.iter().copied())?;
    let (mut rng, stride) = (fastrand::Rng::with_seed(0), lines.len() / SAMPLE);
    if stride > 1 {
        // Bit reversal spreads every prefix of the sample too.
        let stretches = (0..SAMPLE).map(|at| at.reverse_bits() >> (usize::BITS - SAMPLE.ilog2()));
        stretches
            .enumerate()
            .for_each(|(at, stretch)| lines.swap(at, stretch * stride + rng.usize(..stride)));
    }
    Ok(lines)
}

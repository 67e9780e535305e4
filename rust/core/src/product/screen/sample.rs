//! The few components that stand for a whole side.

use crate::error::Result;
use crate::runtime::memory::collect;
use crate::tuning::SAMPLE;

/// `components`, with an evenly spread sample of them moved to the front.
pub(crate) fn sample_first(components: &[usize]) -> Result<Vec<usize>> {
    let mut components = collect(components.iter().copied())?;
    let (mut rng, stride) = (fastrand::Rng::with_seed(0), components.len() / SAMPLE);
    if stride > 1 {
        // Bit reversal spreads every prefix of the sample too.
        let stretches = (0..SAMPLE).map(|at| at.reverse_bits() >> (usize::BITS - SAMPLE.ilog2()));
        stretches
            .enumerate()
            .for_each(|(at, stretch)| components.swap(at, stretch * stride + rng.usize(..stride)));
    }
    Ok(components)
}

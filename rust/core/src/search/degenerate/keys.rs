//! Components in the order of their keys. A key is the size of one fixed projection, so close
//! components have close keys.

use crate::error::Result;
use crate::product::dense::set::DenseSet;
use crate::runtime::memory::collect;

/// `(key, component)`, in ascending order. Two keys differ by no more than their components'
/// distance.
pub(crate) struct ByKey(Vec<(f64, usize)>);

impl ByKey {
    pub fn new(set: &DenseSet, components: &[usize]) -> Result<Self> {
        let mut keys =
            collect(components.iter().map(|&component| (set.key(component), component)))?;
        // Keys are not negative, so their bits order as they do.
        keys.sort_unstable_by_key(|(key, _)| key.to_bits());
        Ok(Self(keys))
    }

    pub fn retain(&mut self, keeps: impl Fn(usize) -> bool) {
        self.0.retain(|&(_, component)| keeps(component));
    }

    /// The stretches in which each key is less than `step` from the next.
    pub fn runs(&self, step: f64) -> impl Iterator<Item = &[(f64, usize)]> {
        self.0.chunk_by(move |a, b| b.0 - a.0 < step)
    }

    /// The components with a lower key and the others, each from the nearest outwards.
    pub fn around(
        &self,
        key: f64,
    ) -> (impl Iterator<Item = &(f64, usize)>, impl Iterator<Item = &(f64, usize)>) {
        let (below, above) = self.0.split_at(self.0.partition_point(|&(other, _)| other < key));
        (below.iter().rev(), above.iter())
    }

    /// Includes every component within `distance` of one with this key.
    pub fn near(&self, key: f64, distance: f64) -> &[(f64, usize)] {
        let rest = &self.0[self.0.partition_point(|&(other, _)| other < key - reach(distance))..];
        &rest[..rest.partition_point(|&(other, _)| other <= key + reach(distance))]
    }
}

/// How far apart the keys of two components at this distance can be, with rounding.
pub(crate) fn reach(distance: f64) -> f64 {
    1.01 * distance + 1e-14
}

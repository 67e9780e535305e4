//! A binary tree over the groups of partners, which bounds their shifts and their prices.

use std::ops::Range;

use super::index::RowIndex;
use super::sums::GROUP;
use crate::error::Result;
use crate::runtime::memory::filled;

/// The price of a component that takes no part.
pub(super) const ABSENT: f64 = f64::NEG_INFINITY;

/// Bounds over some partners. Complex shifts count as both signs of their moduli.
#[derive(Clone, Copy)]
pub(super) struct Bounds {
    pub least_shift: f64,
    pub largest_shift: f64,
    /// The highest price.
    pub price: f64,
}

impl Bounds {
    const EMPTY: Self = Self { least_shift: f64::MAX, largest_shift: f64::MIN, price: ABSENT };

    #[inline]
    fn join(self, other: Self) -> Self {
        Self {
            least_shift: self.least_shift.min(other.least_shift),
            largest_shift: self.largest_shift.max(other.largest_shift),
            price: self.price.max(other.price),
        }
    }
}

pub(super) struct BoundsTree {
    /// Node `i` joins nodes `2 i` and `2 i + 1`. The second half are the groups.
    nodes: Vec<Bounds>,
}

impl BoundsTree {
    /// For the groups of an `index`, whose components have these `prices`.
    pub fn new(index: &RowIndex, prices: &[[f64; GROUP]], complex: bool) -> Result<Self> {
        let leaves = prices.len().next_power_of_two();
        let mut nodes = filled(Bounds::EMPTY, 2 * leaves)?;
        for (group, (node, prices)) in nodes[leaves..].iter_mut().zip(prices).enumerate() {
            for (lane, &price) in prices.iter().enumerate().filter(|(_, price)| **price > ABSENT) {
                let shift = index.shift(group * GROUP + lane);
                let largest_shift = if complex { shift.norm() } else { shift.re };
                let least_shift = if complex { -largest_shift } else { largest_shift };
                *node = node.join(Bounds { least_shift, largest_shift, price });
            }
        }
        (1..leaves).rev().for_each(|at| nodes[at] = nodes[2 * at].join(nodes[2 * at + 1]));
        Ok(Self { nodes })
    }

    /// The bounds over all the partners.
    #[inline(always)]
    pub fn root(&self) -> Bounds {
        self.nodes[1]
    }

    /// The bounds over one group.
    #[inline(always)]
    pub fn leaf(&self, group: usize) -> Bounds {
        self.nodes[self.nodes.len() / 2 + group]
    }

    /// The first of these `groups` whose bounds pass a `test`, which wider bounds must pass too.
    #[inline(always)]
    pub fn first(&self, groups: Range<usize>, test: impl Fn(Bounds) -> bool) -> Option<usize> {
        if groups.is_empty() || !test(self.root()) {
            return None;
        }
        let leaves = self.nodes.len() / 2;
        let mut node = leaves + groups.start;
        loop {
            if !test(self.nodes[node]) {
                // This is the largest subtree that starts where the node ends. After the last
                // group, that comes out as the root.
                node = (node + 1) >> (node + 1).trailing_zeros();
                if node == 1 {
                    return None;
                }
            } else if node < leaves {
                node *= 2;
            } else {
                return Some(node - leaves).filter(|group| groups.contains(group));
            }
        }
    }
}

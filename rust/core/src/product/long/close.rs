//! The close pairs of a stored product of long columns. One read gives all their lost digits.

use num_complex::Complex64;

use super::pairs::{compare_pairs, distances};
use super::set::LongSet;
use crate::error::Result;
use crate::kernel::simd::Backend;
use crate::product::magnitude::Magnitude;
use crate::product::multiply::{ClosePairs, Detail};
use crate::product::similarity::Compared;
use crate::product::stored::StoredProduct;
use crate::runtime::context::{Context, Stage};
use crate::runtime::memory::{collect, filled, reserve};
use crate::tuning::CLOSE_PAIRS_PER_COMPONENT;

pub(super) struct CloseTable {
    /// For each component of either set, the first that is known to be identical to it. Only pairs
    /// of such first ones are in the table.
    originals: [Vec<usize>; 2],
    /// In ascending order.
    pairs: Vec<(usize, usize)>,
    gaps: Vec<f64>,
    /// This is empty unless distances were wanted.
    distances: Vec<Magnitude>,
}

impl CloseTable {
    pub fn new(
        context: Context,
        sets: [&LongSet; 2],
        stored: &StoredProduct,
        detail: Detail,
    ) -> Result<Self> {
        let originals = find_originals(context.without_progress(), sets, stored)?;
        let mut pairs = Vec::new();
        stored.for_each_close_pair(context.backend, |(row, column)| {
            if originals[0][row] == row && originals[1][column] == column {
                reserve(&mut pairs, 1)?;
                pairs.push((row, column));
            }
            Ok(())
        })?;
        let gaps =
            collect(compare_pairs(context, sets, &pairs, |_| 1.0)?.iter().map(|pair| pair.gap))?;
        let distances = match detail {
            Detail::Gaps | Detail::GapsOffDiagonal => Vec::new(),
            Detail::GapsAndDistances => distances(context, sets, &pairs)?,
        };
        Ok(Self { originals, pairs, gaps, distances })
    }

    pub fn is_empty(&self) -> bool {
        self.pairs.is_empty()
    }

    fn place_of(&self, (row, column): (usize, usize)) -> Option<usize> {
        self.pairs.binary_search(&(self.originals[0][row], self.originals[1][column])).ok()
    }
}

impl ClosePairs for CloseTable {
    fn small_gap(&self, _: Backend, pair: (usize, usize), correlation: Complex64) -> f64 {
        self.place_of(pair).map_or(Compared::rough(correlation).gap, |place| self.gaps[place])
    }

    fn distance(&self, _: Backend, pair: (usize, usize)) -> Option<Magnitude> {
        self.distances.get(self.place_of(pair)?).copied()
    }
}

/// For each component of either set, the first that is identical to it. A group of identical
/// columns on each side would otherwise take time in proportion to the square of its size.
fn find_originals(
    context: Context,
    sets: [&LongSet; 2],
    stored: &StoredProduct,
) -> Result<[Vec<usize>; 2]> {
    let mut first_partners = [filled(None, sets[0].count())?, filled(None, sets[1].count())?];
    let mut close_pairs = 0usize;
    stored.for_each_close_pair(context.backend, |(row, column)| {
        first_partners[0][row].get_or_insert(column);
        first_partners[1][column].get_or_insert(row);
        close_pairs += 1;
        Ok(())
    })?;
    let mut originals = [collect(0..sets[0].count())?, collect(0..sets[1].count())?];
    let components = first_partners.iter().flatten().flatten().count();
    if close_pairs > CLOSE_PAIRS_PER_COMPONENT * components {
        context.note(Stage::Identical);
        for side in 0..2 {
            link_identical(context, sets[side], &first_partners[side], &mut originals[side])?;
        }
    }
    Ok(originals)
}

/// Identical columns have the same norm and the same first close partner. Each is compared, value by
/// value, with the first of those that agree with it in both.
fn link_identical(
    context: Context,
    set: &LongSet,
    first_partners: &[Option<usize>],
    originals: &mut [usize],
) -> Result<()> {
    let key = |at: usize| (first_partners[at], set.measures(0)[at].norm.to_bits());
    let mut components = collect((0..set.count()).filter(|&at| first_partners[at].is_some()))?;
    components.sort_unstable_by_key(|&at| (key(at), at));
    let mut pairs = Vec::new();
    reserve(&mut pairs, components.len())?;
    for alike in components.chunk_by(|&one, &other| key(one) == key(other)) {
        pairs.extend(alike[1..].iter().map(|&copy| (alike[0], copy)));
    }
    for (&(original, copy), distance) in pairs.iter().zip(distances(context, [set, set], &pairs)?) {
        if distance.fraction == 0.0 {
            originals[copy] = original;
        }
    }
    Ok(())
}

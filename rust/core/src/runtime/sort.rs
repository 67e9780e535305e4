//! Sorting a few items at a time.

/// Up to this many items are sorted by counting.
pub(crate) const FEW: usize = 32;

/// Sorts `items` by their keys. Those with equal keys may come in any order.
///
/// The standard sort takes a few items by insertion, and the CPU guesses wrong where each will stop.
/// Here each item's place is the number of lower keys, which is counted in vectors.
#[inline(always)]
pub(crate) fn sort_by_small_key<T: Copy>(items: &mut [T], key: impl Fn(&T) -> u32) {
    match items.len() {
        ..2 => {}
        count if count <= FEW / 2 => sort_by_counting::<T, { FEW / 2 }>(items, key),
        count if count <= FEW => sort_by_counting::<T, FEW>(items, key),
        _ => items.sort_unstable_by_key(key),
    }
}

/// There must be from one to `MOST` items.
#[inline(always)]
fn sort_by_counting<T: Copy, const MOST: usize>(items: &mut [T], key: impl Fn(&T) -> u32) {
    let (mut given, mut keys) = ([items[0]; MOST], [0; MOST]);
    for ((item, copy), its_key) in items.iter().zip(&mut given).zip(&mut keys) {
        (*copy, *its_key) = (*item, key(item));
    }
    let mut lower_keys = [0u32; MOST];
    for &other in &keys[..items.len()] {
        for (count, &its_key) in lower_keys.iter_mut().zip(&keys) {
            *count += u32::from(other < its_key);
        }
    }
    let mut equal_keys = [0u8; MOST];
    for (&item, &lower) in given[..items.len()].iter().zip(&lower_keys) {
        let equal = &mut equal_keys[lower as usize];
        items[lower as usize + usize::from(*equal)] = item;
        *equal += 1;
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_length_is_sorted_with_and_without_equal_keys() {
        let mut rng = fastrand::Rng::with_seed(0);
        for (count, largest) in (0..2 * FEW).flat_map(|count| [(count, 3), (count, u32::MAX)]) {
            let mut expected: Vec<_> = (0..count).map(|at| (rng.u32(..=largest), at)).collect();
            let mut found = expected.clone();
            sort_by_small_key(&mut found, |item| item.0);
            assert!(found.is_sorted_by_key(|item| item.0));
            found.sort_unstable();
            expected.sort_unstable();
            assert_eq!(found, expected);
        }
    }
}

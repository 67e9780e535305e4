//! Allocation that reports failure instead of aborting the process.

mod buffer;
mod headroom;

pub(crate) use buffer::Buffer;
pub(crate) use headroom::{check_before_call, has_room_for};

use crate::error::{Error, Result};

fn out_of_memory<T>(rows: usize, columns: usize) -> Error {
    let count = rows as u128 * columns as u128;
    Error::OutOfMemory { bytes: count.saturating_mul(size_of::<T>() as u128) }
}

/// Makes room for `extra` more items.
#[inline]
pub(crate) fn reserve<T>(items: &mut Vec<T>, extra: usize) -> Result<()> {
    if items.capacity() - items.len() >= extra {
        return Ok(());
    }
    items
        .try_reserve(extra)
        .map_err(|_| out_of_memory::<T>(items.len().saturating_add(extra), 1))?;
    headroom::record(items.capacity() * size_of::<T>())
}

/// `vec![value; count]`.
pub(crate) fn filled<T: Clone>(value: T, count: usize) -> Result<Vec<T>> {
    collect(std::iter::repeat_n(value, count))
}

/// `vec![value; rows * columns]`.
pub(crate) fn filled_table<T: Clone>(value: T, rows: usize, columns: usize) -> Result<Vec<T>> {
    filled(value, rows.checked_mul(columns).ok_or(out_of_memory::<T>(rows, columns))?)
}

/// `items.collect()`, for an iterator that knows an upper bound on its length.
pub(crate) fn collect<T>(items: impl Iterator<Item = T>) -> Result<Vec<T>> {
    let mut collected = Vec::new();
    let (least, most) = items.size_hint();
    reserve(&mut collected, most.unwrap_or(least))?;
    collected.extend(items);
    Ok(collected)
}

/// [`collect`], for items that may fail.
pub(crate) fn try_collect<T>(items: impl Iterator<Item = Result<T>>) -> Result<Vec<T>> {
    let mut collected = Vec::new();
    reserve(&mut collected, items.size_hint().0)?;
    for item in items {
        reserve(&mut collected, 1)?;
        collected.push(item?);
    }
    Ok(collected)
}

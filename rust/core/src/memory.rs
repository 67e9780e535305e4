//! Allocation that reports failure instead of aborting the process.

use std::marker::PhantomData;
use std::ops::{Deref, DerefMut};

use bytemuck::{Pod, Zeroable};
use memmap2::MmapMut;

use crate::error::{Error, Result};

const HUGE_PAGE: usize = 2 << 20;

fn out_of_memory<T>(rows: usize, columns: usize) -> Error {
    let count = rows as u128 * columns as u128;
    Error::OutOfMemory { bytes: count.saturating_mul(size_of::<T>() as u128) }
}

/// Makes room for `extra` more items.
pub(crate) fn reserve<T>(items: &mut Vec<T>, extra: usize) -> Result<()> {
    items.try_reserve(extra).map_err(|_| out_of_memory::<T>(items.len().saturating_add(extra), 1))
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

#[derive(Clone, Copy, Pod, Zeroable)]
#[repr(C, align(64))]
struct CacheLine([u8; 64]);

enum Storage {
    Heap(Vec<CacheLine>),
    Mapped(MmapMut),
}

/// Working memory for the kernels, aligned to a cache line.
pub(crate) struct Buffer<T> {
    storage: Storage,
    bytes: usize,
    item: PhantomData<T>,
}

impl<T: Pod> Buffer<T> {
    /// `rows * columns` zeros.
    pub fn zeroed(rows: usize, columns: usize) -> Result<Self> {
        let failure = || out_of_memory::<T>(rows, columns);
        let count = rows.checked_mul(columns);
        let bytes = count.and_then(|n| n.checked_mul(size_of::<T>())).ok_or_else(failure)?;
        let storage = if bytes < 2 * HUGE_PAGE {
            Storage::Heap(filled(CacheLine::zeroed(), bytes.div_ceil(size_of::<CacheLine>()))?)
        } else {
            let pages = bytes.checked_next_multiple_of(HUGE_PAGE).ok_or_else(failure)?;
            let map = MmapMut::map_anon(pages).map_err(|_| failure())?;
            // Faulting in small pages would cost more than filling them. This is only advice.
            #[cfg(target_os = "linux")]
            let _ = map.advise(memmap2::Advice::HugePage);
            Storage::Mapped(map)
        };
        Ok(Self { storage, bytes, item: PhantomData })
    }

    /// The first `count` items, after growing if need be. Their values are left over.
    #[inline]
    pub fn reuse(&mut self, count: usize) -> Result<&mut [T]> {
        if self.bytes / size_of::<T>() < count {
            *self = Self::zeroed(count, 1)?;
        }
        Ok(&mut self[..count])
    }
}

impl<T> Default for Buffer<T> {
    fn default() -> Self {
        Self { storage: Storage::Heap(Vec::new()), bytes: 0, item: PhantomData }
    }
}

impl<T: Pod> Deref for Buffer<T> {
    type Target = [T];

    #[inline]
    fn deref(&self) -> &[T] {
        let bytes: &[u8] = match &self.storage {
            Storage::Heap(lines) => bytemuck::cast_slice(lines),
            Storage::Mapped(map) => map,
        };
        bytemuck::cast_slice(&bytes[..self.bytes])
    }
}

impl<T: Pod> DerefMut for Buffer<T> {
    #[inline]
    fn deref_mut(&mut self) -> &mut [T] {
        let bytes: &mut [u8] = match &mut self.storage {
            Storage::Heap(lines) => bytemuck::cast_slice_mut(lines),
            Storage::Mapped(map) => map,
        };
        bytemuck::cast_slice_mut(&mut bytes[..self.bytes])
    }
}

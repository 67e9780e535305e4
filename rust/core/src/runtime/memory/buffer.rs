//! Working memory for the kernels.

use std::cell::RefCell;
use std::marker::PhantomData;
use std::ops::{Deref, DerefMut};
use std::sync::Mutex;

use bytemuck::{Pod, Zeroable};
use memmap2::MmapMut;

use super::{filled, headroom, out_of_memory};
use crate::error::Result;

const HUGE_PAGE: usize = 2 << 20;

/// Memory that calls are done with, oldest first. Clearing fresh pages would take a fifth of a
/// call of middle size. No one waits for this lock, so a forked child cannot hang on it.
static SPARE: Mutex<Vec<Allocation>> = Mutex::new(Vec::new());
const MOST_SPARE_BYTES: usize = 32 << 20;
const MOST_SPARE_BUFFERS: usize = 32;
/// Smaller buffers stay with their thread, which needs no lock.
const LEAST_BYTES_TO_SHARE: usize = 32 << 10;
const MOST_SMALL_BUFFERS: usize = 8;

thread_local! {
    /// Aligned memory is slow to allocate, and would take much of a tiny call.
    static SMALL_SPARE: RefCell<Vec<Allocation>> = const { RefCell::new(Vec::new()) };
}

#[derive(Clone, Copy, Pod, Zeroable)]
#[repr(C, align(64))]
struct CacheLine([u8; 64]);

enum Allocation {
    Heap(Vec<CacheLine>),
    Mapped(MmapMut),
}

impl Allocation {
    const EMPTY: Self = Self::Heap(Vec::new());

    fn fresh(bytes: usize) -> Option<Self> {
        if bytes < 2 * HUGE_PAGE {
            let lines = bytes.div_ceil(size_of::<CacheLine>());
            return filled(CacheLine::zeroed(), lines).ok().map(Self::Heap);
        }
        let map = MmapMut::map_anon(bytes.checked_next_multiple_of(HUGE_PAGE)?).ok()?;
        headroom::record(map.len()).ok()?;
        // Faulting in small pages would cost more than filling them. This is only advice.
        #[cfg(target_os = "linux")]
        let _ = map.advise(memmap2::Advice::HugePage);
        Some(Self::Mapped(map))
    }

    /// The latest spare allocation of about this size.
    fn spare(bytes: usize) -> Option<Self> {
        if bytes < LEAST_BYTES_TO_SHARE {
            let take = |spare: &RefCell<Vec<Self>>| {
                let mut spare = spare.borrow_mut();
                let place = spare.iter().rposition(|small| small.bytes().len() >= bytes)?;
                Some(spare.remove(place))
            };
            return SMALL_SPARE.try_with(take).ok()?;
        }
        let mut spare = SPARE.try_lock().ok()?;
        let fits = |allocation: &Self| {
            (bytes..=bytes.saturating_mul(2)).contains(&allocation.bytes().len())
        };
        spare.iter().rposition(fits).map(|at| spare.remove(at))
    }

    fn release(self) {
        if self.bytes().len() < LEAST_BYTES_TO_SHARE {
            // This fails only while the thread ends, and then the memory is just freed.
            let _ = SMALL_SPARE.try_with(|spare| {
                let mut spare = spare.borrow_mut();
                if spare.len() == MOST_SMALL_BUFFERS {
                    spare.remove(0);
                }
                spare.push(self);
            });
        } else if self.bytes().len() <= MOST_SPARE_BYTES / 2
            && let Ok(mut spare) = SPARE.try_lock()
        {
            spare.push(self);
            while spare.len() > MOST_SPARE_BUFFERS
                || spare.iter().map(|allocation| allocation.bytes().len()).sum::<usize>()
                    > MOST_SPARE_BYTES
            {
                spare.remove(0);
            }
        }
    }

    #[inline]
    fn bytes(&self) -> &[u8] {
        match self {
            Self::Heap(lines) => bytemuck::cast_slice(lines),
            Self::Mapped(map) => map,
        }
    }

    #[inline]
    fn bytes_mut(&mut self) -> &mut [u8] {
        match self {
            Self::Heap(lines) => bytemuck::cast_slice_mut(lines),
            Self::Mapped(map) => map,
        }
    }
}

/// Items that are aligned to a cache line, and start with whatever values were left over.
pub(crate) struct Buffer<T> {
    allocation: Allocation,
    bytes: usize,
    item: PhantomData<T>,
}

impl<T: Pod> Buffer<T> {
    /// Room for `rows * columns` items.
    pub fn new(rows: usize, columns: usize) -> Result<Self> {
        let failure = || out_of_memory::<T>(rows, columns);
        let count = rows.checked_mul(columns);
        let bytes = count.and_then(|n| n.checked_mul(size_of::<T>())).ok_or_else(failure)?;
        let allocation =
            Allocation::spare(bytes).or_else(|| Allocation::fresh(bytes)).ok_or_else(failure)?;
        let mut buffer = Self { allocation, bytes, item: PhantomData };
        if cfg!(test) {
            // NaNs, so that no test passes by reading a value that was never written.
            buffer.allocation.bytes_mut().fill(0xff);
        }
        Ok(buffer)
    }

    /// The first `count` items, after growing if need be.
    #[inline]
    pub fn reuse(&mut self, count: usize) -> Result<&mut [T]> {
        if self.bytes / size_of::<T>() < count {
            *self = Self::new(count, 1)?;
        }
        Ok(&mut self[..count])
    }
}

impl<T> Default for Buffer<T> {
    fn default() -> Self {
        Self { allocation: Allocation::EMPTY, bytes: 0, item: PhantomData }
    }
}

impl<T> Drop for Buffer<T> {
    fn drop(&mut self) {
        if self.bytes > 0 {
            std::mem::replace(&mut self.allocation, Allocation::EMPTY).release();
        }
    }
}

impl<T: Pod> Deref for Buffer<T> {
    type Target = [T];

    #[inline]
    fn deref(&self) -> &[T] {
        bytemuck::cast_slice(&self.allocation.bytes()[..self.bytes])
    }
}

impl<T: Pod> DerefMut for Buffer<T> {
    #[inline]
    fn deref_mut(&mut self) -> &mut [T] {
        bytemuck::cast_slice_mut(&mut self.allocation.bytes_mut()[..self.bytes])
    }
}

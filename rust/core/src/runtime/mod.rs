//! What every call needs to run: threads, progress, interrupts and memory.

pub(crate) mod context;
pub(crate) mod memory;
pub(crate) mod sort;
pub(crate) mod sum;

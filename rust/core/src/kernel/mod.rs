//! Arithmetic on packed columns: vector instructions, packing, the register tile and dot products.

pub(crate) mod block;
pub(crate) mod dot;
pub(crate) mod pack;
pub(crate) mod prefetch;
pub(crate) mod simd;
pub(crate) mod tile;
pub(crate) mod transpose;

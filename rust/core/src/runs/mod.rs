//! What takes many matchings: of several runs with each other, or of one run after many shuffles.

pub(crate) mod chance;
pub(crate) mod consensus;
pub(crate) mod track;

//! Where the searches start from. They are exact from any start, so a wrong choice costs only time.
//! No choice depends on the clock or on the threads.

pub(super) mod columns;
pub(super) mod dummies;
pub(super) mod plateau;
pub(super) mod probe;
pub(super) mod restart;
pub(super) mod sample;
pub(super) mod ties;

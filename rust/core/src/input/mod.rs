//! What callers pass in: borrowed arrays of any layout, and the checks on their shapes.

mod batch;
pub(crate) mod batch_pair;
mod components;
mod element;
mod numbers;
pub(crate) mod shuffled;
mod sparse;
mod view;

pub use batch::Batch;
pub use components::{Components, Metric, check_shapes};
pub(crate) use components::{Part, check_matrices};
pub use element::Element;
pub(crate) use element::{Number, Real};
pub(crate) use numbers::Numbers;
pub use numbers::RowSource;
pub use sparse::CscMatrix;
pub(crate) use view::with_view;
pub use view::{Matrix, View};

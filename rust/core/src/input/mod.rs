//! What callers pass in: borrowed arrays of any layout, and the checks on their shapes. Results
//! that own their numbers are here too, as they can be passed in again.

mod batch;
pub(crate) mod batch_pair;
mod components;
mod data;
mod element;
mod factorization;
mod numbers;
mod owned;
mod owned_components;
pub(crate) mod shuffled;
mod sides;
mod sparse;
mod view;

pub use batch::Batch;
pub use components::{Components, Metric, check_shapes};
pub(crate) use components::{Part, check_matrices, listed};
pub use data::DataMatrix;
pub use element::Element;
pub(crate) use element::{Number, Real, check_result_type};
pub use factorization::Factorization;
pub(crate) use numbers::Numbers;
pub use numbers::{FactorMatrix, RowSource};
pub use owned::{OwnedCsc, OwnedMatrix};
pub(crate) use owned::{column_major, row_major};
pub(crate) use owned_components::check_holds;
pub use owned_components::{OwnedComponents, OwnedCp, Parts};
pub use sides::Sides;
pub use sparse::CscMatrix;
pub(crate) use view::with_view;
pub use view::{Matrix, View};

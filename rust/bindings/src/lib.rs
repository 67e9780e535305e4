//! The extension module: arrays in, errors and signals out. The mathematics is in `corrindex`.

mod align;
mod arrays;
mod assignment;
mod assignment_batch;
mod call;
mod cells;
mod chunks;
mod cluster;
mod compat;
mod consensus;
mod index;
mod matching;
mod mixing;
mod neighbors;
mod operand;
mod output;
mod residual;
mod results;
mod rotation;
mod sparse;
mod track;

use pyo3::prelude::*;

#[pymodule]
mod _corrindex_rs {
    use std::num::NonZeroUsize;

    use corrindex::Backend;
    use pyo3::prelude::*;

    #[pymodule_export]
    use crate::align::{align, apply_layout};
    #[pymodule_export]
    use crate::assignment::{assign, linear_sum_assignment, sparse_assignment};
    #[pymodule_export]
    use crate::assignment_batch::linear_sum_assignment_batch;
    use crate::call::raise;
    #[pymodule_export]
    use crate::cells::{Cells, parse_number};
    #[pymodule_export]
    use crate::chunks::correlation_from_chunks;
    #[pymodule_export]
    use crate::cluster::{Block, Cluster, check_shapes};
    #[pymodule_export]
    use crate::compat::{corr_index_if_all_live, factor_match};
    #[pymodule_export]
    use crate::consensus::{aligned_quantile, consensus};
    #[pymodule_export]
    use crate::index::{
        corr_index, corr_index_batch, corr_index_from_correlation, correlation, correlation_batch,
        degeneracy, nearest, pairwise,
    };
    #[pymodule_export]
    use crate::matching::{Alignments, chance, match_batch, match_components};
    #[pymodule_export]
    use crate::mixing::{mixing_index, mixing_index_above, probed_system, solution_noise};
    #[pymodule_export]
    use crate::neighbors::neighbors;
    #[pymodule_export]
    use crate::residual::{factorization_errors, residual_error};
    #[pymodule_export]
    use crate::results::{CoreMatch, CoreMatches};
    #[pymodule_export]
    use crate::rotation::{rotate, rotate_batch};
    #[pymodule_export]
    use crate::track::track;

    #[pymodule_export]
    const VERSION: &str = env!("CARGO_PKG_VERSION");

    #[pyfunction]
    fn num_threads() -> usize {
        corrindex::num_threads()
    }

    #[pyfunction]
    fn set_num_threads(limit: NonZeroUsize) {
        corrindex::set_num_threads(limit);
    }

    #[pyfunction]
    fn selected_backend() -> PyResult<&'static str> {
        Backend::selected().map(Backend::name).map_err(raise)
    }

    #[pyfunction]
    fn available_backends() -> Vec<&'static str> {
        Backend::available().map(Backend::name).collect()
    }
}

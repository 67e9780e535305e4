"""Other libraries' arrays, tables and models. Only this package knows their types.

None of those libraries is imported here: a caller who holds one of their objects has loaded it.
Each has a module of its own, and `_dispatch` chooses between them.
"""

from ._common import NO_LABELS, Axis, CpParts, Entries, Form
from ._dask import as_graph_array, is_dask
from ._dispatch import (
    as_dense,
    axes_of_columns,
    axis_of,
    compressed_columns,
    entries_of,
    is_sparse,
    sparse_entries,
    sparse_like,
    taken,
    transposed,
    unwrap,
    unwrap_sparse,
    with_notes_of,
)
from ._pandas import (
    as_index,
    as_times,
    is_missing,
    labels_like,
    unwrap_plain_frame,
    with_levels_of,
    without_categories,
)
from ._pandas_labels import (
    appended,
    are_comparable,
    have_one_type,
    label_numbers,
    may_hold_text,
    shuffled_order,
)
from ._polars import as_polars
from ._scipy import is_compressed_by_rows
from ._sklearn import estimator_components, estimator_unmixing
from ._tensor_models import TUCKER, is_cp_tensor, unwrap_model
from ._torch import as_sequence
from ._xarray import axes_by_name, first_of_stack, stacked_like

__all__ = [
    "NO_LABELS",
    "TUCKER",
    "Axis",
    "CpParts",
    "Entries",
    "Form",
    "appended",
    "are_comparable",
    "as_dense",
    "as_graph_array",
    "as_index",
    "as_polars",
    "as_sequence",
    "as_times",
    "axes_by_name",
    "axes_of_columns",
    "axis_of",
    "compressed_columns",
    "entries_of",
    "estimator_components",
    "estimator_unmixing",
    "first_of_stack",
    "have_one_type",
    "is_compressed_by_rows",
    "is_cp_tensor",
    "is_dask",
    "is_missing",
    "is_sparse",
    "label_numbers",
    "labels_like",
    "may_hold_text",
    "shuffled_order",
    "sparse_entries",
    "sparse_like",
    "stacked_like",
    "taken",
    "transposed",
    "unwrap",
    "unwrap_model",
    "unwrap_plain_frame",
    "unwrap_sparse",
    "with_levels_of",
    "with_notes_of",
    "without_categories",
]

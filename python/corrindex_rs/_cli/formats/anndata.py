"""The elements of an .h5ad file, as AnnData's specification of its on-disk format gives them."""

from typing import Any

import numpy as np

from ..errors import CommandError, require
from ..table.sheet import Sheet
from ..wording import as_text
from .contents import Stored
from .datasets import attribute, is_dataset, values_of
from .frames import as_content

# The tables that label the rows and the columns of what is under each name.
_AXES = {
    "X": ("obs", "var"),
    "layers": ("obs", "var"),
    "obsm": ("obs", None),
    "varm": ("var", None),
    "obsp": ("obs", "obs"),
    "varp": ("var", "var"),
}


def encoding_of(node: Any) -> str:
    """Return what kind of element a node is. Sparse matrices had other attributes before 0.7."""
    if older := attribute(node, "h5sparse_format"):
        return f"{older}_matrix"
    return attribute(node, "encoding-type")


def sparse_shape(group: Any) -> tuple[int, ...]:
    """Return the shape of a sparse matrix."""
    return tuple(group.attrs.get("shape", group.attrs.get("h5sparse_shape")))


def read_sparse(group: Any) -> Any:
    """Return a matrix that is compressed by rows or by columns."""
    parts = tuple(values_of(group[name]) for name in ("data", "indices", "indptr"))
    sparse = require("scipy.sparse", "reading a sparse matrix")
    return getattr(sparse, encoding_of(group))(parts, sparse_shape(group))


def read_frame(group: Any) -> Stored | Sheet:
    """Return a data frame."""
    names = list(map(as_text, group.attrs["column-order"]))
    columns = {name: _column(group[name]) for name in names}
    index = list(map(as_text, _index(group)))
    return as_content(require("pandas", "reading a data frame").DataFrame(columns, index))


def with_labels(values: Any, node: Any) -> Stored:
    """Return a matrix with the names of the cells or genes that its place in the file implies."""
    file = node.file
    owner = file["raw"] if node.name.startswith("/raw/") else file
    kind = node.name.removeprefix("/raw").split("/")[1]
    labels = []
    for name in _AXES.get(kind, (None, None)):
        table = owner.get(name, file.get(name)) if name else None
        labels.append(None if table is None else _index(table))
    return Stored([values], rows=labels[0], columns=labels[1])


def _index(table: Any) -> Any:
    """Return the row names of a data frame. Before 0.7, that was a dataset of records."""
    if is_dataset(table):
        return table[table.dtype.names[0]]
    return _column(table[attribute(table, "_index") or "_index"])


def _column(node: Any) -> Any:
    """Return a column's values, with NaN or None for those that are missing."""
    if is_dataset(node):
        values = values_of(node)
        if "categories" in node.attrs:
            # In 0.7, a column of codes refers to its categories.
            return _categories(_column(node.file[node.attrs["categories"]]), values)
        return np.array(list(map(as_text, values)), object) if values.dtype.kind in "OS" else values
    if "codes" in node:
        return _categories(_column(node["categories"]), values_of(node["codes"]))
    if "values" not in node:
        raise CommandError(
            f"{node.name[1:]} is of a kind that is not read ({encoding_of(node)}): save the table "
            "with its to_parquet method"
        )
    values = _column(node["values"])
    if "mask" in node and (is_missing := values_of(node["mask"])).any():
        return np.where(is_missing, np.nan if values.dtype.kind in "iuf" else None, values)
    return values


def _categories(categories: Any, codes: Any) -> Any:
    # The code of a missing value is -1, as in pandas.
    return require("pandas", "reading a data frame").Categorical.from_codes(codes, categories)

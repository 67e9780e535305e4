"""What ``DataFrame.to_hdf`` writes by default. pandas' own reader would unpickle.

This follows ``GenericFixed`` and ``BlockManagerFixed`` in ``pandas.io.pytables``.
"""

from typing import Any

from ..errors import CommandError, require
from ..shell import as_typed
from ..table.sheet import Sheet
from .contents import Stored
from .datasets import MissingFilterError, attribute, values_of
from .frames import as_content

_CONVERSION = (
    "import sys, pandas; "
    "pandas.DataFrame(pandas.read_hdf(sys.argv[1], sys.argv[2])).to_parquet(sys.argv[3])"
)


class _NeedsPandasError(Exception):
    """A part of the table is pickled, or has a type whose meaning is."""


def read_frame(group: Any) -> Stored | Sheet:
    """Return a DataFrame or a Series, or raise with the line that converts it."""
    try:
        return as_content(_frame(group))
    except (_NeedsPandasError, MissingFilterError) as error:
        path = group.file.filename
        arguments = as_typed([path, group.name, f"{path}.parquet"])
        raise CommandError(
            f"{group.name[1:]} is a pandas table that only pandas can read, by unpickling. If you "
            f'trust it, convert it with: python -c "{_CONVERSION}" {arguments}'
        ) from error


def _frame(group: Any) -> Any:
    pandas, kind = require("pandas", "reading a data frame"), attribute(group, "pandas_type")
    if kind == "series":
        return pandas.DataFrame(_values(group["values"], "value_type"), _index(group, "index"))
    if kind != "frame":
        raise _NeedsPandasError
    # The columns of each dtype are stored together, with a row of the table in each row.
    blocks = [
        pandas.DataFrame(
            _values(group[f"block{at}_values"], "value_type"),
            columns=_index(group, f"block{at}_items"),
        )
        for at in range(group.attrs["nblocks"])
    ]
    if not blocks:
        raise CommandError("holds no numbers")
    frame = pandas.concat(blocks, axis=1).set_axis(_index(group, "axis1"))
    return frame[_index(group, "axis0")] if len(blocks) > 1 else frame


def _index(group: Any, key: str) -> Any:
    pandas = require("pandas", "reading a data frame")
    if attribute(group, f"{key}_variety") != "multi":
        return _labels(group[key], group)
    levels = range(group.attrs[f"{key}_nlevels"])
    return pandas.MultiIndex(
        levels=[_labels(group[f"{key}_level{at}"], group) for at in levels],
        codes=[values_of(group[f"{key}_label{at}"]) for at in levels],
    )


def _labels(dataset: Any, group: Any) -> Any:
    # A period counts in a unit that is pickled, and a date counts days from the year 1.
    if attribute(dataset, "index_class") == "period" or attribute(dataset, "kind") == "date":
        raise _NeedsPandasError
    values = _values(dataset, "kind")
    if values.dtype.kind == "S":
        encoding = attribute(group, "encoding") or "utf-8"
        values = [label.decode(encoding, "replace") for label in values]
    index = require("pandas", "reading a data frame").Index(values)
    if zone := attribute(dataset, "tz"):
        try:
            return index.tz_localize("UTC").tz_convert(zone)
        except (KeyError, ValueError, OSError) as error:
            raise _NeedsPandasError from error
    return index


def _values(dataset: Any, type_attribute: str) -> Any:
    """Return a dataset's values. Dates and durations are stored as integers, with their type."""
    if "shape" in dataset.attrs:
        # An empty array is stored as one arbitrary number, with its true shape beside it.
        raise CommandError("holds no numbers")
    if dataset.dtype == object:
        raise _NeedsPandasError
    values, kind = values_of(dataset), attribute(dataset, type_attribute)
    if not kind.startswith(("datetime64", "timedelta64")):
        return values
    # With no unit they are nanoseconds. A time zone may follow the unit.
    base, _, details = kind.partition("[")
    return values.astype(f"{base}[{details.partition(',')[0].rstrip(']') or 'ns'}]")

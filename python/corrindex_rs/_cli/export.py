"""A result in full, as JSON or as a table for a file."""

import json
import re
from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import Any

import numpy as np

from .._api.chance import has_too_few_components
from .compare import Agreement, Index, Lookup, Pairing, Result
from .table.cells import is_number
from .terminal import without_controls

_PAIR_FIELDS = "a", "b", "similarity", "correlation"
# A spreadsheet skips spaces and quotes before a formula, and takes the full-width signs too.
_FORMULA = '[\\s"]*[-=+@\uff0d\uff1d\uff0b\uff20]'


def as_json(result: Result, aligned: Sequence[Path]) -> str:
    """Return one JSON object, in ASCII. A complex number is its two parts."""
    fields: dict[str, Any] = {"files": [one.source for one in result.inputs]}
    if not isinstance(result, Index):
        names = "metric", "signed", "threshold", "join"
        fields |= {name: getattr(result.request, name) for name in names}
    if any(one.length_in_file is not None for one in result.inputs):
        fields["rows_kept"] = result.inputs[0].lengths[0]
    if aligned:
        fields["aligned"] = list(map(str, aligned))
    if not isinstance(result, Index) and result.request.skip_mode:
        fields["skip_mode"] = [mode + 1 for mode in result.request.skip_mode]
    if isinstance(result, Pairing | Agreement) and result.mean_distance is not None:
        # Two files with no pair between them have no distance, and JSON has null but no NaN.
        fields["mean_distance"] = np.ma.masked_invalid(result.mean_distance).tolist()
    if isinstance(result, Agreement) and result.distance_to_medoid is not None:
        fields["distance_to_medoid"] = np.ma.masked_invalid(result.distance_to_medoid).tolist()
    if isinstance(result, Lookup):
        fields["top"] = result.request.top
        fields["pairs"] = _as_records(result)
        fields["without_neighbors"] = result.without_neighbors()
    else:
        fields["corr_index"] = np.asarray(result.corr_index).tolist()
    if isinstance(result, Pairing):
        request, found = result.request, result.match
        fields |= {
            "score": found.score,
            "precision": found.precision,
            "recall": found.recall,
            "method": request.method,
            "pairs": _as_records(result),
            **result.left_out(),
        }
        if result.chance:
            fields["chance"] = {
                name: getattr(result.chance, name) for name in ("expected", "adjusted", "p_value")
            }
            fields["null"] = request.null
            fields["has_too_few_components"] = has_too_few_components(result.chance)
    elif isinstance(result, Agreement):
        fields |= {
            "score": result.score.tolist(),
            "medoid": result.consensus.medoid,
            "stability": [component.stability for component in result.components],
            "silhouette": [component.silhouette for component in result.components],
            "groups": result.consensus.groups.tolist(),
            "partners": [component.partners for component in result.components],
        }
    return json.dumps(fields, allow_nan=False, default=lambda number: [number.real, number.imag])


def _as_records(result: Pairing | Lookup) -> list[dict[str, Any]]:
    header, *rows = _pair_rows(result)
    return [dict(zip(header, row, strict=True)) for row in rows]


def _pair_rows(result: Pairing | Lookup) -> list[Any]:
    """Return a header, and then every pair."""
    more = result.more_columns() if isinstance(result, Pairing) else {}
    rows = zip(result.pairs(), *more.values(), strict=True)
    return [(*_PAIR_FIELDS, *more), *((*pair, *rest) for pair, *rest in rows)]


def as_table(result: Pairing | Lookup | Agreement, path: Path) -> bytes:
    """Return every pair, or every component's figures and partners, as CSV or TSV."""
    rows: list[Any]
    if isinstance(result, Pairing | Lookup):
        rows = _pair_rows(result)
    else:
        rows = [["stability", *(one.source for one in result.inputs), "silhouette"]]
        rows += [[one.stability, *one.partners, one.silhouette] for one in result.components]
    return as_csv(rows, "\t" if path.suffix.lower() == ".tsv" else ",")


def as_csv(rows: Iterable[Iterable[object]], separator: str) -> bytes:
    """Return rows of names and numbers, in which every name stays text in a spreadsheet."""
    text = "".join(f"{_as_line(row, separator)}\r\n" for row in rows)
    return text.encode("utf-8", "backslashreplace")


def _as_line(row: Iterable[object], separator: str) -> str:
    # Nearly all of an aligned table is floats, which a call for each would slow down by half.
    cells = [repr(value) if type(value) is float else _as_cell(value, separator) for value in row]
    return separator.join(cells)


def _as_cell(value: object, separator: str) -> str:
    """Write a name so that no spreadsheet runs any part of it, whatever its list separator."""
    if not isinstance(value, str):
        return "" if value is None else str(value).strip("()")
    # A spreadsheet that expects another separator ignores our quotes, and would start a cell there.
    others = ";,".replace(separator, "")
    text = re.sub(
        f"[{others}](?={_FORMULA})", lambda m: f"\\x{ord(m[0]):x}", without_controls(value)
    )
    if re.match(_FORMULA, text) and not is_number(text):
        text = f"'{text}"
    return '"' + text.replace('"', '""') + '"' if re.search('[,;"]', text) else text

"""A result in full, as JSON or as a table for a file."""

import csv
import io
import json
from pathlib import Path
from typing import Any

import numpy as np

from .compare import Agreement, Pairing, Result
from .text.cells import is_number

_PAIR_FIELDS = "a", "b", "similarity"
_FORMULA_STARTS = tuple("=+-@\t\r")


def as_json(result: Result) -> str:
    """Return one JSON object, in ASCII."""
    fields: dict[str, Any] = {
        "files": [one.source for one in result.inputs],
        "corr_index": np.asarray(result.corr_index).tolist(),
    }
    if isinstance(result, Pairing):
        request, found = result.request, result.match
        fields |= {
            "score": found.score,
            "precision": found.precision,
            "recall": found.recall,
            "metric": request.metric,
            "method": request.method,
            "threshold": request.threshold,
            "pairs": [dict(zip(_PAIR_FIELDS, pair, strict=True)) for pair in result.pairs()],
            **result.left_out(),
        }
    elif isinstance(result, Agreement):
        fields |= {
            "score": result.score.tolist(),
            "medoid": result.consensus.medoid,
            "stability": [component.stability for component in result.components],
            "partners": [component.partners for component in result.components],
        }
    return json.dumps(fields, allow_nan=False)


def as_table(result: Pairing | Agreement, path: Path) -> bytes:
    """Return every pair, or every component's stability and partners, as CSV or TSV."""
    rows: list[Any]
    if isinstance(result, Pairing):
        rows = [_PAIR_FIELDS, *result.pairs()]
    else:
        rows = [["stability", *(one.source for one in result.inputs)]]
        rows += [[component.stability, *component.partners] for component in result.components]
    text = io.StringIO()
    dialect = csv.excel_tab if path.suffix.lower() == ".tsv" else csv.excel
    csv.writer(text, dialect).writerows(map(_inert, row) for row in rows)
    return text.getvalue().encode("utf-8", "backslashreplace")


def _inert(cell: object) -> object:
    """Put a spreadsheet's mark for text before a label that it would run as a formula."""
    is_formula = isinstance(cell, str) and cell.startswith(_FORMULA_STARTS) and not is_number(cell)
    return f"'{cell}" if is_formula else cell

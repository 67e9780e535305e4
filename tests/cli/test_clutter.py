"""A table among titles, comments, footnotes and error cells is read exactly or refused."""

from collections import Counter
from pathlib import Path
from typing import NamedTuple

import numpy as np
import pytest
from cli_support import GENES, WORDS, read
from corrindex_rs._cli.errors import CommandError

TITLES = ["Results", "Loadings of run 3", "# seed 42", "seed 42", "", "2024", "alpha = 0.05"]
REMARKS = ["", "# checked", "# run 2", "# 0.5 0.25", "# NA", "-----", "Second part", "Part 2"]
NOTES = [
    "",
    "Extraction method: PCA.",
    "Converged in 3 rounds.",
    "# end",
    "N = 300",
    "* p < .05",
    "Source: survey of 2019",
    "a. Rotated",
]
ERRORS = ["#N/A", "#DIV/0!", "#VALUE!", "#NAME?", "#NUM!", "NA", "nan", "-", "Err:502"]


class Cluttered(NamedTuple):
    text: str
    matrix: np.ndarray
    has_errors: bool


def cluttered(rng, separator):
    def some(choices):
        return rng.choice(choices, rng.integers(3)).tolist()

    height, width = rng.integers(3, 9), rng.integers(1, 5)
    matrix = rng.standard_normal((height, width)).round(rng.choice([4, 15]))
    labels = [None, WORDS, GENES][rng.integers(3)]
    cells = matrix.astype(str).astype(object)
    if has_errors := rng.random() < 0.3:
        is_spoilt = rng.permutation(width) <= rng.integers(width)
        cells[rng.integers(height), is_spoilt] = rng.choice(ERRORS)
    body = [separator.join([labels[at], *row] if labels else row) for at, row in enumerate(cells)]
    for remark in some(REMARKS) if rng.random() < 0.6 else []:
        # Among labels with one value each, "Part 2" is a row like any other.
        if (remark, separator, width) != ("Part 2", " ", 1):
            body.insert(rng.integers(1, len(body)), remark)
    titles = some(TITLES)
    if rng.random() < 0.5:
        body.insert(0, separator.join(["item"] * bool(labels) + [f"F{n}" for n in range(width)]))
    elif titles:
        # Directly above bare numbers, "2024" or "seed 42" is a row like any other.
        titles.append("")
    return Cluttered("\n".join([*titles, *body, *some(NOTES)]) + "\n", matrix, has_errors)


@pytest.mark.parametrize("separator", ",;\t ")
def test_it_is_read_exactly_or_refused(separator):
    rng, outcomes = np.random.default_rng(ord(separator)), Counter()
    for _ in range(300):
        text, matrix, has_errors = cluttered(rng, separator)
        Path("a.txt").write_text(text)
        try:
            table = read("a.txt a.txt")
        except CommandError:
            outcomes["refused"] += 1
            continue
        outcomes["read"] += 1
        assert not has_errors, text
        assert table.components.tolist() == matrix.tolist(), text
    # Refusing everything would pass too.
    assert min(outcomes["read"], outcomes["refused"]) >= 50

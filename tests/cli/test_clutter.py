"""A table among titles, comments, footnotes and error cells is read exactly or refused."""

from collections import Counter
from pathlib import Path
from typing import NamedTuple

import numpy as np
import pytest
from cli_support import GENES, WORDS, offers, read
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


def offered_matrices(text):
    """Return what each offer gives, if the table is refused."""
    Path("a.txt").write_text(text)
    try:
        read("a.txt a.txt")
    except CommandError as error:
        return [read(f"a.txt a.txt {offer}").components.tolist() for offer in offers(str(error))]
    return []


@pytest.mark.parametrize("separator", ",;\t ")
def test_one_of_the_offers_is_the_whole_table(separator):
    rng, questions = np.random.default_rng(ord(separator)), 0
    for _ in range(200):
        text, matrix, has_errors = cluttered(rng, separator)
        if not has_errors and (offered := offered_matrices(text)):
            questions += 1
            assert matrix.tolist() in offered, text
    assert questions >= 20


@pytest.mark.parametrize(
    "text",
    [
        "2024\nF0\n0.5\n0.25\n\n0.75\n1.5\n",
        "seed 42\n\n0.5\n# NA\n0.25\n0.75\n1.5\n",
        "a,0.5\nPart 2\n# checked\nb,0.25\nc,0.75\nd,1.5\n",
        "a,0.5\n# NA\nb,0.25\nSecond part\nc,0.75\nd,1.5\n",
        "a 0.5\nb 0.25\n# checked twice\n# 0.1\nc 0.75\nd 1.5\n",
    ],
)
def test_a_title_heading_or_comment_that_looks_like_a_row_can_be_left_out(text):
    assert [[0.5], [0.25], [0.75], [1.5]] in offered_matrices(text)


def test_a_setting_as_wide_as_the_table_can_be_left_out():
    text = "alpha = 0.05\nLoadings of run 3\n\na 0.5 0.1\n# NA\nb 0.2 0.7\nc 0.9 0.4\n"
    assert [[0.5, 0.1], [0.2, 0.7], [0.9, 0.4]] in offered_matrices(text)

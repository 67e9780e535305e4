"""The command as it is typed into this system's own shell, which is cmd on Windows."""

import json
import shutil
import subprocess
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from cli_support import COMMAND, INDEX, A, B, C, rows_of
from corrindex_rs._cli import shell


def typed(line):
    """Run a `line` in the shell, and return what it prints."""
    return subprocess.check_output(line, shell=True, stdin=subprocess.DEVNULL)


def test_a_wildcard_stands_for_its_files_in_order(run):
    for name, matrix in (("run3", C), ("run1", A), ("run2", B)):
        np.save(name, matrix)
    found = json.loads(typed(f"{shell.as_typed(COMMAND)} run*.npy --json"))
    assert found == run.json("run1.npy run2.npy run3.npy")


def test_on_windows_the_command_expands_wildcards(run, monkeypatch):
    monkeypatch.setattr(shell, "IS_WINDOWS", True)
    assert run.json("?.npy") == run.json("a.npy b.npy c.npy")
    shutil.copy("b.npy", "fit[1].npy")
    assert run.index("a.npy fit[1]*") == INDEX
    assert "absent*.npy" in run.refusal("a.npy absent*.npy")


def test_a_suggested_conversion_can_be_copied(run):
    Path("R&D fits").mkdir()
    pd.DataFrame(B).to_pickle("R&D fits/b.pkl")
    suggestion = run.refusal("a.npy 'R&D fits/b.pkl'").partition("with: python")[2].strip()
    typed(f"{shell.as_typed(COMMAND[:1])} {suggestion}")
    assert run.index("a.npy 'R&D fits/b.pkl.csv'") == INDEX


@pytest.mark.parametrize(
    ("word", "expected"),
    [("h2", "h2"), ("my fit", '"my fit"'), (r"fits\b", r'"fits\b"'), ("US$ m", "'US$ m'")],
)
def test_quotes_on_windows(word, expected, monkeypatch):
    monkeypatch.setattr(shell, "IS_WINDOWS", True)
    assert shell.as_typed([word]) == expected


def test_full_paths_beyond_ascii(run, folder):
    # On Windows, the drive's colon must not be taken for the one before an array's name.
    place = folder / "données 数据"
    place.mkdir()
    np.savez(place / "fits.npz", a=A, b=B)
    arguments = [f"{place / 'fits.npz'}:{name}" for name in "ab"]
    report = typed(shell.as_typed([*COMMAND, *arguments, "--output", str(place / "pairs.csv")]))
    assert b"CorrIndex" in report
    run("a.npy b.npy --output pairs.csv")
    assert rows_of(place / "pairs.csv") == rows_of("pairs.csv")

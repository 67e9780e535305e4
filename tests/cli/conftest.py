"""Each test runs in a folder that holds a.npy, b.npy and c.npy."""

import numpy as np
import pytest
from cli_support import A, B, C, Command


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    for name, matrix in (("a", A), ("b", B), ("c", C)):
        np.save(name, matrix)
    return tmp_path


@pytest.fixture
def run(capsys):
    return Command(capsys)

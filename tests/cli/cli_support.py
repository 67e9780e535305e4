"""Small inputs, and the command as a callable."""

import csv
import json
import os
import re
import shlex
import sys
from pathlib import Path

import corrindex_rs as ci
import h5py
import numpy as np
import pytest
from corrindex_rs._cli import main
from corrindex_rs._cli.arguments import parse
from corrindex_rs._cli.questions import read_inputs

RNG = np.random.default_rng(0)
A = RNG.standard_normal((8, 3))
B = A[:, [2, 0, 1]] * [-1, 10, 0.5] + 0.1 * RNG.standard_normal((8, 3))
C = np.c_[A + 0.2 * RNG.standard_normal((8, 3)), RNG.standard_normal(8)]
INDEX = pytest.approx(ci.corr_index(A, B), abs=1e-14)
GENES, SHUFFLE = [f"g{at}" for at in range(8)], [3, 0, 7, 1, 6, 2, 5, 4]
WORDS = ["calm", "happy", "tense", "angry", "sad", "proud", "bored", "tired"]
COMMAND = [sys.executable, "-m", "corrindex_rs"]
posix_only = pytest.mark.skipif(os.name != "posix", reason="needs POSIX files")


class Command:
    def __init__(self, capsys):
        self.capsys = capsys

    def __call__(self, line):
        status = main(shlex.split(line))
        out, err = self.capsys.readouterr()
        assert (status, err) == (0, ""), err
        return out

    def json(self, line):
        return json.loads(self(f"{line} --json"))

    def index(self, line):
        return float(self(f"{line} --index-only"))

    def refusal(self, line, status=1):
        before = self.files()
        assert main(shlex.split(line)) == status
        out, err = self.capsys.readouterr()
        assert out == ""
        assert re.fullmatch(r"corrindex: .+\n", err)
        assert self.files() == before
        return err

    @staticmethod
    def files():
        return {path: path.read_bytes() for path in Path().iterdir() if path.is_file()}


def read(line):
    """Return the first file of a command line, as it is read."""
    return read_inputs(parse(shlex.split(line)), lambda done, total: None)[0]


def rows_of(name, **dialect):
    with open(name, encoding="utf-8", newline="") as file:
        return list(csv.reader(file, **dialect))


def write_v73(name, fill):
    with h5py.File(name, "w", userblock_size=512) as file:
        fill(file)
    with open(name, "r+b") as file:
        file.write(b"MATLAB 7.3 MAT-file".ljust(124) + b"\x00\x02IM")


def offers(message):
    """Return the options of each answer that a question offers."""
    return re.findall(r"(?:pass|, or(?: pass)?) (--.*?) (?:for|if) ", message)


def lines(rows, separator=" "):
    return "".join(separator.join(map(str, row)) + "\n" for row in rows)

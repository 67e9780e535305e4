"""The command's reader of text tables beside `pandas.read_csv`."""

import tempfile
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from corrindex_rs._cli.sources import File, locate
from corrindex_rs._cli.table.sheet import Answers
from timing import duration, print_table, race, ratio, require

# How pandas is to write each table.
STYLES: dict[str, dict[str, Any]] = {
    "all_digits": {},
    "four_decimals": {"float_format": "%.4f"},
    "tabs": {"sep": "\t", "float_format": "%.4f"},
    "decimal_commas": {"sep": ";", "decimal": ",", "float_format": "%.4f"},
}
NAMES = list(STYLES)


def row(name: str, rounds: int) -> list[str]:
    values = np.random.default_rng(0).standard_normal((20_000, 200))
    table = pd.DataFrame(values).add_prefix("gene", axis=0).add_prefix("PC")
    dialect = {key: value for key, value in STYLES[name].items() if key != "float_format"}
    with tempfile.TemporaryDirectory() as folder:
        table.to_csv(path := Path(folder) / "table.csv", **STYLES[name])
        calls = {
            "ours": lambda: File(locate(str(path), Answers())).readings()[0].factors.components,
            "pandas": lambda: pd.read_csv(path, index_col=0, **dialect),
        }
        size, (ours, peer) = path.stat().st_size, race(calls, rounds).values()
    require(np.allclose(ours.answer, peer.answer, 0, 1e-12), name, ours.answer, peer.answer)
    times = duration(ours.seconds), duration(peer.seconds)
    return [name, f"{size / 1e6:.0f} MB", *times, ratio(peer, ours)]


def report(names: list[str], rounds: int) -> None:
    header = ["20,000 x 200", "size", "the command", "`read_csv`", "speed-up"]
    print_table(header, (row(name, rounds) for name in names))

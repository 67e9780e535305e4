"""`match` on large sets, beside the time that NumPy needs just for their float32 product."""

import time

import corrindex_rs as ci
import numpy as np
from certificate import certify
from memory import with_peak
from timing import duration, print_table
from workloads import PAIRS

NAMES = ["gpt2_all", "dictionary"]


def row(name: str) -> list[str]:
    a, b = PAIRS[name](np.random.default_rng(0))
    started = time.perf_counter()
    found, megabytes = with_peak(lambda: ci.match(a, b))
    seconds = time.perf_counter() - started
    worst, product = certify(name, a, b, found)
    times = [duration(seconds), duration(product), f"{seconds / product:.2f}"]
    return [name, f"{a.shape[1]} x {b.shape[1]}", *times, f"{megabytes:.0f} MB", f"{worst:.0e}"]


def report(names: list[str], rounds: int) -> None:
    header = ["workload", "components", "`match`", "product", "ratio", "extra memory"]
    print_table([*header, "worst dual violation"], map(row, names))

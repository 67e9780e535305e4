"""Time corrindex_rs beside its peers, check that the answers agree, and print Markdown tables."""

import argparse
import importlib

import corrindex_rs as ci
import numpy  # noqa: F401  (loads the BLAS that threadpoolctl is to find)
from threadpoolctl import threadpool_info, threadpool_limits

TABLES = [
    "everyday",
    "wrapper",
    "calls",
    "index",
    "neighbors",
    "costs",
    "solver",
    "graphs",
    "greedy",
    "matching",
    "activations",
    "runs",
    "tracks",
    "reading",
    "scaling",
    "cluster",
]
# These take minutes, and run only when named.
LONG = ["losses", "dictionary"]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument(
        "table", nargs="?", choices=TABLES + LONG, help="default: all but losses and dictionary"
    )
    parser.add_argument("workloads", nargs="*", help="default: all that the table has")
    parser.add_argument("--rounds", type=int, default=5)
    parser.add_argument("--threads", type=int, default=ci.get_num_threads())
    options = parser.parse_args()

    tables = [
        importlib.import_module(name) for name in ([options.table] if options.table else TABLES)
    ]
    if unknown := set(options.workloads) - set(tables[0].NAMES):
        parser.error(f"no workload {', '.join(unknown)}; there are {', '.join(tables[0].NAMES)}")
    ci.set_num_threads(options.threads)
    threadpool_limits(options.threads)
    ci.show_config()
    for blas in (library for library in threadpool_info() if library["user_api"] == "blas"):
        print(f"peer: {blas['internal_api']} {blas['version']}, {blas.get('architecture')} kernels")
    for table in tables:
        table.report(options.workloads or table.NAMES, options.rounds)


if __name__ == "__main__":
    main()

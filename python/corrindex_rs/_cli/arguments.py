"""The command's options, and the combinations that are refused."""

import argparse
import re
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import NamedTuple, NoReturn, get_args

from .._assign import METHODS, Method
from .._corrindex_rs import VERSION
from .._match import DISTANCES, Metric
from .._tables import Join
from .._wording import counted
from .errors import UsageError
from .sources import Source, locate
from .table.sheet import Answers
from .wording import quoted

_DESCRIPTION = """\
Say whether sets of components are the same up to order, scale and sign, and
which goes with which. Two files give CorrIndex (0 for the same, 1 for
orthogonal), the score (1 for the same) and the pairs. Three or more give the
pairwise tables and each component's stability. --top lists each component's
neighbors in the second file, or in its own if there is only one.
"""
_EXAMPLES = """\
examples:
  corrindex known.csv found.csv --output pairs.csv --plot pairs.png
  corrindex --rows old.safetensors:W_dec new.safetensors:W_dec
  corrindex true.npz:weights,A,B,C fit.mat:K    (CP models)
  corrindex loadings.xlsx:Sheet2 psych.csv --drop h2,u2
  corrindex found.csv catalogue.tsv --top 3
  corrindex run*.npy --json
"""


class Request(NamedTuple):
    """What the user asks for."""

    sources: list[Source]
    method: Method
    metric: Metric
    signed: bool
    threshold: float | None
    join: Join
    chance: bool
    top: int | None
    index_only: bool
    as_json: bool
    output: Path | None
    plot: Path | None


def parse(arguments: Sequence[str] | None) -> Request:
    """Return the request, or raise if an option would have no effect."""
    given = _parser().parse_intermixed_args(arguments)
    if len(given.files) < (1 if given.top else 2):
        raise UsageError(
            "give two or more files to compare, or one with --top; see corrindex --help"
        )
    _refuse_idle_options(given)
    return Request(
        _sources(given),
        given.method,
        given.metric,
        given.signed,
        given.threshold,
        given.join,
        given.chance,
        given.top,
        given.index_only,
        given.json,
        given.output,
        given.plot,
    )


class _Parser(argparse.ArgumentParser):
    def error(self, message: str) -> NoReturn:
        raise UsageError(message)


def _parser() -> _Parser:
    parser = _Parser(
        prog="corrindex",
        usage="%(prog)s [options] A [B ...]",
        description=_DESCRIPTION,
        epilog=_EXAMPLES,
        formatter_class=argparse.RawDescriptionHelpFormatter,
        allow_abbrev=False,
    )
    parser.add_argument(
        "files",
        nargs="*",
        type=_name,
        metavar="A B",
        help="a text table, compressed or not, or .xlsx, .parquet, .feather, .npy, .npz, .mat, "
        ".mtx, .h5, .h5ad, .safetensors or its .index.json; file:name chooses an array or sheet",
    )
    parser.add_argument("--version", action="version", version=f"%(prog)s {VERSION}")

    add = parser.add_argument_group("comparing").add_argument
    add("--rows", action="store_true", help="components are rows, not columns")
    add(
        "--rows-in",
        type=_positions,
        default=[],
        metavar="2,3",
        help="the same, in these files only",
    )
    add("--signed", action="store_true", help="a component is unlike its negative")
    add(
        "--metric",
        choices=get_args(Metric),
        default="cosine",
        metavar="NAME",
        help="cosine (the default), pearson or spearman; or euclidean or sqeuclidean, which pair "
        "by distance and report cosines",
    )
    add(
        "--method",
        choices=METHODS,
        default="optimal",
        metavar="NAME",
        help=f"how pairs are chosen: {METHODS[0]} (the default), {', '.join(METHODS[1:])}",
    )
    add("--threshold", type=_similarity, metavar="T", help="forbid pairs less similar than T")
    add(
        "--join",
        choices=get_args(Join),
        default="exact",
        metavar="HOW",
        help="where the labels differ: exact (the default) refuses, inner keeps the shared ones, "
        "and outer keeps all, with zeros",
    )

    add = parser.add_argument_group("results").add_argument
    add("--top", type=_count, metavar="K", help="list each component's K most similar ones")
    add("--chance", action="store_true", help="test the score and the pairs against 99 shuffles")
    add("--index-only", action="store_true", help="print only the index, in full")
    add("--json", action="store_true", help="print everything as JSON")
    add("--output", type=_path, metavar="FILE", help="write every pair to a CSV or .tsv file")
    add("--plot", type=_path, metavar="FILE", help="draw the result, as .png, .pdf or .svg")

    add = parser.add_argument_group(
        "describing a table",
        "Give one answer for all files, or one for each, as in --labels 2,auto.",
    ).add_argument
    counts = r"yes|no|\d{1,6}", "a count, yes, no"
    add(
        "--header", type=_answers(*counts), metavar="N", help="how many rows are header; or yes, no"
    )
    add("--labels", type=_answers(*counts), metavar="N", help="how many leading columns are labels")
    add(
        "--decimal",
        type=_answers("point|comma", "point, comma"),
        metavar="point|comma",
        help="the decimal mark",
    )
    add(
        "--pivot",
        type=_answers(".+", "a column"),
        metavar="COLUMN",
        help="in a long table, the column that names the components; or no",
    )
    add(
        "--drop",
        type=lambda text: text.split(","),
        action="extend",
        default=[],
        metavar="NAMES",
        help="leave out these columns, by name or by position from 1; 2:NAME is for file 2 only",
    )
    return parser


def _name(text: str) -> str:
    if not text:
        raise argparse.ArgumentTypeError("a file name is empty")
    return text


def _path(text: str) -> Path:
    if text == "-":
        raise argparse.ArgumentTypeError("give a file name, or use --json to print everything")
    return Path(_name(text))


def _similarity(text: str) -> float:
    try:
        if -1 <= (value := float(text)) <= 1:
            return value
    except ValueError:
        pass
    raise argparse.ArgumentTypeError(f"{quoted(text)} is not a similarity of up to 1, like 0.8")


def _count(text: str) -> int:
    if not re.fullmatch(r"0{0,9}[1-9]\d{0,99}", text, re.ASCII):
        raise argparse.ArgumentTypeError(f"{quoted(text)} is not a count of at least 1, like 5")
    return int(text)


def _positions(text: str) -> list[int]:
    if not re.fullmatch(r"\d{1,9}(,\d{1,9})*", text, re.ASCII):
        raise argparse.ArgumentTypeError(
            f"{quoted(text)} is not a list of positions, like 2 or 1,3"
        )
    return list(map(int, text.split(",")))


def _answers(pattern: str, choices: str) -> Callable[[str], list[str]]:
    def split(text: str) -> list[str]:
        for answer in text.split(","):
            if not re.fullmatch(f"auto|{pattern}", answer, re.ASCII):
                raise argparse.ArgumentTypeError(f"{quoted(answer)} is not {choices} or auto")
        return text.split(",")

    return split


def _sources(given: argparse.Namespace) -> list[Source]:
    count, columns = len(given.files), []
    for option in ("header", "labels", "decimal", "pivot"):
        answers = getattr(given, option) or ["auto"]
        if len(answers) not in (1, count):
            raise UsageError(f"--{option} has {len(answers)} answers for {counted(count, 'file')}")
        answers = ["0" if own == "no" and option != "pivot" else own for own in answers]
        columns.append(answers * (count // len(answers)))
    if given.rows and given.rows_in:
        raise UsageError("--rows is for every file, so leave it out beside --rows-in")
    if not set(given.rows_in) <= set(range(1, count + 1)):
        raise UsageError(f"--rows-in takes positions from 1 to {count}")
    files = {f"{at}" for at in range(1, count + 1)}
    for name in given.drop:
        if re.match(r"\d+:", name) and name.split(":")[0] not in files:
            raise UsageError(f"--drop {quoted(name)} is for a file that is not there")
    sources = []
    for at, (file, header, labels, decimal, pivot) in enumerate(
        zip(given.files, *columns, strict=True), 1
    ):
        names = (
            name.removeprefix(f"{at}:") if re.match(r"\d+:", name) else name for name in given.drop
        )
        drop = tuple(name.strip() for name in names if not re.match(r"\d+:", name))
        in_rows = given.rows or at in given.rows_in
        sources.append(locate(file, Answers(header, labels, decimal, pivot, drop, in_rows)))
    return sources


def _refuse_idle_options(given: argparse.Namespace) -> None:
    distance = f"--metric {given.metric}"
    about_pairs = {
        "--method": given.method != "optimal",
        "--signed": given.signed,
        "--threshold": given.threshold is not None,
        distance: given.metric in DISTANCES,
        "--chance": given.chance,
    }
    if (given.threshold or 0) < 0 and not given.signed:
        raise UsageError("--threshold is negative, which a similarity can be only with --signed")
    if given.top:
        of_matching = {
            "--method": about_pairs["--method"],
            distance: about_pairs[distance],
            "--chance": given.chance,
            "--index-only": given.index_only,
            "--plot": given.plot is not None,
            "a third file": len(given.files) > 2,
        }
        for option in filter(of_matching.get, of_matching):
            raise UsageError(
                f"--top lists the neighbors in one or two files, so leave out {option}"
            )
    elif given.index_only:
        of_pairs = {"--output": given.output is not None, "--plot": given.plot is not None}
        for option, is_set in (about_pairs | of_pairs).items():
            if is_set:
                raise UsageError(f"{option} is about the pairs, which --index-only leaves out")
    elif len(given.files) > 2:
        if about_pairs["--method"]:
            raise UsageError("--method is for two files: more are paired optimally")
        if given.chance:
            raise UsageError("--chance is for two files")

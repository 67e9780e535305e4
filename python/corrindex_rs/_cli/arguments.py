"""The command's options, and the combinations that are refused."""

import argparse
import re
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any, Literal, NamedTuple, NoReturn, get_args

from .._api.assign import METHODS, Method
from .._api.chance import Null
from .._api.options import DISTANCES, Metric
from .._corrindex_rs import VERSION
from .._input.tables import Join
from .._wording import counted
from .errors import UsageError
from .shell import expanded
from .sources import Source, locate
from .table import lines
from .table.sheet import Answers
from .wording import quoted

_DESCRIPTION = """\
Say whether sets of components are the same up to order, scale and sign, and
which goes with which. Two files give CorrIndex (0 for the same, 1 for
orthogonal), the score (1 for the same) and the pairs. Three or more give the
pairwise tables, the groups of files with one solution, and each component's
stability and silhouette. So does one array of three axes, whose first counts
runs. --top lists each component's neighbors in the second file, or in its own
if there is only one.
"""
_EXAMPLES = """\
examples:
  corrindex known.csv found.csv --output pairs.csv --plot pairs.png
  corrindex --rows old.safetensors:W_dec new.safetensors:W_dec
  corrindex true.npz:weights,A,B,C fit.mat:K    (CP models)
  corrindex loadings.xlsx:Sheet2 psych.csv --drop h2,u2
  corrindex found.csv catalogue.tsv --top 3
  corrindex run*.npz --array W --aligned relabelled
"""
# The options that describe a table, and take one answer for each file.
TABLE_OPTIONS = "lines", "header", "labels", "decimal", "pivot"


class Request(NamedTuple):
    """What the user asks for."""

    sources: list[Source]
    method: Method
    metric: Metric
    signed: bool
    threshold: float | None
    join: Join | Literal["position"]
    # The modes to leave out, from 0.
    skip_mode: tuple[int, ...]
    is_orientation_given: bool
    chance: bool
    null: Null
    top: int | None
    index_only: bool
    as_json: bool
    output: Path | None
    plot: Path | None
    aligned: Path | None

    @property
    def is_stack(self) -> bool:
        """Whether the only file must hold a set of runs."""
        return len(self.sources) == 1 and not self.top


def parse(arguments: Sequence[str] | None) -> Request:
    """Return the request, or raise if an option would have no effect."""
    given = _parser().parse_intermixed_args(arguments)
    if not given.files:
        raise UsageError(
            "give two or more files to compare, or one with --top; see corrindex --help"
        )
    given.files = [file for argument in given.files for file in expanded(argument)]
    _refuse_idle_options(given)
    return Request(
        sources=_sources(given),
        method=given.method,
        metric=given.metric,
        signed=given.signed,
        threshold=given.threshold,
        join=given.join,
        skip_mode=tuple(sorted({mode - 1 for mode in given.skip_mode})),
        is_orientation_given=bool(given.rows or given.columns or given.rows_in),
        chance=given.chance,
        null=given.null or "both",
        top=given.top,
        index_only=given.index_only,
        as_json=given.json,
        output=given.output,
        plot=given.plot,
        aligned=given.aligned,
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
        ".mtx, .h5, .h5ad, .nc, .safetensors or its .index.json; file:name chooses an array, a "
        "sheet or a column of lists",
    )
    parser.add_argument("--version", action="version", version=f"%(prog)s {VERSION}")

    add = parser.add_argument_group("comparing").add_argument
    add("--rows", action="store_true", help="components are rows, not columns")
    add("--columns", action="store_true", help="components are columns, however many there are")
    add(
        "--rows-in",
        type=_positions,
        default=[],
        metavar="2,3",
        help="components are rows, in these files only",
    )
    add("--array", type=_array_name, metavar="NAMES", help="what :NAMES says, for every file")
    add(
        "--skip-mode",
        type=_positions,
        action="extend",
        default=[],
        metavar="N",
        help="leave these modes of a CP model out of the comparison, counting from 1",
    )
    add("--signed", action="store_true", help="a component is unlike its negative")
    add(
        "--metric",
        choices=get_args(Metric),
        default="cosine",
        metavar="NAME",
        help="cosine (the default), pearson or spearman; or euclidean or sqeuclidean, which pair "
        "by distance",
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
        choices=(*get_args(Join), "position"),
        default="exact",
        metavar="HOW",
        help="where the labels differ: exact (the default) refuses, inner keeps the shared ones, "
        "outer keeps all, with zeros, and position ignores them",
    )

    add = parser.add_argument_group("results").add_argument
    add("--top", type=_count, metavar="K", help="list each component's K most similar ones")
    add("--chance", action="store_true", help="test the score and the pairs against 99 shuffles")
    add(
        "--null",
        choices=get_args(Null),
        metavar="NAME",
        help="what --chance shuffles: rows, similarities, or both (the default)",
    )
    add("--index-only", action="store_true", help="print only the index, in full")
    add("--json", action="store_true", help="print everything as JSON")
    add("--output", type=_path, metavar="FILE", help="write every pair to a CSV or .tsv file")
    add("--plot", type=_path, metavar="FILE", help="draw the result, as .png, .pdf or .svg")
    add(
        "--aligned",
        type=_path,
        metavar="DIR",
        help="write each file's components in the common order and signs, and the mean of many",
    )

    add = parser.add_argument_group(
        "describing a table",
        "Give one answer for all files, or one for each, as in --labels 2,auto.",
    ).add_argument
    add(
        "--lines",
        type=_answers(lines.PATTERN, "a range of lines like 8-13, 8- or 1+8-13,"),
        metavar="8-13",
        help="the lines, or rows of a sheet, that hold the table and its header",
    )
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


def _array_name(text: str) -> str:
    if not text.removeprefix(":"):
        raise argparse.ArgumentTypeError("the name is empty")
    return text.removeprefix(":")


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
    count = len(given.files)
    answers = {option: _answer_for_each(given, option) for option in TABLE_OPTIONS}
    if given.rows and given.rows_in:
        raise UsageError("--rows is for every file, so leave it out beside --rows-in")
    if given.columns and (given.rows or given.rows_in):
        raise UsageError("--columns is for every file, so leave it out beside --rows or --rows-in")
    if not set(given.rows_in) <= set(range(1, count + 1)):
        raise UsageError(f"--rows-in takes positions from 1 to {count}")
    files = {f"{at}" for at in range(1, count + 1)}
    for name in given.drop:
        if re.match(r"\d+:", name) and name.split(":")[0] not in files:
            raise UsageError(f"--drop {quoted(name)} is for a file that is not there")
    sources = []
    for at, file in enumerate(given.files):
        of_file = Answers(
            drop=_dropped_from(at + 1, given.drop), in_rows=given.rows or at + 1 in given.rows_in
        )._replace(**{option: answers[option][at] for option in TABLE_OPTIONS})
        sources.append(locate(file, of_file)._replace(array=given.array))
    return sources


def _answer_for_each(given: argparse.Namespace, option: str) -> list[Any]:
    count, answers = len(given.files), getattr(given, option) or ["auto"]
    if len(answers) not in (1, count):
        hint = "; + joins the ranges of one file" if option == "lines" else ""
        raise UsageError(
            f"--{option} has {len(answers)} answers for {counted(count, 'file')}{hint}"
        )
    if option == "lines":
        for answer in set(answers) - {"auto"}:
            if any(span.first > span.last for span in lines.spans_of(answer)):
                raise UsageError(f"--lines {answer} ends before it starts")
    if option in ("header", "labels"):
        answers = ["0" if answer == "no" else answer for answer in answers]
    return answers * (count // len(answers))


def _dropped_from(position: int, names: list[str]) -> tuple[str, ...]:
    """Return the names in ``--drop`` that are for every file, or for the one at this position."""
    dropped = []
    for name in names:
        if name.startswith(f"{position}:"):
            dropped.append(name.partition(":")[2].strip())
        elif not re.match(r"\d+:", name):
            dropped.append(name.strip())
    return tuple(dropped)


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
    if given.aligned and given.method == "column_max":
        raise UsageError(
            "--aligned needs one-to-one pairs, which --method column_max does not give"
        )
    if given.null and not given.chance:
        raise UsageError("--null says what --chance shuffles, so pass --chance too")
    if 0 in given.skip_mode:
        raise UsageError("--skip-mode counts modes from 1")
    if given.top:
        of_matching = {
            "--method": about_pairs["--method"],
            distance: about_pairs[distance],
            "--chance": given.chance,
            "--index-only": given.index_only,
            "--plot": given.plot is not None,
            "--aligned": given.aligned is not None,
            "a third file": len(given.files) > 2,
        }
        for option in filter(of_matching.get, of_matching):
            raise UsageError(
                f"--top lists the neighbors in one or two files, so leave out {option}"
            )
    elif given.index_only:
        of_pairs = {f"--{name}": getattr(given, name) for name in ("output", "plot", "aligned")}
        for option, is_set in (about_pairs | of_pairs).items():
            if is_set:
                raise UsageError(f"{option} is about the pairs, which --index-only leaves out")
    elif len(given.files) != 2:
        if about_pairs["--method"]:
            raise UsageError("--method is for two files: more are paired optimally")
        if given.chance:
            raise UsageError("--chance is for two files")

"""The command's options, and the combinations that are refused."""

import argparse
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import NamedTuple, NoReturn, get_args

from .._assign import METHODS, Method
from .._corrindex_rs import VERSION
from .._match import Metric
from .._wording import counted
from .errors import UsageError
from .sources import Source, locate
from .text import Answers
from .wording import quoted

_DESCRIPTION = """\
Say whether sets of components are the same up to order, scale and sign, and
which goes with which. Two files give CorrIndex (0 for the same, 1 for
orthogonal), the score (1 for the same) and the pairs. Three or more give the
pairwise tables and each component's stability.
"""
_EXAMPLES = """\
examples:
  corrindex known.csv found.csv --output pairs.csv --plot pairs.png
  corrindex --rows old.safetensors:W_dec new.safetensors:W_dec
  corrindex true.npz:A,B,C fit.mat:A,B,C    (CP models)
  corrindex run*.npy --json
"""


class Request(NamedTuple):
    """What the user asks for."""

    sources: list[Source]
    in_rows: bool
    method: Method
    metric: Metric
    threshold: float | None
    index_only: bool
    as_json: bool
    output: Path | None
    plot: Path | None


def parse(arguments: Sequence[str] | None) -> Request:
    """Return the request, or raise if an option would have no effect."""
    given = _parser().parse_intermixed_args(arguments)
    if len(given.files) < 2:
        raise UsageError("give two or more files to compare; see corrindex --help")
    _refuse_idle_options(given)
    return Request(
        _sources(given),
        given.rows,
        given.method,
        given.metric,
        given.threshold,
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
        usage="%(prog)s [options] A B [C ...]",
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
        help=".npy, .npz, .mat, .safetensors or a text table; file:name chooses an array",
    )
    parser.add_argument("--version", action="version", version=f"%(prog)s {VERSION}")

    add = parser.add_argument_group("comparing").add_argument
    add("--rows", action="store_true", help="components are rows, not columns")
    add(
        "--metric",
        choices=get_args(Metric),
        default="cosine",
        metavar="NAME",
        help="cosine (the default), pearson or spearman; or euclidean, which pairs by distance "
        "and reports cosines",
    )
    add(
        "--method",
        choices=METHODS,
        default="optimal",
        metavar="NAME",
        help=f"how pairs are chosen: {METHODS[0]} (the default), {', '.join(METHODS[1:])}",
    )
    add("--threshold", type=_similarity, metavar="T", help="forbid pairs less similar than T")

    add = parser.add_argument_group("results").add_argument
    add("--index-only", action="store_true", help="print only the index, in full")
    add("--json", action="store_true", help="print everything as JSON")
    add("--output", type=_path, metavar="FILE", help="write every pair to a CSV or .tsv file")
    add("--plot", type=_path, metavar="FILE", help="draw the result, as .png, .pdf or .svg")

    add = parser.add_argument_group(
        "text tables that read in two ways",
        "Give one answer for all files, or one for each, as in --labels yes,auto.",
    ).add_argument
    for option, choices, meaning in (
        ("--header", ("yes", "no"), "whether the first row is names"),
        ("--labels", ("yes", "no"), "whether the first column is names"),
        ("--decimal", ("point", "comma"), "the decimal mark"),
    ):
        add(option, type=_answers(choices), metavar="|".join(choices), help=meaning)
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
        if 0 <= (value := float(text)) <= 1:
            return value
    except ValueError:
        pass
    raise argparse.ArgumentTypeError(f"{quoted(text)} is not a similarity from 0 to 1, like 0.8")


def _answers(choices: tuple[str, str]) -> Callable[[str], list[str]]:
    def split(text: str) -> list[str]:
        for answer in text.split(","):
            if answer not in (*choices, "auto"):
                raise argparse.ArgumentTypeError(
                    f"{quoted(answer)} is not {', '.join(choices)} or auto"
                )
        return text.split(",")

    return split


def _sources(given: argparse.Namespace) -> list[Source]:
    count, columns = len(given.files), []
    for option in Answers._fields:
        answers = getattr(given, option) or ["auto"]
        if len(answers) not in (1, count):
            raise UsageError(f"--{option} has {len(answers)} answers for {counted(count, 'file')}")
        columns.append(answers * (count // len(answers)))
    sources = [
        locate(file, Answers(*own)) for file, *own in zip(given.files, *columns, strict=True)
    ]
    for option in Answers._fields:
        if getattr(given, option) and not any(source.is_text for source in sources):
            raise UsageError(f"--{option} is for text tables, and none of the files is one")
    return sources


def _refuse_idle_options(given: argparse.Namespace) -> None:
    about_pairs = {
        "--method": given.method != "optimal",
        "--threshold": given.threshold is not None,
        "--metric euclidean": given.metric == "euclidean",
    }
    if given.index_only:
        of_pairs = {"--output": given.output is not None, "--plot": given.plot is not None}
        for option, is_set in (about_pairs | of_pairs).items():
            if is_set:
                raise UsageError(f"{option} is about the pairs, which --index-only leaves out")
    elif len(given.files) > 2:
        for option, is_set in about_pairs.items():
            if is_set:
                raise UsageError(f"{option} is for two files: more are paired optimally, by cosine")
        if given.metric != "cosine":
            raise UsageError(
                f"stability is measured by cosine, so with three or more files "
                f"--metric {given.metric} needs --index-only"
            )

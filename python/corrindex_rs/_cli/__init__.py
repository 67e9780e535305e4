"""The ``corrindex`` command."""

import warnings
from collections.abc import Sequence

from . import export, picture, report, terminal
from .arguments import Request, parse
from .compare import Index, Lookup, compare
from .errors import CommandError, UsageError
from .formats import files_of
from .join import joined
from .questions import read_inputs
from .saving import check_destinations, save_all

_BAD_INPUT, _BAD_USAGE = 1, 2
# As a shell reports a program that SIGINT or SIGPIPE has ended.
_INTERRUPTED, _BROKEN_PIPE = 130, 141


def main(arguments: Sequence[str] | None = None) -> int:
    """Run the command, and return its exit status."""
    try:
        # The libraries' warnings are for programmers.
        with warnings.catch_warnings():
            warnings.simplefilter("ignore")
            _run(parse(arguments))
    except CommandError as error:
        terminal.complain(str(error))
        return _BAD_USAGE if isinstance(error, UsageError) else _BAD_INPUT
    except KeyboardInterrupt:
        return _INTERRUPTED
    except BrokenPipeError:
        return _BROKEN_PIPE
    return 0


def _run(request: Request) -> None:
    output, plot = request.output, request.plot
    # What can be refused at once must not wait for a long comparison.
    destinations = list(filter(None, (output, plot)))
    check_destinations(destinations, [one.path for one in request.sources])
    if plot:
        picture.check_format(plot)

    with terminal.progress_bar("reading") as progress:
        inputs = read_inputs(request.sources, request.join == "exact", progress)
    check_destinations(
        destinations, [file for one in request.sources for file in files_of(one.path)]
    )
    are_in_rows = [one.answers.in_rows for one in request.sources]
    result = compare(joined(inputs, are_in_rows, request.join), request)

    files = {}
    if output and not isinstance(result, Index):
        files[output] = export.as_table(result, output)
    if plot and not isinstance(result, Index | Lookup):
        files[plot] = picture.as_picture(result, plot)
    save_all(files)
    terminal.show([export.as_json(result)] if request.as_json else report.as_lines(result))

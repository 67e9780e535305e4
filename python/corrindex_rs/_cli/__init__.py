"""The ``corrindex`` command."""

import warnings
from collections.abc import Sequence
from pathlib import Path

from . import aligned, aligned_files, export, picture, report, terminal
from .arguments import Request, parse
from .compare import Agreement, Index, Lookup, Pairing, compare
from .errors import CommandError, UsageError, about
from .factors import Factors
from .formats import files_of
from .join import Rows, joined
from .questions import read_inputs
from .saving import check_destinations, new_folder, require_new, save_all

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
    with new_folder(request.aligned):
        lines = _compare_and_save(request)
    terminal.show(lines)


def _compare_and_save(request: Request) -> list[str]:
    """Write the files that `request` asks for, and return the lines to print."""
    output, plot = request.output, request.plot
    # What can be refused at once must not wait for a long comparison.
    destinations = list(filter(None, (output, plot)))
    check_destinations(destinations, [source.path for source in request.sources])
    if plot:
        picture.check_format(plot)

    with terminal.progress_bar("reading") as progress:
        inputs = read_inputs(request, progress)
    check_destinations(
        destinations, [file for source in request.sources for file in files_of(source.path)]
    )
    together = joined(inputs, request)
    result = compare(together.inputs, request)

    files = {}
    if request.aligned and isinstance(result, Pairing | Agreement):
        with about(request.aligned):
            named = _aligned_files(result, inputs, together.rows)
        files = {request.aligned / name: content for name, content in named.items()}
        require_new(list(files), destinations)
    written = list(files)
    if output and not isinstance(result, Index):
        files[output] = export.as_table(result, output)
    if plot and not isinstance(result, Index | Lookup):
        files[plot] = picture.as_picture(result, plot)
    save_all(files)
    if request.as_json:
        return [export.as_json(result, written)]
    return report.as_lines(result) + report.written_files(written)


def _aligned_files(
    result: Pairing | Agreement, inputs: list[Factors], rows: list[Rows]
) -> dict[Path, bytes]:
    stems = aligned_files.stems_of(result.request.sources)
    runs = aligned.aligned_inputs(result, inputs, rows)
    if result.request.is_stack:
        files = [aligned_files.as_stack(stems[0], runs)]
    else:
        files = list(map(aligned_files.as_file, stems, runs))
    if isinstance(result, Agreement):
        mean = aligned.aligned_mean(result, rows[result.consensus.medoid], len(runs[0].sources))
        files.append(aligned_files.as_file(aligned_files.MEAN, mean))
    return dict(files)

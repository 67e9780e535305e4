"""One array of three axes as a set of runs."""

import dataclasses

from .._wording import counted
from .errors import CommandError, UsageError, about
from .factors import Factors
from .formats.contents import Stored
from .sources import File
from .stored import read_stored


def read_runs(file: File) -> list[Factors]:
    """Return each slice along the first axis of the only file that was given."""
    source, stored = file.source, file.content
    if not isinstance(stored, Stored) or [array.ndim for array in stored.arrays] != [3]:
        raise UsageError(
            "give two or more files to compare, one array of stacked runs, or one file with "
            "--top; see corrindex --help"
        )
    (stack,) = stored.arrays
    if len(stack) < 2:
        raise CommandError(
            f"{source.argument}: has {counted(len(stack), 'run')}, and two are needed"
        )
    runs = []
    for at, matrix in enumerate(stack):
        name = f"{source.argument}[{at}]"
        with about(name):
            run = read_stored(name, stored._replace(arrays=[matrix]), source.answers)
        runs.append(dataclasses.replace(run, layout=run.layout._replace(run=at)))
    return runs

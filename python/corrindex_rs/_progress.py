"""The ``progress=`` argument."""

from collections.abc import Callable
from typing import Any, TypeAlias, TypeVar

Progress: TypeAlias = bool | Callable[[int, int], object] | None
# What a job calls with the fraction of its work that is done.
Report: TypeAlias = Callable[[float], object] | None
_Result = TypeVar("_Result")

# The work adapts to the data, so it is counted in thousandths of the whole.
_TOTAL = 1000


def with_progress(progress: Progress, job: Callable[..., _Result], *arguments: Any) -> _Result:
    """Run a `job` of the binding, whose last argument takes the fraction of the work done."""
    if progress is None or progress is False:
        return job(*arguments, None)
    if progress is True:
        try:
            from tqdm.auto import tqdm
        except ImportError as error:
            raise ImportError("progress=True needs tqdm: pip install tqdm") from error
        with tqdm(total=_TOTAL, bar_format="{l_bar}{bar}| {elapsed}<{remaining}") as bar:
            return with_progress(lambda done, _: bar.update(done - bar.n), job, *arguments)
    if not callable(progress):
        raise TypeError(f"progress must be True or a callable (done, total), not {progress!r}")
    progress(0, _TOTAL)
    result = job(*arguments, lambda share: progress(min(int(share * _TOTAL), _TOTAL - 1), _TOTAL))
    progress(_TOTAL, _TOTAL)
    return result

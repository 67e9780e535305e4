"""The ``progress=`` argument."""

import contextlib
from collections.abc import Callable, Iterator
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
        with _bar(total=_TOTAL, bar_format="{l_bar}{bar}| {elapsed}<{remaining}") as bar:
            return with_progress(lambda done, _: bar.update(done - bar.n), job, *arguments)
    _require_callable(progress)
    progress(0, _TOTAL)
    result = job(*arguments, lambda share: progress(min(int(share * _TOTAL), _TOTAL - 1), _TOTAL))
    progress(_TOTAL, _TOTAL)
    return result


@contextlib.contextmanager
def counter(progress: Progress, total: int) -> Iterator[Callable[[], None]]:
    """Yield what to call after each of `total` steps, which is 0 if their number is not known."""
    if progress is True:
        with _bar(total=total or None) as bar:
            yield bar.update
        return
    report, done = progress or (lambda done, total: None), 0
    _require_callable(report)

    def count() -> None:
        nonlocal done
        done += 1
        report(done, total if done <= total else done + 1)

    report(0, total or 1)
    yield count
    report(done, done)


def _bar(**options: Any) -> Any:
    try:
        from tqdm.auto import tqdm
    except ImportError as error:
        raise ImportError("progress=True needs tqdm: pip install tqdm") from error
    return tqdm(**options)


def _require_callable(progress: object) -> None:
    if not callable(progress):
        raise TypeError(f"progress must be True or a callable (done, total), not {progress!r}")

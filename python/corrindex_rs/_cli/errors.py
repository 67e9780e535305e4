"""Why the command gives no answer."""

import contextlib
import importlib
from collections.abc import Iterator
from typing import Any


class CommandError(Exception):
    """Bad input. The message is the one line that the user sees."""


class UsageError(CommandError):
    """Arguments that are wrong whatever the files hold."""


class AmbiguityError(CommandError):
    """A file that reads in two ways. `answers` has each value of `option`, and its meaning.

    The other files' length may settle it, but not in favour of an answer that is `never_inferred`.
    If the `essential` answer gives no table, its fault is reported and no other answer is offered.
    """

    def __init__(
        self,
        doubt: str,
        option: str,
        answers: dict[str, str],
        *,
        never_inferred: tuple[str, ...] = (),
        essential: str | None = None,
    ) -> None:
        super().__init__(doubt)
        self.option, self.answers = option, answers
        self.never_inferred, self.essential = never_inferred, essential


@contextlib.contextmanager
def about(subject: object) -> Iterator[None]:
    """Name `subject` in any complaint from the block, or from the system."""
    try:
        yield
    except CommandError as error:
        error.args = (f"{subject}: {error}",)
        raise
    except OSError as error:
        raise CommandError(f"{subject}: {error.strerror or error}") from error
    except MemoryError as error:
        raise CommandError(f"{subject}: {str(error) or 'there is not enough memory'}") from error


def require(module: str, purpose: str) -> Any:
    """Import a module of the ``cli`` extra, or say what to install."""
    try:
        return importlib.import_module(module)
    except ImportError as error:
        package = module.partition(".")[0]
        raise CommandError(f"{purpose} needs {package}: pip install {package}") from error

"""What differs between the shells of Unix and those of Windows: wildcards and quotes."""

import glob
import os
import re
import shlex
from collections.abc import Iterable

IS_WINDOWS = os.name == "nt"
# Within double quotes, cmd or PowerShell still gives each of these a meaning.
_ACTIVE_IN_DOUBLE_QUOTES = re.compile(r'["$%`\u201c-\u201e]|\\$')


def expanded(argument: str) -> list[str]:
    """Return the files that ``*`` and ``?`` stand for, or else the argument as it is.

    A shell of Unix has done this already. Those of Windows leave it to the program.
    """
    if not IS_WINDOWS or os.path.lexists(argument):
        return [argument]
    # On Windows, a square bracket is an ordinary character.
    return sorted(glob.glob(argument.replace("[", "[[]"))) or [argument]


def as_typed(words: Iterable[str]) -> str:
    """Join the words of a command that the user may copy, with the quotes that each needs."""
    return " ".join(map(_with_quotes, words))


def _with_quotes(word: str) -> str:
    in_single_quotes = shlex.quote(word)
    if not IS_WINDOWS or in_single_quotes == word or _ACTIVE_IN_DOUBLE_QUOTES.search(word):
        return in_single_quotes
    # PowerShell takes either kind of quote, but cmd would pass single ones on to the program.
    return f'"{word}"'

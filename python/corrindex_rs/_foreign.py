"""The names of `_interop`, for the modules that do not yet import them from there."""

from ._interop import *  # noqa: F403

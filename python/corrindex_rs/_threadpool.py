"""Lets threadpoolctl see and limit this library's threads. Importing this module registers them."""

import threadpoolctl

from . import _corrindex_rs as _rust


class _Controller(threadpoolctl.LibController):  # type: ignore[misc]
    user_api = internal_api = "corrindex"
    filename_prefixes = ("_corrindex_rs",)

    def get_num_threads(self) -> int:
        return _rust.num_threads()

    def set_num_threads(self, num_threads: int) -> None:
        _rust.set_num_threads(max(num_threads, 1))

    def get_version(self) -> str:
        return _rust.VERSION


threadpoolctl.register(_Controller)

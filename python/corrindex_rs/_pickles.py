"""What keeps pickled results loadable when this package's private modules move.

A pickle names a class by its module. The public classes therefore say that they belong to the
package itself, where they will always be found. Earlier releases named private modules, which no
longer exist, so stand-ins for those are registered.
"""

import sys
import types
from collections.abc import Iterable

_FORMER_MODULES = {
    "Chance": "_chance",
    "Consensus": "_consensus",
    "FactorizationErrors": "_residual",
    "Match": "_match",
    "Nearest": "_index",
    "Pairs": "_neighbors",
}


def give_lasting_names(package: str, classes: Iterable[type]) -> None:
    """Have the `classes` pickled as members of the `package`, and found under their old names."""
    for result_class in classes:
        result_class.__module__ = package
        if former := _FORMER_MODULES.get(result_class.__name__):
            stand_in = types.ModuleType(f"{package}.{former}", "A stand-in for loading pickles.")
            setattr(stand_in, result_class.__name__, result_class)
            sys.modules[stand_in.__name__] = stand_in

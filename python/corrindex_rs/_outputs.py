"""Results in the form, and with the labels, in which the components were given."""

from collections.abc import Sequence
from typing import Any

from ._arrays import Array, Indices
from ._foreign import Labels, cp_object_parts, labels_of, like_cp_object, like_table
from ._inputs import Components, Model, cp_parts, tables_of


def names_of(value: object) -> Sequence[Any] | None:
    """Return the names of the components: those of the first mode that has any."""
    found = (labels_of(table).columns for table in tables_of(value))
    return next((names for names in found if names is not None), None)


def aligned_names(
    theirs: Sequence[Any] | None, own: Sequence[Any] | None, sources: Indices
) -> list[Any] | None:
    """Name each aligned component after its source, or else after the reference that it faces."""
    if own is None:
        return None
    faced = range(len(sources)) if theirs is None else theirs
    return [own[source] if source >= 0 else faced[at] for at, source in enumerate(sources)]


def like_input(
    original: object, result: Components, reference: object, names: Sequence[Any] | None
) -> Any:
    """Return `result` in the form of `original`. Its rows are joined to those of `reference`."""
    arrays, skipped = (
        (result.factors, result.skipped) if isinstance(result, Model) else ([result], [])
    )

    def as_table(mode: int, array: Array, table: object, leader: object) -> Any:
        own, joined = labels_of(table).rows, labels_of(leader).rows
        is_joined = own is not None and joined is not None and mode not in skipped
        return like_table(table, array, Labels(joined if is_joined else own, names))

    modes = zip(arrays, tables_of(original), tables_of(reference), strict=True)
    tables = [as_table(mode, *parts) for mode, parts in enumerate(modes)]
    return _like_model(original, result.weights, tables) if isinstance(result, Model) else tables[0]


def _like_model(original: object, weights: Array | None, factors: list[Any]) -> Any:
    if cp_object_parts(original):
        return like_cp_object(original, weights, factors)
    parts = cp_parts(original)
    items = (
        factors
        if parts is None or parts[1] is original
        else [weights, _like_model(parts[1], None, factors)]
    )
    return tuple(items) if isinstance(original, tuple) else items

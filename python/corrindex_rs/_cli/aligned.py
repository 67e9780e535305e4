"""Each file's components in the common order and signs, with the file's magnitudes."""

import dataclasses
from typing import Any, NamedTuple

import numpy as np

from .._api.align import align
from .._input.arrays import Array, Indices, phases, unit_columns, widened
from .._interop import is_sparse
from .compare import Agreement, Pairing, matching_options
from .factors import Factors, NamedArray
from .join import Rows, taken


class Aligned(NamedTuple):
    """A file's components, rearranged."""

    file: Factors
    modes: list[Any]
    # Which of the file's components each column is, or -1 for one of zeros.
    sources: Indices
    names: list[str] | None
    # Which of the file's rows each row is, or -1; None if they have not moved.
    rows: Indices | None
    labels: list[str] | None


class _Plan(NamedTuple):
    """Which component goes in each place, and its sign or phase there in each mode."""

    sources: Indices
    signs: list[Array]


def aligned_inputs(
    result: Pairing | Agreement, files: list[Factors], rows: list[Rows]
) -> list[Aligned]:
    """Rearrange the `files`, as they were before the join that gave them these `rows`."""
    if isinstance(result, Pairing):
        plans = _plans_of_pair(result)
        common_names = [*map(str, files[0].identifiers())]
        common_names += [
            str(files[1].identifiers()[at]) for at in plans[1].sources[files[0].count :]
        ]
    else:
        plans = _plans_of_consensus(result)
        common_names = [str(component.name) for component in result.components]
    plans = _with_left_out(plans, files)
    return [
        _rearranged(file, plan, its_rows, common_names)
        for file, plan, its_rows in zip(files, plans, rows, strict=True)
    ]


def aligned_mean(result: Agreement, rows: Rows, width: int) -> Aligned:
    """Return the mean of the aligned files, laid out as the most central one is."""
    central, mean = result.inputs[result.consensus.medoid], result.consensus.mean
    modes = mean if isinstance(mean, list) else [mean]
    names = [str(component.name) for component in result.components] if central.names else None
    sources = np.arange(width)
    sources[len(result.components) :] = -1
    if names:
        names += [""] * (width - len(names))
    if central.layout.weights:
        # The weights are part of the mean's last mode.
        ones = [NamedArray(part.name, np.ones(width)) for part in central.layout.weights]
        central = dataclasses.replace(central, layout=central.layout._replace(weights=ones))
    if central.layout.in_rows:
        # These columns describe the file's components, which are in another order.
        central = dataclasses.replace(central, layout=central.layout._replace(label_columns=()))
    length = modes[0].shape[0]
    order = None if rows.order is None else rows.order[:length]
    labels = rows.labels and rows.labels[:length]
    return Aligned(
        central, [taken(mode.T, sources).T for mode in modes], sources, names, order, labels
    )


def _plans_of_pair(result: Pairing) -> list[_Plan]:
    a, b = result.inputs
    sources = result.match.apply(np.arange(1, b.count + 1), flip=False) - 1
    if len(b.modes) == 1:
        # The match knows the signs of a matrix already.
        signs = [result.match.apply(np.ones(b.count))]
    else:
        options = matching_options(result.request)
        aligned = align(a.modes, b.modes, scale=False, method=result.request.method, **options)
        signs = _signs_between(b, sources, aligned)
    places = np.arange(len(sources))
    unchanged = _Plan(np.where(places < a.count, places, -1), [np.ones(len(places))] * len(a.modes))
    return [unchanged, _Plan(sources, signs)]


def _plans_of_consensus(result: Agreement) -> list[_Plan]:
    plans, found = [], result.consensus
    for run, sources, aligned in zip(result.inputs, found.partners, found.aligned, strict=True):
        modes = aligned if isinstance(aligned, list) else [aligned]
        plans.append(_Plan(sources, _signs_between(run, sources, modes)))
    return plans


def _signs_between(run: Factors, sources: Indices, aligned_modes: list[Any]) -> list[Array]:
    """Find the signs that the library gave to each column, so that its other rows get them too."""
    signs = []
    for mode, aligned in zip(run.modes, aligned_modes, strict=True):
        before = taken(mode.T, sources).T
        if is_sparse(before):
            # One non-zero of each column shows its sign, so the matrices need not be made dense.
            rows = np.asarray((before != 0).argmax(0)).ravel()
            before, aligned = _one_per_column(before, rows), _one_per_column(aligned, rows)
        units = [
            unit_columns(widened(matrix))[0] for matrix in (before, aligned[:, : len(sources)])
        ]
        signs.append(phases((units[0].conj() * units[1]).sum(0)))
    return signs


def _one_per_column(matrix: Any, rows: Indices) -> Array:
    """Return as one row the entry that each of the first columns has in its one of the `rows`."""
    indexable = matrix.tocsc() if is_sparse(matrix) else matrix
    return np.asarray(indexable[rows, np.arange(len(rows))]).reshape(1, -1)


def _with_left_out(plans: list[_Plan], files: list[Factors]) -> list[_Plan]:
    """Give a last place to each component that is not zero, but was dead in the comparison."""
    left_out = []
    for plan, file in zip(plans, files, strict=True):
        absent = np.setdiff1d(np.arange(file.count), plan.sources)
        left_out.append([at for at in absent if all(abs(m[:, [at]]).sum() for m in file.modes)])
    count, start, extended = sum(map(len, left_out)), 0, []
    for plan, components in zip(plans, left_out, strict=True):
        more = np.full(count, -1)
        more[start : start + len(components)] = components
        start += len(components)
        signs = [np.append(of_mode, np.ones(count)) for of_mode in plan.signs]
        extended.append(_Plan(np.append(plan.sources, more), signs))
    return extended


def _rearranged(file: Factors, plan: _Plan, rows: Rows, common_names: list[str]) -> Aligned:
    modes, layout = list(file.modes), file.layout
    if layout.last_mode is not None:
        # The weights are written without their signs, which stay in the last mode.
        signs = np.prod([phases(part.values) for part in layout.weights], 0)
        modes[-1] = layout.last_mode * signs
    if rows.order is not None:
        modes[0] = taken(modes[0], rows.order)
    modes = [
        _signed(taken(mode.T, plan.sources).T, signs)
        for mode, signs in zip(modes, plan.signs, strict=True)
    ]
    names = None
    if file.names:
        faced = common_names + [""] * len(plan.sources)
        names = [
            file.names[at] if at >= 0 else faced[place] for place, at in enumerate(plan.sources)
        ]
    return Aligned(file, modes, plan.sources, names, rows.order, rows.labels)


def _signed(matrix: Any, signs: Array) -> Any:
    """Multiply the columns by their signs, keeping the matrix's type wherever that holds them."""
    if (signs == 1).all():
        return matrix
    narrowest = np.complex64 if signs.dtype.kind == "c" else np.int8
    signs = signs.astype(np.result_type(matrix.dtype, narrowest))
    # Adding zero turns -0 into 0.
    return matrix.multiply(signs[None]) if is_sparse(matrix) else matrix * signs + 0

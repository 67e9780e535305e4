"""scikit-learn's estimators, and those of other libraries that follow its conventions."""

from typing import Any

from ._common import NO_LABELS, Axis, Unwrapped, is_instance

# Where an estimator may keep its components as rows, in order of preference.
_COMPONENTS_IN_ROWS = ("components_", "cluster_centers_", "centroids_")
# An estimator with one of these, such as DBSCAN, keeps training samples in its `components_`.
_SAMPLE_INDICES = ("core_sample_indices_", "component_indices_")


def estimator_components(value: Any, name: str) -> Unwrapped | None:
    """Return an estimator's components as columns, or None if `value` is no estimator."""
    if not _is_estimator(value):
        return None
    estimator, feature_names = _final_step(value, name)
    matrix = _components(estimator, name)
    return Unwrapped(matrix, [_feature_axis(feature_names, matrix.shape[0]), NO_LABELS])


def estimator_unmixing(value: Any, name: str) -> Unwrapped | None:
    """Return an ICA's unmixing matrix, or None if `value` is no estimator."""
    if not _is_estimator(value):
        return None
    estimator, feature_names = _final_step(value, name)
    if not hasattr(estimator, "mixing_"):
        raise TypeError(
            f"{name} is a {type(estimator).__name__}, which is no ICA and has no unmixing matrix: "
            "pass it as B"
        )
    matrix = estimator.components_
    return Unwrapped(matrix, [NO_LABELS, _feature_axis(feature_names, matrix.shape[1])])


def _is_estimator(value: Any) -> bool:
    return is_instance(value, "sklearn.base", "BaseEstimator")


def _final_step(estimator: Any, name: str, feature_names: Any = None) -> tuple[Any, Any]:
    """Return the fitted estimator inside any pipelines and searches, and its features' names."""
    if is_instance(estimator, "sklearn.pipeline", "Pipeline"):
        steps = [step for _, step in estimator.steps if _is_estimator(step)]
        if not steps:
            raise TypeError(f"{name} is a Pipeline with no estimator in it")
        # A step that hands on a bare array hides the names from the next one.
        for step in steps[:-1]:
            feature_names = getattr(step, "feature_names_in_", feature_names)
            if feature_names is not None and hasattr(step, "get_feature_names_out"):
                feature_names = step.get_feature_names_out(feature_names)
            else:
                feature_names = None
        return _final_step(steps[-1], name, feature_names)
    if hasattr(estimator, "best_estimator_"):
        return _final_step(estimator.best_estimator_, name, feature_names)
    # This is how scikit-learn itself tells.
    if not any(key.endswith("_") and not key.startswith("__") for key in vars(estimator)):
        raise TypeError(f"{name} is a {type(estimator).__name__} with no components_: fit it first")
    return estimator, getattr(estimator, "feature_names_in_", feature_names)


def _components(estimator: Any, name: str) -> Any:
    kind = type(estimator).__name__
    if any(hasattr(estimator, attribute) for attribute in _SAMPLE_INDICES):
        raise TypeError(
            f"{name} is a {kind}, whose components_ are samples of its data and no components: "
            "pass an array with one column for each component, such as each cluster's mean"
        )
    if hasattr(estimator, "mixing_"):
        # An ICA's `components_` are the filters that undo the mixing.
        return estimator.mixing_
    for attribute in _COMPONENTS_IN_ROWS:
        if hasattr(estimator, attribute):
            return getattr(estimator, attribute).T
    # Classifiers have `means_` too, but those are the classes', which nothing has to match.
    if is_instance(estimator, "sklearn.mixture", "GaussianMixture", "BayesianGaussianMixture"):
        return estimator.means_.T
    raise TypeError(
        f"{name} is a {kind}, which has no components or centres: pass the step or the array that "
        "has them, with components as columns"
    )


def _feature_axis(names: Any, length: int) -> Axis:
    # An estimator may have its components in another space than that of its features.
    return Axis(list(names)) if names is not None and len(names) == length else NO_LABELS

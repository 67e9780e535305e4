"""Families of random sets of components, of the kinds that users have.

Each takes a generator and a count. Two sets from one family share its smoothness, or the sizes of
its rows, but no component.
"""

from collections.abc import Callable
from typing import Any, NamedTuple, TypeAlias

import corrindex_rs as ci
import numpy as np
from numpy.random import Generator
from numpy.typing import NDArray
from scipy.ndimage import gaussian_filter
from scipy.signal import lfilter

Matrix: TypeAlias = NDArray[np.float64]
Family: TypeAlias = Callable[[Generator, int], Matrix]


def gaussian_entries(rng: Generator, count: int) -> Matrix:
    return rng.standard_normal((60, count))


def positive_entries(rng: Generator, count: int) -> Matrix:
    return rng.random((96, count))


def smooth_spectra(rng: Generator, count: int) -> Matrix:
    wavelengths = np.linspace(0, 1, 150)[:, None, None]
    centres, heights = rng.random((2, 3, count))
    widths = rng.uniform(0.02, 0.08, (3, count))
    return (heights * np.exp(-0.5 * ((wavelengths - centres) / widths) ** 2)).sum(1)


def autoregressive_series(rng: Generator, count: int) -> Matrix:
    return lfilter([1], [1, -0.95], rng.standard_normal((200, count)), axis=0)


def topics(rng: Generator, count: int) -> Matrix:
    frequencies = 1 / np.arange(1, 301)
    return rng.dirichlet(100 * frequencies / frequencies.sum(), count).T


def signatures(rng: Generator, count: int) -> Matrix:
    shared_profile = np.random.default_rng(0).lognormal(size=(96, 1))
    return shared_profile * rng.gamma(1, size=(96, count))


def smooth_images(rng: Generator, count: int) -> Matrix:
    return gaussian_filter(rng.standard_normal((16, 16, count)), (2, 2, 0)).reshape(-1, count)


def sparse_codes(rng: Generator, count: int) -> Matrix:
    rates = np.linspace(0.02, 0.3, 200)[:, None]
    return rng.exponential(size=(200, count)) * (rng.random((200, count)) < rates)


def orthonormal_columns(rng: Generator, count: int) -> Matrix:
    return np.linalg.qr(rng.standard_normal((2 * count, count)))[0]


def random_walks(rng: Generator, count: int) -> Matrix:
    return rng.standard_normal((200, count)).cumsum(0)


def orthonormal_walks(rng: Generator, count: int) -> Matrix:
    return np.linalg.qr(random_walks(rng, count))[0]


FAMILIES: list[Family] = [
    gaussian_entries,
    positive_entries,
    smooth_spectra,
    autoregressive_series,
    topics,
    signatures,
    smooth_images,
    sparse_codes,
    orthonormal_columns,
    random_walks,
    orthonormal_walks,
]


class ErrorRates(NamedTuple):
    """The shares of trials in which `chance` gave a p-value of at most 0.05."""

    # To the match of two unrelated sets, and to any of its pairs.
    false_matches: float
    false_pairs: float
    # To the match of a set with itself plus 0.3 of an unrelated one.
    power: float


def error_rates(family: Family, count: int, trials: int, **options: Any) -> ErrorRates:
    """Test seeded sets of `count` components, with these `options` of `chance`."""
    rng, p_values = np.random.default_rng(0), []
    for seed in range(trials):
        a, b = family(rng, count), family(rng, count)
        unrelated = ci.chance(a, b, seed=seed, **options)
        noisy_copy = ci.chance(a, a + 0.3 * b, seed=seed, **options)
        p_values.append([unrelated.p_value, unrelated.pair_p_values.min(), noisy_copy.p_value])
    return ErrorRates(*np.mean(np.array(p_values) <= 0.05, 0))

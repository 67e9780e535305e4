"""Check an installed package against NumPy, on every back end that this CPU has."""

import os
import subprocess
import sys
import sysconfig

import corrindex_rs as ci
import numpy as np
from corrindex_rs._corrindex_rs import available_backends, selected_backend
from numpy.testing import assert_allclose, assert_array_equal


def check(rows: int, columns: int, dtype: str) -> None:
    """Compare a matrix with a shuffled, noisy copy."""
    rng = np.random.default_rng(0)
    real, imaginary, noise = rng.standard_normal((3, rows, columns))
    a = (real + 1j * imaginary if "complex" in dtype else real).astype(dtype)
    order = rng.permutation(columns)
    b = (0.2 * noise - a)[:, order].astype(dtype)

    left, right = (side / np.linalg.norm(side.astype(complex), axis=0) for side in (a, b))
    similarity = abs(left.conj().T @ right)
    index = 1 - np.mean([similarity.max(0), similarity.max(1)])
    assert_allclose(ci.corr_index(a, b), index, rtol=0, atol=1e-12)
    assert_array_equal(ci.nearest(a, b).b_to_a, order)
    assert_array_equal(ci.match(a, b).b, order.argsort())


if "CORRINDEX_SIMD" in os.environ:
    for dtype in ("float32", "float64", "complex128"):
        # The small one is multiplied as it is; the large one is screened, on several threads.
        check(20, 5, dtype)
        check(128, 1500, dtype)
    print(f"{selected_backend()}: agrees with NumPy")
else:
    ci.show_config()
    if sysconfig.get_config_var("Py_GIL_DISABLED"):
        assert not sys._is_gil_enabled(), "importing the package has turned the GIL on"
    for backend in available_backends():
        environment = os.environ | {"CORRINDEX_SIMD": backend}
        subprocess.run([sys.executable, __file__], env=environment, check=True)

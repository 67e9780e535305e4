"""Draw how well NMF recovers five spectra when asked for six. The argument names the picture."""

import sys
import tempfile
from pathlib import Path

import numpy as np
import pandas as pd
from corrindex_rs import plot
from matplotlib.figure import Figure
from sklearn.decomposition import NMF

rng = np.random.default_rng(0)
wavelengths = np.arange(400, 700, 2)
centres, widths = rng.uniform(420, 680, (2, 1, 5)), rng.uniform(8, 25, (2, 1, 5))
peaks = np.exp(-(((wavelengths[:, None] - centres) / widths) ** 2))
spectra = pd.DataFrame(peaks[0] + 0.5 * peaks[1], wavelengths, [f"dye {n}" for n in "abcde"])
mixtures = abs(spectra.to_numpy() @ rng.exponential(size=(5, 60)) + rng.normal(0, 0.15, (150, 60)))
runs = [
    NMF(6, init="random", random_state=seed, max_iter=2000, tol=1e-3).fit_transform(mixtures)
    for seed in range(8)
]

figure = Figure((12.5, 3.6), layout="constrained")
left, middle, right = figure.subplots(1, 3, gridspec_kw={"wspace": 0.08})
plot.similarity(spectra, runs[0], ax=left)
plot.components(spectra, runs[0], ax=middle).set_xlabel("wavelength (nm)")
plot.stability(runs, ax=right)

path = sys.argv[1] if len(sys.argv) > 1 else Path(tempfile.mkdtemp(), "plots.png")
figure.savefig(path, dpi=130)
print(f"{left.get_title()}; the picture is in {path}")

"""
Explain a signature as a mix
============================

A signature that matches no known one may be a mix of several. SciPy's ``nnls`` gives the shares,
and `match` says how well they explain it.
"""

import corrindex_rs as ci
import matplotlib.pyplot as plt
import numpy as np
import pandas as pd
from scipy.optimize import nnls

# Made-up data, in the shape of mutational signatures. Each sums to one.
rng = np.random.default_rng(0)
catalogue = pd.DataFrame(rng.dirichlet([0.3] * 96, 30).T).add_prefix("known ")
planted = 0.6 * catalogue["known 4"] + 0.4 * catalogue["known 17"]
found = pd.Series(rng.multinomial(20_000, planted) / 20_000)

print(f"similarity to the closest known one: {ci.nearest(found, catalogue).a_similarity[0]:.2f}")

# SciPy goes by position, so the channels are put in the catalogue's order.
shares = pd.Series(nnls(catalogue, found[catalogue.index])[0], catalogue.columns)
shares = shares[shares > 0.05]
mix = catalogue[shares.index] @ shares
print(" + ".join(f"{share:.1f} of {name}" for name, share in shares.items()))
print(f"similarity to that mix: {ci.match(found, mix).score:.2f}")

ci.plot.components(found.rename("found"), mix.rename("mix")).set_xlabel("channel")
plt.show()

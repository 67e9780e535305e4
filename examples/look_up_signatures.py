"""
Look up signatures in a catalogue
=================================

`neighbors` lists each signature's closest entries, and ``join="inner"`` keeps the channels that
both tables have. `chance` says which pairs are better than chance, if most of the signatures are in
the catalogue and :doc:`there are enough of them </chance>`.
"""

import corrindex_rs as ci
import matplotlib.pyplot as plt
import numpy as np
import pandas as pd

# Made-up data, in the shape of mutational signatures.
rng = np.random.default_rng(0)
channels = pd.Index([f"channel {at}" for at in range(96)], name="channel")
catalogue = pd.DataFrame(rng.random((96, 60)) ** 2, channels).add_prefix("known ")
found = catalogue.iloc[:, 3::6].set_axis([f"S{at}" for at in range(1, 11)], axis=1)
found = (found + 0.3 * rng.random((96, 10))).assign(S11=rng.random(96) ** 2)
# This study has not measured every channel, and lists them in an order of its own.
found = found.sample(90, random_state=0)

print(ci.neighbors(found, catalogue, k=2, join="inner").to_frame().round(2), end="\n\n")
tested = ci.chance(found, catalogue, join="inner")
pairs = tested.match.to_frame().assign(p_value=tested.pair_p_values)
print(pairs.round(2))
print("better than chance:", ", ".join(pairs.b[pairs.p_value <= 0.05]))

ci.plot.similarity(found, catalogue, match=tested.match)
plt.show()

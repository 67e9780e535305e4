import subprocess
import sys
from pathlib import Path

import pytest

PLANTED_SIGNATURES = ", ".join(f"known {number}" for number in range(3, 60, 6))
CONCLUSIONS = {
    "choose_cp_rank": "both checks trust is 2",
    "choose_nmf_rank": "above 0.9 is 6.",
    "bootstrap_loadings": "every estimate is in its interval: True",
    "follow_pca": "from PC1 to PC2\nit keeps its pattern and its sign: True",
    "match_clusterings": "points with the same label: 89%",
    "merge_deep_networks": "as accurate: True\nthe merged network works: True",
    "mix_signatures": "0.6 of known 4 + 0.4 of known 17\nsimilarity to that mix: 1.00",
    "consensus_nmf": "error of the consensus: 0.3",
    "look_up_signatures": f"better than chance: {PLANTED_SIGNATURES}\n",
    "merge_networks": "unchanged: True",
    "relabel_mixture": "relabelled: [0.5 0.3 0.2]\nspreads within 10% of the planted ones: True",
    "match_activations": "the same pairs: True",
    "match_dictionaries": "shared atoms: 50%",
    "plot_spectra": "Score 0.8",
    "score_ica": "mean correlation coefficient: 0.99",
    "track_points": "followed correctly: 9",
    "train_separator": "separated only by the invariant loss: True",
}


@pytest.mark.parametrize(
    "script",
    sorted((Path(__file__).parent.parent / "examples").glob("*.py")),
    ids=lambda path: path.stem,
)
def test_example_reaches_its_conclusion(script, monkeypatch):
    # With a window, `plt.show()` would wait for it to be closed.
    monkeypatch.setenv("MPLBACKEND", "agg")
    if script.stem == "train_separator":
        pytest.importorskip("torch")
    done = subprocess.run([sys.executable, script], capture_output=True, text=True)
    assert CONCLUSIONS[script.stem] in done.stdout, done.stderr
    assert done.returncode == 0
    assert "components are columns" not in done.stderr

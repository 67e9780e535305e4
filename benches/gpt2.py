"""Real activations: the first MLP layer of GPT-2 and of DistilGPT-2, computed in NumPy."""

from pydoc_data.topics import topics

import numpy as np
from huggingface_hub import hf_hub_download
from safetensors import safe_open
from tokenizers import Tokenizer
from workloads import GPT2, Matrix, Pair

CONTEXT, HEADS = 256, 12


def first_layer_activations(tokens: int) -> Pair:
    """Both models read the start of Python's language reference. Downloads them."""
    tokenizer = Tokenizer.from_file(hf_hub_download(GPT2[0], "tokenizer.json")).compile()
    text = " ".join(" ".join(topics.values()).split())
    ids = np.reshape(tokenizer.encode(text).ids[:tokens], (-1, CONTEXT))
    return tuple(_activations(repo, ids) for repo in GPT2)


def _activations(repo: str, ids: Matrix) -> Matrix:
    with safe_open(hf_hub_download(repo, "model.safetensors"), "np") as file:
        names = {name.removeprefix("transformer."): name for name in file.keys()}  # noqa: SIM118
        layer = {k: file.get_tensor(v) for k, v in names.items() if k.startswith(("w", "h.0."))}

    def linear(x: Matrix, name: str) -> Matrix:
        return x @ layer[f"h.0.{name}.weight"] + layer[f"h.0.{name}.bias"]

    def norm(x: Matrix, name: str) -> Matrix:
        x = (x - x.mean(1, keepdims=True)) / np.sqrt(x.var(1, keepdims=True) + 1e-5)
        return x * layer[f"h.0.{name}.weight"] + layer[f"h.0.{name}.bias"]

    def of_sequence(tokens: Matrix) -> Matrix:
        x = layer["wte.weight"][tokens] + layer["wpe.weight"][:CONTEXT]
        heads = linear(norm(x, "ln_1"), "attn.c_attn").reshape(CONTEXT, 3, HEADS, -1)
        query, key, value = heads.transpose(1, 2, 0, 3)
        scores = query @ key.swapaxes(1, 2) / query.shape[-1] ** 0.5
        scores = np.where(np.tri(CONTEXT, dtype=bool), scores, -np.inf)
        attention = np.exp(scores - scores.max(2, keepdims=True))
        mixed = attention / attention.sum(2, keepdims=True) @ value
        x = x + linear(mixed.swapaxes(0, 1).reshape(CONTEXT, -1), "attn.c_proj")
        x = linear(norm(x, "ln_2"), "mlp.c_fc")
        return x / 2 * (1 + np.tanh((2 / np.pi) ** 0.5 * (x + 0.044715 * x * x * x)))

    return np.concatenate(list(map(of_sequence, ids)))

"""
Train with a permutation-invariant loss
=======================================

Each mixture is a low tone plus a high one, but its two targets come in a random order. A loss that
trusts that order can only learn to give half of the mixture twice. So `match` finds the best order
for each item of a batch, and torch gathers by it, which lets the gradient flow.

This script needs torch, so the manual shows it without running it.
"""

from collections.abc import Callable

import corrindex_rs as ci
import torch
from torch import Tensor

SAMPLES, SOURCES, BATCH, STEPS = 64, 2, 64, 300


def examples() -> tuple[Tensor, Tensor]:
    """Return mixtures (batch, samples), and their sources (batch, samples, sources)."""
    time = torch.linspace(0, 2 * torch.pi, SAMPLES)[:, None]
    cycles = torch.tensor([2.0, 12.0]) + 4 * torch.rand(BATCH, 1, SOURCES)
    tones = torch.sin(cycles * time + 2 * torch.pi * torch.rand(BATCH, 1, SOURCES))
    sources = tones.take_along_dim(torch.rand(BATCH, 1, SOURCES).argsort(), dim=-1)
    return sources.sum(-1), sources


def fixed_order_loss(sources: Tensor, estimates: Tensor) -> Tensor:
    """Return the mean squared error, with each estimate held against the source in its place."""
    return (estimates - sources).square().mean()


def permutation_invariant_loss(sources: Tensor, estimates: Tensor) -> Tensor:
    """Return the mean squared error, with the estimates of each mixture in their best order."""
    # The choice of partners has no gradient. Under this metric, it is the one with the least loss.
    found = ci.match(sources, estimates.detach(), metric="sqeuclidean")
    partners = torch.as_tensor(found.partners, device=estimates.device)
    # Gathering in torch, and not with `found.apply`, lets the gradient reach the separator.
    gathered = estimates.take_along_dim(partners[:, None, :], dim=-1)
    return fixed_order_loss(sources, gathered)


def error_after_training(loss_of: Callable[[Tensor, Tensor], Tensor]) -> float:
    """Train a linear separator, and return its relative squared error on new mixtures."""
    torch.manual_seed(0)
    separator = torch.nn.Sequential(
        torch.nn.Linear(SAMPLES, SAMPLES * SOURCES), torch.nn.Unflatten(-1, (SAMPLES, SOURCES))
    )
    optimiser = torch.optim.Adam(separator.parameters(), lr=0.01)
    for _ in range(STEPS):
        mixtures, sources = examples()
        optimiser.zero_grad()
        loss_of(sources, separator(mixtures)).backward()
        optimiser.step()
    mixtures, sources = examples()
    error = permutation_invariant_loss(sources, separator(mixtures)) / sources.square().mean()
    return error.item()


fixed, invariant = map(error_after_training, (fixed_order_loss, permutation_invariant_loss))
print(f"relative squared error with a fixed order: {fixed:.3f}")
print(f"with the permutation-invariant loss: {invariant:.3f}")
print(f"separated only by the invariant loss: {invariant < 0.02 and fixed > 0.3}")

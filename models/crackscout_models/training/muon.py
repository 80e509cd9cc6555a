"""The Muon optimiser in float32. torch's and timm's work in bfloat16, which is very slow on many processors."""

from collections.abc import Iterable
from typing import Any

import torch
from torch import Tensor

_MOMENTUM, _ITERATIONS, _LEAST_SIDE = 0.95, 5, 4
_QUINTIC = 3.4445, -4.7750, 2.0315  # Jordan et al., 2024


def is_matrix(weights: Tensor) -> bool:
    """Whether a layer mixes enough channels for Muon. Depthwise filters and biases are left to AdamW."""
    return weights.ndim > 1 and min(weights.shape[:2]) >= _LEAST_SIDE


def orthogonalised(matrix: Tensor) -> Tensor:
    """Returns the matrix with all of its singular values near 1, by Newton-Schulz iteration."""
    if len(matrix) > matrix.shape[1]:
        return orthogonalised(matrix.T).T
    (a, b, c), matrix = _QUINTIC, matrix / (matrix.norm() + 1e-7)
    for _ in range(_ITERATIONS):
        gram = matrix @ matrix.T
        matrix = a * matrix + (b * gram + c * gram @ gram) @ matrix
    return matrix


class Muon(torch.optim.Optimizer):
    """Steps along the orthogonalised momentum, scaled so that AdamW's learning rate suits it."""

    def __init__(self, matrices: Iterable[Tensor], weight_decay: float) -> None:
        super().__init__(matrices, {"lr": 0.0, "weight_decay": weight_decay})

    @torch.no_grad()
    def step(self, closure: Any = None) -> Any:
        [group] = self.param_groups
        for weights in group["params"]:
            momentum = self.state[weights].setdefault("momentum", torch.zeros_like(weights))
            ahead = weights.grad.lerp(momentum.lerp_(weights.grad, 1 - _MOMENTUM), _MOMENTUM).flatten(1)
            update = orthogonalised(ahead)
            weights.mul_(1 - group["lr"] * group["weight_decay"])
            weights.sub_(update.reshape(weights.shape), alpha=group["lr"] * 0.2 * max(ahead.shape) ** 0.5)

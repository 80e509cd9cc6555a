"""The optimiser's loop, resumable from its last saved state."""

import io
import math
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import torch
from torch import nn

from crackscout_edge.files import write_atomically
from crackscout_models.network import Network
from crackscout_models.training.losses import batch_losses
from crackscout_models.training.samples import Source

_SAVE_EVERY = 200


@dataclass(frozen=True)
class Schedule:
    steps: int
    learning_rate: float
    batch_size: int = 16
    side: int = 256
    detector_weight: float = 1.0
    weight_decay: float = 0.03
    freeze_statistics: bool = False  # a few frames from one site would skew batch norm for every other site
    seed: int = 0

    def rate_at(self, step: int) -> float:
        warm_up = min(1.0, (step + 1) / (0.04 * self.steps + 3))
        return self.learning_rate * warm_up * (0.01 + 0.99 * (1 + math.cos(math.pi * step / self.steps)) / 2)


def fit(
    network: Network,
    source: Source,
    schedule: Schedule,
    *,
    absorb: bool,
    state_file: Path | None = None,
    on_step: Callable[[int, dict[str, float]], None] = lambda step, losses: None,
) -> None:
    """Train `network` in place."""
    network.to(memory_format=torch.channels_last).train()
    for module in network.modules():
        if schedule.freeze_statistics and isinstance(module, nn.BatchNorm2d):
            module.eval()
    groups = [
        {"params": [p for p in network.parameters() if p.ndim > 1], "weight_decay": schedule.weight_decay},
        {"params": [p for p in network.parameters() if p.ndim <= 1], "weight_decay": 0.0},
    ]
    optimiser = torch.optim.AdamW(groups, betas=(0.9, 0.98), fused=True)
    first_step = 0
    if state_file and state_file.exists():
        state = torch.load(state_file, weights_only=True)
        network.load_state_dict(state["network"])
        optimiser.load_state_dict(state["optimiser"])
        first_step = state["step"]

    for step in range(first_step, schedule.steps):
        # Seeding each step makes a resumed run draw what an unbroken one would.
        rng = np.random.default_rng([schedule.seed, step])
        torch.manual_seed(int(rng.integers(2**31)))
        for group in optimiser.param_groups:
            group["lr"] = schedule.rate_at(step)
        losses = batch_losses(network, [source(rng, schedule.side) for _ in range(schedule.batch_size)], absorb=absorb)
        weighted = [loss * (1 if name == "mask" else schedule.detector_weight) for name, loss in losses.items()]
        optimiser.zero_grad()
        torch.stack(weighted).sum().backward()
        nn.utils.clip_grad_norm_(network.parameters(), 5.0)
        optimiser.step()
        done = step + 1
        if state_file and (done % _SAVE_EVERY == 0 or done == schedule.steps):
            saved = io.BytesIO()
            torch.save({"network": network.state_dict(), "optimiser": optimiser.state_dict(), "step": done}, saved)
            write_atomically(state_file, saved.getvalue())
        on_step(done, {name: loss.item() for name, loss in losses.items()})
    network.eval()

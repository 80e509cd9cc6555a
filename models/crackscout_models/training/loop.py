"""The optimiser's loop, resumable from its last saved state."""

import io
import math
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import TypeAlias

import numpy as np
import torch
from numpy.random import Generator
from torch import Tensor, nn

from crackscout_edge.system.files import write_atomically
from crackscout_models.network import Network
from crackscout_models.training import processes
from crackscout_models.training.echoing import echoed
from crackscout_models.training.losses import batch_losses
from crackscout_models.training.muon import Muon, is_matrix
from crackscout_models.training.samples import Source

# A weighted loss beside the labels', from the network, the step's generator and the share of the schedule done.
Regulariser: TypeAlias = Callable[[Network, Generator, float], Tensor]

_SAVE_EVERY = 50


@dataclass(frozen=True)
class Schedule:
    steps: int
    learning_rate: float
    batch_size: int = 16
    side: int = 256
    detector_weight: float = 1.0
    detector_every: int = 1  # steps; its losses are a quarter of the time of a step
    loss_prediction_weight: float = 1.0  # CRAAC's alpha
    weight_decay: float = 0.03
    freeze_statistics: bool = False  # a few frames from one site would skew batch norm for every other site
    batches_per_step: int = 1  # shared out among the processes, each of which gets at least one
    echoes: int = 1  # times that each drawn sample is used, on average
    muon: bool = False  # for the layers that mix channels, in place of AdamW
    frozen: tuple[str, ...] = ()  # modules that stay as they are; the first layers cost a third of a step
    decay: float = 1.0  # the share of the cosine that it goes down; less leaves the rest to the next stage
    seed: int = 0

    def rate_at(self, step: int) -> float:
        warm_up = min(1.0, (step + 1) / (0.04 * self.steps + 3))
        return (
            self.learning_rate * warm_up * (0.01 + 0.99 * (1 + math.cos(math.pi * self.decay * step / self.steps)) / 2)
        )

    def weight_of(self, loss: str) -> float:
        return {"mask": 1.0, "loss_prediction": self.loss_prediction_weight}.get(loss, self.detector_weight)


def fit(
    network: Network,
    source: Source,
    schedule: Schedule,
    *,
    absorb: bool,
    regularisers: Mapping[str, Regulariser] | None = None,
    state_file: Path | None = None,
    on_step: Callable[[int, dict[str, float]], None] = lambda step, losses: None,
) -> None:
    """Trains `network` in place. Under torchrun every process calls this, and only the first has a `state_file`."""
    network.to(memory_format=torch.channels_last).train()
    for module in network.modules():
        if schedule.freeze_statistics and isinstance(module, nn.BatchNorm2d):
            module.eval()
    for name in schedule.frozen:
        network.get_submodule(name).eval().requires_grad_(False)
    parameters = [parameter for parameter in network.parameters() if parameter.requires_grad]
    optimisers = _optimisers(parameters, schedule)
    batches = max(schedule.batches_per_step, processes.count())
    fresh_per_step = batches * schedule.batch_size / schedule.echoes
    draw = echoed(source, schedule.side, schedule.seed, fresh_per_step, turnable=network.classes.turnable)
    for step in range(_resume(network, optimisers, state_file), schedule.steps):
        for group in (group for optimiser in optimisers.values() for group in optimiser.param_groups):
            group["lr"] = schedule.rate_at(step)
        for parameter in parameters:  # a head that one process's batch left alone still takes part in the sum
            parameter.grad = torch.zeros_like(parameter)
        for batch in range(processes.number(), batches, processes.count()):
            # Seeding each batch makes a resumed or shared-out run draw what an unbroken one would.
            rng = np.random.default_rng([schedule.seed, step, batch])
            torch.manual_seed(int(rng.integers(2**31)))
            samples = [
                draw(rng, step) if schedule.echoes > 1 else source(rng, schedule.side)
                for _ in range(schedule.batch_size)
            ]
            losses = batch_losses(network, samples, absorb=absorb, detector=step % schedule.detector_every == 0)
            losses = {name: loss * schedule.weight_of(name) for name, loss in losses.items()}
            losses |= {name: term(network, rng, step / schedule.steps) for name, term in (regularisers or {}).items()}
            (torch.stack(list(losses.values())).sum() / batches).backward()
        processes.sum_gradients(parameters)
        nn.utils.clip_grad_norm_(parameters, 5.0)
        for optimiser in optimisers.values():
            optimiser.step()
        done = step + 1
        if state_file and (done % _SAVE_EVERY == 0 or done == schedule.steps):
            saved = io.BytesIO()
            states = {name: optimiser.state_dict() for name, optimiser in optimisers.items()}
            torch.save({"network": network.state_dict(), "step": done} | states, saved)
            write_atomically(state_file, saved.getvalue())
        on_step(done, {name: loss.item() for name, loss in losses.items()})
    for name in schedule.frozen:
        network.get_submodule(name).requires_grad_(True)
    network.eval()


def _optimisers(parameters: Sequence[nn.Parameter], schedule: Schedule) -> dict[str, torch.optim.Optimizer]:
    """Returns them by their names in the state file."""
    rest = [p for p in parameters if not (schedule.muon and is_matrix(p))]
    groups = [
        {"params": [p for p in rest if p.ndim > 1], "weight_decay": schedule.weight_decay},
        {"params": [p for p in rest if p.ndim <= 1], "weight_decay": 0.0},
    ]
    muon = {"muon": Muon(filter(is_matrix, parameters), schedule.weight_decay)} if schedule.muon else {}
    return {"optimiser": torch.optim.AdamW(groups, betas=(0.9, 0.98), fused=True), **muon}


def _resume(network: Network, optimisers: Mapping[str, torch.optim.Optimizer], state_file: Path | None) -> int:
    """Loads the saved state, and returns the number of steps already taken."""
    saved = processes.from_first(state_file.read_bytes() if state_file and state_file.exists() else None)
    if saved is None:
        return 0
    state = torch.load(io.BytesIO(saved), map_location="cpu", weights_only=True)
    network.load_state_dict(state["network"])
    for name, optimiser in optimisers.items():
        optimiser.load_state_dict(state[name])
    return int(state["step"])

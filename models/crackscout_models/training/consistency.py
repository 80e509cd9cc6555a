"""CRAAC's consistency loss: the same proposals on a frame and on its mirror must get the same answer."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager

import torch
from numpy.random import Generator
from torch import Tensor, nn

from crackscout_models.network import REGION_CHANNELS, Network, RegionOutput, normalise
from crackscout_models.training.first_stage import Dense, region_inputs
from crackscout_models.training.loop import Regulariser
from crackscout_models.training.losses import stacked
from crackscout_models.training.samples import Source

_FOREGROUND_FROM = 0.15  # a proposal below this on both sides is background, and would drown the rest
_RAMP = 0.3  # of the schedule


def consistency(sources: Sequence[Source], side: int, beta: float, *, absorb: bool) -> Regulariser:
    """Returns the loss term. Each step takes one crop from each of `sources`, and needs no label for it."""

    def term(network: Network, rng: Generator, done: float) -> Tensor:
        with _statistics_frozen(network):
            return beta * min(1.0, done / _RAMP) * loss(network, rng)

    def loss(network: Network, rng: Generator) -> Tensor:
        pixels = normalise(stacked(source(rng, side).image for source in sources))
        *levels, context = network.trunk.descend(torch.cat([pixels, pixels.flip(3)]))
        with torch.no_grad():  # proposals learn from labels only
            own = [level[: len(pixels)] for level in (*levels, context)]
            segment_logits = network.segment(network.trunk.ascend(*own)) if absorb else None
            dense = Dense.of(network, own[-1])
        rois, prior, shape = region_inputs(
            {
                index: dense.propose(index, segment_logits, network.classes, absorb=absorb)
                for index in range(len(pixels))
            }
        )
        mirrored_rois = torch.cat([rois[:, :1] + len(pixels), mirrored(rois[:, 1:], side)], dim=1)
        no_dropout = torch.ones(1, 1, REGION_CHANNELS)
        seen, seen_mirrored = (network.region(context, at, prior, shape, no_dropout) for at in (rois, mirrored_rois))
        return disagreement(seen, seen_mirrored, rois[:, 1:], side)

    return term


@contextmanager
def _statistics_frozen(network: Network) -> Iterator[None]:
    """Freezes batch norm, since two crops and their mirrors would spoil the statistics that inference uses."""
    learning = [module for module in network.modules() if isinstance(module, nn.BatchNorm2d) and module.training]
    for module in learning:
        module.eval()
    yield
    for module in learning:
        module.train()


def mirrored(xyxy: Tensor, width: int) -> Tensor:
    return torch.stack([width - xyxy[:, 2], xyxy[:, 1], width - xyxy[:, 0], xyxy[:, 3]], dim=1)


def disagreement(seen: RegionOutput, seen_mirrored: RegionOutput, proposed: Tensor, width: int) -> Tensor:
    """Returns L_cns: symmetric KL of the classes plus squared error of the boxes, over the foreground proposals."""
    first, second = seen.logits[0].log_softmax(dim=1), seen_mirrored.logits[0].log_softmax(dim=1)
    divergence = ((first.exp() - second.exp()) * (first - second)).sum(dim=1) / 2
    sides = (proposed[:, 2:] - proposed[:, :2]).clamp(min=8).repeat(1, 2)
    box_error = ((seen.xyxy[0] - mirrored(seen_mirrored.xyxy[0], width)) / sides).square().sum(dim=1)
    foreground = torch.minimum(first[:, 0], second[:, 0]).exp() <= 1 - _FOREGROUND_FROM
    return ((divergence + box_error) * foreground).sum() / foreground.sum().clamp(min=1)

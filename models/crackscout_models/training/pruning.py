"""Channel pruning with least-squares reconstruction, which makes a trained trunk faster."""

from collections.abc import Sequence

import scipy.linalg
import torch
from torch import Tensor

from crackscout_edge.geometry.arrays import Image
from crackscout_models.network import BOTTLENECKS, Bottleneck, Network, normalise
from crackscout_models.training.losses import stacked

_POSITIONS = 60_000


@torch.no_grad()
def prune(network: Network, images: Sequence[Image]) -> None:
    """Narrows each bottleneck in place, to the channels from which the others are best predicted on `images`."""
    pixels = normalise(stacked(images))
    for bottleneck in BOTTLENECKS:
        activations = _activations(network.eval(), bottleneck, pixels).double()
        weight = network.trunk.get_parameter(f"{bottleneck.consumer}.weight").double()
        mean, influence = activations.mean(dim=0), weight.transpose(0, 1).flatten(1).norm(dim=1)
        centred = activations - mean
        *_, pivots = scipy.linalg.qr((centred * influence).numpy(), mode="r", pivoting=True)
        kept = torch.as_tensor(pivots[: bottleneck.slim_width]).long().sort().values
        mixing = torch.linalg.lstsq(centred[:, kept], centred, driver="gelsd").solution
        network.trunk.keep_channels(bottleneck, kept)
        network.trunk.get_parameter(f"{bottleneck.consumer}.weight").copy_(
            torch.einsum("ocyx,kc->okyx", weight, mixing)
        )
        # The constant part of what was dropped goes into the batch norm that follows.
        block = network.trunk.get_submodule(bottleneck.consumer.removesuffix(".conv"))
        norm = next(layer for layer in block.modules() if isinstance(layer, torch.nn.BatchNorm2d))
        norm.get_buffer("running_mean").sub_(weight.sum(dim=(2, 3)) @ (mean - mean[kept] @ mixing))


def _activations(network: Network, bottleneck: Bottleneck, pixels: Tensor) -> Tensor:
    """Returns the consumer's input at evenly spread positions, as position x channel."""
    seen: list[Tensor] = []
    consumer = network.trunk.get_submodule(bottleneck.consumer)
    with consumer.register_forward_pre_hook(lambda _, inputs: seen.append(inputs[0])):
        network.trunk.descend(pixels)
    rows = seen[0].permute(0, 2, 3, 1).flatten(0, 2)
    return rows[:: len(rows) // _POSITIONS | 1]

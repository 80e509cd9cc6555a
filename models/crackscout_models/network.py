"""One trunk that runs once, and two heads that hold all the dropout."""

from collections.abc import Mapping
from dataclasses import dataclass

import timm
import torch
from torch import Tensor, nn
from torch.nn import functional
from torchvision.ops import roi_align

from crackscout_edge.inference.classes import Classes
from crackscout_edge.inference.proposals import CONTEXT_STRIDE, SHAPE_FEATURES
from crackscout_edge.inference.regions import CELL

BACKBONE = "mobilenetv4_conv_small.e2400_r224_in1k"
PIXEL_CENTRE, PIXEL_SCALE = 128, 58.0
FINE_CHANNELS, CONTEXT_CHANNELS, REGION_CHANNELS = 32, 64, 96
CELL_DROPOUT, REGION_DROPOUT = 0.1, 0.2
_ROI_GRID = 3


def _conv(inputs: int, outputs: int, kernel: int = 1, *, groups: int = 1, relu: bool = True) -> nn.Sequential:
    convolution = nn.Conv2d(inputs, outputs, kernel, padding=kernel // 2, groups=groups, bias=False)
    return nn.Sequential(convolution, nn.BatchNorm2d(outputs), nn.ReLU(inplace=True) if relu else nn.Identity())


def _double(features: Tensor) -> Tensor:
    return functional.interpolate(features, scale_factor=2.0)


@dataclass(frozen=True)
class Bottleneck:
    """Channels that can be pruned: the trunk's layers that make them, and the one convolution that reads them."""

    producers: tuple[str, ...]
    consumer: str
    slim_width: int


# The dearest layers for what they add. A slim trunk has half of their channels.
BOTTLENECKS = (
    Bottleneck(("stem", "to_stride_4.0"), "to_stride_4.1.0.conv", 16),
    Bottleneck(("to_stride_16.0.pw_exp", "to_stride_16.0.dw_mid"), "to_stride_16.0.pw_proj.conv", 96),
    Bottleneck(("to_stride_16.5.pw_exp",), "to_stride_16.5.pw_proj.conv", 192),
)


class Trunk(nn.Module):
    """MobileNetV4 to stride 16, or to 32 if `deep`, and a thin path back up to stride 4."""

    def __init__(self, *, deep: bool, pretrained: bool) -> None:
        super().__init__()
        backbone = dict(timm.create_model(BACKBONE, pretrained=pretrained).named_modules())
        self.stem = backbone["conv_stem"]
        self.to_stride_4 = nn.Sequential(backbone["bn1"], backbone["blocks.0"])
        self.to_stride_8, self.to_stride_16 = backbone["blocks.1"], backbone["blocks.2"]
        self.to_stride_32 = nn.Sequential(backbone["blocks.3"], _conv(128, 96, relu=False)) if deep else None
        self.context = _conv(96, CONTEXT_CHANNELS, 3)
        self.lateral = _conv(CONTEXT_CHANNELS, 64, relu=False)
        self.middle = nn.Sequential(_conv(64, 64, 3, groups=64), _conv(64, FINE_CHANNELS))
        self.fine = nn.Sequential(
            _conv(FINE_CHANNELS, FINE_CHANNELS, 3, groups=FINE_CHANNELS), _conv(FINE_CHANNELS, FINE_CHANNELS)
        )

    def forward(self, pixels: Tensor) -> tuple[Tensor, Tensor]:
        """Maps normalised pixels to fine features (stride 4) and context features (stride 16)."""
        levels = self.descend(pixels)
        return self.ascend(*levels), levels[-1]

    def descend(self, pixels: Tensor) -> tuple[Tensor, Tensor, Tensor]:
        """Returns the features at strides 4 and 8, and the context features, which are all that the detector needs."""
        stride_4 = self.to_stride_4(self.stem(pixels))
        stride_8 = self.to_stride_8(stride_4)
        stride_16 = self.to_stride_16(stride_8)
        if self.to_stride_32 is not None:
            stride_16 = stride_16 + _double(self.to_stride_32(stride_16))
        return stride_4, stride_8, self.context(stride_16)

    def ascend(self, stride_4: Tensor, stride_8: Tensor, context: Tensor) -> Tensor:
        middle = self.middle(stride_8 + _double(self.lateral(context)))
        fine: Tensor = self.fine(stride_4 + _double(middle))
        return fine

    def keep_channels(self, bottleneck: Bottleneck, kept: Tensor) -> None:
        """Drops all but the `kept` channels of a bottleneck."""
        for layer in (layer for name in bottleneck.producers for layer in self.get_submodule(name).modules()):
            for name, tensor in [*layer.named_parameters(recurse=False), *layer.named_buffers(recurse=False)]:
                if tensor.ndim:
                    setattr(layer, name, nn.Parameter(tensor[kept]) if tensor.requires_grad else tensor[kept])
            if isinstance(layer, nn.Conv2d) and layer.groups > 1:
                layer.groups = len(kept)
        consumer = self.get_submodule(bottleneck.consumer)
        consumer.weight = nn.Parameter(consumer.get_parameter("weight")[:, kept])

    def match_widths(self, weights: Mapping[str, Tensor]) -> None:
        """Narrows the bottlenecks to those of a network's `weights`, so that they can be loaded."""
        for bottleneck in BOTTLENECKS:
            self.keep_channels(bottleneck, torch.arange(weights[f"trunk.{bottleneck.consumer}.weight"].shape[1]))


class DenseHead(nn.Module):
    """For each context cell: class logits, and the log distances to the four sides of a box."""

    def __init__(self, class_count: int, *, deep: bool) -> None:
        super().__init__()
        width = CONTEXT_CHANNELS
        self.tower = nn.Sequential(
            _conv(width, width, 7, groups=width), _conv(width, width), *([_conv(width, width, 3)] if deep else [])
        )
        self.logits, self.sides = nn.Conv2d(width, class_count, 1), nn.Conv2d(width, 4, 1)
        assert self.logits.bias is not None
        nn.init.constant_(self.logits.bias, -4.5)

    def forward(self, context: Tensor) -> tuple[Tensor, Tensor]:
        features = self.tower(context)
        return self.logits(features), self.sides(features)


@dataclass(frozen=True)
class RegionOutput:
    logits: Tensor  # pass x proposal x (background, classes)
    xyxy: Tensor  # pass x proposal x 4
    embedding: Tensor
    predicted_losses: Tensor  # proposal x (box, mask)


class RegionHead(nn.Module):
    """The detector's second stage. It corrects the first stage's verdict, which few labels can teach."""

    def __init__(self, class_count: int) -> None:
        super().__init__()
        self.pooled = nn.Linear(CONTEXT_CHANNELS * _ROI_GRID**2, REGION_CHANNELS)
        self.mix = nn.Linear(REGION_CHANNELS + class_count + SHAPE_FEATURES, REGION_CHANNELS)
        self.logits, self.shift = nn.Linear(REGION_CHANNELS, class_count), nn.Linear(REGION_CHANNELS, 4)
        self.losses = nn.Linear(REGION_CHANNELS, 2)
        for parameter in (*self.logits.parameters(), *self.shift.parameters()):
            nn.init.zeros_(parameter)

    def forward(self, context: Tensor, rois: Tensor, prior: Tensor, shape: Tensor, dropout: Tensor) -> RegionOutput:
        """Judges `rois`, rows of (image index, xyxy), under `dropout`'s masks: pass x (proposal or 1) x channel."""
        pooled = roi_align(context, rois, _ROI_GRID, 1 / CONTEXT_STRIDE, sampling_ratio=3, aligned=True)
        embedding = self.pooled(pooled.flatten(1)).relu()
        hidden = self.mix(torch.cat([embedding, prior / 4, shape], dim=1)).relu()
        dropped = hidden * dropout
        logits = prior + self.logits(dropped)
        xyxy = rois[:, 1:]
        sides = xyxy[:, 2:] - xyxy[:, :2]
        return RegionOutput(
            logits=torch.cat([torch.zeros_like(logits[..., :1]), logits], dim=-1),
            xyxy=xyxy + 0.1 * self.shift(dropped) * torch.cat([sides, sides], dim=1),
            embedding=embedding,
            predicted_losses=functional.softplus(self.losses(hidden.detach())),
        )


class Network(nn.Module):
    def __init__(self, classes: Classes, *, deep: bool, pretrained: bool = False) -> None:
        super().__init__()
        self.classes, self.deep = classes, deep
        self.trunk = Trunk(deep=deep, pretrained=pretrained)
        self.dense = DenseHead(len(classes.defects), deep=deep)
        self.region = RegionHead(len(classes.defects))
        self.cells = nn.Conv2d(FINE_CHANNELS, len(classes.segments) * CELL * CELL, 1)
        assert self.cells.bias is not None
        nn.init.constant_(self.cells.bias, -4.0)

    def segment(self, fine: Tensor) -> Tensor:
        """Returns full-resolution logits, one map for each segment class."""
        return functional.pixel_shuffle(self.cells(functional.dropout2d(fine, CELL_DROPOUT, self.training)), CELL)


def with_classes(network: Network, classes: Classes) -> Network:
    """Returns the network with room for appended classes. What it says of the old ones does not change."""
    grown = Network(classes, deep=network.deep)
    grown.trunk.match_widths(network.state_dict())
    weights, old_count, new_count = grown.state_dict(), len(network.classes.defects), len(classes.defects)
    for name, old in network.state_dict().items():
        if name == "region.mix.weight":  # the class priors lie in the middle of its inputs
            before, after = old.tensor_split([REGION_CHANNELS + old_count], dim=1)
            old = torch.cat([before, old.new_zeros(len(old), new_count - old_count), after], dim=1)
        elif old.shape != weights[name].shape and name.endswith("weight"):  # a new class starts at its bias
            weights[name].zero_()
        weights[name][tuple(map(slice, old.shape))] = old
    return grown.eval()


def normalise(images: Tensor) -> Tensor:
    """Converts a batch of uint8 height x width x RGB images to what the trunk takes."""
    return (images.permute(0, 3, 1, 2).float() - PIXEL_CENTRE) / PIXEL_SCALE

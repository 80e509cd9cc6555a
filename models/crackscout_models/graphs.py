"""The network as the three ONNX graphs that devices run, in float."""

import copy
import io
import math
import warnings

import onnx
import torch
from torch import Tensor, nn

from crackscout_edge.inference.proposals import SHAPE_FEATURES
from crackscout_edge.inference.regions import CELL
from crackscout_models.network import CONTEXT_CHANNELS, FINE_CHANNELS, PIXEL_SCALE, REGION_CHANNELS, Network

SURELY_BACKGROUND = 0.01
TILE_OUTPUTS = ["fine", "excess", "context", "dense_logits", "dense_sides"]
_OPSET, _IR_VERSION = 17, 9  # what the ONNX Runtime of JetPack 6 loads


class _Tile(nn.Module):
    """Takes RGBA minus the pixel centre. The scale is folded into the first layer, and alpha has no weight."""

    def __init__(self, network: Network) -> None:
        super().__init__()
        self.trunk, self.dense, self.excess = map(copy.deepcopy, (network.trunk, network.dense, network.cells))
        stem = self.trunk.get_parameter("stem.weight")
        stem.data = torch.cat([stem / PIXEL_SCALE, torch.zeros_like(stem[:, :1])], dim=1)
        self.excess.get_parameter("bias").data -= math.log(SURELY_BACKGROUND / (1 - SURELY_BACKGROUND))

    def forward(self, centred: Tensor) -> tuple[Tensor, ...]:
        fine, context = self.trunk(centred)
        return fine, self.excess(fine).relu(), context, *self.dense(context)


class _Cells(nn.Module):
    """The mean of the segmenter's passes. Each pass's channel dropout is folded into a copy of the weights."""

    def __init__(self, network: Network) -> None:
        super().__init__()
        self.cells, self.class_count = network.cells, len(network.classes.segments)

    def forward(self, fine: Tensor, dropout: Tensor) -> Tensor:
        weights = dropout[:, :, None] * self.cells.weight[:, :, 0, 0].T
        logits: Tensor = fine @ weights + self.cells.get_parameter("bias")
        return logits.sigmoid().mean(dim=0).reshape(-1, self.class_count, CELL * CELL)


class _Region(nn.Module):
    def __init__(self, network: Network) -> None:
        super().__init__()
        self.head = network.region

    def forward(
        self, context: Tensor, xyxy: Tensor, prior: Tensor, shape: Tensor, dropout: Tensor
    ) -> tuple[Tensor, ...]:
        output = self.head(context, torch.cat([xyxy[:, :1] * 0, xyxy], dim=1), prior, shape, dropout)
        return output.logits.softmax(dim=-1), output.xyxy, output.embedding, output.predicted_losses


def export_tile(network: Network) -> onnx.ModelProto:
    inputs = {"centred": (torch.zeros(1, 4, 64, 64), {2: "height", 3: "width"})}
    return export_module(_Tile(network), inputs, TILE_OUTPUTS)


def export_cells(network: Network) -> onnx.ModelProto:
    inputs = {
        "fine": (torch.zeros(3, FINE_CHANNELS), {0: "cells"}),
        "dropout": (torch.ones(2, FINE_CHANNELS), {0: "passes"}),
    }
    return export_module(_Cells(network), inputs, ["probability"])


def export_region(network: Network) -> onnx.ModelProto:
    inputs = {
        "context": (torch.zeros(1, CONTEXT_CHANNELS, 4, 4), {2: "rows", 3: "columns"}),
        "xyxy": (torch.zeros(3, 4), {0: "proposals"}),
        "prior": (torch.zeros(3, len(network.classes.defects)), {0: "proposals"}),
        "shape": (torch.zeros(3, SHAPE_FEATURES), {0: "proposals"}),
        "dropout": (torch.ones(2, 1, REGION_CHANNELS), {0: "passes"}),
    }
    return export_module(_Region(network), inputs, ["probability", "refined_xyxy", "embedding", "losses"])


def export_module(
    module: nn.Module, inputs: dict[str, tuple[Tensor, dict[int, str]]], outputs: list[str]
) -> onnx.ModelProto:
    saved = io.BytesIO()
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")  # the tracing exporter is deprecated, but only it writes opset 17 directly
        torch.onnx.export(
            module.eval(),
            tuple(example for example, _ in inputs.values()),
            saved,  # type: ignore[arg-type]
            dynamo=False,
            opset_version=_OPSET,
            input_names=list(inputs),
            output_names=outputs,
            dynamic_axes={name: axes for name, (_, axes) in inputs.items()},
        )
    return pinned(onnx.load_from_string(saved.getvalue()))


def pinned(graph: onnx.ModelProto) -> onnx.ModelProto:
    graph.ir_version = _IR_VERSION
    used = {node.domain for node in graph.graph.node}
    kept = [entry for entry in graph.opset_import if entry.domain in used]
    del graph.opset_import[:]
    graph.opset_import.extend(kept)
    return graph

"""The tile graph in INT8 and in float, both taking raw RGBA bytes.

Fine features and excess leave in the layout and type that they are computed in. Converting all of them would
cost more than the dropout passes on the few cells that need any.
"""

import copy
import io
import logging
import tempfile
from collections.abc import Iterator, Sequence
from contextlib import redirect_stdout
from pathlib import Path

import numpy as np
import onnx
from onnx import TensorProto, helper, numpy_helper
from onnxruntime.quantization import CalibrationMethod, QuantFormat, QuantType, quant_pre_process, quantize_static

from crackscout_edge.geometry.arrays import Floats, Image
from crackscout_edge.inference.tiles import plan_tiles
from crackscout_models.graphs import pinned
from crackscout_models.network import PIXEL_CENTRE

_CHANNELS_FIRST, _CHANNELS_LAST = [0, 3, 1, 2], [0, 2, 3, 1]
_SPARSE_OUTPUTS = ("fine", "excess")
_CALIBRATION_TILE_PX = 512
_HISTOGRAM_IMAGES = 32  # all their activations are held at once

# The quantiser gives advice for QDQ graphs on the root logger.
logging.getLogger().addFilter(lambda record: "onnxruntime" not in record.pathname)


class _Feed:
    def __init__(self, images: Sequence[Image]) -> None:
        self._inputs: Iterator[dict[str, Floats]] = ({"centred": self._centred(image)} for image in images)

    @staticmethod
    def _centred(image: Image) -> Floats:
        tile = plan_tiles(image.shape[1], image.shape[0], _CALIBRATION_TILE_PX, 0)[0].cut(image)
        return tile.transpose(2, 0, 1)[None].astype(np.float32) - PIXEL_CENTRE

    def get_next(self) -> dict[str, Floats] | None:
        return next(self._inputs, None)


def float_tile(tile: onnx.ModelProto) -> onnx.ModelProto:
    model = copy.deepcopy(tile)
    graph = model.graph
    graph.initializer.append(numpy_helper.from_array(np.array(PIXEL_CENTRE, np.float32), "pixel_centre"))
    entry = [
        helper.make_node("Cast", ["pixels"], ["pixels_float"], to=TensorProto.FLOAT),
        helper.make_node("Sub", ["pixels_float", "pixel_centre"], ["pixels_centred"]),
        helper.make_node("Transpose", ["pixels_centred"], ["centred"], perm=_CHANNELS_FIRST),
    ]
    return _rewire(model, entry, list(graph.node), {name: name for name in _SPARSE_OUTPUTS}, TensorProto.FLOAT)


def int8_tile(
    tile: onnx.ModelProto, calibration_images: Sequence[Image], clip_percentile: float | None
) -> tuple[onnx.ModelProto, float]:
    """Returns the quantised graph, and the scale of its fine features."""
    model = _quantise(tile, calibration_images, clip_percentile)
    nodes = list(model.graph.node)
    first = next(node for node in nodes if node.op_type == "QuantizeLinear" and node.input[0] == "centred")
    last = {name: next(node for node in nodes if name in node.output) for name in _SPARSE_OUTPUTS}
    scales = {tensor.name: tensor for tensor in model.graph.initializer}
    fine_scale = float(numpy_helper.to_array(scales[last["fine"].input[1]]))
    entry = [helper.make_node("Transpose", ["pixels"], [first.output[0]], perm=_CHANNELS_FIRST)]
    body = [
        part
        for node in nodes
        if node not in (first, *last.values())
        for part in (_doubling_by_copies(node) if node.op_type == "Resize" else [node])
    ]
    return _rewire(
        model, entry, body, {name: node.input[0] for name, node in last.items()}, TensorProto.UINT8
    ), fine_scale


def _doubling_by_copies(resize: onnx.NodeProto) -> list[onnx.NodeProto]:
    """Returns nodes that double a map's sides by copying whole pixels and rows. Resize copies byte by byte."""
    source, result = resize.input[0], resize.output[0]
    last, wide, factors, tall, shape, own, doubled = (f"{result}_{step}" for step in range(7))
    return [
        helper.make_node("Transpose", [source], [last], perm=_CHANNELS_LAST),
        helper.make_node("Concat", [last, last], [wide], axis=3),
        helper.make_node("Concat", [wide, wide], [tall], axis=2),
        helper.make_node("Shape", [last], [own]),
        helper.make_node("Constant", [], [factors], value_ints=[1, 2, 2, 1]),
        helper.make_node("Mul", [own, factors], [shape]),
        helper.make_node("Reshape", [tall, shape], [doubled]),
        helper.make_node("Transpose", [doubled], [result], perm=_CHANNELS_FIRST),
    ]


def _quantise(tile: onnx.ModelProto, images: Sequence[Image], clip_percentile: float | None) -> onnx.ModelProto:
    with tempfile.TemporaryDirectory() as folder, redirect_stdout(io.StringIO()):
        prepared, quantised = Path(folder, "prepared.onnx"), Path(folder, "quantised.onnx")
        quant_pre_process(copy.deepcopy(tile), prepared, skip_symbolic_shape=True)
        quantize_static(
            prepared,
            quantised,
            _Feed(images[:_HISTOGRAM_IMAGES] if clip_percentile else images),
            calibrate_method=CalibrationMethod.Percentile if clip_percentile else CalibrationMethod.MinMax,
            quant_format=QuantFormat.QOperator,
            activation_type=QuantType.QUInt8,
            weight_type=QuantType.QInt8,
            per_channel=True,
            reduce_range=True,  # with 8-bit weights, sums overflow on x86 processors that lack VNNI
            extra_options={
                "CalibPercentile": clip_percentile or 100,
                "TensorQuantOverrides": {
                    "centred": [{"scale": np.array(1, np.float32), "zero_point": np.array(PIXEL_CENTRE, np.uint8)}]
                },
            },
        )
        return onnx.load(quantised)


def _rewire(
    model: onnx.ModelProto, entry: list[onnx.NodeProto], body: list[onnx.NodeProto], sparse: dict[str, str], kind: int
) -> onnx.ModelProto:
    graph = model.graph
    exits = [
        helper.make_node("Transpose", [source], [f"{name}_by_cell"], perm=_CHANNELS_LAST)
        for name, source in sparse.items()
    ]
    outputs = [helper.make_tensor_value_info(node.output[0], kind, [1, None, None, None]) for node in exits]
    outputs += [output for output in graph.output if output.name not in sparse]
    pixels = helper.make_tensor_value_info("pixels", TensorProto.UINT8, [1, "height", "width", 4])
    nodes = [*entry, *body, *exits]
    used = {name for node in nodes for name in node.input}
    rewired = helper.make_graph(
        nodes, "tile", [pixels], outputs, [item for item in graph.initializer if item.name in used]
    )
    return pinned(helper.make_model(rewired, opset_imports=model.opset_import))

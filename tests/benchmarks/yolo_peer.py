"""Export the peers' graphs into a folder. It needs a scratch environment: see docs/internals/benchmarks.md."""

import os
import sys
from pathlib import Path

os.environ |= {"ORT_DISABLE_TELEMETRY": "1", "YOLO_OFFLINE": "true", "YOLO_AUTOINSTALL": "false"}


def export(name, folder):
    import numpy as np
    import torch
    from onnxruntime import quantization
    from ultralytics import YOLO

    model = YOLO(f"{name}.yaml")  # weights do not change the time, so none are fetched
    for module in model.model.modules():
        if isinstance(module, torch.nn.BatchNorm2d):  # untrained, they share one bias, which blocks INT8 fusion
            for values in (module.weight, module.bias, module.running_mean, module.running_var):
                values.data.uniform_(0.5, 1.5)
    exported = Path(model.export(format="onnx", imgsz=640, opset=17, simplify=False)).replace(
        folder / f"{name}.float.onnx"
    )
    quantization.quant_pre_process(exported, folder / "prepared", skip_symbolic_shape=True)

    class Feed:
        def __init__(self):
            self.tiles = iter(
                {"images": tile} for tile in np.random.default_rng(0).random((2, 1, 3, 640, 640), np.float32)
            )

        def get_next(self):
            return next(self.tiles, None)

    for kind in (quantization.QuantFormat.QDQ, quantization.QuantFormat.QOperator):
        quantization.quantize_static(
            folder / "prepared",
            folder / f"{name}.int8-{kind.name.lower()}.onnx",
            Feed(),
            quant_format=kind,
            activation_type=quantization.QuantType.QUInt8,
            weight_type=quantization.QuantType.QInt8,
        )


if __name__ == "__main__":
    out = Path(sys.argv[1]).resolve()
    out.mkdir(parents=True, exist_ok=True)
    os.chdir(out)
    for peer in ("yolo11n-seg", "yolo26n-seg"):
        export(peer, out)

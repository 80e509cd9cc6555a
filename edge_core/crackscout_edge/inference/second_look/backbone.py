"""The frozen backbone, DINOv2-small in INT8. It is part of the package, and never of a bundle."""

from functools import cache
from pathlib import Path

import cv2
import onnxruntime

from crackscout_edge.geometry.arrays import Floats, Image
from crackscout_edge.inference.runtime import open_session

BACKBONE_PATH = Path(__file__).with_name("backbone.onnx")
PATCH_PX = 14


@cache
def _session() -> onnxruntime.InferenceSession:
    return open_session(BACKBONE_PATH.read_bytes())


def patch_features(image: Image, rows: int, columns: int) -> Floats:
    """Returns row x column x feature, for the image resized to that many patches.

    It takes one image at a time: activations are quantised by their range, so a batch would affect its members.
    """
    size = columns * PATCH_PX, rows * PATCH_PX
    view = cv2.resize(image, size, interpolation=cv2.INTER_AREA if image.shape[1] > size[0] else cv2.INTER_CUBIC)
    patches = view.reshape(rows, PATCH_PX, columns, PATCH_PX, 3).swapaxes(1, 2).reshape(rows, columns, -1)
    return _session().run(None, {"patches": patches})[0]

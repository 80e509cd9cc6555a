"""ONNX Runtime sessions, on the best provider that really works."""

import logging
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
import onnxruntime
import platformdirs

from crackscout_edge.inference.bundle import Bundle
from crackscout_edge.inference.manifest import Precision
from crackscout_edge.system.errors import BadContentError

CPU, CUDA, TENSORRT = "CPUExecutionProvider", "CUDAExecutionProvider", "TensorrtExecutionProvider"
_log = logging.getLogger(__name__)


@dataclass(frozen=True)
class TileSession:
    session: onnxruntime.InferenceSession
    provider: str
    precision: Precision


def open_session(graph: bytes, providers: list[Any] | None = None) -> onnxruntime.InferenceSession:
    options = onnxruntime.SessionOptions()
    # Whole tiles run side by side, which scales better than splitting each layer and cannot change a result.
    options.intra_op_num_threads = 1
    options.enable_mem_pattern = False  # it would keep one block of memory for every tile shape seen
    options.log_severity_level = 4
    return onnxruntime.InferenceSession(graph, options, providers=providers or [CPU], enable_fallback=False)


def open_tile_session(bundle: Bundle, precision: Precision | None = None) -> TileSession:
    """TensorRT, CUDA, then the CPU. A provider counts only after it has run an inference."""
    available = onnxruntime.get_available_providers()
    accelerators = [name for name in (TENSORRT, CUDA) if name in available and precision != "int8"]
    for provider in accelerators:
        try:
            return _prove(bundle, provider, "float")
        except Exception as error:  # ONNX Runtime's exceptions share no base class
            _log.warning("%s is installed but does not work: %s", provider, error)
    try:
        return _prove(bundle, CPU, precision or "int8")
    except Exception as error:
        raise BadContentError(f"the bundle's network does not run: {error}") from error


def _prove(bundle: Bundle, provider: str, precision: Precision) -> TileSession:
    options = _tensorrt_options(bundle) if provider == TENSORRT else {}
    session = open_session(bundle.graphs[f"tile.{precision}.onnx"], [(provider, options)])
    session.run(None, {"pixels": np.zeros((1, 64, 64, 4), np.uint8)})
    if session.get_providers()[0] != provider:
        raise RuntimeError("ONNX Runtime fell back to another provider")
    return TileSession(session, provider, precision)


def _tensorrt_options(bundle: Bundle) -> dict[str, Any]:
    design = bundle.manifest.design
    largest = design.tile_px + 2 * design.halo_px
    cache = Path(platformdirs.user_cache_dir("crackscout"), "tensorrt", bundle.id)
    cache.mkdir(parents=True, exist_ok=True)
    return {
        "trt_fp16_enable": True,
        "trt_engine_cache_enable": True,
        "trt_engine_cache_path": str(cache),
        # One profile covers every tile, so no frame size builds a new engine in flight.
        "trt_profile_min_shapes": "pixels:1x32x32x4",
        "trt_profile_opt_shapes": f"pixels:1x{largest}x{largest}x4",
        "trt_profile_max_shapes": f"pixels:1x{largest}x{largest}x4",
    }

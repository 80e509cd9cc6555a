"""ONNX Runtime sessions, on the best provider that really works."""

import json
import logging
import shutil
import subprocess
import sys
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
import onnxruntime
import platformdirs
from filelock import FileLock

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
    """Opens the first of TensorRT, CUDA and the CPU that gets through an inference."""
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
    graph = bundle.graphs[f"tile.{precision}.onnx"]
    if provider != TENSORRT:
        return TileSession(_run_once(graph, provider, {}), provider, precision)
    cache = Path(platformdirs.user_cache_dir("crackscout"), "tensorrt", f"{bundle.id}-{onnxruntime.__version__}")
    options, built = _tensorrt_options(bundle, cache), cache / "built"
    cache.parent.mkdir(parents=True, exist_ok=True)
    with FileLock(f"{cache}.lock"):
        if not built.exists():
            shutil.rmtree(cache, ignore_errors=True)  # a power cut may have left half an engine
            cache.mkdir()
            _run_apart(graph, provider, options)
        built.unlink(missing_ok=True)  # so that an engine which no longer loads is built anew
        session = _run_once(graph, provider, options)
        built.touch()
    return TileSession(session, provider, precision)


def _run_once(graph: bytes, provider: str, options: dict[str, Any]) -> onnxruntime.InferenceSession:
    session = open_session(graph, [(provider, options)])
    session.run(None, {"pixels": np.zeros((1, 64, 64, 4), np.uint8)})
    if session.get_providers()[0] != provider:
        raise RuntimeError("ONNX Runtime fell back to another provider")
    return session


def _run_apart(graph: bytes, provider: str, options: dict[str, Any]) -> None:
    """Fills TensorRT's cache from another process.

    ONNX Runtime holds the GIL while it builds an engine, which takes minutes, and would stop capture here for as long.
    """
    command = [sys.executable, "-m", __name__, provider, json.dumps(options)]
    done = subprocess.run(command, input=graph, capture_output=True, check=False)
    if done.returncode:
        last_line = done.stderr.decode(errors="replace").strip().rpartition("\n")[2]
        raise RuntimeError(f"its engine could not be built: {last_line or f'status {done.returncode}'}")


def _tensorrt_options(bundle: Bundle, cache: Path) -> dict[str, Any]:
    design = bundle.manifest.design
    largest = design.tile_px + 2 * design.halo_px
    return {
        "trt_fp16_enable": True,
        "trt_engine_cache_enable": True,
        "trt_engine_cache_path": str(cache),
        # One profile covers every tile, so no frame size builds a new engine in flight.
        "trt_profile_min_shapes": "pixels:1x32x32x4",
        "trt_profile_opt_shapes": f"pixels:1x{largest}x{largest}x4",
        "trt_profile_max_shapes": f"pixels:1x{largest}x{largest}x4",
    }


if __name__ == "__main__":
    _run_once(sys.stdin.buffer.read(), sys.argv[1], json.loads(sys.argv[2]))

"""Spreading work over a Ray cluster."""

import importlib.util
import logging
import os
import secrets
import sys
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from functools import lru_cache
from pathlib import Path
from typing import Any, TypeVar

import platformdirs

from crackscout_edge.inference.bundle import Bundle
from crackscout_edge.inference.model import Model
from crackscout_edge.pipeline.analysis import Analysis, FrameInput
from crackscout_edge.pipeline.rescore import Analyser, analyse_or_refuse
from crackscout_edge.system.errors import BadContentError, CrackscoutError, LinkError
from crackscout_edge.system.files import write_atomically
from crackscout_edge.system.settings import InferenceSettings

Item = TypeVar("Item")
Result = TypeVar("Result")

_TASKS_PER_CORE = 3  # enough in flight to hide the round trip, and few enough to bound the memory


def map_on(address: str, work: Callable[..., Result], items: Iterable[Item], *shared: object) -> Iterator[Result]:
    """Yields `work(*shared, item)` for each item, in order. `shared` crosses the network once for each host."""
    ray = _connect(address)
    task, references = ray.remote(num_cpus=1)(work), [ray.put(value) for value in shared]
    ahead, running = _TASKS_PER_CORE * ray.cluster_resources().get("CPU", 1), deque[Any]()
    try:
        for item in items:
            running.append(task.remote(*references, item))
            if len(running) >= ahead:
                yield ray.get(running.popleft())
        while running:
            yield ray.get(running.popleft())
    except ray.exceptions.RayTaskError as error:
        raise error.cause from error


def analyser_for(model: Model) -> Analyser | None:
    """Scores stored frames on the cluster that the settings name, if they name one."""
    if not (address := model.settings.ray):
        return None
    return lambda frame_inputs: map_on(address, _examine, frame_inputs, model.bundle.content, model.settings)


def _examine(
    bundle: bytes, settings: InferenceSettings, frame_input: FrameInput | BadContentError
) -> Analysis | BadContentError:
    return analyse_or_refuse(_model(bundle, settings), frame_input)


@lru_cache(maxsize=1)
def _model(bundle: bytes, settings: InferenceSettings) -> Model:
    return Model(Bundle.parse(bundle), settings.model_copy(update={"threads": 1}))


def _connect(address: str) -> Any:
    if not importlib.util.find_spec("ray"):
        raise CrackscoutError(f'Ray is not installed; add it with "{sys.executable}" -m pip install ray')
    os.environ["RAY_USAGE_STATS_ENABLED"] = "0"
    if address == "local":  # Ray runs whatever it is sent, so ours listens on loopback alone and wants a token
        os.environ |= {"RAY_ENABLE_WINDOWS_OR_OSX_CLUSTER": "0", "RAY_AUTH_MODE": "token"}
        os.environ.setdefault("RAY_AUTH_TOKEN", secrets.token_hex(32))
    import ray

    if ray.is_initialized():
        return ray
    try:
        if address == "local":
            with _quiet_home():
                ray.init("local", include_dashboard=False, logging_level=logging.ERROR, log_to_driver=False)
        else:
            ray.init(address, logging_level=logging.ERROR, log_to_driver=False)
    except ConnectionError as error:
        raise LinkError(f"there is no Ray cluster at {address!r}") from error
    return ray


@contextmanager
def _quiet_home() -> Iterator[None]:
    """Gives Ray a home with the file without which it asks cloud metadata services where it runs."""
    home, variable = platformdirs.user_cache_path("crackscout") / "ray", "USERPROFILE" if os.name == "nt" else "HOME"
    write_atomically(home / "ray_bootstrap_config.yaml", b"{}")
    real_home, os.environ[variable] = str(Path.home()), str(home)
    try:
        yield
    finally:
        os.environ[variable] = real_home

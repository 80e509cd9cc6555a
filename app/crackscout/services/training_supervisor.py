"""Starts and watches trainings, each in a process of its own, so that sync goes on."""

from __future__ import annotations

import importlib.util
import logging
import subprocess
import sys
from dataclasses import dataclass

from crackscout_edge.pipeline.rounds import is_ready_to_train
from crackscout_edge.system.parallel import BackgroundService, lower_priority
from crackscout_edge.workspace import bundles, queue
from crackscout_edge.workspace.training_lock import is_training
from crackscout_edge.workspace.workspace import Workspace
from crackscout_sync.store import obeyed_assignments

_POLL_S = 2.0
_log = logging.getLogger(__name__)


def has_trainer() -> bool:
    return all(importlib.util.find_spec(name) for name in ("torch", "torchvision", "timm", "onnx", "safetensors"))


@dataclass(frozen=True)
class _Training:
    process: subprocess.Popen[bytes]
    round_id: int


class TrainingSupervisor(BackgroundService):
    """Trains each batch once it is labelled, and resumes an interrupted training, inside its `with` block."""

    def __init__(self, workspace: Workspace) -> None:
        super().__init__("trainer")
        self._workspace = workspace
        self._running: dict[str, _Training] = {}

    def __exit__(self, *_: object) -> None:
        super().__exit__()
        for training in self._running.values():  # its round stays in training, and so resumes at the next start
            training.process.terminate()
            training.process.wait()

    @property
    def is_busy(self) -> bool:
        return bool(self._running)

    def _start(self, family: str, round_id: int) -> None:
        if family in self._running or is_training(self._workspace, family):
            return
        _log.info("Training %s.", family)
        command = [sys.executable, "-m", "crackscout", "train", "--model", family, "-w", str(self._workspace.root)]
        command += ["--round", str(round_id)]  # it takes seconds to start, in which a person may cancel or move on
        with (self._workspace.root / "training" / f"{family}.log").open("wb") as log:
            process = subprocess.Popen(
                command, cwd=self._workspace.root, stdin=subprocess.DEVNULL, stdout=log, stderr=log
            )
        self._running[family] = _Training(process, round_id)
        lower_priority(process.pid)

    def _run(self) -> None:
        while not self._stop.wait(_POLL_S):
            try:
                for family in bundles.current_bundle_ids(self._workspace):
                    self._tend(family)
            except Exception as error:  # a full disk must not end the service
                _log.error("Training could not be started: %s.", error)

    def _tend(self, family: str) -> None:
        workspace = self._workspace
        if (training := self._running.get(family)) and training.process.poll() is not None:
            self._report(family, training.round_id, training.process.returncode)
            del self._running[family]
        current = queue.current_round(workspace, family)
        if current is None or family in obeyed_assignments(workspace) or not has_trainer():
            return
        wanted = workspace.settings.rounds.train_when_labelled and current.state == "labelling"
        if current.state == "training" or (wanted and is_ready_to_train(workspace, current)):
            self._start(family, current.id)

    def _report(self, family: str, round_id: int, status: int) -> None:
        log = (self._workspace.root / "training" / f"{family}.log").read_text(errors="replace")
        last_words = log.strip().rpartition("\n")[2].removeprefix("crackscout: ").rstrip(".")
        if status:
            last_words = last_words if status == 1 else f"its process ended with status {status}"
            if not is_training(self._workspace, family):  # so that it is not started over and over
                queue.change_state(self._workspace, round_id, ["labelling", "training"], "stopped", last_words)
        _log.info("Training %s %s: %s.", family, "failed" if status else "ended", last_words)

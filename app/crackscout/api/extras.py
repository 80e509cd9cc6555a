"""The parts that an install may lack, and adding the trainer when someone asks for it."""

import importlib
import importlib.metadata
import subprocess
import sys
import tempfile
from contextlib import suppress

from crackscout.services.training_supervisor import has_trainer
from crackscout_edge.system.errors import CrackscoutError
from crackscout_edge.system.progress import Progress, no_progress

_TRAINER_SIZE = "up to 3 GB to download and 6 GB of disk"  # on Linux, where PyTorch brings CUDA


class MissingTrainerError(CrackscoutError):
    """This install has no trainer, and `install_trainer` can add it."""

    needs = f"training needs PyTorch, which is not installed and takes {_TRAINER_SIZE}"


def require_trainer() -> None:
    """Raises, and says how to get the trainer, unless this install can train."""
    _refuse_desktop_build()
    if not has_trainer():
        raise MissingTrainerError(f"{MissingTrainerError.needs}. To install it, run: {install_command('trainer')}")


def install_trainer(progress: Progress = no_progress) -> None:
    """Downloads and installs the trainer's libraries with pip. No other call contacts a package index."""
    _refuse_desktop_build()
    command = [sys.executable, "-m", "pip", "install", "--quiet", "--no-input", "--disable-pip-version-check"]
    with tempfile.TemporaryFile("w+", errors="replace") as log:
        pip = subprocess.Popen([*command, *_requirements("trainer")], stdin=subprocess.DEVNULL, stdout=log, stderr=log)
        try:
            while pip.returncode is None:
                progress("Installing PyTorch", 0, 0)  # which raises if the user has stopped it
                with suppress(subprocess.TimeoutExpired):
                    pip.wait(0.5)
        finally:
            pip.terminate()
            pip.wait()
        log.seek(0)
        last_line = log.read().strip().rpartition("\n")[2].removeprefix("ERROR: ")
    if pip.returncode:
        raise CrackscoutError(f"PyTorch could not be installed; check the network and the free disk ({last_line})")
    importlib.invalidate_caches()


def install_command(extra: str) -> str:
    """Returns the command that adds an extra to this very install."""
    python = f'"{sys.executable}"' if " " in sys.executable else sys.executable
    return f"{python} -m pip install " + " ".join(f'"{requirement}"' for requirement in _requirements(extra))


def _requirements(extra: str) -> list[str]:
    """Returns an extra's libraries. Asking an index for `crackscout[extra]` could fetch a stranger's package."""
    lines = (line.partition(";") for line in importlib.metadata.requires("crackscout") or ())
    return [requirement.strip() for requirement, _, marker in lines if extra in marker]


def _refuse_desktop_build() -> None:
    if getattr(sys, "frozen", False):
        raise CrackscoutError(
            "the desktop build cannot train, and cannot add PyTorch to itself. Install crackscout with pip on the "
            "office's computer, and train there"
        )

"""What is wrong with this machine, and how to fix each thing."""

import shutil
import time
from collections.abc import Callable, Iterator
from contextlib import closing
from datetime import date
from functools import partial
from pathlib import Path
from typing import NamedTuple

import onnxruntime

from crackscout.services.onboard.config import OnboardConfig
from crackscout.services.sync import greet_station
from crackscout_edge.inference.model import Model
from crackscout_edge.inference.runtime import CUDA, TENSORRT
from crackscout_edge.ingest.live.cameras import pictures_of
from crackscout_edge.ingest.live.names import is_camera, shown_source
from crackscout_edge.ingest.live.position import PositionFeed
from crackscout_edge.pipeline.live import EARLIEST_REAL_YEAR
from crackscout_edge.system.errors import CrackscoutError, describe_failure
from crackscout_edge.system.files import write_atomically
from crackscout_edge.workspace.deliveries import station_of
from crackscout_edge.workspace.frame_list import copied_frame_ids
from crackscout_edge.workspace.frames import copy_path
from crackscout_edge.workspace.workspace import Workspace
from crackscout_models.families import DEFAULT_FAMILY, find_bundle
from crackscout_sync.enrolment import enrolment_of, read_enrolment

_FIX_WITHIN_S = 10.0
_JETSON_MARK = Path("/etc/nv_tegra_release")
_REMEDIES = {
    "camera": "Check its cable and address, that nothing else holds it, and that you are in the group video.",
    "position": "Check the port and its speed, that you are in the group dialout, and that the sky is in view.",
    "provider": (
        "Install the onnxruntime-gpu that matches this CUDA or JetPack, check that you are in the groups video and "
        "render, or roll a damaged model back."
    ),
    "disk": "Use a larger disk, or deliver with `crackscout sync --all` and then `crackscout forget` a site.",
    "workspace": "Restore a backup with `crackscout restore`, or scan the source files again.",
    "clock": "Set it, or let it follow NTP or GPS. Until then, live frames have no time.",
    "link": "Check the network and the station, or give its new address with `crackscout join FILE --address`.",
}


class Check(NamedTuple):
    name: str
    ok: bool
    finding: str
    remedy: str | None


def diagnose(workspace: Workspace, config: OnboardConfig | None = None) -> Iterator[Check]:
    """Checks the camera, model, disk, database, clock and link, and yields each result as it comes."""
    checks: dict[str, Callable[[], str]] = {
        "camera": partial(_camera, config.source if config else None),
        **({"position": partial(_position, config.position)} if config and config.position else {}),
        "provider": partial(_provider, workspace, config.model if config else None),
        "disk": partial(_disk, workspace, config.least_free_gb if config else 1.0),
        "workspace": partial(_workspace, workspace),
        "clock": _clock,
        "link": partial(_link, workspace, config.enrolment if config else None),
    }
    for name, check in checks.items():
        try:
            yield Check(name, True, check(), None)
        except Exception as error:
            if (finding := describe_failure(error)) is None:
                raise
            yield Check(name, False, finding, _REMEDIES[name])


def _camera(source: str | None) -> str:
    if source is None:
        return "not checked; name the onboard service's file to check its source"
    if not is_camera(source):
        if not Path(source).is_dir():
            raise CrackscoutError(f"the folder {source} is not there")
        return f"the folder {source} is there"
    with closing(pictures_of(source)) as pictures:
        picture = next(pictures)
    return f"{shown_source(source)} gives {picture.width}x{picture.height}"


def _position(source: str) -> str:
    deadline = time.monotonic() + _FIX_WITHIN_S
    with PositionFeed(source) as feed:
        while "lat" not in (values := feed.at(time.monotonic())):
            if time.monotonic() > deadline:
                raise CrackscoutError(f"{source} gives no position: {feed.problem or 'there is no fix'}")
            time.sleep(0.05)
    return f"{values['lat']:.5f}, {values['lon']:.5f}"


def _provider(workspace: Workspace, family: str | None) -> str:
    runs_on = Model(find_bundle(workspace, family or DEFAULT_FAMILY)).runs_on
    expects_gpu = _JETSON_MARK.exists() or {CUDA, TENSORRT} & set(onnxruntime.get_available_providers())
    if expects_gpu and runs_on.startswith("CPU"):
        raise CrackscoutError("the model runs on the CPU, although there should be a GPU")
    return f"the model runs on {runs_on}"


def _disk(workspace: Workspace, least_free_gb: float) -> str:
    write_atomically(probe := workspace.root / "doctor.probe", b"written")
    probe.unlink()
    if (free_gb := shutil.disk_usage(workspace.root).free / 1e9) < least_free_gb:
        raise CrackscoutError(f"only {free_gb:.1f} GB are free at {workspace.root}")
    return f"{free_gb:.0f} GB are free"


def _workspace(workspace: Workspace) -> str:
    if damage := workspace.damage():
        raise CrackscoutError(f"its database is damaged ({damage})")
    copies = copied_frame_ids(workspace)
    if lost := sum(not copy_path(workspace, frame_id).exists() for frame_id in copies):
        raise CrackscoutError(f"{lost:,} of its {len(copies):,} originals are missing")
    return f"its database is sound, and its {len(copies):,} originals are there"


def _clock() -> str:
    if date.today().year < EARLIEST_REAL_YEAR:
        raise CrackscoutError(f"it says {date.today()}")
    return f"it says {time.strftime('%Y-%m-%d %H:%M %Z')}"


def _link(workspace: Workspace, file: Path | None) -> str:
    if not file and not station_of(workspace):
        return "this workspace has joined no station"
    return (
        f"the station answers at {greet_station(workspace, read_enrolment(file) if file else enrolment_of(workspace))}"
    )

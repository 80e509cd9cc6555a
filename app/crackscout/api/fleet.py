"""A station's devices: letting them in and shutting them out, and what the station asks of them."""

from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import cast

from typing_extensions import TypedDict

from crackscout_edge.system.errors import BadContentError, CrackscoutError
from crackscout_edge.system.files import PathLike
from crackscout_edge.workspace.bundles import resolve_bundle_id
from crackscout_edge.workspace.workspace import Workspace
from crackscout_sync import enrolment, mosquitto
from crackscout_sync import fleet as devices
from crackscout_sync.enrolment import Enrolment as Enrolment


class DeviceHealth(TypedDict):
    """What an onboard service last said of itself."""

    frames_per_minute: float
    unscored: int
    thinned: int
    temperature_c: float | None
    problem: str | None


class DeviceRow(TypedDict):
    """One device. All but its name, `revoked` and `pins` is None until its first contact."""

    name: str
    revoked: bool
    last_contact: str | None
    models: dict[str, str] | None  # bundle ids by family, like `pins`
    waiting_items: int | None
    waiting_bytes: int | None
    free_bytes: int | None
    health: DeviceHealth | None
    pins: dict[str, str]


def enrol(workspace: Workspace, name: str, file: PathLike, addresses: Sequence[str] = ()) -> Enrolment:
    """Lets a device in, writes the file that it joins with, and brings any `mosquitto_passwords` up to date."""
    if Path(file).is_file():
        try:
            enrolment.read_enrolment(Path(file))  # which can always be written again
        except BadContentError:
            raise CrackscoutError(f"{file} already exists and is no enrolment file; choose another name") from None
    enrolled = enrolment.enrol(workspace, name, Path(file), addresses)
    mosquitto.refresh_passwords(workspace)
    return enrolled


def revoke(workspace: Workspace, name: str) -> None:
    """Shuts a device out at once, and takes it out of any `mosquitto_passwords`. What it has delivered stays."""
    enrolment.revoke(workspace, name)
    mosquitto.refresh_passwords(workspace)


def mosquitto_passwords(workspace: Workspace) -> Path | None:
    """Returns the file that Mosquitto must reload after `enrol` or `revoke`, if this station uses Mosquitto."""
    path = mosquitto.configuration_folder(workspace) / "passwords"
    return path if path.exists() else None


def join(workspace: Workspace, file: PathLike, addresses: Sequence[str] = ()) -> Enrolment:
    """Makes this workspace a device of the station that wrote `file`. `addresses` replace the file's own."""
    return enrolment.join(workspace, Path(file), addresses)


def fleet(workspace: Workspace) -> list[DeviceRow]:
    """Lists the station's devices by name, with what each said at its last contact."""
    return cast(list[DeviceRow], devices.list_devices(workspace))


def pin(workspace: Workspace, device: str, bundle: str | None = None) -> str | None:
    """Holds a device on the bundle whose id starts with `bundle`, and returns that id. With none, it unpins."""
    bundle_id = resolve_bundle_id(workspace, bundle) if bundle else None
    devices.pin(workspace, device, bundle_id)
    return bundle_id


def request(workspace: Workspace, frames: str | Iterable[str]) -> list[str]:
    """Asks devices for these frames' originals, whatever their scores and budgets. Returns the frames' whole ids."""
    prefixes = [frames] if isinstance(frames, str) else frames
    with workspace.writing():
        return list(dict.fromkeys(devices.request_original(workspace, prefix) for prefix in prefixes))

"""What a station knows of its devices, and what it asks of them."""

from collections.abc import Collection
from typing import Any

from crackscout_edge.workspace import bundles
from crackscout_edge.workspace.frames import resolve_frame
from crackscout_edge.workspace.workspace import Workspace
from crackscout_sync import store
from crackscout_sync.enrolment import require_device


def bundles_for(workspace: Workspace, device: str, its_families: Collection[str]) -> dict[str, str]:
    """Returns the bundle that a device should use for each family.

    A seed that it has no use for would only waste its link.
    """
    current, releases = bundles.current_bundle_ids(workspace), bundles.current_releases(workspace)
    wanted = {family: bundle_id for family, bundle_id in current.items() if releases[family] or family in its_families}
    return wanted | store.pins(workspace, device)


def pin(workspace: Workspace, device: str, bundle_id: str | None) -> None:
    """Holds a device on one bundle of its family; with None, lets it follow the fleet again."""
    require_device(workspace, device)
    if bundle_id is None:
        store.remove_pins(workspace, device)
    else:
        store.save_pin(workspace, device, bundle_id)


def request_original(workspace: Workspace, id_prefix: str) -> str:
    frame_id = resolve_frame(workspace, id_prefix).frame.id
    store.add_requests(workspace, [frame_id])
    return frame_id


def list_devices(workspace: Workspace) -> list[dict[str, Any]]:
    fields = ("models", "waiting_items", "waiting_bytes", "free_bytes", "health")
    return [
        {
            "name": device.name,
            "revoked": device.revoked,
            "last_contact": device.last_contact,
            **(device.report.model_dump(include={*fields}) if device.report else dict.fromkeys(fields)),
            "pins": store.pins(workspace, device.name),
        }
        for device in store.devices(workspace)
    ]

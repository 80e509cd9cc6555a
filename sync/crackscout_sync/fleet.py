"""What a station knows of its devices, and what it asks of them."""

import json
from collections.abc import Collection
from typing import Any

from crackscout_edge.system.errors import CrackscoutError
from crackscout_edge.workspace.frames import resolve_frame
from crackscout_edge.workspace.workspace import Workspace


def bundles_for(workspace: Workspace, device: str, its_families: Collection[str]) -> dict[str, str]:
    """The bundle that a device should use for each family. A seed that it has no use for would only waste its link."""
    current = workspace.sql(
        "select name, id, json_extract(manifest, '$.release') from families join bundles on id = bundle_id"
    )
    wanted = {
        family: bundle_id for family, bundle_id, release in current.fetchall() if release or family in its_families
    }
    return wanted | _pins(workspace, device)


def pin(workspace: Workspace, device: str, bundle_id: str | None) -> None:
    """Hold a device on one bundle of its family; with None, let it follow the fleet again."""
    if not workspace.value("select 1 from devices where name = ?", device):
        raise CrackscoutError(f"no device is named {device!r}; `crackscout fleet` lists them")
    if bundle_id is None:
        workspace.sql("delete from pins where device = ?", device)
    else:
        workspace.sql("insert or replace into pins select ?, family, id from bundles where id = ?", device, bundle_id)


def request_original(workspace: Workspace, id_prefix: str) -> str:
    frame_id = resolve_frame(workspace, id_prefix).frame.id
    workspace.sql("insert or ignore into requests values (?)", frame_id)
    return frame_id


def list_devices(workspace: Workspace) -> list[dict[str, Any]]:
    devices = []
    for name, revoked, last_contact, text in workspace.sql(
        "select name, revoked, last_contact, report from devices order by 1"
    ).fetchall():
        report = json.loads(text or "{}")
        said = {
            field: report.get(field) for field in ("models", "waiting_items", "waiting_bytes", "free_bytes", "health")
        }
        devices.append(
            {
                "name": name,
                "revoked": bool(revoked),
                "last_contact": last_contact,
                **said,
                "pins": _pins(workspace, name),
            }
        )
    return devices


def _pins(workspace: Workspace, device: str) -> dict[str, str]:
    return dict(workspace.sql("select family, bundle_id from pins where device = ?", device))

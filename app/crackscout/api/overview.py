"""A workspace at a glance."""

from pathlib import Path
from typing import Any

from crackscout_edge.inference.manifest import Manifest
from crackscout_edge.workspace import bundles
from crackscout_edge.workspace.deliveries import station_of
from crackscout_edge.workspace.frame_list import count_frames
from crackscout_edge.workspace.inspections import list_inspections
from crackscout_edge.workspace.workspace import Workspace
from crackscout_models import seeds


def status(workspace: Workspace) -> dict[str, Any]:
    sizes = dict(workspace.sql("select inspection_id, count(*) from frames group by 1"))
    return {
        "workspace": str(workspace.root),
        **count_frames(workspace),
        "inspections": [
            inspection.model_dump(mode="json") | {"id": number, "frames": sizes.get(number, 0)}
            for number, inspection in list_inspections(workspace).items()
        ],
        "models": bundles.current_bundle_ids(workspace),
        "releases": dict(
            workspace.sql(
                "select name, json_extract(manifest, '$.release') from families join bundles on id = bundle_id"
            )
        ),
        "unscored": count_unscored(workspace),
        "sync": _sync_status(workspace) if station_of(workspace) else None,
    }


def count_unscored(workspace: Workspace) -> int:
    """The stored frames that await their family's current model."""
    return workspace.value(
        """select (select count(*) from frames)
            - (select count(*) from rankings where bundle_id in (select bundle_id from families))
            - (select count(*) from frames where storage = 'none' and not exists (
                select 1 from rankings where frame_id = frames.id and bundle_id in (select bundle_id from families)
            ))"""
    )


def _sync_status(workspace: Workspace) -> dict[str, Any]:
    from crackscout_sync import store
    from crackscout_sync.enrolment import enrolment_of
    from crackscout_sync.outbox import Outbox

    outbox = Outbox(workspace)
    backlog, rate = outbox.backlog(), store.bytes_per_second(workspace)
    return {
        "device": enrolment_of(workspace).device,
        "last_contact": store.last_contact(workspace),
        "waiting": backlog.items,
        "waiting_bytes": backlog.size_bytes,
        "seconds_left": round(backlog.size_bytes / rate) if rate else None,
        "sent_today_bytes": store.bytes_sent_today(workspace),
        "daily_budget_spent": outbox.allowance() <= 0,
        "refused": outbox.refusals(),
    }


def list_models(workspace: Workspace | None) -> list[dict[str, Any]]:
    """The workspace's bundles, and the seed of each family that it has not used yet."""
    from crackscout_edge.inference.bundle import Bundle

    current, models = bundles.current_bundle_ids(workspace) if workspace else {}, []
    for family in (family for family in seeds.FAMILIES if family not in current):
        seed = Bundle.parse(seeds.bundle_path(family).read_bytes())
        models.append(_describe(seed.id, seed.manifest, seeds.bundle_path(family), is_current=True))
    if workspace:
        for key, manifest in bundles.manifests(workspace).items():
            models.append(_describe(key, manifest, bundles.bundle_path(workspace, key), key in current.values()))
    return sorted(models, key=lambda model: (model["family"], model["release"]))


def _describe(bundle_id: str, manifest: Manifest, file: Path, is_current: bool) -> dict[str, Any]:
    return {
        "id": bundle_id,
        "family": manifest.design.family,
        "release": manifest.release,
        "current": is_current,
        "parent": manifest.parent,
        "labels": len(manifest.labelled_frames),
        "scores": manifest.scores,
        "file": str(file),
    }

"""A workspace at a glance."""

from typing import Any

from crackscout_edge.workspace import bundles
from crackscout_edge.workspace.inspections import list_inspections
from crackscout_edge.workspace.listing import count_frames
from crackscout_edge.workspace.workspace import Workspace
from crackscout_sync.enrolment import enrolment_of
from crackscout_sync.outbox import Outbox


def status(workspace: Workspace) -> dict[str, Any]:
    sizes = dict(workspace.sql("select inspection_id, count(*) from frames group by 1"))
    return {
        "workspace": str(workspace.root),
        **count_frames(workspace),
        "inspections": [
            inspection.model_dump(mode="json") | {"frames": sizes.get(number, 0)}
            for number, inspection in list_inspections(workspace).items()
        ],
        "models": bundles.current_bundle_ids(workspace),
        "unscored": workspace.value(
            """select count(*) from frames join inspections on inspections.id = inspection_id
            join sites on sites.name = site left join families on families.name = family
            left join rankings on frame_id = frames.id
            where storage != 'none' and coalesce(rankings.bundle_id != families.bundle_id, 1)"""
        ),
        "sync": _sync_status(workspace) if workspace.fact("enrolment") else None,
    }


def _sync_status(workspace: Workspace) -> dict[str, Any]:
    outbox = Outbox(workspace)
    backlog, rate = outbox.backlog(), float(workspace.fact("bytes per second") or 0)
    return {
        "device": enrolment_of(workspace).device,
        "last_contact": workspace.fact("last contact"),
        "waiting": backlog.items,
        "waiting_bytes": backlog.size_bytes,
        "seconds_left": round(backlog.size_bytes / rate) if rate else None,
        "sent_today_bytes": outbox.sent_today(),
        "daily_budget_spent": outbox.allowance() <= 0,
        "refused": outbox.refusals(),
    }


def list_models(workspace: Workspace) -> list[dict[str, Any]]:
    current = set(bundles.current_bundle_ids(workspace).values())
    return [
        {
            "id": bundle_id,
            "family": manifest.design.family,
            "release": manifest.release,
            "current": bundle_id in current,
            "parent": manifest.parent,
            "labels": len(manifest.labelled_frames),
            "scores": manifest.scores,
            "file": str(bundles.bundle_path(workspace, bundle_id)),
        }
        for bundle_id, manifest in bundles.manifests(workspace).items()
    ]

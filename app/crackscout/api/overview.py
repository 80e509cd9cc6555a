"""Opening a workspace, and what it holds at a glance. It imports no image or model library, and so starts at once."""

import datetime
from collections.abc import Collection, Iterator
from pathlib import Path

from typing_extensions import TypedDict

from crackscout_edge.system.errors import CrackscoutError as CrackscoutError
from crackscout_edge.system.files import DATABASE_NAME, PathLike
from crackscout_edge.system.progress import Progress as Progress
from crackscout_edge.workspace import bundles, frame_list
from crackscout_edge.workspace.deliveries import station_of
from crackscout_edge.workspace.frame_list import FrameRow as FrameRow
from crackscout_edge.workspace.inspections import list_inspections, select_inspections
from crackscout_edge.workspace.workspace import Workspace as Workspace


class InspectionRow(TypedDict):
    site: str
    family: str
    date: str
    id: int
    frames: int


class SyncStatus(TypedDict):
    device: str
    last_contact: str | None
    waiting: dict[str, int]  # by kind
    waiting_bytes: int
    seconds_left: int | None
    sent_today_bytes: int
    daily_budget_spent: bool
    refused: dict[str, int]  # by reason


class WorkspaceStatus(frame_list.FrameCounts):
    workspace: str
    inspections: list[InspectionRow]  # oldest first
    models: dict[str, str]  # by family, like the next
    releases: dict[str, int]
    unscored: int
    sync: SyncStatus | None  # None until it has joined a station


def is_workspace(folder: PathLike) -> bool:
    """Whether a workspace has been started in the folder."""
    return (Path(folder).expanduser() / DATABASE_NAME).exists()


def list_frames(
    workspace: Workspace,
    inspection_ids: Collection[int] | None = None,
    *,
    site: str | None = None,
    date: datetime.date | None = None,
    top: int | None = None,
) -> Iterator[FrameRow]:
    """Yields a row for each frame, or only for the `top` ones, those most worth labelling first."""
    if site is not None or date:
        chosen = select_inspections(workspace, site, date)
        inspection_ids = [number for number in chosen if inspection_ids is None or number in inspection_ids]
    return frame_list.list_frames(workspace, inspection_ids, top)


def status(workspace: Workspace) -> WorkspaceStatus:
    """Counts what the workspace holds, what awaits scoring or sending, and what has arrived."""
    sizes = frame_list.count_by_inspection(workspace)
    return {
        "workspace": str(workspace.root),
        **frame_list.count_frames(workspace),
        "inspections": [
            InspectionRow(site=item.site, family=item.family, date=item.day, id=number, frames=sizes.get(number, 0))
            for number, item in list_inspections(workspace).items()
        ],
        "models": bundles.current_bundle_ids(workspace),
        "releases": bundles.current_releases(workspace),
        "unscored": frame_list.count_unscored(workspace),
        "sync": _sync_status(workspace) if station_of(workspace) else None,
    }


def _sync_status(workspace: Workspace) -> SyncStatus:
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

"""Statements about a frame's site, date, position and tags, and the record that follows from them."""

import getpass
import json
from collections.abc import Collection, Mapping
from typing import Any

from crackscout_edge.ingest.frame import Frame
from crackscout_edge.survey.inspection import Inspection
from crackscout_edge.survey.statements import (
    TAG,
    FrameEdit,
    FrameValues,
    Overruled,
    Statement,
    fields_of,
    overruled,
    standing,
    succession,
)
from crackscout_edge.workspace import revisions
from crackscout_edge.workspace.frames import LOCAL, StoredFrame, find_frames, save_frame, save_record
from crackscout_edge.workspace.inspections import family_of_site
from crackscout_edge.workspace.workspace import Workspace


def edit_frames(workspace: Workspace, edits: Mapping[str, FrameValues]) -> None:
    """Records what a person says of some fields of each frame, by its id. Its other fields stay as they are."""
    with workspace.writing():
        earlier, author, changed = _statements(workspace, edits.keys()), getpass.getuser(), {}
        for stored in find_frames(workspace, frame_ids=edits.keys()):
            if edit := _news(stored, earlier[stored.frame.id], edits[stored.frame.id]):
                revisions.write(workspace, stored.frame.id, edit, author)
                changed[stored.frame.id] = stored
        for frame_id, statements in _statements(workspace, changed).items():
            frame, inspection, others = _resolve(workspace, stored := changed[frame_id], statements)
            if (inspection, frame.tags.get("ignore")) == (stored.inspection, stored.frame.tags.get("ignore")):
                save_record(workspace, frame)  # a third of the work, which counts when a whole flight is tagged
            else:
                save_frame(workspace, frame, inspection, stored.storage, stored.origin, None)
            _save_overruled(workspace, frame_id, others)


def _news(stored: StoredFrame, earlier: list[Statement], values: FrameValues) -> FrameEdit | None:
    """Returns a statement of those values that say something new."""
    now = _fields(stored.frame, stored.inspection)

    def is_news(field: str, value: object) -> bool:
        """Whether a value is worth a statement.

        The office's word on a device's frame is kept even if they agree, so that it stands if they cease to.
        """
        is_own = stored.origin == LOCAL or any(head.hops == 0 for head in standing(earlier, field))
        return value != now.get(field, "") or not is_own

    news = [field for field, value in fields_of(values).items() if is_news(field, value)]
    said: Any = {field: value for field, value in values.items() if field in news}
    if tags := {name: value for name, value in values.get("tags", {}).items() if TAG + name in news}:
        said["tags"] = tags
    return FrameEdit(values=said, **succession(earlier, news)) if news else None


def apply_edits(workspace: Workspace, stored: StoredFrame, preview: bytes | None = None) -> None:
    """Saves a frame with each field that anyone has spoken of as the strongest statement gives it."""
    frame, inspection, others = _resolve(workspace, stored, _statements(workspace, [stored.frame.id])[stored.frame.id])
    with workspace.writing():
        save_frame(workspace, frame, inspection, stored.storage, stored.origin, preview)
        _save_overruled(workspace, frame.id, others)


def _resolve(
    workspace: Workspace, stored: StoredFrame, statements: list[Statement]
) -> tuple[Frame, Inspection, list[Overruled]]:
    frame = stored.frame
    fields, others = _fields(frame, stored.inspection), []
    for field in sorted({field for statement in statements for field in statement.values}):
        heads = standing(statements, field)
        fields[field] = heads[0].values[field]
        others += overruled(heads, field, fields[field])
    site, family = fields["site"]
    if family_of_site(workspace, site) not in (None, family):  # a device cannot know the station's sites
        site = f"{site[:150]} ({family})"
    tags = {field.removeprefix(TAG): value for field, value in fields.items() if field.startswith(TAG) and value}
    frame = frame.model_copy(update={"capture": fields["capture"], "tags": tags})
    return frame, Inspection(site=site, family=family, date=fields["date"]), others


def _save_overruled(workspace: Workspace, frame_id: str, others: list[Overruled]) -> None:
    workspace.sql("delete from overruled where frame_id = ?", frame_id)
    if others:
        workspace.sql("insert into overruled values (?, ?)", frame_id, json.dumps(list(map(str, others))))


def overruled_in(workspace: Workspace, frame_id: str) -> list[str]:
    """Returns, in words, the values that others gave a frame's fields and that do not stand."""
    return json.loads(workspace.value("select words from overruled where frame_id = ?", frame_id) or "[]")


def _statements(workspace: Workspace, frame_ids: Collection[str]) -> dict[str, list[Statement]]:
    entries: dict[str, list[revisions.Entry]] = {frame_id: [] for frame_id in frame_ids}
    for entry in revisions.find_entries(workspace, "frame", frame_ids=frame_ids):
        entries[entry.revision.frame_id].append(entry)
    return {frame_id: revisions.as_statements(own) for frame_id, own in entries.items()}


def _fields(frame: Frame, inspection: Inspection) -> dict[str, Any]:
    site = inspection.site, inspection.family
    return fields_of({"site": site, "date": inspection.date, "capture": frame.capture, "tags": frame.tags})

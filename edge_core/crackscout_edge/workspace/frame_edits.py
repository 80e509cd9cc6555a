"""Statements about a frame's site, date, position and tags, and the record that follows from them."""

import json
from typing import Any

from crackscout_edge.ingest.frame import Frame
from crackscout_edge.survey.inspection import Inspection
from crackscout_edge.survey.statements import (
    TAG,
    FrameEdit,
    FrameValues,
    Statement,
    fields_of,
    overruled,
    standing,
    succession,
)
from crackscout_edge.workspace import revisions
from crackscout_edge.workspace.frames import LOCAL, StoredFrame, find_frame, save_frame
from crackscout_edge.workspace.inspections import family_of_site
from crackscout_edge.workspace.workspace import Workspace


def edit_frame(workspace: Workspace, frame_id: str, values: FrameValues, author: str | None = None) -> None:
    """Records what a person says of some of a frame's fields. Its other fields stay as they are."""
    with workspace.writing():
        if not (stored := find_frame(workspace, frame_id)):
            return
        earlier, now = _statements(workspace, frame_id), _fields(stored.frame, stored.inspection)

        def is_news(field: str, value: object) -> bool:
            """The office's word on a device's frame is kept even if they agree, so that it stands if they cease to."""
            is_own = stored.origin == LOCAL or any(head.hops == 0 for head in standing(earlier, field))
            return value != now.get(field, "") or not is_own

        if news := [field for field, value in fields_of(values).items() if is_news(field, value)]:
            said: Any = {field: value for field, value in values.items() if field in news}
            if tags := {name: value for name, value in values.get("tags", {}).items() if TAG + name in news}:
                said["tags"] = tags
            revisions.write(workspace, frame_id, FrameEdit(values=said, **succession(earlier, news)), author)
            apply_edits(workspace, stored)


def apply_edits(workspace: Workspace, stored: StoredFrame, preview: bytes | None = None) -> None:
    """Saves a frame with each field that anyone has spoken of as the strongest statement gives it."""
    statements, frame = _statements(workspace, stored.frame.id), stored.frame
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
    with workspace.writing():
        inspection = Inspection(site=site, family=family, date=fields["date"])
        save_frame(workspace, frame, inspection, stored.storage, stored.origin, preview)
        workspace.sql("delete from overruled where frame_id = ?", frame.id)
        if others:
            workspace.sql("insert into overruled values (?, ?)", frame.id, json.dumps(list(map(str, others))))


def overruled_in(workspace: Workspace, frame_id: str) -> list[str]:
    """Returns, in words, the values that others gave a frame's fields and that do not stand."""
    return json.loads(workspace.value("select words from overruled where frame_id = ?", frame_id) or "[]")


def _statements(workspace: Workspace, frame_id: str) -> list[Statement]:
    return revisions.as_statements(revisions.find_entries(workspace, "frame", frame_id=frame_id))


def _fields(frame: Frame, inspection: Inspection) -> dict[str, Any]:
    site = inspection.site, inspection.family
    return fields_of({"site": site, "date": inspection.date, "capture": frame.capture, "tags": frame.tags})

"""What people said: an append-only list of labels and of statements about sites, frames, elements and findings."""

from __future__ import annotations

import getpass
import json
import platform
from collections import defaultdict
from collections.abc import Collection, Iterator, Mapping
from datetime import datetime, timezone
from typing import Annotated, Any, Literal, NamedTuple

from pydantic import BaseModel, ConfigDict, Field
from typing_extensions import Unpack

from crackscout_edge.geometry.annotation import Annotation
from crackscout_edge.labels.label import Label, Split
from crackscout_edge.survey.statements import (
    ElementEdit,
    FindingEdit,
    FrameEdit,
    Outline,
    Retraction,
    Statement,
    Verdict,
    fields_of,
    standing,
)
from crackscout_edge.system.files import Digest, sha256
from crackscout_edge.workspace.frame_query import FrameQuery, condition_of
from crackscout_edge.workspace.label_classes import lists_no_classes, with_classes_of_its_day
from crackscout_edge.workspace.marks import add_statement_marks, is_retracted, outlined_ids, retract
from crackscout_edge.workspace.site_values import SiteEdit
from crackscout_edge.workspace.teaching import add_verdict
from crackscout_edge.workspace.workspace import Workspace


class Labelling(BaseModel):
    model_config = ConfigDict(frozen=True)

    kind: Literal["label"] = "label"
    split: Split
    label: Label


Body = Labelling | FrameEdit | ElementEdit | SiteEdit | FindingEdit | Retraction | Verdict


class Revision(BaseModel):
    model_config = ConfigDict(frozen=True)

    frame_id: Digest
    parent: Digest | None  # the label that this one replaces
    author: str
    origin: str  # the machine that it was made on
    written_at: datetime  # only ever shown
    body: Annotated[Body, Field(discriminator="kind")]


class Entry(NamedTuple):
    """A revision as one workspace holds it."""

    id: str
    hops: int  # how many links it has crossed on the way here: 0 if made here
    revision: Revision


def append(workspace: Workspace, content: str, hops: int = 0, frame_id: str | None = None) -> str:
    """Stores a revision under its own frame, or `frame_id`. Its id is the hash of its text, kept as it came."""
    revision, revision_id = Revision.model_validate_json(content), sha256(content.encode())
    with workspace.writing():
        row = revision_id, frame_id or revision.frame_id, revision.body.kind, hops, content
        is_new = workspace.sql("insert or ignore into revisions values (?, ?, ?, ?, ?)", *row).rowcount
        if is_new and isinstance(revision.body, FindingEdit | Verdict) and not is_retracted(workspace, revision_id):
            add_statement_marks(workspace.db.conn, revision_id, revision.body)
            add_verdict(workspace, revision_id, revision.body)
        elif is_new and isinstance(revision.body, Retraction) and _may_retract(workspace, revision.body, hops):
            retract(workspace, revision.body.revision_id)
    return revision_id


def _may_retract(workspace: Workspace, retraction: Retraction, hops: int) -> bool:
    """Whether a retraction counts.

    A bundle tells devices the ids of the office's verdicts, which are not theirs to take back.
    """
    return not workspace.value("select hops < ? from revisions where id = ?", hops, retraction.revision_id)


def write(workspace: Workspace, frame_id: str, body: Body, author: str | None, parent: str | None = None) -> str:
    """Appends a revision made here."""
    revision = Revision(
        frame_id=frame_id,
        parent=parent,
        author=author or getpass.getuser(),
        origin=platform.node(),
        written_at=datetime.now(timezone.utc),
        body=body,
    )
    return append(workspace, revision.model_dump_json())


def newest_revision(workspace: Workspace) -> str | None:
    return workspace.value("select id from revisions order by rowid desc limit 1")


def find_entries(workspace: Workspace, kind: Literal["label", "frame"], **query: Unpack[FrameQuery]) -> list[Entry]:
    condition, parameters = condition_of(query)
    rows = workspace.sql(
        f"""select revisions.id, hops, content from revisions join frames on frames.id = frame_id
        where kind = ? and {condition}""",
        *(kind, *parameters),
    )
    return [Entry(number, hops, _read(workspace, text)) for number, hops, text in rows]


def _read(workspace: Workspace, text: str) -> Revision:
    revision = Revision.model_validate_json(text)
    if isinstance(body := revision.body, Labelling) and lists_no_classes(body.label):
        label = with_classes_of_its_day(workspace, body.label, revision.frame_id, revision.origin, revision.written_at)
        return revision.model_copy(update={"body": body.model_copy(update={"label": label})})
    return revision


def as_statements(entries: Collection[Entry]) -> list[Statement]:
    """Returns the revisions about one frame or finding as the fields that each sets."""
    known = {entry.id: entry.revision for entry in entries}

    def ancestors(revision: Revision) -> Iterator[str]:
        while revision.parent in known:
            yield revision.parent
            revision = known[revision.parent]

    statements = []
    for number, hops, revision in entries:
        body, said_by = revision.body, (number, hops, revision.author, revision.origin)
        values: Mapping[str, Any]
        if isinstance(body, FindingEdit):
            statements.append(Statement(*said_by, body.values, frozenset(body.replaces), body.generation, body.seen))
        elif isinstance(body, FrameEdit):
            statements.append(Statement(*said_by, fields_of(body.values), frozenset(body.replaces), body.generation))
        elif isinstance(body, ElementEdit | SiteEdit):
            statements.append(Statement(*said_by, body.values, frozenset(body.replaces), body.generation))
        elif not isinstance(body, Retraction):
            parent, earlier = known.get(revision.parent or ""), frozenset(ancestors(revision))
            before = parent.body if parent and isinstance(parent.body, Verdict) else None
            values = {"label": body} if isinstance(body, Labelling) else body.changes_from(before)
            statements.append(Statement(*said_by, values, earlier, len(earlier)))
    return statements


def finding_statements(workspace: Workspace, finding_ids: Collection[str]) -> dict[str, list[Statement]]:
    """Returns all that was said under each of these ids, in any inspection."""
    rows = workspace.sql(
        """select finding_id, id, hops, content from statements join revisions on id = revision_id
        where finding_id in (select value from json_each(?))""",
        json.dumps(list(finding_ids)),
    )
    by_id = defaultdict(list)
    for finding_id, number, hops, text in rows:
        by_id[finding_id].append(Entry(number, hops, _read(workspace, text)))
    return {finding_id: as_statements(entries) for finding_id, entries in by_id.items()}


def standing_labels(workspace: Workspace, **query: Unpack[FrameQuery]) -> dict[str, tuple[str, Labelling]]:
    """Returns each labelled frame's strongest revision: its id and what it says."""
    by_frame = defaultdict(list)
    for entry in find_entries(workspace, "label", **query):
        by_frame[entry.revision.frame_id].append(entry)
    strongest = {frame_id: standing(as_statements(entries), "label")[0] for frame_id, entries in by_frame.items()}
    return {frame_id: (statement.id, statement.values["label"]) for frame_id, statement in strongest.items()}


def confirming_shapes(workspace: Workspace, frame_ids: Collection[str]) -> dict[str, tuple[Annotation, ...]]:
    """Returns the shapes of each frame's last label from release 0.1.0, whose author confirmed them by it."""
    rows = workspace.sql(
        """select frame_id, id, hops, content from revisions where frame_id in (select value from json_each(?))
        and kind = 'label' and json_type(content, '$.body.label.classes') is null""",
        json.dumps(list(frame_ids)),
    )
    by_frame = defaultdict(list)
    for frame_id, number, hops, text in rows:
        by_frame[frame_id].append(Entry(number, hops, Revision.model_validate_json(text)))
    return {
        frame_id: standing(as_statements(entries), "label")[0].values["label"].label.annotations
        for frame_id, entries in by_frame.items()
    }


def current_labels(workspace: Workspace, **query: Unpack[FrameQuery]) -> dict[str, Labelling]:
    return {key: labelling for key, (_, labelling) in standing_labels(workspace, **query).items()}


def current_label(workspace: Workspace, frame_id: str) -> Labelling | None:
    return current_labels(workspace, frame_id=frame_id).get(frame_id)


def save_label(workspace: Workspace, frame_id: str, labelling: Labelling, author: str | None = None) -> bool:
    """Returns False if the frame already has this very label."""
    with workspace.writing():
        parent, current = standing_labels(workspace, frame_id=frame_id).get(frame_id, (None, None))
        if current == labelling:
            return False
        write(workspace, frame_id, labelling, author, parent)
    return True


def outlines_in(workspace: Workspace, frame_ids: Collection[str]) -> defaultdict[str, list[Outline]]:
    """Returns the outlines in force in these frames."""
    by_frame = defaultdict(list)
    for finding_id, statements in sorted(finding_statements(workspace, outlined_ids(workspace, frame_ids)).items()):
        for statement in standing(statements, "outlines")[:1]:
            is_rejection = statement.values.get("state") == "rejected" and not statement.seen
            for anchor in statement.values["outlines"]:
                by_frame[anchor.frame_id].append(Outline(finding_id, anchor, is_rejection))
    return by_frame

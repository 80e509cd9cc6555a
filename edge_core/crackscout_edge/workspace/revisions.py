"""What people said about frames: an append-only list in which nothing depends on a clock."""

from __future__ import annotations

import getpass
import platform
from collections import defaultdict
from collections.abc import Iterable
from datetime import datetime, timezone
from typing import Annotated, Literal, NamedTuple

from pydantic import BaseModel, ConfigDict, Field
from typing_extensions import Unpack

from crackscout_edge.labels.label import Label, Split
from crackscout_edge.survey.verdict import Verdict
from crackscout_edge.system.files import Digest, sha256
from crackscout_edge.workspace.frame_query import FrameQuery, condition_of
from crackscout_edge.workspace.label_classes import lists_no_classes, with_classes_of_its_day
from crackscout_edge.workspace.workspace import Workspace


class Labelling(BaseModel):
    model_config = ConfigDict(frozen=True)

    kind: Literal["label"] = "label"
    split: Split
    label: Label


class Revision(BaseModel):
    model_config = ConfigDict(frozen=True)

    frame_id: Digest
    parent: Digest | None  # the revision that this one replaces
    author: str
    origin: str  # the machine that it was made on
    written_at: datetime  # only ever shown
    body: Annotated[Labelling | Verdict, Field(discriminator="kind")]


class Entry(BaseModel):
    """A revision as one workspace holds it."""

    model_config = ConfigDict(frozen=True)

    id: str
    hops: int  # how many links it has crossed on the way here: 0 if made here
    revision: Revision


def append(workspace: Workspace, content: str, hops: int = 0) -> str:
    """A revision's id is the hash of its text, so the text is kept as it was first written."""
    revision, revision_id = Revision.model_validate_json(content), sha256(content.encode())
    workspace.sql(
        "insert or ignore into revisions values (?, ?, ?, ?, ?)",
        *(revision_id, revision.frame_id, revision.body.kind, hops, content),
    )
    return revision_id


def write(
    workspace: Workspace, frame_id: str, body: Labelling | Verdict, parent: str | None, author: str | None
) -> str:
    revision = Revision(
        frame_id=frame_id,
        parent=parent,
        author=author or getpass.getuser(),
        origin=platform.node(),
        written_at=datetime.now(timezone.utc),
        body=body,
    )
    return append(workspace, revision.model_dump_json())


def find_entries(workspace: Workspace, kind: Literal["label", "verdict"], **query: Unpack[FrameQuery]) -> list[Entry]:
    condition, parameters = condition_of(query)
    rows = workspace.sql(
        f"""select revisions.id, hops, content from revisions join frames on frames.id = frame_id
        where kind = ? and {condition}""",
        *(kind, *parameters),
    )
    return [Entry(id=number, hops=hops, revision=_read(workspace, text)) for number, hops, text in rows]


def _read(workspace: Workspace, text: str) -> Revision:
    revision = Revision.model_validate_json(text)
    if isinstance(body := revision.body, Labelling) and lists_no_classes(body.label):
        label = with_classes_of_its_day(workspace, body.label, revision.frame_id, revision.origin, revision.written_at)
        return revision.model_copy(update={"body": body.model_copy(update={"label": label})})
    return revision


def by_authority(entries: Iterable[Entry]) -> list[Entry]:
    """The revisions that nothing replaces, strongest first: the office's, then the longest history, then by id."""
    known = {entry.id: entry for entry in entries}
    replaced = {entry.revision.parent for entry in known.values()}

    def history_length(entry: Entry) -> int:
        length = 0
        while entry.revision.parent in known:
            entry, length = known[entry.revision.parent], length + 1
        return length

    heads = (entry for entry in known.values() if entry.id not in replaced)
    return sorted(heads, key=lambda entry: (entry.hops, -history_length(entry), entry.id))


def standing_labels(workspace: Workspace, **query: Unpack[FrameQuery]) -> dict[str, tuple[str, Labelling]]:
    """Each labelled frame's strongest revision: its id and what it says."""
    by_frame = defaultdict(list)
    for entry in find_entries(workspace, "label", **query):
        by_frame[entry.revision.frame_id].append(entry)
    strongest = {frame_id: by_authority(entries)[0] for frame_id, entries in by_frame.items()}
    return {
        key: (entry.id, entry.revision.body)
        for key, entry in strongest.items()
        if isinstance(entry.revision.body, Labelling)
    }


def current_labels(workspace: Workspace, **query: Unpack[FrameQuery]) -> dict[str, Labelling]:
    return {key: labelling for key, (_, labelling) in standing_labels(workspace, **query).items()}


def current_label(workspace: Workspace, frame_id: str) -> Labelling | None:
    return current_labels(workspace, frame_id=frame_id).get(frame_id)


class StandingVerdict(NamedTuple):
    revision_id: str
    verdict: Verdict


def current_verdicts(workspace: Workspace) -> dict[str, StandingVerdict]:
    """By finding id."""
    standing: dict[str, StandingVerdict] = {}
    for entry in by_authority(find_entries(workspace, "verdict")):
        if isinstance(verdict := entry.revision.body, Verdict):
            standing.setdefault(verdict.finding_id, StandingVerdict(entry.id, verdict))
    return standing


def save_label(workspace: Workspace, frame_id: str, labelling: Labelling, author: str | None = None) -> bool:
    """False if the frame already has this very label."""
    with workspace.writing():
        current = next(iter(by_authority(find_entries(workspace, "label", frame_id=frame_id))), None)
        if current and current.revision.body == labelling:
            return False
        write(workspace, frame_id, labelling, current.id if current else None, author)
    return True

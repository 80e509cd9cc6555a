"""Frames and their original files."""

from dataclasses import dataclass
from pathlib import Path
from typing import Literal

from typing_extensions import Unpack

from crackscout_edge.ingest.frame import Frame
from crackscout_edge.ingest.sources import read_file
from crackscout_edge.selection.passes import Shot
from crackscout_edge.survey.inspection import Inspection
from crackscout_edge.system.errors import BadContentError, CrackscoutError
from crackscout_edge.system.files import sha256, write_atomically
from crackscout_edge.workspace.deliveries import is_delivered_sql
from crackscout_edge.workspace.frame_query import FrameQuery, condition_of
from crackscout_edge.workspace.inspections import ensure_inspection
from crackscout_edge.workspace.workspace import Workspace

Storage = Literal["copy", "source", "none"]  # the workspace's own copy; scanned in place; known only from a card
LOCAL = ""  # the origin of what was made in this workspace

_SELECT = """select record, storage, origin, inspection_id, site, family, date
    from frames join inspections on inspections.id = inspection_id join sites on sites.name = site"""


@dataclass(frozen=True)
class StoredFrame:
    frame: Frame
    storage: Storage
    origin: str
    inspection_id: int
    inspection: Inspection

    @property
    def shot(self) -> Shot:
        return Shot.of(self.frame.id, self.frame.path, self.origin, self.frame.capture)


def find_frames(workspace: Workspace, **query: Unpack[FrameQuery]) -> list[StoredFrame]:
    """Returns the frames that `query` selects, in the order of their ids."""
    condition, parameters = condition_of(query)
    return sorted(_select(workspace, condition, *parameters), key=lambda stored: stored.frame.id)


def _select(workspace: Workspace, condition: str, *parameters: object) -> list[StoredFrame]:
    inspections: dict[int, Inspection] = {}
    found = []
    for record, storage, origin, number, site, family, day in workspace.sql(
        f"{_SELECT} where {condition}", *parameters
    ):
        if number not in inspections:
            inspections[number] = Inspection(site=site, family=family, date=day)
        found.append(StoredFrame(Frame.model_validate_json(record), storage, origin, number, inspections[number]))
    return found


def find_frame(workspace: Workspace, frame_id: str) -> StoredFrame | None:
    return next(iter(find_frames(workspace, frame_id=frame_id)), None)


def resolve_frame(workspace: Workspace, id_prefix: str) -> StoredFrame:
    found = _select(workspace, "frames.id >= lower(?1) and frames.id < lower(?1) || 'g' limit 2", id_prefix)
    if len(found) != 1:
        raise CrackscoutError(
            f"{id_prefix!r} is not the start of exactly one frame's id; `crackscout frames` lists them"
        )
    return found[0]


def unscored_frames(workspace: Workspace, family: str, bundle_id: str) -> list[StoredFrame]:
    """Returns the originals that the bundle has not scored.

    Those not yet sent come first, since their new score still changes something; then the best old score.
    """
    return _select(
        workspace,
        f"""+family = ? and frames.id in (
            select id from frames indexed by frame_files where storage != 'none'
            except select frame_id from predictions where bundle_id = ? order by 1 limit -1)
        order by {is_delivered_sql("original", "frames.id")},
            (select score from rankings where frame_id = frames.id) desc""",
        *(family, bundle_id),
    )


def unlabelled_sample(workspace: Workspace, family: str, count: int, *, with_detection: bool) -> list[StoredFrame]:
    """Returns usable, unlabelled originals outside the held-out groups. Ids are hashes, so the first few are random.

    `with_detection` also leaves out frames that a person has had a word on, such as that a detection is wrong.
    """
    return _select(
        workspace,
        """family = ?1 and storage != 'none' and frames.id not in (select frame_id from held_out)
        and frames.id not in (select frame_id from revisions where kind = 'label')
        and not (?2 and frames.id in (select frame_id from marks where revision_id is not null))
        and (not ?2 or frames.id in (select frame_id from predictions where detection_count > 0))
        and frames.id not in (select frame_id from rankings where status = 'manual') order by frames.id limit ?3""",
        *(family, with_detection, count),
    )


def frame_paths(workspace: Workspace) -> dict[str, str]:
    """Returns the path that every frame is shown under, by its id."""
    return dict(workspace.sql("select id, path from frames"))


def owe_card_again(workspace: Workspace, frame_id: str) -> None:
    """Has a card go again, to pass on one that its device has corrected."""
    workspace.sql("delete from deliveries where frame_id = ? and kind = 'card'", frame_id)


def save_frame(
    workspace: Workspace, frame: Frame, inspection: Inspection, storage: Storage, origin: str, preview: bytes | None
) -> None:
    """Adds a frame, or brings its record up to date. Its original must be on disk first."""
    with workspace.writing():
        workspace.sql(  # what the model said holds only for the part of the picture that it was shown
            """delete from predictions where frame_id = ?1 and ?3 != 'none'
            and (select json_extract(record, '$.tags.ignore') from frames where id = ?1) is not ?2""",
            *(frame.id, frame.tags.get("ignore"), storage),
        )
        workspace.sql(
            """insert into frames values (?, ?, ?, ?, ?, ?, ?, ?) on conflict (id) do update set
            inspection_id = excluded.inspection_id, storage = excluded.storage, path = excluded.path,
            pixel_hash = excluded.pixel_hash, size_bytes = excluded.size_bytes, record = excluded.record""",
            *(frame.id, ensure_inspection(workspace, inspection), storage, origin, frame.path),
            *(frame.stats.pixel_hash, frame.size_bytes, frame.model_dump_json(exclude_defaults=True)),
        )
        if preview:
            workspace.sql("insert or replace into previews values (?, ?)", frame.id, preview)
        workspace.sql("delete from forgotten where frame_id = ?", frame.id)


def save_record(workspace: Workspace, frame: Frame) -> None:
    """Updates a known frame's position and tags. Another inspection or ignored zone needs `save_frame`."""
    workspace.sql("update frames set record = ? where id = ?", frame.model_dump_json(exclude_defaults=True), frame.id)


def preview_of(workspace: Workspace, frame_id: str) -> bytes:
    return bytes(workspace.value("select jpeg from previews where frame_id = ?", frame_id))


def copy_path(workspace: Workspace, frame_id: str) -> Path:
    return workspace.root / "frames" / frame_id[:2] / frame_id


def store_original(workspace: Workspace, frame_id: str, content: bytes) -> None:
    path = copy_path(workspace, frame_id)
    write_atomically(path, content)
    if path.read_bytes() != content:
        raise OSError(f"the copy at {path} does not read back as it was written")


def original_path(workspace: Workspace, stored: StoredFrame) -> Path:
    return Path(stored.frame.path) if stored.storage == "source" else copy_path(workspace, stored.frame.id)


def read_original(workspace: Workspace, stored: StoredFrame) -> bytes:
    if stored.storage == "none":
        raise BadContentError("only its card has arrived")
    content = read_file(original_path(workspace, stored))
    if sha256(content) != stored.frame.id:
        raise BadContentError("the file has changed since it was scanned")
    return content

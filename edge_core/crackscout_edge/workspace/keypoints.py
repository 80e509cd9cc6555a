"""Each frame's stored keypoints, by which it is matched to others."""

from typing import Literal

from crackscout_edge.survey.registration import Features
from crackscout_edge.workspace.workspace import Workspace


def keypoint_sources(workspace: Workspace, inspection_id: int) -> dict[str, bool]:
    """Returns the frames that have keypoints, and whether they come from the original or only from the preview."""
    query = "select id, from_original from frames join keypoints on frame_id = id where inspection_id = ?"
    return {frame_id: bool(from_original) for frame_id, from_original in workspace.sql(query, inspection_id)}


def load_keypoints(workspace: Workspace, frame_id: str, part: Literal["features", "words"]) -> bytes:
    return workspace.value(f"select {part} from keypoints where frame_id = ?", frame_id)


def save_keypoints(workspace: Workspace, frame_id: str, from_original: bool, words: bytes, features: bytes) -> None:
    with workspace.writing():
        workspace.sql("insert or replace into keypoints values (?, ?, ?, ?)", frame_id, from_original, words, features)
        workspace.sql("delete from matches where method = 'survey' and (first_id = ?1 or second_id = ?1)", frame_id)


def freed_keypoints(workspace: Workspace) -> set[str]:
    """Returns the frames that have no keypoints to match by, as after `free_keypoints`."""
    return set(workspace.column("select frame_id from keypoints where not length(words)"))


def free_keypoints(workspace: Workspace) -> bool:
    """Empties the keypoints of the oldest frames whose originals are gone. Returns whether it found any."""
    return bool(
        workspace.sql(
            """update keypoints set words = x'', features = ? where frame_id in (
                select frames.id from frames join keypoints on frame_id = frames.id
                join inspections on inspections.id = inspection_id
                where storage = 'none' and length(words) and not is_surveying order by frames.rowid limit 20)""",
            Features.empty().to_bytes(),
        ).rowcount
    )

"""The typed filter by which frames, and what is said of them, are looked up."""

import json
from collections.abc import Collection
from typing import TypedDict


class FrameQuery(TypedDict, total=False):
    """Selects the frames that meet every key given. With no key, that is all of them."""

    frame_id: str
    frame_ids: Collection[str]
    inspection_id: int
    family: str
    path: str  # the name that the frame is shown under
    source_paths: Collection[str]  # files that it was scanned from
    pixel_hash: str
    has_original: bool
    has_quality_problems: bool


_CONDITIONS = {
    "frame_id": "frames.id = ?",
    "frame_ids": "frames.id in (select value from json_each(?))",
    "inspection_id": "frames.inspection_id = ?",
    "family": """frames.inspection_id in (
        select inspections.id from inspections join sites on sites.name = site where family = ?)""",
    "path": "frames.path = ?",
    "source_paths": "frames.id in (select frame_id from sources where path in (select value from json_each(?)))",
    "pixel_hash": "frames.pixel_hash = ?",
    "has_original": "(frames.storage != 'none') = ?",
    "has_quality_problems": "(json_array_length(frames.record, '$.looks.quality') > 0) = ?",
}


def condition_of(query: FrameQuery) -> tuple[str, list[object]]:
    """Returns an SQL condition on the table `frames`, and its parameters."""
    if unknown := query.keys() - _CONDITIONS.keys():
        raise TypeError(f"unexpected keyword argument {unknown.pop()!r}")
    parameters = [
        json.dumps(list(value)) if isinstance(value, Collection) and not isinstance(value, str) else value
        for value in query.values()
    ]
    return " and ".join(_CONDITIONS[key] for key in query) or "1", parameters

"""A frame's site, date, element and surface as they are typed, and an edit of them."""

from __future__ import annotations

import datetime
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import NamedTuple

from crackscout import Workspace, find_frames, move_frames, recent_tags, remember_tags, tag_frames
from crackscout.parsing import parse_date

_TAGS = "element", "surface"


class Placement(NamedTuple):
    site: str | None
    date: datetime.date | None
    tags: dict[str, str]

    @classmethod
    def parse(cls, typed: Mapping[str, str]) -> Placement:
        """Reads the fields that were given. One that is absent says nothing."""
        day = parse_date(typed["date"]) if "date" in typed else None
        return cls(typed.get("site"), day, {key: typed[key] for key in _TAGS if key in typed})


@dataclass(frozen=True)
class PlacementEdit:
    frame_ids: tuple[str, ...]
    shared: dict[str, str | None]  # by field: what all the frames have, or None where they differ
    recent_tags: dict[str, list[str]]

    @classmethod
    def read(cls, workspace: Workspace, frame_ids: Sequence[str]) -> PlacementEdit:
        frames = find_frames(workspace, frame_ids=frame_ids)
        values = {
            "site": {stored.inspection.site for stored in frames},
            "date": {stored.inspection.day for stored in frames},
            **{key: {stored.frame.tags.get(key, "") for stored in frames} for key in _TAGS},
        }
        shared = {name: found.pop() if len(found) == 1 else None for name, found in values.items()}
        return cls(tuple(frame_ids), shared, recent_tags(workspace))

    def changes(self, typed: Mapping[str, str]) -> dict[str, str]:
        """Returns the fields that differ from what was shown. Emptying a tag removes it; a site or date stays."""
        return {
            name: value
            for name, value in typed.items()
            if value != (self.shared[name] or "") and (value or name in _TAGS)
        }

    def save(self, workspace: Workspace, placement: Placement) -> None:
        with workspace.writing():
            move_frames(workspace, find_frames(workspace, frame_ids=self.frame_ids), placement.site, placement.date)
            tag_frames(workspace, find_frames(workspace, frame_ids=self.frame_ids), placement.tags)
            remember_tags(workspace, placement.tags)

"""Finding the frames that a dataset without images names."""

import re
from collections import defaultdict
from functools import cached_property
from pathlib import Path

from crackscout_edge.labels.exported import own_stem
from crackscout_edge.labels.folders import as_uploaded
from crackscout_edge.workspace.frames import copy_path, find_frames, frame_paths
from crackscout_edge.workspace.workspace import Workspace

_IDENTITY = re.compile(r"(?P<frame_id>[0-9a-f]{64})|\d+x\d+-[0-9a-f]{32}")
_WITH_ID = re.compile(r"(.*)_([0-9a-f]{12})")


class StoredPhotos:
    """A workspace's frames by id, pixel hash, or any name that an export may have given them and that fits only one.

    Each is given as the path of its copy, which stands for the frame and need not exist.
    """

    def __init__(self, workspace: Workspace) -> None:
        self._workspace = workspace
        self.frame_ids: dict[Path, str] = {}  # of the paths that have been given out

    def get(self, name: str, /) -> Path | None:
        if not (frame_id := self._by_identity(name) or self._by_name(name)):
            return None
        self.frame_ids[path := copy_path(self._workspace, frame_id)] = frame_id
        return path

    def _by_identity(self, name: str) -> str | None:
        if not (form := _IDENTITY.fullmatch(name)):
            return None
        workspace = self._workspace
        found = find_frames(workspace, frame_id=name) if form["frame_id"] else find_frames(workspace, pixel_hash=name)
        return found[0].frame.id if found else None

    def _by_name(self, name: str) -> str | None:
        for ids_by_stem in self._stems:
            found = set(ids_by_stem.get(name, ()))
            if parts := _WITH_ID.fullmatch(name):
                found |= {frame_id for frame_id in ids_by_stem.get(parts[1], ()) if frame_id.startswith(parts[2])}
            if found:
                return found.pop() if len(found) == 1 else None
        return None

    @cached_property
    def _stems(self) -> tuple[dict[str, list[str]], ...]:
        """The ids by each frame's own stem, and then by what a tool makes of a stem with spaces or signs."""
        own, uploaded = defaultdict(list), defaultdict(list)
        for frame_id, path in frame_paths(self._workspace).items():
            own[stem := own_stem(path).casefold()].append(frame_id)
            if (renamed := as_uploaded(stem)) != stem:
                uploaded[renamed].append(frame_id)
                uploaded[stem.replace(" ", "_")].append(frame_id)
        return own, uploaded

"""What frames show and where they belong: tags, sites, dates and rigs."""

import json
from collections.abc import Mapping

from crackscout_edge.workspace.rigs import save_rig as save_rig
from crackscout_edge.workspace.rigs import tags_of_rig as tags_of_rig
from crackscout_edge.workspace.tags import move_frames as move_frames
from crackscout_edge.workspace.tags import tag_frames as tag_frames
from crackscout_edge.workspace.tags import tag_from_table as tag_from_table
from crackscout_edge.workspace.workspace import Workspace

_RECENT = 8


def recent_tags(workspace: Workspace) -> dict[str, list[str]]:
    """Returns the values last given to `remember_tags` for each key, latest first, to offer them again."""
    return json.loads(workspace.fact("recent tags") or "{}")


def remember_tags(workspace: Workspace, tags: Mapping[str, str]) -> None:
    """Puts these values at the head of `recent_tags`."""
    with workspace.writing():
        recent = recent_tags(workspace)
        recent |= {key: list(dict.fromkeys([new, *recent.get(key, ())]))[:_RECENT] for key, new in tags.items() if new}
        workspace.set_fact("recent tags", json.dumps(recent))

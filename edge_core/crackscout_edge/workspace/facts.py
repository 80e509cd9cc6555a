"""Single values that a workspace remembers, and that belong to no other store."""

import json
from collections.abc import Mapping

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


def is_prepared_for_study(workspace: Workspace) -> bool:
    return workspace.fact("prepared") is not None


def mark_prepared_for_study(workspace: Workspace) -> None:
    workspace.set_fact("prepared", True)

"""What frames show and where they belong: tags, sites, dates and rigs."""

import datetime
from collections.abc import Iterable

from crackscout_edge.workspace import tags as stored_tags
from crackscout_edge.workspace.facts import recent_tags as recent_tags
from crackscout_edge.workspace.facts import remember_tags as remember_tags
from crackscout_edge.workspace.frames import StoredFrame
from crackscout_edge.workspace.rigs import save_rig as save_rig
from crackscout_edge.workspace.rigs import tags_of_rig as tags_of_rig
from crackscout_edge.workspace.tags import tag_frames as tag_frames
from crackscout_edge.workspace.tags import tag_from_table as tag_from_table
from crackscout_edge.workspace.workspace import Workspace
from crackscout_models.families import current_manifest


def move_frames(
    workspace: Workspace,
    frames: Iterable[StoredFrame],
    site: str | None = None,
    day: datetime.date | None = None,
    family: str | None = None,
) -> None:
    """Moves frames to another site or date. With `family` they change their model too, and so their site."""
    stored_tags.move_frames(workspace, frames, site, day, family and current_manifest(workspace, family).design.family)

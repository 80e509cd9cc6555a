"""The frames that a crew should take again before it packs up."""

from typing import NamedTuple

from crackscout_edge.ingest.frame import Frame
from crackscout_edge.survey.scale import finest_width_mm, stated_number
from crackscout_edge.system.settings import Settings
from crackscout_edge.system.severity import material_of
from crackscout_edge.workspace.elements import as_measured
from crackscout_edge.workspace.frame_list import unreadable_files
from crackscout_edge.workspace.frames import find_frames
from crackscout_edge.workspace.rankings import pass_of
from crackscout_edge.workspace.workspace import Workspace


class Retake(NamedTuple):
    frame_id: str | None  # None for a file that could not be read
    path: str
    taken: str
    place: str
    reason: str


def coarseness(frame: Frame, family: str, settings: Settings) -> tuple[float, float] | None:
    """Returns the finest width that the frame shows and the finest that is wanted, in mm, if the first is too wide."""
    table, finest = settings.severity.get(material_of(family, frame.tags)), finest_width_mm(frame)
    wanted = stated_number(frame.tags, "target_width_mm") or (table and table.states[0].limit_mm)
    return (finest, wanted) if finest and wanted and finest > wanted and not frame.capture.thermal else None


def too_coarse(workspace: Workspace, inspection_id: int) -> dict[str, tuple[float, float]]:
    """Returns the `coarseness` of each frame that has one, by path."""
    frames = find_frames(workspace, inspection_id=inspection_id)
    measured = as_measured(workspace, frames)
    return {
        stored.frame.path: widths
        for stored in frames
        if (widths := coarseness(measured[stored.frame.id], stored.inspection.family, workspace.settings))
    }


def list_retakes(workspace: Workspace, inspection_id: int) -> list[Retake]:
    """Lists the flawed frames in the order taken, and then the unreadable files."""
    flawed = find_frames(workspace, inspection_id=inspection_id, has_quality_problems=True)
    retakes = []
    for frame in (stored.frame for stored in sorted(flawed, key=lambda stored: stored.shot)):
        capture, number = frame.capture, pass_of(workspace, frame.id)
        place = (
            frame.tags.get("element"),
            number and f"pass {number}",
            capture.height_m is not None and f"{capture.height_m:.1f} m up",
        )
        taken = f"{capture.captured_at:%H:%M:%S}" if capture.captured_at else ""
        retakes.append(
            Retake(
                frame.id, frame.path, taken, ", ".join(part for part in place if part), ", ".join(frame.stats.quality)
            )
        )
    unreadable = unreadable_files(workspace, inspection_id).items()
    return retakes + [Retake(None, path, "", "", reason) for path, reason in unreadable]

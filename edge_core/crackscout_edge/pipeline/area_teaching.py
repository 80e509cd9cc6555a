"""Teaching the second look an area class from people's outlines. It needs no trainer."""

from collections import defaultdict
from dataclasses import dataclass, field
from typing import NamedTuple

import numpy as np

from crackscout_edge.geometry.masks import Mask
from crackscout_edge.inference.classes import Classes
from crackscout_edge.inference.second_look.area_fitting import OutlinedFrame, fit_area_head, is_telling
from crackscout_edge.inference.second_look.areas import CLOSE_PATCHES
from crackscout_edge.inference.second_look.heads import shipped_heads
from crackscout_edge.labels.label import Label
from crackscout_edge.survey.statements import standing
from crackscout_edge.system.errors import CrackscoutError
from crackscout_edge.system.parallel import map_in_order
from crackscout_edge.system.progress import Progress
from crackscout_edge.workspace import revisions, teaching
from crackscout_edge.workspace.frames import StoredFrame, find_frames
from crackscout_edge.workspace.pixels import Pixels, decoding_threads
from crackscout_edge.workspace.workspace import Workspace

_FEWEST_FRAMES = 2
_MOST_OUTLINED, _MOST_SOUND = 30, 10  # frames; each takes a second


class AreaTeaching(NamedTuple):
    name: str
    outlines: int
    frames: int
    iou: float  # with each frame held out in turn


@dataclass
class _Said:
    """What people have said of one class in one frame."""

    masks: list[Mask] = field(default_factory=list)
    label: Label | None = None


def teach_area(
    workspace: Workspace, family: str, name: str, detectors_classes: Classes, progress: Progress
) -> AreaTeaching:
    """Fits and stores a class's head. What is left unmarked in an outlined frame counts as free of that class."""
    if not (heads := shipped_heads(family)) or not heads.areas:
        raise CrackscoutError(f"{family} has no second look; `crackscout train` teaches its classes")
    if name in (*detectors_classes.names, *detectors_classes.segments):
        raise CrackscoutError(f"the detector finds {name!r}; `crackscout train` teaches it")
    stored = {item.frame.id: item for item in find_frames(workspace, family=family)}
    said = sorted(_said_of(workspace, family, name, stored).items())
    chosen = [item for item in said if item[1].masks][:_MOST_OUTLINED]
    chosen += [item for item in said if not item[1].masks][: _MOST_SOUND * bool(chosen)]
    frames = []
    for frame in map_in_order(
        lambda item: _view(workspace, stored[item[0]], item[1]), chosen, decoding_threads(workspace)
    ):
        frames.append(frame)
        progress("Looking at the outlines", len(frames), len(chosen))
    if (usable := sum(map(is_telling, frames))) < _FEWEST_FRAMES:
        raise CrackscoutError(
            f"{name!r} needs outlines in at least {_FEWEST_FRAMES} photos, better in ten, and has them in {usable}; "
            f"a box does not count, nor an outline narrower than 1/{CLOSE_PATCHES} of its photo"
        )
    head, iou = fit_area_head(frames, heads.areas.patches.get(name))
    teaching.save_area_head(workspace, family, name, head)
    return AreaTeaching(name, sum(len(each.masks) for _, each in chosen), len(chosen), round(iou, 3))


def _said_of(workspace: Workspace, family: str, name: str, stored: dict[str, StoredFrame]) -> dict[str, _Said]:
    said = defaultdict[str, _Said](_Said)
    for frame_id, labelling in revisions.current_labels(workspace, family=family).items():
        shapes = [item for item in labelling.label.annotations if item.name == name]
        if labelling.split != "test" and labelling.label.checks(name) and all(item.mask for item in shapes):
            said[frame_id] = _Said([item.mask for item in shapes if item.mask], labelling.label)
    outlines = [item for found in revisions.outlines_in(workspace, stored).values() for item in found]
    statements = revisions.finding_statements(workspace, {item.finding_id for item in outlines})
    for finding_id, anchor, _ in outlines:
        is_rejected = any(word.values["state"] == "rejected" for word in standing(statements[finding_id], "state")[:1])
        if anchor.shape.name == name and anchor.shape.mask and anchor.frame_id in stored and not is_rejected:
            said[anchor.frame_id].masks.append(anchor.shape.mask)
    return said


def _view(workspace: Workspace, stored: StoredFrame, said: _Said) -> OutlinedFrame:
    stats = stored.frame.stats
    shown = np.zeros((stats.height, stats.width), np.uint8)
    for mask in said.masks:
        mask.paint(shown)
    checked = said.label.checked_pixels(stats.width, stats.height) | shown if said.label else np.ones_like(shown)
    return OutlinedFrame.of(Pixels(workspace, stored).best, shown > 0, checked == 0)

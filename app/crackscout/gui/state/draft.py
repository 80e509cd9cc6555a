"""One frame in the editor: its sketch, the edits that led there, and the effort so far."""

from __future__ import annotations

import time
from collections.abc import Sequence
from dataclasses import dataclass, field

from pydantic import BaseModel

from crackscout import (
    Box,
    Label,
    Prelabel,
    Route,
    StoredFrame,
    Workspace,
    accept_draft,
    label_of,
    list_classes,
    load_draft,
    prelabels_for,
    regions_to_label,
    resolve_frame,
    save_draft,
)
from crackscout.gui.state.sketch import Sketch, SketchShape
from crackscout.gui.worker_process import Context

_LONGEST_THOUGHT_S = 30.0  # a longer pause is a break, not labelling time


class DraftSnapshot(BaseModel):
    sketch: Sketch
    seconds: float
    clicks: int


@dataclass
class Draft:
    stored: StoredFrame
    route: Route
    regions: list[Box]  # none for a frame that is labelled whole
    history: list[Sketch]
    seconds: float = 0
    clicks: int = 0
    undone: list[Sketch] = field(default_factory=list)
    _active_at: float | None = None

    @classmethod
    def read(cls, workspace: Workspace, frame_id: str, route: Route, offered: Sequence[list[Prelabel]]) -> Draft:
        """Starts from the frame's label, or else from what `read_prelabels` gave, with corrections as an edit."""
        stored = resolve_frame(workspace, frame_id)
        if earlier := label_of(workspace, frame_id):
            items = tuple(SketchShape(annotation=annotation, by_hand=True) for annotation in earlier.annotations)
            draft = cls(stored, earlier.route, list(earlier.checked or ()), [Sketch(items=items)])
        else:
            draft = cls(stored, route, regions_to_label(workspace, stored), [])
            areas = list_classes(workspace, stored.inspection.family).areas
            for prelabels in offered:
                shapes = (
                    Label(route="dual", annotations=[item.annotation for item in prelabels]).only(route).annotations
                )
                items = tuple(
                    SketchShape(annotation=shape, correction=item.correction, is_area=shape.name in areas)
                    for shape, item in zip(shapes, prelabels, strict=True)
                )
                draft.edit(Sketch(items=items))
        if text := load_draft(workspace, frame_id):
            saved = DraftSnapshot.model_validate_json(text)
            draft.edit(saved.sketch)
            draft.seconds, draft.clicks = saved.seconds, saved.clicks
        return draft

    @property
    def sketch(self) -> Sketch:
        return self.history[-1]

    @property
    def region(self) -> Box | None:
        """The region being looked at: the first that is not done."""
        return next((region for region in self.regions if region not in self.sketch.checked), None)

    def edit(self, sketch: Sketch) -> None:
        if not self.history or sketch != self.sketch:
            self.history.append(sketch)
            self.undone.clear()

    def undo(self) -> None:
        if len(self.history) > 1:
            self.undone.append(self.history.pop())

    def redo(self) -> None:
        if self.undone:
            self.history.append(self.undone.pop())

    def note_activity(self, clicks: int = 0) -> None:
        now = time.monotonic()
        self.seconds += min(now - (self._active_at or now), _LONGEST_THOUGHT_S)
        self.clicks, self._active_at = self.clicks + clicks, now

    def snapshot(self) -> DraftSnapshot:
        return DraftSnapshot(sketch=self.sketch, seconds=self.seconds, clicks=self.clicks)


def read_prelabels(frame_id: str, context: Context) -> list[list[Prelabel]]:
    """Returns a frame's pre-labels before and after automatic correction. It is a job, as they wait for findings."""
    workspace, stored = context.workspace, resolve_frame(context.workspace, frame_id)
    return [
        prelabels_for(workspace, stored, corrected=corrected, progress=context.progress) for corrected in (False, True)
    ]


def keep(workspace: Workspace, frame_id: str, saved: DraftSnapshot) -> None:
    save_draft(workspace, frame_id, saved.model_dump_json())


def accept(workspace: Workspace, stored: StoredFrame, saved: DraftSnapshot, route: Route, *, whole_frame: bool) -> None:
    label = saved.sketch.as_label(route, whole_frame=whole_frame)
    accept_draft(workspace, stored, label, route=route, seconds=saved.seconds, clicks=saved.clicks)

"""One frame on the review desk: its sketch, the edits that led there, and the effort so far."""

from __future__ import annotations

import time
from dataclasses import dataclass, field

import numpy as np
from pydantic import BaseModel

from crackscout.api import labels
from crackscout.gui.state.sketch import Sketch, SketchShape
from crackscout_edge.geometry.arrays import Box
from crackscout_edge.labels.label import Label, Route
from crackscout_edge.selection.label_regions import informative_regions
from crackscout_edge.workspace import queue
from crackscout_edge.workspace.frames import StoredFrame, resolve_frame
from crackscout_edge.workspace.predictions import current_detections
from crackscout_edge.workspace.revisions import current_label
from crackscout_edge.workspace.validation import split_for
from crackscout_edge.workspace.workspace import Workspace

_LONGEST_THOUGHT_S = 30.0  # a longer pause is a break, not labelling time


class Saved(BaseModel):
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
    def read(cls, workspace: Workspace, frame_id: str, route: Route) -> Draft:
        """It starts from its label, or else from its pre-labels, whose automatic corrections are the first edit."""
        stored, word = resolve_frame(workspace, frame_id), current_detections(workspace, frame_id)
        # What validates a model must not be where that model chose to look.
        detections = word.detections if word and split_for(workspace, frame_id) == "train" else ()
        stats, rng = stored.frame.stats, np.random.default_rng(int(frame_id[:8], 16))
        draft = cls(stored, route, informative_regions(stats.width, stats.height, detections, rng), [])
        if earlier := current_label(workspace, frame_id):
            items = tuple(SketchShape(annotation=annotation, by_hand=True) for annotation in earlier.label.annotations)
            draft.route, draft.regions, draft.history = (
                earlier.label.route,
                list(earlier.label.checked or ()),
                [Sketch(items=items)],
            )
        else:
            for corrected in (False, True):
                prelabels = labels.prelabels_for(workspace, stored, corrected=corrected)
                shapes = (
                    Label(route="dual", annotations=[item.annotation for item in prelabels]).only(route).annotations
                )
                items = tuple(
                    SketchShape(annotation=shape, correction=item.correction)
                    for shape, item in zip(shapes, prelabels, strict=True)
                )
                draft.edit(Sketch(items=items))
        if text := workspace.value("select content from drafts where frame_id = ?", frame_id):
            saved = Saved.model_validate_json(text)
            draft.edit(saved.sketch)
            draft.seconds, draft.clicks = saved.seconds, saved.clicks
        return draft

    @property
    def sketch(self) -> Sketch:
        return self.history[-1]

    @property
    def region(self) -> Box | None:
        """The one being looked at: the first that is not done."""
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

    def snapshot(self) -> Saved:
        return Saved(sketch=self.sketch, seconds=self.seconds, clicks=self.clicks)


def keep(workspace: Workspace, frame_id: str, saved: Saved) -> None:
    """A draft is not yet a label: it trains nothing and goes nowhere."""
    workspace.sql("insert or replace into drafts values (?, ?)", frame_id, saved.model_dump_json())


def accept(workspace: Workspace, stored: StoredFrame, saved: Saved, route: Route, *, whole_frame: bool) -> None:
    with workspace.writing():
        labels.save_label(workspace, stored, saved.sketch.as_label(route, whole_frame=whole_frame))
        queue.record_effort(workspace, stored.frame.id, route, saved.seconds, saved.clicks)
        workspace.sql("delete from drafts where frame_id = ?", stored.frame.id)

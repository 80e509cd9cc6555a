"""What the review of findings can teach the network: shapes that people stand behind, and shapes that they reject."""

from collections import defaultdict
from collections.abc import Iterator
from typing import NamedTuple

from crackscout_edge.geometry.annotation import Annotation
from crackscout_edge.pipeline.outline_edits import shape_of
from crackscout_edge.survey.statements import Anchor, Statement, standing
from crackscout_edge.workspace.added_classes import classes_of
from crackscout_edge.workspace.frames import find_frames
from crackscout_edge.workspace.revisions import current_labels, finding_statements
from crackscout_edge.workspace.validation import reviewed_findings, untrainable_frames
from crackscout_edge.workspace.workspace import Workspace


class FrameVerdicts(NamedTuple):
    """The shapes that people have judged in one frame. They are silent on every other pixel."""

    drawn: list[Annotation]  # people's own outlines of defects
    confirmed: list[Annotation]  # the model's outlines: a defect is there, but nobody has checked its edges
    rejected: list[Annotation]


class TrainingVerdicts(NamedTuple):
    frames: dict[str, FrameVerdicts]
    findings: int  # that they are about

    @classmethod
    def of(cls, workspace: Workspace, family: str) -> "TrainingVerdicts":
        """Reads the statements themselves, so a verdict covers what its author saw, whatever models came since."""
        classes, frames = classes_of(workspace, family), _trainable_frames(workspace, family)
        found, count = defaultdict[str, FrameVerdicts](lambda: FrameVerdicts([], [], [])), 0
        for is_rejected, anchors in _judged_shapes(workspace, family, frames):
            taught = [item for item in anchors if item.frame_id in frames and classes.defect_id(item.shape.name)]
            count += bool(taught)
            for anchor in taught:
                drawn, confirmed, rejected = found[anchor.frame_id]
                (rejected if is_rejected else confirmed if anchor.by_model else drawn).append(anchor.shape)
        return cls(dict(sorted(found.items())), count)


def _trainable_frames(workspace: Workspace, family: str) -> set[str]:
    judging = {key for key, labelling in current_labels(workspace, family=family).items() if labelling.split != "train"}
    at_hand = {stored.frame.id for stored in find_frames(workspace, family=family, has_original=True)}
    return at_hand - judging - untrainable_frames(workspace)


def _judged_shapes(workspace: Workspace, family: str, frames: set[str]) -> Iterator[tuple[bool, list[Anchor]]]:
    """Yields each finding that someone has rejected, confirmed, gauged or drawn: whether rejected, and its shapes."""
    statements = finding_statements(workspace, reviewed_findings(workspace, family))
    states, gauges, outlines = (_in_force(statements, field) for field in ("state", "gauged_width_mm", "outlines"))
    for finding_id in sorted(statements):
        word, gauge = states.get(finding_id), gauges.get(finding_id)
        state = word.values["state"] if word else None
        if state not in ("confirmed", "rejected"):  # nobody holds a gauge to what is no crack
            word = gauge if gauge and gauge.values["gauged_width_mm"] else None
        if finding_id in outlines:
            anchors = [item for item in outlines[finding_id].values["outlines"] if word or not item.by_model]
        else:
            views = (shape_of(workspace, seen) for seen in (word.seen if word else ()) if seen.frame_id in frames)
            anchors = [view.model_copy(update={"by_model": True}) for view in views]
        yield state == "rejected", anchors


def _in_force(statements: dict[str, list[Statement]], field: str) -> dict[str, Statement]:
    """Returns each finding's standing statement on a field. One made after a merge replaces those under other ids."""
    subjects = {statement.id: finding_id for finding_id, own in statements.items() for statement in own}
    strongest_first = standing((statement for own in statements.values() for statement in own), field)
    return {subjects[statement.id]: statement for statement in reversed(strongest_first)}

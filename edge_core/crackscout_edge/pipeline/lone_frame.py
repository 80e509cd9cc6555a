"""The findings' steps for one frame, as if no other showed the same place. It writes nothing."""

from crackscout_edge.geometry.annotation import Annotation, joined
from crackscout_edge.pipeline.clusters import as_mark, overlaps_of
from crackscout_edge.pipeline.sightings import sight_frame
from crackscout_edge.survey.comparison import Checked, FrameSightings, compare_frame
from crackscout_edge.survey.description import describe
from crackscout_edge.survey.finding import Finding
from crackscout_edge.survey.grouping import group_sightings
from crackscout_edge.survey.identity import Issued, identify
from crackscout_edge.survey.lookalikes import corrected
from crackscout_edge.workspace import marks
from crackscout_edge.workspace.added_classes import classes_of
from crackscout_edge.workspace.elements import as_measured
from crackscout_edge.workspace.frames import StoredFrame
from crackscout_edge.workspace.revisions import confirming_shapes, current_label, finding_statements
from crackscout_edge.workspace.teaching import corrections_of
from crackscout_edge.workspace.workspace import Workspace


def measure_alone(workspace: Workspace, stored: StoredFrame) -> list[tuple[Finding, Annotation]]:
    """Returns its findings with their shapes, heeding what people have said of its pixels."""
    frame, family = stored.frame, stored.inspection.family
    classes, labelling = classes_of(workspace, family), current_label(workspace, frame.id)
    sighted, detections = sight_frame(workspace, stored, classes)
    sightings, shapes = [item for item, _ in sighted], {item.key: shape for item, shape in sighted}
    checked = Checked(labelling.label, detections, frame, classes) if labelling else None
    comparisons = compare_frame(FrameSightings(frame, sightings, checked, is_scored=True), [])

    issued: dict[str, Issued] = {}
    for item in marks.statement_marks_in(workspace, frame.id):
        own = issued.setdefault(item.finding_id, Issued(item.finding_id, is_here=False))
        own.marks.append(as_mark(item))
        own.overlaps += overlaps_of(item, comparisons, sightings)
    for finding_id, said in finding_statements(workspace, issued).items():
        issued[finding_id].statements = [
            statement._replace(seen=tuple(seen for seen in statement.seen if seen.frame_id == frame.id))
            for statement in said
        ]

    frames, confirming = as_measured(workspace, [stored]), confirming_shapes(workspace, [frame.id])
    described = [
        describe(item.id or "", item, frames, frames, family, confirming).rated_by(workspace.settings)
        for item in identify(group_sightings(sightings, comparisons), list(issued.values()), comparisons)
    ]
    return [
        (
            item,
            joined(
                [shapes[key] for key in item.best_view.keys if key in shapes]
                or [Annotation(name=item.name, xyxy=item.best_view.xyxy)]
            ),
        )
        for item in corrected(described, corrections_of(workspace, family))
    ]

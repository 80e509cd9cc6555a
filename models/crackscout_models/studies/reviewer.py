"""A reviewer who confirms and rejects the model's detections from a dataset's truth."""

from collections.abc import Iterator, Mapping
from itertools import islice

from crackscout_edge.geometry.annotation import Annotation
from crackscout_edge.inference.bundle import Bundle
from crackscout_edge.labels.label import LabelledFile
from crackscout_edge.survey.statements import Anchor, FindingEdit, FindingValues
from crackscout_edge.system.files import sha256
from crackscout_edge.workspace import rankings, revisions
from crackscout_edge.workspace.predictions import current_detections
from crackscout_edge.workspace.validation import frames_with_verdicts
from crackscout_edge.workspace.workspace import Workspace
from crackscout_models.evaluation import is_real
from crackscout_models.studies.preparation import ANNOTATOR
from crackscout_models.studies.truth import Truth


def review(workspace: Workspace, bundle: Bundle, truth: Truth, files: Mapping[str, LabelledFile], count: int) -> None:
    """Gives up to `count` verdicts, on the unlabelled frames with the best scores that have none yet."""
    for anchor, real in islice(_judged_detections(workspace, bundle, truth, files), count):
        values: FindingValues = {"outlines": (anchor,), "state": "confirmed" if real else "rejected"}
        edit = FindingEdit(finding_id=sha256(anchor.model_dump_json().encode())[:8], values=values)
        revisions.write(workspace, anchor.frame_id, edit, ANNOTATOR)


def _judged_detections(
    workspace: Workspace, bundle: Bundle, truth: Truth, files: Mapping[str, LabelledFile]
) -> Iterator[tuple[Anchor, bool]]:
    done, ranked = frames_with_verdicts(workspace), rankings.ranked_frames(workspace, bundle.family, bundle.id)
    for frame in sorted(ranked, key=lambda item: (-item.score, item.frame_id)):
        said = current_detections(workspace, frame.frame_id)
        if said and frame.shows_defect and frame.status == "candidate" and frame.frame_id not in done:
            image, label = truth.load(files[frame.frame_id])
            checked = label.checked_pixels(*image.shape[1::-1])
            for item in said.detections:
                shape = Annotation(name=item.name, xyxy=item.xyxy, mask=item.mask)
                real = is_real(shape, label, checked, truth.classes)
                yield Anchor(frame_id=frame.frame_id, shape=shape, by_model=True), bool(real)

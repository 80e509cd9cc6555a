"""CRAAC's automatic corrections: what a reviewer did to the most certain frames is done to similar instances.

They edit pre-labels only. Findings and measurements never see them.
"""

from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import combinations
from typing import Literal

import numpy as np

from crackscout_edge.geometry import boxes
from crackscout_edge.geometry.annotation import Annotation
from crackscout_edge.geometry.arrays import Box, Floats, unit_length
from crackscout_edge.geometry.masks import Mask
from crackscout_edge.inference.bundle import Bundle
from crackscout_edge.inference.manifest import Manifest, Template
from crackscout_edge.inference.prediction import Detection, Prediction
from crackscout_edge.labels.clicks import edits_between, overlaps_of
from crackscout_edge.labels.label import Label
from crackscout_edge.system.settings import CraacSettings, Settings

_VOTERS = 3
_ALREADY_OFFERED_IOU = 0.3


@dataclass(frozen=True)
class Prelabel:
    annotation: Annotation
    correction: Literal["added", "changed", "merged"] | None = None


def offered(prediction: Prediction, threshold: float | None) -> tuple[list[Detection], list[Detection]]:
    """Returns the uncorrected pre-labels, and the proposals that are left over."""
    if threshold is None:
        return list(prediction.detections), list(prediction.rejected)
    everything = sorted(prediction.detections + prediction.rejected, key=lambda item: -item.probability)
    count = sum(item.probability >= threshold for item in everything)
    return everything[:count], everything[count:]


def prelabels_of(prediction: Prediction, bundle: Bundle, settings: Settings) -> list[Prelabel]:
    instances, proposals = offered(prediction, bundle.manifest.prelabel_threshold)
    if settings.rounds.policy_of(bundle.family) != "craac" or not settings.craac.correct:
        return [Prelabel(_plain(item)) for item in instances]
    corrected = _corrected(
        instances, proposals, _TemplateVoter(prediction, bundle, settings.craac), settings.craac.objectness
    )
    return merged(corrected, min(prediction.width, prediction.height), settings.craac)


def templates_of(
    frame_id: str, prediction: Prediction, label: Label, manifest: Manifest, objectness: float
) -> Iterator[Template]:
    """Yields templates from what the model of `manifest` offered for a frame, and what the reviewer made of it."""

    def template(xyxy: Box, action: str, predicted: str, corrected: str) -> Template:
        return Template(frame_id=frame_id, xyxy=xyxy, action=action, predicted=predicted, corrected=corrected)

    instances, proposals = offered(label.checked_detections(prediction), manifest.prelabel_threshold)
    for before, after, _ in edits_between(instances, label.annotations):
        if before and after:  # a resize votes to keep
            yield template(before.xyxy, "keep" if before.name == after.name else "change", before.name, after.name)
        elif item := before or after:
            yield template(item.xyxy, "delete" if before else "add", item.name, item.name)
    likely = [item for item in proposals if item.probability >= objectness]
    for item, overlap in zip(likely, overlaps_of(likely, label.annotations), strict=True):
        if overlap.max(initial=0) < 0.5:
            yield template(item.xyxy, "ignore", item.name, item.name)


class _TemplateVoter:
    """The bundle's templates, voting on one frame's instances."""

    def __init__(self, prediction: Prediction, bundle: Bundle, settings: CraacSettings) -> None:
        self._templates, self._settings = bundle.manifest.templates, settings
        self._similarity: dict[Detection, Floats] = {}
        if self._templates and len(prediction.instance_embeddings):
            # Features after a ReLU all point the same way until they are centred.
            own, known = (
                unit_length(embeddings - bundle.arrays.instance_mean)
                for embeddings in (prediction.instance_embeddings, bundle.arrays.template_embeddings)
            )
            cosines = (own @ known.T).clip(max=1)
            self._similarity = dict(zip(prediction.detections + prediction.rejected, cosines, strict=True))

    def vote(self, item: Detection, *, is_proposal: bool) -> Template | None:
        """Returns a template with the majority's action among the three most like it, or else the nearest."""
        settings, similarity = self._settings, self._similarity.get(item, np.zeros(0))
        least = {"add": settings.add_similarity, "ignore": settings.add_similarity}
        if not is_proposal:
            least = {"delete": settings.delete_similarity, "change": settings.change_similarity}
            least["keep"] = min(least.values())
        voters = [
            template
            for index in np.argsort(-similarity, kind="stable")
            for template in [self._templates[index]]
            if similarity[index] > least.get(template.action, np.inf)
            and abs(_aspect(item.xyxy) / _aspect(template.xyxy) - 1) <= settings.aspect_tolerance
            and (is_proposal or template.predicted == item.name)
        ][:_VOTERS]
        votes = Counter(template.action for template in voters)
        return max(voters, key=lambda template: votes[template.action], default=None)


def _corrected(
    instances: Sequence[Detection], proposals: Sequence[Detection], voter: _TemplateVoter, objectness: float
) -> list[Prelabel]:
    prelabels = []
    for item in instances:
        template = voter.vote(item, is_proposal=False)
        if template and template.action == "change":
            prelabels.append(Prelabel(_plain(item, template.corrected), "changed"))
        elif not template or template.action != "delete":
            prelabels.append(Prelabel(_plain(item)))
    for item in (item for item in proposals if item.probability >= objectness):
        is_new = overlaps_of([item], [known.annotation for known in prelabels]).max(initial=0) < _ALREADY_OFFERED_IOU
        if is_new and (template := voter.vote(item, is_proposal=True)) and template.action == "add":
            prelabels.append(Prelabel(_plain(item, template.corrected), "added"))
    return prelabels


def merged(prelabels: Sequence[Prelabel], short_side: int, settings: CraacSettings) -> list[Prelabel]:
    """Joins instances of one class that are of like area and close together."""
    remaining, joined = dict(enumerate(prelabels)), []
    for first, second in combinations(range(len(prelabels)), 2):
        one, other = prelabels[first].annotation, prelabels[second].annotation
        if first in remaining and second in remaining and one.name == other.name:
            xyxy = np.array([one.xyxy, other.xyxy])
            areas, centres = boxes.area(xyxy), (xyxy[:, :2] + xyxy[:, 2:]) / 2
            alike = np.ptp(areas) < settings.merge_area_difference * areas.max()
            if alike and np.linalg.norm(centres[0] - centres[1]) < settings.merge_distance * short_side:
                del remaining[first], remaining[second]
                joined.append(Prelabel(_union(one, other), "merged"))
    return [*remaining.values(), *joined]


def _union(one: Annotation, other: Annotation) -> Annotation:
    drawn = [item.mask for item in (one, other) if item.mask]
    return Annotation(
        name=one.name, xyxy=boxes.around([one.xyxy, other.xyxy]), mask=Mask.union(drawn) if drawn else None
    )


def _plain(item: Detection, name: str | None = None) -> Annotation:
    return Annotation(name=name or item.name, xyxy=item.xyxy, mask=item.mask)


def _aspect(xyxy: Box) -> float:
    return max(xyxy[2] - xyxy[0], 1) / max(xyxy[3] - xyxy[1], 1)

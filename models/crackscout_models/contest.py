"""Setting a newly trained model against the current one: on validation labels, or on frames for people to judge."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from crackscout_edge.inference.manifest import Design
from crackscout_edge.inference.model import Model
from crackscout_edge.ingest.pixels import decode
from crackscout_edge.survey.zones import outside_ignored_zones
from crackscout_edge.system.errors import BadContentError
from crackscout_edge.system.progress import Progress
from crackscout_edge.workspace.frames import StoredFrame, find_frames, read_original
from crackscout_edge.workspace.revisions import current_labels
from crackscout_edge.workspace.validation import held_out_frames
from crackscout_edge.workspace.workspace import Workspace
from crackscout_models.disputes import Disagreement, find_disagreements, sample_of
from crackscout_models.evaluation import Outcome, is_real

_MOST_FRAMES, _MOST_MEGAPIXELS, _FEWEST_FRAMES = 300, 300, 10


class Disputes(NamedTuple):
    sample: list[Disagreement]
    agreed_px: float


def find_disputes(workspace: Workspace, current: Model, new: Model, progress: Progress) -> Disputes:
    """Runs both models on frames that the new one has not learnt from, and samples where they disagree."""
    frames, found, agreed = _frames_to_compare(workspace, new), list[Disagreement](), 0.0
    for done, stored in enumerate(frames):
        progress("Comparing the models", done, len(frames))
        try:
            image = decode(read_original(workspace, stored))
        except BadContentError:  # an archive scanned in place may be unplugged
            continue
        said = (outside_ignored_zones(stored.frame, model.predict(image).detections) for model in (current, new))
        differing, shared = find_disagreements(stored.frame.id, next(said), next(said), new.design)
        found, agreed = found + differing, agreed + shared
    rng = np.random.default_rng(int(new.bundle.id[:8], 16))
    return Disputes(sample_of(found, workspace.settings.rounds.disputes, rng), agreed)


def _frames_to_compare(workspace: Workspace, new: Model) -> list[StoredFrame]:
    """Takes the frames that only validate, and others where those are few. Frames that trained are the last resort."""
    manifest, family = new.bundle.manifest, new.bundle.family
    splits = {key: labelling.split for key, labelling in current_labels(workspace, family=family).items()}
    trained = {*manifest.labelled_frames, *manifest.reviewed_frames}
    validating = held_out_frames(workspace).keys() | {key for key, split in splits.items() if split == "val"}
    usable = [
        stored
        for stored in sorted(find_frames(workspace, family=family, has_original=True), key=lambda item: item.frame.id)
        if splits.get(stored.frame.id) != "test" and not stored.frame.stats.quality and not stored.frame.capture.thermal
    ]
    frames = [stored for stored in usable if stored.frame.id in validating]
    if len(frames) < _FEWEST_FRAMES:
        frames += [stored for stored in usable if stored.frame.id not in validating | trained]
    frames = (frames or usable)[:_MOST_FRAMES]
    megapixels = np.cumsum([0] + [stored.frame.stats.width * stored.frame.stats.height / 1e6 for stored in frames])
    return frames[: np.searchsorted(megapixels, _MOST_MEGAPIXELS)]


def judged_by_labels(
    frame_ids: Sequence[str], current: Sequence[Outcome], new: Sequence[Outcome], design: Design
) -> list[tuple[Disagreement, bool]]:
    """Returns each disagreement on labelled frames that the label speaks of, and whether it is a real defect."""
    judged = []
    for frame_id, before, after in zip(frame_ids, current, new, strict=True):
        found, _ = find_disagreements(frame_id, before.prediction.detections, after.prediction.detections, design)
        checked = after.label.checked_pixels(after.prediction.width, after.prediction.height)
        answers = (is_real(item.shape, after.label, checked, design.classes) for item in found)
        judged += [(item, answer) for item, answer in zip(found, answers, strict=True) if answer is not None]
    return judged

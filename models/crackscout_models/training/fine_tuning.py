"""One fine-tuning: everything that it needs, and the recipe that turns that into weights."""

import copy
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path

import cv2
import numpy as np
import torch

from crackscout_edge.geometry.arrays import Image
from crackscout_edge.inference.manifest import Design
from crackscout_edge.labels.label import Label, LabelledImage
from crackscout_edge.pipeline.training_verdicts import FrameVerdicts
from crackscout_edge.system.settings import TrainingSettings
from crackscout_models.network import Network
from crackscout_models.training import processes
from crackscout_models.training.consistency import consistency
from crackscout_models.training.loop import Regulariser, Schedule, fit
from crackscout_models.training.pyramid import pyramid
from crackscout_models.training.replay import replay
from crackscout_models.training.samples import UNKNOWN, Scene, Source, crops_of, mixture
from crackscout_models.training.verdicts import verdict_scenes

_EXCERPT_PX = 640
_SCALES, _CAMERA_STRENGTH = (0.85, 1.2), 0.5
# Most labelled frames of a flight are clean and most of the rest have only boxes, yet masks teach the most.
_MASK_SHARE, _BOX_SHARE, _CLEAN_SHARE = 0.55, 0.3, 0.15
_COARSE_SHARE = 0.12
_ON_DEFECT = 0.7
_STEPS_PER_LABEL = 16
_DEEP_RATE = 0.25  # at the full rate, a hundred steps on cracks halve what the deep trunk knows of potholes
_ECHO_FROM_STEPS = 600  # echoing first fills a window of samples


@dataclass(frozen=True)
class FineTuneJob:
    """Under torchrun it goes whole to the other processes, which have no workspace."""

    parent: Network
    design: Design
    labelled: Sequence[Scene]
    coarse: Sequence[Scene]  # the labelled frames' coarser views
    reviewed: Sequence[Scene]  # around verdicts on findings
    reviewed_share: float  # of what people taught
    unlabelled: Sequence[Scene]
    pseudo_labelled: Sequence[Scene]  # as the parent labels them
    rehearsal_share: float  # of the crops
    settings: TrainingSettings
    steps: int
    is_refinement: bool  # the parent is a seed's descendant, and knows every class
    from_seed: bool  # the parent knows data that is not here, and must not forget it
    parent_share: float  # of the weights that result
    beta: float  # the consistency loss's weight
    seed: int

    @property
    def refines_lines(self) -> bool:
        """Whether nearly all that there is to learn is the segmenter's."""
        return self.is_refinement and self.design.regions_absorb_boxes

    @property
    def schedule(self) -> Schedule:
        # The deep trunk tells kinds of damage apart by their extent. The shallow one learns more from many small crops.
        side = min(320, (self.design.short_side_px or 320) // 32 * 32) if self.design.deep else 160
        return Schedule(
            self.steps,
            self.settings.learning_rate * (_DEEP_RATE if self.is_refinement and self.design.deep else 1),
            batch_size=8 if self.design.deep or self.refines_lines else 12,
            side=side,
            detector_weight=0.3 if self.design.regions_absorb_boxes else 1.0,
            detector_every=4 if self.refines_lines else 1,
            loss_prediction_weight=self.settings.loss_prediction_weight,
            freeze_statistics=self.from_seed,
            batches_per_step=self.settings.batches_per_step,
            echoes=2 if self.refines_lines and self.steps >= _ECHO_FROM_STEPS else 1,
            seed=self.seed,
        )

    @property
    def source(self) -> Source:
        defective = [scene for scene in self.labelled if len(scene.defect_points)]
        labelled = [
            ([scene for scene in defective if (scene.segments != UNKNOWN).any()], _MASK_SHARE),
            ([scene for scene in defective if (scene.segments == UNKNOWN).all()], _BOX_SHARE),
            ([scene for scene in self.labelled if not len(scene.defect_points)], _CLEAN_SHARE),
            (list(self.coarse), _COARSE_SHARE),
        ]
        # As many real defects as rejected ones, or a review that mostly rejects would teach it to mark nothing.
        reviewed = [
            ([scene for scene in self.reviewed if bool(len(scene.defect_points)) == real], 1.0) for real in (0, 1)
        ]
        parts = (labelled, 1 - self.reviewed_share), (reviewed, self.reviewed_share)
        own = mixture(
            [
                (crops_of(scenes, _SCALES, _CAMERA_STRENGTH, _ON_DEFECT), share * weight / total)
                for kinds, share in parts
                for total in [sum(weight for scenes, weight in kinds if scenes)]
                for scenes, weight in kinds
                if scenes
            ]
        )
        drawn_share = self.settings.replay_share if self.from_seed else 0
        taught = mixture([(own, 1 - drawn_share), (replay(self.design.classes, own), drawn_share)])
        if not self.pseudo_labelled:
            return taught
        rehearsed = crops_of(self.pseudo_labelled, _SCALES, _CAMERA_STRENGTH, on_defect=1.0)
        return mixture([(taught, 1 - self.rehearsal_share), (rehearsed, self.rehearsal_share)])


def parent_share_for(label_count: float, steps: int, share: float, rehearsal_share: float) -> float:
    """Returns the parent's share of the new weights, which alone would overshoot, as the labelled frames are odd.

    Many steps on few labels overshoot further, and rehearsed ones less.
    """
    least = share * (1 - rehearsal_share)
    return 1 - (1 - least) * min(1, _STEPS_PER_LABEL * label_count / steps)


def excerpts_of(scenes: Iterable[Scene], each: int) -> Iterator[Scene]:
    """Yields at most `each` windows of a large frame."""
    rng = np.random.default_rng(0)
    for scene in scenes:
        yield from scene.excerpts(rng, _EXCERPT_PX, each)


def labelled_excerpts(frames: Iterable[LabelledImage], design: Design, each: int) -> tuple[list[Scene], list[Scene]]:
    """Returns about `each` windows of every frame: those at the working resolution, and those of coarser views."""
    rng, fine, coarse = np.random.default_rng(0), list[Scene](), list[Scene]()
    for frame in frames:
        scene, *views = pyramid(scene_of(*frame, design), design.coarse_scales)
        fine += scene.excerpts(rng, _EXCERPT_PX, each)
        coarse += [part for view in views for part in view.excerpts(rng, _EXCERPT_PX // 2, 1 + each // 4)]
    return fine, coarse


def reviewed_excerpts(image: Image, verdicts: FrameVerdicts, design: Design, each: int) -> list[Scene]:
    """Returns windows around a frame's verdicts, at each scale. They are small, so that most crops hold a verdict."""
    rng, side, excerpts = np.random.default_rng(0), _EXCERPT_PX // (2 if design.deep else 3), list[Scene]()
    for scene in verdict_scenes(image, verdicts, design.classes):
        for level, view in enumerate(pyramid(_at_working_size(scene, design), design.coarse_scales)):
            excerpts += [] if view.is_blank else view.excerpts(rng, side, max(1, each // 4**level))
    return excerpts


def scene_of(image: Image, label: Label, design: Design) -> Scene:
    """Returns a labelled frame at the working resolution."""
    return _at_working_size(Scene.from_label(image, label, design.classes), design)


def _at_working_size(scene: Scene, design: Design) -> Scene:
    scale = (design.short_side_px or np.inf) / min(scene.image.shape[:2])
    return scene.resized(scale) if scale < 1 else scene


def learn(job: FineTuneJob, state_file: Path | None = None, on_step: Callable[[int], None] = lambda _: None) -> Network:
    cv2.setNumThreads(1)  # its threads only get in the way on small crops
    device = processes.own_device(job.settings.device)
    network = copy.deepcopy(job.parent).to(device)
    if not job.refines_lines:  # the first layers are a quarter of the work, and matter only to a hairline's pixels
        network.trunk.stem.requires_grad_(False)
        network.trunk.to_stride_4.requires_grad_(False)
    with torch.device(device):
        fit(
            network,
            job.source,
            job.schedule,
            absorb=job.design.regions_absorb_boxes,
            regularisers=_regularisers(job),
            state_file=state_file,
            on_step=lambda step, _: on_step(step),
        )
    for weights, parent_weights in zip(network.cpu().parameters(), job.parent.parameters(), strict=True):
        weights.data.lerp_(parent_weights.data, job.parent_share)
    return network


def assist() -> None:
    """Joins the first process's training, as every other process does under torchrun."""
    job: FineTuneJob | None = processes.from_first(None)
    assert job is not None
    learn(job)


def _regularisers(job: FineTuneJob) -> dict[str, Regulariser]:
    terms, side = {}, job.schedule.side
    if job.beta:
        sources = [crops_of(scenes, _SCALES, 0) for scenes in (job.labelled, job.unlabelled) if scenes]
        terms["consistency"] = consistency(sources, side, job.beta, absorb=job.design.regions_absorb_boxes)
    return terms

"""The `road` seed: boxes from one vehicle survey, masks from another."""

from collections import Counter
from pathlib import Path

import numpy as np

from crackscout_edge.inference.classes import Classes, DefectClass
from crackscout_edge.inference.manifest import Design
from crackscout_edge.labels.folders import images_by_stem
from crackscout_edge.labels.mask_png import read_mask_pngs
from crackscout_edge.labels.voc import read_voc
from crackscout_models.recipes.data import groups_by_file_name, is_held_out
from crackscout_models.recipes.recipe import Ingredients, Recipe
from crackscout_models.recipes.road_variety import POTHOLE, cut_out, varied_crops
from crackscout_models.training.loop import Schedule
from crackscout_models.training.samples import Scene, crops_of, mixture

CLASSES = Classes(
    defects=(
        DefectClass(name="longitudinal crack", segment="crack", aliases=("D00", "longitudinal"), directed=True),
        DefectClass(name="transverse crack", segment="crack", aliases=("D10", "transverse"), directed=True),
        DefectClass(name="alligator crack", segment="crack", aliases=("D20", "alligator")),
        DefectClass(name="pothole", segment="pothole", aliases=("D40",)),
        DefectClass(name="patch", aliases=("Repair",)),
    ),
    segments=("crack", "pothole"),
)
_LARGEST_HELD_OUT_GROUP = 12  # a few scenes are so long that holding one out would starve training


def gather(data: Path) -> Ingredients:
    groups = groups_by_file_name(data / "road-boxes/metadata.csv")
    boxed = read_voc(data / "road-boxes/train/images", data / "road-boxes/train/annotations")
    sizes = Counter(groups.values())
    small_groups = {group for group, size in sizes.items() if size <= _LARGEST_HELD_OUT_GROUP and is_held_out(group)}
    held_out = [frame for frame in boxed if groups[frame.path.name] in small_groups]
    masked = read_mask_pngs(
        images_by_stem(data / "road-masks/train/images"), data / "road-masks/train/masks", CLASSES.segments
    )
    box_scenes = [Scene.from_label(*frame.load(CLASSES), CLASSES) for frame in boxed if frame not in held_out]
    drawn = [frame.load(CLASSES) for frame in masked]
    masks = crops_of([Scene.from_label(*frame, CLASSES) for frame in drawn], (0.55, 0.8), 0.7)
    potholes = [
        cut_out(image, np.array(item.xyxy), POTHOLE)
        for image, label in drawn
        for item in label.annotations
        if item.name == "pothole" and item.mask and item.mask.area > 150
    ]
    as_filmed = mixture([(crops_of(box_scenes, (0.6, 1.0), 0.7), 0.88), (masks, 0.12)])
    varied = mixture([(varied_crops(box_scenes, potholes), 0.9), (masks, 0.1)])
    return Ingredients((lambda _: as_filmed, lambda _: varied), [frame.load(CLASSES) for frame in held_out])


RECIPE = Recipe(
    design=Design(
        family="road",
        classes=CLASSES,
        deep=True,
        short_side_px=384,
        clip_percentile=99.99,  # the deep trunk has rare huge activations; clipping them halves the INT8 error
        regions_absorb_boxes=False,
        region_threshold=0.25,
        box_threshold=0.2,
    ),
    stages=(
        Schedule(steps=3600, learning_rate=1.5e-3, batch_size=12, side=320, weight_decay=0.05),
        Schedule(steps=4400, learning_rate=1.2e-3, batch_size=10, side=352, weight_decay=0.08, seed=1),
    ),
    gather=gather,
)

"""Area defects, from the backbone's features of a shrunken frame."""

from collections.abc import Iterator
from typing import NamedTuple

import cv2
import numpy as np

from crackscout_edge.geometry.arrays import Bools, Floats, Image, sigmoid
from crackscout_edge.geometry.masks import Mask
from crackscout_edge.inference.prediction import Detection
from crackscout_edge.inference.second_look.appearance import appearance_of
from crackscout_edge.inference.second_look.backbone import PATCH_PX, patch_features
from crackscout_edge.inference.second_look.heads import AreaHeads, Head

GLANCE_PATCHES, CLOSE_PATCHES = 18, 36  # along the frame's longer side
_SUSPICIOUS = -1.0  # the least logit at a glance; most frames stay below it, and cost a fifth as much
_CELLS = 8  # to a patch's side, in the map that regions are found in
_LEAST_PATCHES = 0.75


class Region(NamedTuple):
    name: str
    cells: Bools
    features: Floats  # the logs of its mean logit and of its area in patches


def view_features(image: Image, patches: int) -> Floats:
    """Returns the features of the whole frame, shrunk to at most this many patches along its longer side."""
    sides = np.array(image.shape[:2])
    rows, columns = np.rint(sides * min(patches / sides.max(), 1 / PATCH_PX)).clip(1).astype(int).tolist()
    step = max(1, int(sides.max()) // (4 * patches * PATCH_PX))  # averaging every pixel of a large frame adds nothing
    return patch_features(image[::step, ::step], rows, columns)


def find_areas(image: Image, heads: AreaHeads) -> list[tuple[Detection, str]]:
    """Returns a frame's area defects with their appearances, the most probable first. Classes may overlap."""
    if not is_worth_a_close_look(view_features(image, GLANCE_PATCHES), heads.patches):
        return []
    found, features = [], view_features(image, CLOSE_PATCHES)
    for region in regions_in(features, heads.patches):
        if mask := _enlarged(region.cells, image.shape[1], image.shape[0]):
            probability = round(float(sigmoid(heads.region.logits(region.features))), 4)
            detection = Detection(
                name=region.name,
                xyxy=mask.xyxy,
                mask=mask,
                probability=probability,
                source="area",
                box_loss=0,
                mask_loss=0,
            )
            found.append((detection, appearance_of(mean_under(features, region.cells))))
    return sorted(found, key=lambda item: -item[0].probability)


def mean_under(features: Floats, cells: Bools) -> Floats:
    """Returns the mean of the patches' features, each by its share of a region."""
    shares = cv2.resize(cells.astype(np.float32), features.shape[1::-1], interpolation=cv2.INTER_AREA)
    return np.tensordot(shares / shares.sum(), features, 2)


def is_worth_a_close_look(glance: Floats, heads: dict[str, Head]) -> bool:
    return any(head.logits(glance).max() >= _SUSPICIOUS for head in heads.values())


def regions_in(features: Floats, heads: dict[str, Head]) -> Iterator[Region]:
    for name, head in heads.items():
        logits = cv2.resize(head.logits(features), None, fx=_CELLS, fy=_CELLS, interpolation=cv2.INTER_CUBIC)
        count, numbered = cv2.connectedComponents((logits > 0).view(np.uint8))
        for cells in (numbered == number for number in range(1, count)):
            if (patches := cells.sum() / _CELLS**2) >= _LEAST_PATCHES:
                yield Region(name, cells, np.log([logits[cells].mean(), patches]))


def _enlarged(cells: Bools, width: int, height: int) -> Mask | None:
    """Returns the region in frame pixels, with a smooth outline. Only its own window is enlarged."""
    scale, cover = np.array([width, height]) / cells.shape[::-1], cells.view(np.uint8) * np.uint8(255)
    x, y, across, down = cv2.boundingRect(cover)
    (left, top), (right, bottom) = np.rint(np.array([[x, y], [x + across, y + down]]) * scale).astype(int).tolist()
    window = cv2.GaussianBlur(cover, (3, 3), 0)[y : y + down, x : x + across]
    return Mask.from_pixels(cv2.resize(window, (max(1, right - left), max(1, bottom - top))) > 127, left, top)

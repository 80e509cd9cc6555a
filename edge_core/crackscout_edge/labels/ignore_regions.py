"""Shapes that mark no defect: background, and regions that whoever labelled a frame left out."""

import re
from itertools import groupby

import cv2
import numpy as np

from crackscout_edge.geometry import boxes
from crackscout_edge.geometry.annotation import Annotation
from crackscout_edge.geometry.arrays import Bools, Box
from crackscout_edge.inference.classes import Classes
from crackscout_edge.labels.label import Label

IGNORE = "__ignore__"
# Not "void", which in concrete is a defect.
_IGNORED = re.compile(r"ignored?(regions?|areas?)?|dontcare|unlabell?ed")
_BACKGROUND = re.compile(r"background|bg")
_CELLS = 8  # along each side; few, since each checked region is shown and weighed as one
_BORDER_PX = 7  # VOC's masks have a thinner band of ignored pixels round every object


def is_background(name: str) -> bool:
    return bool(_BACKGROUND.fullmatch(_letters(name)))


def is_ignored(name: str) -> bool:
    return bool(_IGNORED.fullmatch(_letters(name)))


def _letters(name: str) -> str:
    return re.sub(r"[\W_]", "", name.casefold())


def without_ignore_regions(label: Label, classes: Classes, width: int, height: int) -> Label:
    """Returns the label without such shapes, and checked only outside the ignored ones."""
    own = {name.casefold() for name in classes.names}

    def is_no_defect(name: str) -> bool:
        return (is_ignored(name) or is_background(name)) and name.casefold() not in own

    kept = tuple(item for item in label.annotations if not is_no_defect(item.name))
    listed = label.classes and (tuple(name for name in label.classes if not is_no_defect(name)) or None)
    label_of_defects = label.model_copy(update={"annotations": kept, "classes": listed})
    ignored = [item for item in label.annotations if is_no_defect(item.name) and is_ignored(item.name)]
    if not ignored or not (cells := _cells_under(ignored, width, height)).any():
        return label_of_defects
    left_out = np.array(_rectangles(cells, width, height))
    drawn_there = [item.xyxy for item in kept if boxes.intersection(left_out, np.array(item.xyxy)).any()]
    return label_of_defects.model_copy(update={"checked": (*_rectangles(~cells, width, height), *drawn_there)})


def _cells_under(shapes: list[Annotation], width: int, height: int) -> Bools:
    pixels = np.zeros((height, width), np.uint8)
    for shape in shapes:
        if shape.mask:
            shape.mask.paint(pixels)
        else:
            pixels[boxes.window(shape.xyxy)] = 1
    rows, columns = np.nonzero(cv2.morphologyEx(pixels, cv2.MORPH_OPEN, np.ones((_BORDER_PX, _BORDER_PX), np.uint8)))
    cells = np.zeros((_CELLS, _CELLS), bool)
    cells[rows * _CELLS // height, columns * _CELLS // width] = True
    return cells


def _rectangles(cells: Bools, width: int, height: int) -> list[Box]:
    """Returns boxes that cover the set cells, one for each run in a band of equal rows."""
    found, top = [], 0
    for row, band in groupby(cells.tolist()):
        bottom = top + len(list(band))
        for left, right in np.flatnonzero(np.diff([0, *row, 0])).reshape(-1, 2).tolist():
            found.append(
                (left * width / _CELLS, top * height / _CELLS, right * width / _CELLS, bottom * height / _CELLS)
            )
        top = bottom
    return found

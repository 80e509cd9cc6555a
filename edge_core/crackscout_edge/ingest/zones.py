"""The parts of a rig's picture that show the rig itself, such as a bonnet or a timestamp."""

from collections.abc import Mapping
from typing import TypeAlias

import numpy as np

from crackscout_edge.geometry.arrays import Bools, Box
from crackscout_edge.system.errors import CrackscoutError

Zones: TypeAlias = tuple[Box, ...]  # in shares of the upright frame


def ignored_zones(tags: Mapping[str, str]) -> Zones:
    zones: list[Box] = []
    for text in filter(str.strip, tags.get("ignore", "").split(";")):
        try:
            left, top, right, bottom = (float(word.replace(",", ".")) for word in text.split())
            if not (0 <= left < right <= 1 and 0 <= top < bottom <= 1):
                raise ValueError
        except ValueError:
            example = "'0 0.8 1 1' for the bottom fifth"
            raise CrackscoutError(
                f"the tag ignore takes 'x1 y1 x2 y2' in shares of the picture, such as {example}, not {text!r}"
            ) from None
        zones.append((left, top, right, bottom))
    return tuple(zones)


def zone_mask(zones: Zones, width: int, height: int) -> Bools:
    """Returns a mask that is set wherever a pixel touches a zone."""
    mask = np.zeros((height, width), bool)
    for left, top, right, bottom in np.reshape(zones, (-1, 4)) * [width, height, width, height]:
        mask[int(top) : int(np.ceil(bottom)), int(left) : int(np.ceil(right))] = True
    return mask

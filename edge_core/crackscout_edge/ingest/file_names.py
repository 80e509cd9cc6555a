"""What a camera's file names say: which shots share a shutter press, and which are thermal."""

import os
import re
from pathlib import Path

from crackscout_edge.ingest.capture import Capture
from crackscout_edge.system.files import sha256

# The shots of one shutter press share a number, and differ in a lens's letter or prefix.
_PRESS_NAMES = re.compile(
    r"DJI_(?:\d{14}_)?(\d{4})_[WZTVS](?:_|$)|(?:MAX|IRX)_(\d{4})$|S(\d{7})(?:_[RT])?$", re.IGNORECASE
)
# Only in a maker's own pattern, since to a dashcam R means rear.
_THERMAL_NAMES = re.compile(r"IRX_\d{4}|(DJI_(\d{14}_)?\d{4}_(T|R|IR|THRM)|S\d{7}_[RT])(_|$)", re.IGNORECASE)


def with_press(capture: Capture, path: Path) -> Capture:
    """Returns the capture with what its file's name says.

    Numbers start again on each card, so the folder and the day are part of a press's name.
    """
    if not (found := _PRESS_NAMES.match(path.stem)):
        return capture.model_copy(update={"thermal": capture.thermal or is_named_thermal(path)})
    name = os.fsencode(
        f"{path.parent} {found[found.lastindex or 0]} {capture.captured_at and capture.captured_at.date()}"
    )
    return capture.model_copy(update={"press": sha256(name)[:12], "thermal": capture.thermal or is_named_thermal(path)})


def is_named_thermal(path: Path) -> bool:
    return bool(_THERMAL_NAMES.match(path.stem))

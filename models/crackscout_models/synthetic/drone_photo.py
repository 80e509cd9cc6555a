"""A simulated drone's photos: real JPEG files with the EXIF and XMP that a DJI aircraft writes, and their truth."""

from dataclasses import dataclass
from datetime import datetime
from pathlib import Path

import numpy as np
import pyexiv2

from crackscout_edge.geometry.arrays import Floats, Image
from crackscout_edge.ingest.pixels import encode_jpeg
from crackscout_edge.labels.mask_png import write_mask_png

FOCAL_35MM = 81
_LAT, _LON, _ALT_M = 47.0, 8.0, 412.0

pyexiv2.registerNs("http://www.dji.com/drone-dji/1.0/", "drone-dji")


@dataclass(frozen=True)
class SimulatedFrame:
    path: Path
    mask: Image
    row: int
    repeats: Path | None  # the frame that it repeats, in a hover
    blurred: bool


def encode_photo(
    view: Image, moment: datetime, offset_m: Floats, range_m: float, yaw_deg: float = 0, pitch_deg: float = 0
) -> bytes:
    """Returns the file of a photo of a wall that faces south, from `offset_m` east of and below its top left."""
    lon = _LON + offset_m[0] / (111_195 * np.cos(np.radians(_LAT)))
    with pyexiv2.ImageData(encode_jpeg(view, 92)) as image:
        image.modify_exif(
            {
                "Exif.Image.Make": "crackscout",
                "Exif.Image.Model": "simulator",
                "Exif.Photo.DateTimeOriginal": f"{moment:%Y:%m:%d %H:%M:%S}",
                "Exif.Photo.FocalLengthIn35mmFilm": str(FOCAL_35MM),
                "Exif.GPSInfo.GPSLatitude": f"{round(_LAT * 1e7)}/10000000 0/1 0/1",
                "Exif.GPSInfo.GPSLatitudeRef": "N",
                "Exif.GPSInfo.GPSLongitude": f"{round(lon * 1e7)}/10000000 0/1 0/1",
                "Exif.GPSInfo.GPSLongitudeRef": "E",
                "Exif.GPSInfo.GPSAltitude": f"{round(100 * (_ALT_M - offset_m[1]))}/100",
            }
        )
        image.modify_xmp(
            {
                "Xmp.drone-dji.RelativeAltitude": f"{12 - offset_m[1]:+.2f}",
                "Xmp.drone-dji.GimbalYawDegree": f"{yaw_deg:+.1f}",
                "Xmp.drone-dji.GimbalPitchDegree": f"{pitch_deg:+.1f}",
                "Xmp.drone-dji.LRFTargetDistance": str(round(range_m, 3)),
            }
        )
        return bytes(image.get_bytes())


def write_dataset(folder: Path, frames: list[SimulatedFrame]) -> Path:
    """Writes the frames with their truth, as images/ and masks/."""
    for part in ("images", "masks"):
        (folder / part).mkdir(parents=True, exist_ok=True)
    for frame in frames:
        (folder / "images" / frame.path.name).write_bytes(frame.path.read_bytes())
        write_mask_png(folder / "masks" / f"{frame.path.stem}.png", frame.mask)
    return folder

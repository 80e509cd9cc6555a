"""What is known of a frame without any model."""

from typing import Annotated

import cv2
from pydantic import AfterValidator, BaseModel, ConfigDict, Field, PositiveInt

from crackscout_edge.geometry.arrays import Image
from crackscout_edge.ingest.capture import Capture
from crackscout_edge.ingest.live.names import shown_frame_path
from crackscout_edge.ingest.pixels import encode_jpeg, pixel_hash, shrink
from crackscout_edge.ingest.quality import find_problems
from crackscout_edge.system.files import Digest

PREVIEW_PX = 480


class ImageStats(BaseModel):
    """What the pixels alone tell."""

    model_config = ConfigDict(frozen=True)

    width: PositiveInt
    height: PositiveInt
    pixel_hash: str
    brightness: float = Field(ge=0, le=255)
    quality: tuple[str, ...]  # problems; empty for a good frame


class Frame(BaseModel):
    model_config = ConfigDict(frozen=True, validate_by_name=True, serialize_by_alias=True)

    id: Digest
    # Where it was first read; only ever shown or, for a frame scanned in place here, opened.
    path: Annotated[str, AfterValidator(shown_frame_path)]
    size_bytes: PositiveInt
    stats: ImageStats = Field(alias="looks")  # its name on disk and on the wire
    capture: Capture
    tags: dict[str, str] = {}


def describe_image(image: Image, *, thermal: bool = False) -> tuple[ImageStats, bytes]:
    """Measures an image and makes its preview JPEG. A thermal one, soft and dark by nature, has no problems."""
    preview = shrink(image, PREVIEW_PX)
    grey = cv2.cvtColor(preview, cv2.COLOR_RGB2GRAY)
    stats = ImageStats(
        width=image.shape[1],
        height=image.shape[0],
        pixel_hash=pixel_hash(image),
        brightness=round(cv2.mean(grey)[0], 1),
        quality=() if thermal else tuple(find_problems(image, grey)),
    )
    return stats, encode_jpeg(preview, 75)

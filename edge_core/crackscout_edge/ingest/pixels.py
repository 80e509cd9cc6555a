"""From a file's bytes to upright RGB pixels."""

import importlib.util
import io
import sys
from typing import Any, NamedTuple

import cv2
import numpy as np
import PIL.Image
import PIL.ImageOps
import xxhash

from crackscout_edge.geometry.arrays import Image
from crackscout_edge.system.errors import BadContentError

MAX_FILE_BYTES = 1 << 30
MAX_PIXELS = 200_000_000
_FORMATS = ("JPEG", "PNG", "TIFF", "WEBP", "BMP")
_JPEG_END = b"\xff\xd9"
_REDUCED = {2: cv2.IMREAD_REDUCED_GRAYSCALE_2, 4: cv2.IMREAD_REDUCED_GRAYSCALE_4, 8: cv2.IMREAD_REDUCED_GRAYSCALE_8}
_HEIF_BRANDS = (b"heic", b"heix", b"hevc", b"heim", b"heis", b"mif1", b"msf1")

# We refuse by MAX_PIXELS, in our own words.
PIL.Image.MAX_IMAGE_PIXELS = None
_opencv_log: Any = getattr(cv2.utils, "logging", cv2)  # where 4.11 has it, the last for the NumPy 1 of a Jetson
_opencv_log.setLogLevel(0)


class Header(NamedTuple):
    pixel_count: int
    deep_grey: bool


def _open(content: bytes) -> PIL.Image.Image:
    if content[4:8] != b"ftyp" or content[8:12] not in _HEIF_BRANDS:
        return PIL.Image.open(io.BytesIO(content), formats=_FORMATS)
    if not importlib.util.find_spec("pillow_heif"):
        raise BadContentError(f'HEIC needs a library: "{sys.executable}" -m pip install pillow-heif')
    from pillow_heif import HeifImageFile

    return HeifImageFile(io.BytesIO(content))


def read_header(content: bytes) -> Header:
    """Refuses what is no image, or too large, without decoding it."""
    if not content:
        raise BadContentError("the file is empty")
    try:
        with _open(content) as header:
            (width, height), deep_grey = header.size, header.mode.startswith(("I", "F"))
    except (OSError, ValueError, SyntaxError) as error:
        raise BadContentError("it is not a JPEG, PNG, TIFF or HEIC image") from error
    if width * height > MAX_PIXELS:
        raise BadContentError(f"it has {width * height / 1e6:.0f} MP, over the limit of {MAX_PIXELS // 10**6} MP")
    return Header(width * height, deep_grey)


def decode(content: bytes, may_shrink_by: int = 1) -> Image:
    """Returns pixels as a viewer shows them: turned by the EXIF orientation, 8 bits, three channels.

    A JPEG comes sooner at a half, a quarter or an eighth of its size, where `may_shrink_by` allows that.
    """
    deep_grey = read_header(content).deep_grey
    reduced = max(
        (flag for by, flag in _REDUCED.items() if by <= may_shrink_by and content[:2] == b"\xff\xd8"), default=0
    )
    flags = cv2.IMREAD_ANYDEPTH if deep_grey else cv2.IMREAD_COLOR_RGB | reduced
    pixels = cv2.imdecode(np.frombuffer(content, np.uint8), flags)
    if pixels is None:
        return _decode_with_pillow(content)
    if deep_grey:  # sensors fill a narrow part of 16 bits, which a plain shift would flatten
        stretched = cv2.normalize(pixels, np.empty(0), 0, 255, cv2.NORM_MINMAX, cv2.CV_8U)
        return cv2.cvtColor(stretched, cv2.COLOR_GRAY2RGB)
    return pixels


def _decode_with_pillow(content: bytes) -> Image:
    """Decodes HEIC, and a JPEG that ends within its last row of blocks, as some thermal cameras write it."""
    damaged = BadContentError("the image is damaged or only partly copied")
    is_jpeg = content.startswith(b"\xff\xd8")
    try:
        with _open(content + _JPEG_END * is_jpeg) as image:
            # A decoder fills what is missing with flat grey. It cannot tell where a progressive file, or a copy that
            # set its space aside with zeros, falls short.
            above_last_blocks = (image.width - 8, image.height - 24, image.width, image.height - 16)
            is_cut = content.endswith(bytes(32)) or "progressive" in image.info
            if is_jpeg and (is_cut or image.crop(above_last_blocks).convert("L").getextrema() == (128, 128)):
                raise damaged
            return np.array(PIL.ImageOps.exif_transpose(image).convert("RGB"))
    except (OSError, ValueError, SyntaxError, EOFError, RuntimeError) as error:
        raise damaged from error


def pixel_hash(image: Image) -> str:
    """Returns a hash that is the same for two files that differ only in metadata or lossless coding."""
    return f"{image.shape[1]}x{image.shape[0]}-{xxhash.xxh3_128_hexdigest(np.ascontiguousarray(image).data)}"


def shrink(image: Image, longest_side: int) -> Image:
    height, width = image.shape[:2]
    scale = longest_side / max(height, width)
    if scale >= 1:
        return image
    # Whole halvings are several times faster than one averaging step by an odd factor.
    while min(image.shape[:2]) >= 2 and max(image.shape[:2]) >= 2 * longest_side:
        even = image[: image.shape[0] & ~1, : image.shape[1] & ~1]
        image = cv2.resize(even, None, fx=0.5, fy=0.5, interpolation=cv2.INTER_AREA)
    return cv2.resize(image, (max(1, round(width * scale)), max(1, round(height * scale))))


def encode_jpeg(image: Image, quality: int) -> bytes:
    return cv2.imencode(".jpg", image[..., ::-1], [cv2.IMWRITE_JPEG_QUALITY, quality])[1].tobytes()

"""How a camera is named. This needs no video library, so a scan of files does not load one."""

import re
from collections.abc import Sequence
from urllib.parse import unquote

_USB = re.compile(r"(?:/dev/video)?(\d{1,2})")
_STREAMS = ("rtsp://", "rtsps://")
# A password may hold @ and /, and may stand in the path. So the host is known only if no @ comes after it.
_HOST = re.compile(r"(?:[^/?#=]*@)?((?:[a-z0-9.-]+|\[[0-9a-f:.]+\])(?::\d{1,5})?)(?:[/?#][^@]*)?", re.IGNORECASE)
_LIKE_AN_ADDRESS = re.compile(r"^\s*[\w.-]{2,}:|\w\w:[/\\]|\s!\s|(pass(word|wd)?|pwd?|token)=", re.IGNORECASE)


def usb_number(source: str) -> int | None:
    return int(found[1]) if (found := _USB.fullmatch(source)) else None


def is_camera(source: str) -> bool:
    return usb_number(source) is not None or source.lower().startswith((*_STREAMS, "gst:"))


def is_like_an_address(source: str) -> bool:
    """Whether a source that is no file or folder may be a mistyped camera, and so may hold a password."""
    return bool(_LIKE_AN_ADDRESS.search(source))


def shown_source(source: str) -> str:
    """Names a source by only what cannot be a credential, since the name is shown, stored and sent to the office."""
    if (number := usb_number(source)) is not None:
        return f"USB camera {number}"
    if source.lower().startswith("gst:"):
        return "GStreamer"
    if is_camera(source):
        return shown_camera(source)
    return "the source (not shown, as it may hold a password)" if is_like_an_address(source) else source


def shown_camera(name: str) -> str:
    """Cuts a stream's address down to its host. Any other name stays as it is."""
    if not name.lower().startswith(_STREAMS):
        return name
    scheme, _, rest = name.partition("://")
    return f"{scheme}://{found[1] if (found := _HOST.fullmatch(rest)) else 'camera'}"


def shown_frame_path(path: str) -> str:
    """Cuts the address in the path of a stream's frame down to its host. A file's path stays as it is."""
    camera, slash, name = path.rpartition("/")
    return shown_camera(camera) + slash + name


def without_values(complaint: str, pipeline: Sequence[str]) -> str:
    """Blanks out of GStreamer's complaint every word of the pipeline except the names of elements and properties."""
    values = [
        word.partition("=")[2] if re.match(r"[\w-]+=", word) else word
        for before, word in zip(["!", *pipeline], pipeline, strict=False)
        if word != "!" and (before != "!" or not re.fullmatch(r"[\w-]+", word))
    ]
    values += map(unquote, values[:])
    words = {*values, *re.findall(r"[^\W_]+", " ".join(values))} - {""}
    for word in sorted(words, key=len, reverse=True):
        complaint = re.sub(rf"(?<![^\W_]){re.escape(word)}(?![^\W_])", "*", complaint, flags=re.IGNORECASE)
    return complaint

"""A frame on its way out to another tool."""

import re
from collections import Counter
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from pathlib import PureWindowsPath

from crackscout_edge.geometry.annotation import Annotation
from crackscout_edge.inference.classes import Classes
from crackscout_edge.ingest.frame import Frame
from crackscout_edge.labels.label import Label, Split

Files = dict[str, bytes | Callable[[], bytes]]  # by path below the export's folder; large ones are made when written
_UNSAFE_IN_NAMES = re.compile(r'[\x00-\x1f\ufffe\uffff<>:"/\\|?*]|^\.')  # a device's path is text, never a place


@dataclass(frozen=True)
class Exported:
    frame: Frame
    stem: str
    label: Label
    split: Split | None  # None: nobody has labelled the frame, and `label` holds the model's detections
    read_original: Callable[[], bytes] | None  # None: only its card has arrived

    @property
    def file_name(self) -> str:
        return self.stem + _UNSAFE_IN_NAMES.sub("_", "x" + PureWindowsPath(self.frame.path).suffix[:8])[1:]

    @property
    def size(self) -> tuple[int, int]:
        return self.frame.stats.width, self.frame.stats.height

    @property
    def annotations(self) -> Sequence[Annotation]:
        return self.label.annotations

    def image_in(self, folder: str) -> Files:
        return {f"{folder}/{self.file_name}": self.read_original} if self.read_original else {}


def own_stem(path: str) -> str:
    name = path.replace("\\", "/").rpartition("/")[2]
    return _UNSAFE_IN_NAMES.sub("_", name.rpartition(".")[0] or name)[:100] or "_"


def stem_with_id(frame: Frame) -> str:
    return f"{own_stem(frame.path)}_{frame.id[:12]}"


def export_stems(frames: Iterable[Frame], all_paths: Iterable[str]) -> dict[str, str]:
    """Returns each frame's own stem, plus the start of its id where another frame of the workspace has the same."""
    uses = Counter(own_stem(path).casefold() for path in all_paths)
    stems = ((frame, own_stem(frame.path)) for frame in frames)
    return {frame.id: stem if uses[stem.casefold()] == 1 else stem_with_id(frame) for frame, stem in stems}


def exported_classes(items: Iterable[Exported], classes: Classes) -> list[str]:
    """Lists the detector's classes, and then any that only masks use."""
    used = (annotation.name for item in items for annotation in item.annotations)
    return list(dict.fromkeys([*(kind.name for kind in classes.defects), *used]))


def encode_lines(lines: Iterable[str]) -> bytes:
    return "".join(f"{line}\n" for line in lines).encode()

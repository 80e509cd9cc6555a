"""Writing frames out for other tools, each with its label or, where it has none, its detections."""

import json
import re
from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from pathlib import Path, PureWindowsPath

from crackscout_edge.classes import Classes
from crackscout_edge.errors import CrackscoutError
from crackscout_edge.files import write_atomically
from crackscout_edge.ingest.frame import Frame
from crackscout_edge.labels.coco import coco_document
from crackscout_edge.labels.label import Annotation, paint_segments
from crackscout_edge.labels.mask_png import write_mask_png
from crackscout_edge.parallel import map_in_order, usable_cores
from crackscout_edge.workspace.frames import StoredFrame, find_frames, read_original
from crackscout_edge.workspace.predictions import latest_word
from crackscout_edge.workspace.revisions import current_labels
from crackscout_edge.workspace.workspace import Workspace

_UNSAFE_IN_NAMES = re.compile(r'[\x00-\x1f<>:"/\\|?*]|^\.')  # a path from a device is text, never a place to write


@dataclass(frozen=True)
class Exported:
    stored: StoredFrame
    stem: str
    annotations: Sequence[Annotation]

    @property
    def file_name(self) -> str:
        return self.stem + _UNSAFE_IN_NAMES.sub("_", "x" + PureWindowsPath(self.stored.frame.path).suffix[:8])[1:]


def export_stems(frames: Iterable[Frame]) -> dict[str, str]:
    """Each frame's own stem, plus the start of its id where two would collide."""
    stems = {frame.id: _UNSAFE_IN_NAMES.sub("_", PureWindowsPath(frame.path).stem)[:100] or "_" for frame in frames}
    uses = Counter(stem.casefold() for stem in stems.values())
    return {key: stem if uses[stem.casefold()] == 1 else f"{stem}_{key[:12]}" for key, stem in stems.items()}


def gather(workspace: Workspace, frame_ids: Sequence[str]) -> list[Exported]:
    everything = {stored.frame.id: stored for stored in find_frames(workspace)}
    stems = export_stems(stored.frame for stored in everything.values())
    labels, gathered = current_labels(workspace), []
    for frame_id in frame_ids:
        if frame_id in labels:
            gathered.append(Exported(everything[frame_id], stems[frame_id], labels[frame_id].label.annotations))
        elif word := latest_word(workspace, frame_id):
            gathered.append(Exported(everything[frame_id], stems[frame_id], word.detections))
    return gathered


def export_coco(workspace: Workspace, items: Sequence[Exported], classes: Classes, out: Path, *, replace: bool) -> None:
    """To a .json file alone, or to a folder with annotations.json and the originals in images/."""
    if out.suffix.lower() != ".json":
        images = {out / "images" / item.file_name: item.stored for item in items if item.stored.storage != "none"}
        items = [item for item in items if item.stored.storage != "none"]
        out = out / "annotations.json"
        _make_room([out, *images], replace)
        for path, stored in images.items():
            path.write_bytes(read_original(workspace, stored))
    frames = ((item.file_name, item.stored.frame, item.annotations) for item in items)
    write_atomically(
        out, json.dumps(coco_document(frames, [kind.name for kind in classes.defects])).encode(), private=False
    )


def export_masks(items: Sequence[Exported], classes: Classes, out: Path, *, replace: bool) -> None:
    def write(item: Exported) -> None:
        looks = item.stored.frame.looks
        write_mask_png(out / f"{item.stem}.png", paint_segments(item.annotations, classes, looks.width, looks.height))

    _make_room([out / "classes.txt", *(out / f"{item.stem}.png" for item in items)], replace)
    (out / "classes.txt").write_text("\n".join(["background", *classes.segments, ""]), encoding="utf-8")
    list(map_in_order(write, items, usable_cores()))


def _make_room(paths: Sequence[Path], replace: bool) -> None:
    """A file of the same name may be someone's corrected label, or a photo."""
    if not replace and (taken := next((path for path in paths if path.exists()), None)):
        raise CrackscoutError(f"{taken} already exists; choose another folder, or pass --replace")
    for folder in {path.parent for path in paths}:
        folder.mkdir(parents=True, exist_ok=True)

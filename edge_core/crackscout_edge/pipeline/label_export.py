"""Writing frames out for other tools, each with its label or, where it has none, its detections."""

from collections.abc import Callable, Mapping, Sequence
from functools import partial
from pathlib import Path
from typing import Literal

from crackscout_edge.inference.classes import Classes
from crackscout_edge.labels.coco import encode_coco, write_coco
from crackscout_edge.labels.exported import Exported, Files, export_stems
from crackscout_edge.labels.label import Label
from crackscout_edge.labels.labelme import write_labelme
from crackscout_edge.labels.mask_png import write_mask_pngs
from crackscout_edge.labels.sidecar import SIDECAR_NAME, ExportRecord, encode_sidecar, index_by_stem, read_sidecar
from crackscout_edge.labels.voc import write_voc
from crackscout_edge.labels.yolo import write_yolo
from crackscout_edge.pipeline.reviewed_shapes import reviewed_in, second_look_in
from crackscout_edge.system.errors import BadContentError, CrackscoutError
from crackscout_edge.system.files import refuse_taken, write_atomically
from crackscout_edge.system.parallel import map_in_order, usable_cores
from crackscout_edge.system.progress import Progress, no_progress
from crackscout_edge.workspace.frames import find_frames, frame_paths, read_original
from crackscout_edge.workspace.predictions import current_detections
from crackscout_edge.workspace.revisions import current_labels
from crackscout_edge.workspace.workspace import Workspace

Format = Literal["coco", "yolo", "voc", "labelme", "masks"]
_WRITERS: dict[Format, Callable[[Sequence[Exported], Classes], Files]] = {
    "coco": write_coco,
    "yolo": write_yolo,
    "voc": write_voc,
    "labelme": write_labelme,
    "masks": write_mask_pngs,
}


def detections_as_label(workspace: Workspace, frame_id: str) -> Label | None:
    current = current_detections(workspace, frame_id)
    return Label(route="dual", annotations=current.detections) if current else None


def gather(
    workspace: Workspace,
    frame_ids: Sequence[str],
    second_look: Literal["likely", "all"] | None = None,
    progress: Progress = no_progress,
) -> list[Exported]:
    """Leaves out a frame that is neither labelled nor scored, whose empty file would say "nothing here".

    With `second_look`, an unlabelled frame has its area defects too, and perhaps only what is likely.
    """
    chosen = find_frames(workspace, frame_ids=frame_ids)
    everything = {stored.frame.id: stored for stored in chosen}
    stems = export_stems([stored.frame for stored in chosen], frame_paths(workspace).values())
    labels = current_labels(workspace, frame_ids=frame_ids)
    drawn = {key: labels[key].label if key in labels else detections_as_label(workspace, key) for key in frame_ids}
    shown = [everything[key] for key, label in drawn.items() if label]
    unlabelled = [stored for stored in shown if second_look and stored.frame.id not in labels]
    looks = second_look_in(workspace, unlabelled, progress, with_doubtful=second_look == "all")
    reviews, gathered = reviewed_in(workspace, shown, progress), []
    for frame_id, label in drawn.items():
        if label:
            stored, shapes = everything[frame_id], looks[frame_id].applied_to(label.annotations)
            label = label.model_copy(update={"annotations": reviews[frame_id].applied_to(shapes)})
            original = None if stored.storage == "none" else partial(read_original, workspace, stored)
            split = labels[frame_id].split if frame_id in labels else None
            gathered.append(Exported(stored.frame, stems[frame_id], label, split, original))
    return gathered


def export(items: Sequence[Exported], format: Format, classes: Classes, out: Path, *, replace: bool) -> int:
    """Writes the frames, and returns how many.

    A format that includes images leaves out frames that have only a card.
    """
    if format not in _WRITERS:
        raise CrackscoutError(f"frames are exported as {', '.join(_WRITERS)}, not {format}")
    if format == "coco" and out.suffix.lower() == ".json":
        refuse_taken([out], replace=replace)
        write_atomically(out, encode_coco(items, classes), private=False)
        return len(items)
    items = [item for item in items if item.read_original or format == "masks"]
    files = _WRITERS[format](items, classes)
    if format != "coco":
        earlier, records = read_sidecar(out), index_by_stem(map(ExportRecord.of, items))
        if format in ("yolo", "voc"):
            _refuse_moved_frames(out, earlier, records)
        # An earlier export's files may stay in the folder, so they keep their records.
        files = {SIDECAR_NAME: encode_sidecar((earlier | records).values()), **files}
    refuse_taken((out / name for name in files), replace=replace)

    def write(name: str) -> None:
        try:
            write_atomically(out / name, content() if callable(content := files[name]) else content, private=False)
        except BadContentError as error:
            raise BadContentError(f"the original of {name} cannot be exported: {error}") from error

    list(map_in_order(write, files, usable_cores()))
    return len(items)


def _refuse_moved_frames(out: Path, earlier: Mapping[str, ExportRecord], records: Mapping[str, ExportRecord]) -> None:
    """Refuses a folder that holds a frame in another split.

    We delete nothing, so the frame would be in both splits, and train the model that it tests.
    """
    for stem, record in records.items():
        if stem in earlier and (earlier[stem].split or "train") != (record.split or "train"):
            raise CrackscoutError(f"{out} holds {record.stem} in another split; choose another folder")

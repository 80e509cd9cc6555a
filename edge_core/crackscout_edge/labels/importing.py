"""Bringing a dataset's labels into a workspace: all of them, or none."""

from collections import Counter
from dataclasses import dataclass
from datetime import date
from pathlib import Path

from crackscout_edge.errors import BadContentError, CrackscoutError
from crackscout_edge.files import sha256
from crackscout_edge.inference.manifest import Manifest
from crackscout_edge.ingest.frame import Frame, Inspection, look_at
from crackscout_edge.ingest.metadata import read_capture
from crackscout_edge.ingest.pixels import decode
from crackscout_edge.ingest.sources import read_file
from crackscout_edge.labels.datasets import read_dataset
from crackscout_edge.labels.exporting import export_stems
from crackscout_edge.labels.label import Label, LabelledFile, Split
from crackscout_edge.parallel import map_in_order, usable_cores
from crackscout_edge.progress import Progress, no_progress
from crackscout_edge.scanning import shown_path
from crackscout_edge.workspace import frames
from crackscout_edge.workspace.revisions import Labelling, current_labels, save_label
from crackscout_edge.workspace.workspace import Workspace


@dataclass(frozen=True)
class ImportReport:
    labels: dict[str, int]  # by split
    new_frames: int
    unchanged: int


@dataclass(frozen=True)
class _Prepared:
    frame: Frame
    label: Label
    preview: bytes | None  # only if the workspace had no original of this frame


def import_labels(
    workspace: Workspace, path: Path, manifest: Manifest, split: Split | None = None, progress: Progress = no_progress
) -> ImportReport:
    """`split` picks one part of a dataset that has several, and otherwise says what the labels are for."""
    everything = frames.find_frames(workspace)
    stems = export_stems(stored.frame for stored in everything)
    originals = (stored for stored in everything if stored.storage != "none")
    known = {stems[stored.frame.id].casefold(): frames.original_path(workspace, stored) for stored in originals}
    dataset = read_dataset(path, manifest.design.classes, known)
    if split and len(dataset) > 1 and split not in dataset:
        raise CrackscoutError(f"{path} has several parts, and none is named {split}")
    if split:
        dataset = {split: dataset.get(split) or next(iter(dataset.values()))}
    splits, files = zip(*((part, file) for part, files in dataset.items() for file in files), strict=True)

    prepared = []
    for item in map_in_order(lambda file: _prepare(workspace, file, manifest), files, usable_cores()):
        prepared.append(item)
        progress("Importing", len(prepared), len(files))
    with workspace.writing():
        return _commit(workspace, list(zip(prepared, splits, strict=True)), manifest)


def _prepare(workspace: Workspace, file: LabelledFile, manifest: Manifest) -> _Prepared:
    try:
        frame, preview = _find_or_store(workspace, file.path)
    except BadContentError as error:
        raise BadContentError(f"{file.path}: {error}") from error
    label = file.read_label(frame.looks.width, frame.looks.height)
    if not all(item.lies_within(frame.looks.width, frame.looks.height) for item in label.annotations):
        raise BadContentError(f"a box of {file.path} is inside out or lies far outside the image")
    return _Prepared(frame, label.in_terms_of(manifest.design.classes), preview)


def _find_or_store(workspace: Workspace, path: Path) -> tuple[Frame, bytes | None]:
    """By id, then by upright pixels, since labelling tools often save the image again without its metadata."""
    content = read_file(path)
    frame_id = sha256(content)
    known = frames.find_frame(workspace, frame_id)
    if known and known.storage != "none":
        return known.frame, None
    looks, preview = look_at(decode(content))
    if twins := frames.find_frames(
        workspace, "pixel_hash = ? and storage != 'none' order by frames.id", looks.pixel_hash
    ):
        return twins[0].frame, None
    frames.store_original(workspace, frame_id, content)
    new = Frame(id=frame_id, path=shown_path(path), size_bytes=len(content), looks=looks, capture=read_capture(content))
    return known.frame.model_copy(update={"looks": looks}) if known else new, preview


def _commit(workspace: Workspace, items: list[tuple[_Prepared, Split | None]], manifest: Manifest) -> ImportReport:
    family, trained_on = manifest.design.family, set(manifest.labelled_frames)
    earlier = {frame_id: labelling.split for frame_id, labelling in current_labels(workspace).items()}
    splits: dict[str, Split] = {}
    new_frames = unchanged = 0
    # An image that a dataset holds twice must not train the model that it also tests, so held-out parts go first.
    for item, named_split in sorted(items, key=lambda pair: pair[1] not in ("val", "test")):
        frame, known = item.frame, frames.find_frame(workspace, item.frame.id)
        if frame.id in splits:
            continue
        split = splits[frame.id] = named_split or earlier.get(frame.id, "train")
        if split != "train" and frame.id in trained_on:
            raise CrackscoutError(f"the {family} model was trained on {frame.path}, so it cannot judge that model")
        if known and known.inspection.family != family:
            raise CrackscoutError(
                f"{frame.path} is a {known.inspection.family} frame; pass --model {known.inspection.family}"
            )
        if item.preview:
            inspection = (
                known.inspection if known else Inspection(site=f"imported {family}", family=family, date=date.today())
            )
            frames.save_frame(workspace, frame, inspection, "copy", frames.LOCAL, item.preview)
        new_frames += known is None
        unchanged += not save_label(workspace, frame.id, Labelling(split=split, label=item.label))
    return ImportReport(dict(Counter[str](splits.values())), new_frames, unchanged)

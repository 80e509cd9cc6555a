"""Bringing a dataset's labels into a workspace: all of them, or none."""

import dataclasses
from collections import Counter
from collections.abc import Collection, Iterable
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import NamedTuple

from crackscout_edge.inference.manifest import Manifest
from crackscout_edge.ingest.frame import Frame
from crackscout_edge.ingest.metadata import read_capture
from crackscout_edge.ingest.sources import shown_path
from crackscout_edge.labels.archives import unpacked
from crackscout_edge.labels.dataset_file import DatasetFile
from crackscout_edge.labels.datasets import read_dataset
from crackscout_edge.labels.label import Split
from crackscout_edge.pipeline.analysis import FrameInput, analyse
from crackscout_edge.pipeline.label_frames import StoredPhotos
from crackscout_edge.pipeline.returned_labels import merge_label
from crackscout_edge.survey.inspection import Inspection
from crackscout_edge.system.dates import UNDATED
from crackscout_edge.system.errors import BadContentError, CrackscoutError
from crackscout_edge.system.files import sha256
from crackscout_edge.system.parallel import map_in_order, usable_cores
from crackscout_edge.system.progress import Progress, no_progress
from crackscout_edge.workspace import frames
from crackscout_edge.workspace.revisions import Labelling, current_label, save_label
from crackscout_edge.workspace.validation import split_for
from crackscout_edge.workspace.workspace import Workspace


@dataclass(frozen=True)
class ImportReport:
    labels: dict[str, int]  # by split
    new_frames: int
    unchanged: int
    replaced: int  # frames that had another label or split
    partly_checked: int
    from_model: int  # the model's detections, taken as labels with no edit
    notes: tuple[str, ...] = ()  # what was assumed or passed over, for a person to check


class _NewOriginal(NamedTuple):
    file: DatasetFile
    preview: bytes


@dataclass(frozen=True)
class _Prepared:
    frame: Frame
    labelling: Labelling
    was_labelled: bool
    from_model: bool
    has_ignore_regions: bool
    original: _NewOriginal | None  # only if the workspace has none of this frame


def import_labels(
    workspace: Workspace,
    path: Path,
    manifest: Manifest,
    split: Split | None = None,
    progress: Progress = no_progress,
    *,
    replace: bool = False,
) -> ImportReport:
    """Stores a dataset's labels, and any of its images that are new.

    `split` picks one part of a dataset that has several, and otherwise says what the labels are for.
    `replace` takes the files at their word, restoring nothing from the stored labels or the export's record.
    """
    classes, photos = manifest.design.classes, StoredPhotos(workspace)
    with unpacked(path) as folder:
        dataset = read_dataset(folder, classes, photos)
        if split and len(dataset) > 1:
            if split not in dataset:
                raise CrackscoutError(f"{path} has several parts, and none is named {split}")
            dataset, split = {split: dataset[split]}, None

        def prepare(entry: tuple[Split | None, DatasetFile]) -> _Prepared | None:
            part, file = entry
            if named := frames.find_frame(workspace, photos.frame_ids.get(file.path, "")):
                frame, original = named.frame, None
            else:
                is_inside = file.path.is_relative_to(folder)
                shown = path.resolve() / file.path.relative_to(folder) if is_inside else file.path
                frame, original = _identify(workspace, file, shown)
            stored = current_label(workspace, frame.id)
            merged = merge_label(workspace, file, frame, stored.label if stored else None, classes, replace=replace)
            if merged.label is None:
                return None
            # Tools call their only subset "train", so that name alone never ends a frame's being held out.
            said = (part, stored.split if stored else None, file.record.split if file.record else None)
            held_out = next((name for name in said if name in ("val", "test")), None)
            use = split or held_out or "train"
            labelling = Labelling(split=split_for(workspace, frame.id) if use == "train" else use, label=merged.label)
            return _Prepared(
                frame, labelling, stored is not None, merged.from_model, merged.has_ignore_regions, original
            )

        entries = [(part, file) for part, files in dataset.items() for file in files]
        prepared = []
        for done, item in enumerate(map_in_order(prepare, entries, usable_cores()), 1):
            prepared += [item] if item else []
            progress("Importing", done, len(entries))
        taken = _one_for_each_image(prepared)
        _check_uses(workspace, taken.values(), manifest)
        # Only now, so that a dataset which is refused leaves no files behind.
        new = [(item.frame.id, item.original.file) for item in taken.values() if item.original]
        for done, _ in enumerate(map_in_order(partial(_store, workspace), new, usable_cores()), 1):
            progress("Copying", done, len(new))
    with workspace.writing():
        report = _commit(workspace, taken.values(), manifest.design.family)
    counts = {
        "labels have regions marked to be ignored, which are kept unchecked": sum(
            item.has_ignore_regions for item in taken.values()
        ),
        "images come again with another label, and only the first was taken": sum(
            item.labelling.label != taken[_image_key(item)].labelling.label for item in prepared
        ),
    }
    notes = dict.fromkeys(note for _, file in entries for note in file.notes)
    return dataclasses.replace(report, notes=(*notes, *(f"{note} ({n:,})" for note, n in counts.items() if n)))


def _identify(workspace: Workspace, file: DatasetFile, shown: Path) -> tuple[Frame, _NewOriginal | None]:
    """Finds a file's frame by id or by upright pixels, or makes one. Tools often save an image without its metadata."""
    try:
        content = file.read_image()
        known = frames.find_frame(workspace, frame_id := sha256(content))
        if known and known.storage != "none":
            return known.frame, None
        capture = read_capture(content)
        analysis = analyse(None, FrameInput(content, capture.thermal, ()))
    except BadContentError as error:
        raise BadContentError(f"{file.path}: {error}") from error
    if twins := frames.find_frames(workspace, pixel_hash=analysis.stats.pixel_hash, has_original=True):
        return twins[0].frame, None
    new = Frame(id=frame_id, path=shown_path(shown), size_bytes=len(content), stats=analysis.stats, capture=capture)
    return known.frame.model_copy(update={"stats": new.stats}) if known else new, _NewOriginal(file, analysis.preview)


def _image_key(item: _Prepared) -> str:
    return item.frame.stats.pixel_hash if item.original else item.frame.id


def _one_for_each_image(items: Iterable[_Prepared]) -> dict[str, _Prepared]:
    """Returns the labels by `_image_key`. Held-out parts go first, so that no image trains the model that it tests."""
    taken: dict[str, _Prepared] = {}
    for item in sorted(items, key=lambda item: item.labelling.split == "train"):
        taken.setdefault(_image_key(item), item)
    return taken


def _check_uses(workspace: Workspace, items: Iterable[_Prepared], manifest: Manifest) -> None:
    family, trained_on = manifest.design.family, set(manifest.labelled_frames)
    for item in items:
        if item.labelling.split != "train" and item.frame.id in trained_on:
            raise CrackscoutError(f"the {family} model was trained on {item.frame.path}, so it cannot judge that model")
        if (known := frames.find_frame(workspace, item.frame.id)) and (own := known.inspection.family) != family:
            raise CrackscoutError(f"{item.frame.path} is a {own} frame; pass --model {own}")


def _store(workspace: Workspace, entry: tuple[str, DatasetFile]) -> None:
    frame_id, file = entry
    if sha256(content := file.read_image()) != frame_id:
        raise CrackscoutError(f"{file.path} changed while it was being imported")
    frames.store_original(workspace, frame_id, content)


def _commit(workspace: Workspace, items: Collection[_Prepared], family: str) -> ImportReport:
    imported = Inspection(site=f"imported {family}", family=family, date=UNDATED)
    new_frames = unchanged = replaced = 0
    for item in items:
        if item.original:
            known = frames.find_frame(workspace, item.frame.id)
            inspection = known.inspection if known else imported
            frames.save_frame(workspace, item.frame, inspection, "copy", frames.LOCAL, item.original.preview)
            new_frames += known is None
        changed = save_label(workspace, item.frame.id, item.labelling)
        unchanged += not changed
        replaced += changed and item.was_labelled
    return ImportReport(
        labels=dict(Counter[str](item.labelling.split for item in items)),
        new_frames=new_frames,
        unchanged=unchanged,
        replaced=replaced,
        partly_checked=sum(item.labelling.label.checked is not None and not item.has_ignore_regions for item in items),
        from_model=sum(item.from_model for item in items),
    )

"""Exchanging labels with other tools: importing datasets, and exporting frames."""

import dataclasses
import datetime
from pathlib import Path

from crackscout.api.labels import learnt_classes, list_classes, prelabels_for
from crackscout.api.rounds import next_batch
from crackscout.api.scans import catch_up
from crackscout_edge.inference.model import Model
from crackscout_edge.labels.label import Label, Route, Split
from crackscout_edge.pipeline import label_export, label_import
from crackscout_edge.pipeline.label_import import ImportReport as ImportReport
from crackscout_edge.pipeline.rank import rank
from crackscout_edge.system.errors import CrackscoutError
from crackscout_edge.system.files import PathLike
from crackscout_edge.system.progress import Progress, no_progress
from crackscout_edge.workspace.added_classes import with_all_classes
from crackscout_edge.workspace.frame_list import list_frames
from crackscout_edge.workspace.frames import resolve_frame, unscored_frames
from crackscout_edge.workspace.inspections import select_inspections
from crackscout_edge.workspace.workspace import Workspace
from crackscout_models.families import DEFAULT_FAMILY, find_bundle


def import_labels(
    workspace: Workspace,
    dataset: PathLike,
    *,
    model: str = DEFAULT_FAMILY,
    split: Split | None = None,
    replace: bool = False,
    progress: Progress = no_progress,
) -> ImportReport:
    """Reads a dataset's labels in, all or none. With `replace`, nothing that their format lacks is restored."""
    manifest = with_all_classes(workspace, find_bundle(workspace, model).manifest)
    report = label_import.import_labels(workspace, Path(dataset), manifest, split, progress, replace=replace)
    current = find_bundle(workspace, manifest.design.family)
    catch_up(workspace, Model(current, workspace.settings.inference), progress)
    rank(workspace, current, progress)
    return report


def export_frames(
    workspace: Workspace,
    format: label_export.Format,
    out: PathLike,
    *,
    site: str | None = None,
    date: datetime.date | None = None,
    top: int | None = None,
    doubtful: bool = False,
    replace: bool = False,
    progress: Progress = no_progress,
) -> int:
    """Writes each frame with its label or else its likely detections, and returns how many.

    `top`: only the best candidates. `doubtful`: also the detections that the second look doubts.
    """
    inspections = select_inspections(workspace, site, date)
    families = {inspection.family for inspection in inspections.values()}
    if len(families) != 1:
        raise CrackscoutError(
            "choose one family's frames with --site" if families else "the workspace holds no frames yet"
        )
    bundle = find_bundle(workspace, family := families.pop())
    if unscored_frames(workspace, family, bundle.id):  # as after a rollback
        catch_up(workspace, Model(bundle, workspace.settings.inference), progress)
    rows = [
        row
        for row in list_frames(workspace, inspections)
        if top is None or (row["status"] == "candidate" and row["pass"])
    ]
    items = label_export.gather(workspace, [row["id"] for row in rows[:top]], "all" if doubtful else "likely", progress)
    return label_export.export(items, format, list_classes(workspace, family), Path(out), replace=replace)


def export_queue(
    workspace: Workspace,
    format: label_export.Format,
    out: PathLike,
    *,
    family: str = DEFAULT_FAMILY,
    route: Route | None = None,
    replace: bool = False,
    progress: Progress = no_progress,
) -> int:
    """Writes the frames that await a label in this round, or in one of its queues, with their pre-labels."""
    _, batch = next_batch(workspace, family, progress=progress)
    tasks = [task for task in batch if task.status == "waiting" and route in (None, task.route)]
    routes, items = {task.frame_id: task.route for task in tasks}, []
    for item in label_export.gather(workspace, list(routes), progress=progress):
        prelabels = prelabels_for(workspace, resolve_frame(workspace, item.frame.id), progress=progress)
        offered = [prelabel.annotation for prelabel in prelabels]
        label = Label(route="dual", annotations=offered).only(routes[item.frame.id])
        items.append(dataclasses.replace(item, label=label))
    # A file that listed an area class which no pre-label can show would come back denying it.
    classes, shown = list_classes(workspace, family), {shape.name for item in items for shape in item.label.annotations}
    shown |= set(learnt_classes(workspace, family).areas)
    classes = classes.model_copy(update={"areas": tuple(name for name in classes.areas if name in shown)})
    return label_export.export(items, format, classes, Path(out), replace=replace)

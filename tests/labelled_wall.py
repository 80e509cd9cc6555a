"""A drawn wall, and a labeller who knows its truth."""

from pathlib import Path

import crackscout
from crackscout_edge.geometry.annotation import split_instances
from crackscout_edge.labels.label import Label


def configured(workspace, text):
    (workspace.root / "settings.toml").write_text(text)
    return crackscout.Workspace(workspace.root)


def label_batch(workspace, flight, family="bridge", name="crack", **options):
    masks = {frame.path.name: frame.mask for frame in flight}
    _, tasks = crackscout.next_batch(workspace, family, **options)
    for task in tasks:
        stored = crackscout.resolve_frame(workspace, task.frame_id)
        truth = Label(route="dual", annotations=split_instances(name, masks[Path(stored.frame.path).name]))
        crackscout.save_label(workspace, stored, truth.only(task.route))
    return tasks

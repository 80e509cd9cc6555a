from dataclasses import asdict
from typing import Annotated, Literal

import typer

from crackscout.cli.options import DEFAULT_WORKSPACE, AsJson, Family, Folder, open_workspace
from crackscout.cli.output import complain, print_json, print_table, progress_display, say
from crackscout.phrases import count, duration


def run(
    model: Family = "bridge",
    route: Annotated[
        Literal["box", "mask", "dual"] | None, typer.Option(case_sensitive=False, help="Only this queue.")
    ] = None,
    new: Annotated[bool, typer.Option("--new", help="Choose a new batch now.")] = False,
    budget: Annotated[float | None, typer.Option(min=1, help="Choose a new batch of this cost.")] = None,
    skip: Annotated[list[str] | None, typer.Option(metavar="ID", help="Leave this frame out for good.")] = None,
    workspace: Folder = DEFAULT_WORKSPACE,
    as_json: AsJson = False,
) -> None:
    """List the frames that this round asks you to label. With no round under way, start one."""
    from crackscout.api.labels import list_rounds, next_batch, skip_frame
    from crackscout_edge.pipeline.rounds import labels_to_verdict
    from crackscout_edge.workspace.frames import resolve_frame
    from crackscout_edge.workspace.queue import minutes_per_label

    store = open_workspace(workspace)
    with store.writing():
        for frame in skip or ():
            skip_frame(store, frame)
    with progress_display() as progress:
        current, tasks = next_batch(store, model, new=new, budget=budget, progress=progress)
    waiting = [task for task in tasks if task.status == "waiting" and route in (None, task.route)]
    paths = [resolve_frame(store, task.frame_id).frame.path for task in waiting]
    if as_json:
        print_json(
            *(asdict(task) | {"path": path, "round": current.number} for task, path in zip(waiting, paths, strict=True))
        )
    elif waiting:
        rows = ([task.frame_id[:12], task.route, task.reason, path] for task, path in zip(waiting, paths, strict=True))
        print_table(["id", "route", "chosen for", "path"], rows)
        minutes = minutes_per_label(store)
        left = duration(60 * sum(minutes[task.route] for task in waiting))
        say(f"Round {current.number}: {count(len(waiting), 'frame')} to label, about {left}.")
    else:
        say(f"Round {current.number} has nothing left here. `crackscout rounds` shows its training.")
    if needed := labels_to_verdict(store, current.family):
        complain(f"The gate needs about {count(needed, 'more validation label')} before it can judge a model.")
    if advice := list_rounds(store, model)[-1]["advice"]:
        complain(f"Consider stopping: {advice}.")

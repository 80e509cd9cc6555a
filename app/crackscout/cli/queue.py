from dataclasses import asdict
from typing import Annotated, Literal

import typer

import crackscout
from crackscout.cli.options import DEFAULT_WORKSPACE, AsJson, Family, Folder, open_workspace
from crackscout.cli.output import complain, print_json, print_table, progress_display, say
from crackscout.phrases import count, describe_advice, describe_held_out, describe_minutes


def run(
    model: Family = "bridge",
    route: Annotated[
        Literal["box", "mask", "dual"] | None,
        typer.Option(case_sensitive=False, help="Only frames that need boxes, outlines (mask) or both (dual)."),
    ] = None,
    new: Annotated[bool, typer.Option("--new", help="Choose a new batch now.")] = False,
    budget: Annotated[
        float | None,
        typer.Option(min=1, help="Choose a new batch of this much work: by default, boxing one frame counts 1."),
    ] = None,
    skip: Annotated[list[str] | None, typer.Option(metavar="ID", help="Leave this frame out for good.")] = None,
    workspace: Folder = DEFAULT_WORKSPACE,
    as_json: AsJson = False,
) -> None:
    """List the frames whose labels would teach the model most, choosing a batch if none is open."""
    store = open_workspace(workspace)
    with store.writing():
        for frame in skip or ():
            crackscout.skip_frame(store, frame)
    with progress_display() as progress:
        current, tasks = crackscout.next_batch(store, model, new=new, budget=budget, progress=progress)
    waiting = [task for task in tasks if task.status == "waiting" and route in (None, task.route)]
    standing = crackscout.round_status(store, current.family)
    paths = [crackscout.resolve_frame(store, task.frame_id).frame.path for task in waiting]
    if as_json:
        print_json(
            *(asdict(task) | {"path": path, "round": current.number} for task, path in zip(waiting, paths, strict=True))
        )
    elif waiting:
        rows = ([task.frame_id[:12], task.route, task.reason, path] for task, path in zip(waiting, paths, strict=True))
        print_table(["id", "route", "chosen for", "path"], rows)
        say(f"Round {current.number}: {count(len(waiting), 'frame')} to label.")
        say(f"The round needs {describe_minutes(standing.minutes_needed)}.")
    else:
        say(f"Round {current.number} has nothing left here. `crackscout rounds` shows its training.")
    if standing.held_out:
        complain(describe_held_out(standing.held_out))
    if standing.advice:
        complain(describe_advice(standing.advice))

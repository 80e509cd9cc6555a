from pathlib import Path
from typing import Annotated, Literal

import typer

import crackscout
from crackscout.cli.options import DEFAULT_WORKSPACE, AsJson, Folder, ModelName, open_workspace
from crackscout.cli.output import complain, print_json, progress_display, say
from crackscout.phrases import describe_import


def run(
    dataset: Annotated[
        Path, typer.Argument(help="A folder, .zip or .json file of COCO, YOLO, VOC, labelme or mask PNG data.")
    ],
    split: Annotated[
        Literal["train", "val", "test"] | None,
        typer.Option(
            case_sensitive=False, help="What the labels are for.", show_default="as the folders are named, else train"
        ),
    ] = None,
    replace: Annotated[
        bool,
        typer.Option("--replace", help="Take each file as the whole frame's label, keeping nothing of the stored one."),
    ] = False,
    model: ModelName = "bridge",
    workspace: Folder = DEFAULT_WORKSPACE,
    as_json: AsJson = False,
) -> None:
    """Import photos that were labelled in another tool, for training."""
    with progress_display() as progress:
        report = crackscout.import_labels(
            open_workspace(workspace, create=True),
            dataset,
            model=model,
            split=split,
            replace=replace,
            progress=progress,
        )
    for note in report.notes:
        complain(f"Note: {note}.")
    if as_json:
        print_json(vars(report))
    else:
        say("\n".join(describe_import(report)))

from pathlib import Path
from typing import Annotated, Literal

import typer

import crackscout
from crackscout.cli.options import DEFAULT_WORKSPACE, AsJson, Folder, ModelName, find_workspace
from crackscout.cli.output import complain, print_json, print_table


def run(
    dataset: Annotated[Path, typer.Argument(help="Labelled data, as for import.")],
    model: ModelName = "bridge",
    split: Annotated[
        Literal["train", "val", "test"] | None,
        typer.Option(case_sensitive=False, help="Which part of a dataset that has several.", show_default="val"),
    ] = None,
    precision: Annotated[
        Literal["int8", "float"] | None, typer.Option(help="Which graph.", show_default="as scan chooses")
    ] = None,
    workspace: Folder = DEFAULT_WORKSPACE,
    as_json: AsJson = False,
) -> None:
    """Measure a model on labelled data, through the same path as scan. Nothing is stored."""
    if not (store := find_workspace(workspace)):
        complain(f"There is no workspace at {workspace}, so a family's name stands for its seed.")
    scores = crackscout.evaluate(store, dataset, model=model, split=split, precision=precision)
    if as_json:
        print_json(scores)
    else:
        print_table(["measure", "value"], ([name.replace("_", " "), value] for name, value in scores.items()))

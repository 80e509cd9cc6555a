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
        Literal["int8", "float"] | None, typer.Option(help="Which form of the model.", show_default="as scan chooses")
    ] = None,
    workspace: Folder = DEFAULT_WORKSPACE,
    as_json: AsJson = False,
) -> None:
    """Measure how well a model does on labelled photos. Nothing is stored."""
    if not (store := find_workspace(workspace)):
        complain(f"There is no workspace at {workspace}, so the built-in model is measured.")
    scores = crackscout.evaluate(store, dataset, model=model, split=split, precision=precision)
    if as_json:
        print_json(scores)
    else:
        print_table(["measure", "value"], ([name.replace("_", " "), value] for name, value in scores.items()))

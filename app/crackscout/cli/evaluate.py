from pathlib import Path
from typing import Annotated, Literal

import typer

from crackscout.cli.options import DEFAULT_WORKSPACE, AsJson, Folder, ModelName, open_workspace
from crackscout.cli.output import print_json, print_table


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
    from crackscout.api import evaluate

    # A mistyped -w must not quietly score the seed in place of the user's model.
    store = open_workspace(workspace) if workspace.exists() or workspace != DEFAULT_WORKSPACE else None
    scores = evaluate(store, dataset, model=model, split=split, precision=precision)
    if as_json:
        print_json(scores)
    else:
        print_table(["measure", "value"], ([name.replace("_", " "), value] for name, value in scores.items()))

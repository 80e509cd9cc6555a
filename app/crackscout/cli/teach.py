from typing import Annotated

import typer

import crackscout
from crackscout.cli.options import DEFAULT_WORKSPACE, AsJson, Family, Folder, open_workspace
from crackscout.cli.output import print_result, progress_display
from crackscout.phrases import describe_teaching


def run(
    name: Annotated[str, typer.Argument(metavar="CLASS", help="Such as efflorescence, or one that you added.")],
    forget: Annotated[bool, typer.Option("--forget", help="Take back what was taught. The outlines stay.")] = False,
    model: Family = "bridge",
    workspace: Folder = DEFAULT_WORKSPACE,
    as_json: AsJson = False,
) -> None:
    """Teach the model a stain or other area defect from about ten of your outlines."""
    store = open_workspace(workspace)
    if forget:
        crackscout.forget_area(store, name, model)
        print_result({"name": name}, f"Forgot what was taught of {name}.", as_json)
        return
    with progress_display() as progress:
        taught = crackscout.teach_area(store, name, model, progress=progress)
    print_result(taught._asdict(), describe_teaching(taught), as_json)

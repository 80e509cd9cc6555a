from typing import Annotated

import typer

import crackscout
from crackscout.cli.options import DEFAULT_WORKSPACE, AsJson, Family, Folder, open_workspace
from crackscout.cli.output import print_json, print_table


def run(
    add: Annotated[str | None, typer.Option(metavar="NAME", help="A class of your own, such as spalling.")] = None,
    boxes_only: Annotated[bool, typer.Option("--boxes-only", help="The new class gets no masks.")] = False,
    model: Family = "bridge",
    workspace: Folder = DEFAULT_WORKSPACE,
    as_json: AsJson = False,
) -> None:
    """List the kinds of defect that labels may use, or add one for the next training to teach."""
    store = open_workspace(workspace, create=add is not None)
    if add is not None:
        crackscout.add_class(store, add, model, has_masks=not boxes_only)
    learnt = crackscout.learnt_classes(store, model).defects
    rows = [
        {"id": number, "name": kind.name, "mask": kind.segment, "learnt": kind in learnt}
        for number, kind in enumerate(crackscout.list_classes(store, model).defects, 1)
    ]
    if as_json:
        print_json(*rows)
    else:
        lines = ([row["id"], row["name"], row["mask"], "" if row["learnt"] else "awaits training"] for row in rows)
        print_table(["id", "class", "mask", ""], lines)

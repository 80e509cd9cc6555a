from typing import Annotated

import typer

import crackscout
from crackscout.cli.options import DEFAULT_WORKSPACE, AsJson, Family, Folder, open_workspace
from crackscout.cli.output import print_json, print_table


def run(
    add: Annotated[
        str | None, typer.Option(metavar="NAME", help="A kind of defect of your own, such as honeycomb.")
    ] = None,
    boxes_only: Annotated[bool, typer.Option("--boxes-only", help="It is marked with boxes, never outlined.")] = False,
    model: Family = "bridge",
    workspace: Folder = DEFAULT_WORKSPACE,
    as_json: AsJson = False,
) -> None:
    """List the kinds of defect that labels may use, or add one for the next training to teach."""
    store = open_workspace(workspace, create=add is not None)
    if add is not None:
        crackscout.add_class(store, add, model, has_masks=not boxes_only)
    learnt, classes = crackscout.learnt_classes(store, model), crackscout.list_classes(store, model)
    rows = [
        {"id": number, "name": name, "mask": mask, "learnt": name in learnt.names, "area": name in classes.areas}
        for number, name in enumerate(classes.names, 1)
        for mask in [classes.kind_of(name) if classes.segment_id(name) else None]
    ]
    if as_json:
        print_json(*rows)
    else:
        remarks = ("" if row["learnt"] else "marked by people" if row["area"] else "awaits training" for row in rows)
        lines = ([row["id"], row["name"], row["mask"], remark] for row, remark in zip(rows, remarks, strict=True))
        print_table(["id", "class", "mask", ""], lines)

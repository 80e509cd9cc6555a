from typing import Annotated, Any

import typer

import crackscout
from crackscout.cli.options import DEFAULT_WORKSPACE, AsJson, Date, Folder, Site, open_workspace, parse_tags
from crackscout.cli.output import complain, print_json, print_table
from crackscout.phrases import count, describe_overruled, describe_quantity, describe_scale


def run(
    values: Annotated[
        list[str] | None,
        typer.Argument(
            metavar="KEY=VALUE...",
            help="number, quantity, unit, material, units, mm_per_px, standoff_m, focal_35mm or face. "
            "An empty value removes it.",
        ),
    ] = None,
    element: Annotated[
        str, typer.Option(metavar="NAME", help="The element to set.", show_default="the whole site")
    ] = "",
    replace: Annotated[
        bool, typer.Option("--replace", help="Remove the frames' own tags that would override it.")
    ] = False,
    site: Site = None,
    date: Date = None,
    workspace: Folder = DEFAULT_WORKSPACE,
    as_json: AsJson = False,
) -> None:
    """List an inspection's elements, or set the number, quantity, scale or material of one."""
    store = open_workspace(workspace)
    number = crackscout.one_inspection(store, site, date)[0]
    given: Any = parse_tags(values)
    if given and (own := crackscout.set_element(store, number, element, given, replace=replace)) and not replace:
        complain(f"The own tags of {count(own, 'frame')} override this; --replace removes them.")
    rows = crackscout.list_elements(store, number)
    if as_json:
        print_json(*rows)
        return
    print_table(
        ["element", "number", "quantity", "frames", "without scale", "scale", "material", "units"],
        (
            [
                *(row["name"] or "(whole site)", row["values"].get("number"), describe_quantity(row["values"]) or None),
                *(row["frames"], sum(row["without_scale"].values())),
                *(
                    describe_scale(row["in_force"]) or None,
                    row["in_force"].get("material"),
                    row["in_force"].get("units"),
                ),
            ]
            for row in rows
        ),
    )
    for row in rows:
        for words in row["overruled"]:
            complain(f"{row['name'] or 'The whole site'}: {describe_overruled(words)}")

from pathlib import Path
from typing import Annotated, Any

import typer

import crackscout
from crackscout.cli.options import DEFAULT_WORKSPACE, AsJson, Date, Folder, Site, open_workspace, parse_tags
from crackscout.cli.output import print_result


def run(
    values: Annotated[
        list[str] | None,
        typer.Argument(
            metavar="KEY=VALUE...",
            help="company, logo (a file), client, structure_number, inspector, summary or recommendations. "
            "An empty value removes it.",
        ),
    ] = None,
    site: Site = None,
    date: Date = None,
    workspace: Folder = DEFAULT_WORKSPACE,
    as_json: AsJson = False,
) -> None:
    """Show or set a report's client, inspector, logo, summary and recommendations."""
    from crackscout_edge.ingest.sources import read_file

    store = open_workspace(workspace)
    number = crackscout.one_inspection(store, site, date)[0]
    given: Any = {
        "_".join(key.casefold().replace("-", " ").split()): value for key, value in parse_tags(values).items()
    }
    if given.get("logo"):
        given["logo"] = read_file(Path(given["logo"]).expanduser())
    crackscout.set_report_details(store, number, given)
    details = crackscout.report_details(store, number)
    shown = {name: True if name == "logo" else value for name, value in details.items()}
    lines = (f"{name}: {'set' if value is True else value}" for name, value in shown.items())
    print_result(shown, "\n".join(lines) or "Nothing is set.", as_json)

import datetime
from typing import Annotated, Any, Literal

import typer

from crackscout.cli.options import DEFAULT_WORKSPACE, AsJson, Author, Folder, Site, open_workspace
from crackscout.cli.output import print_result
from crackscout.parsing import parse_date
from crackscout_edge.system.errors import CrackscoutError


def run(
    findings: Annotated[list[str], typer.Argument(metavar="ID...", help="One finding's id, or several.")],
    state: Annotated[
        Literal["unreviewed", "confirmed", "rejected"] | None, typer.Option(case_sensitive=False, help="Your verdict.")
    ] = None,
    note: Annotated[str | None, typer.Option(help="Replaces the note.")] = None,
    gauged_mm: Annotated[float | None, typer.Option(min=0, help="A width read from a gauge; 0 removes it.")] = None,
    gauged_in: Annotated[float | None, typer.Option(min=0, help="The same in inches.")] = None,
    severity: Annotated[
        str | None, typer.Option(help="Such as CS3, in place of the suggested one; '' removes it.")
    ] = None,
    site: Site = None,
    date: Annotated[
        datetime.date | None,
        typer.Option(parser=parse_date, metavar="YYYY-MM-DD", help="An earlier inspection that has the id too."),
    ] = None,
    author: Author = None,
    workspace: Folder = DEFAULT_WORKSPACE,
    as_json: AsJson = False,
) -> None:
    """Confirm or reject findings, or add a note, a gauged width or a severity."""
    from crackscout import one_inspection, review_findings
    from crackscout_edge.reports.units import MM_PER_INCH

    if gauged_mm is not None and gauged_in is not None:
        raise CrackscoutError("give only one of --gauged-mm and --gauged-in")
    gauged = gauged_mm if gauged_in is None else gauged_in * MM_PER_INCH
    given = {"state": state, "note": note, "gauged_width_mm": gauged, "severity": severity}
    changes: Any = {
        name: value if name == "note" else value or None for name, value in given.items() if value is not None
    }
    if not changes:
        raise CrackscoutError("say what to change, such as --state confirmed")
    store = open_workspace(workspace)
    number = one_inspection(store, site, date)[0] if date else None
    for finding_id in review_findings(store, findings, author, inspection_id=number, **changes):
        print_result({"id": finding_id, **changes}, f"Recorded for {finding_id}.", as_json)

from dataclasses import asdict
from typing import Annotated

import typer

import crackscout
from crackscout.cli.options import DEFAULT_WORKSPACE, AsJson, Folder, open_workspace
from crackscout.cli.output import print_json, print_table, say


def run(
    frame: Annotated[str, typer.Argument(help="The frame's id, or its first characters.")],
    workspace: Folder = DEFAULT_WORKSPACE,
    as_json: AsJson = False,
) -> None:
    """Explain a frame's score, status and route."""
    why = crackscout.explain_frame(open_workspace(workspace), frame)
    if as_json:
        print_json(asdict(why) | {"terms": dict(why.terms)})
        return
    say(why.status)
    if why.route:
        print_table(["term", "value"], [*why.terms, ("Score", why.score)])
        say(f"Route: {why.route}. {why.route_reason}")

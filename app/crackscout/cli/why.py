from dataclasses import asdict
from typing import Annotated

import typer

from crackscout.cli.options import DEFAULT_WORKSPACE, AsJson, Folder, open_workspace
from crackscout.cli.output import print_json, print_table, say


def run(
    frame: Annotated[str, typer.Argument(help="The frame's id, or its first characters.")],
    workspace: Folder = DEFAULT_WORKSPACE,
    as_json: AsJson = False,
) -> None:
    """Explain a frame's score, status and route."""
    from crackscout.api.explanations import explain_frame

    why = explain_frame(open_workspace(workspace), frame)
    if as_json:
        print_json(asdict(why) | {"terms": dict(why.terms)})
        return
    say(why.status)
    if why.route:
        print_table(["term", "value"], [*why.terms, ("Score", why.score)])
        say(f"Route: {why.route}. {why.route_reason}")

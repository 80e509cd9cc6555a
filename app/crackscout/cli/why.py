from dataclasses import asdict

import crackscout
from crackscout.cli.options import DEFAULT_WORKSPACE, AsJson, Folder, FrameId, open_workspace
from crackscout.cli.output import print_json, print_table, say


def run(
    frame: FrameId,
    workspace: Folder = DEFAULT_WORKSPACE,
    as_json: AsJson = False,
) -> None:
    """Explain why a frame is, or is not, worth labelling."""
    why = crackscout.explain_frame(open_workspace(workspace), frame)
    if as_json:
        print_json(asdict(why) | {"terms": dict(why.terms)})
        return
    say(why.status)
    if why.route:
        print_table(["term", "value"], [*why.terms, ("Score", why.score)])
        say(f"Route: {why.route}. {why.route_reason}")

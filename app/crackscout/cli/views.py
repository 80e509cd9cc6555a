import crackscout
from crackscout.cli.options import DEFAULT_WORKSPACE, AsJson, FindingId, Folder, open_workspace
from crackscout.cli.output import print_json, print_table


def run(
    finding: FindingId,
    workspace: Folder = DEFAULT_WORKSPACE,
    as_json: AsJson = False,
) -> None:
    """List the frames that show a finding, in the order taken."""
    views = crackscout.list_views(open_workspace(workspace), finding)
    if as_json:
        print_json(*({"frame": view.frame_id, "path": view.path, "xyxy": view.xyxy} for view in views))
    else:
        rows = ([view.frame_id[:12], " ".join(f"{edge:.0f}" for edge in view.xyxy), view.path] for view in views)
        print_table(["frame", "box", "path"], rows)

from typing import Annotated

import typer

from crackscout.cli.options import DEFAULT_WORKSPACE, AsJson, Author, Folder, open_workspace
from crackscout.cli.output import print_result


def run(
    finding: Annotated[str, typer.Argument(help="The finding that stays.")],
    other: Annotated[str, typer.Argument(help="The finding that becomes part of it.")],
    author: Author = None,
    workspace: Folder = DEFAULT_WORKSPACE,
    as_json: AsJson = False,
) -> None:
    """Join two findings that are one defect."""
    from crackscout import get_finding, merge_findings

    store = open_workspace(workspace)
    merge_findings(store, kept := get_finding(store, finding), absorbed := get_finding(store, other), author)
    words = f"Merged {absorbed.site_id} into {kept.site_id}."
    print_result({"id": kept.site_id, "absorbed": absorbed.site_id}, words, as_json)

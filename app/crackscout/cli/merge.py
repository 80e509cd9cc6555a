from typing import Annotated

import typer

from crackscout.cli.options import DEFAULT_WORKSPACE, Author, Folder, open_workspace
from crackscout.cli.output import say
from crackscout_edge.system.errors import CrackscoutError


def run(
    finding: Annotated[str, typer.Argument(help="The finding that stays.")],
    other: Annotated[str, typer.Argument(help="The finding that becomes part of it.")],
    author: Author = None,
    workspace: Folder = DEFAULT_WORKSPACE,
) -> None:
    """Join two findings that are one defect."""
    from crackscout.api.findings import find_finding
    from crackscout_edge.pipeline.review import merge_findings

    store = open_workspace(workspace)
    (survey, kept), (other_survey, absorbed) = find_finding(store, finding), find_finding(store, other)
    if survey.inspection != other_survey.inspection:
        raise CrackscoutError("the two findings belong to different inspections")
    merge_findings(store, kept, absorbed, author)
    say(f"Merged {absorbed.id} into {kept.id}.")

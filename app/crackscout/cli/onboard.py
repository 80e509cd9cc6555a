from pathlib import Path
from typing import Annotated

import typer

import crackscout
from crackscout.cli.options import DEFAULT_WORKSPACE, AsJson, Folder
from crackscout.cli.output import print_result, stop_on_signals
from crackscout.phrases import count


def run(
    config: Annotated[Path, typer.Argument(help="The service's TOML file.")] = Path("/etc/crackscout/onboard.toml"),
    workspace: Folder = DEFAULT_WORKSPACE,
    as_json: AsJson = False,
) -> None:
    """Run on an aircraft or vehicle: capture, scan and send, with no screen, until stopped."""
    stop = stop_on_signals()

    settings = crackscout.OnboardConfig.load(config)
    report = crackscout.run_onboard(settings.open_workspace(workspace), settings, stop)
    words = (
        f"Stopped after storing {count(report.scored, 'frame')}; {count(report.thinned, 'picture')} skipped to keep up."
    )
    print_result({"scored": report.scored, "thinned": report.thinned}, words, as_json)

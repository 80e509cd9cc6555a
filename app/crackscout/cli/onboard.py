from pathlib import Path
from typing import Annotated

import typer

from crackscout.cli.options import DEFAULT_WORKSPACE, Folder
from crackscout.cli.output import say, stop_on_signals
from crackscout.phrases import count


def run(
    config: Annotated[Path, typer.Argument(help="The service's TOML file.")] = Path("/etc/crackscout/onboard.toml"),
    workspace: Folder = DEFAULT_WORKSPACE,
) -> None:
    """Capture, score and sync as one headless service, until it is told to stop."""
    stop = stop_on_signals()
    from crackscout.services.onboard.config import OnboardConfig
    from crackscout.services.onboard.service import run_onboard

    settings = OnboardConfig.load(config)
    report = run_onboard(settings.open_workspace(workspace), settings, stop)
    say(f"Stopped after storing {count(report.scored, 'frame')}; {count(report.thinned, 'picture')} thinned out.")

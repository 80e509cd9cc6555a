import importlib.util
import os
import sys

import typer

from crackscout.cli.options import DEFAULT_WORKSPACE, Folder, open_workspace
from crackscout_edge.system.errors import CrackscoutError


def run(workspace: Folder = DEFAULT_WORKSPACE) -> None:
    """Open the desktop app, for the field and for the office."""
    if not importlib.util.find_spec("PySide6"):
        from crackscout.api.extras import install_command

        raise CrackscoutError(f"the app needs Qt, which is not installed. To install it, run: {install_command('gui')}")
    if sys.platform == "linux" and not {"DISPLAY", "WAYLAND_DISPLAY", "QT_QPA_PLATFORM"} & os.environ.keys():
        raise CrackscoutError("there is no screen to open the app on; `crackscout --help` lists the commands")
    from crackscout.gui.launch import launch

    raise typer.Exit(launch(open_workspace(workspace, create=True)))

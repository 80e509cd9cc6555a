"""What the recorders share. It imports nothing of the product, so it also runs on an earlier release."""

import sys
import tempfile
from pathlib import Path
from unittest.mock import patch


def record(main):
    """Calls `main` with the folder that the command line names and a scratch one, as nobody in particular."""
    with (
        tempfile.TemporaryDirectory() as folder,
        patch("getpass.getuser", lambda: "crew"),
        patch("platform.node", lambda: "laptop"),
    ):
        main(Path(__file__).with_name(sys.argv[1]), Path(folder))


def hide_paths(workspace, scratch):
    for table, column in ("frames", "path"), ("frames", "record"), ("sources", "path"):
        workspace.sql(f"update {table} set {column} = replace({column}, ?, '/media')", str(scratch))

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
    columns = "select t.name, c.name from sqlite_schema as t, pragma_table_info(t.name) as c where t.type = 'table'"
    for table, column in workspace.sql(columns).fetchall():
        change = f"""update {table} set "{column}" = replace("{column}", ?1, '/media') where instr("{column}", ?1)"""
        workspace.sql(change, str(scratch))

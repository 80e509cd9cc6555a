"""Changing one table of settings.toml. The rest of the file stays as it was written."""

from collections.abc import Mapping, Sequence
from typing import Any

import tomlkit

from crackscout_edge.system.files import read_text, write_atomically
from crackscout_edge.system.settings import SyncSettings
from crackscout_edge.workspace.workspace import Workspace


def save_table(workspace: Workspace, path: Sequence[str], values: Mapping[str, object]) -> None:
    """Replaces the table at `path`, however its name was capitalised."""
    file = workspace.root / "settings.toml"
    table: Any = (document := tomlkit.parse(read_text(file) if file.exists() else ""))
    for name in path[:-1]:
        table = table.setdefault(key_as_written(table, name), tomlkit.table(is_super_table=True))
    table[key_as_written(table, path[-1])] = dict(values)
    write_atomically(file, tomlkit.dumps(document).encode())
    workspace.read_settings()


def key_as_written(table: Mapping[str, object], name: str) -> str:
    """Returns the table's own spelling of a key, or `name` if it has none."""
    return next((known for known in table if known.strip().casefold() == name.casefold()), name)


def save_sync_limits(workspace: Workspace, limits: SyncSettings) -> None:
    """Sets the budgets of every sync that starts from now on."""
    save_table(workspace, ["sync"], limits.model_dump(exclude_none=True))

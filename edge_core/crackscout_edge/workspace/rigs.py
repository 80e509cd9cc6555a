"""A rig is a name for the tags that all its frames get, kept in settings.toml."""

from collections.abc import Mapping

from crackscout_edge.system.errors import CrackscoutError
from crackscout_edge.workspace.settings_file import key_as_written, save_table
from crackscout_edge.workspace.tags import checked_tags, with_tags
from crackscout_edge.workspace.workspace import Workspace


def tags_of_rig(workspace: Workspace, name: str) -> dict[str, str]:
    rigs = workspace.settings.rigs
    if (known := key_as_written(rigs, name.strip())) not in rigs:
        raise CrackscoutError(f"no rig is named {name!r}; `crackscout rig` saves one")
    return rigs[known]


def save_rig(workspace: Workspace, name: str, tags: Mapping[str, str]) -> dict[str, str]:
    """Adds tags to a rig; an empty value removes one. The rest of settings.toml stays as it was written."""
    rigs = workspace.settings.rigs
    name = key_as_written(rigs, name.strip())
    merged = with_tags(rigs.get(name, {}), checked_tags(workspace, tags))
    save_table(workspace, ["rigs", name], merged)
    return merged

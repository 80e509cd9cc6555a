from typing import Any

from rich.filesize import decimal

from crackscout.cli.options import DEFAULT_WORKSPACE, AsJson, Folder, open_workspace
from crackscout.cli.output import print_json, print_table
from crackscout.phrases import count, describe_health


def run(workspace: Folder = DEFAULT_WORKSPACE, as_json: AsJson = False) -> None:
    """List the devices, with their last contact, models, backlog, free disk and health."""
    from crackscout_sync.fleet import list_devices

    devices = list_devices(open_workspace(workspace))
    if as_json:
        print_json(*devices)
    else:
        print_table(["device", "last contact", "backlog", "free disk", "models", "health"], map(_row, devices))


def _row(device: dict[str, Any]) -> list[object]:
    name = device["name"] + (" (revoked)" if device["revoked"] else "")
    if device["last_contact"] is None:
        return [name, "never", None, None, None, None]
    models = ", ".join(
        f"{family} {bundle_id:.12}{' (pinned)' if family in device['pins'] else ''}"
        for family, bundle_id in device["models"].items()
    )
    backlog = f"{count(device['waiting_items'], 'item')}, {decimal(device['waiting_bytes'])}"
    return [
        name,
        device["last_contact"],
        backlog,
        decimal(device["free_bytes"]),
        models,
        describe_health(device["health"]),
    ]

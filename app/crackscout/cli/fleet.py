from rich.filesize import decimal

import crackscout
from crackscout.cli.options import DEFAULT_WORKSPACE, AsJson, Folder, open_workspace
from crackscout.cli.output import print_json, print_table
from crackscout.phrases import count, describe_health


def run(workspace: Folder = DEFAULT_WORKSPACE, as_json: AsJson = False) -> None:
    """List the devices, with their last contact, models, backlog, free disk and health."""
    devices = crackscout.fleet(open_workspace(workspace))
    if as_json:
        print_json(*devices)
    else:
        print_table(["device", "last contact", "backlog", "free disk", "models", "health"], map(_row, devices))


def _row(device: "crackscout.DeviceRow") -> list[object]:
    name = device["name"] + (" (revoked)" if device["revoked"] else "")
    if device["last_contact"] is None:
        return [name, "never", None, None, None, None]
    models = ", ".join(
        f"{family} {bundle_id:.12}{' (pinned)' if family in device['pins'] else ''}"
        for family, bundle_id in (device["models"] or {}).items()
    )
    backlog = f"{count(device['waiting_items'] or 0, 'item')}, {decimal(device['waiting_bytes'] or 0)}"
    return [
        name,
        device["last_contact"],
        backlog,
        decimal(device["free_bytes"] or 0),
        models,
        describe_health(device["health"]),
    ]

import crackscout
from crackscout.cli.options import DEFAULT_WORKSPACE, AsJson, Folder, open_workspace
from crackscout.cli.output import print_json, print_table
from crackscout.phrases import DEVICE_HEADINGS, describe_device


def run(workspace: Folder = DEFAULT_WORKSPACE, as_json: AsJson = False) -> None:
    """List the devices, with their last contact, models, backlog, free disk and health."""
    devices = crackscout.fleet(open_workspace(workspace))
    if as_json:
        print_json(*devices)
    else:
        print_table([heading.lower() for heading in DEVICE_HEADINGS], map(describe_device, devices))

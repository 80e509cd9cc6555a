"""What kind of disk a path lies on."""

import re
from pathlib import Path
from typing import Any

import psutil

_NETWORK_SYSTEMS = re.compile("^nfs|cifs|smb|sshfs|afpfs|davfs|webdav|gvfs|rclone")
_CARD_SYSTEMS = re.compile("fat|msdos", re.IGNORECASE)


def is_on_network(path: Path) -> bool:
    mount = _mount_of(path)
    return path.drive.startswith("\\\\") or bool(
        mount and (_NETWORK_SYSTEMS.search(mount.fstype) or "remote" in mount.opts.split(","))
    )


def removable_volume_of(path: Path) -> Path | None:
    """Returns the top folder of the memory card or stick that `path` lies on."""
    mount = _mount_of(path)
    if mount and (_CARD_SYSTEMS.search(mount.fstype) or "removable" in mount.opts.split(",")):
        return Path(mount.mountpoint)
    return None


def _mount_of(path: Path) -> Any:
    mounts = [mount for mount in psutil.disk_partitions(all=True) if path.is_relative_to(mount.mountpoint)]
    return max(reversed(mounts), key=lambda mount: len(mount.mountpoint), default=None)

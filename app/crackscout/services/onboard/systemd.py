"""Telling systemd that the service is ready, alive or stopping."""

import os
import socket
from contextlib import suppress


def notify(*lines: str) -> None:
    """Does nothing unless systemd is listening."""
    if address := os.environ.get("NOTIFY_SOCKET"):
        with socket.socket(socket.AF_UNIX, socket.SOCK_DGRAM) as channel, suppress(OSError):
            channel.setblocking(False)
            message = "\n".join(" ".join(line.split()) for line in lines)
            channel.sendto(message.encode(errors="replace"), "\0" + address[1:] if address[0] == "@" else address)

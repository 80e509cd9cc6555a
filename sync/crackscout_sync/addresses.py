"""Where a broker listens."""

from __future__ import annotations

import re
import socket
from typing import NamedTuple
from urllib.parse import urlsplit

import psutil

from crackscout_edge.system.errors import CrackscoutError

DEFAULT_PORT = 8883
EVERY_INTERFACE = "0.0.0.0"
_VIRTUAL = re.compile(
    r"^(docker|br-|veth|virbr|vmnet|vbox|lxc|lxd|cni|podman)|vmware|virtualbox|bluetooth|\*", re.IGNORECASE
)


class Address(NamedTuple):
    host: str
    port: int

    @classmethod
    def parse(cls, text: str) -> Address:
        """Reads HOST, HOST:PORT or mqtts://HOST:PORT."""
        try:
            parts = urlsplit(text.strip() if "://" in text else f"mqtts://{text.strip()}")
            host, port = parts.hostname, parts.port
        except ValueError as error:
            raise CrackscoutError(f"{text!r} is not an address such as office.example:{DEFAULT_PORT}") from error
        if parts.scheme not in ("mqtts", "ssl", "tls"):
            raise CrackscoutError(f"{text!r} must start with mqtts://, since crackscout always uses TLS")
        if not host:
            raise CrackscoutError(f"{text!r} names no host")
        return cls(host, DEFAULT_PORT if port is None else port)

    def __str__(self) -> str:
        return f"[{self.host}]:{self.port}" if ":" in self.host else f"{self.host}:{self.port}"

    def as_others_reach_it(self) -> list[Address]:
        """Returns the likeliest first, since a device waits for each that does not answer."""
        if self.host not in (EVERY_INTERFACE, "::"):
            return [self]
        states = psutil.net_if_stats()
        own = [
            (
                item.address.startswith("127."),
                name in states and not states[name].isup,
                _is_unlikely(name, item.address),
                item.address,
            )
            for name, card in psutil.net_if_addrs().items()
            for item in card
            if item.family == socket.AF_INET
        ]
        return [Address(host, self.port) for host in dict.fromkeys(host for *_, host in sorted(own))]

    def from_this_machine(self) -> Address:
        return Address({EVERY_INTERFACE: "127.0.0.1", "::": "::1"}.get(self.host, self.host), self.port)


def _is_unlikely(adapter: str, host: str) -> bool:
    """Whether it serves only this machine's containers and virtual machines, or has found no network."""
    return bool(_VIRTUAL.search(adapter)) or host.startswith(("169.254.", "192.168.56."))  # the last is VirtualBox's

"""Letting a device in: the file that a station writes and a device joins with."""

from __future__ import annotations

import re
import secrets
from collections.abc import Sequence
from pathlib import Path
from typing import Literal

from pydantic import BaseModel, ConfigDict, Field, ValidationError

from crackscout_edge.system.errors import BadContentError, CrackscoutError
from crackscout_edge.system.files import Digest, read_text, write_atomically
from crackscout_edge.workspace.workspace import Workspace
from crackscout_sync import store
from crackscout_sync.addresses import DEFAULT_PORT, EVERY_INTERFACE, Address
from crackscout_sync.identity import STATION_LOGIN, Identity, broker_password, derive

_NAME = r"^[A-Za-z0-9][A-Za-z0-9_-]{0,39}$"  # it becomes a topic, a login and a folder


class Enrolment(BaseModel):
    model_config = ConfigDict(frozen=True)

    format: Literal[1] = 1
    device: str = Field(pattern=_NAME)
    secret: Digest = Field(repr=False)
    addresses: tuple[str, ...] = Field(min_length=1)
    certificate: str
    signing_key: Digest  # the station's public key, which is also its id

    @property
    def password(self) -> str:
        return broker_password(bytes.fromhex(self.secret))

    @property
    def message_key(self) -> bytes:
        return message_key(bytes.fromhex(self.secret))


def message_key(secret: bytes) -> bytes:
    return derive(secret, "messages")


def enrol(workspace: Workspace, name: str, file: Path, addresses: Sequence[str] = ()) -> Enrolment:
    """Writes a device's enrolment file.

    Enrolling a revoked name gives it a new secret. An active one keeps its own, so its file can be written again.
    """
    if not re.fullmatch(_NAME, name) or name.casefold() == STATION_LOGIN:
        raise CrackscoutError(f"a device's name is up to 40 letters, digits, - and _, and not {STATION_LOGIN!r}")
    identity = Identity.of(workspace)
    listening = Address.parse(store.listening_address(workspace) or f"{EVERY_INTERFACE}:{DEFAULT_PORT}")
    with workspace.writing():
        for known in store.devices(workspace):
            if known.name != name and known.name.lower() == name.lower():
                raise CrackscoutError(f"a device named {known.name} is already enrolled")
        secret = store.secret_of(workspace, name) or secrets.token_bytes(32)
        store.save_device(workspace, name, secret)
        enrolment = Enrolment(
            device=name,
            secret=secret.hex(),
            addresses=tuple(map(str, [Address.parse(text) for text in addresses] or listening.as_others_reach_it())),
            certificate=read_text(identity.certificate_path),
            signing_key=identity.signing_key.public_key().public_bytes_raw().hex(),
        )
        write_atomically(file, enrolment.model_dump_json(indent=1).encode())
    return enrolment


def revoke(workspace: Workspace, name: str) -> None:
    require_device(workspace, name)
    store.revoke_device(workspace, name)


def require_device(workspace: Workspace, name: str) -> None:
    if all(known.name != name for known in store.devices(workspace)):
        raise CrackscoutError(f"no device is named {name!r}; `crackscout fleet` lists them")


def read_enrolment(file: Path) -> Enrolment:
    try:
        return Enrolment.model_validate_json(read_text(file))
    except ValidationError:
        raise BadContentError(f"{file} is not an enrolment file, or needs a newer crackscout") from None


def join(workspace: Workspace, file: Path, addresses: Sequence[str] = ()) -> Enrolment:
    enrolment = read_enrolment(file)
    own = Identity(workspace.root / "station").certificate_path
    if own.exists() and read_text(own) == enrolment.certificate:
        raise CrackscoutError("this workspace is that station itself; join from the device's workspace")
    if addresses:
        enrolment = enrolment.model_copy(update={"addresses": tuple(str(Address.parse(text)) for text in addresses)})
    store.save_enrolment(workspace, enrolment.signing_key, enrolment.model_dump_json())
    return enrolment


def enrolment_of(workspace: Workspace) -> Enrolment:
    if not (text := store.enrolment_text(workspace)):
        raise CrackscoutError("this workspace has joined no station; run `crackscout join FILE` first")
    return Enrolment.model_validate_json(text)

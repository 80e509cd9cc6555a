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
    """Enrolling a revoked name gives it a new secret. An active one keeps its own, so its file can be written again."""
    if not re.fullmatch(_NAME, name) or name.casefold() == STATION_LOGIN:
        raise CrackscoutError(f"a device's name is up to 40 letters, digits, - and _, and not {STATION_LOGIN!r}")
    identity = Identity.of(workspace)
    listening = Address.parse(workspace.fact("address") or f"{EVERY_INTERFACE}:{DEFAULT_PORT}")
    with workspace.writing():
        if twin := workspace.value("select name from devices where lower(name) = lower(?1) and name != ?1", name):
            raise CrackscoutError(f"a device named {twin} is already enrolled")
        secret = (secret_of(workspace, name) or secrets.token_bytes(32)).hex()
        workspace.sql(
            "insert into devices (name, secret) values (?1, ?2) on conflict do update set secret = ?2, revoked = 0",
            *(name, secret),
        )
        enrolment = Enrolment(
            device=name,
            secret=secret,
            addresses=tuple(map(str, [Address.parse(text) for text in addresses] or listening.as_others_reach_it())),
            certificate=read_text(identity.certificate_path),
            signing_key=identity.signing_key.public_key().public_bytes_raw().hex(),
        )
        write_atomically(file, enrolment.model_dump_json(indent=1).encode())
    return enrolment


def revoke(workspace: Workspace, name: str) -> None:
    if not workspace.sql("update devices set revoked = 1 where name = ?", name).rowcount:
        raise CrackscoutError(f"no device is named {name!r}; `crackscout fleet` lists them")


def secret_of(workspace: Workspace, name: str) -> bytes | None:
    """None for a stranger or a revoked device."""
    secret = workspace.value("select secret from devices where name = ? and not revoked", name)
    return bytes.fromhex(secret) if secret else None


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
    with workspace.writing():
        workspace.set_fact("enrolment", enrolment.model_dump_json())
        workspace.set_fact("station", enrolment.signing_key)
    return enrolment


def enrolment_of(workspace: Workspace) -> Enrolment:
    if not (text := workspace.fact("enrolment")):
        raise CrackscoutError("this workspace has joined no station; run `crackscout join FILE` first")
    return Enrolment.model_validate_json(text)

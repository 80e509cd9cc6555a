"""The wire messages, and how they are framed and sealed. docs/internals/protocol.md describes them."""

import os
from typing import Annotated, Literal, TypeVar

from cryptography.exceptions import InvalidTag
from cryptography.hazmat.primitives.ciphers.aead import AESGCM
from pydantic import BaseModel, ConfigDict, Field, NonNegativeInt, TypeAdapter, ValidationError

from crackscout_edge.inference.manifest import FamilyName
from crackscout_edge.system.errors import BadContentError, first_problem
from crackscout_edge.system.files import Digest
from crackscout_edge.workspace.deliveries import Kind
from crackscout_sync.limits import MAX_CHUNK_BYTES, MAX_LIST_LENGTH, MAX_MESSAGE_BYTES

UP, DOWN = "crackscout/1/up/", "crackscout/1/down/"  # followed by the device's name; 1 is the wire format's version
Token = Annotated[str, Field(pattern="^[0-9a-f]{16}$")]
Count = Annotated[int, Field(ge=0, lt=1 << 53)]
Header = TypeVar("Header")
_NONCE_BYTES = 12


class Record(BaseModel):
    model_config = ConfigDict(frozen=True, allow_inf_nan=False)


class Item(Record):
    kind: Kind
    id: Digest  # a revision's own; otherwise the frame's
    frame_id: Digest
    hops: int = Field(default=0, ge=0, le=100)  # links that a revision has already crossed

    @property
    def can_change(self) -> bool:
        """Whether it may be sent again with other content. Otherwise its id is its hash."""
        return self.kind in ("card", "survey")


class Assigned(Record):
    bundle_id: Digest
    sequence: Count


class Health(Record):
    """Of an onboard service."""

    frames_per_minute: float = Field(ge=0)
    unscored: Count
    thinned: Count
    temperature_c: float | None
    problem: str | None = Field(max_length=500)  # why it is not capturing


class DeviceReport(Record):
    models: dict[FamilyName, Digest] = Field(max_length=100)
    assigned: dict[FamilyName, Assigned] = Field(max_length=100)
    waiting_items: Count
    waiting_bytes: Count
    free_bytes: Count
    health: Health | None = None


class SignedAssignment(Record):
    text: str = Field(max_length=1000)
    signature: str = Field(pattern="^[0-9a-f]{128}$")


class _Message(Record):
    session: Token  # chosen by the device, so that it can tell late and replayed answers from fresh ones


class Hello(_Message):
    type: Literal["hello"] = "hello"
    report: DeviceReport
    receipts: dict[Token, Count] = {}  # the highest that the device holds from each of the station's epochs


class Welcome(_Message):
    type: Literal["welcome"] = "welcome"
    epoch: Token
    lost: dict[Token, Count]  # epochs of which the station remembers only the receipts up to this one
    partial: dict[Digest, Count]
    wanted: list[Digest] = Field(max_length=MAX_LIST_LENGTH)
    assignments: list[SignedAssignment] = Field(max_length=100)


class Chunk(_Message):
    type: Literal["chunk"] = "chunk"
    item: Item
    digest: Digest
    size: Count
    offset: Count


class Ack(_Message):
    type: Literal["ack"] = "ack"
    item: Item
    digest: Digest
    offset: Count  # of the chunk that it answers
    have: Count
    epoch: Token
    receipt: Count | None = None  # set once the item is settled: committed, or refused for good
    problem: str | None = Field(default=None, max_length=500)


class Fetch(_Message):
    type: Literal["fetch"] = "fetch"
    bundle_id: Digest
    offset: Count
    length: NonNegativeInt = Field(le=MAX_CHUNK_BYTES)


class Piece(_Message):
    type: Literal["piece"] = "piece"
    bundle_id: Digest
    size: Count
    offset: Count


Message = Annotated[Hello | Welcome | Chunk | Ack | Fetch | Piece, Field(discriminator="type")]
Envelope = tuple[Message, bytes]
_MESSAGE: TypeAdapter[Message] = TypeAdapter(Message)


def pack(header: BaseModel, payload: bytes) -> bytes:
    """Returns a line of JSON, followed by the raw bytes."""
    return b"".join([header.model_dump_json().encode(), b"\n", payload])


def unpack(content: bytes, reader: TypeAdapter[Header]) -> tuple[Header, bytes]:
    header, _, payload = content.partition(b"\n")
    try:
        return reader.validate_json(header), payload
    except ValidationError as error:
        raise BadContentError(f"it is malformed ({first_problem(error)[:200]!r})") from error


def seal(key: bytes, topic: str, envelope: Envelope) -> bytes:
    """Encrypts a message end to end, so that neither a rented broker nor a lost USB drive can read or forge it."""
    nonce = os.urandom(_NONCE_BYTES)
    return nonce + AESGCM(key).encrypt(nonce, pack(*envelope), topic.encode())


def unseal(key: bytes, topic: str, sealed: bytes) -> Envelope:
    if len(sealed) > MAX_MESSAGE_BYTES:
        raise BadContentError(f"it is larger than {MAX_MESSAGE_BYTES} bytes")
    try:
        content = AESGCM(key).decrypt(sealed[:_NONCE_BYTES], sealed[_NONCE_BYTES:], topic.encode())
    except (InvalidTag, ValueError) as error:
        raise BadContentError("it is not sealed with this device's key") from error
    return unpack(content, _MESSAGE)

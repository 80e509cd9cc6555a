"""The same conversation through a folder on a USB drive.

A letter is a file of sealed messages, each after its four-byte length. A device leaves letters in
DEVICE/up, the station answers each in DEVICE/down, and a letter is deleted once it has been dealt with.
"""

import logging
import secrets
from collections import Counter
from collections.abc import Iterable, Iterator
from pathlib import Path

from crackscout_edge.system.errors import BadContentError, CrackscoutError
from crackscout_edge.system.files import sha256, write_atomically
from crackscout_edge.system.progress import Progress, no_progress
from crackscout_edge.workspace.workspace import Workspace
from crackscout_sync.assignments import Assignment
from crackscout_sync.device import apply_welcome, hello
from crackscout_sync.enrolment import Enrolment
from crackscout_sync.installer import Installer
from crackscout_sync.limits import MAX_CHUNK_BYTES, MAX_MESSAGE_BYTES
from crackscout_sync.messages import DOWN, UP, Ack, Chunk, Envelope, Fetch, Item, Piece, Welcome, seal, unseal
from crackscout_sync.outbox import Outbox
from crackscout_sync.reception import Reception
from crackscout_sync.uploader import record_answer

_HELLO = "0-hello.letter"
_ORDER = {"card": 1, "revision": 2, "original": 3, "survey": 4}  # letters are read in the order of their names
_log = logging.getLogger(__name__)


def collect_answers(folder: Path, outbox: Outbox, enrolment: Enrolment) -> tuple[Counter[str], list[str]]:
    """Reads the station's answers, on the device. Returns what it confirmed, by kind, and the bundles installed."""
    installer, delivered = Installer(outbox.workspace, enrolment), Counter[str]()
    for letter in sorted((_pouch(folder) / enrolment.device / "down").glob("*.letter")):
        for message, data in _read(letter, enrolment.message_key, DOWN + enrolment.device):
            if isinstance(message, Welcome):
                apply_welcome(message, outbox, installer)
            elif isinstance(message, Piece):
                installer.take(message, data)
            elif isinstance(message, Ack) and record_answer(outbox, message):
                delivered[message.item.kind] += not message.problem
        letter.unlink()
    return delivered, installer.installed


def leave_letters(folder: Path, outbox: Outbox, enrolment: Enrolment, progress: Progress = no_progress) -> int:
    """Puts all that the device owes onto the drive. None of it counts as delivered until an answer comes."""
    up, topic, session = _pouch(folder) / enrolment.device / "up", UP + enrolment.device, secrets.token_hex(8)
    greeting = hello(outbox.workspace, outbox.backlog(), session, with_receipts=True)
    _write(up / _HELLO, enrolment.message_key, topic, [(greeting, b"")])
    owed = outbox.owed()
    for done, item in enumerate(owed, 1):
        letter = up / f"{_ORDER[item.kind]}-{item.id}.letter"
        try:
            if item.can_change or not letter.exists():
                _write(letter, enrolment.message_key, topic, _chunks(session, item, outbox.content_of(item)))
        except BadContentError as error:
            outbox.settle(item, None, str(error))
        progress("Copying", done, len(owed))
    return len(owed)


def answer_letters(folder: Path, workspace: Workspace, progress: Progress = no_progress) -> Counter[str]:
    """Stores and answers the devices' letters, at the station. Returns what arrived, by kind."""
    reception, letters = Reception(workspace), sorted(_pouch(folder).glob("*/up/*.letter"))
    for done, letter in enumerate(letters, 1):
        device = letter.parent.parent.name
        try:
            key = reception.key_of(device)
        except BadContentError as error:
            _log.warning("Refused a letter from %r: %s.", device, error)
            continue
        answers = [reception.answer(device, envelope) for envelope in _read(letter, key, UP + device)]
        if answers:
            last, _ = answers[-1]
            if isinstance(last, Ack) and last.problem and last.receipt is None:
                continue  # not stored, so the letter stays for another try
            pieces = _assigned_bundles(reception, device, last) if isinstance(last, Welcome) else []
            _write(letter.parent.with_name("down") / letter.name, key, DOWN + device, [answers[-1], *pieces])
        letter.unlink()  # also a damaged one, so that the device writes it afresh
        progress("Reading", done, len(letters))
    return reception.received


def _assigned_bundles(reception: Reception, device: str, welcome: Welcome) -> Iterator[Envelope]:
    for signed in welcome.assignments:
        bundle_id, offset = Assignment.model_validate_json(signed.text).bundle_id, 0
        while True:
            fetch = Fetch(session=welcome.session, bundle_id=bundle_id, offset=offset, length=MAX_CHUNK_BYTES)
            piece, data = reception.answer(device, (fetch, b""))
            if not data:
                break
            yield piece, data
            offset += len(data)


def _chunks(session: str, item: Item, content: bytes) -> Iterator[Envelope]:
    digest = sha256(content)
    for offset in range(0, len(content), MAX_CHUNK_BYTES):
        chunk = Chunk(session=session, item=item, digest=digest, size=len(content), offset=offset)
        yield chunk, content[offset : offset + MAX_CHUNK_BYTES]


def _pouch(folder: Path) -> Path:
    if not folder.is_dir():
        raise CrackscoutError(f"{folder} is not a folder; is the drive plugged in?")
    return folder / "crackscout-letters"


def _write(letter: Path, key: bytes, topic: str, envelopes: Iterable[Envelope]) -> None:
    sealed = (seal(key, topic, envelope) for envelope in envelopes)
    write_atomically(letter, b"".join(len(message).to_bytes(4, "big") + message for message in sealed))


def _read(letter: Path, key: bytes, topic: str) -> Iterator[Envelope]:
    with letter.open("rb") as file:
        try:
            while length := file.read(4):
                yield unseal(key, topic, file.read(min(int.from_bytes(length, "big"), MAX_MESSAGE_BYTES)))
        except BadContentError as error:
            _log.warning("Refused the rest of %s: %s.", letter.name, error)

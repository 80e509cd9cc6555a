"""A station's side of the conversation. It keeps no state outside the workspace, and knows no transport."""

import logging
import secrets
import sqlite3
from collections import Counter

from crackscout_edge.system.errors import BadContentError, CrackscoutError
from crackscout_edge.workspace import bundles
from crackscout_edge.workspace.frames import find_frame
from crackscout_edge.workspace.workspace import Workspace
from crackscout_sync import inbox, store
from crackscout_sync.assignments import Assignment, sign
from crackscout_sync.enrolment import message_key
from crackscout_sync.fleet import bundles_for
from crackscout_sync.identity import Identity
from crackscout_sync.limits import MAX_ITEM_BYTES
from crackscout_sync.messages import DOWN, UP, Ack, Chunk, Envelope, Fetch, Hello, Piece, Welcome, seal, unseal
from crackscout_sync.partials import Partials

_WANTED_AT_ONCE = 20
_FORGOTTEN = "the office has removed this frame on purpose"
_log = logging.getLogger(__name__)


class Reception:
    def __init__(self, workspace: Workspace) -> None:
        self._workspace, self._signing_key = workspace, Identity.of(workspace).signing_key
        # Receipts count up within an epoch, which lasts one run. A restored backup therefore shows a device
        # exactly which receipts it has forgotten, and never issues their numbers again.
        self.epoch = secrets.token_hex(8)
        self.received: Counter[str] = Counter()

    def answer_sealed(self, device: str, sealed: bytes) -> bytes | None:
        """Returns the sealed answer, if there is one. No message, however bad, may stop the station."""
        try:
            key = self.key_of(device)
            return seal(key, DOWN + device, self.answer(device, unseal(key, UP + device, sealed)))
        except (CrackscoutError, OSError, sqlite3.OperationalError) as error:
            _log.warning("Refused a message from %r: %s.", device[:60], error)
        except Exception:
            _log.exception("Could not handle a message from %r.", device[:60])
        return None

    def key_of(self, device: str) -> bytes:
        if not (secret := store.secret_of(self._workspace, device)):
            raise BadContentError("the device is revoked or was never enrolled")
        return message_key(secret)

    def answer(self, device: str, envelope: Envelope) -> Envelope:
        message, data = envelope
        if isinstance(message, Hello):
            return self._welcome(device, message), b""
        if isinstance(message, Chunk):
            return self._acknowledge(device, message, data), b""
        if isinstance(message, Fetch):
            return self._piece(message)
        raise BadContentError(f"a device may not send {message.type}")

    def _welcome(self, device: str, hello: Hello) -> Welcome:
        workspace, report = self._workspace, hello.report
        try:
            store.save_device_contact(workspace, device, report)
        except sqlite3.OperationalError as error:  # a full disk: go on, so that the device is told why
            _log.warning("Cannot record the contact with %s: %s.", device, error)
        remembered = store.last_receipts(workspace) if hello.receipts else {}
        assignments = [
            Assignment(device=device, family=family, bundle_id=bundle_id, sequence=last.sequence + 1 if last else 1)
            for family, bundle_id in bundles_for(workspace, device, report.models).items()
            if (last := report.assigned.get(family)) is None or last.bundle_id != bundle_id
        ]
        return Welcome(
            session=hello.session,
            epoch=self.epoch,
            lost={epoch: kept for epoch, held in hello.receipts.items() if (kept := remembered.get(epoch, 0)) < held},
            partial=self._partials(device).sizes(),
            wanted=store.wanted_originals(workspace, device, _WANTED_AT_ONCE),
            assignments=[sign(assignment, self._signing_key) for assignment in assignments],
        )

    def _acknowledge(self, device: str, chunk: Chunk, data: bytes) -> Ack:
        have, receipt, problem = 0, None, None
        try:
            try:
                have, receipt = self._take(device, chunk, data)
            except BadContentError as error:
                _log.warning(
                    "Refused the %s of frame %.12s from %s: %s.", chunk.item.kind, chunk.item.frame_id, device, error
                )
                receipt, problem = self._issue_receipt(), str(error)
            if receipt is not None:
                self._partials(device).drop(chunk.digest)
        except (CrackscoutError, OSError, sqlite3.OperationalError) as error:
            problem = (isinstance(error, OSError) and error.strerror) or str(error)
            _log.warning("Cannot store what %s sends: %s.", device, problem)
        answered = chunk.model_dump(include={"session", "item", "digest", "offset"})
        return Ack(**answered, have=have, epoch=self.epoch, receipt=receipt, problem=problem and problem[:500])

    def _take(self, device: str, chunk: Chunk, data: bytes) -> tuple[int, int | None]:
        workspace, item = self._workspace, chunk.item
        if chunk.size > MAX_ITEM_BYTES[item.kind] or not (item.can_change or chunk.digest == item.id):
            raise BadContentError("it is too large, or its id is not its hash")
        if item.kind in ("original", "survey") and item.id != item.frame_id:
            raise BadContentError("it is filed under another frame")
        if store.is_forgotten(workspace, item.frame_id):
            raise BadContentError(_FORGOTTEN)
        known = find_frame(workspace, item.frame_id)
        if item.kind != "card" and known is None:
            raise CrackscoutError("the frame's card has not arrived")
        if known and item.kind == "original" and known.storage == "copy":
            return chunk.size, self._issue_receipt()
        have, content = self._partials(device).add(chunk.digest, chunk.size, chunk.offset, data)
        if content is None:
            return have, None
        with workspace.writing():
            if item.kind == "card":
                inbox.accept_card(workspace, device, item, content)
            elif (known := find_frame(workspace, item.frame_id)) is None:  # `forget` ran meanwhile
                raise BadContentError(_FORGOTTEN)
            elif item.kind == "original":
                inbox.accept_original(workspace, known, content)
            elif item.kind == "survey":
                inbox.accept_survey(workspace, device, known, content)
            else:
                inbox.accept_revision(workspace, device, known, item, content)
            receipt = self._issue_receipt()
        self.received[item.kind] += 1
        return have, receipt

    def _issue_receipt(self) -> int:
        return store.issue_receipt(self._workspace, self.epoch)

    def _piece(self, fetch: Fetch) -> Envelope:
        if not bundles.has_bundle(self._workspace, fetch.bundle_id):
            raise BadContentError("it asks for a bundle that this station does not have")
        path = bundles.bundle_path(self._workspace, fetch.bundle_id)
        with path.open("rb") as file:
            file.seek(min(fetch.offset, size := path.stat().st_size))
            data = file.read(fetch.length)
        return Piece(session=fetch.session, bundle_id=fetch.bundle_id, size=size, offset=fetch.offset), data

    def _partials(self, device: str) -> Partials:
        return Partials(self._workspace.root / "incoming" / device)

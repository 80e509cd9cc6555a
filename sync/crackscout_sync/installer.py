"""A device's side of a release: verify the assignment, gather the bundle, try it, switch."""

import logging
from collections.abc import Iterable
from contextlib import suppress

import numpy as np

from crackscout_edge.inference.bundle import MAX_BUNDLE_BYTES, Bundle
from crackscout_edge.inference.model import Model
from crackscout_edge.system.errors import BadContentError
from crackscout_edge.workspace import bundles
from crackscout_edge.workspace.workspace import Workspace
from crackscout_sync.assignments import Assignment, record_obeyed, verify
from crackscout_sync.enrolment import Enrolment
from crackscout_sync.messages import Piece, SignedAssignment
from crackscout_sync.partials import Partials
from crackscout_sync.store import obeyed_assignments

_log = logging.getLogger(__name__)


class Installer:
    def __init__(self, workspace: Workspace, enrolment: Enrolment) -> None:
        self._workspace, self._enrolment = workspace, enrolment
        self._partials = Partials(workspace.root / "incoming" / ".bundles")
        self._pending: dict[str, Assignment] = {}  # by family
        self.installed: list[str] = []

    @property
    def wanted(self) -> str | None:
        return next((assignment.bundle_id for assignment in self._pending.values()), None)

    def held_bytes(self, bundle_id: str) -> int:
        return self._partials.sizes().get(bundle_id, 0)

    def consider(self, offers: Iterable[SignedAssignment]) -> None:
        """Verifies the offers, and switches to any bundle that is already here.

        The station's latest offers replace earlier ones, so a withdrawn release is not installed late.
        """
        obeyed, self._pending = obeyed_assignments(self._workspace), {}
        for signed in offers:
            try:
                assignment = verify(signed, self._enrolment, obeyed)
            except BadContentError as error:
                _log.warning("Refused an assignment: %s.", error)
                continue
            if assignment.family not in obeyed or assignment.sequence > obeyed[assignment.family].sequence:
                self._pending[assignment.family] = assignment
                with suppress(BadContentError):  # one that is not here, or is damaged, is fetched
                    self._switch(assignment, bundles.load_bundle(self._workspace, assignment.bundle_id).content)

    def take(self, piece: Piece, data: bytes) -> bool:
        """Adds a piece of a bundle. False if the piece left a gap or completed a file with the wrong hash."""
        assignment = next((item for item in self._pending.values() if item.bundle_id == piece.bundle_id), None)
        if assignment is None:
            return True
        if piece.size > MAX_BUNDLE_BYTES:
            self._switch(assignment, b"")
            return True
        # The content comes back only if it has the signed hash, so nothing unsigned is ever parsed.
        have, content = self._partials.add(piece.bundle_id, piece.size, piece.offset, data)
        if content is not None:
            self._switch(assignment, content)
            self._partials.drop(piece.bundle_id)
        elif have == 0 and piece.offset + len(data) >= piece.size:
            _log.warning("Refused bundle %.12s: it is not the file that the station signed.", piece.bundle_id)
        return have >= min(piece.offset + len(data), piece.size)

    def _switch(self, assignment: Assignment, content: bytes) -> None:
        del self._pending[assignment.family]
        try:
            bundle = _tried(content, assignment)
        except BadContentError as error:
            _log.warning("Refused bundle %.12s and kept the current model: %s.", assignment.bundle_id, error)
            record_obeyed(self._workspace, assignment)  # or it would be fetched for ever
            return
        changes = bundles.current_bundle_ids(self._workspace).get(bundle.family) != bundle.id
        bundles.add_bundle(self._workspace, bundle)
        with self._workspace.writing():
            bundles.activate(self._workspace, bundle.id)
            record_obeyed(self._workspace, assignment)
        if changes:
            self.installed.append(bundle.id)
            _log.info("Installed %s release %d (%.12s).", bundle.family, bundle.manifest.release, bundle.id)


def _tried(content: bytes, assignment: Assignment) -> Bundle:
    bundle = Bundle.parse(content)
    if (bundle.id, bundle.family) != (assignment.bundle_id, assignment.family):
        raise BadContentError("it is not the bundle that was assigned")
    try:
        prediction = Model(bundle).predict(np.random.default_rng(0).integers(90, 160, (96, 128, 3), np.uint8))
    except Exception as error:  # whatever it would raise in flight, it must raise here
        raise BadContentError(f"it fails on a trial frame ({error})") from error
    if not np.isfinite(prediction.embedding).all():
        raise BadContentError("it gives no numbers on a trial frame")
    return bundle

"""A station's signed order that a device shall use one bundle for one family."""

from cryptography.exceptions import InvalidSignature
from cryptography.hazmat.primitives.asymmetric.ed25519 import Ed25519PrivateKey, Ed25519PublicKey
from pydantic import TypeAdapter

from crackscout_edge.inference.manifest import FamilyName
from crackscout_edge.system.errors import BadContentError
from crackscout_edge.workspace.workspace import Workspace
from crackscout_sync import store
from crackscout_sync.enrolment import Enrolment
from crackscout_sync.messages import Assigned, SignedAssignment, unpack


class Assignment(Assigned):
    device: str
    family: FamilyName


def sign(assignment: Assignment, key: Ed25519PrivateKey) -> SignedAssignment:
    text = assignment.model_dump_json()
    return SignedAssignment(text=text, signature=key.sign(text.encode()).hex())


def verify(signed: SignedAssignment, enrolment: Enrolment, obeyed: dict[str, Assigned]) -> Assignment:
    station = Ed25519PublicKey.from_public_bytes(bytes.fromhex(enrolment.signing_key))
    try:
        station.verify(bytes.fromhex(signed.signature), signed.text.encode())
    except InvalidSignature as error:
        raise BadContentError("the station did not sign it") from error
    assignment, _ = unpack(signed.text.encode(), TypeAdapter(Assignment))
    if assignment.device != enrolment.device:
        raise BadContentError("it is meant for another device")
    last = obeyed.get(assignment.family)
    if last and assignment.sequence <= last.sequence and last != _bare(assignment):
        raise BadContentError("it replays an older assignment")
    return assignment


def record_obeyed(workspace: Workspace, assignment: Assignment) -> None:
    store.save_obeyed(workspace, assignment.family, _bare(assignment))


def _bare(assignment: Assignment) -> Assigned:
    return Assigned(bundle_id=assignment.bundle_id, sequence=assignment.sequence)

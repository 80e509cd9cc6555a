"""A card: all that is known of a frame except its original."""

from pydantic import TypeAdapter

from crackscout_edge.ingest.frame import PREVIEW_PX, Frame
from crackscout_edge.ingest.pixels import MAX_FILE_BYTES, MAX_PIXELS, read_header
from crackscout_edge.survey.inspection import Inspection
from crackscout_edge.system.errors import BadContentError
from crackscout_edge.workspace.frames import StoredFrame, preview_of
from crackscout_edge.workspace.predictions import Claim, current_detections
from crackscout_edge.workspace.workspace import Workspace
from crackscout_sync.messages import Record, pack, unpack

_MAX_PATH_LENGTH = 4096


class Card(Record):
    frame: Frame
    inspection: Inspection
    claim: Claim | None  # None for a frame that was imported and never scored


_CARD = TypeAdapter(Card)


def write_card(workspace: Workspace, stored: StoredFrame) -> bytes:
    card = Card(frame=stored.frame, inspection=stored.inspection, claim=current_detections(workspace, stored.frame.id))
    return pack(card, preview_of(workspace, stored.frame.id))


def read_card(content: bytes) -> tuple[Card, bytes]:
    """Returns the card and its preview, once nothing in them could cost more than a real frame does."""
    card, preview = unpack(content, _CARD)
    frame, width, height = card.frame, card.frame.stats.width, card.frame.stats.height
    if width * height > MAX_PIXELS or frame.size_bytes > MAX_FILE_BYTES or len(frame.path) > _MAX_PATH_LENGTH:
        raise BadContentError("the frame is larger than this station accepts")
    if read_header(preview).pixel_count > PREVIEW_PX**2:
        raise BadContentError("the preview is larger than a preview can be")
    if card.claim and not all(item.lies_within(width, height) for item in card.claim.detections):
        raise BadContentError("a detection lies outside the frame")
    return card, preview

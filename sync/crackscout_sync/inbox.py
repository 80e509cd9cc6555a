"""Checking and storing what a device delivers. Each function runs inside the transaction that issues its receipt."""

from pydantic import TypeAdapter

from crackscout_edge.ingest.pixels import read_header
from crackscout_edge.system.errors import BadContentError
from crackscout_edge.workspace import frames, revisions
from crackscout_edge.workspace.frames import StoredFrame
from crackscout_edge.workspace.inspections import family_of_site
from crackscout_edge.workspace.revisions import Labelling, Revision
from crackscout_edge.workspace.workspace import Workspace
from crackscout_sync import store
from crackscout_sync.cards import read_card
from crackscout_sync.messages import Item, unpack

_REVISION = TypeAdapter(Revision)


def accept_card(workspace: Workspace, device: str, item: Item, content: bytes) -> None:
    card, preview = read_card(content)
    if not card.frame.id == item.id == item.frame_id:
        raise BadContentError("the card describes another frame")
    known, inspection = frames.find_frame(workspace, item.id), card.inspection
    if known and known.origin != device:
        return  # two crews copied one memory card; only the first may correct its site or tags
    if family_of_site(workspace, inspection.site) not in (None, inspection.family):
        inspection = inspection.model_copy(update={"site": f"{inspection.site[:150]} ({inspection.family})"})
    if known and known.storage != "none":
        frame = known.frame.model_copy(update={"tags": card.frame.tags})
        frames.save_frame(workspace, frame, inspection, known.storage, device, None)
    else:
        frames.save_frame(workspace, card.frame, inspection, "none", device, preview)
    if card.claim:
        store.save_claim(workspace, item.id, card.claim.model_dump_json())
    if known:  # pass the correction on, if this station has one of its own
        frames.owe_card_again(workspace, item.id)


def accept_revision(workspace: Workspace, known: StoredFrame, item: Item, content: bytes) -> None:
    revision, rest = unpack(content, _REVISION)
    body, stats = revision.body, known.frame.stats
    if isinstance(body, Labelling):
        shapes = [(shape, stats) for shape in body.label.annotations]
    else:
        owners = ((anchor, frames.find_frame(workspace, anchor.frame_id)) for anchor in body.anchors)
        shapes = [(anchor.shape, owner.frame.stats) for anchor, owner in owners if owner]
    if (
        rest
        or revision.frame_id != known.frame.id
        or not all(shape.lies_within(at.width, at.height) for shape, at in shapes)
    ):
        raise BadContentError("the revision does not fit its frame")
    revisions.append(workspace, content.decode(), hops=item.hops + 1)


def accept_original(workspace: Workspace, known: StoredFrame, content: bytes) -> None:
    stats = known.frame.stats
    if read_header(content).pixel_count != stats.width * stats.height:
        raise BadContentError("the image is not the size that its card gave")
    frames.store_original(workspace, known.frame.id, content)
    store.mark_original_stored(workspace, known.frame.id)

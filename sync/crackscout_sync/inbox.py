"""Checking and storing what a device delivers. Each function runs inside the transaction that issues its receipt."""

from collections.abc import Mapping
from dataclasses import replace

from pydantic import TypeAdapter

from crackscout_edge.geometry.annotation import Annotation
from crackscout_edge.ingest.pixels import read_header
from crackscout_edge.ingest.zones import ignored_zones
from crackscout_edge.survey.frame_survey import FrameSurvey
from crackscout_edge.survey.statements import ElementEdit, FrameEdit, Retraction, Verdict
from crackscout_edge.system.errors import BadContentError, CrackscoutError
from crackscout_edge.workspace import frames, revisions
from crackscout_edge.workspace.frame_edits import apply_edits
from crackscout_edge.workspace.frames import StoredFrame
from crackscout_edge.workspace.revisions import Labelling, Revision
from crackscout_edge.workspace.site_statements import file_statement
from crackscout_edge.workspace.site_values import SiteEdit
from crackscout_edge.workspace.surveyed_frames import save_received
from crackscout_edge.workspace.workspace import Workspace
from crackscout_sync import store
from crackscout_sync.cards import read_card
from crackscout_sync.messages import Item, unpack

_REVISION, _SURVEY = TypeAdapter(Revision), TypeAdapter(FrameSurvey)


def accept_card(workspace: Workspace, device: str, item: Item, content: bytes) -> None:
    """Stores a card. A card gives a frame's fields as it was scanned. What anyone has said of them since stands."""
    card, preview = read_card(content)
    if not card.frame.id == item.id == item.frame_id:
        raise BadContentError("the card describes another frame")
    _check_tags(card.frame.tags)
    known = frames.find_frame(workspace, item.id)
    if known and known.origin != device:
        return  # two crews copied one memory card, and the first one's card stands
    if known and known.storage != "none":  # its pixels have been looked at here
        frame = known.frame.model_copy(update={"tags": card.frame.tags, "capture": card.frame.capture})
        apply_edits(workspace, replace(known, frame=frame, inspection=card.inspection))
    else:
        apply_edits(workspace, StoredFrame(card.frame, "none", device, 0, card.inspection), preview)
    if card.claim:
        store.save_claim(workspace, item.id, card.claim.model_dump_json())
    if known:  # pass the correction on, if this station has one of its own
        frames.owe_card_again(workspace, item.id)


def accept_revision(workspace: Workspace, device: str, known: StoredFrame, item: Item, content: bytes) -> None:
    revision, rest = unpack(content, _REVISION)
    body, own_frames, shapes = revision.body, {revision.frame_id}, []
    if isinstance(body, Labelling):
        shapes = [(shape, known.frame.stats) for shape in body.label.annotations]
    elif isinstance(body, FrameEdit):
        _check_tags(body.values.get("tags", {}))
    elif isinstance(body, ElementEdit | SiteEdit):  # any frame may carry it
        own_frames.add(known.frame.id)
    elif not isinstance(body, Retraction):
        anchors, seen = (
            (body.anchors, ()) if isinstance(body, Verdict) else (body.values.get("outlines", ()), body.seen)
        )
        own_frames |= {part.frame_id for part in anchors} | {part.frame_id for part in seen}
        sizes = {stored.frame.id: stored.frame.stats for stored in frames.find_frames(workspace, frame_ids=own_frames)}
        parts = [(anchor.frame_id, anchor.shape) for anchor in anchors]
        parts += [(part.frame_id, Annotation(name=part.name, xyxy=part.xyxy)) for part in seen]
        shapes = [(shape, sizes[frame_id]) for frame_id, shape in parts if frame_id in sizes]
    if (
        rest
        or known.frame.id not in own_frames
        or not all(shape.lies_within(at.width, at.height) for shape, at in shapes)
    ):
        raise BadContentError("the revision does not fit its frame")
    revision_id = revisions.append(workspace, content.decode(), item.hops + 1, known.frame.id)
    if isinstance(body, FrameEdit):
        apply_edits(workspace, known)
    elif isinstance(body, ElementEdit | SiteEdit):
        file_statement(workspace, revision_id, body, known, device)


def accept_survey(workspace: Workspace, device: str, known: StoredFrame, content: bytes) -> None:
    (survey, rest), stats = unpack(content, _SURVEY), known.frame.stats
    detections = survey.detections + (survey.areas.detections if survey.areas else ())
    fits = all(detection.lies_within(stats.width, stats.height) for detection in detections)
    if rest or not fits or {survey.frame_id, *(place.frame_id for _, place in survey.marks)} != {known.frame.id}:
        raise BadContentError("the survey does not fit its frame")
    if known.origin == device:
        save_received(workspace, known.frame.id, survey)


def _check_tags(tags: Mapping[str, str]) -> None:
    """Refuses tags with a bad `ignore`.

    A zone that cannot be read would stop the scoring and the findings of a whole inspection.
    """
    try:
        ignored_zones(tags)
    except CrackscoutError as error:
        raise BadContentError(str(error)) from error


def accept_original(workspace: Workspace, known: StoredFrame, content: bytes) -> None:
    stats = known.frame.stats
    if read_header(content).pixel_count != stats.width * stats.height:
        raise BadContentError("the image is not the size that its card gave")
    frames.store_original(workspace, known.frame.id, content)
    store.mark_original_stored(workspace, known.frame.id)

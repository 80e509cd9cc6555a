"""Scoring the stored frames that a family's current bundle has not seen."""

import logging
from collections.abc import Iterator

from crackscout_edge.errors import BadContentError
from crackscout_edge.inference.model import Model
from crackscout_edge.parallel import map_in_order
from crackscout_edge.scanning import Examined, examine
from crackscout_edge.workspace import frames
from crackscout_edge.workspace.frames import StoredFrame
from crackscout_edge.workspace.predictions import save_prediction
from crackscout_edge.workspace.workspace import Workspace

_log = logging.getLogger(__name__)


def unscored_frames(workspace: Workspace, family: str, bundle_id: str) -> list[StoredFrame]:
    """Those not yet sent come first, since their new score still changes something; then the best old score."""
    return frames.find_frames(
        workspace,
        """family = ? and storage != 'none'
        and not exists (select 1 from predictions where frame_id = frames.id and bundle_id = ?)
        order by exists (select 1 from deliveries where frame_id = frames.id and kind = 'original'),
            (select score from rankings where frame_id = frames.id) desc""",
        *(family, bundle_id),
    )


def rescore(workspace: Workspace, model: Model, waiting: list[StoredFrame]) -> Iterator[tuple[StoredFrame, bool]]:
    """Yields each frame and whether it could be scored. Stopping early loses nothing."""

    def work(stored: StoredFrame) -> Examined | None:
        try:
            return examine(model, frames.read_original(workspace, stored))
        except BadContentError as error:
            _log.warning("Cannot score %r: %s.", stored.frame.path, error)
            return None

    for stored, examined in zip(waiting, map_in_order(work, waiting, model.threads), strict=True):
        with workspace.writing():
            if examined and (now := frames.find_frame(workspace, stored.frame.id)):
                # Looks that came on a card were only the sender's word.
                frame = now.frame.model_copy(update={"looks": examined.looks})
                frames.save_frame(workspace, frame, now.inspection, now.storage, now.origin, examined.preview)
                save_prediction(workspace, frame.id, model.bundle.id, examined.prediction, examined.summary)
        yield stored, examined is not None

"""Frames as Qt images, decoded ahead of need."""

from collections import OrderedDict
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from functools import partial

import cv2
from PySide6.QtCore import QRect, Qt
from PySide6.QtGui import QImage, QPainter

from crackscout import Workspace, preview_of, read_original, resolve_frame
from crackscout.gui.threads import Threads
from crackscout_edge.geometry.arrays import Image
from crackscout_edge.ingest.pixels import decode
from crackscout_edge.system.errors import BadContentError

_SMALLEST_LEVEL_PX = 1024
_KEPT_PICTURES = 4


def as_qimage(bgra: Image, kind: QImage.Format = QImage.Format.Format_RGB32) -> QImage:
    """Wraps an array as a Qt image that shares its memory."""
    return QImage(bgra.data, bgra.shape[1], bgra.shape[0], bgra.strides[0], kind)


def draw_fitted(painter: QPainter, image: QImage, room: QRect) -> None:
    """Draws an image as large as it fits, in the middle of `room`."""
    target = QRect(room.topLeft(), image.size().scaled(room.size(), Qt.AspectRatioMode.KeepAspectRatio))
    target.moveCenter(room.center())
    painter.drawImage(target, image)


@dataclass(frozen=True)
class Picture:
    frame_id: str
    width: int  # of the frame, also where only its preview is at hand
    height: int
    levels: list[Image]  # BGRA, each half as large as the one before
    lack: str | None  # why this is only the preview

    @classmethod
    def read(cls, workspace: Workspace, frame_id: str, *, whole: bool) -> "Picture":
        stored = resolve_frame(workspace, frame_id)
        try:
            image, lack = (decode(read_original(workspace, stored)), None) if whole else (None, "")
        except BadContentError as error:
            image, lack = None, f"Preview only: {error}."
        image = decode(preview_of(workspace, frame_id)) if image is None else image
        return cls.of(frame_id, (stored.frame.stats.width, stored.frame.stats.height), image, lack)

    @classmethod
    def of(cls, frame_id: str, size: tuple[int, int], image: Image, lack: str | None) -> "Picture":
        levels = [cv2.cvtColor(image, cv2.COLOR_RGB2BGRA)]
        while max(levels[-1].shape[:2]) > _SMALLEST_LEVEL_PX and min(levels[-1].shape[:2]) > 1:
            levels.append(cv2.resize(levels[-1], None, fx=0.5, fy=0.5, interpolation=cv2.INTER_AREA))
        return cls(frame_id, *size, levels, lack)

    def level_for(self, scale: float) -> Image:
        """Returns the smallest level that has this many pixels to one of the frame's, or else the largest."""
        return next((level for level in reversed(self.levels) if level.shape[1] >= self.width * scale), self.levels[0])


class Pictures:
    """Decodes the one frame on show and those that follow it, and keeps the last few."""

    def __init__(self, workspace: Workspace, quick: Threads, slow: Threads) -> None:
        self._read, self._quick, self._slow = partial(Picture.read, workspace), quick, slow
        self._kept: OrderedDict[str, Picture] = OrderedDict()
        self._wanted: list[str] = []  # the one on show first
        self._decoding: set[str] = set()
        self._show: Callable[[Picture], None] = lambda _: None

    def show(self, frame_id: str, show: Callable[[Picture], None], following: Iterable[str] = ()) -> None:
        """Calls `show` with the preview at once, unless the whole frame is ready, and then with the whole frame."""
        self._wanted, self._show = [frame_id, *following], show
        if frame_id in self._kept:
            self._kept.move_to_end(frame_id)
            show(self._kept[frame_id])
        else:
            self._quick.run(partial(self._read, frame_id, whole=False), self._offer, "preview")
        for wanted in self._wanted:
            if wanted not in self._kept and wanted not in self._decoding:
                self._decoding.add(wanted)
                self._slow.run(partial(self._decode, wanted), partial(self._keep, wanted))

    def read(self, frame_id: str) -> Picture:
        """Returns a whole frame that is not the one on show. It is slow, and may be called from any thread."""
        return self._kept.get(frame_id) or self._read(frame_id, whole=True)

    def _decode(self, frame_id: str) -> Picture | None:
        return self._read(frame_id, whole=True) if frame_id in self._wanted else None  # the user may have moved on

    def _keep(self, frame_id: str, picture: Picture | None) -> None:
        self._decoding.discard(frame_id)
        if picture is None:
            if frame_id in self._wanted:  # and come back
                self.show(self._wanted[0], self._show, self._wanted[1:])
            return
        if picture.lack is None:  # a missing original may yet arrive
            self._kept[frame_id] = picture
            while len(self._kept) > _KEPT_PICTURES:
                self._kept.popitem(last=False)
        self._offer(picture)

    def _offer(self, picture: Picture) -> None:
        if picture.frame_id == self._wanted[0]:
            self._show(self._kept.get(picture.frame_id, picture))

"""The photo on the review desk: turning from one to the next, and pointing at things in it."""

from collections.abc import Callable
from functools import partial

from PySide6.QtCore import Qt, Signal
from PySide6.QtWidgets import QComboBox, QWidget

from crackscout import Box, InspectionRow, Workspace, find_frames, regions_to_label, resolve_frame
from crackscout.gui.canvas import Tool, hide_button
from crackscout.gui.office.finding_canvas import FindingCanvas
from crackscout.gui.session import Session
from crackscout.gui.state.finding_list import FindingList
from crackscout.gui.tools import MarkerTool
from crackscout.gui.widgets import button, choice, column, row, shortcut
from crackscout_edge.geometry import boxes
from crackscout_edge.reports.rows import file_name


class PhotoPane(QWidget):
    chose = Signal()
    width_moved = Signal(object)  # to this point
    tool_changed = Signal()

    def __init__(self, session: Session, findings: FindingList) -> None:
        super().__init__()
        self._session, self._findings = session, findings
        self.canvas, self.other = FindingCanvas(session, findings), FindingCanvas(session, findings, has_keys=False)
        self.is_close_up = False  # whether going to a finding zooms to it, or leaves its whole photo in view
        self._frame_ids: list[str] = []
        self._version: object = None
        self._requests: set[str] = set()
        self.photos = choice([], lambda: self._turn_to(self.photos.currentIndex()), "Photo")
        self.photos.setSizeAdjustPolicy(QComboBox.SizeAdjustPolicy.AdjustToMinimumContentsLengthWithIcon)
        back, on = (button(words, partial(self._step, by)) for words, by in (("< P", -1), ("N >", 1)))
        rest = button("All here (A)", self._choose_rest)
        self.hide_button = hide_button(self, self.canvas, self.other)
        for keys, target, tip in (
            ("P", back, "The previous photo"),
            ("N", on, "The next photo"),
            ("A", rest, "Choose all the findings of this photo that await a verdict"),
        ):
            shortcut(self, keys, target.click)
            target.setToolTip(tip)
        self.other.hide()
        self.canvas.finding_clicked.connect(self._click)
        self.use(None)
        top = row(back, self.photos, on, rest, self.hide_button, grow=self.photos)
        self.setLayout(layout := column(top, self.canvas, self.other, grow=self.canvas))
        layout.setStretchFactor(self.other, 1)

    def read_photos(self, inspection: InspectionRow) -> None:
        if (version := (inspection["id"], inspection["frames"])) != self._version:
            self._version = version
            read = partial(_photos_of, self._session.workspace, inspection["id"])
            self._session.reads.run(read, self._offer, "photos")

    def take_requests(self, frame_ids: set[str]) -> None:
        """Takes the photos that the round wants a closer look at."""
        if frame_ids != self._requests:
            self._requests = frame_ids
            self._show_requested()

    @property
    def in_view(self) -> set[str]:
        """The findings of the photo, while it is gone through as a whole. Going to one of them does not leave it."""
        return set() if self.is_close_up else set(self.canvas.shapes())

    def follow(self) -> None:
        """Shows the current finding. Of two, as for a merge, it shows both: each in its own photo if need be."""
        findings = self._findings
        views = [findings.rows[key].view for key in findings.chosen] if len(findings.chosen) == 2 else []
        if findings.current in (in_view := self.in_view) and in_view.issuperset(findings.chosen if views else ()):
            self.other.hide()
            self.open(self.canvas.frame_id)
            return
        is_apart = bool(views) and views[0].frame_id != views[1].frame_id
        self.other.setVisible(is_apart)
        if is_apart:
            self.open(views[0].frame_id, views[0].xyxy)
            self.other.open(views[1].frame_id, views[1].xyxy)
            read = partial(self._session.pictures.read, views[1].frame_id)
            self._session.decoding.run(read, self.other.take_picture, "other photo")
        elif findings.current:
            views = views or [findings.rows[findings.current].view]
            self.open(views[0].frame_id, boxes.around([view.xyxy for view in views]) if self.is_close_up else None)

    def open(self, frame_id: str | None, xyxy: Box | None = None) -> None:
        is_another = frame_id != self.canvas.frame_id
        self.use(None)
        self.canvas.open(frame_id, xyxy)
        if is_another:
            self.show_picture()
            self._show_requested()

    def show_picture(self) -> None:
        """Asks for the photo's picture, also after another screen has taken over the decoding."""
        if (frame_id := self.canvas.frame_id) and self.isVisible():
            place = self._frame_ids.index(frame_id) if frame_id in self._frame_ids else -1
            self.photos.setCurrentIndex(place)
            self._session.pictures.show(frame_id, self.canvas.take_picture, self._frame_ids[place + 1 : place + 2])

    def draw(self, *, reread: bool = False) -> None:
        self.other.setVisible(self.other.isVisible() and len(self._findings.chosen) == 2)
        for canvas in (self.canvas, self.other)[: 1 + self.other.isVisible()]:
            canvas.draw()
            if reread:
                canvas.read_outlines()

    def use(self, tool: Tool | None) -> None:
        """Takes up a tool for one gesture. Without one, a click chooses and the width's mark can be dragged."""
        self.canvas.tool = tool or MarkerTool(self.canvas, lambda: self.canvas.width_spot, self.width_moved.emit)
        self.canvas.setCursor(Qt.CursorShape.CrossCursor if tool else Qt.CursorShape.ArrowCursor)
        self.tool_changed.emit()

    def once(self, action: Callable[..., object]) -> Callable[..., None]:
        """Returns a tool's callback that puts the tool down first."""

        def done(*drawn: object) -> None:
            self.use(None)
            action(*drawn)

        return done

    def _offer(self, photos: dict[str, str]) -> None:
        if list(photos) != self._frame_ids:
            self._frame_ids = list(photos)
            self.photos.clear()
            self.photos.addItems([f"{n:,}/{len(photos):,}  {name}" for n, name in enumerate(photos.values(), 1)])
            if self.canvas.frame_id not in photos:
                self.open(next(iter(photos), None))
            self.show_picture()

    def _step(self, by: int) -> None:
        if 0 <= (place := self.photos.currentIndex() + by) < len(self._frame_ids):
            self._turn_to(place)

    def _turn_to(self, place: int) -> None:
        self.is_close_up = False
        self.open(self._frame_ids[place])
        own = self._listed_here()
        self._findings.choose((self._findings.waiting_among(own) or own)[:1])
        self.chose.emit()

    def _choose_rest(self) -> None:
        self.is_close_up = False
        if rest := self._findings.waiting_among(self._listed_here()):
            self.open(self.canvas.frame_id)
            self._findings.choose(rest)
        else:  # as when the last verdict has made them doubtful
            self._findings.go_on()
            self.follow()
        self.chose.emit()

    def _listed_here(self) -> list[str]:
        """Returns the listed findings that this photo shows best, and then the others that it shows."""
        rows, canvas = self._findings.rows, self.canvas
        best = [key for key in self._findings.listed if rows[key].view.frame_id == canvas.frame_id]
        return list(dict.fromkeys([*best, *(key for key in self._findings.listed if key in canvas.outlines)]))

    def _click(self, finding_id: str) -> None:
        adds = self.canvas.modifiers & (Qt.KeyboardModifier.ControlModifier | Qt.KeyboardModifier.ShiftModifier)
        before = self._findings.chosen if adds else []
        others = [key for key in before if key != finding_id]
        self._findings.choose(others if finding_id in before else [*others, finding_id], finding_id)
        self.chose.emit()

    def _show_requested(self) -> None:
        frame_id, workspace = self.canvas.frame_id, self._session.workspace

        def show(regions: list[Box]) -> None:
            if frame_id == self.canvas.frame_id:
                self.canvas.requested = regions
                self.canvas.draw()

        if frame_id in self._requests:
            self._session.reads.run(partial(_regions_of, workspace, frame_id), show, "regions")
        else:
            show([])


def _photos_of(workspace: Workspace, inspection_id: int) -> dict[str, str]:
    """Returns each frame's name by its id, in the order that the table gives them."""
    frames = (stored.frame for stored in find_frames(workspace, inspection_id=inspection_id))
    names = {frame.id: file_name(frame.path) for frame in frames}
    return dict(sorted(names.items(), key=lambda item: (item[1].casefold(), item[1], item[0])))


def _regions_of(workspace: Workspace, frame_id: str) -> list[Box]:
    stored = resolve_frame(workspace, frame_id)
    return regions_to_label(workspace, stored) or [(0, 0, stored.frame.stats.width, stored.frame.stats.height)]

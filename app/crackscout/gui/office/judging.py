"""The pane in which a person judges a new model, one place at a time, or sees why one was refused."""

from collections.abc import Callable, Sequence
from functools import partial

import cv2
from PySide6.QtGui import QPainter, QPaintEvent
from PySide6.QtWidgets import QWidget

from crackscout import Answer, Dispute, RoundReport, Workspace, dispute_picture, judge_disputes
from crackscout.gui.pictures import as_qimage, draw_fitted
from crackscout.gui.session import Session
from crackscout.gui.widgets import STRETCH, button, column, row, shortcut, text
from crackscout.phrases import describe_outcome
from crackscout_edge.geometry.arrays import Image
from crackscout_edge.system.errors import BadContentError

_KEYS: dict[Answer, str] = {"yes": "Y", "no": "N", "unsure": "U"}
_BLIND = "Only one of the two models marks this place. Which one is not shown, so that your answer favours neither."


class Judging(QWidget):
    def __init__(self, session: Session, on_leave: Callable[[], None]) -> None:
        super().__init__()
        self._session, self._leave = session, on_leave
        self._family, self._places, self._at, self._asks = "", list[Dispute](), 0, False
        self._pictures: dict[tuple[str, object], Image | str] = {}  # or why there is none
        self.question, self.position, self._about = text(role="title"), text(wrap=False), text(role="muted")
        self.picture = _CloseUp()
        self._answers = [
            button(f"{name.capitalize()} ({key})", partial(self._answer, name)) for name, key in _KEYS.items()
        ]
        self._next = button("Next (→)", partial(self._step, 1))
        back, leave = button("Back (←)", partial(self._step, -1)), button("Close (Esc)", on_leave)
        actions = row(back, *self._answers, self._next, STRETCH, leave)
        heading = row(self.question, self.position, grow=self.question)
        self.setLayout(column(heading, self._about, self.picture, actions, margin=14, grow=self.picture))
        for name, key in _KEYS.items():
            shortcut(self, key, partial(self._answer, name))
        for keys, step in ("Left", -1), ("Backspace", -1), ("Right", 1):
            shortcut(self, keys, partial(self._step, step))
        shortcut(self, "Esc", on_leave)

    def begin(self, family: str, places: Sequence[Dispute], *, asks: bool) -> None:
        """Shows the first place that has no answer. Unless it `asks`, the places are only looked at."""
        self._family, self._places, self._asks, self._pictures = family, list(places), asks, {}
        self._at = next((index for index, place in enumerate(places) if not place.answer), 0)
        for each in self._answers:
            each.setVisible(asks)
        self._next.setVisible(not asks)
        self._show()

    def _step(self, by: int) -> None:
        if by < 0 or not self._asks or self._places[self._at].answer:
            self._at = min(max(self._at + by, 0), len(self._places) - 1)
            self._show()

    def _answer(self, answer: Answer) -> None:
        place = self._places[self._at]
        if not self._asks or (self.picture.pixels is None and answer != "unsure"):  # a key may outrun the picture
            return
        self._places[self._at] = place._replace(answer=answer)
        judge = partial(judge_disputes, self._session.workspace, {place.number: answer}, self._family)
        self._session.writes.run(judge, self._note)
        if all(each.answer for each in self._places):
            self._leave()
        else:
            self._step(1)

    def _note(self, report: RoundReport) -> None:
        self._session.report(None if report.disputes else f"The new model is {describe_outcome(vars(report))}.")

    def _show(self) -> None:
        place = self._places[self._at]
        picture = self._pictures.get(_key(place))
        self.question.setText(place.words)
        said = f"You said {place.answer}.  " if place.answer else ""
        self.position.setText(f"{said}{self._at + 1} of {len(self._places)}")
        self._about.setText(picture if isinstance(picture, str) else _BLIND if self._asks else place.path)
        self.picture.show_pixels(None if isinstance(picture, str) else picture)
        if wanted := next((each for each in self._places[self._at :][:3] if _key(each) not in self._pictures), None):
            read = partial(_read, self._session.workspace, wanted)
            self._session.reads.run(read, partial(self._keep, wanted), "dispute")

    def _keep(self, place: Dispute, picture: Image | str) -> None:
        self._pictures[_key(place)] = picture
        self._show()


def _key(place: Dispute) -> tuple[str, object]:
    return place.frame_id, place.shape


def _read(workspace: Workspace, place: Dispute) -> Image | str:
    try:
        return cv2.cvtColor(dispute_picture(workspace, place), cv2.COLOR_RGB2BGRA)
    except BadContentError as error:
        return f"{place.path} cannot be shown: {error}."


class _CloseUp(QWidget):
    pixels: Image | None = None  # BGRA

    def show_pixels(self, pixels: Image | None) -> None:
        self.pixels = pixels
        self.update()

    def paintEvent(self, _: QPaintEvent) -> None:
        if self.pixels is None:
            return
        with QPainter(self) as painter:
            painter.setRenderHint(QPainter.RenderHint.SmoothPixmapTransform)
            draw_fitted(painter, as_qimage(self.pixels), self.rect())

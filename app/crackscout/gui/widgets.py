"""Small builders, so that a screen reads as what is on it."""

from collections.abc import Callable, Iterable, Mapping, Sequence

from PySide6.QtCore import QEvent
from PySide6.QtGui import QCursor, QKeySequence, QPainter, QPaintEvent, QShortcut, Qt
from PySide6.QtWidgets import (
    QBoxLayout,
    QButtonGroup,
    QComboBox,
    QFormLayout,
    QFrame,
    QHBoxLayout,
    QLabel,
    QLayout,
    QMenu,
    QProgressBar,
    QPushButton,
    QSizePolicy,
    QToolTip,
    QVBoxLayout,
    QWidget,
)

STRETCH = None
Part = QWidget | QLayout | None
_LINE_PX = 20  # of the themes' text


def text(words: str = "", role: str = "", *, wrap: bool = True) -> QLabel:
    """Makes a label. It is never rich text, as it often holds a name that a user or a device chose."""
    label = QLabel(words, textFormat=Qt.TextFormat.PlainText, wordWrap=wrap)
    label.setProperty("role", role)
    return label


class Message(QLabel):
    """Words that come and go, in a fixed number of lines so that nothing around them moves.

    What does not fit is cut short. The tooltip, and a click, show all of it.
    """

    def __init__(self, lines: int) -> None:
        super().__init__(textFormat=Qt.TextFormat.PlainText, wordWrap=True)
        self._lines = lines
        self.setSizePolicy(QSizePolicy.Policy.Ignored, QSizePolicy.Policy.Fixed)
        self.setFixedHeight(lines * _LINE_PX)

    def shown_lines(self) -> list[str]:
        """Returns the text as it is broken, and perhaps cut, to fit."""
        metrics, words, lines = self.fontMetrics(), self.text().split(), list[str]()
        while words:
            fits = 1
            while fits < len(words) and metrics.horizontalAdvance(" ".join(words[: fits + 1])) <= self.width():
                fits += 1
            taken = len(words) if len(lines) == self._lines - 1 else fits
            lines.append(metrics.elidedText(" ".join(words[:taken]), Qt.TextElideMode.ElideRight, self.width()))
            words = words[taken:]
        return lines

    @property
    def is_cut(self) -> bool:
        return " ".join(self.shown_lines()) != " ".join(self.text().split())

    def paintEvent(self, _: QPaintEvent) -> None:
        with QPainter(self) as painter:
            painter.drawText(self.rect(), self.alignment(), "\n".join(self.shown_lines()))

    def event(self, event: QEvent) -> bool:
        if event.type() in (QEvent.Type.ToolTip, QEvent.Type.MouseButtonRelease) and self.is_cut:
            QToolTip.showText(
                QCursor.pos(), Qt.convertFromPlainText(self.text(), Qt.WhiteSpaceMode.WhiteSpaceNormal), self
            )
            return True
        return super().event(event)


def message(lines: int = 1, role: str = "") -> Message:
    made = Message(lines)
    made.setProperty("role", role)
    return made


def set_text(label: QLabel, words: str, role: str) -> None:
    label.setText(words)
    if label.property("role") != role:
        label.setProperty("role", role)
        label.style().polish(label)


def button(words: str, action: Callable[[], object], role: str = "", *, checkable: bool = False) -> QPushButton:
    made = QPushButton(words)
    made.setCheckable(checkable)
    made.setProperty("role", role)
    made.setFocusPolicy(Qt.FocusPolicy.TabFocus)  # a click must not take the keys away from the picture
    made.clicked.connect(lambda: action())
    return made


def menu_button(words: str, actions: Mapping[str, Callable[[], object]], role: str = "") -> QPushButton:
    made = button(f"{words}   ", lambda: None, role)  # with room for the arrow
    menu = QMenu(made)
    for title, action in actions.items():
        menu.addAction(title, action)
    made.setMenu(menu)
    return made


def one_of(parent: QWidget, buttons: Sequence[QPushButton]) -> None:
    """Groups buttons so that exactly one is down, at first the first."""
    group = QButtonGroup(parent)
    for member in buttons:
        member.setCheckable(True)
        group.addButton(member)
    buttons[0].setChecked(True)


def choice(options: Iterable[str], action: Callable[[], object], name: str) -> QComboBox:
    box = QComboBox()
    box.addItems(list(options))
    box.setAccessibleName(name)
    box.setFocusPolicy(Qt.FocusPolicy.TabFocus)
    box.activated.connect(lambda: action())
    return box


def offer(box: QComboBox, options: Sequence[tuple[str, object]]) -> None:
    """Replaces its (words, value) options, keeping what was chosen or typed."""
    if [(box.itemText(index), box.itemData(index)) for index in range(box.count())] != list(options):
        chosen, typed = box.currentData(), box.currentText()
        box.clear()
        for words, value in options:
            box.addItem(words, value)
        box.setCurrentIndex(max(0, box.findData(chosen)))
        box.setEditText(typed)


def bar() -> QProgressBar:
    made = QProgressBar()
    made.setTextVisible(False)
    return made


def shortcut(
    parent: QWidget, keys: str | QKeySequence.StandardKey, action: Callable[[], object], *, repeats: bool = False
) -> None:
    """Binds keys to an action while `parent` is on show."""
    made = QShortcut(QKeySequence(keys), parent)
    made.setAutoRepeat(repeats)
    made.activated.connect(action)


def _filled(layout: QBoxLayout, parts: Iterable[Part], margin: int, grow: Part) -> QBoxLayout:
    layout.setContentsMargins(margin, margin, margin, margin)
    layout.setSpacing(8)
    for part in parts:
        if part is STRETCH:
            layout.addStretch(1)
        elif isinstance(part, QWidget):
            layout.addWidget(part, int(part is grow))
        else:
            layout.addLayout(part, int(part is grow))
    return layout


def row(*parts: Part, margin: int = 0, grow: Part = None) -> QBoxLayout:
    return _filled(QHBoxLayout(), parts, margin, grow)


def column(*parts: Part, margin: int = 0, grow: Part = None) -> QBoxLayout:
    return _filled(QVBoxLayout(), parts, margin, grow)


def form(fields: Mapping[str, QWidget | QLayout]) -> QFormLayout:
    """Lays out each field beside its label, which is level with the field's first line."""
    layout = QFormLayout()
    for title, field in fields.items():
        layout.addRow(text(title, "field", wrap=False), field)
    return layout


def framed(layout: QLayout, role: str = "", width: int | None = None) -> QFrame:
    frame = QFrame()
    frame.setProperty("role", role)
    frame.setLayout(layout)
    if width:
        frame.setFixedWidth(width)
    return frame


def card(title: str, *parts: Part, grow: Part = None) -> QFrame:
    return framed(column(text(title, "heading"), *parts, margin=14, grow=grow), "card")

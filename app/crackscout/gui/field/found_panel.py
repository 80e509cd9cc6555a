"""The crew's side panel: what the frame shows and how wide, with the terms of its score a click away."""

from collections.abc import Callable, Sequence

from PySide6.QtCore import QSize, Qt
from PySide6.QtWidgets import QListWidget, QStackedWidget, QWidget

from crackscout.gui.field.why_panel import WhyPanel
from crackscout.gui.state.frame_summary import FindingSummary
from crackscout.gui.widgets import button, column, framed, message, shortcut

_ROW_PX = 50  # two lines, for a finger


class FoundPanel(QWidget):
    def __init__(self, on_choice: Callable[[int], object], on_doubtful: Callable[[], object]) -> None:
        super().__init__()
        self.heading, self.remark, self.list, self.why = message(role="heading"), message(3), QListWidget(), WhyPanel()
        self.heading.setFixedHeight(26)
        self.remark.setAlignment(Qt.AlignmentFlag.AlignTop)
        self.list.setAccessibleName("Found in this frame")
        self.list.setFocusPolicy(Qt.FocusPolicy.NoFocus)  # the arrows stay with the frames
        self.list.setHorizontalScrollBarPolicy(Qt.ScrollBarPolicy.ScrollBarAlwaysOff)
        self.list.setAlternatingRowColors(True)
        self.list.clicked.connect(lambda index: on_choice(index.row()))
        self.doubtful_button = button("Doubtful", on_doubtful, checkable=True)
        self.doubtful_button.setToolTip("Also show what is probably no defect")
        self.why_button = button("Why this frame (W)", self._turn, checkable=True)
        shortcut(self, "W", self.why_button.click)
        self._sides = QStackedWidget()
        self._sides.addWidget(
            framed(column(self.heading, self.list, self.remark, self.doubtful_button, grow=self.list))
        )
        self._sides.addWidget(self.why)
        self.setLayout(column(self._sides, self.why_button, grow=self._sides))

    def show_found(self, found: Sequence[FindingSummary], chosen: int | None) -> None:
        rows = [f"{item.title}\n{item.sizes}" for item in found]
        if rows != [self.list.item(place).text() for place in range(self.list.count())]:
            self.list.clear()
            self.list.addItems(rows)
            for place in range(len(rows)):
                self.list.item(place).setSizeHint(QSize(0, _ROW_PX))
        self.list.setCurrentRow(-1 if chosen is None else chosen)

    def _turn(self) -> None:
        self._sides.setCurrentIndex(self.why_button.isChecked())

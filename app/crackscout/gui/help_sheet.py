"""Every key, on one sheet."""

from PySide6.QtCore import Qt
from PySide6.QtWidgets import QDialog, QFormLayout, QWidget

from crackscout.gui.widgets import STRETCH, button, card, column, row, text

_KEYS = {
    "Any picture": {
        "Wheel, + and -": "zoom",
        "0": "fit the frame",
        "Z": "actual pixels",
        "Drag": "pan; with a tool, right button",
        "H": "hide or show the outlines",
        "Ctrl+1 to 7": "change screen",
    },
    "Frames": {
        "Arrows, N, P": "next and previous",
        "D, double click": "show or hide its repeats",
        "U": "uncertainty",
        "W": "why this frame",
        "F": "flag as urgent",
        "X": "the chosen finding is wrong",
        "L": "label this frame",
        "E": "edit the chosen frames",
    },
    "Review": {
        "C, X": "confirm or reject the chosen",
        "U": "take back their verdict",
        "Arrows": "go to a finding",
        "Ctrl+click": "choose several; Ctrl+A, all",
        "N, P": "next and previous photo",
        "A": "choose all left in this photo",
        "G": "gallery or table",
        "S": "show similar",
        "D, M": "add a defect; redraw one",
        "J": "merge the two chosen",
        "W": "where the width was read",
        "L": "closer look at this photo",
        "Ctrl+F": "filter",
        "Ctrl+Z": "undo",
    },
    "Closer look": {
        "Enter, Space": "accept and go on",
        "N": "nothing here",
        "W": "the whole frame is right",
        "S": "skip",
        "Q": "back to the last frame",
    },
    "Drawing": {
        "V, B, T, A": "select, box, tracer, area",
        "P, R, E": "polygon, brush, eraser",
        "[ and ]": "brush size",
        "1 to 9": "class, also of the chosen mark",
        "Delete": "remove the chosen mark",
        "Esc": "cancel the shape",
        "Ctrl+Z, Ctrl+Y": "undo, redo",
    },
}


class HelpSheet(QDialog):
    def __init__(self, parent: QWidget) -> None:
        super().__init__(parent)
        self.setWindowTitle("Keys")
        self.setAttribute(Qt.WidgetAttribute.WA_DeleteOnClose)
        cards = []
        for title, keys in _KEYS.items():
            form = QFormLayout(horizontalSpacing=18)
            for key, meaning in keys.items():
                form.addRow(text(key, wrap=False), text(meaning, "muted", wrap=False))
            cards.append(card(title, form, STRETCH))
        sheet = row(column(*cards[:2]), cards[2], column(*cards[3:]))
        self.setLayout(column(sheet, row(STRETCH, button("Close", self.close, "primary")), margin=14))

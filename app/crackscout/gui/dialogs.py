"""Questions to the user. Each gives None if it is dismissed."""

from pathlib import Path

from PySide6.QtCore import Qt
from PySide6.QtWidgets import QFileDialog, QInputDialog, QMessageBox, QWidget


def folder(parent: QWidget, title: str) -> Path | None:
    return Path(name) if (name := QFileDialog.getExistingDirectory(parent, title)) else None


def file_to_open(parent: QWidget, title: str, kinds: str) -> Path | None:
    return (
        Path(name)
        if (name := QFileDialog.getOpenFileName(parent, title, filter=f"{kinds};;All files (*)")[0])
        else None
    )


def file_to_save(parent: QWidget, title: str, suggestion: str) -> Path | None:
    return Path(name) if (name := QFileDialog.getSaveFileName(parent, title, suggestion)[0]) else None


def ask_text(parent: QWidget, title: str, question: str) -> str | None:
    answer, accepted = QInputDialog.getText(parent, title, question)
    return answer.strip() if accepted else None


def agrees(parent: QWidget, title: str, question: str) -> bool:
    answers = QMessageBox.StandardButton
    box = QMessageBox(QMessageBox.Icon.Question, title, question, answers.Yes | answers.Cancel, parent)
    box.setTextFormat(Qt.TextFormat.PlainText)
    box.setDefaultButton(answers.Cancel)  # a stray Enter must agree to nothing
    return box.exec() == answers.Yes

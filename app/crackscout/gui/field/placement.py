"""Where new frames belong. The same fields correct frames that are already in."""

import json
from collections.abc import Sequence
from datetime import date
from functools import partial
from typing import Any, NamedTuple

from PySide6.QtWidgets import QComboBox, QSizePolicy, QWidget

from crackscout.gui.session import Session
from crackscout.gui.widgets import choice, offer, row
from crackscout.phrases import count, parse_date
from crackscout_edge.workspace.frames import find_frames
from crackscout_edge.workspace.tags import move_frames, tag_frames
from crackscout_edge.workspace.workspace import Workspace
from crackscout_models.seeds import FAMILIES

_USUAL = {
    "element": ("deck", "soffit", "girder", "pier", "abutment", "parapet", "bearing", "carriageway"),
    "surface": ("cast concrete", "grooved concrete", "painted", "masonry", "asphalt"),
}
_RECENT = 8


class Placing(NamedTuple):
    site: str | None
    date: date | None
    tags: dict[str, str]


class PlacingBar(QWidget):
    def __init__(self, session: Session) -> None:
        super().__init__()
        self._session = session
        hints = "Site", "Date: as taken", "Element", "Surface"
        self.site, self.date, self.element, self.surface = fields = [self._field(hint) for hint in hints]
        self.family = choice([], lambda: None, "Family")
        self.site.currentTextChanged.connect(self._follow_site)
        self.rig = choice(["No rig", *session.workspace.settings.rigs], lambda: None, "Rig")
        self.setLayout(row(*fields, self.family, self.rig))
        self.rig.setVisible(self.rig.count() > 1)
        self._family_of: dict[str, str] = {}
        session.overview_changed.connect(self._offer_known)

    @staticmethod
    def _field(hint: str) -> QComboBox:
        box = QComboBox(editable=True, insertPolicy=QComboBox.InsertPolicy.NoInsert)
        box.setAccessibleName(hint)
        box.setSizePolicy(QSizePolicy.Policy.Ignored, QSizePolicy.Policy.Fixed)
        if editor := box.lineEdit():
            editor.setPlaceholderText(hint)
        return box

    def read(self) -> Placing:
        """An empty field says nothing."""
        tags = {"element": self.element.currentText().strip(), "surface": self.surface.currentText().strip()}
        day = parse_date(typed) if (typed := self.date.currentText().strip()) else None
        return Placing(
            self.site.currentText().strip() or None, day, {key: value for key, value in tags.items() if value}
        )

    def scan_options(self) -> dict[str, Any]:
        placing, workspace = self.read(), self._session.workspace
        self._session.write(partial(_remember, workspace, placing.tags))
        # Naming the usual family would move frames of another one that are on the same card.
        family = self.family.currentData() if self.family.currentIndex() > 0 else None
        return placing._asdict() | {"model": family, "rig": self.rig.currentText() if self.rig.currentIndex() else None}

    def apply_to(self, frame_ids: Sequence[str]) -> None:
        placing = self.read()
        if frame_ids and any(placing):
            self._session.write(
                partial(_apply, self._session.workspace, frame_ids, placing),
                f"Updated {count(len(frame_ids), 'frame')}.",
            )
        else:
            self._session.problem.emit("choose some frames, and fill in a site, date, element or surface for them")

    def _offer_known(self) -> None:
        overview = self._session.overview or {}
        latest_first = overview["inspections"][::-1]
        self._family_of = {item["site"].casefold(): item["family"] for item in latest_first}
        days = [str(date.today()), *(item["date"] for item in latest_first[:_RECENT])]
        for box, values in (self.site, [item["site"] for item in latest_first]), (self.date, days):
            offer(box, [(value, value) for value in dict.fromkeys(values)])
        offer(self.family, [(name.capitalize(), name) for name in dict.fromkeys([*FAMILIES, *overview["models"]])])
        self._session.reads.run(partial(_recent, self._session.workspace), self._offer_tags, "recent tags")

    def _offer_tags(self, recent: dict[str, list[str]]) -> None:
        for key, box in ("element", self.element), ("surface", self.surface):
            offer(box, [(value, value) for value in dict.fromkeys([*recent.get(key, ()), *_USUAL[key]])])

    def _follow_site(self, site: str) -> None:
        """A known site keeps its family."""
        if family := self._family_of.get(site.strip().casefold()):
            self.family.setCurrentIndex(self.family.findData(family))
        self.family.setEnabled(family is None)


def _recent(workspace: Workspace) -> dict[str, list[str]]:
    return json.loads(workspace.fact("recent tags") or "{}")


def _remember(workspace: Workspace, tags: dict[str, str]) -> None:
    recent = _recent(workspace)
    recent |= {key: list(dict.fromkeys([value, *recent.get(key, ())]))[:_RECENT] for key, value in tags.items()}
    workspace.set_fact("recent tags", json.dumps(recent))


def _apply(workspace: Workspace, frame_ids: Sequence[str], placing: Placing) -> None:
    chosen = partial(find_frames, workspace, frame_ids=frame_ids)
    with workspace.writing():
        move_frames(workspace, chosen(), placing.site, placing.date)
        tag_frames(workspace, chosen(), placing.tags)
        _remember(workspace, placing.tags)

"""Why this frame: its status, the terms of its score, and its route."""

from PySide6.QtWidgets import QFrame, QScrollArea

from crackscout import FrameDetails
from crackscout.gui.widgets import STRETCH, bar, column, framed, row, set_text, text
from crackscout.phrases import ROUTE_NAMES, describe_overruled

_MOST_TERMS = 5
_DELIVERY = {"card": "The office has its preview.", "original": "The office has the original.", "none": ""}


class WhyPanel(QScrollArea):
    def __init__(self) -> None:
        super().__init__(widgetResizable=True)
        self.status, self.score, self.route = text(), text(role="heading"), text(role="heading")
        self._reason, self._facts = text(), text(role="muted")
        self._terms = [(text(wrap=False), text(wrap=False), bar()) for _ in range(_MOST_TERMS)]
        terms = (part for name, value, meter in self._terms for part in (row(name, STRETCH, value), meter))
        parts = (
            self.status,
            self.score,
            *terms,
            self.route,
            self._reason,
            self._facts,
        )
        self.setWidget(framed(column(*parts, STRETCH, margin=10), "panel"))
        self.setFrameShape(QFrame.Shape.NoFrame)
        self.show_details(None)

    def show_details(self, details: FrameDetails | None) -> None:
        why = details.why if details else None
        terms = why.terms if why else []
        set_text(
            self.status, why.status if why else "", "danger" if details and details.stored.frame.stats.quality else ""
        )
        self.score.setText(f"Priority {why.score:.2f}" if why and why.score is not None else "")
        self.route.setText(f"Label with {ROUTE_NAMES[why.route].lower()}" if why and why.route else "")
        self._reason.setText((why and why.route_reason) or "")
        for number, parts in enumerate(self._terms):
            for part in parts:
                part.setVisible(number < len(terms))
        for (name, value, meter), term in zip(self._terms, terms, strict=False):
            name.setText(term.name)
            is_count = isinstance(term.value, int)
            share = min(term.value / 10 if is_count else term.value, 1)
            value.setText(
                str(term.value) if is_count else "low" if share < 1 / 3 else "medium" if share < 2 / 3 else "high"
            )
            meter.setValue(round(100 * share))
        self._facts.setText(_facts(details) if details else "")


def _facts(details: FrameDetails) -> str:
    frame, inspection = details.stored.frame, details.stored.inspection
    lines = [
        str(inspection),
        ", ".join(frame.tags[key] for key in ("element", "surface") if key in frame.tags),
        f"{frame.stats.width} x {frame.stats.height} px"
        + (f", {at:%H:%M:%S}" if (at := frame.capture.captured_at) else ""),
        _DELIVERY[details.delivered],
        *map(describe_overruled, details.overruled),
    ]
    return "\n".join(filter(None, lines))

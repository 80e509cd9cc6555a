"""The dialog that sets the scale, material, units and total quantity of an inspection's elements."""

from functools import partial

from PySide6.QtWidgets import QCheckBox, QDialog, QLineEdit, QWidget

from crackscout import CrackscoutError, ElementRow, ElementValues, list_elements
from crackscout.gui.session import Session
from crackscout.gui.state.elements import SCALE_KINDS, TypedElement, save_elements
from crackscout.gui.table import Table
from crackscout.gui.widgets import STRETCH, button, choice, column, form, message, offer, row, set_text, text
from crackscout.phrases import as_statement, count, describe_overruled, describe_scale
from crackscout_edge.survey.standard_elements import STANDARD_ELEMENTS, UNITS

_UNITS = {"metric": "Metric", "us": "US: inches and feet"}
_FACES = {"": "Tell from the camera's angle", "vertical": "A wall", "horizontal": "A deck or soffit"}


def edit_elements(session: Session, parent: QWidget, inspection_id: int | None, element: str | None = None) -> None:
    """Reads the inspection's elements, and then opens the dialog on `element`, or on the whole site."""
    if inspection_id is None:
        raise CrackscoutError("add frames first")
    session.writes.run(  # behind the writes, so that it starts from every edit made so far
        partial(list_elements, session.workspace, inspection_id),
        lambda rows: ElementDialog(session, parent, inspection_id, rows, element or "").open(),
    )


class ElementDialog(QDialog):
    """Keeps what is typed for each element until Save, which records only the fields that were changed."""

    def __init__(
        self, session: Session, parent: QWidget, inspection_id: int, rows: list[ElementRow], first: str
    ) -> None:
        super().__init__(parent)
        self._session, self._inspection_id, self._rows = session, inspection_id, {item["name"]: item for item in rows}
        self._before = {item["name"]: TypedElement.of(item, session.workspace.settings.units) for item in rows}
        self._typed, self._name = dict(self._before), ""
        self.table = Table("Element", "Frames", "Scale now", on_choice=self._show_chosen)
        self.scale, self.focal = QLineEdit(), QLineEdit()
        self.scale_kind = choice(SCALE_KINDS, self._keep, "Kind of scale")
        self.face, self.material, self.units = (choice([], self._keep, name) for name in ("Face", "Material", "Units"))
        self.number, self.quantity, self.unit = QLineEdit(), QLineEdit(), choice([], self._keep, "Unit")
        self._standard = text("", "muted", wrap=False)
        self.number.setFixedWidth(80)
        for field, name in (
            (self.scale, "Scale"),
            (self.focal, "Lens"),
            (self.number, "Number"),
            (self.quantity, "Total"),
        ):
            field.setAccessibleName(name)
            field.textEdited.connect(self._keep)
        self.replace, self.summary = QCheckBox("Replace the frames' own tags"), message(3)
        self._heading, self._save_button = message(role="heading"), button("Save", self._save, "primary")
        self.replace.toggled.connect(self._keep)
        self._heading.setFixedHeight(26)
        fields = form(
            {
                "Scale": row(self.scale, self.scale_kind),
                "Lens": row(self.focal, text("mm, as 35 mm equivalent", "muted", wrap=False)),
                **{box.accessibleName(): box for box in (self.face, self.material, self.units)},
                "Element no.": row(self.number, self._standard, grow=self._standard),
                "Total quantity": row(self.quantity, self.unit),
            }
        )
        lasting = text("Scale, lens and face hold for this inspection. The rest stays with the site.", "muted")
        self.table.setFixedWidth(440)
        actions = row(self.replace, STRETCH, button("Cancel", self.reject), self._save_button)
        self.setLayout(
            row(self.table, column(self._heading, fields, lasting, STRETCH, self.summary, actions), margin=16)
        )
        self.setWindowTitle("Scale, material and quantity")
        self.setFixedSize(960, 600)
        self._save_button.setDefault(True)
        self.finished.connect(self.deleteLater)
        self.table.setSelectionMode(Table.SelectionMode.SingleSelection)
        self.table.fill(
            {name: (name or "Whole site", item["frames"], _scale_now(item)) for name, item in self._rows.items()}
        )
        self.table.selectRow(next((n for n, name in enumerate(self._rows) if name.casefold() == first.casefold()), 0))
        self.scale.setFocus()

    def _show_chosen(self) -> None:
        self._name = next(iter(self.table.chosen), self._name)
        typed, unset = self._typed[self._name], "As the whole site" if self._name else ""
        self._heading.setText(self._name or "Whole site, where an element has no value")
        self.scale.setText(typed.scale)
        self.scale.setPlaceholderText(unset or "From the range finder")
        self.scale_kind.setCurrentText(typed.scale_kind)
        self.focal.setText(typed.focal_35mm)
        self.focal.setPlaceholderText(unset or "From the photos")
        self.number.setText(typed.number)
        self.quantity.setText(typed.quantity)
        standard = (element.material for element in STANDARD_ELEMENTS.values())
        materials = [*self._session.workspace.settings.severity, *standard, *filter(None, [typed.material])]
        for box, value, options in (
            (self.face, typed.face, _FACES | {"": unset or _FACES[""]}),
            (
                self.material,
                typed.material,
                {"": unset or "As usual"} | {name: name.capitalize() for name in materials},
            ),
            (self.units, typed.units, {"": unset or "As in the settings"} | _UNITS),
            (self.unit, typed.unit, {"": "Unit"} | {str(unit): str(unit) for unit in UNITS}),
        ):
            offer(box, [(words, key) for key, words in options.items()])
            box.setCurrentIndex(box.findData(value))
        self._keep()

    def _keep(self) -> None:
        scale = self.scale.text().strip(), self.scale_kind.currentText(), self.focal.text().strip()
        chosen = (box.currentData() for box in (self.face, self.material, self.units, self.unit))
        amounts = number, _ = self.number.text().strip(), self.quantity.text().strip()
        self._typed[self._name] = TypedElement._make((*scale, *chosen, *amounts))
        standard = STANDARD_ELEMENTS.get(int(number[:9]) if number.isdecimal() else 0)
        self._standard.setText(
            f"{standard.name}, by {standard.measure}" if standard else "AASHTO's, or the owner's own"
        )
        self._save_button.setEnabled(self._typed != self._before or self.replace.isChecked())
        self.replace.setEnabled(bool(self._rows[""]["own_tags"]))
        set_text(self.summary, _remarks(self._rows[self._name]), "")

    def _save(self) -> None:
        changes: dict[str, ElementValues] = {}
        for place, (name, typed) in enumerate(self._typed.items()):
            try:
                if values := typed.changes_from(self._before[name]):
                    changes[name] = values
            except CrackscoutError as error:  # the status bar is behind this dialog
                self.table.selectRow(place)
                set_text(self.summary, as_statement(str(error)), "danger")
                return
        if self.replace.isChecked():  # also with what the chosen element had already
            changes[self._name] = self._rows[self._name]["values"] | changes.get(self._name, {})
        work = partial(save_elements, self._session.workspace, self._inspection_id, changes, self.replace.isChecked())
        self._session.writes.run(work, self._session.report)
        self.accept()


def _scale_now(item: ElementRow) -> str:
    if lacking := sum(item["without_scale"].values()):
        return "none" if lacking == item["frames"] else f"none for {lacking:,}"
    return describe_scale(item["in_force"]) or ("from its frames" if item["frames"] else "")


def _remarks(item: ElementRow) -> str:
    own = {"scale": item["own_tags"].get("mm_per_px"), "material": item["own_tags"].get("material")}
    return " ".join(
        [
            *(f"No scale for {count(number, 'frame')}: {reason}." for reason, number in item["without_scale"].items()),
            *(
                f"A {what} tag on {count(number, 'frame')} overrides this, unless you replace it."
                for what, number in own.items()
                if number
            ),
            *map(describe_overruled, item["overruled"]),
        ]
    )

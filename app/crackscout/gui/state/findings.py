"""An inspection's findings as rows, and the jobs that edit them. The survey stays in the worker: it is slow to send."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field, replace
from typing import NamedTuple, TypeAlias

import crackscout
from crackscout import Annotation, Box, CrackscoutError, Finding, Review, Spot, Survey, View, Workspace, get_finding
from crackscout.gui.worker_process import Context
from crackscout.phrases import describe_overruled
from crackscout_edge.reports.caveats import caveats, why_in_pixels
from crackscout_edge.reports.rows import file_name
from crackscout_edge.reports.units import exact_width_words, probability_words, size_words, width_words
from crackscout_edge.system.settings import Settings, Units

Edit: TypeAlias = Callable[[Workspace, int], object]  # with the inspection on show


class Cells(NamedTuple):
    """A finding in the table's words."""

    id: str
    name: str
    probability: str
    state: str  # or "doubtful" or "outvoted", while it is unreviewed
    width: str
    size: str
    severity: str
    element: str
    photo: str


class TableRow(NamedTuple):
    id: str  # in this inspection, where the cell has the one that the site knows it by
    cells: Cells
    is_unlikely: bool  # doubtful or outvoted, and so in no report
    probability: float
    width: float  # in mm or px, as is the size
    size: float
    measures: str  # in full, with what others said that does not stand
    note: str
    gauged_width_mm: float | None
    units: Units
    stated_severity: str | None
    severities: tuple[str, ...]  # to choose from
    view: View
    widest_at: Spot | None
    width_mark: str  # what is written there

    @property
    def has_verdict(self) -> bool:
        return self.cells.state in ("confirmed", "rejected")


@dataclass(frozen=True)
class FindingTable:
    inspection_id: int
    ids: list[str]
    changed: dict[str, TableRow]  # since the last table; the other rows are as they were
    remarks: str  # why the sizes are in pixels, and which frames are left out
    is_reshaped: bool = True  # False if no finding came, went or changed its outline, as after a verdict
    touched: list[str] = field(default_factory=list)  # what an edit made, or an undo brought back
    undid: bool = False


@dataclass
class _Sent:
    """What the window has of the inspection on show, so that a verdict costs only the rows that it changes."""

    survey: Survey | None = None
    basis: object = None
    findings: dict[str, Finding] = field(default_factory=dict)
    undoable: list[set[int]] = field(default_factory=list)  # the edits of each action


_sent = _Sent()


def tabulate(inspection_id: int, context: Context) -> FindingTable:
    settings = context.workspace.settings
    last = _sent.survey if _sent.basis == (inspection_id, settings) else None
    survey = crackscout.survey_inspection(context.workspace, inspection_id, context.progress, last)
    known = _sent.findings if last and (last.units, last.element_units) == (survey.units, survey.element_units) else {}
    found = {item.id: item for item in (*survey.findings, *survey.doubtful, *survey.outvoted)}
    changed = {
        key: _as_row(item, survey.units_of(item), settings) for key, item in found.items() if known.get(key) is not item
    }
    is_reshaped = found.keys() != known.keys() or any(_extent(found[key]) != _extent(known[key]) for key in changed)
    if _sent.survey and _sent.survey.inspection_id != inspection_id:  # nothing is undone out of sight
        _sent.undoable.clear()
    _sent.survey, _sent.basis, _sent.findings = survey, (inspection_id, settings), found
    no_scale = [f"Sizes are in pixels where {reason}. See the Scale menu."] if (reason := why_in_pixels(survey)) else []
    return FindingTable(inspection_id, list(found), changed, " ".join(no_scale + caveats(survey)), is_reshaped)


def shown_state(item: Finding) -> str:
    """Returns a finding's state, or what speaks against it while it is unreviewed."""
    return "doubtful" if item.doubtful else "outvoted" if item.outvoted else item.state


def _extent(item: Finding) -> object:
    return item.name, item.measures, item.views, item.best_view


def _as_row(item: Finding, units: Units, settings: Settings) -> TableRow:
    measures, gauged, areas = item.measures, item.gauged_width_mm, settings.area_severity.get(item.name.casefold())
    table = areas or settings.severity.get(item.material)
    names = [*(state.name for state in (table.states if table else ())), areas and areas.if_yes]
    severities = tuple(dict.fromkeys(name for name in names if isinstance(name, str) and name))
    severities = severities or ("CS1", "CS2", "CS3")  # no table rates masonry, so the engineer does
    size, width = size_words(item, units), width_words(measures.max_width, measures.unit, units)
    brief = width.partition(" (")[0].replace("narrower than", "<") if measures.max_width else ""
    gauge = f"gauged {exact_width_words(gauged, units)}" if gauged else ""
    measured = f"{'width at the chosen place' if measures.width_was_moved else 'greatest width'} {width}"
    sentences = [
        ", ".join(
            filter(
                None,
                (
                    f"{item.name[:1].upper()}{item.name[1:]} {item.site_id}",
                    size,
                    measured * (item.kind == "crack"),
                    gauge,
                ),
            )
        )
    ]
    sentences += [f"{item.change.capitalize()} since the last visit"] if item.change in ("new", "grown") else []
    return TableRow(
        item.id,
        Cells(
            *(item.site_id, item.name, probability_words(item)),
            state=shown_state(item),
            width=f"{exact_width_words(gauged, units)} G" if gauged else brief,
            size=size,
            severity=item.severity or "",
            element=item.element or "",
            photo=file_name(item.best_view.path),
        ),
        is_unlikely=item.is_unlikely or item.outvoted,
        probability=1 if item.probability is None else item.probability,
        width=gauged or (measures.max_width.best if measures.max_width else None) or 0,
        size=measures.length or measures.area or 0,
        measures=" ".join(
            filter(None, (". ".join(sentences) + ".", *map(describe_overruled, item.overruled), item.question))
        ),
        note=item.note,
        gauged_width_mm=gauged,
        units=units,
        stated_severity=item.stated_severity,
        severities=(*severities, "CS4") if "CS3" in severities else severities,  # no width suggests it
        view=item.best_view,
        widest_at=measures.widest_at,
        width_mark=", ".join(filter(None, (brief, gauge))),
    )


def edited(edits: Sequence[Edit], inspection_id: int, context: Context) -> FindingTable:
    """Makes the edits of one action, and returns the table as it is afterwards. An edit may return a new id."""
    made, numbers = [], set()
    for edit in edits:
        made.append(edit(context.workspace, inspection_id))
        numbers.add(crackscout.last_edit(context.workspace) or 0)
    _sent.undoable.append(numbers)
    return replace(tabulate(inspection_id, context), touched=[each for each in made if isinstance(each, str)])


def undone(inspection_id: int, context: Context) -> FindingTable:
    """Undoes the last action of this window, and never one of another program's."""
    if not _sent.undoable:
        raise CrackscoutError("there is nothing to undo")
    numbers = sorted(_sent.undoable.pop(), reverse=True)
    touched = [key for number in numbers for key in crackscout.undo_edit(context.workspace, number)]
    return replace(tabulate(inspection_id, context), touched=touched, undid=True)


def amend(ids: list[str], changes: Review, workspace: Workspace, inspection_id: int) -> None:
    crackscout.review_findings(workspace, ids, inspection_id=inspection_id, **changes)


def merge(kept: str, absorbed: str, workspace: Workspace, inspection_id: int) -> str:
    crackscout.merge_findings(
        workspace, get_finding(workspace, kept, inspection_id), get_finding(workspace, absorbed, inspection_id)
    )
    return kept


def split(finding_id: str, xyxy: Box, workspace: Workspace, inspection_id: int) -> str:
    return crackscout.split_finding(workspace, *crackscout.find_finding(workspace, finding_id, inspection_id), xyxy)


def move_width(finding_id: str, spot: Spot | None, workspace: Workspace, inspection_id: int) -> None:
    crackscout.move_width(workspace, get_finding(workspace, finding_id, inspection_id), spot)


def outline(finding_id: str | None, frame_id: str, shape: Annotation, workspace: Workspace, inspection_id: int) -> str:
    """Gives a finding this outline, or with None makes a new one of it."""
    stored = crackscout.resolve_frame(workspace, frame_id)
    if finding_id is None:
        return crackscout.add_outline(workspace, stored, shape)
    crackscout.redraw_finding(workspace, get_finding(workspace, finding_id, inspection_id), stored, shape)
    return finding_id

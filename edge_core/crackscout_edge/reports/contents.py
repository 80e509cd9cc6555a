"""What one report says, apart from its pictures and its layout."""

from __future__ import annotations

import json
from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property

from crackscout_edge.mapping.changes import Change, Comparison
from crackscout_edge.mapping.coverage import Hole, holes_in
from crackscout_edge.mapping.crack_map import CrackMap
from crackscout_edge.mapping.quantities import QuantityRow
from crackscout_edge.reports.change_rows import as_change_row
from crackscout_edge.reports.chapter import Chapter
from crackscout_edge.reports.rows import as_row
from crackscout_edge.survey.elements import element_key
from crackscout_edge.survey.finding import Finding
from crackscout_edge.survey.survey import Survey
from crackscout_edge.system.files import sha256
from crackscout_edge.workspace.report_details import ReportDetails

_ALSO_PICTURED = 4  # of each element's other findings, the first


@dataclass(frozen=True)
class Report:
    """The findings, quantities and changes that one report prints."""

    survey: Survey
    details: ReportDetails
    findings: Sequence[Finding]  # numbered from 1
    crack_map: CrackMap | None
    quantities: Sequence[QuantityRow]
    comparison: Comparison | None
    chapter: Chapter | None

    @cached_property
    def numbers(self) -> Mapping[str, int]:
        return {finding.id: number for number, finding in enumerate(self.findings, 1)}

    @cached_property
    def changes(self) -> Mapping[str, Change]:
        """The change of each finding that is printed, by its id."""
        found = self.comparison.changes if self.comparison else ()
        return {change.later.id: change for change in found if change.later and change.later.id in self.numbers}

    @cached_property
    def unlisted(self) -> list[Change]:
        """What became of the earlier findings that this report does not list."""
        has_unreviewed = any(finding.state == "unreviewed" for finding in self.findings)
        return [
            change
            for change in (self.comparison.changes if self.comparison else ())
            if not (change.later and change.later.id in self.numbers)
            and any(old.state == "confirmed" or (has_unreviewed and old.is_reported) for old in change.earlier)
        ]

    @cached_property
    def pictured(self) -> list[Finding]:
        """The findings that get more than a row: the poor, the open, the changed, the noted and potholes."""
        chosen, others = [], Counter[str]()
        for item in self.findings:
            has_changed = item.id in self.changes and self.changes[item.id].kind in ("new", "grown")
            if (item.condition_state or 0) >= 3 or item.question or item.note or has_changed or item.name == "pothole":
                chosen.append(item)
            elif item.condition_state != 1 and others[element_key(item.element)] < _ALSO_PICTURED:
                others[element_key(item.element)] += 1
                chosen.append(item)
        return chosen

    @cached_property
    def holes(self) -> Mapping[int, list[Hole]]:
        surfaces = self.crack_map.worth_drawing if self.crack_map else ()
        return {surface.number: holes_in(surface) for surface in surfaces if not surface.is_thermal}

    @cached_property
    def data(self) -> dict[str, object]:
        """Its measures, for programs. Two reports with the same are one issue."""
        survey, surfaces = self.survey, self.crack_map.surfaces if self.crack_map else ()
        rows = ({"number": self.numbers[item.id], **as_row(survey, item)} for item in self.findings)
        return {
            "site": survey.inspection.site,
            "date": survey.inspection.day,
            "details": {
                name: sha256(value) if isinstance(value, bytes) else value for name, value in self.details.items()
            },
            # A verdict on any other site may move a probability, which no report prints.
            "findings": [{name: value for name, value in row.items() if name != "probability"} for row in rows],
            "left_out": dict(Counter(item.state for item in survey.findings if item.id not in self.numbers)),
            "quantities": list(self.quantities),
            "compared_with": self.comparison and self.comparison.previous.day,
            "changes": [
                as_change_row(self.comparison, change)
                for change in (*self.changes.values(), *self.unlisted)
                if self.comparison
            ],
            "surfaces": [
                {
                    "element": each.element,
                    "frames": list(each.placements),
                    "size": [round(side) for side in each.size],
                    "scale_source": each.scale_source,
                }
                for each in surfaces
            ],
            "frames": survey.frames,
            "not_assessed": survey.not_assessed,
            "models": list(survey.models),
            "severity_tables": {name: table.model_dump() for name, table in survey.tables.items()},
            "area_tables": {name: table.model_dump() for name, table in survey.area_tables.items()},
            "units": survey.report_units,
            "chapter": self.chapter and self.chapter.data,
        }

    @cached_property
    def digest(self) -> str:
        return sha256(json.dumps(self.data, sort_keys=True).encode())

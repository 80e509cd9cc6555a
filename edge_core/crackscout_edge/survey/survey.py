"""An inspection's findings, with all that a report says about how they were found."""

from dataclasses import dataclass, field, replace
from functools import cached_property

from crackscout_edge.survey.elements import element_key
from crackscout_edge.survey.finding import Finding
from crackscout_edge.survey.inspection import Inspection
from crackscout_edge.system.settings import Units
from crackscout_edge.system.severity import AreaTable, SeverityTable


@dataclass(frozen=True)
class Survey:
    """An inspection's findings, with what became of its frames and the tables that rate them."""

    inspection_id: int
    inspection: Inspection
    frames: int
    findings: list[Finding]  # rejected ones last; otherwise the widest, then the longest, first
    doubtful: list[Finding]  # those that the second look takes for no defect, the most probable first
    outvoted: list[Finding]  # faint detections that most views of the place do not share
    not_assessed: list[tuple[str, str]]  # path and reason
    not_joined: list[str]  # paths: they show a defect but overlap no other frame, so a repeat may be listed twice
    by_other_model: int  # frames that the current model could not score, as their originals are not here
    models: dict[str, int | None]  # bundle id: release, where this workspace holds the bundle
    tables: dict[str, SeverityTable]  # those that the findings use
    area_tables: dict[str, AreaTable]
    units: Units  # the whole site's
    element_units: dict[str, Units]  # of the elements that have their own, by `element_key`
    by_serial: dict[int, Finding] = field(compare=False, repr=False)

    @property
    def all_findings(self) -> list[Finding]:
        """Its findings, then the doubtful and the outvoted."""
        return self.findings + self.doubtful + self.outvoted

    def units_in(self, element: str | None) -> Units:
        """Returns an element's units, or else the whole site's."""
        return self.element_units.get(element_key(element), self.units) if self.element_units else self.units

    def units_of(self, finding: Finding) -> Units:
        return self.units_in(finding.element)

    def reported(self, *, confirmed_only: bool) -> list[Finding]:
        """Returns the findings that a report prints."""
        return [
            item for item in self.findings if item.state == "confirmed" or (item.is_reported and not confirmed_only)
        ]

    @cached_property
    def report_units(self) -> Units:
        """The units of totals, maps and paper: those that all findings share, or else the whole site's."""
        used = {self.units_of(finding) for finding in self.findings}
        return used.pop() if len(used) == 1 else self.units

    def in_units(self, units: Units | None) -> "Survey":
        """Returns it with every finding given in `units`, or with None as it is."""
        return replace(self, units=units, element_units={}) if units else self

    def find(self, finding_id: str) -> Finding | None:
        """Returns the finding with that id, also if it is doubtful, outvoted or has become part of another."""
        everything = self.all_findings
        own = (finding for finding in everything if finding_id in (finding.id, finding.first_id))
        return next(own, None) or next((finding for finding in everything if finding_id in finding.other_ids), None)

"""An inspection's findings, with all that a report says about how they were found."""

from dataclasses import dataclass

from crackscout_edge.ingest.frame import Frame
from crackscout_edge.survey.finding import Finding
from crackscout_edge.survey.inspection import Inspection
from crackscout_edge.survey.merging import Views
from crackscout_edge.system.severity import SeverityTable


@dataclass(frozen=True)
class Survey:
    inspection: Inspection
    frames: list[Frame]
    findings: list[Finding]  # rejected ones last; otherwise the widest, then the longest, first
    outvoted: list[Finding]  # faint detections that most views of the place do not share
    not_assessed: list[tuple[str, str]]  # path and reason
    not_joined: list[Frame]  # they show a defect but overlap no other such frame, so a repeat may be listed twice
    models: dict[str, int | None]  # bundle id: release, where this workspace holds the bundle
    tables: dict[str, SeverityTable]  # those that the findings use
    views: Views

    def find(self, finding_id: str) -> Finding | None:
        """Also an outvoted one, so that it can be confirmed."""
        return next((finding for finding in self.findings + self.outvoted if finding.id == finding_id), None)

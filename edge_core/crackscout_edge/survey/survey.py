"""An inspection's findings, with all that a report says about how they were found."""

from dataclasses import dataclass, field

from crackscout_edge.survey.finding import Finding
from crackscout_edge.survey.inspection import Inspection
from crackscout_edge.system.severity import SeverityTable


@dataclass(frozen=True)
class Survey:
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
    by_serial: dict[int, Finding] = field(compare=False, repr=False)

    def find(self, finding_id: str) -> Finding | None:
        """Returns the finding with that id, also if it is doubtful, outvoted or has become part of another."""
        everything = self.findings + self.doubtful + self.outvoted
        own = (finding for finding in everything if finding.id == finding_id)
        return next(own, None) or next((finding for finding in everything if finding_id in finding.other_ids), None)

"""What a finding takes over from the site's previous inspection. Whatever is said of it in this one comes first."""

from dataclasses import replace
from typing import NamedTuple

from crackscout_edge.survey.finding import ChangeKind, Finding
from crackscout_edge.survey.statements import State
from crackscout_edge.survey.survey import Survey
from crackscout_edge.system.files import sha256


class CarriedOver(NamedTuple):
    """What a comparison hands to one finding of the later visit."""

    site_id: str
    outline: str  # of the finding as it was compared
    change: ChangeKind | None
    state: State
    was_confirmed: bool
    note: str
    severity: str | None


def with_carried_over(finding: Finding, carried: CarriedOver) -> Finding:
    """Returns the finding with its id and note. The rest lapses once it is found or drawn otherwise."""
    note = finding.note if "note" in finding.spoken_of else carried.note
    finding = replace(finding, first_id=carried.site_id, note=note)
    if carried.outline != finding.outline_key:
        return finding
    state = carried.state if finding.state == "unreviewed" and "state" not in finding.spoken_of else finding.state
    is_judged = state != "unreviewed" or carried.was_confirmed
    is_rated = "severity" in finding.spoken_of or finding.gauged_width_mm
    return replace(
        finding,
        change=carried.change,
        state=state,
        stated_severity=finding.stated_severity if is_rated else carried.severity,
        is_open=finding.is_open and not is_judged,
        outvoted=finding.outvoted and not is_judged,
    )


def comparison_key(earlier: Survey, later: Survey) -> str:
    """Returns a name for all of two surveys that comparing them reads or sets.

    Confirming or annotating a later finding leaves it as it is, so that a review seldom waits for a comparison.
    """

    def facts(item: Finding) -> tuple[object, ...]:
        measures = item.measures.unit, item.measures.length, item.measures.max_width
        return item.id, item.site_id, item.outline_key, measures, item.is_reported, item.state == "rejected"

    said = (
        (*facts(item), item.state, item.note, item.stated_severity, item.gauged_width_mm, item.counted_severity)
        for item in earlier.all_findings
    )
    return sha256(repr((sorted(said), sorted((*facts(item), item.change) for item in later.all_findings))).encode())

"""What became of each defect between two visits, and what the later one takes over from the earlier."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Literal

from crackscout_edge.mapping.evidence import Evidence, ViewPair
from crackscout_edge.mapping.opening import Interval
from crackscout_edge.mapping.overlay import Counterpart
from crackscout_edge.survey.carry_over import CarriedOver
from crackscout_edge.survey.finding import ChangeKind, Finding
from crackscout_edge.survey.inspection import Inspection
from crackscout_edge.system.settings import Units

ORDER: tuple[ChangeKind, ...] = "new", "grown", "not found", "not seen", "unchanged"
_COVERED = 0.5
_NEW_WITH = 0.25  # the share of a new defect that may have looked like one before, as a joint that it crosses does


@dataclass(frozen=True)
class Change:
    """What became of one defect since the previous visit."""

    id: str  # under which the site knows the defect
    kind: ChangeKind
    reason: str
    later: Finding | None
    earlier: tuple[Finding, ...]
    unit: Literal["mm", "px"]
    size: Interval | None = None  # the change of a crack's length, or of an area
    width: Interval | None = None
    views: ViewPair | None = field(default=None, repr=False)  # from the later visit, unless it has no finding

    @property
    def finding(self) -> Finding:
        return self.later or self.earlier[0]


@dataclass(frozen=True)
class Comparison:
    """Two visits to a site, and what became of each defect that either reports."""

    inspection: Inspection
    previous: Inspection
    changes: Sequence[Change]  # in the `ORDER` of their kinds
    units: Mapping[str | None, Units] = field(repr=False)  # by element

    def units_of(self, change: Change) -> Units:
        return self.units[change.finding.element]


def judge_later(finding: Finding, earlier: Sequence[Finding], evidence: Evidence, site_id: str) -> Change:
    """Judges a finding by the earlier photos. What an earlier model missed or cut short is no growth."""
    total = evidence.there + evidence.gone + evidence.unknown
    was_there = bool(earlier) or evidence.there > _NEW_WITH * total
    kind: ChangeKind
    gone, is_line = evidence.gone, finding.measures.length is not None
    size: Interval | None = Interval(gone, max(0, gone - evidence.error), gone + evidence.error + evidence.unknown)
    if not was_there and gone > _NEW_WITH * total:
        kind, reason = "new", "the earlier photos show the place without it"
        size = Interval(total, max(0, gone - evidence.error), total + evidence.error)
    elif not was_there:
        kind, size = "not seen", None
        reason = "the earlier photos do not show the place" + " well enough" * evidence.is_photographed
    elif gone or evidence.is_wider:
        ways = ["longer" if is_line else "larger"] * bool(gone) + ["wider"] * evidence.is_wider
        kind, reason = "grown", f"{' and '.join(ways)} than in the earlier photos"
    else:
        kind, reason = "unchanged", "" if earlier else "the earlier photos show it, though it was not listed then"
    width = evidence.wider if was_there else None
    return Change(site_id, kind, reason, finding, tuple(earlier), finding.measures.unit, size, width, evidence.views)


def judge_earlier(finding: Finding, evidence: Evidence) -> Change:
    """Judges, by the later photos, a finding that the later visit lacks."""
    total = evidence.there + evidence.gone + evidence.unknown
    kind: ChangeKind
    size = width = None
    if evidence.there > max(evidence.gone, _NEW_WITH * total):
        kind, width = "grown" if evidence.is_narrower else "unchanged", evidence.wider and -evidence.wider
        reason = f"the photos still show it{', wider' * evidence.is_narrower}, though it is not listed this time"
    elif evidence.gone > _NEW_WITH * total:
        kind, reason = "not found", "the photos show the place without it"
        size = -Interval(total, max(0, evidence.gone - evidence.error), total + evidence.error)
    else:
        kind = "not seen"
        reason = "this visit's photos do not show the place" + " well enough" * evidence.is_photographed
    return Change(finding.site_id, kind, reason, None, (finding,), finding.measures.unit, size, width, evidence.views)


def inherited_ids(pairs: Sequence[Counterpart], earlier: dict[str, Finding]) -> dict[str, str]:
    """Gives each earlier finding's id to the later one most like it. Those that were reported go first."""
    ids: dict[str, str] = {}
    taken: set[str] = set()
    for pair in sorted(pairs, key=lambda pair: not earlier[pair.earlier].is_reported):
        old = earlier[pair.earlier]
        if pair.later not in ids and old.id not in taken and (old.is_reported or old.state == "rejected"):
            ids[pair.later] = old.site_id
            taken.add(old.id)
    return ids


def is_rejected_again(pairs: Sequence[Counterpart], earlier: dict[str, Finding]) -> bool:
    """Whether a finding lies mostly on rejected ones. A rejection must not hide a real crack that runs through it."""
    rejected = sum(pair.share_of_later for pair in pairs if earlier[pair.earlier].state == "rejected")
    return rejected >= _COVERED and not any(earlier[pair.earlier].is_reported for pair in pairs)


def carried_over(
    finding: Finding, pairs: Sequence[Counterpart], earlier: dict[str, Finding], site_id: str, change: Change | None
) -> CarriedOver:
    """Returns what a finding takes over. A confirmation and a stated or gauged severity need it unchanged."""
    olds = [earlier[pair.earlier] for pair in pairs]
    confirmed = sum(pair.share_of_later for pair in pairs if earlier[pair.earlier].state == "confirmed")
    stands = bool(change and change.kind == "unchanged" and confirmed >= _COVERED)
    rated = [old for old in olds if stands and old.is_reported and (old.stated_severity or old.gauged_width_mm)]
    return CarriedOver(
        site_id=site_id,
        outline=finding.outline_key,
        change=change.kind if change else None,
        state="rejected" if is_rejected_again(pairs, earlier) else "confirmed" if stands else "unreviewed",
        was_confirmed=confirmed > 0,
        note="\n".join(dict.fromkeys(old.note for old in olds if old.note)),
        severity=max(rated, key=lambda old: old.condition_state or 0).counted_severity if rated else None,
    )

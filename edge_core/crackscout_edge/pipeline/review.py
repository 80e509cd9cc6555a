"""What an engineer can do to findings. Each step appends a statement, which sync carries to the office."""

import secrets
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager, nullcontext
from typing import NamedTuple, cast

from pydantic import ValidationError
from typing_extensions import Unpack

from crackscout_edge.pipeline.carry_over import own_ids
from crackscout_edge.pipeline.findings import current_findings
from crackscout_edge.survey.finding import Finding
from crackscout_edge.survey.statements import (
    FindingEdit,
    FindingValues,
    Retraction,
    Review,
    Seen,
    Spot,
    succession,
)
from crackscout_edge.system.errors import CrackscoutError, first_problem
from crackscout_edge.workspace import edits, findings, marks, revisions
from crackscout_edge.workspace.workspace import Workspace


class CurrentFinding(NamedTuple):
    inspection_id: int
    finding: Finding
    seen: tuple[Seen, ...]


def locate_finding(workspace: Workspace, finding_id: str) -> CurrentFinding:
    """Returns the finding that has this id now, or has taken it over."""
    return locate_findings(workspace, [finding_id])[0]


def locate_findings(workspace: Workspace, finding_ids: Iterable[str]) -> list[CurrentFinding]:
    """Returns the finding of each id. Each inspection is brought up to date once, however many there are."""
    wanted = [finding_id.strip().lower() for finding_id in finding_ids]
    by_inspection, found = defaultdict(list), defaultdict(list)
    for finding_id in wanted:
        for inspection_id in findings.inspections_with_id(workspace, finding_id):
            by_inspection[inspection_id].append(finding_id)
    for inspection_id, own in by_inspection.items():
        with current_findings(workspace, inspection_id):
            for finding_id, stored in findings.load_by_ids(workspace, inspection_id, own).items():
                found[finding_id].append(CurrentFinding(inspection_id, *stored))
    if unknown := [finding_id for finding_id in wanted if finding_id not in found]:
        raise CrackscoutError(f"no finding has the id {unknown[0]!r}; `crackscout findings` lists them")
    homes = marks.homes_of(workspace, [finding_id for finding_id in wanted if len(found[finding_id]) > 1])
    return [max(found[key], key=lambda current: current.inspection_id == homes.get(key)) for key in wanted]


@contextmanager
def editing(workspace: Workspace, *finding_ids: str) -> Iterator[list[CurrentFinding]]:
    """Yields the findings as they are now. What the block says is one transaction, and one edit to undo."""
    with findings.findings_lock(workspace) if finding_ids else nullcontext():
        current = locate_findings(workspace, finding_ids)
        with edits.as_one_edit(workspace):
            yield current


def review(workspace: Workspace, finding: Finding, author: str | None = None, **changes: Unpack[Review]) -> None:
    """Sets any of a finding's state, note, gauged_width_mm and severity. No other field changes, and no measure."""
    _review(workspace, [finding.id], author, changes)


def review_findings(
    workspace: Workspace,
    finding_ids: Iterable[str],
    author: str | None = None,
    *,
    inspection_id: int | None = None,
    **changes: Unpack[Review],
) -> list[str]:
    """Does what `review` does, to all of these findings or to none. Returns the id that each now has.

    An id that several of a site's inspections have means its finding in `inspection_id`, or else in the latest.
    """
    if isinstance(finding_ids, str):
        raise TypeError("give a list of ids")
    return _review(workspace, own_ids(workspace, list(finding_ids), inspection_id), author, changes)


def _review(workspace: Workspace, finding_ids: Sequence[str], author: str | None, changes: Review) -> list[str]:
    if unknown := changes.keys() - Review.__annotations__.keys():
        raise TypeError(f"unexpected keyword argument {unknown.pop()!r}")
    with editing(workspace, *finding_ids) as located:
        distinct = {current.finding.id: current for current in located}
        for _, finding, seen in distinct.values() if changes else ():
            say(workspace, finding.id, cast(FindingValues, changes), seen, author, finding.other_ids)
    return [current.finding.site_id for current in distinct.values()]


def move_width(workspace: Workspace, finding: Finding, spot: Spot | None, author: str | None = None) -> None:
    """Has a crack's width read at a spot on it, in place of where it is greatest. None moves it back."""
    # Imported here, as is the like in `current_findings`, so that a listing does not wait for scipy.
    from crackscout_edge.survey.description import station_at
    from crackscout_edge.survey.sightings import Sighting
    from crackscout_edge.workspace.sightings import sightings_with_keys

    with editing(workspace, finding.id) as ((_, finding, seen),):
        present = {item.sighting.key: item.sighting for item in sightings_with_keys(workspace, [v.key for v in seen])}
        if spot and not station_at((present.get(view.key) or Sighting.of_seen(view) for view in seen), spot):
            raise CrackscoutError("no width was measured there; choose a place on the crack, away from chips and holes")
        say(workspace, finding.id, {"width_at": spot}, seen, author, finding.other_ids)


def undo_edit(workspace: Workspace, number: int | None = None, author: str | None = None) -> list[str]:
    """Takes back an edit of findings that was made here, by default the `last_edit`. Returns the ids that it named.

    The record keeps the edit, and gains a retraction of each of its statements.
    """
    with findings.findings_lock(workspace), workspace.writing():
        if not (said := edits.said_in(workspace, number or edits.last_edit(workspace) or 0)):
            raise CrackscoutError("there is nothing to undo")
        for item in said:
            revisions.write(workspace, item.frame_id, Retraction(revision_id=item.revision_id), author)
    return list(dict.fromkeys(item.finding_id for item in said))


def random_id(workspace: Workspace) -> str:
    """Returns an unused id. Two people who add the same thing have each made a statement of their own."""
    while marks.is_issued(workspace, finding_id := secrets.token_hex(4)):
        pass
    return finding_id


def say(
    workspace: Workspace,
    finding_id: str,
    values: FindingValues,
    seen: tuple[Seen, ...],
    author: str | None,
    other_ids: Sequence[str] = (),
) -> str:
    """Appends a statement about a finding, in place of those made here on the same fields. Returns the id."""
    with workspace.writing():
        earlier = revisions.finding_statements(workspace, [finding_id, *other_ids])
        follows = succession([statement for said in earlier.values() for statement in said], values)
        try:
            edit = FindingEdit(finding_id=finding_id, values=values, seen=seen, **follows)
        except ValidationError as error:
            raise CrackscoutError(first_problem(error).removeprefix("values.")) from error
        revisions.write(workspace, (seen or values["outlines"])[0].frame_id, edit, author)
    return finding_id

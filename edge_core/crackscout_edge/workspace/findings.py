"""Stored findings, and the account of what must be worked out again.

A cluster is a set of sightings and marks that touch one another, with the findings that follow from them alone.
Dissolving one deletes its findings and leaves its members to be grouped again.
"""

from __future__ import annotations

import json
from collections.abc import Collection, Iterable, Mapping, Sequence
from typing import NamedTuple

from filelock import FileLock
from pydantic import TypeAdapter

from crackscout_edge.geometry.annotation import Annotation
from crackscout_edge.geometry.masks import Mask
from crackscout_edge.inference.second_look.appearance import Impression
from crackscout_edge.survey.carry_over import with_carried_over
from crackscout_edge.survey.finding import Finding, View
from crackscout_edge.survey.lookalikes import corrected
from crackscout_edge.survey.statements import Seen
from crackscout_edge.workspace.changes import carried_over_to
from crackscout_edge.workspace.teaching import corrections_of
from crackscout_edge.workspace.workspace import Workspace

_FINDING, _FINDINGS, _SEEN = TypeAdapter(Finding), TypeAdapter(list[Finding]), TypeAdapter(tuple[Seen, ...])


class NewFinding(NamedTuple):
    finding: Finding
    keys: Sequence[int]  # of its sightings, the best view first
    seen: tuple[Seen, ...]


class Outlined(NamedTuple):
    """A sighting's shape, and the state of the finding that it is part of."""

    shape: Annotation
    state: str
    is_outline: bool  # a person tied it to the finding


def findings_lock(workspace: Workspace) -> FileLock:
    """Returns the lock that one process holds while it brings findings up to date, or reads them."""
    return FileLock(workspace.root / "findings.lock", is_singleton=True)


def is_current(workspace: Workspace, inspection_id: int, basis: str) -> bool:
    """Whether the stored findings are what `basis`, a name for the model and the methods, would give now."""
    return not workspace.value(
        """select surveyed_as is not ?2 or is_surveying or exists (select 1 from stale_frames where inspection_id = ?1)
            or exists (select 1 from marks cross join frames on frames.id = frame_id
                where cluster is null and inspection_id = ?1)
            or exists (select 1 from sightings cross join frames on frames.id = frame_id
                where cluster is null and inspection_id = ?1)
        from inspections where id = ?1""",
        *(inspection_id, basis),
    )


def dissolve_frame(workspace: Workspace, frame_id: str) -> None:
    """Dissolves every cluster that a frame has a part in, and those of its ids in other inspections."""
    workspace.sql(
        """delete from clusters where id in (select cluster from sightings where frame_id = ?1
        union select cluster from marks where finding_id in (select finding_id from marks where frame_id = ?1))""",
        frame_id,
    )


def dissolve(workspace: Workspace, clusters: Collection[int]) -> None:
    workspace.sql("delete from clusters where id in (select value from json_each(?))", json.dumps(list(clusters)))


def add_cluster(workspace: Workspace, keys: Iterable[int], mark_numbers: Iterable[int]) -> int:
    cluster = workspace.sql("insert into clusters default values").lastrowid or 0
    workspace.sql(
        """update sightings set cluster = ?, finding_id = null, place = null
        where key in (select value from json_each(?))""",
        *(cluster, json.dumps(list(keys))),
    )
    workspace.sql(
        "update marks set cluster = ? where id in (select value from json_each(?))",
        *(cluster, json.dumps(list(mark_numbers))),
    )
    return cluster


def add_finding(workspace: Workspace, inspection_id: int, cluster: int, new: NewFinding) -> None:
    finding = new.finding
    if carried := carried_over_to(workspace, inspection_id, (finding.id, *finding.other_ids)):
        finding = with_carried_over(finding, carried)
    record, seen = _FINDING.dump_json(finding).decode(), _SEEN.dump_json(new.seen)
    workspace.sql(
        "insert into findings (inspection_id, id, cluster, state, record, seen) values (?, ?, ?, ?, ?, ?)",
        *(inspection_id, finding.id, cluster, finding.state, record, seen),
    )
    workspace.sql_many(
        "update sightings set finding_id = ?, place = ? where key = ? and cluster = ?",
        [(finding.id, place if finding.is_reported else None, key, cluster) for place, key in enumerate(new.keys)],
    )


def load_findings(workspace: Workspace, inspection_id: int, known: Mapping[int, Finding]) -> dict[int, Finding]:
    """Returns an inspection's findings by serial, which is new whenever one is worked out again.

    Those among `known` are not read again, and stay the same objects unless verdicts on others change them.
    """
    serials = workspace.column("select serial from findings where inspection_id = ?", inspection_id)
    query = "select serial, record from findings where serial in (select value from json_each(?))"
    rows = dict(workspace.sql(query, json.dumps([serial for serial in serials if serial not in known])))
    read = zip(rows, _FINDINGS.validate_json(f"[{','.join(rows.values())}]"), strict=True)
    new = {serial: finding.rated_by(workspace.settings) for serial, finding in read}
    found = _corrected(workspace, inspection_id, [known.get(serial) or new[serial] for serial in serials])
    return dict(zip(serials, found, strict=True))


def _corrected(workspace: Workspace, inspection_id: int, found: Sequence[Finding]) -> list[Finding]:
    """Applies what verdicts teach.

    That is not stored, since one verdict may change every finding of its family.
    """
    query = "select family from inspections join sites on name = site where id = ?"
    return corrected(found, corrections_of(workspace, workspace.value(query, inspection_id)))


def impressions_of(workspace: Workspace, inspection_id: int, kind: str) -> dict[str, Impression]:
    """Returns, by id, the second look's impression of each finding of one kind that has one."""
    rows = workspace.sql(
        """select id, json_extract(record, '$.impression[0]'), json_extract(record, '$.impression[1]') from findings
        where inspection_id = ? and json_extract(record, '$.kind') = ?""",
        *(inspection_id, kind),
    )
    return {key: Impression(probability, appearance) for key, probability, appearance in rows if appearance}


def findings_version(workspace: Workspace) -> object:
    """Returns a value that differs whenever any inspection's findings may."""
    query = """select name, seq from sqlite_sequence where name in ('stale_frames', 'marks', 'carried_over')
        union all select name, bundle_id from families
        union all select name, json_extract(head, '$.bias') from area_heads"""
    return workspace.sql(query).fetchall()


def inspections_with_id(workspace: Workspace, finding_id: str) -> list[int]:
    """Returns the inspections that know an id, if only from a device's survey that has yet to be taken in."""
    marked = "select distinct inspection_id from marks cross join frames on frames.id = frame_id where finding_id = ?"
    received = """select distinct inspection_id from stale_frames cross join received_surveys using (frame_id)
        where instr(json_extract(rest, '$.marks'), json_quote(?))"""
    return workspace.column(f"{marked} union {received}", finding_id, finding_id)


def load_by_ids(
    workspace: Workspace, inspection_id: int, finding_ids: Collection[str]
) -> dict[str, tuple[Finding, tuple[Seen, ...]]]:
    """Returns, for each of these ids, the finding that has it or has taken it over, and how each view shows it."""
    rows = workspace.sql(
        """with wanted as (select value from json_each(?2)) select record, seen from findings
        where cluster in (select cluster from marks where finding_id in wanted) and +inspection_id = ?1
        and (id in wanted or exists (select 1 from json_each(record, '$.other_ids') where value in wanted))""",
        *(inspection_id, json.dumps(list(finding_ids))),
    ).fetchall()
    found = _corrected(workspace, inspection_id, [_FINDING.validate_json(record) for record, _ in rows])
    by_id: dict[str, tuple[Finding, tuple[Seen, ...]]] = {}
    for finding, (_, seen) in zip(found, rows, strict=True):
        stored = finding.rated_by(workspace.settings), _SEEN.validate_json(seen)
        by_id |= dict.fromkeys((finding.id, *finding.other_ids), stored)
    return {finding_id: by_id[finding_id] for finding_id in finding_ids if finding_id in by_id}


def views_of(workspace: Workspace, inspection_id: int, finding_ids: Collection[str]) -> dict[str, tuple[Seen, ...]]:
    """Returns how each view shows each of these findings."""
    query = "select id, seen from findings where inspection_id = ? and id in (select value from json_each(?))"
    rows = workspace.sql(query, inspection_id, json.dumps(list(finding_ids)))
    return {finding_id: _SEEN.validate_json(seen) for finding_id, seen in rows}


def shapes_of(workspace: Workspace, keys: Collection[int]) -> dict[int, tuple[Annotation, bool]]:
    """Returns these sightings' shapes, each with whether the model drew it."""
    rows = workspace.sql(
        """select key, shape, json_extract(record, '$.by_model') from traces
        where key in (select value from json_each(?))""",
        json.dumps(list(keys)),
    )
    return {key: (Annotation.model_validate_json(shape), bool(by_model)) for key, shape, by_model in rows}


def has_statements(workspace: Workspace, inspection_id: int) -> bool:
    """Whether anyone has spoken of one of the inspection's findings."""
    return bool(
        workspace.value(
            """select exists (select 1 from statements cross join marks using (revision_id)
            cross join frames on frames.id = frame_id where inspection_id = ?)""",
            inspection_id,
        )
    )


def outlined_in(workspace: Workspace, frame_id: str) -> list[Outlined]:
    """Returns a frame's sightings that are part of a rejected finding, or that a person has tied to any finding."""
    rows = workspace.sql(
        """select shape, state, json_extract(traces.record, '$.source') = 'outline' as is_outline
        from sightings cross join traces using (key)
        cross join findings on (findings.cluster, findings.id) = (sightings.cluster, finding_id)
        where frame_id = ? and (state = 'rejected' or is_outline) order by key""",
        frame_id,
    )
    return [
        Outlined(Annotation.model_validate_json(shape), state, bool(is_outline)) for shape, state, is_outline in rows
    ]


def doubtful_in(workspace: Workspace, inspection_id: int, frame_id: str) -> list[Annotation]:
    """Returns a frame's sightings that are part of an unlikely finding."""
    rows = workspace.sql(
        """select shape, findings.record from sightings cross join traces using (key)
        cross join findings on (findings.cluster, findings.id) = (sightings.cluster, finding_id)
        where frame_id = ? order by key""",
        frame_id,
    ).fetchall()
    found = _corrected(workspace, inspection_id, [_FINDING.validate_json(record) for _, record in rows])
    return [Annotation.model_validate_json(row[0]) for row, item in zip(rows, found, strict=True) if item.is_unlikely]


def confirmed_but_gone(workspace: Workspace, frame_id: str) -> list[Seen]:
    """Returns a frame's views of confirmed findings that stand as they were seen, since the model finds less."""
    rows = workspace.column(
        """select seen from findings where state = 'confirmed' and cluster in (
            select cluster from marks where frame_id = ? and revision_id is not null and not is_outline
            and json_extract(place, '$.key') not in (select key from sightings where frame_id = ?1))""",
        frame_id,
    )
    views = [seen for text in rows for seen in _SEEN.validate_json(text) if seen.frame_id == frame_id]
    present = shapes_of(workspace, [seen.key for seen in views])
    return [seen for seen in views if seen.key not in present]


def outline_of(workspace: Workspace, name: str, view: View) -> Annotation:
    """Returns a finding's shape in one of its views: only a box, if the current model no longer finds it there."""
    masks = [shape.mask for shape, _ in shapes_of(workspace, view.keys).values() if shape.mask]
    return Annotation(name=name, xyxy=view.xyxy, mask=Mask.union(masks) if masks else None)

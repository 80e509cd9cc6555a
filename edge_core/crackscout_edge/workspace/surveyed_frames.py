"""How far each frame's part of the findings is worked out, and the surveys of frames that devices have sent."""

from __future__ import annotations

import json
from collections.abc import Collection
from typing import Literal, NamedTuple

from crackscout_edge.survey.frame_survey import AreaLook, FrameSurvey, Match, StoredTrace
from crackscout_edge.workspace.findings import dissolve_frame
from crackscout_edge.workspace.marks import issued_on
from crackscout_edge.workspace.matches import load_registrations
from crackscout_edge.workspace.predictions import current_detections
from crackscout_edge.workspace.workspace import Workspace

# "neighbours": it has changed, and the frames around it have yet to hear of it.
Need = Literal["neighbours", "comparison"]


class Stale(NamedTuple):
    frame_ids: set[str]
    through: int  # the last entry that this covers; later ones are for the next time


class AssessedFrames(NamedTuple):
    """What became of an inspection's frames."""

    frames: int
    not_assessed: list[tuple[str, str]]
    not_joined: list[str]
    by_bundle: dict[str, int]


def begin_survey(workspace: Workspace, inspection_id: int, basis: str) -> Stale:
    """Returns the frames that have changed: all of them, if the model or a method has."""
    with workspace.writing():
        if workspace.value("select surveyed_as from inspections where id = ?", inspection_id) != basis:
            mark_stale(workspace, workspace.column("select id from frames where inspection_id = ?", inspection_id))
        rows = workspace.sql("select id, frame_id from stale_frames where inspection_id = ?", inspection_id).fetchall()
        if rows:
            workspace.sql("update inspections set surveyed_as = ?, is_surveying = 1 where id = ?", basis, inspection_id)
    return Stale({frame_id for _, frame_id in rows}, max((number for number, _ in rows), default=0))


def is_surveying(workspace: Workspace, inspection_id: int) -> bool:
    return bool(workspace.value("select is_surveying from inspections where id = ?", inspection_id))


def end_survey(workspace: Workspace, inspection_id: int) -> None:
    workspace.sql("update inspections set is_surveying = 0 where id = ? and is_surveying", inspection_id)


def mark_stale(workspace: Workspace, frame_ids: Collection[str]) -> None:
    workspace.sql(
        """insert into stale_frames (frame_id, inspection_id)
        select id, inspection_id from frames where id in (select value from json_each(?))""",
        json.dumps(list(frame_ids)),
    )


def settle_frame(workspace: Workspace, inspection_id: int, frame_id: str, stale: Stale) -> None:
    """Records that a stale frame has been looked at. Even a new tag changes the findings that it has a part in."""
    dissolve_frame(workspace, frame_id)
    workspace.sql(
        "delete from stale_frames where inspection_id = ? and frame_id = ? and id <= ?",
        *(inspection_id, frame_id, stale.through),
    )


def fingerprints(workspace: Workspace, inspection_id: int) -> dict[str, str]:
    """Returns, for each frame, a name for all that its stored sightings were made from, if that was whole."""
    query = """select id, fingerprint from frames join surveyed_frames on frame_id = id
        where inspection_id = ? and not lacks_original"""
    return dict(workspace.sql(query, inspection_id))


def save_surveyed(
    workspace: Workspace, frame_id: str, fingerprint: str, bundle_id: str | None, lacks_original: bool
) -> None:
    workspace.sql(
        "insert or replace into surveyed_frames values (?, ?, ?, ?, 'neighbours')",
        *(frame_id, fingerprint, bundle_id, lacks_original),
    )
    owe_surveys_again(workspace, [frame_id])


def lacking_originals(workspace: Workspace, inspection_id: int) -> list[str]:
    """Returns the frames whose originals should have been there and could not be read, as on an unplugged drive."""
    query = (
        "select id from surveyed_frames cross join frames on frame_id = id where lacks_original and inspection_id = ?"
    )
    return workspace.column(query, inspection_id)


def needing(workspace: Workspace, inspection_id: int, need: Need) -> list[str]:
    query = "select id from frames join surveyed_frames on frame_id = id where inspection_id = ? and needs = ?"
    return workspace.column(query, inspection_id, need)


def set_need(workspace: Workspace, frame_ids: Collection[str], need: Need) -> None:
    query = "update surveyed_frames set needs = ? where frame_id in (select value from json_each(?))"
    workspace.sql(query, need, json.dumps(list(frame_ids)))


def owe_surveys_again(workspace: Workspace, frame_ids: Collection[str]) -> None:
    query = "delete from deliveries where frame_id in (select value from json_each(?)) and kind = 'survey'"
    workspace.sql(query, json.dumps(list(frame_ids)))


def traces_in(workspace: Workspace, frame_id: str) -> dict[int, StoredTrace]:
    rows = workspace.sql(
        """select key, stations, branches, method, from_original, json_extract(record, '$.look')
        from sightings cross join traces using (key) where frame_id = ? order by key""",
        frame_id,
    )
    return {
        key: StoredTrace(
            stations=stations,
            branches=branches,
            method=method,
            from_original=from_original,
            look=look and json.loads(look),
        )
        for key, stations, branches, method, from_original, look in rows
    }


def area_look_at(workspace: Workspace, frame_id: str) -> AreaLook | None:
    record = workspace.value("select record from area_looks where frame_id = ?", frame_id)
    return AreaLook.model_validate_json(record) if record else None


def save_area_look(workspace: Workspace, frame_id: str, look: AreaLook | None) -> None:
    workspace.sql("insert or replace into area_looks values (?, ?)", frame_id, look and look.model_dump_json())


def survey_to_send(workspace: Workspace, frame_id: str, inspection_id: int) -> FrameSurvey:
    current = current_detections(workspace, frame_id)
    registered = load_registrations(workspace, inspection_id, frame_id)
    return FrameSurvey(
        frame_id=frame_id,
        inspection=inspection_id,
        bundle_id=current.bundle_id if current else None,
        detections=current.detections if current else (),
        traces=traces_in(workspace, frame_id),
        matches=tuple(
            Match(other=other, transform=tuple(found.transform.ravel().tolist()), working_px=found.working_px)
            for (_, other), found in registered.items()
        ),
        marks=tuple(issued_on(workspace, frame_id)),
        areas=area_look_at(workspace, frame_id),
    )


def save_received(workspace: Workspace, frame_id: str, survey: FrameSurvey) -> None:
    """Keeps one for each bundle, so that a rollback finds what the earlier model said."""
    parts = (survey.model_dump_json(include={name}) for name in ("matches", "detections"))
    workspace.sql(
        "insert or replace into received_surveys values (?, ?, ?, ?, ?, ?)",
        *(frame_id, survey.bundle_id or "", survey.inspection, *parts, survey.model_dump_json(exclude={"detections"})),
    )
    mark_stale(workspace, [frame_id])


def received_for(workspace: Workspace, frame_id: str) -> list[FrameSurvey]:
    """Returns what a frame's device has sent, the latest last, without the detections."""
    query = "select json_set(rest, '$.detections', json('[]')) from received_surveys where frame_id = ? order by rowid"
    return [FrameSurvey.model_validate_json(text) for text in workspace.column(query, frame_id)]


def received_matches(workspace: Workspace, inspection_id: int) -> dict[str, tuple[int, str]]:
    """Returns each frame's latest: the sender's number for its inspection, and its matches as JSON."""
    rows = workspace.sql(
        """select frame_id, inspection, json_extract(matches, '$.matches') from frames
        join received_surveys on frame_id = id where inspection_id = ? order by received_surveys.rowid""",
        inspection_id,
    )
    return {frame_id: (number, matches) for frame_id, number, matches in rows}


def coverage_of(workspace: Workspace, inspection_id: int) -> AssessedFrames:
    rows = workspace.sql(
        """select path, bundle_id, lacks_original, json_extract(record, '$.looks.quality'),
            json_extract(record, '$.capture.thermal'),
            exists (select 1 from revisions where frame_id = frames.id and kind = 'label'),
            exists (select 1 from sightings where frame_id = frames.id and place is not null),
            exists (select 1 from registrations where (inspection_id, first_id) = (?1, frames.id))
                or exists (select 1 from registrations where (inspection_id, second_id) = (?1, frames.id))
        from frames left join surveyed_frames on frame_id = id where inspection_id = ?1 order by path""",
        inspection_id,
    ).fetchall()
    problems = workspace.sql("select path, reason from unreadable where inspection_id = ?", inspection_id).fetchall()
    by_bundle: dict[str, int] = {}
    for path, bundle_id, lacks_original, quality, is_thermal, is_labelled, *_ in rows:
        reasons = {
            "not scored": not bundle_id and not is_labelled,
            "thermal": is_thermal,
            "without its file, and so without widths": lacks_original,
        }
        if reason := next((words for words, holds in reasons.items() if holds), ", ".join(json.loads(quality))):
            problems.append((path, reason))
        if bundle_id:
            by_bundle[bundle_id] = by_bundle.get(bundle_id, 0) + 1
    showing = [(path, is_joined) for path, *_, shows_finding, is_joined in rows if shows_finding]
    not_joined = [path for path, is_joined in showing if not is_joined and len(showing) > 1]
    return AssessedFrames(len(rows), sorted(problems), not_joined, by_bundle)


def scored_frames(workspace: Workspace, inspection_id: int) -> set[str]:
    """Returns the frames that some model has looked at, so that their showing nothing means something."""
    query = (
        "select id from frames join surveyed_frames on frame_id = id where inspection_id = ? and bundle_id is not null"
    )
    return set(workspace.column(query, inspection_id))

"""The stored ranking: each scored frame's pass, score, status and route, and which inspections need a new one."""

import json
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from typing import NamedTuple

import numpy as np

from crackscout_edge.geometry.arrays import Floats
from crackscout_edge.labels.label import Route
from crackscout_edge.selection.pool import Member, Ranking
from crackscout_edge.selection.routing import Limits
from crackscout_edge.system.files import sha256
from crackscout_edge.workspace.frame_status import status_sql
from crackscout_edge.workspace.predictions import Summary
from crackscout_edge.workspace.workspace import Workspace

_STATUS = status_sql("rankings.frame_id")
_COLUMNS = (
    "bundle_id, pass, place, status, duplicate_of, score, uncertainty, coverage, redundancy, terms, "
    "a_det, a_seg, probability, shows_defect"
)
_NEW = "excluded." + _COLUMNS.replace(" ", " excluded.")
# Few rows change from one ranking to the next, and the others are not written again.
_SAVE = f"""insert into rankings (frame_id, route, {_COLUMNS})
    select id, 'box', ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ? from frames where id = ?
    on conflict do update set ({_COLUMNS}) = ({_NEW}) where ({_COLUMNS}) is not ({_NEW})"""
_UNRANKED_SETTINGS = {"rigs", "sync", "units", "severity", "area_severity", "video", "training"}
_ROUTED = "from rankings where bundle_id = ? and probability is not null"


class RankedFrame(NamedTuple):
    """What a round needs to know of a frame."""

    frame_id: str
    inspection_id: int
    pass_number: int
    site: str
    status: str
    score: float
    uncertainty: float
    route: Route
    shows_defect: bool


class StoredRanking(NamedTuple):
    """What one frame's place in the ranking rests on."""

    duplicate_of: str | None
    score: float
    uncertainty: float
    route: Route
    terms: dict[str, float | None]  # the protocol's three by name, or CRAAC's five by letter
    summary: Summary


def stale_inspections(workspace: Workspace, family: str, bundle_id: str) -> dict[int, str]:
    """Returns the inspections that have changed since they were ranked, each with a name for its present state."""
    labels = workspace.sql(
        """select count(*), max(revisions.rowid), total(inspection_id * length(record)), (select count(*) from held_out)
        from revisions cross join frames on frames.id = frame_id where kind = 'label'"""
    ).fetchone()
    shared = sha256(f"{bundle_id} {labels} {workspace.settings.model_dump_json(exclude=_UNRANKED_SETTINGS)}".encode())
    query = """select inspections.id, version || ' ' || ? as state from inspections join sites on sites.name = site
        where family = ? and state is not ranked_as"""
    return dict(workspace.sql(query, shared, family))


def mark_ranked(workspace: Workspace, states: Mapping[int, str]) -> None:
    workspace.sql_many("update inspections set ranked_as = ?2 where id = ?1", list(states.items()))


def load_summaries(
    workspace: Workspace, frame_ids: Sequence[str], bundle_id: str
) -> Iterator[tuple[int, Summary, bytes]]:
    """Yields each scored frame's place in `frame_ids`, its summary, and its embedding as little-endian floats."""
    query = """select key, summary, embedding from json_each(?) cross join predictions
        on (frame_id, bundle_id) = (value, ?)"""
    for place, summary, embedding in workspace.sql(query, json.dumps(frame_ids), bundle_id):
        yield place, Summary.model_validate_json(summary), embedding


def load_embeddings(workspace: Workspace, frame_ids: Iterable[str], bundle_id: str) -> Floats:
    query = "select embedding from predictions where frame_id = ? and bundle_id = ?"
    return np.array([np.frombuffer(workspace.value(query, frame_id, bundle_id), "<f4") for frame_id in frame_ids])


def save_rankings(workspace: Workspace, bundle_id: str, passes: Iterable[Iterable[tuple[Member, Ranking]]]) -> None:
    """Stores one inspection's ranking, given pass by pass in the order taken."""
    rows = [
        (bundle_id, number, place, *_columns(member, ranking))
        for number, run in enumerate(passes, 1)
        for place, (member, ranking) in enumerate(run)
    ]
    workspace.sql_many(_SAVE, rows)


def _columns(member: Member, ranking: Ranking) -> tuple[object, ...]:
    terms = json.dumps(ranking.five_scores._asdict()) if ranking.five_scores else None
    routed_by = (
        member.uncertainty.a_det,
        member.uncertainty.a_seg,
        member.instances.best_probability,
        bool(member.content.hull),
    )
    return *ranking[:-1], terms, *routed_by, member.frame_id


def routing_sample(workspace: Workspace, bundle_id: str) -> Floats:
    """Returns three rows, a_det, a_seg and best probability, over the candidates that show a defect."""
    query = f"select a_det, a_seg, probability {_ROUTED} and shows_defect and {_STATUS} = 'candidate'"
    rows = workspace.sql(query, bundle_id).fetchall()
    return np.reshape(rows, (-1, 3)).T


def save_routes(
    workspace: Workspace, bundle_id: str, route_of: Callable[[float, float, float], Route], *, by_error: bool
) -> None:
    """Gives every frame the route for its a_det, a_seg or u, and best probability."""
    measure = "uncertainty" if by_error else "a_seg"
    rows = workspace.sql(f"select rowid, route, a_det, {measure}, probability {_ROUTED}", bundle_id)
    changed = [(new, row) for row, old, det, seg, best in rows if (new := route_of(det, seg, best)) != old]
    workspace.sql_many("update rankings set route = ? where rowid = ?", changed)


def save_routing_limits(workspace: Workspace, family: str, limits: Limits) -> None:
    workspace.set_fact(f"routing limits of {family}", json.dumps(limits))


def routing_limits(workspace: Workspace, family: str) -> Limits:
    return Limits(*json.loads(workspace.fact(f"routing limits of {family}") or "[]"))


def ranked_frames(workspace: Workspace, family: str, bundle_id: str) -> list[RankedFrame]:
    """Returns the originals that the bundle has ranked, pass by pass in the order taken."""
    rows = workspace.sql(
        f"""select frame_id, inspection_id, pass, site, {_STATUS}, score, uncertainty, route, shows_defect from rankings
        join frames on frames.id = frame_id join inspections on inspections.id = inspection_id
        join sites on sites.name = site where bundle_id = ? and family = ? and storage != 'none'
        order by inspection_id, pass, place""",
        *(bundle_id, family),
    )
    return list(map(RankedFrame._make, rows))


def pool_size(workspace: Workspace, bundle_id: str) -> int:
    """Counts the originals that the bundle has ranked and that are fit to label, labelled or not."""
    return workspace.value(
        f"""select count(*) from rankings join frames on frames.id = frame_id
        where bundle_id = ? and storage != 'none' and {_STATUS} in ('candidate', 'labelled')""",
        bundle_id,
    )


def share_with_defect(workspace: Workspace, family: str) -> float:
    """Returns the share of the held-out candidates that show a defect, or of all candidates while none is held out."""
    return workspace.value(
        f"""select coalesce(avg(shows_defect) filter (where frame_id in (select frame_id from held_out)),
            avg(shows_defect), 1)
        from rankings where bundle_id = (select bundle_id from families where name = ?) and {_STATUS} = 'candidate'""",
        family,
    )


def ranking_of(workspace: Workspace, frame_id: str) -> StoredRanking | None:
    query = "select rankings.*, summary from rankings join predictions using (frame_id, bundle_id) where frame_id = ?"
    if not (row := next(workspace.db.query(query, [frame_id]), None)):
        return None
    terms = json.loads(row["terms"] or "null") or {key: row[key] for key in ("uncertainty", "coverage", "redundancy")}
    summary = Summary.model_validate_json(row["summary"])
    return StoredRanking(row["duplicate_of"], row["score"], row["uncertainty"], row["route"], terms, summary)


def pass_of(workspace: Workspace, frame_id: str) -> int | None:
    return workspace.value("select pass from rankings where frame_id = ?", frame_id)


def unscore(workspace: Workspace, frame_ids: Iterable[str]) -> None:
    """Drops what any model said of the frames, which keeps them out of the next ranking."""
    workspace.sql_many("delete from predictions where frame_id = ?", [(frame_id,) for frame_id in frame_ids])


def copy_scores(workspace: Workspace, from_bundle: str, to_bundle: str) -> None:
    """Gives a bundle all that another with the same network has predicted."""
    workspace.sql(
        """insert or ignore into predictions
        select frame_id, ?2, detection_count, summary, embedding, detections, rejected, instance_embeddings
        from predictions where bundle_id = ?1""",
        *(from_bundle, to_bundle),
    )

"""What comparing an inspection with the one before has found, and what its findings take over."""

import json
from collections.abc import Iterable, Mapping

from pydantic import TypeAdapter

from crackscout_edge.survey.carry_over import CarriedOver
from crackscout_edge.workspace.workspace import Workspace

_CARRIED = TypeAdapter(CarriedOver)


def load_evidence(workspace: Workspace, inspection_id: int) -> dict[str, str]:
    """Returns what the photos were last found to show, by a name for all that it depends on."""
    return dict(workspace.sql("select key, record from examined where inspection_id = ?", inspection_id))


def save_evidence(workspace: Workspace, inspection_id: int, records: Mapping[str, str]) -> None:
    """Stores these records in place of all others."""
    with workspace.writing():
        others = "delete from examined where inspection_id = ? and key not in (select value from json_each(?))"
        workspace.sql(others, inspection_id, json.dumps(list(records)))
        workspace.sql_many(
            "insert or ignore into examined values (?, ?, ?)", [(inspection_id, *row) for row in records.items()]
        )


def is_compared(workspace: Workspace, inspection_id: int, key: str) -> bool:
    """Whether the inspection was last compared under this key, and its site's frames have not changed since."""
    return workspace.fact(f"compared {inspection_id}") == _stamp(workspace, inspection_id, key)


def save_compared(workspace: Workspace, inspection_id: int, key: str) -> None:
    workspace.set_fact(f"compared {inspection_id}", _stamp(workspace, inspection_id, key))


def _stamp(workspace: Workspace, inspection_id: int, key: str) -> str:
    query = """select sum(earlier.version) from inspections as earlier join inspections as this using (site)
        where this.id = ? and earlier.date <= this.date"""
    return f"{key} {workspace.value(query, inspection_id)}"


def carried_over_to(workspace: Workspace, inspection_id: int, finding_ids: tuple[str, ...]) -> CarriedOver | None:
    """Returns what the first of these ids takes over that takes over anything."""
    query = "select record from carried_over where inspection_id = ? and finding_id = ?"
    records = filter(None, (workspace.value(query, inspection_id, finding_id) for finding_id in finding_ids))
    return next(map(_CARRIED.validate_json, records), None)


def save_carried_over(workspace: Workspace, inspection_id: int, carried: Mapping[str, CarriedOver]) -> None:
    """Replaces what an inspection's findings take over, and has those that it changes worked out again."""
    new = {(key, item.site_id, _CARRIED.dump_json(item).decode()) for key, item in carried.items()}
    with workspace.writing():
        old = set(
            workspace.sql("select finding_id, site_id, record from carried_over where inspection_id = ?", inspection_id)
        )
        changed = [(inspection_id, row[0]) for row in old ^ new]
        workspace.sql_many("delete from carried_over where inspection_id = ? and finding_id = ?", changed)
        workspace.sql_many(
            """delete from clusters where id in (select cluster from marks cross join frames on frames.id = frame_id
            where inspection_id = ? and finding_id = ?)""",
            changed,
        )
        workspace.sql_many(
            "insert into carried_over values (null, ?, ?, ?, ?)", [(inspection_id, *row) for row in new - old]
        )


def observed_as(workspace: Workspace, site_id: str, inspection_id: int | None) -> str:
    """Returns the own id of a defect's finding in one inspection, or with None in the latest that has it."""
    site_id = site_id.strip().lower()
    return (
        workspace.value(
            """select finding_id from carried_over join inspections on inspections.id = inspection_id
        where site_id = ?1 and coalesce(?2, inspection_id) = inspection_id order by date desc limit 1""",
            *(site_id, inspection_id),
        )
        or site_id
    )


def listed_as(workspace: Workspace, finding_ids: Iterable[str]) -> list[str]:
    """Returns the id under which its site knows each of these findings."""
    query = "select finding_id, site_id from carried_over where finding_id in (select value from json_each(?))"
    site_ids = dict(workspace.sql(query, json.dumps(own := list(finding_ids))))
    return [site_ids.get(key, key) for key in own]

"""All that sync reads from and writes to a workspace's database, apart from frames, revisions and deliveries."""

from dataclasses import dataclass
from datetime import date
from typing import get_args

from pydantic import TypeAdapter

from crackscout_edge.system.dates import timestamp_now
from crackscout_edge.workspace.deliveries import (
    ABOUT_PIXELS_SQL,
    Kind,
    ids_sql,
    set_station,
    state_sql,
    station_of,
    unsettled_sql,
)
from crackscout_edge.workspace.workspace import Workspace
from crackscout_sync.messages import Assigned, DeviceReport, Health, Item

_TYPICAL_CARD_BYTES, _TYPICAL_SURVEY_BYTES = 30_000, 40_000
_MINUTE = len("2026-06-30T12:00")  # the part of a timestamp that names its minute
_OBEYED = TypeAdapter(dict[str, Assigned])

_URGENT = """select id from frames indexed by urgent_frames where instr(record, '"urgent":')"""

# It reads indexes, and of a delivered item nothing more. SQLite works a subquery out only when a row reaches it.
# Places in an inspection's top N count what has been delivered too, so the budget is not refilled as frames leave.
# With no top N every keeper goes, and it shows what its duplicates do, so it may stand in for a best view.
# What a restored station has lost goes again, whatever made it go the first time.
_OWED = f"""
with pool as not materialized (
    select frames.id, storage, size_bytes, score, status, inspection_id, rankings.bundle_id,
        rankings.bundle_id in (select bundle_id from families) as fresh,
        frames.id in (select frame_id from revisions where {ABOUT_PIXELS_SQL}) as has_revision,
        frames.id in (select frame_id from requests union all {_URGENT}) as requested,
        frames.id in (select frame_id from evidence where iif(:top is null, is_best_kept, is_best)) as is_evidence,
        frames.id in ({ids_sql("original", "lost")}) as is_lost
    from frames indexed by frame_files left join rankings indexed by frame_scores on rankings.frame_id = frames.id
    where frames.id not in ({ids_sql("card", "refused")})
), ready as not materialized (
    select * from pool where :everything or status is not null or has_revision or id in (select frame_id from claims)
        or is_lost or id in ({ids_sql("card", "lost")})
), best as (
    select id from (
        select id, row_number() over (
            partition by inspection_id
            order by {state_sql("original", "pool.id")} = 'unsent', fresh desc, score desc, id
        ) as place
        from pool where status = 'candidate'
    ) where place <= :top
)
select 0 as tier, 'card' as kind, id, id as frame_id, 0 as hops, {_TYPICAL_CARD_BYTES} as size,
    iif(requested, -1, status is not 'candidate') as rank, fresh, score
from ({unsettled_sql("card", "select id from frames")}) cross join ready using (id)
union all
select 1, 'revision', revisions.id, frame_id, hops, length(content), revisions.rowid, 0, 0
from ({unsettled_sql("revision", "select id from revisions")})
cross join revisions using (id) cross join ready on ready.id = frame_id
union all
select 2, 'survey', id, id, 0, {_TYPICAL_SURVEY_BYTES}, 0, fresh, score
from ({unsettled_sql("survey", "select frame_id as id from surveyed_frames")}) cross join ready using (id)
where inspection_id in (select id from inspections where not is_surveying)
union all
select 3, 'original', id, id, 0, size_bytes,
    case when requested then 0 when has_revision then 1 when is_evidence then 2
        when status = 'candidate' then 3 else 4 end,
    fresh, score
from ({unsettled_sql("original", "select id from frames")}) cross join ready using (id)
where storage != 'none' and (
    :everything or requested or not :spent and (is_lost or :top is not 0 and (
        (status = 'candidate' and (:top is null or id in best)) or has_revision or is_evidence
        or (:top is null and status = 'manual' and (
            select detection_count from predictions where (frame_id, bundle_id) = (ready.id, ready.bundle_id)
        ))
    ))
)"""


@dataclass(frozen=True)
class Backlog:
    items: dict[str, int]  # by kind
    size_bytes: int


@dataclass(frozen=True)
class DeviceRecord:
    name: str
    revoked: bool
    last_contact: str | None
    report: DeviceReport | None


# The device's side


def owed_items(workspace: Workspace, *, everything: bool, budget_spent: bool, limit: int) -> list[Item]:
    order = "tier, rank, fresh desc, score desc, id"
    query = f"select kind, id, frame_id, hops from ({_OWED}) order by {order} limit :limit"
    rows = workspace.db.conn.execute(query, _choice(workspace, everything, budget_spent) | {"limit": limit})
    return [Item(kind=kind, id=item_id, frame_id=frame_id, hops=hops) for kind, item_id, frame_id, hops in rows]


def backlog(workspace: Workspace, *, everything: bool) -> Backlog:
    counts = ", ".join(f"count(*) filter (where kind = '{kind}')" for kind in get_args(Kind))  # grouping would sort
    query = f"select total(size), {counts} from ({_OWED})"
    size, *numbers = workspace.db.conn.execute(query, _choice(workspace, everything, False)).fetchone()
    return Backlog({kind: number for kind, number in zip(get_args(Kind), numbers, strict=True) if number}, int(size))


def _choice(workspace: Workspace, everything: bool, budget_spent: bool) -> dict[str, object]:
    return {"everything": everything, "top": workspace.settings.sync.originals_per_inspection, "spent": budget_spent}


def revision_text(workspace: Workspace, revision_id: str) -> str:
    return workspace.value("select content from revisions where id = ?", revision_id)


def enrolment_text(workspace: Workspace) -> str | None:
    return workspace.fact("enrolment")


def save_enrolment(workspace: Workspace, station_id: str, text: str) -> None:
    with workspace.writing():
        workspace.set_fact("enrolment", text)
        set_station(workspace, station_id)


def obeyed_assignments(workspace: Workspace) -> dict[str, Assigned]:
    """Returns the last for each family, from the station that this workspace has joined."""
    return _OBEYED.validate_json(workspace.fact(f"assignments from {station_of(workspace)}") or "{}")


def save_obeyed(workspace: Workspace, family: str, assigned: Assigned) -> None:
    with workspace.writing():
        obeyed = obeyed_assignments(workspace) | {family: assigned}
        workspace.set_fact(f"assignments from {station_of(workspace)}", _OBEYED.dump_json(obeyed).decode())


def bytes_sent_today(workspace: Workspace) -> int:
    day, _, count = (workspace.fact("bytes sent") or "").partition(" ")
    return int(count) if day == date.today().isoformat() else 0


def add_bytes_sent(workspace: Workspace, size: int) -> None:
    with workspace.writing():
        workspace.set_fact("bytes sent", f"{date.today()} {bytes_sent_today(workspace) + size}")


def last_contact(workspace: Workspace) -> str | None:
    return workspace.fact("last contact")


def bytes_per_second(workspace: Workspace) -> float:
    """Returns the link's last measured speed, or 0."""
    return float(workspace.fact("bytes per second") or 0)


def save_station_contact(workspace: Workspace, measured_bytes_per_second: float) -> None:
    """Records that the station answers, and how fast. With a speed of 0 it writes at most once a minute.

    Every commit has the scorer and each open window look at the whole workspace again.
    """
    now = timestamp_now()
    if measured_bytes_per_second or (last_contact(workspace) or "")[:_MINUTE] != now[:_MINUTE]:
        with workspace.writing():
            workspace.set_fact("last contact", now)
            if measured_bytes_per_second:
                workspace.set_fact("bytes per second", round(measured_bytes_per_second))


def health(workspace: Workspace) -> Health | None:
    return Health.model_validate_json(text) if (text := workspace.fact("health")) else None


def save_health(workspace: Workspace, reported: Health | None) -> None:
    workspace.set_fact("health", reported.model_dump_json() if reported else "")


# Both sides


def add_requests(workspace: Workspace, frame_ids: list[str]) -> None:
    rows = [(frame_id,) for frame_id in frame_ids]
    workspace.sql_many("insert or ignore into requests select id from frames where id = ?", rows)


# The station's side


def listening_address(workspace: Workspace) -> str | None:
    return workspace.fact("address")


def save_listening_address(workspace: Workspace, address: str) -> None:
    workspace.set_fact("address", address)


def devices(workspace: Workspace) -> list[DeviceRecord]:
    rows = workspace.sql("select name, revoked, last_contact, report from devices order by 1")
    return [
        DeviceRecord(name, bool(revoked), contact, DeviceReport.model_validate_json(report) if report else None)
        for name, revoked, contact, report in rows
    ]


def secret_of(workspace: Workspace, device: str) -> bytes | None:
    """Returns None for a stranger or a revoked device."""
    secret = workspace.value("select secret from devices where name = ? and not revoked", device)
    return bytes.fromhex(secret) if secret else None


def save_device(workspace: Workspace, device: str, secret: bytes) -> None:
    workspace.sql(
        "insert into devices (name, secret) values (?1, ?2) on conflict do update set secret = ?2, revoked = 0",
        *(device, secret.hex()),
    )


def revoke_device(workspace: Workspace, device: str) -> None:
    workspace.sql("update devices set revoked = 1 where name = ?", device)


def save_device_contact(workspace: Workspace, device: str, report: DeviceReport) -> None:
    """Records a device's report. While only its free space drifts, this writes once a minute, as on the device."""
    update = f"""update devices set last_contact = ?1, report = ?2 where name = ?3 and (
        substr(last_contact, 1, {_MINUTE}) is not substr(?1, 1, {_MINUTE})
        or json_remove(report, '$.free_bytes') is not json_remove(?2, '$.free_bytes'))"""
    workspace.sql(update, timestamp_now(), report.model_dump_json(), device)


def pins(workspace: Workspace, device: str) -> dict[str, str]:
    """Returns the bundle that the device is held on, by family."""
    return dict(workspace.sql("select family, bundle_id from pins where device = ?", device))


def save_pin(workspace: Workspace, device: str, bundle_id: str) -> None:
    workspace.sql("insert or replace into pins select ?, family, id from bundles where id = ?", device, bundle_id)


def remove_pins(workspace: Workspace, device: str) -> None:
    workspace.sql("delete from pins where device = ?", device)


def wanted_originals(workspace: Workspace, device: str, limit: int) -> list[str]:
    """Returns some of the originals asked of a device: at random, so that those it lacks do not block the rest."""
    query = """select id from requests join frames on id = frame_id
        where storage = 'none' and origin = ? order by random() limit ?"""
    return workspace.column(query, device, limit)


def is_forgotten(workspace: Workspace, frame_id: str) -> bool:
    return workspace.value("select 1 from forgotten where frame_id = ?", frame_id) is not None


def save_claim(workspace: Workspace, frame_id: str, text: str) -> None:
    workspace.sql("insert or replace into claims values (?, ?)", frame_id, text)


def mark_original_stored(workspace: Workspace, frame_id: str) -> None:
    workspace.sql("update frames set storage = 'copy' where id = ?", frame_id)


def issue_receipt(workspace: Workspace, epoch: str) -> int:
    with workspace.writing():
        count = "insert into epochs values (?, 1) on conflict (id) do update set last_receipt = last_receipt + 1"
        workspace.sql(count, epoch)
        return workspace.value("select last_receipt from epochs where id = ?", epoch)


def last_receipts(workspace: Workspace) -> dict[str, int]:
    """Returns the last receipt that this station remembers of each epoch."""
    return dict(workspace.sql("select id, last_receipt from epochs"))

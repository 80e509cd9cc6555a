"""The migration from format 1, whose findings were worked out afresh each time, to stored findings."""

import json
import sqlite3

import numpy as np

from crackscout_edge.survey.inspection import site_key
from crackscout_edge.survey.packing import POINT
from crackscout_edge.survey.statements import Place, Verdict
from crackscout_edge.workspace.marks import add_statement_marks

TABLES = """
alter table sites add column key text;
alter table inspections add column surveyed_as text;
alter table inspections add column registered_as text;
alter table inspections add column is_surveying integer not null default 0;

drop trigger revisions_are_final;
create trigger revisions_are_final before update of id, kind, hops, content on revisions
    begin select raise(abort, 'revisions are final'); end;
create table statements (revision_id text primary key references revisions on delete cascade, finding_id text not null);
create index statements_by_finding on statements (finding_id);
create table overruled (frame_id text primary key references frames on delete cascade, words text not null);

create table clusters (id integer primary key autoincrement);
create table issued_ids (id text primary key) without rowid;
create table marks (
    id integer primary key autoincrement,
    finding_id text not null,
    frame_id text not null,
    revision_id text references revisions on delete cascade,
    is_outline integer not null,
    from_device integer not null,
    cluster integer references clusters on delete set null,
    place text not null
);
create index marks_by_finding on marks (finding_id);
create index marks_by_frame on marks (frame_id);
create index marks_by_revision on marks (revision_id);
create index marks_by_cluster on marks (cluster);

create table stale_frames (
    id integer primary key autoincrement,
    frame_id text not null,
    inspection_id integer not null
);
create index stale_frames_by_inspection on stale_frames (inspection_id, frame_id);
create trigger new_frame_is_stale after insert on frames begin
    insert into stale_frames (frame_id, inspection_id) values (new.id, new.inspection_id); end;
create trigger changed_frame_is_stale after update on frames
when (old.inspection_id, old.storage, old.record) != (new.inspection_id, new.storage, new.record) begin
    insert into stale_frames (frame_id, inspection_id)
    select new.id, new.inspection_id union select new.id, old.inspection_id; end;
create trigger scored_frame_is_stale after insert on predictions begin
    insert into stale_frames (frame_id, inspection_id) select id, inspection_id from frames where id = new.frame_id;
end;
create trigger claimed_frame_is_stale after insert on claims begin
    insert into stale_frames (frame_id, inspection_id) select id, inspection_id from frames where id = new.frame_id;
end;
create trigger labelled_frame_is_stale after insert on revisions when new.kind = 'label' begin
    insert into stale_frames (frame_id, inspection_id) select id, inspection_id from frames where id = new.frame_id;
end;

create table surveyed_frames (
    frame_id text primary key references frames on delete cascade,
    fingerprint text not null,
    bundle_id text,
    lacks_original integer not null,
    needs text
);
create index frames_lacking_originals on surveyed_frames (frame_id) where lacks_original;
create table received_surveys (
    frame_id text not null references frames on delete cascade,
    bundle_id text not null,
    inspection integer not null,
    matches text not null,
    detections text not null,
    rest text not null,
    primary key (frame_id, bundle_id)
);
create table keypoints (
    frame_id text primary key references frames on delete cascade,
    from_original integer not null,
    words blob not null,
    features blob not null
);
create table registrations (
    inspection_id integer not null references inspections on delete cascade,
    first_id text not null,
    second_id text not null,
    transform blob not null,
    working_px integer not null,
    primary key (inspection_id, first_id, second_id)
) without rowid;
create index registrations_by_second on registrations (inspection_id, second_id);

create table sightings (
    key integer primary key,
    frame_id text not null references frames on delete cascade,
    x1 real not null, y1 real not null, x2 real not null, y2 real not null,
    cluster integer references clusters on delete set null,
    finding_id text,
    place integer
);
create index sightings_by_frame on sightings (frame_id);
create index sightings_by_cluster on sightings (cluster);
create table traces (
    key integer primary key references sightings on delete cascade,
    record text not null,
    branches integer not null,
    method integer not null,
    from_original integer not null,
    stations blob not null,
    shape text not null
);
create table comparisons (key integer primary key references sightings on delete cascade, comparison blob not null);
create table findings (
    serial integer primary key autoincrement,
    inspection_id integer not null references inspections on delete cascade,
    id text not null,
    cluster integer not null references clusters on delete cascade,
    state text not null,
    record text not null,
    seen blob not null,
    unique (inspection_id, id)
);
create index findings_by_cluster on findings (cluster, id);

drop table derived;
delete from matches where method = 'survey';
drop table evidence;
-- Each reported finding's best view, and its best view that is not a duplicate.
create view evidence as select frame_id, place = 0 as is_best, choice = 1 as is_best_kept from (
    select frame_id, sightings.place, row_number() over (
        partition by cluster, finding_id order by status is 'duplicate', sightings.place
    ) as choice from sightings left join rankings using (frame_id) where sightings.place is not null
) where is_best or is_best_kept;
"""


def join_twin_sites(connection: sqlite3.Connection) -> None:
    """Makes one site of those whose names differ only in the case of letters outside ASCII."""
    connection.execute("pragma defer_foreign_keys = on")
    first: dict[str, tuple[str, str]] = {}
    for name, family in connection.execute("select name, family from sites order by rowid").fetchall():
        kept = name
        while (twin := first.setdefault(site_key(kept), (kept, family)))[1] != family:
            kept = f"{kept} ({family})"
        kept = twin[0]
        if kept != name:
            connection.execute("insert or ignore into sites (name, family) values (?, ?)", (kept, family))
            _move_inspections(connection, name, kept)
            connection.execute("delete from sites where name = ?", (name,))
        connection.execute("update sites set key = ? where name = ?", (site_key(kept), kept))
    connection.execute("create unique index sites_by_key on sites (key)")


def _move_inspections(connection: sqlite3.Connection, old_site: str, new_site: str) -> None:
    for old, day in connection.execute("select id, date from inspections where site = ?", (old_site,)).fetchall():
        connection.execute("insert or ignore into inspections (site, date) values (?, ?)", (new_site, day))
        (new,) = connection.execute(
            "select id from inspections where (site, date) = (?, ?)", (new_site, day)
        ).fetchone()
        for table in ("frames", "unreadable"):
            connection.execute(f"update or replace {table} set inspection_id = ? where inspection_id = ?", (new, old))
        connection.execute("delete from inspections where id = ?", (old,))


def carry_ids_over(connection: sqlite3.Connection) -> None:
    """Turns the points that ids were last seen at, and the outlines of verdicts, into marks."""
    for finding_id, frame_id, text in connection.execute("select * from finding_marks").fetchall():
        points = np.reshape(json.loads(text), (-1, 2)).clip(0, 65535)
        xyxy, line = (*points.min(axis=0), *points.max(axis=0)), points.astype(POINT.base).tobytes()
        place = Place(frame_id=frame_id, key=None, kind=None, xyxy=xyxy, line=line).model_dump_json()
        connection.execute("insert or ignore into issued_ids values (?)", (finding_id,))
        connection.execute("insert into marks values (null, ?, ?, null, 0, 0, null, ?)", (finding_id, frame_id, place))
    connection.execute("drop table finding_marks")
    verdicts = "select id, json_extract(content, '$.body') from revisions where kind = 'verdict'"
    for revision_id, body in connection.execute(verdicts).fetchall():
        add_statement_marks(connection, revision_id, Verdict.model_validate_json(body))

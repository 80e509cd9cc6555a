"""The database's tables. A released migration is never edited: a change is a new one below it."""

import sqlite3

from sqlite_utils import Database, Migrations

from crackscout_edge.ingest.live.names import shown_camera, shown_frame_path
from crackscout_edge.workspace.site_migration import restate_sites

migrations = Migrations("crackscout")

_FIRST_TABLES = """
create table facts (name text primary key, value text not null);

create table bundles (id text primary key, family text not null, manifest text not null, added_at text not null);
create table families (
    name text primary key,
    bundle_id text not null references bundles
);
create table sites (name text primary key collate nocase, family text not null);
create table inspections (
    id integer primary key,
    site text not null references sites,
    date text not null,
    unique (site, date)
);

create table frames (
    id text primary key,
    inspection_id integer not null references inspections,
    storage text not null check (storage in ('copy', 'source', 'none')),
    origin text not null,
    path text not null,
    pixel_hash text not null,
    size_bytes integer not null,
    record text not null
);
create index frames_by_inspection on frames (inspection_id);
create index frames_by_pixels on frames (pixel_hash);
create table previews (frame_id text primary key references frames on delete cascade, jpeg blob not null);
create table sources (
    path text primary key,
    size_bytes integer not null,
    modified_ns integer not null,
    frame_id text not null references frames on delete cascade
);
create index sources_by_frame on sources (frame_id);

create table predictions (
    frame_id text not null references frames on delete cascade,
    bundle_id text not null references bundles,
    detection_count integer not null,
    summary text not null,
    embedding blob not null,
    detections text not null,
    rejected text not null,
    instance_embeddings blob not null,
    primary key (frame_id, bundle_id)
);
create table claims (frame_id text primary key references frames on delete cascade, claim text not null);
create table matches (
    first_id text not null references frames on delete cascade,
    second_id text not null references frames on delete cascade,
    method text not null,
    transform text,
    primary key (first_id, second_id, method)
) without rowid;
create index matches_by_second on matches (second_id);
create table rankings (
    frame_id text primary key references frames on delete cascade,
    bundle_id text not null references bundles,
    pass integer not null,
    status text not null,
    duplicate_of text,
    score real not null,
    uncertainty real not null,
    coverage real,
    redundancy real,
    route text not null
);

create table revisions (
    id text primary key,
    frame_id text not null references frames on delete cascade,
    kind text not null,
    hops integer not null,
    content text not null
);
create index revisions_by_frame on revisions (frame_id, kind);
create trigger revisions_are_final before update on revisions begin select raise(abort, 'revisions are final'); end;

create table deliveries (
    peer text not null,
    kind text not null,
    item_id text not null,
    frame_id text not null references frames on delete cascade,
    epoch text,
    receipt integer,
    refusal text,
    primary key (peer, kind, item_id)
) without rowid;
create index deliveries_by_frame on deliveries (frame_id);
create table requests (frame_id text primary key references frames on delete cascade);
create table derived (
    frame_id text not null references frames on delete cascade,
    name text not null,
    source text not null,
    content blob not null,
    primary key (frame_id, name)
);
create table finding_marks (
    finding_id text not null,
    frame_id text not null references frames on delete cascade,
    points text not null,
    primary key (frame_id, finding_id)
);
create table unreadable (
    inspection_id integer not null references inspections on delete cascade,
    path text not null,
    reason text not null,
    primary key (path, inspection_id)
);
create table evidence (frame_id text primary key references frames on delete cascade);
create table epochs (id text primary key, last_receipt integer not null);
create table forgotten (frame_id text primary key);
create table devices (
    name text primary key,
    secret text not null,
    revoked integer not null default 0,
    last_contact text,
    report text
);
create table pins (
    device text not null references devices,
    family text not null,
    bundle_id text not null references bundles,
    primary key (device, family)
);
create table reports (
    number integer primary key autoincrement,
    site text not null,
    date text not null,
    issued_at text not null,
    file text not null
);
"""


_ROUNDS = """
alter table rankings add column terms text;
update predictions set summary = json_set(summary, '$.instances', (
    select json_object(
        'box_loss', coalesce(avg(json_extract(value, '$.box_loss')), 0),
        'mask_loss', coalesce(avg(json_extract(value, '$.mask_loss')), 0),
        'confidence', (select coalesce(avg(json_extract(value, '$.probability')), 1) from json_each(detections)),
        'counts', (select json_group_object(name, number) from (
            select json_extract(value, '$.name') as name, count(*) as number from json_each(detections) group by 1
        ))
    ) from (select value from json_each(detections) union all select value from json_each(rejected))
));
create index detection_counts on predictions (frame_id, bundle_id, detection_count);
create table repeats (
    inspection_id integer not null references inspections on delete cascade,
    fingerprint text not null,
    pairs blob not null,
    primary key (inspection_id, fingerprint)
);
create table rounds (
    id integer primary key,
    family text not null,
    number integer not null,
    bundle_id text not null references bundles,
    policy text not null,
    state text not null check (state in ('labelling', 'training', 'stopped', 'closed')),
    note text,
    progress text,
    report text,
    unique (family, number)
);
create table queue (
    round_id integer not null references rounds,
    frame_id text not null references frames on delete cascade,
    place integer not null,
    route text not null,
    cost real not null,
    reason text not null,
    skipped integer not null default 0,
    primary key (frame_id, round_id)
);
create table held_out (frame_id text primary key references frames on delete cascade, scope text not null);
create table efforts (
    frame_id text primary key references frames on delete cascade,
    route text not null,
    seconds real not null,
    clicks integer not null
);
create table drafts (frame_id text primary key references frames on delete cascade, content text not null);
create table added_classes (
    family text not null,
    name text not null collate nocase,
    has_masks integer not null,
    primary key (family, name)
);
"""


# An inspection's version rises with each change to its frames or their scores, so ranking can pass over the others.
_QUICK_AT_SCALE = """
alter table inspections add column version integer not null default 0;
alter table inspections add column ranked_as text;
alter table rankings add column place integer;
alter table rankings add column a_det real;
alter table rankings add column a_seg real;
alter table rankings add column shows_defect integer;
create index frames_from_elsewhere on frames (storage) where origin != '';
create index frames_without_original on frames (inspection_id) where storage = 'none';
create trigger frame_added after insert on frames begin
    update inspections set version = version + 1 where id = new.inspection_id; end;
create trigger frame_changed after update on frames begin
    update inspections set version = version + 1 where id in (old.inspection_id, new.inspection_id); end;
create trigger frame_scored after insert on predictions begin
    update inspections set version = version + 1 where id = (select inspection_id from frames where id = new.frame_id);
end;
"""


_ROUTING_BY_PROBABILITY = """
alter table rankings add column probability real;
update predictions set summary = json_set(summary, '$.instances.best_probability', (
    select coalesce(max(json_extract(value, '$.probability')), 0) from json_each(detections)
));
"""


# A stream's address was stored with its path, where some cameras take their password. Health is soon reported anew.
_NO_CAMERA_PASSWORDS = """
update frames set path = shown_frame_path(path), record = json_set(
    record, '$.path', shown_frame_path(path),
    '$.capture.camera', shown_camera(json_extract(record, '$.capture.camera'))
) where json_extract(record, '$.capture.camera') like 'rtsp%';
delete from facts where name = 'health';
update devices set report = json_remove(report, '$.health');
"""


# Labels of the first release list no classes. A device that has not been upgraded may still send some.
_CLASS_USES_IN = """insert into first_class_uses
    select family, json_extract(content, '$.origin'), json_extract(value, '$.name'),
        json_extract(content, '$.written_at')
    from revisions join frames on frames.id = frame_id join inspections on inspections.id = inspection_id
    join sites on sites.name = site, json_each(content, '$.body.label.annotations')
    where {} and kind = 'label' and json_type(content, '$.body.label.classes') is null
    on conflict do update set written_at = min(written_at, excluded.written_at);"""
_FIRST_CLASS_USES = f"""
create table first_class_uses (
    family text not null,
    origin text not null,
    name text not null,
    written_at text not null,
    primary key (family, origin, name)
);
{_CLASS_USES_IN.format("true")}
create trigger class_used after insert on revisions when new.kind = 'label' begin
    {_CLASS_USES_IN.format("revisions.id = new.id")} end;
"""


_SOURCE_FINGERPRINTS = """
alter table sources add column fingerprint text;
alter table sources add column copy_fingerprint text;
"""


# A training that ended late could reopen its round, which then hid the next one.
_ONE_OPEN_ROUND = """
update rounds set state = 'closed' where id not in (select max(id) from rounds group by family);
create unique index one_open_round on rounds (family) where state != 'closed';
"""

_TRIALS = """
create table trials (
    round_id integer primary key references rounds,
    rival_id text not null,
    agreed_px real not null,
    bundle blob not null,
    checkpoint blob not null
);
create table disputes (
    round_id integer not null references trials on delete cascade,
    number integer not null,
    frame_id text not null references frames on delete cascade,
    record text not null,
    answer text,
    primary key (round_id, number)
);
delete from held_out where scope = 'site';
"""


_UNDO = """
create table edits (revision_id text primary key references revisions on delete cascade, number integer not null);
create index edits_by_number on edits (number);
create table retracted (revision_id text primary key) without rowid;
"""


# When an inspection's last frame leaves, each statement goes where the frame that carries it has gone.
_ELEMENTS = """
create table element_statements (
    revision_id text primary key references revisions on delete cascade,
    inspection_id integer not null references inspections on delete cascade,
    of_one_visit integer not null,
    device text not null
);
create index element_statements_by_inspection on element_statements (inspection_id);
create trigger elements_follow_frames after update of inspection_id on frames
when old.inspection_id != new.inspection_id
    and exists (select 1 from element_statements where inspection_id = old.inspection_id)
    and not exists (select 1 from frames where inspection_id = old.inspection_id) begin
    insert into stale_frames (frame_id, inspection_id)
    select frames.id, inspection_id from frames join inspections on inspections.id = inspection_id where site in (
        select site from inspections where id = old.inspection_id or id in (
            select frames.inspection_id from element_statements join revisions on revisions.id = revision_id
            join frames on frames.id = frame_id where element_statements.inspection_id = old.inspection_id));
    update element_statements set inspection_id = (
        select frames.inspection_id from revisions join frames on frames.id = frame_id where revisions.id = revision_id
    ) where inspection_id = old.inspection_id; end;
"""


_TEACHING = """
create table verdicts (
    revision_id text primary key references statements on delete cascade,
    state text not null,
    generation integer not null,
    replaces text not null,
    kind text,
    probability real,
    appearance text
);
create table area_heads (family text not null, name text not null, head text not null, primary key (family, name));
"""


_ROADS = """
create table road_sites (site text primary key references sites on delete cascade, record text not null);
create table moves (
    first_id text primary key references frames on delete cascade,
    second_id text not null,
    basis text not null,
    right_m real,
    ahead_m real
) without rowid;
"""


_SURFACES = """
delete from matches where method = 'survey';
alter table matches add column ties blob;
alter table matches add column strength integer;
create table layouts (
    inspection_id integer primary key references inspections on delete cascade,
    fingerprint text not null,
    record text not null
);
create table surface_scales (frame_id text primary key references frames on delete cascade, scale text not null);

create table examined (
    inspection_id integer not null references inspections on delete cascade,
    key text not null,
    record text not null,
    primary key (inspection_id, key)
);
create table carried_over (
    serial integer primary key autoincrement,
    inspection_id integer not null references inspections on delete cascade,
    finding_id text not null,
    site_id text not null,
    record text not null,
    unique (inspection_id, finding_id)
);
create index carried_over_by_site_id on carried_over (site_id);

alter table reports add column digest text;
create table report_details (
    inspection_id integer not null references inspections on delete cascade,
    name text not null,
    value text not null,
    primary key (inspection_id, name)
);
create trigger details_follow_frames after update of inspection_id on frames
when old.inspection_id != new.inspection_id
    and not exists (select 1 from frames where inspection_id = old.inspection_id) begin
    update or ignore report_details set inspection_id = new.inspection_id where inspection_id = old.inspection_id; end;
"""


# What is owed to the station is worked out from indexes alone, which are a tenth of the size of the rows.
_OUTBOX_INDEXES = """
create index frame_files on frames (id, storage, size_bytes, inspection_id);
create index urgent_frames on frames (id) where instr(record, '"urgent":');
create index frame_scores on rankings (frame_id, status, score, bundle_id);
create index undelivered on deliveries (peer, kind, refusal, receipt) where receipt is null or refusal is not null;
"""


def _run(db: Database, script: str) -> None:
    statement = ""
    for line in script.splitlines(keepends=True):  # `executescript` would commit the migration's transaction
        if sqlite3.complete_statement(statement := statement + line):
            db.execute(statement)
            statement = ""


@migrations()
def m001_first_tables(db: Database) -> None:
    _run(db, _FIRST_TABLES)


@migrations()
def m002_rounds(db: Database) -> None:
    _run(db, _ROUNDS)


@migrations()
def m003_quick_at_scale(db: Database) -> None:
    _run(db, _QUICK_AT_SCALE)


@migrations()
def m004_routing_by_probability(db: Database) -> None:
    _run(db, _ROUTING_BY_PROBABILITY)


@migrations()
def m005_no_camera_passwords(db: Database) -> None:
    db.conn.create_function("shown_camera", 1, shown_camera)
    db.conn.create_function("shown_frame_path", 1, shown_frame_path)
    db.execute("pragma secure_delete = on")
    _run(db, _NO_CAMERA_PASSWORDS)


@migrations()
def m006_first_class_uses(db: Database) -> None:
    _run(db, _FIRST_CLASS_USES)


@migrations()
def m007_source_fingerprints(db: Database) -> None:
    _run(db, _SOURCE_FINGERPRINTS)


@migrations()
def m008_one_open_round(db: Database) -> None:
    _run(db, _ONE_OPEN_ROUND)


@migrations()
def m009_stored_findings(db: Database) -> None:
    from crackscout_edge.workspace import record_migration  # with numpy, which `status` would wait for

    _run(db, record_migration.TABLES)
    record_migration.join_twin_sites(db.conn)
    record_migration.carry_ids_over(db.conn)


@migrations()
def m010_area_looks(db: Database) -> None:
    db.execute("create table area_looks (frame_id text primary key references frames on delete cascade, record text)")


@migrations()
def m011_trials(db: Database) -> None:
    _run(db, _TRIALS)


@migrations()
def m012_undo(db: Database) -> None:
    _run(db, _UNDO)


@migrations()
def m013_elements(db: Database) -> None:
    _run(db, _ELEMENTS)


@migrations()
def m014_teaching(db: Database) -> None:
    _run(db, _TEACHING)


@migrations()
def m015_roads(db: Database) -> None:
    _run(db, _ROADS)


@migrations()
def m016_surfaces(db: Database) -> None:
    _run(db, _SURFACES)


@migrations()
def m017_outbox_indexes(db: Database) -> None:
    _run(db, _OUTBOX_INDEXES)


@migrations()
def m018_site_statements(db: Database) -> None:
    restate_sites(db.conn)

"""The migration of roads' settings and reports' details from tables of their own to statements, which sync."""

import getpass
import json
import platform
import sqlite3
from collections.abc import Mapping

from crackscout_edge.system.dates import timestamp_now
from crackscout_edge.system.files import sha256

_ROAD_DEFAULTS = {"line": [], "start_m": 0, "section_m": 100}  # nobody said these, so they must overrule no one


def restate_sites(connection: sqlite3.Connection) -> None:
    """Turns each row into a statement made in this workspace, and drops the tables."""
    roads = """select max(inspection_id), road_sites.record from road_sites join inspections using (site)
        join frames on inspection_id = inspections.id group by site"""
    for number, record in connection.execute(roads).fetchall():
        values = {field: value for field, value in json.loads(record).items() if value != _ROAD_DEFAULTS[field]}
        _state(connection, number, values, of_one_visit=False)
    details = "select inspection_id, json_group_object(name, value) from report_details group by 1"
    for number, record in connection.execute(details).fetchall():
        _state(connection, number, json.loads(record), of_one_visit=True)
    for item in "trigger details_follow_frames", "table report_details", "table road_sites":
        connection.execute(f"drop {item}")


def _state(connection: sqlite3.Connection, number: int, values: Mapping[str, object], *, of_one_visit: bool) -> None:
    query = """select min(frames.id), site, family, date from frames join inspections on inspections.id = inspection_id
        join sites on sites.name = site where inspection_id = ?"""
    frame_id, site, family, day = connection.execute(query, (number,)).fetchone()
    if frame_id and values:
        body = {"kind": "site", "inspection": {"site": site, "family": family, "date": day}, "values": values}
        said_by = {"author": getpass.getuser(), "origin": platform.node(), "written_at": timestamp_now()}
        content = json.dumps({"frame_id": frame_id, "parent": None, **said_by, "body": body})
        revision_id = sha256(content.encode())
        connection.execute("insert into revisions values (?, ?, 'site', 0, ?)", (revision_id, frame_id, content))
        connection.execute("insert into element_statements values (?, ?, ?, '')", (revision_id, number, of_one_visit))

"""Correcting frames' tags and inspection after the scan."""

import re
import unicodedata
from collections import defaultdict
from collections.abc import Iterable, Mapping
from datetime import date
from pathlib import Path

from crackscout_edge.ingest.zones import ignored_zones
from crackscout_edge.roads.ground import check_ground_tags
from crackscout_edge.survey.scale import check_tags
from crackscout_edge.survey.standard_elements import STANDARD_ELEMENTS
from crackscout_edge.survey.statements import FrameValues
from crackscout_edge.system.csv_tables import read_table
from crackscout_edge.system.errors import BadContentError, CrackscoutError
from crackscout_edge.workspace.frame_edits import edit_frames
from crackscout_edge.workspace.frames import StoredFrame
from crackscout_edge.workspace.inspections import check_site_name, family_of_site, unnamed_site
from crackscout_edge.workspace.workspace import Workspace


def checked_tags(workspace: Workspace, tags: Mapping[str, str]) -> dict[str, str]:
    """Returns the tags with their keys in lower case.

    A tag that measurement reads must make sense, or a report would quietly ignore it.
    """
    cleaned = {re.sub(r"[-\s]+", "_", key.strip().casefold()): " ".join(value.split()) for key, value in tags.items()}
    check_tags({key: value for key, value in cleaned.items() if value})
    ignored_zones(cleaned)
    check_ground_tags(cleaned)
    known = dict.fromkeys([*workspace.settings.severity, *(item.material for item in STANDARD_ELEMENTS.values())])
    if (material := cleaned.get("material")) and material.casefold() not in known:
        raise CrackscoutError(f"the tag material must be one of {', '.join(known)}, not {material!r}")
    return cleaned


def with_tags(old: Mapping[str, str], new: Mapping[str, str]) -> dict[str, str]:
    """Merges new tags into old. An empty value removes its tag."""
    return {key: value for key, value in {**old, **new}.items() if value}


def tag_frames(workspace: Workspace, frames: Iterable[StoredFrame], tags: Mapping[str, str]) -> None:
    """Sets these tags, and leaves the others as they are. An empty value removes its tag."""
    values: FrameValues = {"tags": checked_tags(workspace, tags)}
    edit_frames(workspace, {stored.frame.id: values for stored in frames if tags})


def move_frames(
    workspace: Workspace,
    frames: Iterable[StoredFrame],
    site: str | None = None,
    day: date | None = None,
    family: str | None = None,
) -> None:
    """Moves frames to another site or date. With `family` they change their model too, and so their site."""
    check_site_name(site)
    site = site.strip() if site else family and unnamed_site(family)
    with workspace.writing():
        own, edits = family_of_site(workspace, site) if site else None, {}
        for stored in frames if site or day else ():
            values: FrameValues = {"date": day} if day else {}
            if site:
                values["site"] = site, (wanted := family or stored.inspection.family)
                if (own := own or wanted) != wanted:
                    raise CrackscoutError(f"the site {site!r} uses the {own} model, not {wanted}")
            edits[stored.frame.id] = values
        edit_frames(workspace, edits)


def tag_from_table(workspace: Workspace, frames: Iterable[StoredFrame], table: Path) -> int:
    """Tags frames from a CSV file, and returns how many.

    A `file` column names one of `frames`, and each other column is a tag. All rows are applied, or none.
    """
    by_name = defaultdict(list)
    for stored in frames:
        by_name[_parts(stored.frame.path)[-1].rpartition(".")[0]].append(stored)
    rows: dict[str, dict[str, str]] = {}
    for row in read_table(table, ["file"]):
        *folders, name = _parts(row.get("file", "")) or [""]
        matches = [
            stored
            for stored in by_name.get(name) or by_name.get(name.rpartition(".")[0], [])
            if (own := _parts(stored.frame.path))[-len(folders) - 1 : -1] == folders
            and name in (own[-1], own[-1].rpartition(".")[0])
        ]
        if len(matches) != 1:
            problem = "several frames; give its folder too" if matches else "no frame of this inspection"
            raise BadContentError(f"in {table}, the file {row.get('file', '')!r} names {problem}")
        try:
            tags = checked_tags(
                workspace, {key: value for key, value in row.items() if key and value and key != "file"}
            )
        except CrackscoutError as error:
            raise BadContentError(f"in {table}, for {row['file']!r} {error}") from error
        if rows.setdefault(matches[0].frame.id, tags) != tags:
            raise BadContentError(f"{table} has two different rows for {row['file']!r}")
    edit_frames(workspace, {frame_id: {"tags": tags} for frame_id, tags in rows.items()})
    return len(rows)


def _parts(path: str) -> list[str]:
    return [part for part in re.split(r"[/\\]", unicodedata.normalize("NFC", path).casefold()) if part not in ("", ".")]

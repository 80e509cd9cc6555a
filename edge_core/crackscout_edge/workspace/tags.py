"""Correcting frames' tags and inspection after the scan."""

import re
import unicodedata
from collections import defaultdict
from collections.abc import Iterable, Mapping
from datetime import date
from pathlib import Path

from crackscout_edge.ingest.zones import ignored_zones
from crackscout_edge.survey.inspection import Inspection
from crackscout_edge.survey.scale import check_tags
from crackscout_edge.system.csv_tables import read_table
from crackscout_edge.system.errors import BadContentError, CrackscoutError
from crackscout_edge.workspace.frames import StoredFrame, owe_card_again, save_frame
from crackscout_edge.workspace.workspace import Workspace


def checked_tags(workspace: Workspace, tags: Mapping[str, str]) -> dict[str, str]:
    """Keys in lower case. A tag that measurement reads must make sense, or a report would quietly ignore it."""
    cleaned = {re.sub(r"[-\s]+", "_", key.strip().casefold()): " ".join(value.split()) for key, value in tags.items()}
    check_tags({key: value for key, value in cleaned.items() if value})
    ignored_zones(cleaned)
    if (material := cleaned.get("material")) and material.casefold() not in workspace.settings.severity:
        raise CrackscoutError(
            f"the tag material must be one of {', '.join(workspace.settings.severity)}, not {material!r}"
        )
    return cleaned


def with_tags(old: Mapping[str, str], new: Mapping[str, str]) -> dict[str, str]:
    """An empty value removes its tag."""
    return {key: value for key, value in {**old, **new}.items() if value}


def tag_frames(workspace: Workspace, frames: Iterable[StoredFrame], tags: Mapping[str, str]) -> None:
    tags = checked_tags(workspace, tags)
    with workspace.writing():
        for stored in frames:
            frame = stored.frame.model_copy(update={"tags": with_tags(stored.frame.tags, tags)})
            if frame != stored.frame:
                save_frame(workspace, frame, stored.inspection, stored.storage, stored.origin, None)
                owe_card_again(workspace, frame.id)


def move_frames(
    workspace: Workspace, frames: Iterable[StoredFrame], site: str | None = None, day: date | None = None
) -> None:
    """To another site or date of the same family."""
    if site is not None and not 0 < len(site.strip()) <= 200:
        raise CrackscoutError("a site's name has 1 to 200 characters")
    with workspace.writing():
        for stored in frames:
            old = stored.inspection
            if (new := Inspection(site=site or old.site, family=old.family, date=day or old.date)) != old:
                save_frame(workspace, stored.frame, new, stored.storage, stored.origin, None)
                owe_card_again(workspace, stored.frame.id)


def tag_from_table(workspace: Workspace, frames: Iterable[StoredFrame], table: Path) -> int:
    """A `file` column names one of `frames`, and each other column is a tag. All rows are applied, or none."""
    by_name = defaultdict(list)
    for stored in frames:
        by_name[_parts(stored.frame.path)[-1].rpartition(".")[0]].append(stored)
    rows: dict[str, tuple[StoredFrame, dict[str, str]]] = {}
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
        tags = {key: value for key, value in row.items() if key and value and key != "file"}
        if rows.setdefault(matches[0].frame.id, (matches[0], tags))[1] != tags:
            raise BadContentError(f"{table} has two different rows for {row['file']!r}")
    with workspace.writing():
        for stored, tags in rows.values():
            tag_frames(workspace, [stored], tags)
    return len(rows)


def _parts(path: str) -> list[str]:
    return [part for part in re.split(r"[/\\]", unicodedata.normalize("NFC", path).casefold()) if part not in ("", ".")]

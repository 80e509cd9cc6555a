"""Each frame's stored sightings, with what the other views say of them. All of it can be worked out again."""

from __future__ import annotations

import json
import struct
from collections.abc import Collection, Mapping, Sequence
from typing import NamedTuple

import numpy as np

from crackscout_edge.geometry.annotation import Annotation
from crackscout_edge.inference.second_look.appearance import Impression
from crackscout_edge.survey.comparison import JOIN, ViewComparison
from crackscout_edge.survey.frame_survey import StoredTrace
from crackscout_edge.survey.sightings import Sighting, unpack_trace
from crackscout_edge.workspace.findings import dissolve_frame
from crackscout_edge.workspace.workspace import Workspace

_FIELDS = ("name", "kind", "xyxy", "source", "probability", "area_px", "by_model", "boxed", "owners", "is_rejection")
_SELECT = """select key, frame_id, record, stations, branches, from_original, cluster, comparison
    from sightings cross join traces using (key) left join comparisons using (key)"""
_HEADER = struct.Struct("<dI")  # the share that is denied, and the number of joins


class StoredSighting(NamedTuple):
    sighting: Sighting
    cluster: int | None
    packed_comparison: bytes | None

    @property
    def comparison(self) -> ViewComparison:
        content, stations = self.packed_comparison or b"", self.sighting.stations
        denied, count = _HEADER.unpack_from(content)
        joins = np.frombuffer(content, JOIN, count, _HEADER.size)
        flags = np.unpackbits(np.frombuffer(content, np.uint8, offset=_HEADER.size + joins.nbytes)).view(bool)
        return ViewComparison(flags[:stations], flags[stations : 2 * stations], denied, joins)


def _select(workspace: Workspace, condition: str, *parameters: object) -> list[StoredSighting]:
    found = []
    for key, frame_id, record, stations, branches, from_original, *rest in workspace.sql(
        f"{_SELECT} where {condition}", *parameters
    ):
        fields = json.loads(record)
        look = fields.pop("look", None)
        fields["impression"] = look and Impression(*look["impression"])
        fields |= {name: tuple(fields[name]) for name in ("xyxy", "owners")} | {"from_original": bool(from_original)}
        found.append(StoredSighting(Sighting(key, frame_id, trace=unpack_trace(stations, branches), **fields), *rest))
    return found


def sightings_in(workspace: Workspace, frame_id: str, box: Sequence[float] | None = None) -> list[StoredSighting]:
    """Returns a frame's sightings, or those that reach into a box."""
    within = "and x2 >= ? and y2 >= ? and x1 <= ? and y1 <= ?" if box else ""
    return _select(workspace, f"frame_id = ? {within}", frame_id, *(box or ()))


def sightings_with_keys(workspace: Workspace, keys: Collection[int]) -> list[StoredSighting]:
    return _select(workspace, "key in (select value from json_each(?))", json.dumps(list(keys)))


def sightings_to_group(
    workspace: Workspace, inspection_id: int, clusters: Collection[int] | None
) -> list[StoredSighting]:
    """Returns the sightings in these clusters; with None, the inspection's that are in no cluster."""
    if clusters is None:
        own = "(select inspection_id from frames where id = frame_id) = ?"
        return _select(workspace, f"cluster is null and {own}", inspection_id)
    return _select(workspace, "cluster in (select value from json_each(?))", json.dumps(list(clusters)))


def save_sightings(
    workspace: Workspace, frame_id: str, found: Sequence[tuple[Sighting, Annotation, StoredTrace]]
) -> None:
    """Replaces a frame's sightings. They await their comparison."""
    with workspace.writing():
        dissolve_frame(workspace, frame_id)
        workspace.sql("delete from sightings where frame_id = ?", frame_id)
        for item, shape, trace in found:
            record = json.dumps({name: getattr(item, name) for name in _FIELDS} | trace.model_dump(include={"look"}))
            workspace.sql(
                "insert into sightings values (?, ?, ?, ?, ?, ?, null, null, null)", item.key, frame_id, *item.xyxy
            )
            workspace.sql(
                "insert into traces values (?, ?, ?, ?, ?, ?, ?)",
                *(item.key, record, trace.branches, trace.method, trace.from_original),
                *(trace.stations, shape.model_dump_json()),
            )


def save_comparisons(workspace: Workspace, frame_id: str, comparisons: Mapping[int, ViewComparison]) -> None:
    """Stores a frame's comparisons, and dissolves the clusters of just those that have changed."""
    with workspace.writing():
        for key, item in comparisons.items():
            flags = np.packbits(np.r_[item.counted, item.upheld])
            content = _HEADER.pack(item.denied, len(item.joins)) + item.joins.tobytes() + flags.tobytes()
            save = """insert into comparisons values (?1, ?2)
                on conflict do update set comparison = ?2 where comparison != ?2"""
            if workspace.sql(save, key, content).rowcount:
                workspace.sql("delete from clusters where id = (select cluster from sightings where key = ?)", key)
        workspace.sql("update surveyed_frames set needs = null where frame_id = ?", frame_id)

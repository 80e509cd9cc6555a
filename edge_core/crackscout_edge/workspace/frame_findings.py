"""The stored findings that one frame shows."""

from collections import defaultdict

from crackscout_edge.geometry.annotation import Annotation, joined
from crackscout_edge.workspace.workspace import Workspace

_PRECEDENCE = ("model", "label", "outline")


def outlines_of_frame(workspace: Workspace, frame_id: str) -> dict[str, Annotation]:
    """Returns each finding's shape in a frame by its id, as last surveyed. A person's outline hides the model's."""
    rows = workspace.sql(
        """select finding_id, json_extract(record, '$.source'), shape from sightings cross join traces using (key)
        where frame_id = ? and finding_id is not null order by key""",
        frame_id,
    )
    parts: defaultdict[str, defaultdict[str, list[Annotation]]] = defaultdict(lambda: defaultdict(list))
    for finding_id, source, shape in rows:
        parts[finding_id][source].append(Annotation.model_validate_json(shape))
    return {key: joined(by_source[max(by_source, key=_PRECEDENCE.index)]) for key, by_source in parts.items()}


def settled_as(workspace: Workspace, frame_id: str, basis: str) -> int | None:
    """Returns a number for a frame's stored findings, new whenever they are, or None while they are out of date."""
    return workspace.value(
        """select 1 + (select coalesce(max(cluster), 0) from sightings where frame_id = ?1)
        from surveyed_frames join frames on frames.id = frame_id join inspections on inspections.id = inspection_id
        where frame_id = ?1 and surveyed_as = ?2 and needs is null
        and not exists (select 1 from stale_frames where (inspection_id, frame_id) = (inspections.id, ?1))
        and not exists (select 1 from sightings where frame_id = ?1 and cluster is null)
        and not exists (select 1 from marks where frame_id = ?1 and cluster is null)""",
        *(frame_id, basis),
    )

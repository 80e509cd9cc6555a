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

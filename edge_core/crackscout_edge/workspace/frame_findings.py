"""The stored findings that one frame shows."""

from collections import defaultdict

from crackscout_edge.geometry import boxes
from crackscout_edge.geometry.annotation import Annotation
from crackscout_edge.geometry.masks import Mask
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
    return {key: _joined(by_source[max(by_source, key=_PRECEDENCE.index)]) for key, by_source in parts.items()}


def _joined(parts: list[Annotation]) -> Annotation:
    masks, xyxy = [part.mask for part in parts if part.mask], boxes.around([part.xyxy for part in parts])
    return Annotation(name=parts[0].name, xyxy=xyxy, mask=Mask.union(masks) if masks else None)

"""The stored findings that one frame shows."""

import json
from collections import defaultdict
from itertools import compress

import numpy as np

from crackscout_edge.geometry import boxes
from crackscout_edge.geometry.annotation import Annotation, joined
from crackscout_edge.geometry.mask_parts import outside, stretches_beyond
from crackscout_edge.geometry.masks import Mask
from crackscout_edge.labels.label import Label
from crackscout_edge.workspace.revisions import current_label
from crackscout_edge.workspace.workspace import Workspace


def outlines_of_frame(workspace: Workspace, frame_id: str) -> dict[str, Annotation]:
    """Returns each finding's shape in a frame by its id, as last surveyed.

    A person's outline of an area replaces the model's. That of a crack does so only as far as it runs.
    """
    rows = workspace.sql(
        """select finding_id, record, shape from sightings cross join traces using (key)
        where frame_id = ? and finding_id is not null order by key""",
        frame_id,
    )
    sightings = [(key, json.loads(record), Annotation.model_validate_json(shape)) for key, record, shape in rows]
    shapes: defaultdict[str, list[Annotation]] = defaultdict(list)
    labelling, drawn = current_label(workspace, frame_id), list[Mask]()
    for source in "outline", "label", "model":  # each gives way to those before it
        layer, known = [item for item in sightings if item[1]["source"] == source], set(shapes)
        for finding_id, record, shape in layer:
            if record["kind"] == "crack" and (mask := shape.mask):
                label = labelling.label if labelling and source == "model" and not record["boxed"] else None
                if rest := _uncovered(mask, drawn, label if label and label.checks(shape.name) else None):
                    shapes[finding_id].append(Annotation.of_mask(shape.name, rest))
            elif finding_id not in known:
                shapes[finding_id].append(shape)
        drawn += [shape.mask for _, record, shape in layer if shape.mask and record["kind"] == "crack"]
    return {finding_id: joined(parts) for finding_id, parts in shapes.items()}


def _uncovered(line: Mask, drawn: list[Mask], label: Label | None) -> Mask | None:
    """Returns what is left of a line beside those that people drew, and outside what a label has checked."""
    shared = boxes.intersection(np.array(line.xyxy), np.reshape([other.xyxy for other in drawn], (-1, 4)))
    rest = stretches_beyond(line, list(compress(drawn, shared)))
    return outside(rest, [rest.xyxy] if label.checked is None else label.checked) if rest and label else rest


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

"""What an engineer says about a finding. It is tied to frame pixels, so it outlives any model's detections."""

from typing import Literal

from pydantic import BaseModel, ConfigDict, Field, PositiveFloat

from crackscout_edge.geometry.annotation import Annotation
from crackscout_edge.system.files import Digest

State = Literal["unreviewed", "confirmed", "rejected"]


class Anchor(BaseModel):
    """A defect as it was drawn in one frame when the verdict was given."""

    model_config = ConfigDict(frozen=True)

    frame_id: Digest
    shape: Annotation
    by_model: bool = False


class Verdict(BaseModel):
    model_config = ConfigDict(frozen=True, allow_inf_nan=False)

    kind: Literal["verdict"] = "verdict"
    finding_id: str = Field(pattern="^[0-9a-f]{8}$")
    anchors: tuple[Anchor, ...]  # none once the finding has been merged into another
    state: State = "unreviewed"
    note: str = Field(default="", max_length=10_000)
    gauged_width_mm: PositiveFloat | None = None
    severity: str | None = Field(default=None, max_length=40)

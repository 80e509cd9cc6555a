"""What a bundle says about itself."""

from typing import Annotated, Literal

from pydantic import BaseModel, ConfigDict, Field, StringConstraints

from crackscout_edge.inference.classes import Classes
from crackscout_edge.system.files import Digest

FamilyName = Annotated[str, StringConstraints(pattern=r"^[a-z0-9][a-z0-9_-]{0,39}$")]
Precision = Literal["int8", "float"]


class RegionRule(BaseModel):
    model_config = ConfigDict(frozen=True)

    pixel: float = 0.5  # a pixel above this belongs to a region
    link: float = 0.2  # fainter pixels still tie two stretches of one crack together
    min_pixels: int = 60
    sure_from: float = 0.0  # a region whose pixels' mean is lower is only a rejected proposal,
    sure_pixels: int | None = None  # unless it is this large, as a faint crack is and a stain is not


class Design(BaseModel):
    """How a family looks at a frame. A release inherits it from its parent."""

    model_config = ConfigDict(frozen=True)

    family: FamilyName
    classes: Classes
    area_classes: tuple[str, ...] = ()  # those that people have taught the second look
    deep: bool  # the trunk goes on to stride 32
    short_side_px: int | None = None  # larger frames are shrunk to this; None keeps every pixel
    tile_px: int = Field(default=1024, multiple_of=32, ge=64, le=4096)
    halo_px: int = Field(default=32, multiple_of=32, ge=0, le=512)
    clip_percentile: float | None = None  # of activations, when quantising; None keeps their whole range
    regions_absorb_boxes: bool
    regions: RegionRule = RegionRule()
    coarse_scales: int = Field(default=0, ge=0, le=4)  # further views of a frame, each a quarter as wide as the last
    coarse_regions: RegionRule = RegionRule()  # what such a view must show to add to the finer one
    averages_boxes: bool = False  # over the frame and its mirror, and over the cells that see the same defect
    region_threshold: float = 0.0  # the least probability of a detection that comes from a region
    box_threshold: float = 0.5  # and of one that comes from the dense head


class Calibration(BaseModel):
    """Platt scaling of a detection's logit."""

    model_config = ConfigDict(frozen=True)

    slope: float = 1.0
    intercept: float = 0.0


class Template(BaseModel):
    """What a reviewer did with one instance or proposal. Its embedding is among the bundle's arrays."""

    model_config = ConfigDict(frozen=True)

    frame_id: Digest
    xyxy: tuple[float, float, float, float]
    action: Literal["keep", "delete", "change", "add", "ignore"]  # the last two are for proposals
    predicted: str  # the class before and after
    corrected: str


class Manifest(BaseModel):
    model_config = ConfigDict(frozen=True)

    format: Literal[1] = 1
    design: Design
    release: int  # 0 for a seed
    parent: Digest | None = None
    files: dict[str, Digest] = {}
    fine_scale: float  # turns the INT8 graph's fine features into real values
    region_calibration: Calibration = Calibration()
    box_calibration: Calibration = Calibration()
    typical_entropy: float = 0.5  # the median entropy around regions, over frames that have one
    labelled_frames: tuple[Digest, ...] = ()
    labelled_counts: dict[str, dict[str, int]] = {}  # metadata dimension, category: labelled frames
    labelled_instances: dict[str, int] = {}  # by class
    label_revisions: tuple[Digest, ...] = ()  # the very labels that it learnt from
    reviewed_frames: tuple[Digest, ...] = ()  # those whose verdicts it learnt from
    from_seed: bool = True  # False if all that it knows beyond ImageNet came from its workspace's labels
    knows_masks: bool = True
    prelabel_threshold: float | None = None  # the least probability that saves clicks; None offers the detections
    templates: tuple[Template, ...] = ()
    training: dict[str, int | float | str] = {}
    scores: dict[str, float] = {}

"""A workspace's settings.toml. Where a paper gives a value, it is the default."""

from __future__ import annotations

from pathlib import Path
from typing import Annotated, Literal

import tomlkit
from pydantic import (
    BaseModel,
    ConfigDict,
    Field,
    NonNegativeFloat,
    NonNegativeInt,
    PositiveFloat,
    PositiveInt,
    ValidationError,
    ValidationInfo,
    field_validator,
    model_validator,
)
from typing_extensions import Self

from crackscout_edge.system.errors import BadContentError, first_problem
from crackscout_edge.system.files import read_text
from crackscout_edge.system.severity import SHIPPED_AREA_TABLES, SHIPPED_TABLES, AreaTable, SeverityTable

Units = Literal["metric", "us"]
Policy = Literal["weighted", "diverse", "protocol", "craac", "uncertainty", "random", "detected", "quota"]
Tag = Annotated[str, Field(coerce_numbers_to_str=True)]
Share = Annotated[float, Field(ge=0, le=1)]


class _Table(BaseModel):
    model_config = ConfigDict(frozen=True, extra="forbid", allow_inf_nan=False)

    @model_validator(mode="before")
    @classmethod
    def _as_typed(cls, given: object) -> object:
        """Folds the letter case of names, and of words from a fixed choice."""
        if not isinstance(given, dict):
            return given
        named = {str(key).strip().casefold().replace("-", "_"): value for key, value in given.items()}
        choices = {name for name, field in cls.model_fields.items() if "Literal" in str(field.annotation)}
        return {
            key: value.strip().casefold() if key in choices and isinstance(value, str) else value
            for key, value in named.items()
        }


class InferenceSettings(_Table):
    passes: int = Field(default=20, ge=1, le=64)
    kept_detections: PositiveInt = 10
    threads: NonNegativeInt = 0  # 0: every core
    ray: str | None = None  # a Ray cluster that scores stored frames: "local", "auto" or its address


class ScoreSettings(_Table):
    uncertainty_weight: NonNegativeFloat = 0.5
    coverage_weight: NonNegativeFloat = 0.3
    redundancy_weight: NonNegativeFloat = 0.2
    uncertainty: Literal["error", "entropy"] = "error"  # "entropy" is the protocol's
    detector_share: Share = 0.5
    neighbours: PositiveInt = 5
    segmenter_uncertainty: Literal["regions", "frame"] = "regions"
    routing_quantile: Share = 0.75
    false_alarm_share: Share = 0.5  # of the candidates with a detection: the least probable, which get no mask


class DuplicateSettings(_Table):
    rule: Literal["geometry", "embedding", "off"] = "geometry"  # "embedding" is the protocol's literal rule
    nominees: PositiveInt = 10
    max_cosine_distance: NonNegativeFloat = 0.25
    min_overlap: Share = 0.8
    length_difference: PositiveFloat = 0.2
    width_difference: PositiveFloat = 0.1


class CraacSettings(_Table):
    box_loss_weight: NonNegativeFloat = 0.5
    mask_loss_weight: NonNegativeFloat = 0.5
    abundance_weight: NonNegativeFloat = 0.1
    confidence_weight: NonNegativeFloat = 1.0
    rarity_weight: NonNegativeFloat = 1.0
    class_weights: dict[str, NonNegativeFloat] = {}  # of V; 1 for a class that is not named
    least_certain_share: Share = 0.2
    most_certain_share: Share = 0.2
    train_on_most_certain: bool = True
    first_beta: NonNegativeFloat = 2.0
    beta: NonNegativeFloat = 0.25
    correct: bool = False  # on a new camera the corrections cost clicks
    delete_similarity: float = 1.0
    add_similarity: float = 0.7
    change_similarity: float = 0.7
    aspect_tolerance: NonNegativeFloat = 0.2
    objectness: Share = 0.1  # the least probability of a proposal that may be added
    merge_area_difference: Share = 0.4
    merge_distance: NonNegativeFloat = 0.2  # of the frame's shorter side


class RoundSettings(_Table):
    policies: dict[str, Policy] = {}  # by family
    budget: PositiveFloat = 100  # of one batch, in the unit of `costs`
    total_budget: PositiveFloat | None = None
    costs: Literal["fixed", "minutes"] = "fixed"
    box_cost: PositiveFloat = 1.0
    mask_cost: PositiveFloat = 4.0
    dual_cost: PositiveFloat = 4.5
    only_route: Literal["box", "mask", "dual"] | None = None
    pool_share: float = Field(default=0.33, gt=0, le=1)  # the most of the pool that one batch asks for
    random_share: Share = 0.1
    validation_share: float = Field(default=0.2, ge=0, le=0.5)
    verdict_labels: PositiveInt = 8  # validation labels that show a defect
    disputes: PositiveInt = 30  # places that people judge, where validation labels cannot decide
    epsilon: NonNegativeFloat = 0.005
    train_when_labelled: bool = True
    seed: NonNegativeInt = 0

    def policy_of(self, family: str) -> Policy:
        return {name.casefold(): policy for name, policy in self.policies.items()}.get(
            family, "craac" if family == "road" else "weighted"
        )


class TrainingSettings(_Table):
    steps: PositiveInt | None = None  # None: by the number of labels
    learning_rate: PositiveFloat = 1.5e-3
    replay_share: Share = 0.125
    rehearsal_share: float = Field(default=0.5, ge=0, le=0.9)
    parent_share: Share = 0.35
    loss_prediction_weight: NonNegativeFloat = 1.0
    batches_per_step: PositiveInt = 1
    device: Literal["cpu", "cuda"] = "cpu"


class VideoSettings(_Table):
    overlap: float = Field(default=0.6, ge=0, le=0.95)  # between one frame taken and the next
    every_m: PositiveFloat | None = None  # sample by distance instead, wherever the position is known


class SyncSettings(_Table):
    originals_per_inspection: NonNegativeInt | None = None  # 0: cards and labels only
    megabytes_per_day: NonNegativeFloat | None = None
    kilobytes_per_second: PositiveFloat | None = None


class Settings(_Table):
    inference: InferenceSettings = InferenceSettings()
    score: ScoreSettings = ScoreSettings()
    duplicates: DuplicateSettings = DuplicateSettings()
    craac: CraacSettings = CraacSettings()
    rounds: RoundSettings = RoundSettings()
    training: TrainingSettings = TrainingSettings()
    video: VideoSettings = VideoSettings()
    rigs: dict[str, dict[str, Tag]] = {}
    sync: SyncSettings = SyncSettings()
    units: Units = "metric"
    severity: dict[str, SeverityTable] = SHIPPED_TABLES  # by the value of a frame's `material` tag
    area_severity: dict[str, AreaTable] = SHIPPED_AREA_TABLES  # by class

    @field_validator("severity", "area_severity")
    @classmethod
    def _keep_shipped_tables(cls, tables: dict[str, object], info: ValidationInfo) -> dict[str, object]:
        shipped = cls.model_fields[info.field_name or ""].default
        return shipped | {name.casefold(): table for name, table in tables.items()}

    @classmethod
    def read(cls, path: Path) -> Self:
        try:
            return cls.model_validate(tomlkit.parse(read_text(path)).unwrap()) if path.exists() else cls()
        except tomlkit.exceptions.TOMLKitError as error:
            raise BadContentError(f"{path} is not valid TOML: {error}") from error
        except ValidationError as error:
            raise BadContentError(f"in {path}, {first_problem(error)}") from error

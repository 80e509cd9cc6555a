"""What a study holds fixed across its arms and seeds."""

from pathlib import Path
from typing import Literal

from pydantic import BaseModel, ConfigDict, Field, PositiveFloat, PositiveInt

from crackscout_edge.system.errors import CrackscoutError
from crackscout_edge.system.files import read_text, write_atomically
from crackscout_edge.system.settings import Settings


class Plan(BaseModel):
    model_config = ConfigDict(frozen=True)

    dataset: Path
    bundle_id: str  # the start, or only the design if `start` is "imagenet"
    start: Literal["model", "imagenet"] = "model"
    rounds: PositiveInt = 4
    initial_labels: PositiveInt = 20  # from ImageNet, every arm first learns from the same frames with a defect
    verdict_cost: PositiveFloat = 0.2  # one key; a box label, at 1, is five or so clicks
    short_side_px: int | None = Field(default=None, ge=64)
    tuning: bool = False  # report on the validation labels, and leave the test labels unseen
    settings: Settings

    def fix_in(self, folder: Path) -> None:
        """Records the plan in a folder, or checks it against the one there. More arms and seeds may be added to it."""
        file = folder / "plan.json"
        if file.exists() and Plan.model_validate_json(read_text(file)) != self:
            raise CrackscoutError(f"{folder} holds a study with other options or settings; choose another folder")
        if not file.exists() and folder.exists() and any(folder.iterdir()):
            raise CrackscoutError(f"{folder} is not empty and holds no study; choose another folder")
        write_atomically(file, self.model_dump_json(indent=1).encode(), private=False)

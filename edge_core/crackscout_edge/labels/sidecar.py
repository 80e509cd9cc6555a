"""The record that an export keeps of what went out, for all that its format cannot say."""

from __future__ import annotations

from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from pathlib import Path

from pydantic import BaseModel, ConfigDict, PositiveInt, ValidationError, model_validator

from crackscout_edge.labels.exported import Exported, encode_lines
from crackscout_edge.labels.folders import Photos
from crackscout_edge.labels.label import Label, Split
from crackscout_edge.system.errors import BadContentError, first_problem
from crackscout_edge.system.files import read_text

SIDECAR_NAME = "crackscout.jsonl"  # not .json, which COCO and labelme readers would take for one of theirs


class ExportRecord(BaseModel):
    model_config = ConfigDict(frozen=True, allow_inf_nan=False)

    stem: str
    frame_id: str
    pixel_hash: str
    size: tuple[PositiveInt, PositiveInt]
    split: Split | None  # None: `label` holds the model's detections
    label: Label

    @classmethod
    def of(cls, item: Exported) -> ExportRecord:
        return cls(
            stem=item.stem,
            frame_id=item.frame.id,
            pixel_hash=item.frame.stats.pixel_hash,
            size=item.size,
            split=item.split,
            label=item.label,
        )

    @model_validator(mode="after")
    def _check_annotations(self) -> ExportRecord:
        if not all(item.lies_within(*self.size) for item in self.label.annotations):
            raise ValueError("an annotation lies outside its frame")
        return self


def index_by_stem(records: Iterable[ExportRecord]) -> dict[str, ExportRecord]:
    return {record.stem.casefold(): record for record in records}


def read_sidecar(folder: Path) -> dict[str, ExportRecord]:
    if not (path := folder / SIDECAR_NAME).is_file():
        return {}
    try:
        return index_by_stem(
            ExportRecord.model_validate_json(line) for line in read_text(path).split("\n") if line.strip()
        )
    except ValidationError as error:
        raise BadContentError(f"{path} is damaged ({first_problem(error)})") from error


def encode_sidecar(records: Iterable[ExportRecord]) -> bytes:
    return encode_lines(record.model_dump_json() for record in records)


@dataclass(frozen=True)
class PhotosAsExported:
    """Known photos, among which an exported name means the frame that went out under it, and never a namesake."""

    known: Photos
    records: Mapping[str, ExportRecord]

    def get(self, name: str, /) -> Path | None:
        if record := self.records.get(name):
            return self.known.get(record.frame_id) or self.known.get(record.pixel_hash)
        return self.known.get(name)

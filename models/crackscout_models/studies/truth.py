"""A labelled dataset as a study sees it: a pool, validation frames and test frames, and an annotator who never errs."""

from __future__ import annotations

import zlib
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from crackscout_edge.inference.classes import Classes
from crackscout_edge.labels.datasets import read_dataset
from crackscout_edge.labels.label import LabelledFile, LabelledImage
from crackscout_edge.system.csv_tables import read_table
from crackscout_edge.system.errors import CrackscoutError

_VALIDATION_SHARE = 0.15


@dataclass(frozen=True)
class Truth:
    pool: Sequence[LabelledFile]
    validation: Sequence[LabelledFile]
    test: Sequence[LabelledFile]
    classes: Classes
    metadata: dict[str, dict[str, str]]  # by file name, from metadata.csv

    @classmethod
    def read(cls, dataset: Path, classes: Classes) -> Truth:
        """Reads a dataset's parts. Without a test part, val is the test, and whole groups of the pool validate."""
        parts, table = read_dataset(dataset, classes), dataset / "metadata.csv"
        rows = read_table(table, ["file"]) if table.exists() else []
        metadata = {Path(row["file"]).name: row for row in rows}
        pool = [*parts.get("train", ()), *parts.get(None, ())]
        if not pool or not (test := parts.get("test") or parts.get("val")):
            raise CrackscoutError(f"a study needs a pool and a val or test part, and {dataset} lacks one")
        if "test" in parts and "val" in parts:
            return cls(pool, parts["val"], test, classes, metadata)
        groups = {file.path: metadata.get(file.path.name, {}).get("group") or file.path.stem for file in pool}
        sizes, held_out = Counter(groups.values()), set[str]()
        for group in sorted(sizes, key=lambda name: zlib.crc32(name.encode())):
            if sum(sizes[name] for name in held_out) < _VALIDATION_SHARE * len(pool):
                held_out.add(group)
        validation = [file for file in pool if groups[file.path] in held_out]
        return cls([file for file in pool if groups[file.path] not in held_out], validation, test, classes, metadata)

    def site_of(self, file: LabelledFile) -> str:
        row = self.metadata.get(file.path.name, {})
        return row.get("site") or row.get("surface") or "all"

    def load(self, file: LabelledFile) -> LabelledImage:
        """Loads an image with all that the dataset knows: a mask gives its box too."""
        image, label = file.load(self.classes)
        return LabelledImage(image, label.model_copy(update={"route": "dual"}) if label.route == "mask" else label)

    @property
    def has_masks(self) -> bool:
        return any(self.load(file).label.route != "box" for file in self.pool[:: 1 + len(self.pool) // 20])

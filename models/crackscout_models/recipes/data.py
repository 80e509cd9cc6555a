"""Reading the public training sets."""

import zlib
from pathlib import Path

from crackscout_edge.geometry.arrays import Image
from crackscout_edge.ingest.pixels import decode
from crackscout_edge.ingest.sources import read_file
from crackscout_edge.system.csv_tables import read_table


def read_image(path: Path) -> Image:
    return decode(read_file(path))


def is_held_out(group: str) -> bool:
    """Whether a group is the one in ten that never trains, so that calibration is fitted to unseen frames."""
    return zlib.crc32(group.encode()) % 10 == 0


def groups_by_file_name(metadata: Path) -> dict[str, str]:
    return {Path(row["file"]).name: row["group"] for row in read_table(metadata, ["file", "group"])}

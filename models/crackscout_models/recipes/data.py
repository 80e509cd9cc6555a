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
    """One group in ten never trains, so that thresholds and calibration are set on unseen frames."""
    return zlib.crc32(group.encode()) % 10 == 0


def groups_by_file_name(metadata: Path) -> dict[str, str]:
    return {Path(row["file"]).name: row["group"] for row in read_table(metadata, ["file", "group"])}

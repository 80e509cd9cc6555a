"""One crack's measures over eight crops of its photo: python -m tests.benchmarks.crop_spread [PHOTO...]"""

import sys
import tempfile
from pathlib import Path

import numpy as np

from crackscout_edge.ingest.pixels import decode, encode_jpeg
from tests.benchmarks.measuring import findings_of
from tests.public_data import DATA

CROPS = [(left, 3 * left % 8) for left in range(8)]


def longest_findings(photo, scratch):
    """The greatest width and the length of the longest finding in each crop."""
    image, files = decode(photo.read_bytes()), [scratch / f"{left}.jpg" for left, _ in CROPS]
    for file, (left, top) in zip(files, CROPS, strict=True):
        file.write_bytes(encode_jpeg(image[top:, left:], 95))
    longest = {row["site"]: row for row in sorted(findings_of(*files), key=lambda row: row["length"] or 0)}
    return np.array([(row["max_width"], row["length"]) for row in longest.values()], float)


if __name__ == "__main__":
    for photo in map(Path, sys.argv[1:] or sorted((DATA / "wall-photos").glob("*.jpg"))):
        with tempfile.TemporaryDirectory() as scratch:
            measures = longest_findings(photo, Path(scratch))
        (width, length), spread = np.median(measures, axis=0), np.ptp(measures, axis=0)
        print(
            f"{photo.name}: in {len(measures)} crops, greatest width {width:.2f} px, spread {spread[0] / width:.1%}; "
            f"length {length:,.0f} px, spread {spread[1] / length:.1%}"
        )

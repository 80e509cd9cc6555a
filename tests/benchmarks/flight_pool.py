"""A pool like a real flight: decks, masonry and clean tiles, in short passes, with near repeats.

python -m tests.benchmarks.flight_pool OUT
"""

import csv
import json
import sys
from itertools import cycle
from pathlib import Path

import cv2
import numpy as np

from crackscout_edge.geometry.masks import run_length_code
from crackscout_edge.system.csv_tables import read_table
from tests.public_data import DATA

DECKS, MASONRY = DATA / "bridge-decks", DATA / "masonry"
CRACKED, CLEAN = {"pool": 150, "val": 30, "test": 60}, {"pool": 800, "val": 15, "test": 30}
MASONRY_PARTS = "pool", "pool", "val", "test"  # each photo's tiles go to one of these
REPEATED_SHARE, PASS_LENGTH = 0.1, 10


def instances(mask):
    """Pieces within 8 px of each other are one crack, as a person drawing boxes would see them. Specks are none."""
    count, numbered = cv2.connectedComponents(cv2.dilate(mask, np.ones((9, 9), np.uint8)))
    pieces = (np.nonzero((numbered == number) & (mask > 0)) for number in range(1, count))
    return [(xs, ys) for ys, xs in pieces if len(xs) >= 20]


def load(path):
    image, mask_file = cv2.imread(path), path.parents[1] / "masks" / f"{path.stem}.png"
    mask = cv2.imread(mask_file, cv2.IMREAD_GRAYSCALE) > 0 if mask_file.exists() else np.zeros(image.shape[:2])
    return image, mask.astype(np.uint8)


def repeat(rng, image, mask):
    """As from a hover: slightly closer, moved, turned and differently exposed."""
    size = image.shape[1::-1]
    warp = cv2.getRotationMatrix2D((size[0] / 2, size[1] / 2), rng.uniform(-1, 1), 1.06)
    warp[:, 2] += rng.uniform(-4, 4, 2)
    moved = cv2.warpAffine(image, warp, size, flags=cv2.INTER_CUBIC, borderMode=cv2.BORDER_REFLECT)
    return cv2.convertScaleAbs(moved, alpha=rng.uniform(0.9, 1.1)), cv2.warpAffine(mask, warp, size, flags=0)


def write_part(folder, frames):
    images, annotations = [], []
    for name, (image, mask) in frames.items():
        (folder / "images" / name).parent.mkdir(parents=True, exist_ok=True)
        cv2.imwrite(folder / "images" / name, image, [cv2.IMWRITE_JPEG_QUALITY, 98])
        images.append({"id": len(images), "file_name": name})
        for xs, ys in instances(mask):
            code = {"size": mask.shape, "counts": run_length_code(xs, ys, *mask.shape[::-1])}
            annotations.append({"image_id": len(images) - 1, "category_id": 1, "segmentation": code})
    document = {"images": images, "annotations": annotations, "categories": [{"id": 1, "name": "crack"}]}
    (folder / "annotations.json").write_text(json.dumps(document))


def main(out):
    rng = np.random.default_rng(0)
    sites = {Path(row["file"]).name: row["surface"] for row in read_table(DECKS / "metadata.csv", ["file"])}
    surfaces = sorted(set(sites.values()))

    photos = {row["file"]: row["group"] for row in read_table(MASONRY / "metadata.csv", ["file"])}
    parts = dict(zip(rng.permutation(sorted(set(photos.values()))), cycle(MASONRY_PARTS)))
    sites |= {Path(file).name: "masonry" for file in photos}

    def paths(part):
        kinds = (DECKS / part / "images", CRACKED[part]), (DECKS / "clean" / part, CLEAN[part])
        found = [path for folder, count in kinds for path in rng.permutation(sorted(folder.iterdir()))[:count]]
        for path in found:
            sites.setdefault(path.name, surfaces[rng.integers(len(surfaces))])
        return found + [MASONRY / file for file, photo in photos.items() if parts[photo] == part]

    pool = {}
    for place, path in enumerate(sorted(rng.permutation(paths("pool")), key=lambda p: sites[p.name])):
        pool[f"pass{place // PASS_LENGTH:02}/{path.name}"] = frame = load(path)
        for number in range(rng.integers(1, 4) if rng.random() < REPEATED_SHARE else 0):
            name = f"{path.stem}_repeat{number}.jpg"
            pool[f"pass{place // PASS_LENGTH:02}/{name}"], sites[name] = repeat(rng, *frame), sites[path.name]
    write_part(out / "train", pool)
    write_part(out / "val", {path.name: load(path) for path in paths("val")})
    write_part(out / "test", {path.name: load(path) for path in paths("test")})
    with (out / "metadata.csv").open("w", newline="") as file:
        csv.writer(file).writerows([("file", "site"), *sites.items()])
    print(f"{len(pool)} frames in the pool, {np.mean([not mask.any() for _, mask in pool.values()]):.0%} of them clean")


if __name__ == "__main__":
    main(Path(sys.argv[1]))

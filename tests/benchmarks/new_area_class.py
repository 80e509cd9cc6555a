"""A new area class from ten photos: python -m tests.benchmarks.new_area_class

The damage in `spalls` is given a name that no head knows, outlined in ten photos, and sought in the other sixteen.
"""

import tempfile
import time
from pathlib import Path

import numpy as np
import PIL.Image

import crackscout
from crackscout_models.metrics import Counts, overlap_counts
from tests.benchmarks.verdicts import frames_of
from tests.public_data import DATA

NAME = "damage"


def truth_of(stored):
    return np.array(PIL.Image.open(DATA / "spalls/masks" / f"{Path(stored.frame.path).stem}.png")) > 1


def found_in(workspace, site):
    """Yields each frame of a site, with the pixels of the new class."""
    [survey] = crackscout.list_surveys(workspace, site=site)
    ids = {finding.id for finding in survey.findings if finding.name == NAME}
    for stored in frames_of(workspace, site):
        pixels = np.zeros((stored.frame.stats.height, stored.frame.stats.width), np.uint8)
        for finding_id, shape in crackscout.outlines_of_frame(workspace, stored.frame.id).items():
            if finding_id in ids:
                shape.mask.paint(pixels)
        yield stored, pixels > 0


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as folder:
        workspace = crackscout.Workspace(folder)
        photos = list(np.random.default_rng(0).permutation(sorted((DATA / "spalls/images").iterdir())))
        walls = sorted((DATA / "wall-overviews").glob("*.jpg"))[::4]
        for site, paths in {"outlined": photos[:10], "others": photos[10:], "sound": walls}.items():
            crackscout.scan(workspace, paths, site=site)
        crackscout.add_class(workspace, NAME)
        for stored in frames_of(workspace, "outlined"):
            shape = crackscout.Annotation.of_mask(NAME, crackscout.Mask.from_pixels(truth_of(stored)))
            crackscout.save_label(
                workspace, stored, crackscout.Label(route="mask", annotations=[shape], classes=[NAME])
            )
        start = time.process_time()
        print(crackscout.teach_area(workspace, NAME), f"in {time.process_time() - start:.1f} s of processor time")
        counts = sum(
            (overlap_counts(pixels, truth_of(stored)) for stored, pixels in found_in(workspace, "others")), Counts()
        )
        marked = np.mean([pixels.mean() for _, pixels in found_in(workspace, "sound")])
        print(f"IoU in the other photos {counts.iou:.2f}; {marked:.2%} of {len(walls)} sound walls marked")

"""How well an area defect is outlined from its true box, and from one click at its deepest point.

python -m tests.benchmarks.outliner

The outliner's settings were chosen on the spalls of the even photos, by name. The odd ones are held out.
The shipped spall head has seen them all, so each half is outlined with a head fitted to the other half alone.
"""

import time

import cv2
import numpy as np
import PIL.Image

from crackscout_edge.inference.second_look.areas import CLOSE_PATCHES, view_features
from crackscout_edge.inference.second_look.fitting import fit_head
from crackscout_edge.labels.outliner import outline_area
from tests.public_data import DATA

VALUES = {"spall": (2, 3), "rust": (4,)}  # a bar lies in its spall
HIDDEN_BY = {"spall": 4, "rust": 3}  # such pixels may be either, and are not scored
LEAST_PIXELS = 1000


def photos(name, first):
    for path in sorted((DATA / "spalls/images").iterdir())[first::2]:
        values = PIL.Image.open(DATA / "spalls/masks" / f"{path.stem}.png")
        yield (
            np.array(PIL.Image.open(path)),
            np.isin(values, VALUES[name]).view(np.uint8),
            np.array(values) != HIDDEN_BY[name],
        )


def head_of(name, first):
    features, truth = [], []
    for image, marked, _ in photos(name, first):
        features.append((view := view_features(image, CLOSE_PATCHES)).reshape(-1, view.shape[2]))
        truth.append(cv2.resize(marked * 255, view.shape[1::-1], interpolation=cv2.INTER_AREA).ravel() > 127)
    return fit_head(np.vstack(features), np.concatenate(truth))


def defects(name, first):
    for image, marked, scored in photos(name, first):
        count, numbered = cv2.connectedComponents(marked)
        yield from ((image, truth, scored) for n in range(1, count) if (truth := numbered == n).sum() >= LEAST_PIXELS)


def prompts(truth):
    x, y, across, down = cv2.boundingRect(truth.view(np.uint8))
    depth = cv2.distanceTransform(np.pad(truth, 1).view(np.uint8), cv2.DIST_L2, 3)[1:-1, 1:-1]
    return {"box": np.array([[x, y], [x + across, y + down]]), "click": np.array([cv2.minMaxLoc(depth)[3]])}


def iou(mask, truth, scored):
    found = np.zeros(truth.shape, bool)
    if mask:
        mask.paint(found)
    return (found & truth).sum() / (found & scored | truth).sum()


def main():
    for name, half in ("spall", 1), ("rust", 1):
        cases, head = list(defects(name, half)), head_of(name, 1 - half)
        print(f"{len(cases)} {name} areas in the {('even', 'odd')[half]} photos")
        for kind, helped_by in ("box", head), ("click", head), ("box", None), ("click", None):
            started = time.process_time()
            scores = [iou(outline_area(image, prompts(rest[0])[kind], helped_by), *rest) for image, *rest in cases]
            print(
                f"  from a {kind}, {'with' if helped_by else 'without'} a head: mean IoU {np.mean(scores):.2f}, "
                f"median {np.median(scores):.2f}; {(time.process_time() - started) / len(cases):.1f} s each"
            )


if __name__ == "__main__":
    main()

"""The tracer on true centre lines, segment by segment, with each click up to 3 px off.

python -m tests.benchmarks.tracer [DATASET]
"""

import sys
import time
from pathlib import Path

import cv2
import numpy as np

from crackscout_edge.geometry.skeleton import skeleton_of
from crackscout_edge.inference.prediction import paint_segments
from crackscout_edge.labels.datasets import read_dataset
from crackscout_edge.labels.tracer import trace_crack
from crackscout_models.metrics import Counts, centre_line_counts
from crackscout_models.recipes.bridge import CLASSES
from tests.public_data import DATA


def segment_ends(truth):
    """A segment runs from an end or fork of the centre line to the next."""
    line = skeleton_of(truth)
    neighbours = cv2.boxFilter(line, -1, (3, 3), normalize=False, borderType=cv2.BORDER_CONSTANT) * line
    count, numbered = cv2.connectedComponents(line * (neighbours <= 3))
    for number in range(1, count):
        own = (numbered == number).astype(np.uint8)
        ends = np.argwhere(cv2.boxFilter(own, -1, (3, 3), normalize=False, borderType=cv2.BORDER_CONSTANT) * own == 2)
        if len(ends) == 2 and own.sum() >= 8:
            yield ends[:, ::-1] + 0.5


def main(dataset):
    cv2.setNumThreads(1)
    rng, counts, times = np.random.default_rng(0), Counts(), []
    for file in (file for part in read_dataset(dataset, CLASSES).values() for file in part):
        image, label = file.load(CLASSES)
        truth = paint_segments(label.annotations, CLASSES, *image.shape[1::-1])
        traced = np.zeros_like(truth)
        for ends in segment_ends(truth):
            slip = 3 * np.sqrt(rng.random(2)) * np.exp(2j * np.pi * rng.random(2))
            started = time.thread_time()
            mask = trace_crack(image, *(ends + np.column_stack([slip.real, slip.imag])))
            times.append(1000 * (time.thread_time() - started))
            if mask:
                mask.paint(traced)
        counts += centre_line_counts(traced > 0, truth > 0)
    print(f"centre-line IoU {counts.iou:.3f} over {len(times)} segments")
    print(f"median {np.median(times):.0f} ms, slowest {max(times):.0f} ms")


if __name__ == "__main__":
    main(Path(sys.argv[1]) if sys.argv[1:] else DATA / "uav-hairline")

"""CRAAC's modules on a new camera: python -m tests.benchmarks.road_study FOLDER [ARM ...]

Only one public camera has boxes of cracks, so another is simulated. The start is the `road` seed of release 0.1.0,
which never saw the pool's frames. Two rounds label under a third of them. An interrupted run resumes.
"""

import shutil
import subprocess
import sys
from pathlib import Path
from xml.etree import ElementTree

import cv2
import numpy as np

from crackscout_edge.inference.bundle import Bundle
from crackscout_edge.system.settings import Settings
from crackscout_models.studies.plan import Plan
from crackscout_models.studies.study import run_study
from tests.public_data import DATA

SEEDS, ROUNDS, LABELS, STEPS = 5, 2, 50, 120
FIRST_RELEASE = "f7d5f2a"
SIZE = 448, 352  # squashed, as from a lower mount


def through_a_dashcam(image):
    """Returns the frame darker, bluer, softer and with dim corners."""
    view = cv2.GaussianBlur(cv2.resize(image, SIZE, interpolation=cv2.INTER_AREA), (0, 0), 0.6) / 255
    across, down = np.meshgrid(*(np.linspace(-1, 1, side) for side in SIZE))
    return (255 * view**1.4 * [1, 0.92, 0.8] * (1 - 0.2 * (across**2 + down**2))[..., None]).astype(np.uint8)


def refilm(source, folder):
    for part in ("images", "annotations"):
        (folder / part).mkdir(parents=True, exist_ok=True)
    for path in (source / "images").iterdir():
        image, label = cv2.imread(str(path)), ElementTree.parse(source / "annotations" / f"{path.stem}.xml")
        for tags, scale in zip(
            ("width xmin xmax", "height ymin ymax"), np.divide(SIZE, image.shape[1::-1]), strict=True
        ):
            for element in (element for tag in tags.split() for element in label.iter(tag)):
                element.text = str(round(float(element.text) * scale))
        cv2.imwrite(str(folder / "images" / path.name), through_a_dashcam(image), [cv2.IMWRITE_JPEG_QUALITY, 75])
        label.write(folder / "annotations" / f"{path.stem}.xml")


def dataset_in(folder):
    if not (table := folder / "metadata.csv").exists():
        refilm(DATA / "road-boxes-more", folder / "train")
        refilm(DATA / "road-boxes/val", folder / "val")
        shutil.copyfile(DATA / "road-boxes-more" / table.name, table)
    return folder


def first_seed():
    bundle, checkpoint = (
        subprocess.check_output(["git", "show", f"{FIRST_RELEASE}:models/crackscout_models/seeds/road.{suffix}"])
        for suffix in ("bundle", "safetensors")
    )
    return Bundle.parse(bundle), checkpoint


def main(folder, arms):
    cv2.setNumThreads(1)
    start, settings = first_seed(), Settings(rounds={"budget": LABELS}, training={"steps": STEPS})
    plan = Plan(dataset=dataset_in(folder.resolve() / "data"), bundle_id=start[0].id, rounds=ROUNDS, settings=settings)
    for arm in run_study(folder / "study", plan, start, arms or ["plain", "al", "craac"], SEEDS):
        print(f"{arm.arm}: clicks saved {arm.clicks_saved.in_words('+.1%')}, mAP50 {arm.difference.in_words('+.3f')}")
        for measure in ("box_ap50", "box_ar50", "clicks", "clicks_uncorrected", "clicks_unaided"):
            print(f"  {measure}: last {arm.final[measure].in_words()}, mean {arm.over_rounds[measure].in_words()}")


if __name__ == "__main__":
    main(Path(sys.argv[1]), sys.argv[2:])
